"""The diagonal trainer against scikit-learn, linear programming and gradient descent on the real network."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.optimize import linprog
from sklearn.linear_model import Lasso

from phasescope.evolution.problem import Problem
from phasescope.networks.diagonal.training import data, homotopy, lasso
from phasescope.networks.sampling import generator


def draw(d, n, gamma=1.0, noise=0.5, seed=0):
    drawn = data.draw_regression(Problem("diagonal", d, gamma).values, noise, n, seed)
    return drawn, drawn.columns.T.astype(float) / np.sqrt(d)


def objective(design, labels, weights, weight_decay):
    return np.sum((labels - design @ weights) ** 2) / 2 + weight_decay * np.abs(weights).sum()


@pytest.mark.parametrize("n", [1, 20, 55, 60, 90, 10**5])
@pytest.mark.parametrize("weight_decay", [0.003, 0.3, 5])
def test_agrees_with_scikit_learn(n, weight_decay):
    drawn, design = draw(60, n)
    fit = lasso.train(drawn.columns, drawn.labels, weight_decay, 1e-9)
    peer = Lasso(weight_decay / len(design), fit_intercept=False, tol=1e-13, max_iter=10**6)
    peer.fit(design, drawn.labels)
    assert fit.gap <= 1e-9
    np.testing.assert_allclose(fit.weights, peer.coef_, atol=1e-6)


@pytest.mark.parametrize(("n", "weight_decay"), [(12, 0.2), (40, 0.5)])
def test_gradient_descent_on_the_two_layer_network_reaches_the_same_minimum(n, weight_decay):
    drawn, design = draw(20, n)
    first, second = np.random.default_rng(1).standard_normal((2, 20))
    for _ in range(30_000):
        pull = (drawn.labels - design @ (first * second)) @ design
        first, second = (
            first + 0.01 * (pull * second - weight_decay * first),
            second + 0.01 * (pull * first - weight_decay * second),
        )
    loss = np.sum((drawn.labels - design @ (first * second)) ** 2) / 2
    loss += weight_decay / 2 * (first @ first + second @ second)
    fit = lasso.train(drawn.columns, drawn.labels, weight_decay, 1e-9)
    assert loss == pytest.approx(objective(design, drawn.labels, fit.weights, weight_decay), rel=1e-7)
    np.testing.assert_allclose(first * second, fit.weights, atol=1e-3)


@pytest.mark.parametrize("noise", [0, 0.5])
@pytest.mark.parametrize("n", [5, 39])
def test_no_weight_decay_is_the_exact_fit_of_least_norm(n, noise):
    drawn, design = draw(40, n, noise=noise)
    parts = linprog(np.ones(80), A_eq=np.hstack([design, -design]), b_eq=drawn.labels).x
    fit = lasso.train(drawn.columns, drawn.labels, 0.0, 1e-6)
    assert fit.gap < 1e-10
    np.testing.assert_allclose(fit.weights, parts[:40] - parts[40:], atol=1e-7)


def test_no_weight_decay_with_many_samples_is_least_squares():
    drawn, design = draw(40, 100)
    fit = lasso.train(drawn.columns, drawn.labels, 0.0, 1e-6)
    np.testing.assert_allclose(fit.weights, np.linalg.lstsq(design, drawn.labels)[0], atol=1e-10)


@pytest.mark.parametrize("n", [25, 50, 80])
def test_the_homotopy_alone_meets_the_optimality_conditions(n):
    drawn, _ = draw(50, n)
    columns = drawn.columns.astype(float)
    weights, _ = homotopy.follow(drawn.columns, drawn.labels, 0.05, np.abs(columns @ drawn.labels).max())
    correlations = columns @ (drawn.labels - weights @ columns)
    np.testing.assert_allclose(correlations[weights != 0], 0.05 * np.sign(weights[weights != 0]), rtol=1e-8)
    assert np.abs(correlations).max() <= 0.05 * (1 + 1e-8)


@settings(max_examples=150)
@given(
    d=st.integers(10, 80),
    n=st.integers(1, 200),
    gamma=st.floats(0.51, 3),
    noise=st.sampled_from([0, 0.5, 1e4]),
    exponent=st.floats(-4, 2),
    tolerance=st.sampled_from([1e-2, 1e-6]),
)
def test_the_gap_is_that_of_a_feasible_dual_point(d, n, gamma, noise, exponent, tolerance):
    drawn, design = draw(d, n, gamma, noise)
    weight_decay = 10**exponent
    fit = lasso.train(drawn.columns, drawn.labels, weight_decay, tolerance)
    dual = fit.residual / max(1, np.abs(fit.residual @ design).max() / weight_decay)
    primal = objective(design, drawn.labels, fit.weights, weight_decay)
    assert fit.gap <= tolerance
    assert 1 - dual @ (drawn.labels - dual / 2) / primal == pytest.approx(fit.gap, abs=1e-9)


def test_the_triangular_design_gives_the_risks_of_real_samples():
    d, n, weight_decay, rng = 10, 14, 0.05, np.random.default_rng(0)
    values = Problem("diagonal", d).values
    ours, real = [], []
    for seed in range(1000):
        drawn, _ = draw(d, n, seed=seed)
        weights = lasso.train(drawn.columns, drawn.labels, weight_decay, 1e-6).weights
        ours.append(np.mean((weights - drawn.target) ** 2))
        design, target = rng.standard_normal((n, d)) / np.sqrt(d), values * rng.standard_normal(d)
        labels = design @ target + np.sqrt(0.5) * rng.standard_normal(n)
        peer = Lasso(weight_decay / n, fit_intercept=False, tol=1e-6, max_iter=10**5).fit(design, labels)
        real.append(np.mean((peer.coef_ - target) ** 2))
    assert stats.ks_2samp(ours, real).pvalue > 0.01


def test_the_triangular_design_has_the_moments_of_a_wishart_matrix():
    rng = generator(0, 4, 7)
    grams = np.array([(columns := data.gaussian_design(rng, 7, 4)) @ columns.T for _ in range(20_000)])
    np.testing.assert_allclose(grams.mean(axis=0), 7 * np.eye(4), atol=0.1)
    np.testing.assert_allclose(grams.var(axis=0), 7 * (1 + np.eye(4)), rtol=0.06)


@pytest.mark.parametrize("size", [1e-12, 1e12])
@pytest.mark.parametrize("n", [40, 150, 10**20])
def test_coordinate_descent_meets_the_gap_at_any_scale(n, size, monkeypatch):
    monkeypatch.delattr(homotopy, "follow")
    drawn, design = draw(60, n)
    weight_decay = 0.05 * np.abs(drawn.labels @ design).max()
    plain = lasso.train(drawn.columns, drawn.labels, weight_decay, 1e-10)
    scaled = lasso.train(drawn.columns, size * drawn.labels, size * weight_decay, 1e-10)
    assert scaled.gap <= 1e-10
    np.testing.assert_allclose(scaled.weights / size, plain.weights, atol=1e-7)
