"""What the front page shows, for given settings."""

import math
import re
import shlex
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import phasescope as ps
import scenes
from phasescope.readers import read_table
from phasescope.simulation.shallow import Training
from phasescope.simulation.store import Store
from phasescope_app import cli
from phasescope_app.charts.chart import BEYOND, Axis, Line
from phasescope_app.export.figure import Figure, Plot
from phasescope_app.page import Experiment, Scene
from phasescope_app.pages import PAGES
from phasescope_app.pages.shallow import simulations
from phasescope_app.pages.shallow.own_data import POINTS, SPECTRUM
from phasescope_app.stored import Stored
from scenes import assert_sound

PAGE = PAGES["shallow"]
DEFAULT = ps.Problem("quadratic")
FIRST_SCREEN = ("diagram", "risk_samples", "risk_decay", "spectrum")
scene_at, press, series = (partial(each, PAGE) for each in (scenes.scene_at, scenes.press, scenes.series))


def chart(view, link="", **more):
    return PAGE.view(view).chart(scene_at(link, **more))


def rows_of(view, scene):
    return pd.DataFrame(Figure("", PAGE, (Plot.of(PAGE.view(view), scene),)).table())


def powers(low, high):
    return st.floats(low, high).map(lambda power: float(f"{10**power:.3g}"))


PROBLEMS = {
    "d": st.sampled_from([10, 37, 100, 400]),
    "gamma": st.sampled_from([0.6, 1.0, 1.7, 3.0, 5.0]),
    "noise": st.sampled_from([0.0, 0.01, 0.5, 5.0]),
    "unit_power": st.booleans(),
    "n_eff": powers(-1, 3) | powers(-2, 12),
    "weight_decay": powers(-4, 1) | powers(-6, 6) | st.just(0.0),
}


@pytest.fixture(scope="module")
def shipped(tmp_path_factory):
    return Stored(Store(tmp_path_factory.mktemp("empty")))


# Windows and clicks


def test_a_zoom_solves_its_plot_again_and_leaves_the_others_alone():
    scene = scene_at()
    zoomed = scene.but(risk_samples_window=(25.0, 35.0, 0.1, 1.0))
    curve = series(zoomed, "risk_samples")["Quadratic network"]
    assert (curve.x[0], curve.x[-1], len(curve.x) >= 200) == (25, 35, True)
    assert curve.y == pytest.approx(ps.solve(DEFAULT, curve.x, 0.1).risk)
    for view in map(PAGE.view, FIRST_SCREEN):
        assert (view.chart(zoomed).marks is view.chart(scene).marks) == (view.name != "risk_samples")
    assert PAGE.view("risk_samples").chart(zoomed).caption == BEYOND


def test_a_zoomed_diagram_has_a_whole_grid_in_its_window():
    [grid] = chart("diagram", "diagram_window=20,40,0.001,0.1").tables
    assert (grid["n_eff"].min(), grid["weight_decay"].max()) == pytest.approx((20, 0.1))
    assert (grid["phase"] == "V").sum() > 3000


def test_a_zoomed_spectrum_shows_the_ranks_that_the_whole_one_thins_out():
    ranks = series(scene_at("d=5000&n_eff=1e9&ranks_window=3000,3050,0.01,1"), "ranks")["Target, learned"].x
    assert ranks.tolist() == list(range(3000, 3051))


@pytest.mark.parametrize(
    "text", ["1,2,3", "2,1,1,2", "0,1,1,2", "1,1e99,1,2", "nan,1,1,2", "1,1.0000000000001,1,2"]
)
def test_a_bad_window_is_refused(text):
    with pytest.raises(ValueError, match="diagram_window must be"):
        PAGE.settings["diagram_window"].parse(text)


def test_a_line_that_only_crosses_the_window_is_visible():
    x = y = Axis("", 1, 10)
    assert Line([0.2, 50], [0.2, 50]).visible(x, y)
    assert Line([3, 3], [0.2, 50]).visible(x, y)
    assert not Line([0.2, 2], [5, 50]).visible(x, y)
    assert not Line([0.2, np.nan, 50], [3, np.nan, 3]).visible(x, y)


