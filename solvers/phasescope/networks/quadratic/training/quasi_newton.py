"""Preconditioned L-BFGS steps on the factor F, for the objective ‖r‖² + 2μ·‖F‖²."""

import math

import numpy as np

from phasescope.networks.quadratic.training.expansion import Expansion
from phasescope.networks.quadratic.training.products import kernel, padded, reweigh
from phasescope.networks.sampling import Singles
from phasescope.numerics.loops import add, dot
from phasescope.settings import Floats

_HISTORY = 12


class Preconditioner:
    """The inverse Hessian that F would have if A*A were exactly the identity.

    F has orthogonal rows, whose squared lengths are the eigenvalues s of S. Moving unit i along unit j then
    has the stiffness s_i + s_j. Moving it along another direction has s_i + z, where the slack z is the value
    of μI − A*r in that direction.

    `basis` has a row for each unit, and may go on with the directions whose `slacks` are known. All other
    directions get the slack `typical`.
    """

    def __init__(self, values: Floats, basis: Floats, slacks: Floats, typical: float, damping: float) -> None:
        known = np.maximum(values + np.concatenate([values, slacks])[:, None], 0.05 * values) + damping
        other = (len(basis) < basis.shape[1]) / (values[None] + typical + damping)
        self._other, self._weights = padded(other), padded(1 / known - other)
        self._basis = np.ascontiguousarray(basis, np.float32)

    def __call__(self, pull: Singles) -> Singles:
        scaled = self._other * pull
        reweigh(self._basis, self._weights, pull, scaled)
        return scaled


# The rows of a descent's state: the anchor's pull, the last accepted point as an offset from the anchor, its
# pull, that pull preconditioned, the step to try, where it leads, and the pull there.
_FIRST, _OFFSET, _PULL, _SCALED, _STEP, _TRIAL, _NEW_PULL = range(7)


def descend(
    anchor: Expansion,
    curvature: float,
    penalty: float,
    precondition: Preconditioner,
    enough: float,
    steps: int,
) -> tuple[Floats, Floats, int]:
    """Take at most `steps` steps, until ‖F·(A*r − μI)‖ ≤ `enough`. Returns F, that pull and the steps taken.

    Pulls and heights are divided by `curvature`, so that they are in the range of single precision.
    """
    first = padded((anchor.pull - penalty * anchor.factor).T / curvature)
    state = np.zeros((_NEW_PULL + 1, *first.shape), np.float32)
    flat, trial = state.reshape(len(state), -1), state[_TRIAL]
    state[_FIRST], state[_PULL], state[_SCALED] = first, first, precondition(first)
    history = np.empty((_HISTORY, 3, first.size), np.float32)  # steps, and the falls of the two pulls
    bends, pairs, height = np.ones(_HISTORY), 0, 0.0
    size, length, count = math.sqrt(np.vdot(first, first)), 1.0, 0
    while count < steps and size > enough / curvature:
        slope = _direction(flat, history, bends, pairs, length)
        for _ in range(8):
            rise, change = anchor.at(trial)
            rise = _add_penalty(flat, rise, change.ravel(), penalty, curvature)
            count += 1
            if rise <= height - 1e-4 * slope + 1e-6 * abs(height):  # the last term allows for rounding
                break
            share = max(0.1, slope / (2 * (rise - height + slope)))
            state[_STEP] *= share
            trial[:], slope = state[_OFFSET] + state[_STEP], share * slope
        else:
            break
        scaled = precondition(state[_NEW_PULL]).ravel()
        gain, bent, size = _accept(flat, scaled, history, bends, pairs, slope, height - rise)
        height, pairs, length = height - gain, pairs + bent, 1.0 if bent else 2 * length
    rank = len(anchor.factor)
    offset, pull = state[_OFFSET].T[:rank], state[_PULL].T[:rank]
    return anchor.factor + offset, curvature * pull.astype(np.float64), count


@kernel
def _add_penalty(state: Singles, rise: float, change: Floats, penalty: float, curvature: float) -> float:
    """From what `Expansion.at` gave, set the pull at the trial and return the objective's height there."""
    height, scale = rise / curvature, 1 / curvature
    for i in range(change.size):
        first, offset = state[_FIRST, i], state[_TRIAL, i]
        state[_NEW_PULL, i] = first + (change[i] - penalty * offset) * scale
        height += offset * (2 * penalty * scale * offset - 4.0 * first)
    return height


@kernel
def _direction(state: Singles, history: Singles, bends: Floats, pairs: int, length: float) -> float:
    """Set the step and the trial, and return the objective's fall along the step, to first order.

    This is the two-loop recursion (Nocedal and Wright, algorithm 7.4), on the last of `pairs` steps.
    """
    rest, direction, shares = state[_PULL].copy(), state[_SCALED].copy(), np.zeros(_HISTORY)
    for pair in range(pairs - 1, max(pairs - _HISTORY, 0) - 1, -1):
        slot = pair % _HISTORY
        shares[slot] = dot(history[slot, 0], rest) / bends[slot]
        add(rest, -shares[slot], history[slot, 1])
        add(direction, -shares[slot], history[slot, 2])
    if pairs:
        slot = (pairs - 1) % _HISTORY
        stretch = bends[slot] / dot(history[slot, 1], history[slot, 2])
        if 0 < stretch < np.inf:
            for i in range(direction.size):
                direction[i] *= np.float32(stretch)
    for pair in range(max(pairs - _HISTORY, 0), pairs):
        slot = pair % _HISTORY
        add(direction, shares[slot] - dot(history[slot, 1], direction) / bends[slot], history[slot, 0])
    for i in range(direction.size):
        state[_STEP, i] = np.float32(length) * direction[i]
        state[_TRIAL, i] = state[_OFFSET, i] + state[_STEP, i]
    return 4.0 * dot(state[_STEP], state[_PULL])


@kernel
def _accept(
    state: Singles, scaled: Singles, history: Singles, bends: Floats, pairs: int, slope: float, gain: float
) -> tuple[float, bool, float]:
    """Move to the trial, where the objective is lower by `gain` and the preconditioned pull is `scaled`.

    Returns the gain, whether the objective bent upwards so that the history took the step, and ‖pull‖.
    """
    falls, step, pull = state[_NEW_PULL], state[_STEP], state[_PULL]
    for i in range(step.size):
        falls[i], scaled[i] = pull[i] - falls[i], state[_SCALED, i] - scaled[i]
    bend, share = 1.0 * dot(step, falls), 1.0
    if abs(slope - gain - 2 * bend) < 0.02 * bend and 0.3 < slope / (4 * bend) < 3:
        # The objective is a parabola along the step, so its lowest point is known without another pass.
        share = slope / (4 * bend)
        gain = share * slope / 2
    add(state[_OFFSET], share, step)
    add(pull, -share, falls)
    add(state[_SCALED], -share, scaled)
    if bend > 0:  # the length of a pair does not matter to the recursion
        slot, bends[pairs % _HISTORY] = history[pairs % _HISTORY], bend
        for i in range(step.size):
            slot[0, i], slot[1, i], slot[2, i] = step[i], falls[i], scaled[i]
    return gain, bend > 0, math.sqrt(dot(pull, pull))
