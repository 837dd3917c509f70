"""The denoisers, spectra and parts of the risk against sampled matrices and vectors."""

import numpy as np
import pytest

import phasescope as ps
from shallow.cases import noisy_matrices

QUADRATIC = ps.Problem("quadratic", d=60)
POINTS = [(0.5, 1e-3), (8, 1e-3), (15, 1e-4), (40, 1e-3), (300, 30), (1e4, 0.1)]


def assert_within_error(samples, expected, allowance):
    """Four standard errors, plus a relative allowance for the terms in 1/d that the theory leaves out."""
    error = np.std(samples) / np.sqrt(len(samples))
    assert abs(np.mean(samples) - expected) <= 4 * error + allowance * expected


@pytest.mark.parametrize(("n_eff", "weight_decay"), POINTS)
def test_quadratic_denoiser(n_eff, weight_decay):
    solution, s, d = ps.solve(QUADRATIC, n_eff, weight_decay), QUADRATIC.values, QUADRATIC.d
    eigenvalues, vectors = noisy_matrices(s, solution.delta, 400)
    overlaps = np.einsum("i,nik->nk", s, vectors**2)

    def risks(cutoff):
        learned = np.maximum(eigenvalues - cutoff, 0)
        return QUADRATIC.power + np.mean(learned**2 - 2 * learned * overlaps, axis=1)

    assert_within_error(risks(solution.cutoff), solution.risk, 0.002)
    pruned = risks(max(solution.cutoff, 2 * solution.delta))
    assert_within_error(pruned, ps.pruned_risk(QUADRATIC, n_eff, weight_decay), 0.01)
    # Stein's identity: D is 2⟨Ŝ, Z⟩/(δ·d).
    freedom = 2 * np.mean(np.maximum(eigenvalues - solution.cutoff, 0) * (eigenvalues - overlaps), axis=1)
    assert_within_error(freedom / solution.delta**2, 4 * n_eff / d - weight_decay / solution.cutoff, 0.002)


@pytest.mark.parametrize(("n_eff", "weight_decay"), POINTS)
def test_quadratic_spectrum(n_eff, weight_decay):
    spectrum = ps.spectrum(QUADRATIC, n_eff, weight_decay)
    learned = np.maximum(noisy_matrices(QUADRATIC.values, spectrum.delta, 100)[0] - spectrum.cutoff, 0)[
        :, ::-1
    ]
    x = np.linspace(0, learned.max(), 50)
    assert spectrum.cdf(x) == pytest.approx(np.mean(learned.reshape(-1, 1) <= x, axis=0), abs=0.012)
    assert spectrum.zero_mass == pytest.approx(np.mean(learned == 0), abs=0.008)
    ranked = spectrum.ranked(np.arange(1, 61))
    assert ranked == pytest.approx(np.median(learned, axis=0), abs=0.07 * spectrum.delta)
    assert spectrum.outliers == pytest.approx(ranked[: spectrum.outliers.size])


@pytest.mark.parametrize(("n_eff", "weight_decay"), [(10, 1e-3), (40, 1e-3), (300, 30)])
def test_quadratic_parts(n_eff, weight_decay):
    problem = ps.Problem("quadratic", d=100)
    spectrum, parts = ps.spectrum(problem, n_eff, weight_decay), ps.decompose(problem, n_eff, weight_decay)
    eigenvalues, vectors = noisy_matrices(problem.values, spectrum.delta, 100)
    learned = np.maximum(eigenvalues - spectrum.cutoff, 0)[:, None, :]
    errors = (vectors**2 * (learned - problem.values[:, None]) ** 2)[:, spectrum.learned :] / problem.d
    assert_within_error(np.sum(errors * (learned == 0), axis=(1, 2)), parts.underfitting, 0.02)
    bulk = (learned > 0) & (learned <= spectrum.bulk_edge)
    assert_within_error(np.sum(errors * bulk, axis=(1, 2)), parts.overfitting, 0.02)


@pytest.mark.parametrize(("n_eff", "weight_decay"), [(3, 1e-3), (40, 0.01), (300, 3), (1e4, 0.1)])
def test_diagonal_network(n_eff, weight_decay):
    problem, rng = ps.Problem("diagonal", d=60), np.random.default_rng(0)
    spectrum, parts = ps.spectrum(problem, n_eff, weight_decay), ps.decompose(problem, n_eff, weight_decay)
    target = problem.values * rng.standard_normal((20_000, 60))
    noisy = target + spectrum.delta * rng.standard_normal(target.shape)
    learned = np.sign(noisy) * np.maximum(abs(noisy) - spectrum.cutoff, 0)
    errors = (learned - target) ** 2 / 60
    assert_within_error(errors.sum(axis=1), parts.risk, 0)
    assert_within_error((errors * (learned == 0))[:, spectrum.learned :].sum(axis=1), parts.underfitting, 0)
    assert_within_error((errors * (learned != 0))[:, spectrum.learned :].sum(axis=1), parts.overfitting, 0)
    x = np.array([0, 0.1, 1, 5])
    assert spectrum.cdf(x) == pytest.approx([np.mean(abs(learned) <= point) for point in x], abs=2e-3)
    assert spectrum.ranked([1, 2]) == pytest.approx(
        np.quantile(abs(learned), [119 / 120, 117 / 120]), rel=0.05
    )


@pytest.mark.parametrize(("n", "weight_decay"), [(60, 0.3), (200, 0.0), (200, 2.0)])
def test_diagonal_ridge_regression(n, weight_decay):
    problem, rng, risks = ps.Problem("diagonal", d=120, gamma=0.6), np.random.default_rng(0), []
    for _ in range(150):
        inputs, target = (
            rng.standard_normal((n, 120)) / np.sqrt(120),
            problem.values * rng.choice([-1, 1], 120),
        )
        labels = inputs @ target + np.sqrt(problem.noise) * rng.standard_normal(n)
        fit = np.linalg.solve(inputs.T @ inputs + weight_decay * np.eye(120), inputs.T @ labels)
        risks.append(np.mean((fit - target) ** 2))
    assert_within_error(risks, ps.ridge_risk(problem, n, weight_decay), 0.015)


@pytest.mark.parametrize(("n", "weight_decay"), [(100, 0.5), (400, 0.1)])
def test_quadratic_ridge_regression(n, weight_decay):
    """In an orthonormal basis of symmetric matrices, each entry of a GOE measurement has variance 2/d."""
    d, rng, risks = 20, np.random.default_rng(0), []
    problem, size = ps.Problem("quadratic", d), d * (d + 1) // 2
    target = np.append(problem.values, np.zeros(size - d))
    for _ in range(100):
        inputs = rng.standard_normal((n, size)) * np.sqrt(2 / d)
        labels = inputs @ target + np.sqrt(problem.noise) * rng.standard_normal(n)
        fit = np.linalg.solve(inputs.T @ inputs + weight_decay * d / 2 * np.eye(size), inputs.T @ labels)
        risks.append(np.sum((fit - target) ** 2) / d)
    assert_within_error(risks, ps.ridge_risk(problem, n / d, weight_decay), 0.01)