def test_a_click_lands_on_a_stored_run_but_never_across_a_border():
    diagram, scene = PAGE.view("diagram"), scene_at("network=diagonal")
    assert PAGE.land(scene_at(), diagram, 103.2, 0.104) == {"n_eff": 100, "weight_decay": 0.1}
    for n_eff in 97, 99.99, 100.001:
        landed = PAGE.land(scene, diagram, n_eff, 0.002)
        phases = ps.solve(
            ps.Problem("diagonal"), [n_eff, landed["n_eff"]], [0.002, landed["weight_decay"]]
        ).phase
        assert phases[0] == phases[1]
    close = scene_at("diagram_window=102,104,0.1,0.11")
    assert PAGE.land(close, diagram, 103.2345, 0.104)["n_eff"] == pytest.approx(103.2345, abs=0.01)


# The line in words


@settings(max_examples=250)
@given(values=st.fixed_dictionaries({"network": st.sampled_from(["quadratic", "diagonal"]), **PROBLEMS}))
@example(values={"network": "diagonal", "n_eff": 5e5, "weight_decay": 450.0})
@example(values={"n_eff": 30.0, "weight_decay": 0.01})
@example(values={"network": "diagonal", "n_eff": 3.0, "weight_decay": 0.003})
@example(values={"noise": 0.0, "weight_decay": 0.39})
def test_every_claim_of_the_line_in_words_holds(shipped, values):
    scene = Scene(PAGE.defaults | values, shipped)
    text = re.sub("<.*?>", "", PAGE.summary(scene))
    problem = ps.Problem(scene.network, scene.d, scene.gamma, scene.noise, scene.unit_power)
    here = ps.solve(problem, scene.n_eff, scene.weight_decay)
    assert f"Phase {here.phase} " in text
    if here.risk in (0, math.inf):
        assert ("exactly" if here.risk == 0 else "infinite") in text
        return
    learned = ps.spectrum(problem, scene.n_eff, scene.weight_decay)
    noise_ends = math.inf if learned.bulk_edge and not here.learned else learned.bulk_edge
    bulk = scene.d * (learned.cdf(noise_ends) - learned.cdf(0))
    threshold = ps.interpolation_threshold(problem)
    claims = {
        "Benign": here.learned > 0 and here.risk < problem.power and here.slope < 0,
        "Harmful": here.slope > 0,
        "verfitting": bulk >= 0.5,
        "bulk": bulk >= 0.5,
        "fitted noise": scene.noise > 0,
        "Past interpolation": scene.n_eff >= threshold and here.slope < 0.005,
        "interpolation peak": abs(scene.n_eff / threshold - 1) < 0.1,
        "Too few samples": here.learned == 0,
        "too strong": here.learned == 0 and scene.weight_decay > 0,
        "Weight decay limits": here.slope_weight_decay > 0,
        "stand above": here.learned == scene.d,
    }
    assert [words for words, true in claims.items() if words in text and not true] == [], text
    assert ("worse than predicting zero" in text) == (here.risk > 1.005 * problem.power)
    count = re.search(r"(\w+) (of the )?\d+ target values", text.lower())[1]
    assert {"none": 0, "all": scene.d}.get(count, count) in (here.learned, str(here.learned))
    if "stand above" in text and learned.zero_mass > 0.01:
        assert "are zero" in text


# Legends and axes


@settings(max_examples=40)
@given(
    values=st.fixed_dictionaries(
        {
            "network": st.sampled_from(["both", "quadratic", "diagonal"]),
            **PROBLEMS,
            **{
                name: st.booleans()
                for name in ("bayes", "optimal", "ridge", "pruned", "slope", "parts", "borders")
            },
            "sizes": st.sampled_from(["off", "raw", "d", "sqrt_d"]),
            "colour": st.sampled_from(["phase", "risk", "exponent", "bayes"]),
            "pins": st.sampled_from(["", "gamma:2|network:both;d:30|noise:0|network:both;noise:2"]).map(
                PAGE.pins.parse
            ),
        }
    )
)
@example(values={"gamma": 5.0, "noise": 0.0, "n_eff": 1e12})
@example(
    values={
        "network": "both",
        "sizes": "raw",
        "pins": PAGE.pins.parse("network:both;d:20|network:both;d:30|network:both;d:40|network:both;d:50"),
        **dict.fromkeys(("optimal", "ridge", "pruned", "slope", "parts", "borders"), True),
    }
)
def test_series_are_told_apart_and_the_axes_cover_them(shipped, values):
    scene = Scene(PAGE.defaults | values, shipped, draft=True)
    for view in map(PAGE.view, (*FIRST_SCREEN, "ranks")):
        assert_sound(view, view.chart(scene))
    for name in "risk_samples", "risk_decay":
        drawn = PAGE.view(name).chart(scene)
        for curve in (
            mark for mark in drawn.series if re.match(r"\w+ network|Pinned|d = |Trained", mark.name)
        ):
            risks = np.asarray(curve.y)
            assert drawn.y.holds(risks[(risks > 1e-50) & (risks < 1e50)]).all()


