"""What must hold at every point."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import phasescope as ps
from shallow.cases import NETWORKS, random_points, random_problem

pytestmark = pytest.mark.parametrize("network", NETWORKS)


def cases(network, problems, points, largest_d=1e6):
    rng = np.random.default_rng(0)
    for _ in range(problems):
        problem = random_problem(rng, network, largest_d)
        yield problem, *random_points(rng, problem, points)


def test_ten_thousand_points_converge_and_solve_the_first_equation(network):
    kappa = 1 + (network == "quadratic")
    for problem, n_eff, weight_decay in cases(network, 100, 100):
        solution = ps.solve(problem, n_eff, weight_decay)
        assert solution.residual.max() < 1e-6
        assert np.isfinite(
            [solution.risk, solution.cutoff, solution.slope, solution.slope_weight_decay]
        ).all()
        left = kappa**2 * n_eff / problem.d * solution.delta**2
        np.testing.assert_allclose(left, problem.noise + kappa * solution.risk, rtol=1e-8)


def test_an_answer_does_not_depend_on_its_array(network):
    for problem, n_eff, weight_decay in cases(network, 20, 30):
        together = ps.solve(problem, n_eff, weight_decay)
        alone = [ps.solve(problem, *point) for point in zip(n_eff, weight_decay, strict=True)]
        np.testing.assert_allclose(together.risk, [solution.risk for solution in alone], rtol=1e-7)
        assert together.phase.tolist() == [solution.phase for solution in alone]
    problem, n_eff = ps.Problem(network), np.geomspace(0.1, 1e6, 200)
    curve, order = ps.solve(problem, n_eff, 1e-3), np.random.default_rng(0).permutation(200)
    np.testing.assert_allclose(ps.solve(problem, n_eff[order], 1e-3).risk, curve.risk[order], rtol=1e-9)


def test_threads_share_a_problem(network):
    problem, n_eff = ps.Problem(network, d=5000, gamma=0.77), np.geomspace(1, 1e6, 2000)
    with ThreadPoolExecutor(4) as pool:
        risks = list(pool.map(lambda _: ps.solve(problem, n_eff, 0.1).risk, range(8)))
    assert all(np.array_equal(risk, risks[0]) for risk in risks)


@pytest.mark.parametrize("noise", [0, 0.5])
def test_slopes_are_the_derivatives(network, noise):
    problem, step = ps.Problem(network, 200, 0.8, noise), 1e-5
    n_eff, decay, up = np.geomspace(0.3, 1e5, 23)[:, None], np.geomspace(1e-3, 1e3, 11), np.exp(step)
    solution = ps.solve(problem, n_eff, decay)
    by_n = ps.solve(problem, n_eff * up, decay).risk / ps.solve(problem, n_eff / up, decay).risk
    by_decay = ps.solve(problem, n_eff, decay * up).risk / ps.solve(problem, n_eff, decay / up).risk
    np.testing.assert_allclose(solution.slope, np.log(by_n) / (2 * step), rtol=1e-4, atol=1e-4)
    np.testing.assert_allclose(
        solution.slope_weight_decay, np.log(by_decay) / (2 * step), rtol=1e-4, atol=1e-4
    )


def test_nothing_beats_the_bayes_risk_or_its_own_optimum(network):
    for problem, n_eff, weight_decay in cases(network, 25, 40, largest_d=500):
        best, best_ridge = ps.optimal(problem, n_eff).risk, ps.ridge_risk(problem, n_eff, "optimal")
        assert np.all(best <= ps.solve(problem, n_eff, weight_decay).risk * (1 + 1e-6))
        assert np.all(best_ridge <= ps.ridge_risk(problem, n_eff, weight_decay) * (1 + 1e-9))
        others = [best, best_ridge]
        if network == "quadratic":
            others.append(ps.pruned_risk(problem, n_eff, weight_decay))
        assert np.all(ps.bayes_risk(problem, n_eff) <= np.min(others, axis=0) * (1 + 1e-4)), problem


def test_the_optimum_is_the_least_of_a_scan(network):
    problem, n_eff = ps.Problem(network, 40, 0.7, 2.0), np.geomspace(0.1, 1e5, 30)
    scan = ps.solve(problem, n_eff[:, None], np.geomspace(1e-4, 1e3, 1000)).risk.min(axis=1)
    best = ps.optimal(problem, n_eff).risk
    assert np.all(best <= scan * (1 + 1e-9))
    np.testing.assert_allclose(best, scan, rtol=1e-3)


def test_the_parts_add_up(network):
    for problem, n_eff, weight_decay in cases(network, 30, 50):
        split = ps.decompose(problem, n_eff, weight_decay)
        parts = np.array([split.underfitting, split.overfitting, split.approximation])
        assert parts.min() >= 0
        np.testing.assert_allclose(parts.sum(axis=0), ps.solve(problem, n_eff, weight_decay).risk, rtol=1e-12)


def test_each_spectrum_has_unit_mass(network):
    for problem, n_eff, weight_decay in cases(network, 30, 3):
        for point in zip(n_eff, weight_decay, strict=True):
            spectrum = ps.spectrum(problem, *point)
            mass = (
                spectrum.zero_mass
                + np.trapezoid(spectrum.density, spectrum.x)
                + spectrum.outliers.size / problem.d
            )
            assert mass == pytest.approx(1, abs=1e-6)
            assert spectrum.x.size < 3000
            assert spectrum.density.min() >= 0
            cdf = spectrum.cdf([-1, 0, *spectrum.x, np.inf])
            assert cdf[[0, 1, -1]] == pytest.approx([0, spectrum.zero_mass, 1], abs=1e-9)
            assert np.diff(cdf).min() > -1e-8
