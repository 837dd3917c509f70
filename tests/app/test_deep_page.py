"""The page of the deep networks: in Chromium, and through its sessions."""

import json
import math
import shlex

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phasescope import deep
from phasescope.settings import Choice, Flag, Number
from phasescope.simulation.deep import CurveTask, Simulation
from phasescope.simulation.store import Store
from phasescope_app import cli
from phasescope_app.charts.caption import tick_marks
from phasescope_app.charts.layers import cursor_layers, mark_layers
from phasescope_app.jobs import JobQueue
from phasescope_app.live.session import Session
from phasescope_app.page import Experiment, Remark, Scene
from phasescope_app.pages import PAGES
from phasescope_app.site import Site
from phasescope_app.sliders import sliders
from phasescope_app.stored import Stored

DEEP = PAGES["deep"]
NAMES = {
    "bayes_regression": "Bayes-optimal",
    "ridge": "Ridge",
    "kernel": "Kernel ridge",
    "random_features": "Random features",
    "bayes_classification": "Bayes-optimal",
    "ridge_classification": "Ridge",
    "logistic": "Logistic",
}
MAIN, TANH = deep.Teacher([deep.Layer("tanh", 2.0)] * 2), deep.Layer("tanh", 2.0)


def theory(values, method, **changes):
    values = {**DEEP.defaults, **values, **changes}
    teacher, features = deep.build({name: value for name, value in values.items() if name not in changes})
    return deep.error(
        teacher, method, values["alpha"], values["weight_decay"], features, values["width_ratio"]
    )


def shown(visitor):
    texts = visitor.values
    return {name: setting.parse(texts[name]) for name, setting in DEEP.settings.items()}


def assert_curves_are_the_librarys(visitor, values):
    for method in deep.METHODS[values.get("task", "regression")]:
        alpha, error = visitor.series("learning_curves", NAMES[method])
        assert len(alpha) >= 30
        assert error == pytest.approx(theory(values, method, alpha=alpha).error, rel=1e-4)


def plots_in_view(visitor):
    figures = visitor.page.locator("figure:visible")
    assert visitor.page.evaluate("document.documentElement.scrollHeight <= innerHeight")
    return set(figures.evaluate_all("figures => figures.map(figure => figure.id)"))


def open_session(link="", store=None):
    store = store or Store()
    session = Session(Site(PAGES, Stored(store), JobQueue(store)), DEEP)
    assert ask(session, kind="link", text=link)["messages"] == []
    return session


def ask(session, **event):
    return json.loads(session.answer(json.dumps({"events": [event], "draft": False})))


def series(session, view):
    return {mark.name: mark for mark in DEEP.view(view).draw(session.scene).series}


# In Chromium


def test_every_control_moves_the_curves_and_the_link(visit):
    visitor = visit("deep")
    changes = {
        "alpha": "3.5",
        "weight_decay": "0.2",
        "width_ratio": "1.5",
        "depth": "3",
        "activation": "relu",
        "gain": "1.5",
        "noise": "0.1",
        "weight_variance": "2",
        "readout_variance": "0.5",
        "input_spectrum": "0.3:0.6 2.5:0.4",
        "layers": "erf:1:1.5 sign tanh",
        "feature_activation": "erf",
        "feature_gain": "0.7",
        "feature_variance": "1.3",
        "task": "classification",
    }
    values = {}
    for name, text in changes.items():
        visitor.set(name, text)
        values[name] = DEEP.settings[name].parse(text)
        assert_curves_are_the_librarys(visitor, values)
    assert visitor.link == changes
    visitor.page.reload()
    assert_curves_are_the_librarys(visitor.settle(), values)

    weight_decay, error = visitor.series("error_decay", "Logistic")
    assert error == pytest.approx(theory(values, "logistic", weight_decay=weight_decay).error, rel=1e-5)
    alpha, best = visitor.series("best_decay", "Logistic")
    expected = theory(values, "logistic", alpha=alpha, weight_decay="optimal").weight_decay
    assert best == pytest.approx(expected, rel=1e-3)
    alpha, gap = visitor.series("bayes_gap", "Ridge")[:, 5:]
    ridge, bayes = (
        theory(values, each, alpha=alpha) for each in ("ridge_classification", "bayes_classification")
    )
    assert gap == pytest.approx(ridge.error - bayes.error, rel=1e-4)