def test_the_first_screen_needs_no_notes_and_a_far_point_is_in_view():
    assert [chart(view).caption for view in FIRST_SCREEN] == [""] * 4
    for view in "risk_samples", "risk_decay":
        assert BEYOND not in chart(view, "gamma=5&noise=0&n_eff=1e12").caption


def test_only_the_page_speaks_of_the_point():
    plot = Plot.of(PAGE.view("diagram"), scene_at("n_eff=1e17"))
    assert (plot.chart.caption, plot.still.caption) == (BEYOND, "")


def test_with_both_networks_every_series_says_whose_it_is():
    link = "network=both&optimal=1&ridge=1&parts=1&slope=1&sizes=raw&pins=network:both;gamma:2&borders=1"
    for view in "risk_samples", "risk_decay", "diagram":
        drawn = chart(view, link)
        assert all(re.search("quadratic|diagonal", mark.name.lower()) for mark in drawn.legend)
        assert "quadratic" in drawn.caption


@pytest.mark.parametrize("view", ["risk_samples", "risk_decay"])
def test_each_row_of_a_table_is_recomputed_from_its_own_settings(view):
    link = "network=both&n_eff=30&sizes=d&optimal=1&pins=gamma:2;weight_decay:1;n_eff:7|network:both;d:50"
    rows = rows_of(view, scene_at(link))
    rows = rows[~rows.series.str.contains("Bayes|Trained|Gaussian")]
    assert rows.series.nunique() == 10
    for _, own in rows.groupby("series"):
        first = own.iloc[0]
        problem = ps.Problem(first.setting_network, first.setting_d, first.setting_gamma, first.setting_noise)
        expected = ps.solve(problem, own.setting_n_eff, own.setting_weight_decay).risk
        assert own.risk.to_numpy() == pytest.approx(expected)


def test_rescaling_moves_pins_too_and_is_named_against_weight_decay():
    scene = scene_at("n_eff=30&sizes=d&pins=d:800;n_eff:30")
    curves = series(scene, "risk_samples")
    assert curves["Pinned: d = 800"].y == pytest.approx(curves["d = 800"].y)
    assert {"d = 800, n_eff = 240", "Pinned: d = 800, n_eff = 240"} <= set(series(scene, "risk_decay"))


def test_the_cutoff_is_drawn_only_among_the_targets_values():
    marks = series(scene_at("n_eff=5000&weight_decay=200"), "spectrum")
    cutoff = marks["Cutoff on the target"]
    assert marks["Target, missed"].x.max() < cutoff.x[0] < 1.01 * marks["Target, learned"].x.min()
    assert max(cutoff.y) < marks["Outliers"].y.min()


@pytest.mark.parametrize("view", ["diagram", "spectrum", "ranks"])
def test_a_table_holds_every_series_in_the_legend(view):
    scene = scene_at("network=both&borders=1")
    names = {mark.name for mark in PAGE.view(view).chart(scene).legend} - {"Zero (underfitting)"}
    rows = rows_of(view, scene)
    assert names <= set(rows.series)
    assert set(rows.setting_network) == {"quadratic", "diagonal"}


# The user's files


def uploaded(upload, text, name="mine.csv", **choices):
    return {upload.name: upload.read(read_table(text.encode(), name), choices)}


def test_a_pin_tells_an_upload_from_a_power_law():
    files = uploaded(SPECTRUM, "\n".join(map(str, range(1, 21))))
    assert "Pinned: my spectrum" in series(scene_at("pins=own_spectrum:1;gamma:2", files=files), "risk_decay")
    scene = scene_at("own_spectrum=1&pins=gamma:1", files=files)
    assert "Pinned: d = 100, γ = 1" in series(scene, "risk_decay")


