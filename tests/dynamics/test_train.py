"""Runs of training, against a plain ODE on the simulation's own data and against the certified minimum."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import phasescope as ps
from phasescope.dynamics.descent import Descent
from phasescope.dynamics.optimizers import Diverged
from phasescope.networks.diagonal.training.data import draw_regression
from phasescope.simulation.shallow import Training
from phasescope.simulation.store import Store, StoreWarning
from phasescope.simulation.task import watcher

QUADRATIC, DIAGONAL = ps.Problem("quadratic", d=10), ps.Problem("diagonal", d=20)


def plain_model(task):
    """The velocity, residuals and learned parameter, from the objective as the paper writes it."""
    problem, d, decay = task.problem, task.problem.d, task.weight_decay
    simulation = Training(problem, task.n_eff, decay)
    x, y = simulation.trainer.data(simulation, task.seed)
    if problem.network == "diagonal":

        def residuals(w):
            return x @ (w[0] * w[1]) / d**0.5 - y

        def velocity(w):
            return -d / len(y) * (w[::-1] * (residuals(w) @ x) / d**0.5 + decay * w)

        target = draw_regression(problem.values, problem.noise, len(y), task.seed).target
        return velocity, residuals, lambda w: w[0] * w[1] - target
    sensing = (x[:, :, None] * x[:, None, :] - np.eye(d)).reshape(len(y), -1) / d**0.5

    def residuals(v):
        return sensing @ (v.T @ v).ravel() - y

    def velocity(v):
        return -d / 8 / len(y) * (4 * v @ (residuals(v) @ sensing).reshape(d, d) + 2 * decay * d * v)

    return velocity, residuals, lambda v: v.T @ v - np.diag(problem.values)


@pytest.mark.parametrize(
    ("problem", "settings"),
    [
        (QUADRATIC.replace(noise=0), {"n_eff": 3, "weight_decay": 0.003, "init": 8, "time": 1000}),
        (QUADRATIC, {"n_eff": 5, "weight_decay": 0.01, "init": 1e-9, "seed": 3}),
        (QUADRATIC, {"n_eff": 40, "weight_decay": 1}),  # enough samples to be held as moments
        (QUADRATIC, {"n_eff": 10, "weight_decay": 0.1, "width": 2}),
        (QUADRATIC, {"n_eff": 4, "weight_decay": 0, "width": 13}),
        (DIAGONAL, {"n_eff": 12, "weight_decay": 0.01, "init": 1e-6, "seed": 1}),
        (DIAGONAL.replace(noise=0), {"n_eff": 15, "weight_decay": 0.001, "init": 30, "time": 1000}),
        (DIAGONAL, {"n_eff": 70, "weight_decay": 0.3}),
    ],
)
def test_flow_is_within_one_percent_of_a_tight_solution(problem, settings):
    path = ps.train(problem, **settings)
    velocity, residuals, error = plain_model(path.task)
    start = path.task.landscape(path.task.seed).start
    solved = solve_ivp(
        lambda _, flat: velocity(flat.reshape(start.shape)).ravel(),
        (0, path.time[-1]),
        start.ravel(),
        "LSODA",
        path.time,
        rtol=1e-8,
        atol=1e-14,
    )
    states = [flat.reshape(start.shape) for flat in solved.y.T]
    assert path.risk == pytest.approx([np.sum(error(w) ** 2) / problem.d for w in states], rel=0.01)
    assert path.train_error == pytest.approx([np.mean(residuals(w) ** 2) for w in states], rel=0.01)
    assert np.ptp(np.diff(np.log(path.time))) < 1e-9


@pytest.mark.parametrize(("width", "rank"), [(3, 3), (None, 10), (25, 10)])
def test_the_start_has_equal_eigenvalues_and_the_weights_are_the_first_layer(width, rank):
    path = ps.train(QUADRATIC, 5, 0.1, time=1, init=0.01, width=width)
    assert path.eigenvalues[0] == pytest.approx([0.01] * rank + [0] * (10 - rank), rel=0.05)
    assert path.weights.shape == (width or 10, 10)
    learned = path.weights.T @ path.weights / np.sqrt(path.weights.size)
    assert np.linalg.eigvalsh(learned)[::-1] == pytest.approx(path.eigenvalues[-1], abs=1e-6)
    assert np.sum((learned - np.diag(path.target)) ** 2) / 10 == pytest.approx(path.risk[-1])


@pytest.mark.parametrize(
    ("problem", "n_eff"), [(QUADRATIC, 4), (QUADRATIC, 30), (DIAGONAL, 15), (DIAGONAL, 1e6)]
)
def test_it_ends_at_the_certified_minimum_of_the_same_seed(problem, n_eff):
    decay = 0.02 * n_eff
    run = ps.simulate(problem, n_eff, decay, seeds=3, tolerance=1e-9)
    path = ps.train(problem, n_eff, decay, time=1e4, seed=2)
    assert path.risk[-1] == pytest.approx(run.risks[2], rel=1e-4)
    assert path.eigenvalues[-1] == pytest.approx(run.eigenvalues[2], abs=1e-3)


def test_the_training_error_of_a_huge_sample_is_the_noise():
    assert ps.train(DIAGONAL, 1e12, 0, time=1e4).train_error[-1] == pytest.approx(DIAGONAL.noise, rel=1e-4)


@pytest.mark.parametrize("problem", [QUADRATIC, DIAGONAL])
def test_small_steps_of_sgd_follow_the_flow(problem):
    flow = ps.train(problem, 30, 0.5, time=2)
    for batch_size, within in ((10**6, 0.01), (10, 0.1)):
        steps = ps.train(problem, 30, 0.5, time=2000, optimizer="sgd", batch_size=batch_size)
        assert (steps.time[0], steps.time[-1]) == (1, 2000)
        assert steps.risk[-1] == pytest.approx(flow.risk[-1], rel=within)
        assert steps.train_error[-1] == pytest.approx(flow.train_error[-1], rel=within)


def test_adam_first_moves_each_weight_by_the_learning_rate_and_ends_at_the_minimum():
    settings = {"optimizer": "adam", "learning_rate": 0.003, "batch_size": 1000}
    assert np.abs(ps.train(DIAGONAL, 40, 2, time=1, **settings).weights[1]) == pytest.approx(0.003, rel=1e-3)
    minimum = ps.simulate(DIAGONAL, 40, 2, seeds=1).risks[0]
    assert ps.train(DIAGONAL, 40, 2, time=4000, **settings).risk[-1] == pytest.approx(minimum, rel=0.01)


@pytest.mark.parametrize("problem", [QUADRATIC, DIAGONAL])
def test_a_run_that_diverges_says_so_at_once_and_is_not_stored(problem):
    with pytest.raises(Diverged, match=r"diverged at step \d\d?; lower learning_rate from 5"):
        ps.train(problem, 30, 0.1, time=1e8, optimizer="sgd", learning_rate=5)
    assert Store().index(shipped=False) == []


@pytest.mark.parametrize(
    ("problem", "settings", "message"),
    [
        (QUADRATIC, {"init": 0}, "init must be"),
        (QUADRATIC, {"time": -1}, "time must be"),
        (QUADRATIC, {"time": 2.5, "optimizer": "adam"}, "whole number of steps"),
        (QUADRATIC, {"learning_rate": 0.1}, "gradient flow has no learning_rate"),
        (QUADRATIC, {"seed": -1}, "seed must be"),
        (DIAGONAL, {"width": 3}, "diagonal network has no width"),
        (QUADRATIC.replace(d=10**6), {}, "too large to train"),
        (QUADRATIC, {"time": 1e12, "optimizer": "sgd"}, "days"),
        (ps.Problem(ps.Network("mine", lambda *_: (1, 1))), {}, "mine network has no training over time"),
    ],
)
def test_refusals(problem, settings, message):
    with pytest.raises(ps.Refusal, match=message):
        ps.train(problem, 10, 0.1, **settings)


def test_a_stored_run_is_not_run_again(monkeypatch):
    problem = ps.Problem.from_spectrum("quadratic", [3, 2, 1] + [0] * 7)
    first = ps.train(problem, 5, 0.1, time=3, seed=7)
    monkeypatch.setattr(Descent, "run", None)
    again = ps.train(problem, 5, 0.1, time=3, seed=7, width=10)
    assert again.to_frame().equals(first.to_frame())
    assert list(first.to_frame())[:3] == ["time", "risk", "train_error"]


def test_a_record_whose_curves_differ_in_length_is_run_again():
    task = Descent(QUADRATIC, 5, 0.1, time=1)
    record = task.run(0)
    Store().save(task.key(), 0, record | {"risk": record["risk"][1:]})
    with pytest.warns(StoreWarning, match="wrong shape"):
        assert ps.train(QUADRATIC, 5, 0.1, time=1).risk == pytest.approx(record["risk"])


def test_previews_are_the_beginnings_of_the_result():
    seen = []
    token = watcher.set(lambda fraction, record: seen.append((fraction, record()["risk"])))
    path = ps.train(QUADRATIC, 5, 0.1, time=1)
    watcher.reset(token)
    assert [risk.tolist() for _, risk in seen] == [
        path.risk[: at + 1].tolist() for at in range(path.risk.size)
    ]
    assert seen[-1][0] == 1
