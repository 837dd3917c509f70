"""`simulate`, its task and result, and the shipped runs."""

import math
import pickle
import subprocess
import sys
from importlib import resources

import numpy as np
import pytest

import phasescope as ps
from phasescope.networks.quadratic.training import convex, newton
from phasescope.simulation import shipped_shallow
from phasescope.simulation.campaign import run_campaign
from phasescope.simulation.shallow import ConvergenceWarning, Run, Training
from phasescope.simulation.store import Store

QUADRATIC, DIAGONAL = ps.Problem("quadratic", 20), ps.Problem("diagonal", 30)


@pytest.mark.parametrize("problem", [QUADRATIC, DIAGONAL], ids=["quadratic", "diagonal"])
def test_a_run_summarises_its_seeds(problem):
    run = ps.simulate(problem, n_eff=25, weight_decay=0.1, seeds=5)
    assert run.risk == pytest.approx(run.risks.mean())
    assert run.error == pytest.approx(run.risks.std(ddof=1) / math.sqrt(5))
    assert len(set(run.risks)) == 5
    assert run.converged.all()
    assert run.unique.all()
    assert (run.gaps <= 1e-6).all()
    assert run.eigenvalues.shape == (5, problem.d)
    assert (np.diff(run.eigenvalues) <= 0).all()
    assert (run.eigenvalues >= 0).all()
    assert list(run.to_frame()["seed"]) == [0, 1, 2, 3, 4]


def test_more_seeds_run_only_the_new_ones(monkeypatch):
    first = ps.simulate(DIAGONAL, 20, 0.1, seeds=3)
    ran, run = [], Training.run
    monkeypatch.setattr(Training, "run", lambda task, seed: ran.append(seed) or run(task, seed))
    second = ps.simulate(DIAGONAL, 20.0, 0.1, seeds=5)
    assert ran == [3, 4]
    np.testing.assert_array_equal(second.risks[:3], first.risks)


def test_worker_processes_give_the_same_bits(tmp_path, monkeypatch):
    tasks = [Training(QUADRATIC, 2, 0.01), Training(QUADRATIC, 50, 0.1), Training(DIAGONAL, 25, 0.01)]
    here = run_campaign(tasks, 2, workers=1)
    monkeypatch.setattr("phasescope.simulation.campaign._START_SECONDS", 0)
    np.testing.assert_equal(run_campaign(tasks, 2, workers=2, store=Store(tmp_path / "other")), here)


def test_a_script_needs_no_main_guard(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import phasescope as ps\n"
        "from phasescope.simulation import campaign\n"
        "campaign._START_SECONDS = 0\n"
        "print(ps.simulate(ps.Problem('quadratic', 60), 60, 0.1, seeds=12, workers=2).converged.sum())\n"
    )
    assert (
        subprocess.run([sys.executable, script], capture_output=True, text=True, check=True).stdout == "12\n"
    )


def test_the_key_is_canonical_and_holds_every_setting():
    task = Training(QUADRATIC, 100, 1)
    same = Training(ps.Problem("quadratic", 20.0, 1, np.float32(0.5)), np.int64(100), 1.0)
    assert repr(task.key()) == repr(same.key()) == repr(pickle.loads(pickle.dumps(task)).key())
    others = [
        Training(QUADRATIC, 101, 1),
        Training(QUADRATIC, 100, 2),
        Training(QUADRATIC, 100, 1, "gaussian"),
        Training(QUADRATIC, 100, 1, tolerance=1e-8),
        Training(QUADRATIC.replace(noise=1), 100, 1),
        Training(QUADRATIC.replace(network="diagonal"), 100, 1),
        Training(ps.Problem("quadratic", 21), 100, 1),
        Training(ps.Problem("quadratic", 20, gamma=2), 100, 1),
        Training(ps.Problem("quadratic", 20, unit_power=True), 100, 1),
        *(Training(ps.Problem.from_spectrum("quadratic", [value] * 20), 100, 1) for value in (1, 2)),
    ]
    assert len({repr(other.key()) for other in [task, *others]}) == len(others) + 1


