"""Preconditioned L-BFGS steps on the factor F, for the objective ‖r‖² + 2μ·‖F‖²."""

import math

import numpy as np

from phasescope.networks.quadratic.training.expansion import Expansion
from phasescope.networks.quadratic.training.products import dot, kernel, padded, product
from phasescope.networks.sampling import Singles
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
        return self._other * pull + product(self._basis.T, self._weights * product(self._basis, pull))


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
    offset, pull, scaled, height = np.zeros_like(first), first, precondition(first), 0.0
    history = np.zeros((_HISTORY, 3, first.size), np.float32)  # steps, and the falls of `pull` and `scaled`
    bends, pairs = np.ones(_HISTORY), 0
    size, length, count = math.sqrt(np.vdot(pull, pull)), 1.0, 0
    while count < steps and size > enough / curvature:
        step = _direction(pull.ravel(), scaled.ravel(), history, bends, pairs, length).reshape(first.shape)
        slope = 4 * float(np.vdot(step, pull))
        for _ in range(8):
            trial = offset + step
            rise, change = anchor.at(trial)
            rise, new_pull = _add_penalty(rise, change, first, trial, penalty, curvature)
            count += 1
            if rise <= height - 1e-4 * slope + 1e-6 * abs(height):  # the last term allows for rounding
                break
            share = max(0.1, slope / (2 * (rise - height + slope)))
            step, slope = share * step, share * slope
        else:
            break
        new_scaled = precondition(new_pull)
        fall = pull - new_pull
        bend = float(np.vdot(step, fall))
        if abs(rise - height + slope - 2 * bend) < 0.02 * bend and 0.3 < (share := slope / (4 * bend)) < 3:
            # The objective is a parabola along the step, so its lowest point is known without another pass.
            step, fall, bend = share * step, share * fall, share**2 * bend
            trial, rise = offset + step, height - share * slope / 2
            new_pull, new_scaled = pull - fall, scaled + share * (new_scaled - scaled)
        if bend > 0:
            slot = history[pairs % _HISTORY]
            slot[0], slot[1], slot[2] = step.ravel(), fall.ravel(), (scaled - new_scaled).ravel()
            bends[pairs % _HISTORY], pairs = bend, pairs + 1
        length = 1.0 if bend > 0 else 2 * length
        offset, pull, scaled, height = trial, new_pull, new_scaled, rise
        size = math.sqrt(np.vdot(pull, pull))
    rank = len(anchor.factor)
    return anchor.factor + offset.T[:rank], curvature * pull.T[:rank].astype(np.float64), count


@kernel
def _add_penalty(
    rise: float, change: Floats, first: Singles, offset: Singles, penalty: float, curvature: float
) -> tuple[float, Singles]:
    """The objective's height and pull at `offset`, from what `Expansion.at` gave and the anchor's pull."""
    pull, height, scale = np.empty_like(first), rise / curvature, 1 / curvature
    for i in range(len(first)):
        for j in range(first.shape[1]):
            pull[i, j] = first[i, j] + (change[i, j] - penalty * offset[i, j]) * scale
            height += offset[i, j] * (2 * penalty * scale * offset[i, j] - 4.0 * first[i, j])
    return height, pull


@kernel
def _direction(
    pull: Singles, scaled: Singles, history: Singles, bends: Floats, pairs: int, length: float
) -> Singles:
    """The two-loop recursion (Nocedal and Wright, algorithm 7.4), on the last of `pairs` steps."""
    rest, direction, shares = pull.copy(), scaled.copy(), np.zeros(_HISTORY)
    for pair in range(pairs - 1, max(pairs - _HISTORY, 0) - 1, -1):
        slot = pair % _HISTORY
        shares[slot] = dot(history[slot, 0], rest) / bends[slot]
        _add(rest, -shares[slot], history[slot, 1])
        _add(direction, -shares[slot], history[slot, 2])
    if pairs:
        slot = (pairs - 1) % _HISTORY
        stretch = bends[slot] / dot(history[slot, 1], history[slot, 2])
        if 0 < stretch < np.inf:
            direction *= np.float32(stretch)
    for pair in range(max(pairs - _HISTORY, 0), pairs):
        slot = pair % _HISTORY
        _add(direction, shares[slot] - dot(history[slot, 1], direction) / bends[slot], history[slot, 0])
    direction *= np.float32(length)
    return direction


@kernel
def _add(total: Singles, scale: float, vector: Singles) -> None:
    single = np.float32(scale)
    for i in range(total.size):
        total[i] += single * vector[i]
