"""The quadratic trainers against the objective as written, and gradient descent on the real network."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phasescope.evolution.problem import Problem
from phasescope.networks.quadratic.training import convex, data, factored, measurements, newton, streaming
from phasescope.networks.quadratic.training.expansion import GaussianLoss, NetworkLoss
from phasescope.networks.quadratic.training.rank_one import RankOne
from phasescope.networks.sampling import generator


def draw(d, n, gamma=1.0, noise=0.5, **options):
    return data.Samples(Problem("quadratic", d, gamma).values, noise, n, 0, **options)


def train(samples, weight_decay, tolerance):
    return convex.train(NetworkLoss(samples), weight_decay, tolerance)


def written_out(samples):
    """Each measurement as a full matrix, and the labels."""
    inputs, labels = samples.whole()
    inputs = inputs.astype(float)
    return (inputs[:, :, None] * inputs[:, None, :] - np.eye(samples.d)) / np.sqrt(samples.d), labels


def objective(matrices, labels, matrix, weight_decay):
    return (
        np.sum((labels - np.tensordot(matrices, matrix)) ** 2) + weight_decay * len(matrix) * matrix.trace()
    )


def textbook_gap(matrices, labels, fit, weight_decay):
    dual = labels - np.tensordot(matrices, fit.matrix) if fit.residual is None else fit.residual
    top = np.linalg.eigvalsh(np.tensordot(dual, matrices, 1))[-1]
    dual = dual / max(1, 2 * top / (weight_decay * len(fit.matrix)))
    return 1 - dual @ (2 * labels - dual) / objective(matrices, labels, fit.matrix, weight_decay)


@settings(max_examples=120)
@given(
    d=st.integers(10, 20),
    n=st.integers(1, 30) | st.integers(30, 200) | st.integers(200, 2000),
    gamma=st.floats(0.51, 3),
    noise=st.sampled_from([0, 0.5, 100]),
    exponent=st.floats(-3, 1),
    tolerance=st.sampled_from([1e-3, 1e-6]),
)
def test_the_gap_is_that_of_a_feasible_dual_point(d, n, gamma, noise, exponent, tolerance):
    samples = draw(d, n, gamma, noise)
    fit = train(samples, 10**exponent, tolerance)
    assert fit.gap <= tolerance
    assert textbook_gap(*written_out(samples), fit, 10**exponent) == pytest.approx(fit.gap, abs=1e-9)
    assert (fit.values > 0).all()
    np.testing.assert_allclose(fit.vectors.T @ fit.vectors, np.eye(fit.values.size), atol=1e-9)


@pytest.mark.parametrize(("n", "weight_decay", "width"), [(50, 0.3, 10), (300, 0.5, 25)])
def test_gradient_descent_on_the_two_layer_network_reaches_the_same_minimum(n, weight_decay, width):
    d, samples = 10, draw(10, n)
    inputs, labels = samples.whole()
    inputs, scale, decay = inputs.astype(float), d * np.sqrt(width), weight_decay * np.sqrt(d / width)
    weights, velocity = np.random.default_rng(1).standard_normal((width, d)), 0.0
    for _ in range(6000):
        hidden = inputs @ weights.T
        residual = labels - (np.sum(hidden**2, axis=1) - np.sum(weights**2)) / scale
        gradient = 2 * decay * weights - 4 / scale * (
            (hidden.T * residual) @ inputs - residual.sum() * weights
        )
        velocity = 0.9 * velocity - 0.3 / n * gradient
        weights = weights + velocity
    fit = train(samples, weight_decay, 1e-9)
    minimum = objective(*written_out(samples), fit.matrix, weight_decay)
    assert residual @ residual + decay * np.sum(weights**2) == pytest.approx(minimum, rel=1e-7)
    np.testing.assert_allclose(weights.T @ weights / np.sqrt(width * d), fit.matrix, atol=1e-3)


def test_the_three_methods_find_the_same_matrix():
    samples = draw(20, 400)
    loss = NetworkLoss(samples)
    origin = loss.around(np.zeros((0, 20)), None, exact=False, image=True)
    first = newton.train(RankOne(samples), samples.whole()[1], 2.0, 1e-8)
    for other in factored.grow(loss, origin, 2.0, 1e-8, 1000), streaming.train(loss, origin, 2.0, 1e-8):
        assert other.values.size == first.values.size
        np.testing.assert_allclose(other.matrix, first.matrix, atol=1e-6)


@pytest.mark.parametrize(("n", "noise"), [(110, 0.5), (200, 0.5), (1000, 0.5), (150, 0)])
def test_no_weight_decay_is_the_limit_from_above(n, noise):
    samples = draw(20, n, noise=noise)
    limit, near = train(samples, 0.0, 1e-6), train(samples, 1e-7, 1e-6)
    assert max(limit.gap, near.gap) <= 1e-6
    np.testing.assert_allclose(limit.matrix, near.matrix, atol=2e-3)


def test_no_weight_decay_and_few_samples_give_the_exact_fit_of_least_trace():
    samples = draw(20, 90)
    matrices, labels = written_out(samples)
    fit = train(samples, 0.0, 1e-6)
    bound = labels @ fit.residual / np.linalg.eigvalsh(np.tensordot(fit.residual, matrices, 1))[-1]
    np.testing.assert_allclose(np.tensordot(matrices, fit.matrix), labels, atol=1e-5)
    assert fit.values.sum() == pytest.approx(bound, rel=1e-5)


def test_no_weight_decay_and_many_samples_meet_the_optimality_conditions():
    samples = draw(20, 500)
    matrices, labels = written_out(samples)
    fit = train(samples, 0.0, 1e-6)
    residual = labels - np.tensordot(matrices, fit.matrix)
    assert np.linalg.eigvalsh(np.tensordot(residual, matrices, 1))[-1] <= 0
    assert 1 - residual @ (2 * labels - residual) / (residual @ residual) <= 1e-6


def test_a_trainer_that_is_cut_short_reports_its_true_gap(monkeypatch):
    monkeypatch.setattr(newton, "_MAX_STEPS", 5)
    monkeypatch.setattr(convex, "_STEPS", 5)
    samples = draw(20, 120)
    fit = train(samples, 0.01, 1e-6)
    assert fit.gap > 1e-3
    assert textbook_gap(*written_out(samples), fit, 0.01) == pytest.approx(fit.gap)


@pytest.mark.parametrize("n", [30, 70, 10**6])
def test_gaussian_measurements_are_trained_to_their_minimum(n):
    gaussian, labels = measurements.draw_gaussian(Problem("quadratic", 12).values, 0.5, n, 0)
    matrices = np.array([gaussian.adjoint(row) for row in np.eye(labels.size)])
    fit = convex.train(GaussianLoss(gaussian, labels), 0.05, 1e-6)
    assert textbook_gap(matrices, labels, fit, 0.05) <= 1e-6


def test_gaussian_measurements_come_from_the_orthogonal_ensemble():
    gaussian = measurements.Gaussian(40, 600, generator(0, 40, 600))
    squares = np.mean([gaussian.adjoint(row) ** 2 for row in np.eye(600)], axis=0)
    assert squares.diagonal().mean() == pytest.approx(2 / 40, rel=0.03)
    assert squares[np.triu_indices(40, 1)].mean() == pytest.approx(1 / 40, rel=0.01)


def test_data_that_are_drawn_again_give_the_same_result():
    kept, partly = (train(draw(20, 20_000, cache_bytes=room), 0.1, 1e-6) for room in (1e9, 6e5))
    np.testing.assert_array_equal(kept.matrix, partly.matrix)


def test_memory_does_not_grow_with_the_samples():
    def peak(n):
        tracemalloc.start()
        assert train(draw(10, n, cache_bytes=1e6), 0.1, 1e-6).gap <= 1e-6
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    assert peak(500_000) < 1.1 * peak(50_000)
