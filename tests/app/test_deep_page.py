"""The page of the deep networks, in Chromium."""

import numpy as np
import pytest

from deep_methods import DEEP, MAIN, NAMES, TANH, theory
from phasescope import deep
from phasescope.simulation.deep import CurveTask, Simulation
from phasescope.simulation.store import Store


def shown(visitor):
    texts = visitor.values
    return {name: setting.parse(texts[name]) for name, setting in DEEP.settings.items()}


def assert_curves_are_the_librarys(visitor, values):
    for method in deep.METHODS[values.get("task", "regression")]:
        alpha, error = visitor.series("learning_curves", NAMES[method])
        assert len(alpha) >= 30
        assert error == pytest.approx(theory(values, method, alpha=alpha).error, rel=1e-4)


def plots_in_view(visitor):
    assert not visitor.scrolls()
    return set(visitor.plots())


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
    visitor.page.wait_for_selector(".bk-Tooltip >> text=features per dimension")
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
    assert "Ridge: λ must be ≥ 0" in visitor.text(".summary")
    assert "Pinned" in str(visitor.legend("learning_curves"))
    assert "Pinned" not in str(visitor.press("unpin").legend("learning_curves"))


def test_each_tab_fits_the_window_and_says_what_is_known(visit):
    visitor = visit("deep")
    assert plots_in_view(visitor) == {"learning_curves", "error_decay", "bayes_gap", "feature_map"}
    assert "Conjecture" in visitor.text(".summary")
    bar = "return figure.right.find(each => each.type == 'ColorBar').title"
    assert "the best λ" in visitor.set("map_decay", "optimal").figure("feature_map", bar)
    assert "error_decay_linear" in plots_in_view(visitor.set("decay_axis", "linear"))
    assert visitor.set("simulations", False).series("learning_curves", "Ridge, simulated").size == 0

    visitor.set("tab", "equivalence")
    assert plots_in_view(visitor) == {"layer_variance", "covariance", "output_histogram", "output_quantiles"}
    assert "Conjecture" in visitor.text(".summary")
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
    assert "Experiment only" in visitor.text(".summary")
    network = visitor.series("quadratic_samples", "Trained network")[1]
    assert network == pytest.approx(deep.quadratic_samples("erf").network)


def test_a_simulation_started_from_the_page_appears_on_it(visit, server):
    visitor = visit("deep?noise=0.125").set("d", 20).set("seeds", 2)
    assert visitor.series("learning_curves", "Ridge, simulated").size == 0
    visitor.press("simulate_curves").page.wait_for_selector(".job >> text=Finished 8 of 8")
    alpha, error = visitor.settle().series("learning_curves", "Kernel ridge, simulated")
    task = CurveTask(deep.Teacher(MAIN.layers, noise=0.125), "kernel", alpha, features=TANH, d=20)
    assert len(Store(server.cache).seeds(task.key())) == 2
    assert error == pytest.approx(Simulation.from_records(task, [task.run(0), task.run(1)]).error, rel=1e-5)
