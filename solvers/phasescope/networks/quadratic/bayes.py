"""The least error that any denoiser of the quadratic network's target can reach."""

import math
from functools import partial

import numpy as np

from phasescope.evolution.target import Target
from phasescope.networks.capabilities import LeastError
from phasescope.networks.quadratic.boundary import MASS, locate
from phasescope.numerics.compilation import inline, inner, kernel
from phasescope.numerics.lanes import WIDTH, fill, load, total
from phasescope.numerics.nodes import (
    COUNT,
    OFFSET,
    STRICT,
    WEIGHT,
    U,
    V,
    Workspace,
)
from phasescope.settings import Floats

COSTLY = True

_STACK = (256, 5)  # the shape of the scratch array of `_mmse`

# Nested rules of 1, 3, 7 and 15 points across one eigenvalue: the quantiles of a semicircle at even angles,
# and its weights.
_ANGLES = math.pi / 16 * np.array([8, 12, 4, 2, 6, 10, 14, 15, 13, 11, 9, 7, 5, 3, 1])
_RULE = np.array([(_ANGLES - np.sin(2 * _ANGLES) / 2) / math.pi, 2 * np.sin(_ANGLES) ** 2])


def least_error(target: Target, noiseless: bool, rough: bool) -> LeastError | None:
    """The best estimate knows the target's eigenvalues, but not its eigenvectors."""
    values, d, work = target.values, target.d, target.workspace()
    if values[0] == values[-1]:
        return None  # a multiple of the identity has no eigenvectors to learn
    limit = 1 - 1 / d
    if target.gamma is None:  # each group of tied values keeps its own rotations
        groups = np.diff(np.flatnonzero(values[1:] != values[:-1]), prepend=-1, append=d - 1)
        limit = 1 - float(groups @ groups) / d**2
    accuracy = 1e-4 if rough else 2e-7 if noiseless or d <= 200 else 1e-6

    def at(deltas: Floats) -> Floats:
        errors = np.empty(deltas.size)
        _mmse(work, deltas, limit, accuracy, np.empty(_STACK), errors)
        return errors

    return LeastError(
        at,
        limit,
        top=math.log(values[0] - values[-1]) + 5,
        tolerance=1e-4,
        narrowest=0.05 * d ** (-1 / 3),
        hidden=partial(_hidden_kinks, values),
    )


def _hidden_kinks(values: Floats, middles: Floats, width: Floats) -> Floats:
    """The error that each piece of the table may hide, even if its middle happens to be right.

    The mmse bends sharply near δ = s_k, where the k-th value sinks into the bulk. The bend is a
    share 1/k of the whole, and is rounded over a width of about (k/d)^(1/3) in ln δ.
    """
    above, below = (
        values.size - np.searchsorted(values[::-1], np.exp(middles + side * width)) for side in (1.5, -1)
    )
    inside, rank = below - above, above + 1
    sharp = (inside > 0) & (width > 0.25 * (rank / values.size) ** (1 / 3))
    return np.where(sharp, 0.2 * (2 * width / np.maximum(inside, 1)) ** 2 / rank, 0.0)


@inline
def _variance(work: Workspace, u: float, v: float) -> float:
    """The variance of the value behind the point u + iv, where s has a chance ∝ 1/((u − s)² + v²)."""
    nodes, count = work.nodes, int(work.state[COUNT])
    mass = moment = square = fill(0.0)
    for j in range(0, count, WIDTH):
        offset = load(nodes, OFFSET, j)
        chance = load(nodes, WEIGHT, j) / ((offset - u) * (offset - u) + (v * v + 1e-60))
        mass += chance
        moment += chance * offset
    mean = total(moment) / total(mass)
    for j in range(0, count, WIDTH):
        offset = load(nodes, OFFSET, j)
        chance = load(nodes, WEIGHT, j) / ((offset - u) * (offset - u) + (v * v + 1e-60))
        square += chance * (offset - mean) * (offset - mean)
    return total(square) / total(mass)


@inline
def _scale(error: float, limit: float) -> float:
    """What a tolerance is relative to. Without noise, the risk turns on the distance from the limit."""
    return min(abs(error), 10 * abs(limit - error) + 1e-4 * limit)