@pytest.mark.parametrize(
    ("problem", "n_eff", "samples", "used"),
    [(DIAGONAL, 7.6, 8, 8), (DIAGONAL, 0.01, 1, 1), (QUADRATIC, 0.52, 10, 0.5), (QUADRATIC, 0.01, 1, 0.05)],
)
def test_the_result_states_the_whole_number_of_samples_used(problem, n_eff, samples, used):
    run = ps.simulate(problem, n_eff, 0.1, seeds=2)
    assert (run.samples, run.n_eff) == (samples, used)


def test_seeds_that_miss_the_gap_are_never_averaged():
    def record(risk, gap):
        return {"risk": np.array(risk), "gap": np.array(gap), "eigenvalues": np.zeros(20)}

    records = [record(1.0, 1e-7), record(50.0, 2e-6), record(3.0, 0.0), record(70.0, np.nan)]
    run = Run.from_records(Training(QUADRATIC, 5, 1), records)
    assert (run.risk, run.error) == pytest.approx((2, 1))
    assert list(run.converged) == [True, False, True, False]


def test_a_run_that_misses_the_gap_says_so(monkeypatch):
    monkeypatch.setattr(newton, "_MAX_STEPS", 3)
    monkeypatch.setattr(convex, "_STEPS", 3)
    with pytest.warns(ConvergenceWarning, match="2 of 2 seeds missed the duality gap"):
        run = ps.simulate(QUADRATIC, 6, 1e-3, seeds=2)
    assert not run.converged.any()
    assert math.isnan(run.risk)


def test_a_minimum_that_is_not_unique_is_marked():
    assert not ps.simulate(QUADRATIC, 1.5, 1e-3, seeds=2).unique.any()
    assert ps.simulate(QUADRATIC, 1.5, 1e-3, seeds=2, measurements="gaussian").unique.all()


@pytest.mark.parametrize(
    ("problem", "arguments", "message"),
    [
        (QUADRATIC, {"n_eff": 0}, "n_eff must be"),
        (QUADRATIC, {"n_eff": [1, 2], "weight_decay": [1, 2, 3]}, "shapes that broadcast"),
        (QUADRATIC, {"weight_decay": -1}, "weight_decay must be"),
        (QUADRATIC, {"seeds": 0}, "seeds must be"),
        (QUADRATIC, {"tolerance": 0}, "tolerance must be"),
        (QUADRATIC, {"measurements": "other"}, "measurements must be"),
        (DIAGONAL, {"measurements": "gaussian"}, "measurements must be network"),
        ("quadratic", {}, "problem must be a Problem"),
        (QUADRATIC, {"n_eff": 1e18}, "too large.*days"),
        (ps.Problem("quadratic", 10**6), {}, "too large.*GB"),
        (ps.Problem("quadratic", 3000), {"measurements": "gaussian", "n_eff": 1000}, "too large.*GB"),
        (ps.Problem("diagonal", 10**6), {"n_eff": 1e12}, "too large.*GB"),
        (ps.Problem("diagonal", 10**6), {"seeds": 10**6}, "seeds must be at most"),
    ],
)
def test_bad_input_and_impossible_sizes_are_refused(problem, arguments, message):
    with pytest.raises(ValueError, match=message):
        ps.simulate(problem, **{"n_eff": 10, "weight_decay": 0.1, **arguments})


def test_the_diagonal_cost_stops_growing_with_the_samples():
    few, many = (Training(ps.Problem("diagonal", 800), n, 0.1).cost() for n in (1600, 1e12))
    assert many.seconds <= few.seconds
    assert many.memory_bytes <= few.memory_bytes


@pytest.mark.parametrize("n", [90, 1e12, 1e18])
def test_least_squares_has_its_exact_mean_risk(n):
    run = ps.simulate(DIAGONAL, n, 0, seeds=300)
    assert abs(run.risk - 0.5 * 30 / (n - 31)) < 3.5 * run.error < 0.07 * run.risk


