"""Exact limits, and the asymptotic laws recovered from the solver at large d."""

import numpy as np
import pytest

import phasescope as ps
from shallow.cases import NETWORKS

both = pytest.mark.parametrize("network", NETWORKS)


@both
@pytest.mark.parametrize(
    ("phase", "gamma", "noise", "n_eff", "weight_decay"),
    [
        ("Ia", 1, 0.5, 0.01, 1e-9),
        ("Ib", 1, 0.5, 100, 1e3),
        ("II", 1, 0.5, 1e10, 1e4),
        ("II", 1.5, 0.5, 1e14, 1e7),
        ("III", 1, 0.5, 1e18, 1e8),
        ("VIa", 1, 0.5, 1e8, 1e-6),
        ("VIb", 1, 0.5, 1e16, 1e-6),
        ("II", 1, 0, 1e10, 1e4),
        ("III", 1, 0, 1e10, 1e-3),
    ],
)
def test_exponents(network, phase, gamma, noise, n_eff, weight_decay):
    problem = ps.Problem(network, 10**6, gamma, noise)
    solution = ps.solve(problem, n_eff, weight_decay)
    assert solution.phase == phase
    assert solution.slope == pytest.approx(ps.predicted_slope(problem, phase), abs=0.03)


@pytest.mark.parametrize(("gamma", "noise", "n_eff"), [(1, 0, 300), (2, 0, 300), (0.75, 0, 300)])
def test_the_noiseless_rate_of_phase_iv(gamma, noise, n_eff):
    problem = ps.Problem("quadratic", 10**6, gamma, noise)
    solution = ps.solve(problem, n_eff, 0)
    assert solution.phase == "IV"
    assert solution.slope == pytest.approx(ps.predicted_slope(problem, "IV"), rel=0.1)


def test_the_noisy_rates_of_phases_iv_and_v():
    """The risk is the sum of a falling and a rising term, so the first shows at the optimal λ."""
    problem = ps.Problem("quadratic", 10**6, noise=10)
    best = ps.optimal(problem, [3e3, 1e4])
    assert set(best.phase) == {"IV"}
    rate = np.log(best.risk[1] / best.risk[0]) / np.log(10 / 3)
    assert rate == pytest.approx(ps.predicted_slope(problem, "IV"), abs=0.03)
    rising = ps.solve(ps.Problem("quadratic", 10**6, noise=1e4), 10, 0)
    assert rising.slope == pytest.approx(ps.predicted_slope(problem, "V"), abs=0.03)
    assert ps.solve(ps.Problem("quadratic", 10**6, gamma=2, noise=10), 1000, 0).phase == "V"


@pytest.mark.parametrize("gamma", [1.5, 2])
def test_the_diagonal_networks_rates_in_phase_iv(gamma):
    """Without noise the law holds in n/ln(d/n): finding a weight among d costs a logarithm."""
    noisy, clean = (ps.Problem("diagonal", 10**6, gamma, noise) for noise in (0.5, 0))
    best, exact = ps.optimal(noisy, 3000), ps.solve(clean, 1000, 0)
    assert best.phase == exact.phase == "IV"
    assert best.slope == pytest.approx(ps.predicted_slope(noisy, "IV"), abs=0.03)
    assert exact.slope / (1 + 1 / np.log(1000)) == pytest.approx(ps.predicted_slope(clean, "IV"), rel=0.03)


def test_the_diagonal_networks_logarithm_in_phase_v():
    n_eff = np.geomspace(1e5, 4e5, 3)
    solution = ps.solve(ps.Problem("diagonal", 10**6, gamma=2, noise=1e4), n_eff, 0)
    assert set(solution.phase) == {"V"}
    np.testing.assert_allclose(solution.risk, 1e4 / np.log(10**6 / n_eff), rtol=0.06)


@both
def test_the_bayes_rates(network):
    for noise, n_eff, rate in [(0.5, 1e6, -0.5), (0.5, 1e16, -1), (0, 300, -1)]:
        risks = ps.bayes_risk(ps.Problem(network, 10**6, noise=noise), [n_eff, 2 * n_eff])
        assert np.log2(risks[1] / risks[0]) == pytest.approx(rate, abs=0.02)


