"""`diagnose`, against trained networks whose risk is known, and against matrices that it must reject."""

import functools
import math

import numpy as np
import pytest

import phasescope as ps
from phasescope.fitting.posterior import explore
from phasescope.fitting.wording import about_weights, advice

RNG = np.random.default_rng


def trained(n_eff=100, weight_decay=0.1, seed=1, **settings):
    """A shipped network's eigenvalues, samples and true risk."""
    run = ps.simulate(ps.Problem("quadratic", **settings), n_eff, weight_decay, seeds=4)
    return run.eigenvalues[seed], run.samples, run.risks[seed]


def matrix(values, rows):
    """A W of this many rows whose S has these eigenvalues."""
    d, kept = values.size, min(rows, values.size)
    left, right = (np.linalg.qr(RNG(0).standard_normal((size, kept)))[0] for size in (rows, d))
    return left * np.sqrt(values[:kept] * math.sqrt(rows * d)) @ right.T


@functools.cache
def usual():
    values, n, risk = trained()
    return ps.diagnose(values, n), risk


@pytest.mark.parametrize(
    ("point", "phase"),
    [
        ({"gamma": 1.5}, "VIa"),
        ({"noise": 2, "n_eff": 300}, "VIa"),
        ({"d": 50, "n_eff": 3000}, "VIb"),
    ],
)
def test_the_weights_give_the_risk_and_the_settings(point, phase):
    values, n, risk = trained(**point)
    fit = ps.diagnose(values, n)
    assert (fit.adequate, fit.phase, fit.caveat) == (True, phase, "")
    assert fit.risk == pytest.approx(risk, rel=0.15)
    assert fit.gamma == pytest.approx(point.get("gamma", 1), abs=0.07)
    assert fit.noise == pytest.approx(point.get("noise", 0.5), rel=0.2)


def test_a_matrix_of_any_scale_and_width_gives_the_fit_of_its_eigenvalues():
    fit, _ = usual()
    scaled = ps.diagnose(1e3 * matrix(fit.eigenvalues, 250), fit.n)
    assert scaled.width == 100
    assert scaled.gamma == pytest.approx(fit.gamma, rel=0.005)
    for name, factor in {"scale": 1e6, "risk": 1e12, "noise": 1e12, "best_weight_decay": 1e6}.items():
        assert getattr(scaled, name) == pytest.approx(factor * getattr(fit, name), rel=0.02)


def test_the_numbers_are_those_of_the_fitted_problem():
    fit, risk = usual()
    low, high = fit.interval("risk")
    assert 0.8 * risk < low < risk < high < 1.25 * risk
    assert fit.interval("phase") == ("VIa", "VIa")
    assert fit.underfitting + fit.overfitting + fit.approximation == pytest.approx(fit.risk)

    def risk_at(n, decay):
        decay = decay if decay == "optimal" else decay / fit.scale
        return ps.solve(fit.problem, n / 100, decay).risk * fit.scale**2

    assert risk_at(fit.n, fit.weight_decay) == pytest.approx(fit.risk)
    assert risk_at(fit.n, fit.best_weight_decay) == pytest.approx(fit.best_risk)
    assert risk_at(fit.samples_to_halve, "optimal") == pytest.approx(fit.risk / 2)
    assert fit.to_frame().loc[0, ["risk_low", "risk_high"]].tolist() == [low, high]
    with pytest.raises(ps.Refusal, match="name must be one of gamma"):
        fit.interval("colour")


def test_without_a_bulk_the_intervals_are_wide_and_a_known_weight_decay_narrows_them():
    values, n, risk = trained(weight_decay=10)
    free, known = ps.diagnose(values, n), ps.diagnose(values, n, weight_decay=10)
    assert (free.phase, known.phase, known.interval("weight_decay")) == ("II", "II", (10, 10))
    assert "Δ is not determined" in about_weights(free)
    (low, high), (known_low, known_high) = free.interval("risk"), known.interval("risk")
    assert low < known_low < risk < known_high < high
    assert high / low > 2 > known_high / known_low


def test_an_almost_exact_network_is_fitted_to_its_last_digits():
    values, n, risk = trained(n_eff=1000, weight_decay=0.001, noise=0)
    fit = ps.diagnose(values, n)
    assert risk < 1e-9
    assert (fit.phase, fit.risk / risk) == ("III", pytest.approx(1, abs=0.1))
    assert "may be smaller still" in ps.diagnose(1 / np.arange(1, 21), 10_000).caveat


