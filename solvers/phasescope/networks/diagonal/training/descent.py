"""Coordinate descent for ½‖y − Xθ‖² + λ‖θ‖₁, on working sets and with extrapolation.

After every few sweeps the objective is minimised over the span of their steps, with the signs held fixed.
"""

import math

import numpy as np

from phasescope.networks.diagonal.training.vectors import (
    Indices,
    add,
    column,
    correlate,
    dot,
    kernel,
    subtract,
)
from phasescope.networks.sampling import Singles
from phasescope.settings import Floats

_SWEEPS = 4


@kernel
def duality_gap(
    weights: Floats, residual: Floats, dual: Floats, correlations: Floats, penalty: float
) -> float:
    """A bound on (P − min P)/P, for P = ½‖residual‖² + λ‖θ‖₁ and `correlations` = Xᵀ·dual.

    The dual point is scaled down until no correlation exceeds λ.
    """
    top, cost, mismatch = penalty, 0.0, 0.0
    for j in range(weights.size):
        top = max(top, abs(correlations[j]))
        cost += penalty * abs(weights[j])
    scale = penalty / top
    for i in range(residual.size):
        mismatch += (residual[i] - scale * dual[i]) ** 2
    return abs(mismatch / 2 + cost - scale * dot(weights, correlations)) / (
        dot(residual, residual) / 2 + cost
    )


@kernel
def descend(
    columns: Singles, labels: Floats, start: Floats, correlations: Floats, penalty: float, tolerance: float
) -> tuple[Floats, Floats, float]:
    """The weights, their residual and their gap. It gives up when the homotopy looks quicker.

    `correlations` = Xᵀ·labels choose the first working set.
    """
    d, rows = columns.shape
    triangular = rows == d
    weights, residual, squares = start.copy(), subtract(labels, columns, start, triangular), np.zeros(d)
    work, gap, best = 0, 1.0, 1.0  # work counts the columns visited
    while True:
        working = _working_set(weights, correlations, penalty, d if triangular else rows // 8 + 10)
        enough = tolerance if 2 * working.size > d else max(tolerance, 1e-3 * gap)
        # A pass over all columns is worth it once the sweeps have cost a few times as much.
        for _ in range(min(1 + d // (2 * working.size + 1), 4)):
            work += _SWEEPS * working.size
            if _cycle(columns, squares, working, weights, residual, penalty, enough):
                break
        correlations = correlate(columns, residual, triangular)
        gap = duality_gap(weights, residual, residual, correlations, penalty)
        if gap <= tolerance:
            exact = subtract(labels, columns, weights, triangular)
            return weights, residual, duality_gap(weights, exact, residual, correlations, penalty)
        work, best = work + d, min(best, gap)
        spent = work / (10_000 + d * (10 + min(working.size, rows)))  # as a share of the homotopy's cost
        if spent > 2 or (spent > 0.4 and best > tolerance ** (spent / 2)):
            return weights, residual, gap


@kernel
def _working_set(weights: Floats, correlations: Floats, penalty: float, room: int) -> Indices:
    """The support, and the strongest violators: at most `room`, or half as many as the support."""
    support = 0
    for weight in weights:
        support += weight != 0
    working = np.empty(weights.size, np.int64)
    threshold = penalty
    while True:
        size, total = 0, 0.0
        for j in range(weights.size):
            if weights[j] != 0 or abs(correlations[j]) > threshold:
                working[size] = j
                size += 1
                total += abs(correlations[j]) * (weights[j] == 0)
        if not size - support > max(room, support // 2):
            return working[:size]
        threshold = (threshold + total / (size - support)) / 2 * (1 + 1e-9)


@kernel
def _cycle(
    columns: Singles,
    squares: Floats,
    working: Indices,
    weights: Floats,
    residual: Floats,
    penalty: float,
    enough: float,
) -> bool:
    """A few sweeps and their extrapolation. True if, at this rate, no correlation is off by over enough·λ."""
    d, rows = columns.shape
    steps, shifts = np.zeros((_SWEEPS, working.size)), np.zeros((_SWEEPS, rows))
    previous = 1e-300
    for sweep in range(_SWEEPS):
        add(shifts[sweep], -1.0, residual)
        worst, change, last = 0.0, 0.0, 0  # the residual takes each change while the next column is read
        for position, j in enumerate(working):
            inputs = column(columns, j, rows == d)
            if squares[j] == 0:
                squares[j] = dot(inputs, inputs)
            pull = _update(residual, change, columns[last], inputs) if change else dot(inputs, residual)
            pull += weights[j] * squares[j]
            weight = math.copysign(max(abs(pull) - penalty, 0.0), pull) / squares[j]
            change, last = weight - weights[j], j
            if change != 0:
                weights[j], steps[sweep, position] = weight, change
                worst = max(worst, abs(change) * squares[j])
        add(residual, -change, columns[last])
        if worst * min(worst / previous, 1.0) <= enough * penalty:
            return True
        previous = worst
        add(shifts[sweep], 1.0, residual)
    _extrapolate(columns, working, weights, residual, penalty, steps, shifts)
    return False


@kernel
def _update(residual: Floats, change: float, earlier: Singles, inputs: Singles) -> float:
    """Subtract change·earlier from the residual, and return its product with `inputs`, a later column."""
    total = 0.0
    for i in range(inputs.size):
        value = residual[i] - change * earlier[i]
        residual[i] = value
        total += value * inputs[i]
    return total


@kernel
def _extrapolate(
    columns: Singles,
    working: Indices,
    weights: Floats,
    residual: Floats,
    penalty: float,
    steps: Floats,
    shifts: Floats,
) -> None:
    """Take the best mix of `steps`, which moved the residual by `shifts`, if it lowers the objective."""
    d, rows = columns.shape
    signs = np.empty(working.size)
    for position, j in enumerate(working):
        signs[position] = np.sign(weights[j])
    move, shift = np.zeros(working.size), np.zeros(rows)
    for sweep in range(_SWEEPS - 1, -1, -1):
        for position, j in enumerate(working):  # a weight that has reached zero stays there
            if signs[position] == 0 and steps[sweep, position] != 0:
                add(shifts[sweep], steps[sweep, position], column(columns, j, rows == d))
                steps[sweep, position] = 0.0
        for later in range(sweep + 1, _SWEEPS):  # Gram–Schmidt
            overlap = dot(shifts[sweep], shifts[later]) / dot(shifts[later], shifts[later])
            add(shifts[sweep], -overlap, shifts[later])
            add(steps[sweep], -overlap, steps[later])
        slope = dot(residual, shifts[sweep]) + penalty * dot(signs, steps[sweep])
        length = -slope / dot(shifts[sweep], shifts[sweep])
        add(move, length, steps[sweep])
        add(shift, length, shifts[sweep])
    for position, j in enumerate(working):  # and none crosses it
        overshoot = weights[j] + move[position]
        if overshoot * signs[position] < 0:
            add(shift, overshoot, column(columns, j, rows == d))
            move[position] = -weights[j]
    if dot(residual, shift) + dot(shift, shift) / 2 + penalty * dot(signs, move) < 0:
        add(residual, 1.0, shift)
        for position, j in enumerate(working):
            weights[j] += move[position]
