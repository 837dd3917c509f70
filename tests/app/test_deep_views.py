"""What the page of the deep networks shows, for given settings."""

import math
import shlex
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import scenes
from deep_methods import DEEP, MAIN, NAMES, TANH, theory
from phasescope import deep
from phasescope.settings import Choice, Flag, Number, Refusal
from phasescope.simulation.deep import CurveTask
from phasescope.simulation.store import Store
from phasescope_app import cli
from phasescope_app.page import Experiment, Remark, Scene
from phasescope_app.pages import PAGES
from phasescope_app.pages.deep import places, plans
from phasescope_app.stored import Stored
from scenes import assert_sound

scene_at, press, series = (partial(helper, DEEP) for helper in (scenes.scene_at, scenes.press, scenes.series))


@pytest.mark.parametrize("name", deep.PRESETS)
def test_a_preset_shows_its_shipped_simulations(name):
    scene = scene_at("d=50&simulations=false&layers=sign erf&noise=1&tab=quadratic")
    scene = press(scene, name)
    shown = [view.name for view in DEEP.views if view.shown(scene)]
    preset = deep.PRESETS[name]
    assert preset.note in places.preset_note(scene)
    if preset.experiment == "curves":
        [decay] = (view for view in shown if view.startswith("error_decay"))
        for method in deep.METHODS[preset.values["task"]][1:]:
            for view in "learning_curves", decay:
                assert len(series(scene, view)[f"{NAMES[method]}, simulated"].x) >= 5
    elif preset.experiment == "equivalence":
        assert "Layer 3" in series(scene, "covariance")
        assert "covariance" in shown
    else:
        assert "Trained network" in series(scene, "quadratic_samples")
        assert shown == ["quadratic_samples"]


@pytest.mark.parametrize(
    ("link", "left"),
    [
        ("width_ratio=3.001", {"Bayes-optimal", "Ridge", "Kernel ridge"}),
        ("feature_gain=2.001", {"Bayes-optimal", "Ridge"}),
        ("feature_variance=1.001", {"Bayes-optimal", "Ridge"}),
        ("weight_decay=0.37", {"Bayes-optimal"}),
        ("layers=tanh:2 tanh:2&depth=5", {"Bayes-optimal", "Ridge", "Kernel ridge", "Random features"}),
        *(
            (f"{name}=1.001", set())
            for name in ("gain", "weight_variance", "readout_variance", "input_spectrum")
        ),
        *((link, set()) for link in ("noise=1e-9", "depth=4", "activation=erf", "d=499")),
    ],
)
def test_simulations_are_drawn_only_for_exactly_their_settings(link, left):
    names = series(scene_at(link), "learning_curves")
    assert {name.removesuffix(", simulated") for name in names if "simulated" in name} == left


def test_the_sweep_of_penalties_is_drawn_only_at_its_own_alpha():
    assert "Ridge, simulated" in series(scene_at("alpha=2"), "error_decay")
    assert "Ridge, simulated" not in series(scene_at("alpha=2.01"), "error_decay")


def test_runs_at_any_points_are_drawn_and_paired_by_seed():
    store, methods = Store(), ("bayes_classification", "logistic")
    tasks = [CurveTask(MAIN, method, [1.3, 2.6], d=20) for method in methods]
    for task, seeds in zip(tasks, ((0, 1, 2), (1, 2)), strict=True):
        store.save_many(task.key(), {seed: task.run(seed) for seed in seeds})
    points = series(scene_at("task=classification&d=20", store), "bayes_gap")["Logistic, simulated"]
    gaps = [tasks[1].run(seed)["angle_error"] - tasks[0].run(seed)["angle_error"] for seed in (1, 2)]
    assert list(points.x) == [1.3, 2.6]
    assert points.y == pytest.approx(np.mean(gaps, axis=0))


