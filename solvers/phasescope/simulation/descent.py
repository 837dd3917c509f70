"""Coordinate descent for the LASSO, on working sets. It gives up as soon as it is seen to be slow."""

import math

import numpy as np
from numba import njit

from phasescope.settings import Floats
from phasescope.simulation.fit import VectorFit
from phasescope.simulation.homotopy import Indices

_SWEEPS = 5
P = dict(budget=8.0, base=20)


def duality_gap(
    weights: Floats, residual: Floats, dual: Floats, correlations: Floats, penalty: float
) -> float:
    """A bound on (P − min P)/P, for P = ½‖residual‖² + λ‖θ‖₁ and `correlations` = Aᵀ·dual.

    The dual point is scaled down until no correlation exceeds λ.
    """
    scale = penalty / max(penalty, np.abs(correlations).max())
    mismatch, cost = residual - scale * dual, penalty * np.abs(weights).sum()
    gap = mismatch @ mismatch / 2 + cost - scale * (weights @ correlations)
    return abs(float(gap / (residual @ residual / 2 + cost)))


def descend(
    columns: Floats, labels: Floats, correlations: Floats, penalty: float, tolerance: float, triangular: bool
) -> VectorFit:
    """Start from θ = 0, where Aᵀ·labels = `correlations`."""
    d, rows = columns.shape
    weights, residual, squares = np.zeros(d), labels.copy(), np.zeros(d)
    gap, sweeps = math.inf, 0
    while True:
        support = np.count_nonzero(weights)
        pull = np.where(weights != 0, np.inf, np.abs(correlations))
        working = np.flatnonzero(pull > penalty)
        room = d if rows == d else max(2 * support, rows // 4, 10)
        if working.size > room:
            working = np.sort(working[np.argpartition(pull[working], -room)[-room:]])
        # A pass over all columns costs as much as this many sweeps.
        count = int(np.clip(d / max(working.size, 1), _SWEEPS, 30))
        _sweep(columns, squares, working[::-1].copy(), weights, residual, penalty, triangular, count)
        sweeps += count
        correlations = columns @ residual
        gap, previous = duality_gap(weights, residual, residual, correlations, penalty), gap
        if gap <= tolerance:
            residual = labels - weights @ columns
            gap = duality_gap(weights, residual, residual, columns @ residual, penalty)
            return VectorFit(weights, residual, gap)
        if working.size == room < d and support < rows:
            continue
        budget = P["base"] + working.size / P["budget"]
        if previous < math.inf and (
            sweeps > budget or gap * min(gap / previous, 1) ** (budget / count) > tolerance
        ):
            return VectorFit(weights, residual, gap)


@njit(cache=True, fastmath={"reassoc", "contract"}, error_model="numpy", nogil=True)
def _sweep(
    columns: Floats,
    squares: Floats,
    working: Indices,
    weights: Floats,
    residual: Floats,
    penalty: float,
    triangular: bool,
    count: int,
) -> None:
    for _ in range(count):
        for j in working:
            column = columns[j, : j + 1 if triangular else residual.size]
            if squares[j] == 0:
                square = 0.0
                for i in range(column.size):
                    square += column[i] * column[i]
                squares[j] = square
            pull = 0.0
            for i in range(column.size):
                pull += column[i] * residual[i]
            pull += weights[j] * squares[j]
            weight = math.copysign(max(abs(pull) - penalty, 0.0), pull) / squares[j]
            change = weight - weights[j]
            if change != 0:
                weights[j] = weight
                for i in range(column.size):
                    residual[i] -= change * column[i]
