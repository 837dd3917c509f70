"""How much data a risk needs, and how to spend a budget of compute."""

import numpy as np
import pytest

import phasescope as ps
from shallow.cases import NETWORKS

PROBLEM = ps.Problem("quadratic")


@pytest.mark.parametrize("network", NETWORKS)
@pytest.mark.parametrize("decay", [0, 1e-3, 1, "optimal"])
def test_the_goal_is_met_from_there_on_and_not_just_before(network, decay):
    problem, goals = ps.Problem(network), np.array([1.2, 0.8, 0.6, 0.1, 1e-6])
    needed = ps.samples_needed(problem, goals, decay)
    np.testing.assert_allclose(needed.risk, goals, rtol=1e-6)
    assert np.all(ps.solve(problem, needed.n_eff * (1 - 1e-4), decay).risk > goals)
    later = ps.solve(problem, needed.n_eff * np.geomspace(1, 1e4, 600)[:, None], decay)
    assert np.all(later.risk <= goals * (1 + 1e-7))


def test_a_goal_just_under_the_top_of_the_peak_is_met_only_past_it():
    n_eff = np.linspace(25, 35, 2001)
    risks = ps.solve(PROBLEM, n_eff, 0.003).risk
    assert risks.max() < PROBLEM.power
    assert ps.samples_needed(PROBLEM, 0.9999 * risks.max(), 0.003).n_eff > n_eff[risks.argmax()]
    assert ps.samples_needed(PROBLEM, 1.0001 * risks.max(), 0.003).n_eff < 5


def test_the_answer_serves_as_a_number_and_names_its_weight_decay():
    needed = ps.samples_needed(PROBLEM, 0.05)
    assert needed.weight_decay == pytest.approx(ps.optimal(PROBLEM, needed).weight_decay)
    assert (float(needed), 2 * needed, f"{needed:.0f}") == (
        needed.n_eff,
        2 * needed.n_eff,
        f"{needed.n_eff:.0f}",
    )
    assert ps.samples_needed(PROBLEM, 100).n_eff == 0.01


def test_a_narrow_network_needs_more_or_cannot_get_there():
    needed = ps.samples_needed(PROBLEM, 0.05, width=[20, 100])
    assert (
        needed.n_eff[0]
        > needed.n_eff[1]
        >= ps.samples_needed(PROBLEM, 0.05, width="optimal").n_eff * 0.999999
    )
    with pytest.raises(ValueError, match=r"risk must be at least 0\.17137.*got 0\.05"):
        ps.samples_needed(PROBLEM, 0.05, width=5)


def test_the_frontier_is_the_best_split():
    budgets, widths = np.geomspace(1e5, 1e11, 13), np.arange(1, 101)
    best = ps.frontier(PROBLEM, budgets)
    np.testing.assert_allclose(PROBLEM.samples(best.n_eff) * best.width * 100, budgets)
    every = ps.optimal(PROBLEM, budgets[:, None] / widths / 1e4, widths)
    np.testing.assert_allclose(best.risk, every.risk.min(axis=1), rtol=1e-6)
    assert {"compute", "width", "gamma"} <= set(best.to_frame())
    with pytest.raises(ValueError, match="compute must be from 100 to"):
        ps.frontier(PROBLEM, 99)


@pytest.mark.parametrize(("gamma", "budgets"), [(1.0, (1e5, 1e8)), (1.5, (1e6, 1e10)), (2.0, (1e8, 1e13))])
def test_the_laws_at_large_d(gamma, budgets):
    problem = ps.Problem("quadratic", 10**6, gamma)
    best = ps.frontier(problem, 1e12 * np.array(budgets))
    exponents = np.diff(np.log([best.n_eff, best.width, best.risk])).ravel() / np.diff(np.log(budgets))
    assert exponents == pytest.approx(np.array([2 * gamma, 1, 1 - 2 * gamma]) / (2 * gamma + 1), abs=0.01)
    assert ps.predicted_slope(problem, "frontier") == pytest.approx(exponents[2], abs=0.01)
    ample = ps.solve(problem, 1e18, 0, [100, 1000]).risk
    assert np.log10(ample[1] / ample[0]) == pytest.approx(1 - 2 * gamma, abs=0.01)
    n_eff = 100.0 ** (2 * gamma) * np.array([1, 10 ** (2 * gamma)])
    tuned = ps.solve(problem, n_eff, 0, "optimal").width
    assert np.log10(tuned[1] / tuned[0]) == pytest.approx(1, abs=0.02)


def test_the_noiseless_frontier():
    problem = ps.Problem("quadratic", 10**6, 1.5, noise=0)
    risks = ps.frontier(problem, [1e17, 1e19]).risk
    assert np.log10(risks[1] / risks[0]) / 2 == pytest.approx(
        ps.predicted_slope(problem, "frontier"), abs=0.01
    )