@pytest.mark.parametrize(("network", "weight_decay"), [("diagonal", 1e-9), ("quadratic", 1e-2)])
def test_the_peak_grows_as_the_power_minus_two_thirds(network, weight_decay):
    problem = ps.Problem(network, 10**6, noise=1e4)
    peak = ps.solve(problem, ps.interpolation_threshold(problem), weight_decay)
    assert peak.slope_weight_decay == pytest.approx(-2 / 3, abs=0.02)


def test_the_quadratic_threshold():
    for gamma, share in [(1, 0.2907), (0.6, 0.3954)]:
        problem = ps.Problem("quadratic", gamma=gamma)
        threshold = ps.interpolation_threshold(problem)
        assert threshold / 100 == pytest.approx(share, abs=1e-4)
        around = ps.solve(problem, threshold * np.array([0.9999, 1.0001]), 0)
        assert around.cutoff[0] > 0 == around.cutoff[1]
    assert ps.interpolation_threshold(ps.Problem("quadratic", noise=0)) == pytest.approx(50.5)


def test_the_infinite_peak():
    problem = ps.Problem("diagonal")
    peak = ps.solve(problem, 100, 0)
    assert (peak.risk, peak.delta, peak.cutoff) == (np.inf, np.inf, 0)
    assert ps.ridge_risk(problem, 100, 0) == np.inf
    parts = ps.decompose(problem, 100, 0)
    assert (parts.underfitting, parts.overfitting, parts.approximation) == (pytest.approx(0), np.inf, 0)
    assert np.isfinite(ps.spectrum(problem, 100, 0).density).all()
    assert ps.solve(problem, 100, 1e-300).risk == pytest.approx(1e180 * ps.solve(problem, 100, 1e-30).risk)


@both
def test_least_squares_and_zero_weights(network):
    problem, parameters = ps.Problem(network), 100 if network == "diagonal" else 5050
    n, factor = problem.samples(1e7), 1 if network == "diagonal" else 2
    assert ps.solve(problem, 1e7, 0).risk == pytest.approx(
        0.5 / factor * parameters / (n - parameters), rel=1e-12
    )
    assert ps.solve(problem, 10, 1e15).risk == pytest.approx(problem.power, rel=1e-12)
    assert ps.decompose(problem, 10, 1e15).underfitting == pytest.approx(problem.power, rel=1e-9)
    assert ps.spectrum(problem, 10, 1e15).zero_mass == 1


@both
def test_exact_recovery_without_noise(network):
    problem, unknowns = ps.Problem(network, noise=0), 100 if network == "diagonal" else 49.5
    solution = ps.solve(problem, 101, 0)
    assert (solution.risk, solution.delta, solution.cutoff, solution.phase) == (0, 0, 0, "III")
    below, above = ps.bayes_risk(problem, [0.999 * unknowns, unknowns])
    assert below > 0 == above
    if network == "quadratic":
        assert ps.spectrum(problem, 101, 0).outliers == pytest.approx(problem.values)


def test_the_donoho_tanner_threshold():
    """ℓ₁ recovers a vector with a tenth of its entries non-zero from n/d = 0.3288."""
    problem = ps.Problem.from_spectrum("diagonal", np.repeat([1, 0], [100, 900]), noise=0)
    below, above = ps.solve(problem, [328, 330], 0).risk
    assert below > 0 == above


def test_the_semicircle():
    spectrum = ps.spectrum(ps.Problem.from_spectrum("quadratic", np.full(50, 2.0)), 5, 0.01)
    x = np.clip((spectrum.x + spectrum.cutoff - 2) / (2 * spectrum.delta), -1, 1)
    inside = x < 0.99  # the density is a local mean, which rounds the edge off
    assert spectrum.density[inside] * np.pi * spectrum.delta == pytest.approx(
        np.sqrt(1 - x[inside] ** 2), rel=2e-4
    )
    assert spectrum.cdf(spectrum.x) == pytest.approx(
        0.5 + (np.arcsin(x) + x * np.sqrt(1 - x * x)) / np.pi, abs=1e-8
    )
    assert spectrum.outliers.size == 0


def test_the_slope_on_the_unregularised_peak_is_infinite():
    noisy, clean = (ps.solve(ps.Problem("diagonal", noise=noise), 100, 0) for noise in (0.5, 0))
    assert (noisy.risk, noisy.slope, clean.risk, clean.slope) == (np.inf, np.inf, 0, -np.inf)
