"""Kernels for the distribution of the noisy weights, before the cutoff is taken off."""

import math

import numpy as np
from numpy.typing import NDArray

from phasescope.settings import Floats
from phasescope.shallow.boundary import MASS, POSITION, locate, mean_angle
from phasescope.shallow.diagonal import denoise_diagonal
from phasescope.shallow.lanes import kernel
from phasescope.shallow.nodes import COUNT, STRICT, VALUE, WEIGHT, U, V, Work, choose_nodes


@kernel
def quadratic_map(work: Work, delta: float, goal: float, given: Floats, out: Floats) -> None:
    """The mass above each given position (POSITION), or the position of a mass (MASS) or value (HEIGHT).

    The second row of `out` is the density there.
    """
    values, state = work.values, work.state
    for i in range(given.size):
        origin = given[i]
        if goal == MASS:  # a target value always lies under the interval that holds its eigenvalue
            origin = values[min(int(given[i] * values.size), values.size - 1)]
            if state[V] ** 2 * values.size < 16 or abs(given[i] - given[max(i - 1, 0)]) > 0.01:
                state[U], state[V] = 0.0, max(state[V], 1 / math.sqrt(values.size))
        elif goal == POSITION and not values[-1] - 2 * delta < origin < values[0] + 2 * delta:
            out[0, i], out[1, i] = origin < values[0], 0.0
            continue
        u, v, x = locate(work, origin, delta, STRICT, goal, given[i], 1e-5)
        out[0, i] = mean_angle(work, u, v) + u * v / math.pi if goal == POSITION else origin + delta * x
        out[1, i] = v / math.pi / delta


@kernel
def find_gaps(work: Work, delta: float, out: NDArray[np.bool_]) -> None:
    """Whether the support is split between eigenvalues k and k + 1, for k = 0, 1, …

    It is if δ²·mean 1/(u − s)², which is convex between neighbouring values, falls below 1 there.
    """
    values, nodes = work.values, work.nodes
    for k in range(out.size):
        width = (values[k] - values[k + 1]) / delta
        out[k] = width > 2  # the mean is at most 1 at a distance δ from every value
        if out[k] or width * width * values.size <= 8:
            continue
        low, high, u = 0.0, width, width / 2
        for _ in range(50):
            choose_nodes(work, values[k + 1] + delta * u, 0.0, STRICT, 0.0)
            mean = slope = bend = 0.0
            for j in range(int(work.state[COUNT])):
                inverse = 1 / (u - (nodes[VALUE, j] - values[k + 1]) / delta)
                term = nodes[WEIGHT, j] * inverse * inverse
                mean, slope, bend = (
                    mean + term,
                    slope - 2 * term * inverse,
                    bend + 6 * term * inverse * inverse,
                )
            low, high = (low, u) if slope > 0 else (u, high)
            out[k] = mean < 1
            if out[k] or mean - abs(slope) * (high - low) >= 1:
                break
            u = u - slope / bend if low < u - slope / bend < high else (low + high) / 2


@kernel
def diagonal_map(work: Work, delta: float, goal: float, given: Floats, out: Floats) -> None:
    """The mass above each given position (POSITION), or the position of a mass (MASS); then the density."""
    x = delta
    for i in range(given.size):
        if goal == POSITION:
            x = given[i]
        low, high = 0.0, 12 * (work.values[0] + delta)
        for _ in range(300):
            at = denoise_diagonal(work, delta, x, i < 0)
            if goal == POSITION:
                break
            error = (
                math.log(at.freedom / given[i]) if given[i] < 0.5 else (1 - given[i] - at.spare) / given[i]
            )
            low, high = (x, high) if error > 0 else (low, x)
            step = -error * at.freedom / at.tb * delta
            if abs(step) < 1e-6 * x:
                x += step
                break
            x = x + step if low < x + step < high else (low + high) / 2
        out[0, i], out[1, i] = at.freedom if goal == POSITION else x, -at.tb / delta