def test_plots_follow_a_drag_and_take_clicks(visit):
    visitor = visit("deep")
    visitor.drag("gain", 0.3, release=False)
    assert shown(visitor)["gain"] < 1
    assert_curves_are_the_librarys(visitor, shown(visitor))
    assert visitor.series("learning_curves", "Ridge, simulated").size == 0
    visitor.page.mouse.up()
    visitor.settle().press("nearest")
    assert visitor.link == {}
    assert visitor.series("learning_curves", "Ridge, simulated").shape == (2, 11)

    visitor.page.mouse.move(*visitor.pixel("feature_map", 5, 0.5))
    visitor.page.wait_for_selector("#tip:has-text('features per dimension')")
    visitor.page.mouse.click(*visitor.pixel("feature_map", 5, 0.5))
    values = shown(visitor.settle())
    assert (values["alpha"], values["width_ratio"]) == pytest.approx((5, 0.5), rel=0.04)

    visitor.press("pin").press("negative_penalty")
    assert visitor.link["pins"].startswith("alpha:")
    assert visitor.series("error_decay_linear", "Kernel ridge, best λ")[0] == pytest.approx(-0.1260550938)
    visitor.page.mouse.click(*visitor.pixel("error_decay_linear", -0.2, 0.3))
    values = shown(visitor.settle())
    assert values["weight_decay"] == pytest.approx(-0.2, abs=0.01)
    alpha, error = visitor.series("learning_curves", "Kernel ridge")
    assert error == pytest.approx(theory(values, "kernel", alpha=alpha).error, rel=1e-5)
    assert visitor.series("learning_curves", "Ridge").size == 0
    assert "Ridge: λ must be ≥ 0" in visitor.text("#summary")
    assert "Pinned" in visitor.text("#learning_curves-legend")
    assert "Pinned" not in visitor.press("unpin").text("#learning_curves-legend")


def test_each_tab_fits_the_window_and_says_what_is_known(visit):
    visitor = visit("deep")
    assert plots_in_view(visitor) == {"learning_curves", "error_decay", "bayes_gap", "feature_map"}
    assert "Conjecture" in visitor.text("#summary")
    assert "the best λ" in visitor.set("map_decay", "optimal").text("#feature_map-legend")
    assert "error_decay_linear" in plots_in_view(visitor.set("decay_axis", "linear"))
    assert visitor.set("simulations", False).series("learning_curves", "Ridge, simulated").size == 0

    visitor.set("tab", "equivalence")
    assert plots_in_view(visitor) == {"layer_variance", "covariance", "output_histogram", "output_quantiles"}
    assert "Conjecture" in visitor.text("#summary")
    measured = deep.equivalence(MAIN)
    assert visitor.series("output_quantiles", "Measured")[1] == pytest.approx(measured.quantiles, rel=1e-6)
    assert np.corrcoef(visitor.series("covariance", "Layer 2"))[0, 1] > 0.99
    eigenvalues = visitor.set("covariance_view", "eigenvalues").series("covariance_eigenvalues", "Layer 2")
    assert eigenvalues[1].max() == pytest.approx(measured.measured_eigenvalues[1].max())
    discrepancy = visitor.set("covariance_view", "discrepancy").series(
        "covariance_discrepancy", "Discrepancy"
    )
    assert discrepancy[1] == pytest.approx(measured.discrepancy)

    visitor.set("tab", "quadratic").set("quadratic_activation", "erf")
    assert plots_in_view(visitor) == {"quadratic_samples"}
    assert "Experiment only" in visitor.text("#summary")
    network = visitor.series("quadratic_samples", "Trained network")[1]
    assert network == pytest.approx(deep.quadratic_samples("erf").network)


def test_a_simulation_started_from_the_page_appears_on_it(visit, server):
    visitor = visit("deep?noise=0.125").set("d", 20).set("seeds", 2)
    assert visitor.series("learning_curves", "Ridge, simulated").size == 0
    visitor.press("simulate_curves").page.wait_for_selector("#job:has-text('Finished 8 of 8')")
    alpha, error = visitor.settle().series("learning_curves", "Kernel ridge, simulated")
    task = CurveTask(deep.Teacher(MAIN.layers, noise=0.125), "kernel", alpha, features=TANH, d=20)
    assert len(Store(server.cache).seeds(task.key())) == 2
    assert error == pytest.approx(Simulation.from_records(task, [task.run(0), task.run(1)]).error, rel=1e-5)


# Through a session


@pytest.mark.parametrize("name", deep.PRESETS)
def test_a_preset_shows_its_shipped_simulations(name):
    session = open_session("d=50&simulations=false&layers=sign erf&noise=1&tab=quadratic")
    frame = ask(session, kind="press", name=name)
    preset = deep.PRESETS[name]
    assert preset.note.split(".")[0].replace("'", "&#x27;") in frame["html"]["preset_note"]
    if preset.experiment == "curves":
        [decay] = (view for view in frame["plots"] if view.startswith("error_decay"))
        for method in deep.METHODS[preset.values["task"]][1:]:
            for view in "learning_curves", decay:
                assert len(series(session, view)[f"{NAMES[method]}, simulated"].x) >= 5
    elif preset.experiment == "equivalence":
        assert "Layer 3" in series(session, "covariance")
        assert "covariance" in frame["plots"]
    else:
        assert "Trained network" in series(session, "quadratic_samples")
        assert list(frame["plots"]) == ["quadratic_samples"]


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
    names = series(open_session(link), "learning_curves")
    assert {name.removesuffix(", simulated") for name in names if "simulated" in name} == left


