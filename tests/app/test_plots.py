"""`plot`, `figure`, `table` and `save`, as a script calls them."""

import holoviews as hv
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import phasescope as ps
from phasescope_app.charts.chart import Area
from phasescope_app.export.compose import VIEWS, compose
from phasescope_app.notebook import figure, plot, save, table


def shrink(values, delta, cutoff):
    return (delta**2 + cutoff**2 * np.mean(values**2)) / (1 + cutoff) ** 2, 1 / (1 + cutoff)


RIDGE = ps.Network("ridge", shrink)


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
    kinds = {(type(mark), isinstance(mark, Area) or mark.colour, mark.name) for mark in chart.series}
    assert labels == sorted(label for *_, label in kinds)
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
        (lambda: plot("risk_samples", spectrum=[1, 2]), "from 10 to"),
        (lambda: plot("risk_samples", points_risk="loss"), "needs a file"),
        (lambda: plot("risk_samples", problem="quadratic"), "must be a Problem"),
        (lambda: plot("diagram", diagram_window=(1, 10, 0, 1)), "diagram_window must be"),
        (lambda: plot("spectrum", problem=ps.Problem(RIDGE)), "ridge network has no spectrum"),
        (lambda: plot("diagram", problem=ps.Problem(RIDGE), colour="bayes"), "has no Bayes risk"),
        (lambda: figure(["diagram", "spectrum"], ax=Figure().subplots()), "2 axes"),
        (lambda: plot(3), "no figure 3"),
        (lambda: plot([]), "none"),
        (lambda: save("ranks", "out.docx"), "format must be"),
    ],
)
def test_bad_calls_name_the_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


@pytest.mark.parametrize(
    "problem",
    [
        ps.Problem("diagonal", 50, 1.5, 0.1, unit_power=True),
        ps.Problem.from_spectrum("quadratic", np.linspace(3, 0, 20), noise=0.2, unit_power=True),
        ps.Problem(RIDGE, d=40),
    ],
    ids=["power law", "spectrum", "own network"],
)
def test_a_problem_stands_for_its_settings(problem):
    rows = table(["risk_samples", "risk_decay"], problem=problem, optimal=True, n_eff=70)
    for name in f"{problem.model.title} network", "Optimal λ":
        own = rows[rows.series == name]
        assert len(own) > 200
        assert own.risk.to_numpy() == pytest.approx(
            ps.solve(problem, own.setting_n_eff, own.setting_weight_decay).risk
        )


def test_an_own_networks_diagram_is_coloured_by_risk_and_idle_switches_warn():
    assert compose(["diagram"], {"network": RIDGE}, {}).plots[0].chart.colour_bar.label == "Risk"
    with pytest.warns(UserWarning, match="parts has no effect"):
        table("risk_samples", network=RIDGE, parts=True)


def test_an_array_is_a_spectrum_and_a_frame_holds_points():
    frame = pd.DataFrame({"n": [200, 2000], "train": [0.1, 0.1], "test": [1.0, 0.1]})
    rows = table("risk_samples", spectrum=np.linspace(3, 0.1, 20), points=frame, points_risk="test")
    assert rows.query("series == 'My points'")[["n_eff", "risk"]].to_numpy().tolist() == [[10, 1], [100, 0.1]]
    assert "risk from 'test'" in rows.attrs["sources"][1]


@pytest.mark.parametrize("form", ["png", "pdf", "csv"])
def test_any_measured_risk_is_exported(tmp_path, form):
    points = pd.DataFrame({"n_eff": [1e-300, 10, 1e300], "risk": [1e-320, 1, 1e308], "error": [0, 1, 1e308]})
    save("risk_samples", tmp_path / f"wide.{form}", points=points)
    assert (tmp_path / f"wide.{form}").stat().st_size > 1000


def test_save_never_replaces_an_input(tmp_path):
    np.savetxt(path := tmp_path / "target.csv", np.linspace(3, 0.1, 20))
    before = path.read_bytes()
    with pytest.raises(ValueError, match="is the input"):
        save("risk_samples", path, spectrum=path)
    assert path.read_bytes() == before


def test_a_figure_follows_rcparams_and_can_be_restyled():
    style = {"figure.figsize": (7, 3), "font.size": 14, "lines.linewidth": 3, "axes.facecolor": "black"}
    with plt.rc_context(style):
        sheet = figure("risk_samples", gamma=2)
    [ax] = sheet.axes
    assert sheet.get_size_inches().tolist() == [7, 3]
    assert (ax.xaxis.label.get_size(), ax.get_xscale(), ax.get_yscale()) == (14, "log", "log")
    [curve] = (line for line in ax.lines if line.get_label() == "Quadratic network")
    expected = ps.solve(ps.Problem("quadratic", gamma=2), curve.get_xdata(), 0.1).risk
    assert curve.get_ydata() == pytest.approx(expected)
    assert curve.get_linewidth() > 3
    assert min(plt.matplotlib.colors.to_rgb(curve.get_color())) > 0.8  # light on dark
    ax.set_xlim(20, 40)
    sheet.draw_without_rendering()
    assert any(20 < tick < 40 for tick in ax.get_xticks(minor=True))
    plt.close(sheet)


def test_a_figure_is_drawn_into_given_axes():
    sheet = Figure()
    left, right = sheet.subplots(1, 2)
    assert figure("risk_decay", ax=right, ridge=True) is sheet
    assert not left.lines
    assert "Ridge" in [text.get_text() for text in right.get_legend().texts]
