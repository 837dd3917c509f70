"""Narrow quadratic networks against the objective as written, L-BFGS, the convex trainers and the theory."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize

import phasescope as ps
from phasescope.networks.quadratic.training import data, expansion, factored
from phasescope.networks.sampling import generator
from phasescope.simulation.shallow import ConvergenceWarning, Training

PROBLEM = ps.Problem("quadratic", 20)


def written_out(trained, weight_decay):
    """The two-layer objective and its gradient as a function of W, and the gradient's relative norm."""
    inputs, labels = trained.data()
    width, d = trained.weights.shape
    root = np.sqrt(width * d)
    if inputs.ndim == 2:
        inputs = (inputs[:, :, None] * inputs[:, None, :] - np.eye(d)) / np.sqrt(d)

    def objective(flat):
        weights = flat.reshape(width, d)
        residual = labels - np.tensordot(inputs, weights.T @ weights / root)
        decay = weight_decay * np.sqrt(d / width)
        gradient = 2 * decay * weights - 4 / root * weights @ np.tensordot(residual, inputs, 1)
        return residual @ residual + decay * flat @ flat, gradient.ravel()

    residual = labels - np.tensordot(inputs, trained.weights.T @ trained.weights / root)
    terms = 4 / root * np.linalg.norm(trained.weights) * (weight_decay * d / 2 + np.linalg.norm(residual))
    return objective, np.linalg.norm(objective(trained.weights.ravel())[1]) / (terms or 1)


@settings(max_examples=60)
@given(
    d=st.integers(10, 20),
    width=st.integers(1, 9),
    n_eff=st.sampled_from([0.3, 1, 3, 6, 30]),
    gamma=st.floats(0.51, 2),
    noise=st.sampled_from([0, 0.5, 100]),
    exponent=st.floats(-2, 1.5),
)
def test_the_gradient_and_the_certificate_are_true(d, width, n_eff, gamma, noise, exponent):
    problem, decay = ps.Problem("quadratic", d, gamma, noise), 10**exponent
    run = ps.simulate(problem, n_eff, decay, 1, width=width)
    narrow, full = run.trained(), ps.simulate(problem, n_eff, decay, 1, tolerance=1e-8).trained()
    objective, gradient = written_out(narrow, decay)
    assert narrow.weights.shape == (width, d)
    assert run.gradients[0] <= 1e-6
    assert gradient == pytest.approx(run.gradients[0], rel=0.02, abs=1e-10)
    reached = objective(narrow.weights.ravel())[0]
    least = written_out(full, decay)[0](full.weights.ravel())[0]
    assert -2e-8 <= 1 - least / reached <= run.gaps[0] + 1e-10
    assert run.certified[0] or np.count_nonzero(run.eigenvalues) == width


@pytest.mark.parametrize("measurements", ["network", "gaussian"])
@pytest.mark.parametrize(
    ("width", "weight_decay", "noise"), [(1, 0.1, 0.5), (2, 0, 0.5), (3, 0, 0), (4, 1, 0.5)]
)
def test_lbfgs_from_another_start_reaches_the_same_network(width, weight_decay, noise, measurements):
    run = ps.simulate(PROBLEM.replace(noise=noise), 100, weight_decay, 1, measurements, width=width)
    trained = run.trained()
    start = np.random.default_rng(5).standard_normal(trained.weights.size)
    objective, _ = written_out(trained, weight_decay)
    found = minimize(objective, start, jac=True, method="L-BFGS-B", options={"ftol": 0, "gtol": 1e-9})
    weights = found.x.reshape(width, 20)
    np.testing.assert_allclose(weights.T @ weights, trained.weights.T @ trained.weights, atol=1e-3)
    assert run.converged.all()
    assert not run.certified.any()
    assert "1 of 1 seeds ended at a stationary point" in repr(run)


