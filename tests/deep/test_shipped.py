"""The shipped simulations: they cover every preset, come from today's code, and agree with the theory."""

from importlib.resources import files

import numpy as np
import pytest

from phasescope import deep
from phasescope.simulation import deep as simulation
from phasescope.simulation.shipped_deep import plan
from phasescope.simulation.store import Store


def stored(result, task):
    return result.from_records(task, Store().load(task.key()))


def test_the_whole_plan_is_shipped_within_5_mb():
    store = Store()
    for task, seeds in plan():
        assert store.seeds(task.key()) >= set(range(seeds)), task.key()
    assert len((files("phasescope_assets") / "simulations" / "deep.zip").read_bytes()) <= 5e6


@pytest.mark.parametrize("preset", ["main_regression", "main_classification"])
def test_a_shipped_seed_can_be_reproduced(preset):
    for task in simulation.curve_tasks(deep.PRESETS[preset].values):
        tolerance = 1e-6 if preset == "main_regression" else 1.5 / task.test_samples
        np.testing.assert_allclose(task.run(1)["error"], Store().load(task.key())[1]["error"], atol=tolerance)


@pytest.mark.parametrize("preset", deep.PRESETS.values(), ids=deep.PRESETS)
def test_shipped_errors_follow_the_theory(preset):
    for task in simulation.curve_tasks(preset.values) + simulation.penalty_tasks(preset.values):
        run = stored(deep.Simulation, task)
        theory = deep.error(
            task.teacher, task.method, task.alpha, task.penalties(), task.features, task.width_ratio
        )
        assert run.converged.all()
        assert np.all(np.abs(run.error - theory.error) < 4 * run.standard_error), task.key()


def test_shipped_gaps_are_resolved():
    tasks = simulation.curve_tasks(deep.PRESETS["main_classification"].values)
    bayes, *others = (stored(deep.Simulation, task) for task in tasks)
    teacher, alpha = tasks[0].teacher, bayes.alpha
    for run in others:
        gap = run.gap_to(bayes)
        expected = (
            deep.error(teacher, run.method, alpha).error - deep.error(teacher, bayes.method, alpha).error
        )
        assert np.all(np.abs(gap.gap - expected) < 3 * gap.standard_error)
        assert np.all((gap.gap > 3 * gap.standard_error)[alpha >= 5])


@pytest.mark.parametrize(
    ("name", "published"), [("covariance_tanh", 0.005), ("covariance_sign", 0.008), ("covariance_erf", 0.004)]
)
def test_shipped_covariances_are_as_close_as_the_published_ones(name, published):
    [task] = simulation.equivalence_tasks(deep.PRESETS[name].values)
    np.testing.assert_allclose(stored(deep.Equivalence, task).discrepancy, published, rtol=0.4)


def test_the_output_at_depth_9_is_gaussian():
    [task] = simulation.equivalence_tasks({"depth": 9})
    found = stored(deep.Equivalence, task)
    np.testing.assert_allclose(found.density, found.normal_density, atol=0.015)


@pytest.mark.parametrize("activation", ["relu", "erf"])
def test_the_network_leads_by_orders_of_magnitude_only_beyond_d_squared(activation):
    found = deep.quadratic_samples(activation)
    lead = dict(zip(found.samples, found.kernel / found.network, strict=True))
    assert lead[900] < 3
    assert lead[3600] > 300