def test_the_map_and_the_layers_hold_the_librarys_numbers():
    scene = scene_at("weight_decay=0.01&noise=0.25")
    table = DEEP.view("feature_map").chart(scene).tables[0]
    teacher = deep.Teacher(MAIN.layers, noise=0.25)
    expected = deep.error(teacher, "random_features", table["alpha"], 0.01, TANH, table["width_ratio"])
    assert table["error"] == pytest.approx(expected.error)
    peak = np.unravel_index(np.argmax(table["error"]), table["error"].shape)
    assert table["alpha"][peak] == pytest.approx(table["width_ratio"][peak], rel=0.1)
    table = DEEP.view("layer_variance").chart(scene).tables[0]
    assert table["signal"] == pytest.approx([1, 0.5321374689, 0.4090945176, 0.4090945176])
    assert table["noise"] == pytest.approx([0, 0.1031237653, 0.1525061196, 0.4025061196])


def test_a_pin_keeps_its_own_curves():
    pinned = DEEP.view("learning_curves").chart(scene_at("pins=depth:1")).series
    lines = {line.extra["method"][0]: line for line in pinned if line.name == "Pinned: hidden layers = 1"}
    assert list(lines) == ["ridge", "kernel", "random_features"]
    for method, line in lines.items():
        assert line.y == pytest.approx(theory({"depth": 1}, method, alpha=line.x).error)


@pytest.mark.parametrize(
    ("link", "view", "name"),
    [
        ("gain=3&alpha=6&weight_decay=1&width_ratio=2", "error_decay", "Random features, simulated"),
        ("task=classification&layers=sign erf&d=90", "bayes_gap", "Logistic, simulated"),
        ("tab=equivalence&depth=4&activation=sign", "covariance", "Layer 3"),
    ],
)
def test_the_nearest_simulation_is_one_click_away(link, view, name):
    scene = scene_at(link)
    assert name not in series(scene, view)
    scene = press(scene, "nearest")
    assert name in series(scene, view)


@pytest.mark.parametrize("tab", DEEP.tabs[0].options)
def test_an_empty_store_says_what_to_press(tab):
    scene = scene_at(f"tab={tab}", Store(archives=()))
    with pytest.raises(ValueError, match="No such simulation"):
        press(scene, "nearest")
    shown = [view.name for view in DEEP.views if view.shown(scene)]
    labels = {button.label for button in DEEP.controls(Experiment)}
    for view in {"covariance", "output_histogram", "output_quantiles", "quadratic_samples"} & set(shown):
        texts = {label.text for label in DEEP.view(view).chart(scene).marks}
        assert texts & {f"Press “{label}”," for label in labels}


@pytest.mark.parametrize("experiment", list(DEEP.controls(Experiment)), ids=lambda each: each.name)
@pytest.mark.parametrize(
    "link",
    [
        "",
        "task=classification&weight_decay=0&alpha=1.5&d=40&seeds=3&feature_gain=3&quadratic_activation=erf",
        "layers=erf:1:1.5 sign&depth=4&input_spectrum=0.5 2&weight_decay=-0.01&width_ratio=2&feature_gain=3",
        "weight_decay=-50&noise=0.1&activation=relu&d=100",
    ],
)
def test_a_plans_command_runs_the_same_tasks(experiment, link, monkeypatch):
    plan, asked = experiment.plan(scene_at(link)), []

    def stop(tasks, seeds, **options):
        asked.append(([task.key() for task in tasks], seeds))
        raise KeyboardInterrupt

    monkeypatch.setattr("phasescope_app.cli.simulate.run_campaign", stop)
    cli.main(shlex.split(plan.command)[1:])
    assert asked == [([task.key() for task in plan.tasks], plan.seeds)]


def test_a_teacher_beyond_the_limits_gets_a_reason():
    scene = scene_at("activation=identity&gain=1e6&depth=20")
    assert "1e100" in DEEP.summary(scene)
    with pytest.raises(Refusal, match="1e100"):
        DEEP.view("learning_curves").chart(scene)


def test_names_are_unique_across_the_pages():
    names = [view.name for page in PAGES.values() for view in page.views]
    names += [remark.name for remark in DEEP.controls(Remark)]
    assert len(names) == len(set(names))


