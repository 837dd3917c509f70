"""Quadratic networks with fewer than d hidden units."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import brentq

import phasescope as ps
from phasescope.evolution.solver.points import denoised
from shallow.cases import noisy_matrices, random_points, random_problem

PROBLEM = ps.Problem("quadratic")
REFERENCE = json.loads((Path(__file__).parents[1] / "reference/width.json").read_text())


def test_reference_values():
    for row in REFERENCE:
        problem = ps.Problem("quadratic", row["d"], row["gamma"], row["noise"])
        solution = ps.solve(problem, row["n_eff"], row["weight_decay"], row["width"])
        for name in "risk", "delta", "cutoff":
            assert getattr(solution, name) == pytest.approx(row[name], rel=1e-7), row


def test_published_theory():
    """Girardin et al., arXiv 2606.28242, by Monte Carlo, which is good to about 2 %."""
    problem = ps.Problem("quadratic", 400, 1.25, 0.1, unit_power=True)
    solution = ps.solve(problem, 26516 / 400, 0.0407091, [2, 12, 49, 130])
    assert solution.risk == pytest.approx([0.128188, 0.0274149, 0.0848876, 0.0533896], rel=0.02)


@pytest.mark.parametrize("width", ["full", 100, 5000, [100]])
def test_full_width_is_exactly_no_width(width):
    n_eff = np.geomspace(0.1, 1e6, 50)
    assert np.array_equal(ps.solve(PROBLEM, n_eff, 0.01, width).risk, ps.solve(PROBLEM, n_eff, 0.01).risk)


def test_ten_thousand_points_converge_whatever_their_order():
    rng = np.random.default_rng(0)
    for _ in range(100):
        problem = random_problem(rng, "quadratic")
        n_eff, decay = random_points(rng, problem, 100)
        choices = [np.ones(100), 10 ** rng.random(100), problem.d ** rng.random(100)]
        width = np.rint(np.choose(rng.integers(3, size=100), choices))
        n_eff[:30] = width[:30] * 10 ** rng.uniform(-0.3, 0.7, 30)  # around the narrow network's own peak
        solution = ps.solve(problem, n_eff, decay, width)
        assert solution.residual.max() < 1e-6
        assert np.isfinite([solution.risk, solution.cutoff, solution.slope]).all()
        left = 4 * n_eff / problem.d * solution.delta**2
        np.testing.assert_allclose(left, problem.noise + 2 * solution.risk, rtol=1e-7)
        alone = [ps.solve(problem, n_eff[k], decay[k], width[k]).risk for k in (0, 1, 50)]
        np.testing.assert_allclose(alone, solution.risk[[0, 1, 50]], rtol=1e-6)


@pytest.mark.parametrize("width", [1, 4, 30])
def test_slopes_are_the_derivatives(width):
    n_eff, decay, up = (
        np.append(np.geomspace(0.3, 1e5, 23), 2.2)[:, None],
        np.geomspace(1e-3, 100, 6),
        np.exp(1e-6),
    )
    solution = ps.solve(PROBLEM, n_eff, decay, width)
    by_n = ps.solve(PROBLEM, n_eff * up, decay, width).risk / ps.solve(PROBLEM, n_eff / up, decay, width).risk
    np.testing.assert_allclose(solution.slope, np.log(by_n) / 2e-6, rtol=1e-3, atol=1e-3)


def test_of_three_roots_the_largest_is_taken():
    a = 4 * 3.0 / 100

    def excess(delta):
        risk = denoised(PROBLEM, delta, 0.0, 1)[0]
        return a * np.square(delta) - PROBLEM.noise - 2 * risk

    deltas = np.geomspace(2, 100, 400)
    crossings = np.flatnonzero(np.diff(np.sign(excess(deltas))))
    assert crossings.size == 3
    largest = brentq(lambda delta: excess(delta).item(), *deltas[crossings[-1] + np.arange(2)])
    assert ps.solve(PROBLEM, 3.0, 0, 1).delta == pytest.approx(largest)
    assert ps.solve(PROBLEM, np.linspace(5, 3, 41), 0, 1).delta[-1] == pytest.approx(largest)


def test_a_peak_with_no_root_is_finite_and_marked():
    deltas = np.geomspace(0.1, 1e6, 300)
    risk, freedom = denoised(PROBLEM, deltas, 0.0, 1)
    a = 4 * 2.4 / 100
    assert np.all((freedom < a)[a * deltas**2 > 0.5 + 2 * risk] == 0)
    assert np.all((a * deltas**2 < 0.5 + 2 * risk)[freedom < a])
    solution = ps.solve(PROBLEM, 2.4, 0, 1)
    assert solution.qualitative
    assert PROBLEM.power < solution.risk < 100


def test_only_the_peak_with_few_samples_is_qualitative():
    solution = ps.solve(PROBLEM, [12, 12, 300, 12], 0.01, [8, 45, 8, 100])
    assert solution.qualitative.tolist() == [True, False, False, False]
    assert solution.width_limited.tolist() == [True, False, True, False]
    assert "qualitative=True" in repr(ps.solve(PROBLEM, 12, 0.01, 8))
    assert "width" not in ps.solve(PROBLEM, 12, 0.01).to_frame()


@pytest.mark.parametrize(
    ("n_eff", "width", "allowance"), [(300, 3, 0.005), (100, 15, 0.015), (40, 30, 0.015)]
)
def test_against_sampled_matrices(n_eff, width, allowance):
    solution, learned = ps.solve(PROBLEM, n_eff, 0.1, width), ps.spectrum(PROBLEM, n_eff, 0.1, width)
    parts, s = ps.decompose(PROBLEM, n_eff, 0.1, width), PROBLEM.values
    eigenvalues, vectors = noisy_matrices(s, solution.delta, 150)
    kept = np.maximum(eigenvalues - solution.cutoff, 0) * (np.arange(100) >= 100 - width)
    errors = vectors**2 * (kept[:, None, :] - s[:, None]) ** 2 / 100
    missed, weights = errors[:, solution.learned :], kept[:, None, :]
    freedom = (
        2 * np.mean(kept * (eigenvalues - s @ vectors**2), axis=1) / solution.delta**2
    )  # Stein's identity
    for samples, expected, share in [
        (errors.sum(axis=(1, 2)), solution.risk, allowance),
        (freedom, 4 * n_eff / 100 - 0.1 / solution.cutoff, allowance),
        (np.sum(missed * (weights == 0), axis=(1, 2)), parts.underfitting, 0.03),
        (
            np.sum(missed * (weights > 0) * (weights <= learned.bulk_edge), axis=(1, 2)),
            parts.overfitting,
            0.05,
        ),
    ]:
        assert abs(samples.mean() - expected) <= 4 * samples.std() / np.sqrt(150) + share * expected
    assert learned.zero_mass == pytest.approx(1 - width / 100)
    ranked = learned.ranked(np.arange(1, 101))
    assert ranked == pytest.approx(np.median(kept, axis=0)[::-1], abs=0.07 * solution.delta)
    assert 0 < learned.gap <= ranked[width - 1]
    assert learned.cdf(0.999 * learned.gap) == pytest.approx(learned.zero_mass, abs=1e-6)


def test_narrow_spectra_have_unit_mass_and_parts_add_up():
    rng = np.random.default_rng(1)
    for _ in range(30):
        problem = random_problem(rng, "quadratic", 1e4)
        (n_eff,), (decay,), width = *random_points(rng, problem, 1), int(problem.d ** rng.random())
        learned, parts = ps.spectrum(problem, n_eff, decay, width), ps.decompose(problem, n_eff, decay, width)
        mass = np.trapezoid(learned.density, learned.x) + learned.outliers.size / problem.d
        assert mass + learned.zero_mass == pytest.approx(1, abs=1e-6)
        assert mass <= width / problem.d + 1e-9
        assert parts.underfitting + parts.overfitting + parts.approximation == pytest.approx(parts.risk)


def test_with_endless_data_the_risk_is_what_the_width_leaves_out():
    widths = np.array([1, 5, 60])
    tails = [np.sum(PROBLEM.values[width:] ** 2) / 100 for width in widths]
    assert ps.solve(PROBLEM, 1e14, 0, widths).risk == pytest.approx(tails, rel=1e-6)


def test_the_peak_is_at_the_threshold_and_moves_with_the_width():
    thresholds = ps.interpolation_threshold(PROBLEM, np.arange(1, 101))
    assert np.all(np.diff(thresholds) > -1e-9)
    assert thresholds[-1] == ps.interpolation_threshold(PROBLEM)
    n_eff = np.linspace(15, 30, 1501)
    assert n_eff[ps.solve(PROBLEM, n_eff, 0, 20).risk.argmax()] == pytest.approx(thresholds[19], abs=0.011)


@pytest.mark.parametrize("decay", [0, 0.1, "optimal"])
def test_the_optimal_width_is_the_least_of_all(decay):
    problem, n_eff = ps.Problem("quadratic", 60, 0.8, 1.0), np.geomspace(0.5, 1e5, 25)
    best, every = (
        ps.solve(problem, n_eff, decay, "optimal"),
        ps.solve(problem, n_eff[:, None], decay, range(1, 61)),
    )
    np.testing.assert_allclose(best.risk, every.risk.min(axis=1), rtol=1e-6)
    # Of the widths that are equally good, it is the narrowest.
    assert np.all(
        best.width <= 1 + np.argmax(every.risk <= (1 + 1e-7) * every.risk.min(axis=1, keepdims=True), axis=1)
    )


def test_the_optimal_width_is_found_in_a_dip_one_unit_wide():
    problem = ps.Problem("quadratic", 30, 3, noise=0)
    every = ps.solve(problem, 5.5626, 1e-3, range(1, 31)).risk
    assert ps.solve(problem, 5.5626, 1e-3, "optimal").width == 1 + every.argmin() == 4


def test_a_width_that_does_not_bind_changes_nothing():
    problem = ps.Problem("quadratic", 200)
    narrow, full = ps.solve(problem, 40, 1, 30), ps.solve(problem, 40, 1)
    assert (narrow.width_limited, narrow.phase, narrow.risk) == (False, full.phase, pytest.approx(full.risk))
    assert ps.solve(problem, 40, 1, "optimal").width <= 30


def test_the_diagram_marks_where_the_width_binds():
    diagram = ps.phase_diagram(PROBLEM, 16, width=8)
    solution = ps.solve(PROBLEM, diagram.n_eff, diagram.weight_decay[:, None], 8)
    np.testing.assert_allclose(diagram.risk, solution.risk, rtol=1e-6)
    assert np.array_equal(diagram.width_limited, solution.width_limited)
    assert 0.2 < diagram.width_limited.mean() < 0.8
    assert diagram.threshold == ps.interpolation_threshold(PROBLEM, 8)
    assert np.all(
        ps.phase_diagram(PROBLEM, 8, "optimal").risk <= ps.phase_diagram(PROBLEM, 8).risk * (1 + 1e-6)
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ps.solve(ps.Problem("diagonal"), 1, 1, width=5), "the diagonal network has no width"),
        (lambda: ps.frontier(ps.Problem("diagonal"), 1e6), "the diagonal network has no width"),
        (lambda: ps.solve(PROBLEM, 1, 1, width=0), "width must be a whole number from 1 .*got 0"),
        (lambda: ps.solve(PROBLEM, 1, 1, width=2.5), "width must be a whole number .*got 2.5"),
        (lambda: ps.solve(PROBLEM, 1, 1, width="wide"), "'full' or 'optimal'; got 'wide'"),
        (lambda: ps.spectrum(PROBLEM, 1, 1, width=[1, 2]), "width must be one value"),
        (lambda: ps.interpolation_threshold(PROBLEM, "optimal"), "width must be a number"),
    ],
)
def test_bad_widths_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