def test_the_sweep_of_penalties_is_drawn_only_at_its_own_alpha():
    assert "Ridge, simulated" in series(open_session("alpha=2"), "error_decay")
    assert "Ridge, simulated" not in series(open_session("alpha=2.01"), "error_decay")


def test_runs_at_any_points_are_drawn_and_paired_by_seed():
    store, methods = Store(), ("bayes_classification", "logistic")
    tasks = [CurveTask(MAIN, method, [1.3, 2.6], d=20) for method in methods]
    for task, seeds in zip(tasks, ((0, 1, 2), (1, 2)), strict=True):
        store.save_many(task.key(), {seed: task.run(seed) for seed in seeds})
    points = series(open_session("task=classification&d=20", store), "bayes_gap")["Logistic, simulated"]
    gaps = [tasks[1].run(seed)["angle_error"] - tasks[0].run(seed)["angle_error"] for seed in (1, 2)]
    assert list(points.x) == [1.3, 2.6]
    assert points.y == pytest.approx(np.mean(gaps, axis=0))


def test_the_map_and_the_layers_hold_the_librarys_numbers():
    scene = open_session("weight_decay=0.01&noise=0.25").scene
    table = DEEP.view("feature_map").draw(scene).table
    teacher = deep.Teacher(MAIN.layers, noise=0.25)
    expected = deep.error(teacher, "random_features", table["alpha"], 0.01, TANH, table["width_ratio"])
    assert table["error"] == pytest.approx(expected.error)
    peak = np.unravel_index(np.argmax(table["error"]), table["error"].shape)
    assert table["alpha"][peak] == pytest.approx(table["width_ratio"][peak], rel=0.1)
    table = DEEP.view("layer_variance").draw(scene).table
    assert table["signal"] == pytest.approx([1, 0.5321374689, 0.4090945176, 0.4090945176])
    assert table["noise"] == pytest.approx([0, 0.1031237653, 0.1525061196, 0.4025061196])


def test_a_pin_keeps_its_own_curves():
    pinned = DEEP.view("learning_curves").draw(open_session("pins=depth:1").scene).series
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
    session = open_session(link)
    assert name not in series(session, view)
    assert ask(session, kind="press", name="nearest")["messages"] == []
    assert name in series(session, view)


@pytest.mark.parametrize("tab", DEEP.tabs[0].options)
def test_an_empty_store_says_what_to_press(tab):
    session = open_session(f"tab={tab}", Store(archives=()))
    frame = ask(session, kind="press", name="nearest")
    assert "No such simulation" in frame["messages"][0]
    labels = {button.label for button in DEEP.controls(Experiment)}
    for view in {"covariance", "output_histogram", "output_quantiles", "quadratic_samples"} & set(
        frame["plots"]
    ):
        texts = {label.text for label in DEEP.view(view).draw(session.scene).marks}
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
    plan, asked = experiment.plan(open_session(link).scene), []

    def stop(tasks, seeds, **options):
        asked.append(([task.key() for task in tasks], seeds))
        raise KeyboardInterrupt

    monkeypatch.setattr("phasescope_app.cli.simulate.run_campaign", stop)
    cli.main(shlex.split(plan.command)[1:])
    assert asked == [([task.key() for task in plan.tasks], plan.seeds)]


def test_a_teacher_beyond_the_limits_gets_a_reason():
    frame = ask(open_session(), kind="link", text="activation=identity&gain=1e6&depth=20")
    assert frame["messages"] == []
    assert "1e100" in frame["html"]["summary"]
    assert "1e100" in frame["html"]["learning_curves-legend"]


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
    assert all(
        0 <= (slider.position(values[name]) or 0) <= 1 for name, slider in sliders(DEEP, scene).items()
    )
    try:
        deep.build(values)
    except ValueError:
        return
    for view in DEEP.views:
        chart = view.draw(scene)
        assert (chart.x.log, chart.y.log) == view.log
        for axis in chart.x, chart.y:
            assert -math.inf < axis.low < axis.high < math.inf
            assert tick_marks(axis)
        assert chart.marks or chart.note
        assert not any(np.isnan(np.asarray(mark.y, float)).any() for mark in chart.series)
        assert mark_layers(chart, "dark") | cursor_layers(chart, "dark")
        if view.read:
            assert view.read(scene, chart.x.at(0.4), chart.y.at(0.4))
