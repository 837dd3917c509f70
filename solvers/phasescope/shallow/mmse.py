"""The least error that any denoiser can reach at noise δ, in units of δ²."""

import math

import numpy as np

from phasescope.settings import Floats
from phasescope.shallow.boundary import MASS, locate
from phasescope.shallow.lanes import WIDTH, fill, inline, inner, kernel, load, total
from phasescope.shallow.nodes import COUNT, FINE, OFFSET, STRICT, VALUE, WEIGHT, U, V, Work, choose_nodes

STACK = (256, 5)  # the shape of the scratch array of `quadratic_mmse`


def _semicircle_rule(count: int) -> Floats:
    """Quantiles and weights that are exact for an isolated eigenvalue, with the median first."""
    angles = np.roll(np.arange(1, count + 1), -(count // 2)) * math.pi / (count + 1)
    return np.array([(angles - np.sin(2 * angles) / 2) / math.pi, 2 / (count + 1) * np.sin(angles) ** 2])


_RULES = np.concatenate([_semicircle_rule(3), _semicircle_rule(9)], axis=1)


@kernel
def diagonal_mmse(work: Work, deltas: Floats, out: Floats) -> None:
    """mean s²/(s² + δ²)"""
    for i in range(deltas.size):
        choose_nodes(work, 0.0, deltas[i], FINE, 0.0)
        error = fill(0.0)
        for j in range(0, int(work.state[COUNT]), WIDTH):
            s = load(work.nodes, VALUE, j) / deltas[i]
            error += load(work.nodes, WEIGHT, j) * s * s / (s * s + 1.0)
        out[i] = total(error)


@inner
def _cell(work: Work, delta: float, index: float) -> float:
    """The variance of the target value behind an eigenvector, averaged over eigenvalue number `index`.

    Value s lies behind the boundary point u + iv with a probability in proportion to 1/((u − s)² + v²).
    """
    d, nodes, state = work.values.size, work.nodes, work.state
    first, stop = (3, 12) if index < 2 or index > d - 2 or d < 32 else (0, 3)
    mean_variance = 0.0
    # A value lies under the interval that holds its eigenvalue. In a bulk, the last point is a closer start.
    start_u = state[U] if work.values[int(index)] < 0.8 * delta and state[V] ** 2 * d > 4 else 0.0
    start_v = max(state[V], 1 / math.sqrt(d))
    for k in range(first, stop):
        if k == first or _RULES[0, k] < _RULES[0, k - 1]:
            state[U], state[V] = start_u, start_v
        u, v, _ = locate(work, work.values[int(index)], delta, STRICT, MASS, (index + _RULES[0, k]) / d, 1e-3)
        if k == first:
            start_u, start_v = u, v
        mass = moment = square = fill(0.0)
        for j in range(0, int(state[COUNT]), WIDTH):
            offset = load(nodes, OFFSET, j)
            chance = load(nodes, WEIGHT, j) / ((offset - u) * (offset - u) + (v * v + 1e-60))
            mass += chance
            moment += chance * offset
        mean = total(moment) / total(mass)
        for j in range(0, int(state[COUNT]), WIDTH):
            offset = load(nodes, OFFSET, j)
            chance = load(nodes, WEIGHT, j) / ((offset - u) * (offset - u) + (v * v + 1e-60))
            square += chance * (offset - mean) * (offset - mean)
        variance = total(square) / total(mass)
        # The median is enough deep in a bulk, or wherever the variance's ripple of 1/d is slight.
        if k == first and ((v * v * d > 16 and 64 < index < d - 16) or variance * variance * d > 5e4):
            return variance
        mean_variance += _RULES[1, k] * variance
    return mean_variance


@inline
def _simpson(start: float, stop: float, first: float, middle: float, last: float) -> float:
    """The sum over start…stop, ends halved, of the parabola through the ends and the middle index."""
    length = stop - start
    left = math.floor(length / 2)
    bend = ((last - middle) / (length - left) - (middle - first) / left) / length if left else 0.0
    return length * (first + last) / 2 - bend * (length * length - 1) * length / 6


@kernel
def quadratic_mmse(
    work: Work, deltas: Floats, limit: float, accuracy: float, stack: Floats, out: Floats
) -> None:
    """The mean over all d eigenvalues of `_cell`, by an adaptive Simpson rule on their index.

    This equals 1 − (4π²/3)·δ²·∫ρ³ dx, but none of its terms cancel. `limit` is its value as δ → 0.
    """
    d = work.values.size
    for i in range(deltas.size):
        delta = deltas[i]
        # The first panels grow fourfold from either end. Each row is start, stop and the three values.
        start, first, count, rough = 0.0, _cell(work, delta, 0.0), 0, 0.0
        result = first / 2
        while start < d - 1:
            rest = d - 1 - start
            stop = start + (rest if rest <= 4 else min(max(2.0, 3 * start), math.floor(rest * 0.875)))
            middle = _cell(work, delta, math.floor((start + stop) / 2))
            last = _cell(work, delta, stop)
            stack[count, 0], stack[count, 1] = start, stop
            stack[count, 2], stack[count, 3], stack[count, 4] = first, middle, last
            rough += _simpson(start, stop, first, middle, last)
            start, first, count = stop, last, count + 1
        result += first / 2
        rough = abs(rough + result)
        tolerance = accuracy * min(rough, 10 * abs(limit * d - rough) + 1e-3 * rough)
        while count:
            count -= 1
            start, stop = stack[count, 0], stack[count, 1]
            first, middle, last = stack[count, 2], stack[count, 3], stack[count, 4]
            whole = _simpson(start, stop, first, middle, last)
            if stop - start <= 2:
                result += whole
                continue
            half = math.floor((start + stop) / 2)
            left = _cell(work, delta, math.floor((start + half) / 2))
            right = _cell(work, delta, math.floor((half + stop) / 2))
            halves = _simpson(start, half, first, left, middle) + _simpson(half, stop, middle, right, last)
            if not abs(halves - whole) > tolerance:
                result += halves + ((halves - whole) / 15 if stop - start > 8 else 0.0)
                continue
            stack[count, 1], stack[count, 3], stack[count, 4] = half, left, middle
            stack[count + 1, 0], stack[count + 1, 1] = half, stop
            stack[count + 1, 2], stack[count + 1, 3], stack[count + 1, 4] = middle, right, last
            count += 2
        out[i] = result / d
