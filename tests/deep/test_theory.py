"""The solvers against the equations as written, on teachers and settings far from the reference ones."""

import itertools
import math

import mpmath
import numpy as np
import pytest

from deep.plain_theory import Model, layer_moments, minimum
from phasescope import deep
from phasescope.deep import Layer, Teacher
from phasescope.deep.penalties import feature_strengths

WIDE = ([1e-6, 1e-2, 1.0, 1e5], [0.3, 0.3, 0.39, 0.01])
TEACHERS = {
    "main": Teacher([Layer("tanh", 2.0)] * 2),
    "noiseless": Teacher([Layer("identity", 3.0, 0.5)]),
    "noiseless wide": Teacher([], input_spectrum=WIDE),
    "wide": Teacher([Layer("relu"), Layer("erf", 0.01)], 7.0, 0.01, WIDE),
    "nearly linear": Teacher([Layer("tanh", 0.01)], input_spectrum=([0.5, 4.0], [0.7, 0.3])),
    "faint": Teacher([Layer("sign")] * 12, 0.2, 1.0),
}
FEATURES = Layer("erf", 0.7, 1.5)
METHODS = list(itertools.chain(*deep.METHODS.values()))
ALPHAS = (1e-9, 0.31, 0.999999, 1.000001, 6.0, 1e12)
PENALTIES = (0.0, 1e-13, 0.2, 1e9)
each_teacher = pytest.mark.parametrize("teacher", TEACHERS.values(), ids=TEACHERS)


@pytest.fixture(autouse=True)
def _digits():
    with mpmath.workdps(60):
        yield


def close(expected, rel=1e-9):
    return pytest.approx(float(expected), rel=rel, abs=0)


@pytest.mark.parametrize("activation", ["tanh", "erf", "sign", "relu", "identity"])
@pytest.mark.parametrize("gain", [1e-4, 0.1, 0.9, 1.1, 300.0])
def test_layer_moments(activation, gain):
    layer = Layer(activation, gain, 0.5)
    stage = layer.stage(1.5, 0.5)
    with mpmath.workdps(32):
        mean, slope, variance = layer_moments(layer, mpmath.mpf(1))
        residual = 0 if activation == "identity" else variance - slope**2
    assert stage.mean == close(mean, 1e-13)
    assert stage.slope == close(slope, 1e-13)
    assert stage.variance == close(variance, 1e-13)
    assert stage.residual_variance == close(residual, 1e-11)


@each_teacher
def test_bayes(teacher):
    model = Model.of(teacher, precise=True)
    for method, alpha in itertools.product(("bayes_regression", "bayes_classification"), (*ALPHAS, 1.0)):
        assert deep.error(teacher, method, alpha).error == close(getattr(model, method)(mpmath.mpf(alpha)))


@each_teacher
@pytest.mark.parametrize("method", ["ridge", "ridge_classification"])
def test_ridge(teacher, method):
    exact = getattr(Model.of(teacher, precise=True), method)
    for alpha, penalty in [*itertools.product(ALPHAS, PENALTIES), (1.0, 1e-13)]:
        expected = exact(mpmath.mpf(alpha), mpmath.mpf(penalty))
        assert deep.error(teacher, method, alpha, penalty).error == close(expected), (alpha, penalty)


@each_teacher
def test_kernel_with_negative_penalties(teacher):
    model, (a, b) = Model.of(teacher, precise=True), feature_strengths(teacher, FEATURES)
    for alpha, penalty in itertools.product((0.4, 1.0, 50.0), (-0.999 * b, 0.0, 2.0)):
        expected = model.ridge(alpha, (mpmath.mpf(penalty) + b) / a)
        assert deep.error(teacher, "kernel", alpha, penalty, FEATURES).error == close(expected)


@each_teacher
@pytest.mark.parametrize("features", [FEATURES, Layer("identity", 2.0)], ids=["erf", "identity"])
def test_random_features(teacher, features):
    model, (a, b) = Model.of(teacher, precise=True), map(mpmath.mpf, feature_strengths(teacher, features))
    sizes = [(1e-7, 2.0), (0.5, 0.5), (2.0, 2.000001), (3.0, 0.2), (0.7, 1e9), (1e12, 5.0)]
    for (alpha, gamma), penalty in itertools.product(sizes, (0.0, 1e-13, 0.2)):
        found = deep.error(teacher, "random_features", alpha, penalty, features, gamma).error
        if alpha == gamma and penalty == 0:
            assert found == math.inf
        else:
            expected = model.random_features(*map(mpmath.mpf, (alpha, penalty, gamma)), a, b)
            assert found == pytest.approx(float(expected), rel=1e-9, abs=1e-50), (alpha, gamma, penalty)


@each_teacher
def test_logistic(teacher):
    model = Model.of(teacher)
    for alpha, penalty in [(0.01, 1e-4), (0.6, 1e3), (1.5, 1e-4), (4.0, 0.03), (100.0, 0.01), (1e4, 100.0)]:
        penalty *= teacher.input_variance
        found = deep.error(teacher, "logistic", alpha, penalty).error
        assert found == close(model.logistic(alpha, penalty)), (alpha, penalty)


