"""Coordinate descent for ½‖y − Xθ‖² + λ‖θ‖₁, on working sets and with extrapolation.

A round starts from the residual's correlations with the columns, in double precision. Its sweeps track only
the residual's shift since then, in single precision, so that the rounding shrinks with the steps. A cycle of
a few sweeps ends at the lowest point in the span of their steps and of the last two cycles', with the signs
held fixed.
"""

import math
from typing import NamedTuple

import numpy as np

from phasescope.networks.diagonal.training.vectors import Indices, column, correlate, kernel, subtract
from phasescope.networks.sampling import Singles
from phasescope.numerics.compilation import reducing
from phasescope.numerics.loops import STRIDE, add, aligned_zeros, dot
from phasescope.settings import Floats

_SWEEPS, _CYCLES = 4, 10  # in a cycle, and at most in a round
# The rows of `moves` after those of the sweeps: the two last cycles, this one, the best mix of them all, the
# residual's present shift, and the objective's gradient in the weights.
_OLDER, _NEWER, _CYCLE, _MIX, _SHIFT, _GRADIENT = range(_SWEEPS, _SWEEPS + 6)


class _Round(NamedTuple):
    """The first five arrays have an entry for each working column."""

    working: Indices
    weights: Floats
    correlations: Floats  # with the residual before its `shift`
    squares: Floats
    overlaps: Floats  # with the next working column
    moves: Singles  # a row holds a shift of the residual, and then the steps that cause it
    shift: Singles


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

    `correlations` are those of the residual at `start`.
    """
    d, rows = columns.shape
    weights, work, best = start.copy(), 0, 1.0  # work counts the columns visited
    while True:
        working, excess = _working_set(weights, correlations, penalty, d if rows == d else rows // 4 + 10)
        # While the support is still growing, accuracy on the working set would be wasted.
        fall = 0.1 if excess > 0.1 else 1e-3 if excess > 0 else 1e-5
        work += working.size * _round(columns, working, weights, correlations, penalty, tolerance / 2, fall)
        residual = subtract(labels, columns, weights)
        correlations = correlate(columns, residual)
        gap = duality_gap(weights, residual, residual, correlations, penalty)
        work, best = work + d, min(best, gap)
        spent = work / (3000 + d * (10 + min(working.size, rows)))  # as a share of the homotopy's cost
        if gap <= tolerance or spent > 2 or (spent > 0.4 and best > tolerance ** (spent / 2)):
            return weights, residual, gap


@kernel
def _working_set(weights: Floats, correlations: Floats, penalty: float, room: int) -> tuple[Indices, float]:
    """The support, and the strongest other columns: at most `room`, or half as many as the support.

    Also gives the most by which the correlation of a zero weight exceeds λ, relative to λ.
    """
    support, top, off = 0, 0.0, 0.0
    for j in range(weights.size):
        support += weights[j] != 0
        top = max(top, abs(correlations[j]) * (weights[j] == 0))
        off = max(off, abs(correlations[j]) - penalty)
    working = np.empty(weights.size, np.int64)
    threshold = penalty - min(4 * off, 0.2 * penalty)
    while True:
        size, total = 0, 0.0
        for j in range(weights.size):
            if weights[j] != 0 or abs(correlations[j]) > threshold:
                working[size] = j
                size += 1
                total += abs(correlations[j]) * (weights[j] == 0)
        if not size - support > max(room, support // 2):
            return working[:size], top / penalty - 1
        threshold = (threshold + total / (size - support)) / 2 * (1 + 1e-9)


@kernel
def _round(
    columns: Singles,
    working: Indices,
    weights: Floats,
    correlations: Floats,
    penalty: float,
    tolerance: float,
    fall: float,
) -> int:
    """Improve the working weights in place, and return the number of sweeps taken.

    It stops once no correlation is off by over tolerance·λ, or by over `fall` times the first sweep's error.
    """
    size, split = working.size, columns.shape[1] + -columns.shape[1] % STRIDE
    table, moves = (
        np.zeros((4, size)),
        aligned_zeros(_GRADIENT + 1, split + size + -size % STRIDE, columns),
    )
    own = _Round(working, table[0], table[1], table[2], table[3], moves, moves[_SHIFT, :split])
    unit = penalty  # single precision has a narrow range, and a power of two divides exactly
    for j in working:
        unit = max(unit, abs(correlations[j]))
    unit = 2.0 ** math.floor(math.log2(unit))
    for k, j in enumerate(working):
        own.weights[k], own.correlations[k] = weights[j] / unit, correlations[j] / unit
    sweeps = _cycles(columns, own, penalty / unit, tolerance * penalty / unit, fall) if size else 0
    for k, j in enumerate(working):
        weights[j] = unit * own.weights[k]
    return sweeps


@reducing
def _cycles(columns: Singles, own: _Round, penalty: float, enough: float, fall: float) -> int:
    for cycle in range(_CYCLES):
        previous = 1e-300
        for sweep in range(_SWEEPS):
            worst = _sweep(columns, own, own.moves[sweep], penalty)
            if fall * worst > 200 * enough:  # else the rest of the way costs less than another round
                enough = fall * worst
            if worst * min(2 * worst / previous, 1.0) <= enough:  # about what the next sweep would find
                return _SWEEPS * cycle + sweep + 1
            previous = worst
        _extrapolate(columns, own, penalty)
    return _SWEEPS * _CYCLES


@reducing
def _sweep(columns: Singles, own: _Round, move: Singles, penalty: float) -> float:
    """Minimise along each weight in turn, and record that in `move`. Returns the largest error met."""
    working, shift, steps = own.working, own.shift, move[own.shift.size :]
    move.fill(0)
    add(move, -1.0, shift)
    worst, pull = 0.0, own.correlations[0] + dot(column(columns, working[0]), shift)
    for k in range(working.size):
        # The next product does not wait for this step, so the processor works on both at once.
        following = min(k + 1, working.size - 1)
        next_pull = own.correlations[following] + dot(column(columns, working[following]), shift)
        inputs = column(columns, working[k])
        if own.squares[k] == 0:  # in the first sweep, while both columns are in the cache
            own.squares[k], own.overlaps[k] = dot(inputs, inputs), dot(inputs, columns[working[following]])
        pull += own.weights[k] * own.squares[k]
        weight = (pull - min(max(pull, -penalty), penalty)) * (1 / own.squares[k])
        change = weight - own.weights[k]
        if change != 0:
            add(shift, -change, inputs)
        own.weights[k], steps[k] = weight, change
        worst, pull = max(worst, abs(change) * own.squares[k]), next_pull - change * own.overlaps[k]
    add(move, 1.0, shift)
    return worst


@reducing
def _extrapolate(columns: Singles, own: _Round, penalty: float) -> None:
    """Take the best mix of the recorded moves, if it lowers the objective."""
    weights, moves, split = own.weights, own.moves, own.shift.size
    gradient, mix = moves[_GRADIENT], moves[_MIX]
    for k in range(weights.size - 1, -1, -1):  # the sweep left its last columns in the cache
        own.correlations[k] += dot(column(columns, own.working[k]), own.shift)
        gradient[split + k] = math.copysign(penalty, weights[k]) - own.correlations[k]
        for row in range(_CYCLE if weights[k] == 0 else 0):  # a weight that has reached zero stays there
            _set_step(columns, own, moves[row], k, 0.0)
    moves[_CYCLE:_GRADIENT].fill(0)
    for row in range(_SWEEPS):
        add(moves[_CYCLE], 1.0, moves[row])
    for row in range(_NEWER, -1, -1):
        move = moves[row]
        for later in range(row + 1, _CYCLE):  # Gram–Schmidt
            add(move, -dot(moves[later, :split], move) / _square(moves[later], split), moves[later])
        add(mix, -dot(gradient, move) / _square(move, split), move)
    for k in range(weights.size):
        if (weights[k] + mix[split + k]) * weights[k] < 0:  # no weight crosses zero
            _set_step(columns, own, mix, k, -weights[k])
    if dot(gradient, mix) + _square(mix, split) / 2 < 0:
        add(own.shift, 1.0, mix)
        add(weights, 1.0, mix[split:])
        add(moves[_CYCLE], 1.0, mix)
    for i in range(mix.size):
        moves[_OLDER, i], moves[_NEWER, i] = moves[_NEWER, i], moves[_CYCLE, i]


@reducing
def _set_step(columns: Singles, own: _Round, move: Singles, k: int, step: float) -> None:
    place = own.shift.size + k
    if move[place] != step:
        add(move, move[place] - step, column(columns, own.working[k]))
        move[place] = step


@reducing
def _square(move: Singles, split: int) -> float:
    """The squared length of a move's shift, kept above 0 so that an empty move drops out."""
    return dot(move[:split], move) + 1e-300
