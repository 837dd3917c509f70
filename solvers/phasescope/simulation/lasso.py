"""The diagonal network: the minimum of ½‖y − Aθ‖² + λ‖θ‖₁, where row j of `columns` is column j of A.

Three methods take turns, from the cheapest to the surest, until one meets the duality gap: coordinate
descent, exact solves on a guessed support, and the homotopy.
"""

import numpy as np
from scipy.linalg import cho_solve, lapack

from phasescope.settings import Floats
from phasescope.simulation import descent
from phasescope.simulation.fit import VectorFit
from phasescope.simulation.homotopy import Indices, Path

_LIMIT = 1e-40  # relative to the λ at which θ vanishes; below it, no double can tell θ from its limit
_ROUNDING = 1e-11  # of a residual, relative to the labels
_MAX_PIVOTS = 12
LOG = []


def train(
    columns: Floats, labels: Floats, weight_decay: float, tolerance: float, *, triangular: bool = False
) -> VectorFit:
    """Train until the relative duality gap is at most `tolerance`, or give up and report the gap reached.

    `columns` has shape (d, rows), with rows ≤ d. `triangular` promises that columns[j, i] = 0 for i > j.
    """
    correlations = columns @ labels
    critical = float(np.abs(correlations).max())
    if weight_decay >= critical:
        return VectorFit(np.zeros(len(columns)), labels, 0.0)
    penalty = max(weight_decay, _LIMIT * critical)
    fit = descent.descend(columns, labels, correlations, penalty, tolerance, triangular)
    LOG.append("cd")
    if fit.gap > tolerance:
        fit = _pivot(columns, labels, penalty, fit) or fit
    if fit.gap > tolerance:
        LOG.append("path")
        fit = _follow(columns, labels, penalty, critical)
    return fit


def _pivot(columns: Floats, labels: Floats, penalty: float, start: VectorFit) -> VectorFit | None:
    """Solve on the support; drop the weights that changed sign, add those that pull harder than λ, repeat."""
    d, rows = columns.shape
    signs = np.sign(start.weights)
    fewest = d + 1
    for _ in range(_MAX_PIVOTS):
        support = np.flatnonzero(signs)
        if not 0 < support.size <= (rows if rows == d else 0.9 * rows):
            return None
        chosen = columns[support]
        factor, failed = lapack.dpotrf((chosen @ chosen.T).T, overwrite_a=True, clean=False)
        if failed:
            return None
        weights, residual = np.zeros(support.size), labels.copy()
        _refine(chosen, factor, penalty * signs[support], weights, residual)
        correlations = columns @ residual
        leaving = support[weights * signs[support] < 0]
        entering = np.flatnonzero((np.abs(correlations) > penalty) & (signs == 0))
        changes = leaving.size + entering.size
        LOG.append(f"{support.size}:{changes}")
        if not changes:
            return _certify(columns, labels, penalty, support, weights, residual)
        if changes > 2 * fewest:
            return None
        fewest = min(fewest, changes)
        signs[leaving], signs[entering] = 0, np.sign(correlations[entering])
    return None


def _follow(columns: Floats, labels: Floats, penalty: float, level: float) -> VectorFit:
    """The homotopy from λ = level, cleared of its rounding after every four decades."""
    path = Path(columns, labels)
    while level > penalty:
        stop = max(penalty, 1e-4 * level)
        level = stop if path.descend(level, stop) else penalty
        size = path.size
        support, weights = path.order[:size], path.weights[:size]
        factor = np.asfortranarray(path.factor[:size, :size])
        _refine(columns[support], factor, level * path.signs[:size], weights, path.residual)
    return _certify(columns, labels, penalty, support, weights, path.residual)


def _refine(chosen: Floats, factor: Floats, wanted: Floats, weights: Floats, residual: Floats) -> None:
    """Move weights and residual together, in place, until chosen·residual = wanted.

    The residual is never recomputed from the labels, so it keeps its digits however small it gets.
    """
    for _ in range(12):
        excess = chosen @ residual - wanted
        if np.all(np.abs(excess) <= 1e-12 * np.abs(wanted)):
            return
        change = cho_solve((factor, False), excess, check_finite=False)
        weights += change
        residual -= change @ chosen


def _certify(
    columns: Floats, labels: Floats, penalty: float, support: Indices, values: Floats, dual: Floats
) -> VectorFit:
    weights = np.zeros(len(columns))
    weights[support] = values
    residual = labels - weights @ columns
    if np.linalg.norm(residual - dual) <= _ROUNDING * np.linalg.norm(labels):
        residual = dual  # the exact one, for labels that differ by rounding
    return VectorFit(weights, dual, descent.duality_gap(weights, residual, dual, columns @ dual, penalty))
