"""The solver against reference values and against the printed equations in extended precision."""

import json
from pathlib import Path

import numpy as np
import pytest

import phasescope as ps
from shallow import precise
from shallow.cases import NETWORKS, random_points, random_problem

REFERENCE = json.loads((Path(__file__).parents[1] / "reference" / "shallow.json").read_text())

needs_long_double = pytest.mark.skipif(np.finfo(np.longdouble).eps > 1e-18, reason="no extended precision")


def problem_of(row):
    return ps.Problem(row["network"], row["d"], row["gamma"], row["noise"])


def assert_precise(problem, n_eff, weight_decay, kit=precise.long):
    solution = ps.solve(problem, n_eff, weight_decay)
    found = (solution.risk, solution.delta, solution.cutoff)
    assert found == pytest.approx(precise.polish(problem, solution, kit), rel=1e-6, abs=0), (
        problem,
        solution,
    )


def test_reference_solutions():
    for row in REFERENCE["solve"]:
        solution = ps.solve(problem_of(row), row["n_eff"], row["weight_decay"])
        for name in ("risk", "delta", "cutoff"):
            assert getattr(solution, name) == pytest.approx(row[name], rel=2e-8, abs=0), row


def test_reference_bayes_risks():
    for row in REFERENCE["bayes"]:
        assert ps.bayes_risk(problem_of(row), row["n_eff"]) == pytest.approx(row["risk"], rel=1e-4), row


def test_reference_optima():
    for row in REFERENCE["optimal"]:
        best = ps.optimal(problem_of(row), row["n_eff"])
        assert best.risk == pytest.approx(row["risk"], rel=1e-7), row
        assert best.weight_decay == pytest.approx(row["weight_decay"], rel=1e-3), row


@pytest.mark.parametrize(
    ("n", "gamma", "noise", "weight_decay", "risk"),
    [(8000, 1.25, 0.1, 0.02236068, 0.09047859), (26515, 0.6, 1, 0.4070905, 0.5013123)],
)
def test_published_theory(n, gamma, noise, weight_decay, risk):
    """Monte Carlo values at d = 400 from github.com/SPOC-group/WidthQuadraticNetworks (arXiv 2606.28242)."""
    problem = ps.Problem("quadratic", 400, gamma, noise, unit_power=True)
    assert ps.solve(problem, n / 400, weight_decay).risk == pytest.approx(risk, rel=0.02)


@needs_long_double
@pytest.mark.parametrize("network", NETWORKS)
def test_random_points(network):
    rng = np.random.default_rng(1)
    for _ in range(60):
        problem = random_problem(rng, network, largest_d=1000 if network == "quadratic" else 100)
        for n_eff, weight_decay in zip(*random_points(rng, problem, 2), strict=True):
            if ps.solve(problem, n_eff, weight_decay).risk > 0:
                assert_precise(problem, n_eff, weight_decay)


@needs_long_double
@pytest.mark.parametrize(
    ("gamma", "noise", "n_eff", "weight_decay"),
    [(0.51, 1e4, 0.01, 0), (1, 0.5, 1e12, 1e6), (5, 0, 1e18, 1), (1, 0.5, 5010, 1e-9)],
)
def test_large_d(gamma, noise, n_eff, weight_decay):
    assert_precise(ps.Problem("quadratic", 20_000, gamma, noise), n_eff, weight_decay)


@pytest.mark.parametrize(
    ("network", "gamma", "noise", "n_eff", "weight_decay"),
    [
        ("quadratic", 5, 0, 1e18, 1e15),
        ("quadratic", 5, 0, 2, 0),
        ("quadratic", 0.500001, 1e4, 0.01, 1e-3),
        ("diagonal", 5, 0, 1e18, 1e15),
        ("diagonal", 1, 0.5, 12, 1e-30),
        ("diagonal", 1, 0, 12, 1e-30),
        ("diagonal", 5, 1e4, 0.01, 0),
    ],
)
def test_corners_with_forty_digits(network, gamma, noise, n_eff, weight_decay):
    assert_precise(ps.Problem(network, 12, gamma, noise), n_eff, weight_decay, precise.mp)


def test_a_target_far_below_the_noise():
    problem = ps.Problem.from_spectrum("quadratic", 1e-3 / np.arange(1, 13), noise=1e4)
    assert_precise(problem, 0.01, ps.optimal(problem, 0.01).weight_decay, precise.mp)


@pytest.mark.parametrize(("d", "gamma"), [(10, 2.0), (60, 0.6), (150, 1.0)])
def test_quadratic_bayes_risk_against_the_integral_of_the_cubed_density(d, gamma):
    problem = ps.Problem("quadratic", d, gamma, noise=0.1)
    for delta in np.geomspace(problem.values[-1], 2 * problem.values[0], 7):
        risk = precise.quadratic_mmse(problem.values, delta, order=200)
        n_eff = (problem.noise + 2 * risk) / delta**2 * d / 4
        assert ps.bayes_risk(problem, n_eff) == pytest.approx(risk, rel=1e-4)


@pytest.mark.parametrize("noise", [0, 1e-9, 0.5])
@pytest.mark.parametrize(("d", "gamma"), [(30, 5.0), (100_000, 0.7)])
def test_diagonal_bayes_risk_against_its_sum(d, gamma, noise):
    problem = ps.Problem("diagonal", d, gamma, noise)
    t = np.geomspace(problem.values[-1] / 3, 3 * problem.values[0], 20)[:, None] ** 2
    risk = np.mean(problem.values**2 * t / (problem.values**2 + t), axis=1)
    assert ps.bayes_risk(problem, (noise + risk) / t[:, 0] * d) == pytest.approx(risk, rel=1e-6, abs=0)


@pytest.mark.parametrize(
    ("gamma", "n_eff", "weight_decay"),
    [(1, 0.05, 1e-3), (1, 3, 1e-3), (0.6, 25, 0), (0.6, 200, 0.1), (2, 100, 1), (1, 100, 10), (3, 1e4, 1)],
)
def test_quadratic_parts_against_integrals_along_the_boundary(gamma, n_eff, weight_decay):
    problem = ps.Problem("quadratic", 50, gamma)
    solution, parts = ps.solve(problem, n_eff, weight_decay), ps.decompose(problem, n_eff, weight_decay)
    expected = precise.quadratic_parts(problem.values, solution.delta, solution.cutoff)
    assert (parts.underfitting, parts.overfitting) == pytest.approx(expected, abs=2e-4 * parts.risk)


@pytest.mark.parametrize(("d", "gamma", "noise"), [(10, 0.55, 0.5), (100, 1.3, 0), (10**5, 3, 2)])
def test_the_rough_bayes_risk_is_close_and_leaves_the_exact_one_alone(d, gamma, noise):
    problem, n_eff = ps.Problem("quadratic", d, gamma, noise), np.geomspace(0.1, 1e12, 200)
    exact = ps.bayes_risk(problem, n_eff)
    np.testing.assert_allclose(ps.bayes_risk(problem, n_eff, rough=True), exact, rtol=0.05)
    np.testing.assert_array_equal(ps.bayes_risk(problem, n_eff), exact)