@pytest.mark.parametrize(
    ("n_eff", "weight_decay", "measurements"),
    [
        (5, 0.3, "network"),
        (5, 0, "network"),
        (40, 0, "network"),
        (40, 2, "gaussian"),
        (2, 0, "gaussian"),
        (9, 1e3, "network"),
    ],
)
def test_a_width_that_does_not_bind_gives_the_convex_minimum(n_eff, weight_decay, measurements):
    narrow, full = (ps.simulate(PROBLEM, n_eff, weight_decay, 2, measurements, width=p) for p in (18, None))
    assert narrow.certified.all()
    assert narrow.unique.all()
    assert not narrow.caveat
    np.testing.assert_allclose(narrow.risks, full.risks, rtol=1e-3)
    np.testing.assert_array_equal(narrow.eigenvalues == 0, full.eigenvalues == 0)
    assert np.count_nonzero(narrow.trained().weights.any(axis=1)) == np.count_nonzero(full.eigenvalues[0])


def test_it_lands_on_the_theory():
    problem, widths = ps.Problem("quadratic", 40), [1, 3, 10]
    run = ps.simulate(problem, 200, 0.1, 8, width=widths, workers=1)
    np.testing.assert_allclose(run.risk, ps.solve(problem, 200, 0.1, width=widths).risk, rtol=0.05)


@pytest.mark.parametrize("size", [1e-12, 1, 1e11])
def test_a_target_of_low_rank_is_recovered_exactly(size):
    problem = ps.Problem.from_spectrum("quadratic", size * np.array([3, 1] + [0] * 18), noise=0)
    run = ps.simulate(problem, [6, 40], 0, 2, width=[[2], [5]])
    assert run.converged.all()
    assert (run.risks < 1e-10 * problem.power).all()


@pytest.mark.parametrize(("n_eff", "weight_decay", "unique"), [(1, 1e-3, False), (4, 0.1, True)])
def test_a_minimum_is_unique_if_every_start_finds_it(n_eff, weight_decay, unique):
    loss = expansion.NetworkLoss(data.Samples(PROBLEM.values, 0.5, 20 * n_eff, 0))
    starts = np.random.default_rng(0).standard_normal((2, 5 + 4 * unique, 20))
    first, second = (factored.train_narrow(loss, start, weight_decay, 1e-6) for start in starts)
    assert max(first.gap, second.gap) <= 1e-6
    assert np.allclose(first.matrix, second.matrix, atol=1e-3) == unique
    assert ps.simulate(PROBLEM, n_eff, weight_decay, 1, width=starts.shape[1]).unique[0] == unique


def test_the_data_are_those_of_the_full_width_seed_and_the_start_has_its_own_stream():
    narrow, full = (ps.simulate(PROBLEM, 5, 1, 2, width=width).trained(1) for width in (2, None))
    np.testing.assert_equal(narrow.data(), full.data())
    streams = [generator(1, 20, 100, part) for part in range(4)] + [generator(1, 20, 100, width=2)]
    assert len({stream.random() for stream in streams}) == 5


def test_a_run_that_is_cut_short_is_neither_converged_nor_certified(monkeypatch):
    monkeypatch.setattr(factored, "MAX_STEPS", 3)
    with pytest.warns(ConvergenceWarning, match="2 of 2 seeds missed"):
        run = ps.simulate(PROBLEM, 30, 0.1, 2, width=3)
    assert not (run.converged | run.certified).any()
    assert run.gradients[0] == pytest.approx(written_out(run.trained(), 0.1)[1], rel=1e-3)


def test_samples_that_do_not_fit_in_memory_give_the_same_network():
    def train(n, room):
        tracemalloc.start()
        loss = expansion.NetworkLoss(data.Samples(PROBLEM.values, 0.5, n, 0, room))
        fit = factored.train_narrow(loss, np.random.default_rng(0).standard_normal((2, 20)), 0.1, 1e-6)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert fit.gradient <= 1e-6
        return fit.matrix, peak

    (held, _), (drawn, small), (_, large) = train(30_000, 1e9), train(30_000, 1e6), train(120_000, 1e6)
    np.testing.assert_allclose(drawn, held, atol=1e-6)
    assert large < 1.1 * small


def test_the_cost_grows_with_the_width_and_the_samples():
    points = [(100, 2), (100, 30), (1e5, 30)]
    costs = [Training(ps.Problem("quadratic", 400), n_eff, 0.1, width=p).cost() for n_eff, p in points]
    assert 0 < costs[0].seconds < costs[1].seconds < costs[2].seconds
    assert costs[2].memory_bytes < 1e9
