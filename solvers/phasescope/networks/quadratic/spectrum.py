"""The eigenvalues of S* + δZ, the quadratic network's weights before the cutoff is taken off."""

import math

import numpy as np
from numpy.typing import NDArray

from phasescope.evolution.target import Target
from phasescope.networks.quadratic.boundary import HEIGHT, MASS, POSITION, gap_below, locate, mean_angle
from phasescope.numerics.compilation import kernel
from phasescope.numerics.nodes import STRICT, U, V, Workspace
from phasescope.settings import Floats


def mass_above(target: Target, delta: float, x: Floats) -> Floats:
    return _located(target, delta, POSITION, x)


def quantiles(target: Target, delta: float, mass: Floats) -> Floats:
    return _located(target, delta, MASS, mass)[0]


def outliers(target: Target, delta: float, count: int) -> NDArray[np.intp]:
    """An outlier has an interval of the support to itself."""
    gaps = np.ones(count + 1, np.bool_)
    _find_gaps(target.workspace(), delta, gaps[1 : target.d])
    return np.flatnonzero(gaps[:-1] & gaps[1:])


def bulk_end(target: Target, n_eff: float, delta: float) -> float:
    """Where noise carries a target value of δ."""
    return _located(target, delta, HEIGHT, np.array([delta]))[0].item()


def _located(target: Target, delta: float, goal: float, given: Floats) -> Floats:
    out = np.empty((2, given.size))
    _search(target.workspace(), delta, goal, given, out)
    return out


@kernel
def _search(work: Workspace, delta: float, goal: float, given: Floats, out: Floats) -> None:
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
def _find_gaps(work: Workspace, delta: float, out: NDArray[np.bool_]) -> None:
    """Whether the support is split below the largest 1, 2, 3, … eigenvalues."""
    for k in range(out.size):
        out[k] = gap_below(work, delta, k + 1, False) > 0
