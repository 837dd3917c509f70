"""Small simulations against the theory, and the promises that tasks make to the store and the page."""

import json
import pickle

import numpy as np
import pytest

from phasescope import deep
from phasescope.deep import Layer, Teacher
from phasescope.simulation.deep import (
    CannotSimulate,
    CurveTask,
    QuadraticTask,
    Simulation,
    curve_tasks,
    equivalence_tasks,
    penalty_tasks,
)
from phasescope.simulation.store import Store

MIXED = Teacher([Layer("erf", 1, 1.5), Layer("relu", 1, 2)], 1.3, 0.1, "0.3:0.6 2.5:0.4")
FEATURES = Layer("relu", 1.5, 0.7)
METHODS = [method for methods in deep.METHODS.values() for method in methods]
TINY = {"d": 20, "test_samples": 50}


@pytest.mark.parametrize("method", METHODS)
def test_real_networks_follow_the_theory(method):
    arguments = MIXED, method, [0.0, 0.5, 3.0], 0.3, FEATURES, 1.5
    run = deep.simulate(*arguments, seeds=40, d=120, test_samples=500, workers=1)
    assert run.converged.all()
    assert np.all(np.abs(run.error - deep.error(*arguments).error) <= 3 * run.standard_error)
    assert np.all(run.standard_error < 0.04 * run.error)


def test_pairing_cancels_the_scatter():
    bayes, ridge = (
        deep.simulate(MIXED, method, [3.0], 0.01, seeds=30, d=100, test_samples=500, workers=1)
        for method in ("bayes_classification", "ridge_classification")
    )
    gap = ridge.gap_to(bayes)
    expected = deep.error(MIXED, ridge.method, 3, 0.01).error - deep.error(MIXED, bayes.method, 3).error
    assert abs(gap.gap - expected) < 3 * gap.standard_error
    assert gap.standard_error < 0.5 * ridge.standard_error


def test_a_gap_uses_the_seeds_in_common_and_refuses_other_data():
    def result(method, seeds, alpha=2.0, teacher=MIXED):
        task = CurveTask(teacher, method, alpha, **TINY)
        return Simulation.from_records(task, {seed: task.run(seed) for seed in seeds})

    bayes = result("bayes_regression", [0, 2, 5])
    gap = result("ridge", [5, 1, 2]).gap_to(bayes)
    assert (gap.trials, gap.gap) == (2, 0)
    for other, message in [
        (result("logistic", [0]), "one task"),
        (result("ridge", [0], alpha=3.0), "same alpha"),
        (result("ridge", [0], teacher=Teacher([])), "same teacher"),
        (result("ridge", [1]), "in common"),
    ]:
        with pytest.raises(ValueError, match=message):
            other.gap_to(bayes)


@pytest.mark.parametrize("method", METHODS)
def test_a_point_does_not_depend_on_the_others(method):
    alone = CurveTask(MIXED, method, 2.0, 0.3, FEATURES, 1.5, **TINY)
    among = CurveTask(MIXED, method, [4.0, 2.0, 0.5], [1.0, 0.3, 0.3], FEATURES, [3, 1.5, 1.5], **TINY)
    copy = pickle.loads(pickle.dumps(among))
    assert copy.key() == json.loads(json.dumps(among.key()))
    assert copy.run(3)["error"][1] == pytest.approx(alone.run(3)["error"][0], rel=1e-8)


@pytest.mark.parametrize("method", ["ridge", "kernel", "random_features"])
def test_a_noiseless_linear_teacher_is_learnt_exactly(method):
    task = CurveTask(Teacher([Layer("identity")]), method, 3.0, "optimal", Layer("identity"), 2.0, **TINY)
    assert task.run(0)["error"][0] < 1e-20


def test_stored_seeds_are_not_run_again(monkeypatch):
    first = deep.simulate(MIXED, "ridge", 2, seeds=2, workers=1, **TINY)
    monkeypatch.delattr(CurveTask, "run")
    assert deep.simulate(MIXED, "ridge", 2.0, seeds=2, workers=1, **TINY).error == first.error
    assert list(Store().load(first.task.key())) == [0, 1]


@pytest.mark.parametrize(
    ("change", "moved"),
    [
        ({"width_ratio": 2.0}, {"random_features"}),
        ({"feature_gain": 1.0}, {"kernel", "random_features"}),
        ({"weight_decay": 0.5}, {"ridge", "kernel", "random_features"}),
        ({"noise": 0.1}, set(deep.METHODS["regression"])),
        ({"alpha": 5.0, "method": "kernel", "layers": "tanh:2 tanh:2", "gain": 5.0}, set()),
    ],
)
def test_a_key_holds_only_what_affects_its_method(change, moved):
    pairs = zip(curve_tasks({}), curve_tasks(change), strict=True)
    assert {before.method for before, after in pairs if before.key() != after.key()} == moved


def test_standard_lists_leave_out_what_cannot_run():
    def methods(tasks):
        return [task.method for task in tasks]

    assert methods(curve_tasks({"weight_decay": -0.05})) == ["bayes_regression", "kernel"]
    assert "logistic" not in methods(curve_tasks({"task": "classification", "weight_decay": 0}))
    assert "random_features" not in methods(curve_tasks({"width_ratio": 1e6}))
    assert methods(penalty_tasks({"alpha": 1e15})) == []
    assert equivalence_tasks({"input_spectrum": "1:0.9999 1e6:0.0001"}) == []
    assert penalty_tasks({})[1].weight_decay.min() < 0


def test_impossible_sizes_are_refused_at_once():
    with pytest.raises(CannotSimulate, match="Lower d, alpha"):
        deep.simulate(MIXED, "kernel", 1000, features=FEATURES)
    with pytest.raises(ValueError, match="samples must be"):
        deep.quadratic_samples("relu", [100, 1e6])


def test_covariance_discrepancy_falls_with_the_dimension():
    small, large = (deep.equivalence(MIXED, d=d, inputs=10_000, seeds=4, workers=1) for d in (50, 200))
    assert np.all(large.systematic < 0.45 * small.systematic)
    assert np.all((large.systematic > 0) & (large.systematic < large.discrepancy))
    assert np.all(large.discrepancy < 0.06)
    assert large.variance_ratio == pytest.approx(1, abs=0.1)
    np.testing.assert_allclose(large.density, large.normal_density, atol=0.04)


def test_a_linear_network_has_only_sampling_noise():
    found = deep.equivalence(Teacher([Layer("identity", 2)] * 2, noise=1), d=30, inputs=20_000, workers=1)
    assert np.all(np.abs(found.systematic) < 0.3 * found.discrepancy)
    np.testing.assert_allclose(found.quantiles[10:-10], found.normal_quantiles[10:-10], atol=0.06)
    assert deep.equivalence(Teacher([]), d=10, inputs=1000, workers=1).layer.size == 0


def test_the_network_wins_with_many_samples():
    found = deep.quadratic_samples(
        "relu", [400], d=6, teacher_width=3, student_width=12, epochs=600, seeds=3, workers=1
    )
    assert 3 * found.network < found.kernel < found.ridge / 3


def test_test_samples_play_no_part_in_choosing_penalties(monkeypatch):
    task = QuadraticTask("erf", (30, 60, 120), d=8, epochs=1)
    usual = task.run(0)
    monkeypatch.setattr("phasescope.simulation.deep.quadratic._TEST_SAMPLES", 1)
    for name in ("ridge_penalty", "kernel_penalty"):
        np.testing.assert_array_equal(task.run(0)[name], usual[name])
