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
    correlations = vectors.correlate(columns, labels, rows == d)
    critical = float(np.abs(correlations).max())
    penalty = max(weight_decay * math.sqrt(d), _LIMIT * critical)
    if penalty >= critical:
        return VectorFit(np.zeros(d), labels, 0.0)
    start = np.zeros(d)
    if rows == d:
        fitted, squares = vectors.solve(columns, labels), columns.diagonal().astype(np.float64) ** 2
        shrunk = np.abs(fitted) - penalty / squares
        if np.all(shrunk > -np.abs(fitted)) and (exact := _full_support(columns, fitted, penalty)):
            return _certify(columns, labels, penalty, *exact)
        if squares[-1] > 0.9 * squares[0]:  # n ≫ d, so the columns are nearly orthogonal
            start = np.copysign(np.maximum(shrunk, 0), fitted)
    weights, residual, gap = descent.descend(columns, labels, start, correlations, penalty, tolerance)
    if gap <= tolerance:
        return VectorFit(math.sqrt(d) * weights, residual, gap)
    return _certify(columns, labels, penalty, *homotopy.follow(columns, labels, penalty, critical))


def _full_support(columns: Singles, fitted: Floats, penalty: float) -> tuple[Floats, Floats] | None:
    """The weights and their residual, if the penalty changes no sign of the least-squares `fitted`."""
    residual = vectors.solve_transposed(columns, np.copysign(penalty, fitted))
    weights = fitted - vectors.solve(columns, residual)
    return (weights, residual) if np.all(weights * fitted > 0) else None


def _certify(columns: Singles, labels: Floats, penalty: float, weights: Floats, dual: Floats) -> VectorFit:
    d, rows = columns.shape
    residual = vectors.subtract(labels, columns, weights, rows == d)
    if np.linalg.norm(residual - dual) <= ROUNDING * np.linalg.norm(labels):
        residual = dual  # the exact one, for labels that differ by rounding
    gap = descent.duality_gap(weights, residual, dual, vectors.correlate(columns, dual, rows == d), penalty)
    return VectorFit(math.sqrt(d) * weights, dual, gap)