@pytest.mark.parametrize("name", ["main", "noiseless", "wide"])
def test_best_penalties_against_a_general_minimiser(name):
    teacher = TEACHERS[name]
    model, (a, b) = Model.of(teacher), feature_strengths(teacher, FEATURES)
    for method, error_at in [
        ("logistic", lambda penalty: model.logistic(3.0, penalty)),
        ("random_features", lambda penalty: model.random_features(3.0, penalty, 1.2, a, b)),
        ("ridge_classification", lambda penalty: model.ridge_classification(3.0, penalty)),
    ]:
        least, penalty = minimum(error_at, -4, 5)
        found = deep.error(teacher, method, 3.0, "optimal", FEATURES, 1.2)
        assert found.error == close(least)
        assert found.weight_decay == close(penalty, 1e-3)


def random_case(seed):
    generator = np.random.default_rng(seed)

    def layer():
        activation = generator.choice(["tanh", "erf", "sign", "relu", "identity"]).item()
        return Layer(activation, 10 ** generator.uniform(-2, 1.5), 10 ** generator.uniform(-1, 1))

    count, decades = generator.integers(1, 6), generator.choice([1, 3, 6])
    spectrum = 10 ** generator.uniform(-decades, decades, count), generator.dirichlet(np.ones(count))
    noise = generator.choice([0, 10 ** generator.uniform(-8, 2)])
    return Teacher([layer() for _ in range(generator.integers(4))], 1.0, noise, spectrum), layer(), generator


@pytest.mark.parametrize("seed", range(40))
def test_nothing_beats_the_best_penalty_and_that_does_not_beat_bayes(seed):
    teacher, features, generator = random_case(seed)
    alpha = np.array([0.0, 1.0, *10 ** generator.uniform(-2, 2, 3), 10 ** generator.uniform(-12, 15)])
    gamma = 10 ** generator.uniform(-1, 2, alpha.size)
    penalties = np.geomspace(1e-12, 1e12, 60)[:, None]
    for bayes, *methods in deep.METHODS.values():
        floor = deep.error(teacher, bayes, alpha).error
        for method in methods:
            best = deep.error(teacher, method, alpha, "optimal", features, gamma).error
            swept = deep.error(teacher, method, alpha, penalties, features, gamma).error
            assert np.all(best <= swept * (1 + 1e-10)), method
            assert np.all(floor <= best * (1 + 1e-10)), method


@each_teacher
@pytest.mark.parametrize("method", METHODS)
def test_a_curve_equals_its_points(teacher, method):
    alpha = np.random.default_rng(0).permutation([0.0, 1e-300, 0.2, 1.0, 1.01, 3.0, 40.0, 1e15])
    for penalty in (0.03, "optimal"):
        curve = deep.error(teacher, method, alpha, penalty, FEATURES, 1.0).error
        points = [deep.error(teacher, method, value, penalty, FEATURES, 1.0).error for value in alpha]
        np.testing.assert_allclose(curve, points, rtol=1e-10)
        start = teacher.output_variance if method in deep.METHODS["regression"] else 0.5
        np.testing.assert_allclose(curve[alpha < 1e-100], start, rtol=1e-15)


def test_known_limits():
    main, noiseless = TEACHERS["main"], TEACHERS["noiseless"]
    assert deep.error(main, "ridge", 1, 0).error == math.inf
    assert deep.error(main, "ridge_classification", 1, 0).error == 0.5
    assert deep.error(noiseless, "ridge", [1, 2], 0).error.tolist() == [0, 0]
    assert deep.error(main, "bayes_regression", 1e15).error == close(main.regression_floor)
    for method in deep.METHODS["classification"]:
        assert deep.error(main, method, 1e15).error == close(main.classification_floor)
    assert 1e9 * deep.error(noiseless, "bayes_classification", 1e9).error == close(0.442, 1e-3)
    kernel = deep.error(main, "kernel", 2, 0.3, FEATURES).error
    assert deep.error(main, "random_features", 2, 0.3, FEATURES, 1e15).error == close(kernel)


@each_teacher
def test_logistic_with_a_huge_penalty_is_the_mean_of_the_signed_inputs(teacher):
    for alpha in (0.01, 3.0, 1e3):
        expected = deep.error(teacher, "ridge_classification", alpha, 1e15).error
        assert deep.error(teacher, "logistic", alpha, 1e15).error == close(expected, 1e-7)


def test_linear_features_at_the_corner_are_the_limit_of_small_penalties():
    teacher = Teacher([], input_spectrum=([0.5, 2.0], [0.5, 0.5]))
    errors = deep.error(teacher, "random_features", 1, [0, 1e-36], Layer("identity"), 1).error
    assert errors[0] == close(errors[1])


def test_wide_features_want_no_penalty_when_their_kernel_wants_a_negative_one():
    found = deep.error(TEACHERS["main"], "random_features", 2, "optimal", Layer("sign"), [1, 100])
    assert found.weight_decay[0] > 0
    assert found.weight_decay[1] == 0
