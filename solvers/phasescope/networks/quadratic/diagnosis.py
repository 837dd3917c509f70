"""What it takes to read a quadratic network's settings from its weights."""

import math

import numpy as np

from phasescope.settings import Floats


def learned_values(weights: Floats) -> Floats:
    """The eigenvalues of S = WᵀW/√(pd), without the zeros that p < d adds."""
    return np.linalg.svd(weights, compute_uv=False) ** 2 / math.sqrt(weights.size)


def noisy_values(values: Floats, delta: float, rng: np.random.Generator) -> Floats:
    """The eigenvalues of one matrix S* + δZ, where Z is from the Gaussian orthogonal ensemble."""
    d = values.size
    matrix = rng.standard_normal((d, d)) * (delta / math.sqrt(d))  # only its lower triangle is read
    np.fill_diagonal(matrix, values + math.sqrt(2) * matrix.diagonal())
    return np.asarray(np.linalg.eigvalsh(matrix)[::-1], np.float64)
