"""The students. Each is fitted on the first n samples of a trial, for several n and λ."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import linalg
from scipy.special import erfcx, expit

from phasescope.settings import Floats

Point = tuple[int, float]
"""A number of samples and a penalty."""

_NEGLIGIBLE = 1e-9  # a penalty this far below the Gram matrix's trace is lost in the normal equations


def _solve_shifted(matrix: Floats, shift: float, right: Floats) -> Floats:
    """(matrix + shift·I)⁻¹ right, for a symmetric matrix. The sum need not be positive definite."""
    try:
        return linalg.cho_solve((_cholesky(matrix, shift), True), right, check_finite=False)
    except linalg.LinAlgError:
        values, vectors = linalg.eigh(matrix, check_finite=False)
        values += shift
        kept = np.abs(values) > 1e-13 * np.abs(values).max()
        return vectors[:, kept] @ (right @ vectors[:, kept] / values[kept])


def _cholesky(matrix: Floats, shift: float) -> Floats:
    shifted = matrix.copy()
    shifted.flat[:: len(matrix) + 1] += shift
    return linalg.cholesky(shifted.T, lower=True, overwrite_a=True, check_finite=False)


def fit_kernel(gram: Floats, labels: Floats, points: Sequence[Point]) -> Floats:
    """The coefficients (K + λI)⁻¹y of each point as a column, padded with zeros.

    The factor of a leading block is the leading block of the factor, so all n share one for each λ.
    """
    coefficients = np.zeros((len(labels), len(points)))
    for penalty in {penalty for count, penalty in points if count}:
        counts = {column: count for column, (count, other) in enumerate(points) if other == penalty}
        most = max(counts.values())
        try:
            factor = _cholesky(gram[:most, :most], penalty)
        except linalg.LinAlgError:  # a negative penalty, at a finite size
            for column, n in counts.items():
                coefficients[:n, column] = _solve_shifted(gram[:n, :n], penalty, labels[:n]) if n else 0
            continue
        forward = linalg.solve_triangular(factor, labels[:most], lower=True, check_finite=False)
        leading = forward[:, None] * (np.arange(most)[:, None] < list(counts.values()))
        coefficients[:most, list(counts)] = linalg.solve_triangular(
            factor, leading, lower=True, trans="T", check_finite=False
        )
    return coefficients


def fit_ridge(design: Floats, labels: Floats, points: Sequence[Point]) -> Floats:
    """The minimiser of ½‖y − design·w‖² + ½λ‖w‖² at each point, as a column; of least norm if λ = 0."""
    size = design.shape[1]
    weights = np.zeros((size, len(points)))
    traces = np.cumsum(np.einsum("ij,ij->i", design, design))
    wide: list[int] = []
    tall: list[int] = []
    for column, (n, penalty) in enumerate(points):
        if n and penalty < _NEGLIGIBLE * traces[n - 1]:
            left, values, right = linalg.svd(design[:n], full_matrices=False, check_finite=False)
            kept = values > 1e-12 * values[0]
            weights[:, column] = (
                labels[:n] @ left[:, kept] * values[kept] / (values[kept] ** 2 + penalty) @ right[kept]
            )
        elif n:
            (wide if n < size else tall).append(column)

    if wide:
        most = max(points[column][0] for column in wide)
        rows = design[:most]
        coefficients = fit_kernel(rows @ rows.T, labels[:most], [points[column] for column in wide])
        weights[:, wide] = np.matmul(rows.T, coefficients)
    if tall:
        gram, seen = np.zeros((size, size)), 0
        for column in sorted(tall, key=points.__getitem__):
            n, penalty = points[column]
            gram += design[seen:n].T @ design[seen:n]
            seen = n
            weights[:, column] = _solve_shifted(gram, penalty, labels[:n] @ design[:n])
    return weights


def fit_logistic(design: Floats, labels: Floats, penalty: float, start: Floats) -> tuple[Floats, bool]:
    """The minimiser of Σ log(1 + exp(−y·design·w)) + ½λ‖w‖², and whether Newton's method converged.

    A Hessian is kept for as long as it shrinks the steps quickly.
    """

    def objective(margins: Floats, weights: Floats) -> float:
        return np.logaddexp(0, -margins).sum() + 0.5 * penalty * weights @ weights

    weights, factor, previous = start, None, math.inf
    margins = labels * (design @ weights)
    for _ in range(500):
        slopes = expit(-margins)
        gradient = penalty * weights - (labels * slopes) @ design
        if factor is None:
            weighted = design * np.sqrt(slopes * expit(margins))[:, None]
            hessian = weighted.T @ weighted
            factor = _cholesky(hessian, max(penalty, 1e-14 * np.trace(hessian)))
        step = linalg.cho_solve((factor, True), gradient, check_finite=False)
        size = float(np.linalg.norm(step))
        if size <= 1e-8 * np.linalg.norm(weights):
            return weights - step, True
        change, decrease, value = labels * (design @ step), gradient @ step, objective(margins, weights)
        rate = 1.0
        while objective(margins - rate * change, weights - rate * step) > (
            value * (1 + 1e-13) - 0.1 * rate * decrease
        ):
            rate /= 2
        weights, margins = weights - rate * step, margins - rate * change
        if rate < 1 or size > 0.5 * previous:
            factor = None
        previous = math.inf if factor is None else size
    return weights, False


def fit_bayes_classifier(
    whitened: Floats, labels: Floats, prior: Floats, noise: float
) -> tuple[Floats, bool]:
    """The posterior mean of w by approximate message passing, and whether its direction settled.

    The model is y = sign(whitened·w + √noise·ξ) with wᵢ ~ N(0, priorᵢ). The entries of `whitened`
    have variance 1/d. Only the direction predicts, and without noise the length settles far more slowly.
    """
    d = whitened.shape[1]
    weights, variances, scores = np.zeros(d), prior, np.zeros(len(labels))
    for iteration in range(2000):
        fresh = 1.0 if iteration < 50 else 0.5  # damping, for the small sizes at which the iteration cycles
        variance = variances.mean()
        spread = math.sqrt(variance + noise)
        margins = labels * (whitened @ weights - variance * scores) / spread
        hazards = math.sqrt(2 / math.pi) / erfcx(-margins / math.sqrt(2))
        scores += fresh * (labels * hazards / spread - scores)
        precision = hazards @ (hazards + margins) / (d * spread**2)
        variances = 1 / (1 / prior + precision)
        step = variances * (scores @ whitened + precision * weights) - weights
        weights = weights + fresh * step
        turn = step - weights * (step @ weights) / (weights @ weights)
        if iteration and np.linalg.norm(turn) <= 1e-7 * np.linalg.norm(weights):
            return weights, True
    return weights, False
