"""Plots and the dashboard in a notebook."""

import ast
import json
import subprocess
import sys
from pathlib import Path
from subprocess import PIPE
from urllib.parse import parse_qsl, urlsplit

import holoviews as hv
import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient

import phasescope as ps
from phasescope_app import dashboard, plot, save, table
from phasescope_app.export.compose import VIEWS, compose

EXAMPLE = Path(__file__).parents[2] / "docs" / "example.ipynb"


def test_a_plot_is_an_ordinary_overlay():
    overlay = plot("risk_samples", gamma=2, ridge=True)
    assert isinstance(overlay, hv.Overlay)
    curve = overlay.Curve.Quadratic_network
    expected = ps.solve(ps.Problem("quadratic", gamma=2), curve["n_eff"], 0.1)
    assert curve["risk"] == pytest.approx(expected.risk)
    assert curve["phase"].tolist() == expected.phase.tolist()
    drawn = hv.render((overlay * hv.HLine(0.1)).opts(title="Mine"), backend="bokeh")
    assert drawn.title.text == "Mine"
    assert {"Quadratic network", "Bayes", "Ridge"} <= {item.label.value for item in drawn.legend[0].items}


@pytest.mark.parametrize("name", VIEWS)
def test_every_view_renders_with_one_element_for_each_series(name, caplog):
    settings = {"colour": "risk", "borders": True, "network": "both"} if name == "diagram" else {}
    overlay = plot(name, **settings)
    chart = compose([name], settings, {}).plots[0].chart
    labels = sorted(element.label for element in overlay if element.label)
    assert labels == sorted(label for _, label in {(type(mark), mark.name) for mark in chart.series})
    drawn = hv.render(overlay, backend="bokeh")
    assert (drawn.x_range.start, drawn.y_range.end) == pytest.approx((chart.x.low, chart.y.high))
    assert caplog.messages == []


def test_several_views_make_a_layout():
    panels = plot(["risk_samples", "risk_decay"])
    assert isinstance(panels, hv.Layout)
    assert len(hv.render(panels, backend="bokeh").children) == 2


def test_a_preset_draws_the_stored_runs():
    run = ps.simulate(ps.Problem("diagonal", 200, gamma=1.25), 35, 0.5, seeds=3)
    overlay = plot("shallow_fig8", gamma=1.25)
    [trained] = [element for element in overlay if element.label == "n = 35, Trained"]
    assert trained.array(["weight_decay", "risk", "error_bar"]).tolist() == [[0.5, run.risk, run.error]]
    assert "Trained" in [item.label.value for item in hv.render(overlay, backend="bokeh").legend[0].items]


def test_the_dashboard_is_live_inside_a_frame(chromium, tmp_path):
    script = "import phasescope_app as a; print(repr(a.dashboard(gamma=2)._repr_html_()), flush=1); input()"
    with subprocess.Popen([sys.executable, "-c", script], stdin=PIPE, stdout=PIPE, text=True) as kernel:
        page = chromium.new_page()
        try:
            (tmp_path / "notebook.html").write_text(ast.literal_eval(kernel.stdout.readline()))
            page.goto((tmp_path / "notebook.html").as_uri(), timeout=240_000)
            page.frames[1].wait_for_function("window.phasescope?.idle", timeout=240_000)
            assert page.frames[1].evaluate("phasescope.values.gamma") == "2"
        finally:
            page.close()
            kernel.communicate("\n", timeout=60)
    assert kernel.returncode == 0  # the server does not keep the process alive


def test_files_are_given_by_their_path(tmp_path):
    np.savetxt(tmp_path / "target.txt", values := np.linspace(3, 0.1, 20))
    rows = table("risk_decay", spectrum=tmp_path / "target.txt").query("series == 'Quadratic network'")
    problem = ps.Problem.from_spectrum("quadratic", values)
    assert rows.risk.to_numpy() == pytest.approx(ps.solve(problem, 100, rows.weight_decay).risk)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: plot("risk_samples", gama=2), "did you mean gamma"),
        (lambda: plot("risk_samples", gamma=9), "gamma must be"),
        (lambda: plot("risk_samples", spectrum=[1, 2]), "path of a file"),
        (lambda: plot(3), "no figure 3"),
        (lambda: plot([]), "none"),
        (lambda: save("ranks", "out.docx"), "format must be"),
        (lambda: dashboard("middle"), "page must be"),
        (lambda: dashboard(gamma=9), "gamma must be"),
        (lambda: dashboard(spectrum="target.csv"), "on the page"),
    ],
)
def test_bad_calls_name_the_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


def test_the_example_notebook_runs_and_embeds_a_live_page(tmp_path):
    notebook = nbformat.read(EXAMPLE, 4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    probe = """
import json, urllib.request
links = [dashboard(gamma=2, theme="dark").src, dashboard("deep").src]
heads = [urllib.request.urlopen(link, timeout=300).read().decode()[:400] for link in links]
print(json.dumps([links, heads]))
"""
    notebook.cells.append(nbformat.v4.new_code_cell(probe))
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []
    shown = [output.data for output in outputs if output.output_type == "execute_result"]
    assert any("application/vnd.holoviews_exec.v0+json" in data for data in shown)
    assert any("<iframe" in data.get("text/html", "") for data in shown)
    links, heads = json.loads(outputs[-1].text)
    first, second = map(urlsplit, links)
    assert (first.hostname, first.port) == ("127.0.0.1", second.port)
    assert dict(parse_qsl(first.query)) == {"gamma": "2", "theme": "dark"}
    assert "<title>Shallow" in heads[0]
    assert "<title>Deep" in heads[1]