@inner
def _cell(
    work: Workspace, delta: float, index: float, limit: float, accuracy: float, tolerance: float
) -> float:
    """`_variance` averaged over eigenvalue number `index`. A `tolerance` of 0 comes from `accuracy`."""
    d, state, origin = work.values.size, work.state, work.values[int(index)]
    # A value lies under the interval that holds its eigenvalue. In a bulk, the last point is a closer start.
    start_u = state[U] if origin < 0.8 * delta and state[V] ** 2 * d > 4 else 0.0
    start_v = max(state[V], 1 / math.sqrt(d))
    weighted = estimate = 0.0
    for k in range(_RULE.shape[1]):
        if k < 3 or k == 7:
            state[U], state[V] = start_u, start_v
        u, v, _ = locate(work, origin, delta, STRICT, MASS, (index + _RULE[0, k]) / d, 3e-4)
        variance = _variance(work, u, v)
        weighted += _RULE[1, k] * variance
        if k == 0:
            start_u, start_v, estimate = u, v, variance
            tolerance = tolerance or accuracy * (index + 1) * _scale(variance, limit)
            # The median is enough deep in a bulk, or wherever the variance's ripple of 1/d is slight.
            if (v * v * d > 40 and 200 < index < d - 200) or variance * variance * d > 5e4:
                break
        elif k == 2 or k == 6 or k == 14:
            change, estimate = abs(weighted / (k + 2) - estimate), weighted / (k + 2)
            if change < 15 * tolerance:  # each rule is 15 to 100 times better than the last
                break
    return estimate


@inline
def _simpson(start: float, stop: float, first: float, middle: float, last: float) -> float:
    """The sum over start…stop, ends halved, of the parabola through the ends and the middle index."""
    length = stop - start
    left = math.floor(length / 2)
    bend = ((last - middle) / (length - left) - (middle - first) / left) / length if left else 0.0
    return length * (first + last) / 2 - bend * (length * length - 1) * length / 6


@kernel
def _mmse(work: Workspace, deltas: Floats, limit: float, accuracy: float, stack: Floats, out: Floats) -> None:
    """The mean over all d eigenvalues of `_cell`, by an adaptive Simpson rule on their index.

    This equals 1 − (4π²/3)·δ²·∫ρ³ dx, but none of its terms cancel. `limit` is its value as δ → 0.
    """
    d = work.values.size
    for i in range(deltas.size):
        delta = deltas[i]
        # The first panels grow fourfold from either end. Each row is start, stop and the three values.
        start, first, count, rough = 0.0, _cell(work, delta, 0.0, limit, accuracy, 0.0), 0, 0.0
        result = first / 2
        while start < d - 1:
            rest = d - 1 - start
            stop = start + (rest if rest <= 4 else min(max(2.0, 3 * start), math.floor(rest * 0.875)))
            middle = _cell(work, delta, (start + stop) // 2, limit, accuracy, 0.0)
            last = _cell(work, delta, stop, limit, accuracy, 0.0)
            stack[count, 0], stack[count, 1] = start, stop
            stack[count, 2], stack[count, 3], stack[count, 4] = first, middle, last
            rough += _simpson(start, stop, first, middle, last)
            start, first, count = stop, last, count + 1
        result += first / 2
        tolerance = accuracy * d * _scale((rough + result) / d, limit)
        while count:
            count -= 1
            start, stop = stack[count, 0], stack[count, 1]
            first, middle, last = stack[count, 2], stack[count, 3], stack[count, 4]
            whole = _simpson(start, stop, first, middle, last)
            if stop - start <= 2:
                result += whole
                continue
            half = (start + stop) // 2
            left = _cell(work, delta, (start + half) // 2, limit, accuracy, tolerance)
            right = _cell(work, delta, (half + stop) // 2, limit, accuracy, tolerance)
            halves = _simpson(start, half, first, left, middle) + _simpson(half, stop, middle, right, last)
            if not abs(halves - whole) > tolerance:
                result += halves + ((halves - whole) / 15 if stop - start > 8 else 0.0)
                continue
            stack[count, 1], stack[count, 3], stack[count, 4] = half, left, middle
            stack[count + 1, 0], stack[count + 1, 1] = half, stop
            stack[count + 1, 2], stack[count + 1, 3], stack[count + 1, 4] = middle, right, last
            count += 2
        out[i] = result / d