def any_value(setting):
    """Mostly from the slider's range, and otherwise from anywhere inside the limits."""
    if isinstance(setting, Flag):
        return st.booleans()
    if setting.name.endswith("_window"):
        return st.none()
    if isinstance(setting, Choice):
        return st.sampled_from(list(setting.options))
    if not isinstance(setting, Number):
        texts = {"layers": ["", "relu:3:2 sign erf:0.1"], "input_spectrum": ["1e-6:0.5 1e3:0.5", "1"]}
        return st.sampled_from(texts.get(setting.name, ["", "depth:0|weight_decay:-1"])).map(setting.parse)
    if setting.whole:
        return st.integers(setting.low, 2 * setting.slider[1])
    powers = st.floats(math.log10(max(setting.low, 1e-15)), math.log10(setting.high))
    wide = powers.map(lambda power: min(max(10**power, setting.low), setting.high))
    special = [*setting.words, setting.default, setting.high, *(x for x in (0.0, -0.05) if x >= setting.low)]
    return st.floats(*setting.slider) | st.floats(*setting.slider) | wide | st.sampled_from(special)


@settings(max_examples=60)
@given(st.fixed_dictionaries({name: any_value(setting) for name, setting in DEEP.settings.items()}))
def test_every_view_draws_for_any_settings(tmp_path_factory, values):
    scene = Scene(values, Stored(Store(tmp_path_factory.getbasetemp() / "unused")), draft=True)
    assert "nan" not in DEEP.summary(scene)
    assert all(0 <= (slider.position(values[name]) or 0) <= 1 for name, slider in DEEP.sliders(scene).items())
    try:
        deep.build(values)
    except ValueError:
        return
    for view in DEEP.views:
        chart = view.chart(scene)
        assert_sound(view, chart)
        assert not any(np.isnan(np.asarray(mark.y, float)).any() for mark in chart.series)
        if view.read:
            assert view.read(scene, chart.x.at(0.4), chart.y.at(0.4))
        window = view.window.rounded((chart.x.at(-0.2), chart.x.at(0.3), chart.y.at(0.2), chart.y.at(1.3)))
        assert_sound(view, view.chart(scene.but(**{view.window.name: window})))


@pytest.mark.parametrize(
    ("view", "window"),
    [("learning_curves", "0.9,1.1,0,2"), ("bayes_gap", "20,30,1e-4,1"), ("error_decay", "0.1,0.2,0,1")],
)
def test_a_zoomed_curve_is_solved_again(view, window):
    scene = scene_at(f"weight_decay=0.01&{view}_window={window}")
    chart, ridge = DEEP.view(view).chart(scene), series(scene, view)["Ridge"]
    assert (chart.x.low, chart.x.high, chart.y.low, chart.y.high) == scene.values[f"{view}_window"]
    assert chart.x.holds(ridge.x).sum() >= 60
    if view != "bayes_gap":
        along = {DEEP.view(view).moves[0]: ridge.x}
        assert ridge.y == pytest.approx(theory({"weight_decay": 0.01}, "ridge", **along).error)


def test_a_zoomed_map_is_solved_again():
    [table] = DEEP.view("feature_map").chart(scene_at("feature_map_window=2,3,20,50")).tables
    corners = [table[name].flat[at] for name in ("alpha", "width_ratio") for at in (0, -1)]
    assert corners == pytest.approx([2, 3, 20, 50])


def test_markers_along_the_penalty_are_in_view():
    store = Store(archives=())
    scene = scene_at("task=classification&depth=3&activation=erf&gain=1.5&noise=0.3&d=60&seeds=4", store)
    for task in plans.penalties(scene).tasks:
        store.save_many(task.key(), {seed: task.run(seed) for seed in range(4)})
    chart = DEEP.view("error_decay").chart(replace(scene, stored=Stored(store)))
    inside = [mark.inside(chart.x, chart.y) for mark in chart.series if "simulated" in mark.name]
    assert np.concatenate(inside).tolist() == [True] * 22


def test_a_colour_bar_says_where_it_clips_and_has_room_for_its_labels():
    chart = DEEP.view("feature_map").chart(scene_at("gain=0.6"))
    edges = chart.colour_bar.edges
    assert edges[-1].startswith("≥")
    assert not edges[0].startswith("≤")
    assert sum(map(len, edges)) <= 30
