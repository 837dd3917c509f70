"""Narrow networks on the front page, and its Width tab."""

import re
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.path import Path

import phasescope as ps
import scenes
from phasescope.settings import Refusal
from phasescope.simulation.store import Store
from phasescope_app.notebook import table
from phasescope_app.page import Experiment, Scene
from phasescope_app.pages import PAGES
from phasescope_app.stored import Stored
from scenes import assert_sound

PAGE = PAGES["shallow"]
DEFAULT = ps.Problem("quadratic")
TAB = ["risk_width", "width_map", "risk_compute"]
FIRST_SCREEN = ["diagram", "risk_samples", "risk_decay", "spectrum"]
scene_at, series = (partial(each, PAGE) for each in (scenes.scene_at, scenes.series))


def test_each_tab_shows_its_own_plots():
    for link, names in ("", FIRST_SCREEN), ("tab=width", TAB):
        assert [view.name for view in PAGE.views_in(scene_at(link))] == names
    assert "weight_decay" in PAGE.costly_in(scene_at("tab=width")) - PAGE.costly_in(scene_at())


@pytest.mark.parametrize("link", ["", "d=200&n_eff=40&weight_decay=0.03"])
def test_the_tab_opens_with_trained_networks(link):
    scene = scene_at(link)
    assert sum(len(mark.x) for name, mark in series(scene, "risk_width").items() if "Trained" in name) >= 10


def test_the_slider_runs_from_one_unit_to_full_width():
    slider = PAGE.sliders(scene_at())["width"]
    assert [slider.value(0), slider.value(0.97), slider.value(1), slider.position("full")] == [
        1,
        100,
        "full",
        1,
    ]
    assert slider.step("full", -1) <= 100
    assert slider.step(100, 1) == "full"


def test_the_width_moves_the_first_screen():
    scene = scene_at("width=8")
    curves = series(scene, "risk_samples")
    for name, width in ("Quadratic network", 8), ("Full width", None):
        assert curves[name].y == pytest.approx(ps.solve(DEFAULT, curves[name].x, 0.1, width).risk)
    curve = series(scene, "risk_decay")["Quadratic network"]
    assert curve.y == pytest.approx(ps.solve(DEFAULT, 100, curve.x, 8).risk)
    gap = series(scene, "spectrum")["Gap left by the width"]
    assert gap.x[1] == pytest.approx(ps.spectrum(DEFAULT, 100, 0.1, 8).gap)
    assert "The width p = 8 binds" in PAGE.summary(scene)

    region = series(scene, "diagram")["Width binds"]
    places = np.random.default_rng(0).uniform([-0.9, -3.9], [5.9, 3.9], (400, 2))
    shaded = Path(np.log10(np.c_[region.x, region.y])).contains_points(places)
    assert np.mean(shaded == ps.solve(DEFAULT, *10**places.T, 8).width_limited) > 0.98


def test_a_width_of_d_or_more_is_full_width_and_the_diagonal_network_ignores_it():
    for link, plain in ("width=500", ""), ("network=diagonal&width=5", "network=diagonal"):
        assert PAGE.summary(scene_at(link)) == PAGE.summary(scene_at(plain))
        assert series(scene_at(link), "risk_samples").keys() == series(scene_at(plain), "risk_samples").keys()
    with pytest.raises(Refusal, match="diagonal network has no width"):
        PAGE.view("risk_width").chart(scene_at("network=diagonal"))
    assert "has no width" in PAGE.summary(scene_at("network=diagonal&tab=width"))


def test_the_page_says_where_the_theory_is_only_qualitative():
    link = "width=8&n_eff=12&weight_decay=0.01"
    for tab in "phases", "width":
        assert "only qualitative" in PAGE.summary(scene_at(f"{link}&tab={tab}"))
    for view in "risk_samples", "risk_decay", "risk_width", "risk_compute":
        assert "Theory only qualitative" in series(scene_at(link), view)
    assert "only qualitative" in PAGE.view("width_map").read(scene_at(link), 12, 8.2)
    assert "qualitative" not in PAGE.summary(scene_at("width=8"))


def test_the_risk_against_width_marks_its_best_value_and_its_peak():
    scene = scene_at("tab=width&d=200&n_eff=40&weight_decay=0.03")
    risks = ps.solve(ps.Problem("quadratic", 200), 40, 0.03, np.arange(1, 201)).risk
    best, peak = 1 + risks.argmin(), 1 + risks.argmax()
    assert {f"Best width, p = {best}", f"Peak, near p = {peak}"} <= set(series(scene, "risk_width"))
    assert f"p = {best}<" in PAGE.summary(scene)
    assert not any("Peak" in name for name in series(scene.but(weight_decay=1.0), "risk_width"))