def test_far_points_of_several_models_are_all_in_view():
    text = "model,n,risk\na,1e10,1e-2\na,1e12,1e-3\nb,1e10,1e4\nb,1e12,1e2\n"
    drawn = chart("risk_samples", "own_points=1", files=uploaded(POINTS, text))
    assert_sound(PAGE.view("risk_samples"), drawn)
    assert drawn.caption == ""
    names = [mark.name for mark in drawn.legend]
    assert {"My points, model=a", "Fitted slope −0.5, model=a", "Fitted slope −1, model=b"} <= set(names)


def test_the_menus_offer_the_columns_and_what_the_reader_asks():
    table = read_table(b"steps,loss,val_loss\n100,1,2\n1000,0.1,0.2\n", "runs.csv")
    with pytest.raises(ValueError, match="val_loss"):
        POINTS.read(table)
    menus = {menu.name: list(menu.options) for menu in POINTS.choices(table)}
    assert menus["risk"] == ["auto", "steps", "loss", "val_loss"]
    file = POINTS.read(table, {"n": "steps", "risk": "val_loss", "axis": "n_eff", "error": "auto"})
    assert (file.name, file.choices) == ("runs.csv", {"n": "steps", "risk": "val_loss", "axis": "n_eff"})
    assert "val_loss" in file.sentence
    rows = read_table(b"100 400 1600\n0.8 0.4 0.2\n", "rows.txt")
    assert "transpose" in [menu.name for menu in POINTS.choices(rows, {"transpose": "true"})]
    assert POINTS.read(rows, {"transpose": "true"}).content[""].slope == pytest.approx(-0.5)


# Trained networks


def test_a_minimum_that_is_not_unique_is_marked_everywhere():
    run = ps.simulate(ps.Problem("quadratic", d=30), 0.2, 1e-3, seeds=2, workers=1)
    assert not run.unique.any()
    scene = scene_at("d=30&n_eff=0.2&weight_decay=0.001")
    for view in "risk_samples", "risk_decay", "spectrum", "ranks":
        assert "Trained (minimum not unique)" in series(scene, view)
    assert run.caveat in simulations.status(scene)
    assert not rows_of("risk_samples", scene).query("series.str.startswith('Trained')")["unique"].any()


def test_a_new_run_redraws_only_the_charts_that_show_it():
    scene = scene_at("network=diagonal&d=20")
    before = {name: PAGE.view(name).chart(scene).marks for name in FIRST_SCREEN}
    task = Training(ps.Problem("diagonal", 20), 7, 0.1)
    scene.stored.store.save_many(task.key(), {0: task.run(0)})
    redrawn = {name for name in FIRST_SCREEN if PAGE.view(name).chart(scene).marks is not before[name]}
    assert redrawn == {"diagram", "risk_samples"}


def test_the_nearest_simulation_is_one_click_away():
    scene = scene_at("gamma=1.1&n_eff=77&weight_decay=0.07")
    assert "Trained" not in series(scene, "spectrum")
    assert "Trained" in series(press(scene, "nearest"), "spectrum")


@pytest.mark.parametrize("experiment", list(PAGE.controls(Experiment)), ids=lambda each: each.name)
@pytest.mark.parametrize(
    "link", ["", "network=diagonal&d=40&unit_power=1", "measurements=gaussian&d=20&seeds=3"]
)
def test_a_plans_command_runs_the_same_tasks(experiment, link, monkeypatch):
    plan, asked = experiment.plan(scene_at(link)), []

    def stop(tasks, seeds, **options):
        asked.extend(task.key() for task in tasks)
        raise KeyboardInterrupt

    monkeypatch.setattr("phasescope_app.cli.simulate.run_campaign", stop)
    monkeypatch.setattr("phasescope.dynamics.descent.run_campaign", stop)
    cli.main(shlex.split(plan.command)[1:])
    assert sorted(asked, key=str) == sorted((task.key() for task in plan.tasks), key=str)
    assert plan.seeds == (1 if experiment.name == "train" else 3 if "seeds" in link else "auto")


def test_a_draft_at_a_million_dimensions_is_drawn():
    scene = replace(scene_at("d=1e6&gamma=1.3"), draft=True)
    for view in map(PAGE.view, FIRST_SCREEN):
        assert_sound(view, view.chart(scene))
