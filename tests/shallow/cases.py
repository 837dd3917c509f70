"""Seeded problems and points from all over the limits."""

import numpy as np

import phasescope as ps

NETWORKS = ("diagonal", "quadratic")

PROBLEM_COLUMNS = ["network", "d", "gamma", "noise", "unit_power"]

SPECTRA = {
    "heavy": lambda rng, d: abs(rng.standard_cauchy(d)),
    "low rank": lambda rng, d: 1.0 * (np.arange(d) < d // 5),
    "ties": lambda rng, d: rng.integers(0, 4, d) + (np.arange(d) == 0),
    "geometric": lambda rng, d: np.exp(-np.arange(d) * rng.uniform(0.01, 2)),
    "cluster": lambda rng, d: 1 + rng.random(d) * rng.choice([0, 1e-6, 1]),
}


def random_problem(rng, network, largest_d=1e6):
    d = int(10 ** rng.uniform(1, np.log10(largest_d)))
    noise = rng.choice([0, 0.5, 1e4, 10 ** rng.uniform(-6, 4), 10 ** rng.uniform(-30, 0)])
    unit_power = bool(rng.integers(2))
    if rng.random() < 0.6:
        gamma = rng.choice([0.500001, 1, 5, rng.uniform(0.5, 2), rng.uniform(0.5, 5)])
        return ps.Problem(network, d, gamma, noise, unit_power)
    values = SPECTRA[rng.choice(list(SPECTRA))](rng, d) * 10 ** rng.uniform(-2, 2)
    return ps.Problem.from_spectrum(network, values, noise, unit_power)


def random_points(rng, problem, count):
    """A mixture of the whole range, the diagram's window, the peak and λ = 0."""
    samples, decays = np.log10(ps.diagram_window(problem))
    peak = ps.interpolation_threshold(problem) * (
        1 + rng.choice([-1, 1], count) * 10 ** rng.uniform(-6, -0.3, count)
    )
    n_eff = [
        *(10 ** rng.uniform(*span, count) for span in ((-2, 18), samples, (-2, np.log10(problem.d) + 1))),
        peak,
    ]
    decay = [*(10 ** rng.uniform(*span, count) for span in ((-15, 15), decays, (-6, 1))), np.zeros(count)]
    return np.choose(rng.integers(4, size=count), n_eff), np.choose(rng.integers(4, size=count), decay)


def noisy_matrices(values, delta, count, seed=0):
    """The eigenvalues and eigenvectors of `count` draws of diag(values) + δ·GOE."""
    d = len(values)
    noise = np.random.default_rng(seed).standard_normal((count, d, d))
    return np.linalg.eigh(np.diag(values) + delta * (noise + noise.transpose(0, 2, 1)) / np.sqrt(2 * d))
