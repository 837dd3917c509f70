"""Gradient flow with endless data."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from phasescope.dynamics.settings import CUTOFF, INIT, TIME, TIMES
from phasescope.evolution.points import check_problem
from phasescope.evolution.problem import Problem
from phasescope.networks.capabilities import Dynamics
from phasescope.results import FloatOrArray, Result, plain
from phasescope.settings import Floats


@dataclass(frozen=True, repr=False)
class Flow(Result):
    """The `risk` at each `time`. Both have the shape of the times that were asked for."""

    time: FloatOrArray
    risk: FloatOrArray
    init: float = field(repr=False)
    cutoff: float = field(repr=False)
    problem: Problem = field(repr=False)
    _ranked: Callable[[NDArray[np.intp]], Floats] = field(repr=False, compare=False)

    @property
    def settings(self) -> dict[str, Any]:
        return {"init": self.init, "cutoff": self.cutoff, **self.problem.settings}

    @cached_property
    def eigenvalues(self) -> Floats:
        """The d learned values at each time, in descending order along a last axis."""
        return self.leading(self.problem.d)

    def leading(self, count: int) -> Floats:
        """The first `count` of the `eigenvalues`, without working out the others."""
        ranks = np.arange(1, min(count, self.problem.d) + 1)
        return self._ranked(ranks).reshape(*np.shape(self.time), ranks.size)


def flow(
    problem: Problem, time: ArrayLike = TIME.default, init: float = INIT.default, cutoff: float = 0.0
) -> Flow:
    """Gradient flow at full width with endless data, which `train` approaches as n grows.

    With A = s − cutoff, an eigenvalue of the quadratic network follows

        x(τ) = A·ε / (ε + (A − ε)·exp(−2Aτ))

    so the target's values are learned one by one, each at τ ≈ ln(A/ε)/(2A). The diagonal network's flow is
    averaged over its random target, and its k-th value is the one with a mass (k − ½)/d above it.

    Parameters
    ----------
    problem : Problem
        Its noise plays no part, since endless data average it away.
    time : float or array
        The times τ, from 0.
    init : float
        The size ε of the start, as in `train`.
    cutoff : float
        What weight decay takes off each value. `Trajectory.cutoff` gives it for a run.

    Returns
    -------
    Flow

    Examples
    --------
    >>> import phasescope as ps
    >>> ps.flow(ps.Problem("quadratic"), time=[0.1, 1, 10]).risk.round(3)
    array([1.632, 0.343, 0.012])
    """
    check_problem(problem)
    dynamics: Dynamics = problem.model.require("dynamics")
    times, init, cutoff = TIMES.check_array(time).copy(), INIT.check(init), CUTOFF.check(cutoff)
    if not times.size:
        raise TIMES.refusal("at least one value", time)
    risk, ranked = dynamics.endless(problem.values, times.ravel(), init, cutoff)
    return Flow(plain(times), plain(risk.reshape(times.shape)), init, cutoff, problem, ranked)