def test_no_width_beats_the_envelope_and_a_click_lands_on_it():
    scene, view = scene_at("tab=width"), PAGE.view("risk_compute")
    curves = series(scene, "risk_compute")
    envelope = curves["Envelope"]
    for width in 1, 3, 10, 30, 100:
        n_eff = envelope.x / width / 100**2
        assert (ps.solve(DEFAULT, n_eff, 0.1, width).risk >= envelope.y * (1 - 1e-3))[n_eff > 30].all()
    assert "Predicted slope −0.33" in curves
    assert float(re.search(r"slope is −([\d.]+)", view.chart(scene).caption)[1]) == pytest.approx(
        1 / 3, abs=0.07
    )
    landed = PAGE.land(scene, view, 1e7, 1)
    assert landed["n_eff"] * landed["width"] * 100**2 == pytest.approx(1e7, rel=0.01)
    assert ps.solve(DEFAULT, weight_decay=0.1, **landed).risk == pytest.approx(
        ps.frontier(DEFAULT, 1e7, 0.1).risk, 1e-2
    )
    assert PAGE.land(scene, PAGE.view("risk_width"), 11.3, 0.2) == {"width": 11}


@pytest.mark.parametrize("view", TAB)
def test_each_row_of_a_table_is_recomputed_from_its_own_settings(view):
    rows = table(view, n_eff=50, gamma=1.5, bayes=False).dropna(subset="risk")
    rows = rows[~rows.series.str.contains("Trained|Gaussian|Predicted")]
    assert len(rows) > 60
    solved = ps.solve(DEFAULT.replace(gamma=1.5), rows.setting_n_eff, 0.1, rows.setting_width.astype(float))
    assert rows.risk.to_numpy() == pytest.approx(solved.risk, rel=1e-5)


def test_narrow_runs_are_planned_and_drawn_only_at_their_own_width():
    scene = scene_at("tab=width&d=12&n_eff=40&width=3&seeds=2")
    plan = next(each for each in PAGE.controls(Experiment) if each.name == "simulate_curve").plan(scene)
    assert sorted(task.units for task in plan.tasks) == [1, 2, 3, 5, 7, 10]
    assert "--width 1,2,3,5,7,10" in plan.command
    run = ps.simulate(ps.Problem("quadratic", 12), 40, 0.1, seeds=2, width=3, workers=1)
    scene = scene_at("d=12&n_eff=40&width=3")
    for view, name, x in (
        ("risk_width", "Trained", 3),
        ("risk_samples", "Trained", 40),
        ("risk_compute", "p = 3, Trained", 17280),
    ):
        mark = series(scene, view)[name]
        assert (mark.x.tolist(), mark.y.tolist()) == ([x], [run.risk])
    assert "Trained" not in series(scene.but(width="full"), "risk_samples")


@settings(max_examples=30)
@given(
    values=st.fixed_dictionaries(
        {
            "network": st.sampled_from(["quadratic", "both"]),
            "d": st.sampled_from([10, 100, 3000]),
            "gamma": st.sampled_from([0.6, 1.0, 3.0]),
            "noise": st.sampled_from([0.0, 0.5, 20.0]),
            "n_eff": st.sampled_from([0.01, 3.0, 12.0, 500.0, 1e18]),
            "weight_decay": st.sampled_from([0.0, 1e-3, 1.0, 1e9]),
            "width": st.sampled_from([1, 2, 9, 60, "full"]),
            "sizes": st.sampled_from(["off", "d"]),
            "pins": st.sampled_from(["", "network:diagonal|width:4;d:30"]).map(PAGE.pins.parse),
            **{name: st.booleans() for name in ("optimal", "ridge", "pruned", "slope", "parts")},
        }
    ),
    zoom=st.none() | st.tuples(*[st.floats(0.05, 0.45)] * 2),
)
def test_every_view_draws_at_any_width_and_in_any_window(tmp_path_factory, values, zoom):
    scene = Scene(
        PAGE.defaults | values, Stored(Store(tmp_path_factory.getbasetemp() / "unused")), draft=True
    )
    assert "nan" not in PAGE.summary(scene) + PAGE.summary(scene.but(tab="width"))
    for view in map(PAGE.view, (*FIRST_SCREEN, "ranks", *TAB)):
        chart = view.chart(scene)
        if zoom:
            window = (*chart.x.at(np.cumsum(zoom)), *chart.y.at(np.cumsum(zoom)))
            chart = view.chart(scene.but(**{view.window.name: view.window.rounded(window)}))
        assert_sound(view, chart)
        if view.moves:
            place = chart.x.at(0.4), chart.y.at(0.4)
            assert view.read(scene, *place)
            assert all(
                PAGE.settings[name].check(each) for name, each in PAGE.land(scene, view, *place).items()
            )