def test_a_narrow_matrix_is_fitted_with_the_theory_of_its_width():
    problem, width = ps.Problem("quadratic", gamma=0.8), 12
    point, noise = ps.solve(problem, 300, 0.1, width), RNG(3).standard_normal((100, 100))
    values, vectors = np.linalg.eigh(
        np.diag(problem.values) + point.delta * (noise + noise.T) / math.sqrt(200)
    )
    weights = (vectors[:, -width:] * np.sqrt(values[-width:] - point.cutoff)).T * (width * 100) ** 0.25
    risk = np.sum((weights.T @ weights / math.sqrt(width * 100) - np.diag(problem.values)) ** 2) / 100
    fit = ps.diagnose(weights, 30_000, weight_decay=0.1)
    assert (fit.adequate, fit.width, fit.samples_to_halve) == (True, width, math.inf)
    assert fit.risk == pytest.approx(risk, rel=0.15)
    assert "no amount of data" in advice(fit)


@pytest.mark.parametrize(
    "weights",
    [
        np.linalg.qr(RNG(0).standard_normal((100, 100)))[0],
        np.repeat([5.0, 1.0], 50) + 0.05 * RNG(0).standard_normal(100),
        RNG(0).standard_normal((100, 100)),
        RNG(0).standard_normal((20, 60)),
        np.zeros((20, 20)),
    ],
    ids=["orthogonal", "two clusters", "Gaussian", "narrow Gaussian", "zero"],
)
def test_no_risk_is_claimed_for_a_spectrum_of_another_kind(weights):
    fit = ps.diagnose(weights, 10_000)
    assert (fit.adequate, fit.phase, advice(fit)) == (False, "", "")
    assert np.isnan([fit.risk, fit.gamma, fit.best_risk, *fit.interval("risk")]).all()
    assert fit.eigenvalues.size == weights.shape[-1]
    assert math.isfinite(fit.tail_exponent) == weights.any()
    assert "No risk is claimed" in about_weights(fit)


def test_a_wrong_weight_decay_is_noticed_and_few_samples_are_flagged():
    values, n, _ = trained()
    assert "with this weight decay" in ps.diagnose(values, n, weight_decay=5).caveat
    assert "Below n_eff = 30" in ps.diagnose(*trained(n_eff=10)[:2]).caveat


@pytest.mark.parametrize(
    ("weights", "more", "message"),
    [
        (np.ones((3, 3, 20)), {}, "a matrix of numbers"),
        ("w.npy", {}, "a matrix of numbers"),
        (np.full((20, 20), np.nan), {}, "finite"),
        (np.ones((20, 9)), {}, "d must be a whole number from 10 to 2048; got 9"),
        (np.ones(2049), {}, "got 2049"),
        (np.arange(20) - 3, {}, "at least 0; got -3"),
        (np.ones(20), {"width": 5}, "width must be at least"),
        (np.ones((10, 20)), {"width": 5}, "width must be 10"),
        (np.ones(20), {"n": 0}, "n must be"),
        (np.ones(20), {"weight_decay": -1}, "weight_decay must be"),
        (np.ones(20), {"network": "diagonal"}, "network must be quadratic"),
    ],
)
def test_bad_input_is_refused(weights, more, message):
    with pytest.raises(ps.Refusal, match=message):
        ps.diagnose(weights, **{"n": 1000} | more)


def test_the_sampler_finds_a_small_tilted_gaussian_in_a_large_box():
    centre, covariance = np.array([3.0, -2.0]), np.array([[1e-2, 9e-3], [9e-3, 1e-2]])

    def weigh(points):
        return -np.sum((points - centre) * np.linalg.solve(covariance, (points - centre).T).T, 1) / 2, points

    draws = explore(
        weigh, np.array([[-10, -10], [10, 10]]), [(np.zeros(2), 30 * np.eye(2))], (14, 14), 150, RNG(0)
    )
    assert draws.mean(axis=0) == pytest.approx(centre, abs=0.025)
    assert np.cov(draws.T) == pytest.approx(covariance, rel=0.25)