@pytest.mark.parametrize(
    ("network", "measurements", "n_eff", "risk"),
    [
        ("diagonal", "network", 1e18, (0.1 * 20 / 1e18) ** 2),
        ("quadratic", "gaussian", 1e8, (0.1 * 20 / 4e8) ** 2),
    ],
)
def test_a_tiny_noiseless_risk_is_the_square_of_the_shrinkage(network, measurements, n_eff, risk):
    run = ps.simulate(ps.Problem(network, 20, noise=0), n_eff, 0.1, 2, measurements)
    assert run.risk == pytest.approx(risk, rel=0.01, abs=0)


@pytest.mark.parametrize(("network", "n_eff"), [("diagonal", 25), ("quadratic", 6), ("quadratic", 40)])
def test_a_sparse_target_is_recovered_exactly(network, n_eff):
    problem = ps.Problem.from_spectrum(network, [3, 1] + [0] * 28, noise=0)
    run = ps.simulate(problem, n_eff, 0, seeds=2)
    assert run.risk < 1e-12 * problem.power  # a misfit of 1e-6, squared


def test_the_default_gap_leaves_the_risk_accurate():
    for n_eff, weight_decay in [(6, 1e-3), (6, 1), (3000, 0.1)]:
        loose, tight = (ps.simulate(QUADRATIC, n_eff, weight_decay, 2, tolerance=gap) for gap in (1e-6, 1e-9))
        np.testing.assert_allclose(loose.risks, tight.risks, rtol=1e-3)


@pytest.mark.parametrize(
    ("network", "measurements", "n_eff", "weight_decay", "seeds"),
    [
        ("quadratic", "network", 300, 0.1, 12),
        ("quadratic", "network", 300, 10, 12),
        ("quadratic", "gaussian", 3, 0.1, 24),
        ("diagonal", "network", 300, 0.5, 400),
    ],
)
def test_trained_networks_land_on_the_theory(network, measurements, n_eff, weight_decay, seeds):
    problem = ps.Problem(network, 40)
    run = ps.simulate(problem, n_eff, weight_decay, seeds, measurements, workers=1)
    assert run.risk == pytest.approx(ps.solve(problem, n_eff=n_eff, weight_decay=weight_decay).risk, rel=0.05)


class TestShipped:
    def test_every_planned_seed_is_there_and_has_converged(self):
        store = Store(archives=[str(resources.files("phasescope_assets") / "simulations/shallow.zip")])
        plan = shipped_shallow.plan()
        assert len(store.index("shallow")) == len(plan)
        for task, seeds in plan:
            records = store.load(task.key())
            assert list(records) == list(range(seeds))
            assert Run.from_records(task, list(records.values())).converged.all(), task

    def test_the_archive_is_at_most_ten_megabytes(self):
        assert len((resources.files("phasescope_assets") / "simulations/shallow.zip").read_bytes()) <= 10e6

    @pytest.mark.parametrize("network", ["diagonal", "quadratic"])
    def test_all_eight_phases_are_covered(self, network):
        problem = ps.Problem(network)
        points = [
            (task.n_eff, task.weight_decay) for task, _ in shipped_shallow.plan() if task.problem == problem
        ]
        n_eff, weight_decay = np.transpose(points)
        assert len(set(ps.solve(problem, n_eff=n_eff, weight_decay=weight_decay).phase)) == 8

    @pytest.mark.parametrize(
        "task",
        [
            Training(ps.Problem("quadratic"), 100, 0.1),
            Training(ps.Problem("quadratic"), 10, 1),
            Training(ps.Problem("quadratic"), 1, 0.1, "gaussian"),
            Training(ps.Problem("quadratic"), 1, 0.001),  # not unique
            Training(ps.Problem("quadratic"), 100, 0.1, width=3),
            Training(ps.Problem("diagonal"), 30, 0.01),
            Training(ps.Problem("diagonal"), 1000, 0.1),
        ],
    )
    def test_training_again_gives_the_shipped_result(self, task):
        """A failure means that the data have changed: raise RECIPE and regenerate the archive."""
        shipped, fresh = Store().load(task.key())[1], task.run(1)
        assert fresh["risk"] == pytest.approx(shipped["risk"], rel=1e-4)
        np.testing.assert_allclose(fresh["eigenvalues"], shipped["eigenvalues"], atol=1e-4)
