"""The diagonal network: the minimum of ½‖y − Xθ/√d‖² + λ‖θ‖₁.

The methods solve for θ/√d, whose penalty is λ√d. They take turns, from the cheapest to the surest, until one
meets the duality gap: a closed form for a full support, coordinate descent, and the homotopy.
"""

import math
from dataclasses import dataclass

import numpy as np

from phasescope.networks.diagonal.training import descent, homotopy, vectors
from phasescope.networks.sampling import ROUNDING, Singles
from phasescope.settings import Floats

_LIMIT = 1e-40  # relative to the λ at which θ vanishes; below it, no double can tell θ from its limit


@dataclass(frozen=True)
class VectorFit:
    """Trained weights θ with their relative duality gap. `residual` is the dual point that certifies it."""

    weights: Floats
    residual: Floats
    gap: float


def train(columns: Singles, labels: Floats, weight_decay: float, tolerance: float) -> VectorFit:
    """Train until the relative duality gap is at most `tolerance`, or give up and report the gap reached.

    Row j of `columns` is column j of X, as `gaussian_design` draws it: X is wide, or else upper triangular.
    """
    d, rows = columns.shape
    correlations = vectors.correlate(columns, labels)
    sizes = np.abs(correlations)
    critical = float(sizes.max())
    penalty = max(weight_decay * math.sqrt(d), _LIMIT * critical)
    if penalty >= critical:
        return VectorFit(np.zeros(d), labels, 0.0)
    start = np.zeros(d)
    if rows == d:
        evenness = columns[-1, -1] / columns[0, 0]  # about √(1 − d/n), so near 1 if X is well conditioned
        weak = np.count_nonzero(sizes < penalty)
        if weak and evenness > 0.98:  # the columns are nearly orthogonal
            fitted, threshold = vectors.solve(columns, labels), penalty / float(columns[0, 0]) ** 2
            start = fitted - np.maximum(np.minimum(fitted, threshold), -threshold)
        elif not weak or (evenness > 0.5 and weak < 0.2 * d):
            guess, residual, exact = _from_least_squares(columns, labels, penalty)
            if exact:
                return _certify(columns, labels, penalty, guess, residual)
            start = guess if evenness > 0.5 else start
        if start.any():
            correlations = vectors.correlate(columns, vectors.subtract(labels, columns, start))
    weights, residual, gap = descent.descend(columns, labels, start, correlations, penalty, tolerance)
    if gap <= tolerance:
        return VectorFit(math.sqrt(d) * weights, residual, gap)
    return _certify(columns, labels, penalty, *homotopy.follow(columns, labels, penalty, critical))


@vectors.kernel
def _from_least_squares(columns: Singles, labels: Floats, penalty: float) -> tuple[Floats, Floats, bool]:
    """The minimum if the penalty changes no sign of least squares, its residual, and whether that is so.

    If it is not, the weights are only a guess, with zeros where the sign would change.
    """
    fitted, pulls = vectors.solve(columns, labels), np.empty(labels.size)
    for j in range(fitted.size):
        pulls[j] = math.copysign(penalty, fitted[j])
    residual = vectors.solve_transposed(columns, pulls)
    weights, exact = vectors.solve(columns, residual), True
    for j in range(fitted.size):
        weights[j] = fitted[j] - weights[j]
        if weights[j] * fitted[j] <= 0:
            weights[j], exact = 0.0, False
    return weights, residual, exact


def _certify(columns: Singles, labels: Floats, penalty: float, weights: Floats, dual: Floats) -> VectorFit:
    residual = vectors.subtract(labels, columns, weights)
    if np.linalg.norm(residual - dual) <= ROUNDING * np.linalg.norm(labels):
        residual = dual  # the exact one, for labels that differ by rounding
    gap = descent.duality_gap(weights, residual, dual, vectors.correlate(columns, dual), penalty)
    return VectorFit(math.sqrt(weights.size) * weights, dual, gap)
