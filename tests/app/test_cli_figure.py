"""`figure`: views, the papers' figures, and the HTML file with a slider."""

import math
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import phasescope as ps
from browser import Visitor
from command_line import refusal, run
from phasescope_app import table
from phasescope_app.export.compose import VIEWS
from phasescope_app.export.presets import PRESETS

FILES = Path(__file__).parents[1] / "files"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_the_list_has_every_name():
    assert {*VIEWS, *PRESETS} <= set(run("figure --list").out.split())
    assert not VIEWS.keys() & PRESETS.keys()


def test_one_call_writes_several_formats_and_panels(folder):
    run("figure risk-samples spectrum --gamma 2 -o a.SVG -o a.csv")
    assert (folder / "a.SVG").read_bytes().startswith(b"<?xml")
    assert set(pd.read_csv("a.csv").panel) == {"Risk against samples", "Learned spectrum"}
    run("figure ranks")
    assert (folder / "ranks.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize("name", PRESETS)
def test_every_preset_says_whose_settings_it_has(name):
    assert PRESETS[name].note in run(f"figure {name} -o out.csv").err
    assert len(pd.read_csv("out.csv", low_memory=False)) > 5


def test_figure_2_shows_the_phases_that_it_names():
    panels = table("shallow_fig2", network="both", d=800).groupby("panel", sort=False).first()
    assert len(panels) == 12
    for (title, row), phase in zip(
        panels.iterrows(), ["Ia", "IV", "VIa", "Ib", "II", "III"] * 2, strict=True
    ):
        problem = ps.Problem(row.setting_network, 800, row.setting_gamma, 0.5)
        assert row.setting_weight_decay == (1 / 800 if phase in ("Ia", "IV", "VIa") else math.sqrt(800))
        assert ps.solve(problem, row.setting_n_eff, row.setting_weight_decay).phase == phase
        assert f" {phase}:" in title


def test_figures_3_and_8_have_the_papers_settings():
    rows = table("shallow_fig3", gamma=1.5)
    for d in 100, 200, 400, 800:
        for label, decay in ("1/d", 1 / d), ("1", 1), ("√d", math.sqrt(d)):
            curve = rows[(rows.panel == f"Diagonal, λ = {label}") & (rows.series == f"d = {d}")]
            assert (set(curve.setting_d), set(curve.setting_weight_decay)) == ({d}, {decay})
            expected = ps.solve(ps.Problem("diagonal", d, 1.5, 0.5), curve.n_eff, decay).risk
            assert curve.risk.to_numpy() == pytest.approx(expected)
    rows = table("shallow_fig8")
    for n in 35, 200, 300, 500, 3000:
        curve = rows[rows.series == f"n = {n}"]
        assert len(curve) >= 100
        assert curve.risk.to_numpy() == pytest.approx(
            ps.solve(ps.Problem("diagonal", 200), n, curve.weight_decay).risk
        )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("", "--list"),
        ("risk_sample", "did you mean risk_samples?"),
        ("diagram shallow_fig3", "whole figure"),
        ("diagram --alpha 2", "--alpha does not apply to diagram"),
        ("diagram --gamma 1,2", "no commas"),
        ("diagram -o out.jpg", "must end in"),
        ("diagram -o missing/out.pdf", "no folder"),
        ("diagram --own-spectrum", "needs a file"),
        ("diagram --spectrum missing.csv", "missing.csv"),
        ("diagram --spectrum negative.csv", "negative.csv: "),
        ("diagram --sweep gamma -o out.pdf", ".html"),
        ("diagram --sweep colour", "--sweep must be one of"),
        ("diagram --sweep gamma=1:2:501", "2 to 500"),
        ("covariance --depth 7", "phasescope simulate"),
        ("shallow_fig3 --d 50", "sets d itself"),
        ("shallow_fig2 --gamma 2", "does not occur"),
    ],
)
def test_refusals_write_nothing(options, cause, folder):
    np.savetxt("negative.csv", np.linspace(1, -1, 20))
    assert cause in refusal(f"figure {options}")
    assert [path.name for path in folder.iterdir() if path.is_file()] == ["negative.csv"]


@pytest.mark.parametrize(
    ("options", "idle"),
    [
        ("ranks --ridge --gamma 2 --noise 0.5", ["--ridge"]),
        ("risk_samples --ridge --n-eff 30 --width 5", ["--n-eff"]),
        ("diagram --points runs.csv --colour risk", ["--points"]),
        ("risk_samples --points runs.csv --colour risk", ["--colour"]),
        ("risk_samples --points runs.csv --no-own-points", ["--points"]),
    ],
)
def test_an_option_that_changes_nothing_is_named(options, idle, folder):
    (folder / "runs.csv").write_text("n,risk\n100,0.8\n400,0.4")
    assert re.findall(r"(\S+) has no effect", run(f"figure {options} -o out.csv").err) == idle


def test_unclear_points_ask_and_are_then_described():
    line = f"figure risk_samples --points '{FILES}/points-loss-val-loss.csv' -o out.csv"
    assert "set --points-risk to one of 'n', 'loss', 'val_loss'" in refusal(line)
    said = run(f"{line} --points-risk val_loss").err
    assert "5 points from points-loss-val-loss.csv: n from 'n'; risk from 'val_loss'" in said
    assert "divided by d" in said
    rows = pd.read_csv("out.csv").query("series == 'My points'")
    assert (rows.n_eff.tolist(), rows.risk.tolist()) == ([1, 4, 16, 64, 256], [0.8, 0.4, 0.2, 0.1, 0.05])
    assert "needs a file" in refusal("figure risk_samples --points-risk 1")


def test_two_sliders_work_from_a_file_with_no_network(chromium, folder):
    run("figure diagram risk_samples --d 50 --sweep gamma=0.75,1,2 --sweep weight_decay=.01,.1 -o two.html")
    address = (folder / "two.html").as_uri()
    visitor = Visitor(chromium, address, offline=True)
    page, requests = visitor.page, []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address)

    def shows(gamma, weight_decay=0.1):
        labels = "[...document.querySelectorAll('output')].map(each => each.textContent).join()"
        page.wait_for_function(f"{labels} == '{gamma:g},{weight_decay:g}'")
        x, y = visitor.series("plot1", "Quadratic network")
        assert y == pytest.approx(
            ps.solve(ps.Problem("quadratic", 50, gamma), x, weight_decay).risk, rel=1e-4
        )

    shows(1)
    first_summary = visitor.text(".summary")
    page.press("input >> nth=0", "ArrowRight")
    shows(2)
    assert visitor.text(".summary") != first_summary
    page.press("input >> nth=0", "Home")
    shows(0.75)
    page.press("input >> nth=1", "Home")
    shows(0.75, 0.01)
    page.press("input >> nth=1", "End")
    page.click("button >> nth=0")
    page.wait_for_function("document.querySelector('output').textContent != '0.75'")
    assert [url for url in requests if not url.startswith("data:")] == [address]
    assert visitor.faults == []
    visitor.close()
