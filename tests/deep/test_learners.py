"""Each student against an independent implementation, on small problems."""

import numpy as np
import pytest
from scipy.special import erf
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression, Ridge

from phasescope.deep import Layer
from phasescope.simulation.deep import adam, learners
from phasescope.simulation.deep.kernels import kernel_matrix
from phasescope.simulation.deep.network import apply_layer, draw_weights


@pytest.fixture
def data():
    generator = np.random.default_rng(0)
    design = generator.standard_normal((90, 30)) / np.sqrt(30)
    return design, design @ generator.standard_normal(30) + 0.5 * generator.standard_normal(90)


def test_ridge(data):
    design, labels = data
    points = [(90, 0.1), (10, 2.0), (30, 0.1), (25, 2.0), (60, 1e-11), (20, 0.0), (70, 0.0), (0, 1.0)]
    for weights, (n, penalty) in zip(learners.fit_ridge(design, labels, points).T, points, strict=True):
        if n and penalty:
            expected = Ridge(penalty, fit_intercept=False).fit(design[:n], labels[:n]).coef_
        else:
            expected = np.linalg.pinv(design[:n]) @ labels[:n]
        np.testing.assert_allclose(weights, expected, atol=1e-9)


def test_kernel_ridge_even_when_indefinite(data):
    design, labels = data
    gram = kernel_matrix(Layer("sign"), 0.0, design)
    points = [(40, 0.1), (90, 0.1), (0, 0.1), (50, -0.6)]
    found = learners.fit_kernel(gram, labels, points)
    for column, n in enumerate((40, 90)):
        expected = KernelRidge(0.1, kernel="precomputed").fit(gram[:n, :n], labels[:n]).dual_coef_
        np.testing.assert_allclose(found[:, column], np.pad(expected, (0, 90 - n)), atol=1e-10)
    assert not found[:, 2].any()
    np.testing.assert_allclose(found[:50, 3], np.linalg.solve(gram[:50, :50] - 0.6 * np.eye(50), labels[:50]))


@pytest.mark.parametrize(("n", "penalty"), [(90, 0.1), (20, 1e-5), (90, 300.0)])
def test_logistic(data, n, penalty):
    design, labels = data[0][:n], np.sign(data[1][:n])
    weights, converged = learners.fit_logistic(design, labels, penalty, np.zeros(30))
    peer = LogisticRegression(alpha=penalty, fit_intercept=False, solver="newton-cholesky", tol=1e-13)
    assert converged
    np.testing.assert_allclose(weights, peer.fit(design, labels).coef_[0], rtol=1e-5)


@pytest.mark.parametrize("activation", ["tanh", "erf", "sign", "relu", "identity"])
@pytest.mark.parametrize("gain", [0.5, 3.0])
def test_kernel_is_the_mean_over_many_features(activation, gain):
    generator = np.random.default_rng(1)
    layer, inputs = Layer(activation, gain, 0.8), generator.standard_normal((7, 6))
    mean = layer.stage(1.0).mean
    features = apply_layer(layer, mean, draw_weights(generator, 0.8, 300_000, 6), inputs)
    sampled = features @ features.T / 300_000
    tolerance = 0.01 * sampled.max()
    np.testing.assert_allclose(kernel_matrix(layer, mean, inputs), sampled, atol=tolerance)
    np.testing.assert_allclose(
        kernel_matrix(layer, mean, inputs[:3], inputs[3:]), sampled[:3, 3:], atol=tolerance
    )


@pytest.mark.parametrize("activation", ["relu", "erf"])
def test_network_gradient_matches_differences(data, activation):
    inputs, labels = 5 * data[0], data[1]
    generator = np.random.default_rng(2)
    hidden, readout = 0.3 * generator.standard_normal((4, 30)), generator.standard_normal(4)
    moves = generator.standard_normal((4, 30)), generator.standard_normal(4)

    def loss(step):
        before = inputs @ (hidden + step * moves[0]).T
        after = np.maximum(before, 0) if activation == "relu" else erf(before)
        return np.mean((after @ (readout + step * moves[1]) - labels) ** 2)

    slopes = adam.gradient(
        activation, *(part.astype(np.float32) for part in (hidden, readout, inputs, labels))
    )
    along = sum(np.sum(slope * move) for slope, move in zip(slopes, moves, strict=True))
    assert along == pytest.approx((loss(1e-6) - loss(-1e-6)) / 2e-6, rel=1e-4)
