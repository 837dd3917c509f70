"""The sample sizes that mark out a problem's risk curve as λ → 0."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from phasescope.evolution.points import request
from phasescope.evolution.problem import Problem
from phasescope.evolution.solver.fixed_point import SLOPE
from phasescope.evolution.solver.points import evolve
from phasescope.networks.capabilities import Phases
from phasescope.results import FloatOrArray, plain
from phasescope.settings import Refusal


class Landmarks(NamedTuple):
    """Values of n_eff."""

    visible: float  # below this, noise hides even the largest value when nothing is learned
    descent: float  # where the risk falls fastest before the peak; 0 if it only rises
    threshold: float


def landmarks(problem: Problem, width: float) -> Landmarks:
    width = min(width, problem.d)
    key = ("landmarks", problem.model, problem.noise, width)
    return problem.target.cached(key, lambda: _find(problem, width))


def _find(problem: Problem, width: float) -> Landmarks:
    phases: Phases = problem.model.require("phases")
    target, kappa, threshold = problem.target, problem.model.kappa, phases.threshold(problem, width)
    visible = (problem.noise + kappa * target.power) * target.d / (kappa * target.at(1)) ** 2
    descent = 0.0
    if problem.noise > 0 and visible < 0.9 * threshold:
        points = np.zeros((3, 16))
        points[0], points[2] = np.exp(np.linspace(math.log(visible), math.log(0.9 * threshold), 16)), width
        slopes = evolve(problem, points, tolerance=1e-3, ordered=True)[SLOPE]
        descent = points[0, slopes.argmin()].item() if slopes.min() < 0 else 0.0
    return Landmarks(visible, descent, threshold)


def interpolation_threshold(problem: Problem, width: ArrayLike | str | None = None) -> FloatOrArray:
    """The n_eff past which the network can no longer fit its training data as λ → 0.

    It is d for the diagonal network. For the quadratic one it is where a = D(δ, 0), at the δ that solves
    δ²·D(δ, 0) = Δ + 2R(δ, 0); with no noise, that is the limit δ → 0. The n = d²/4 of Defilippis et al.,
    section 7.3, is its limit at large d. A narrower network has its threshold at a smaller n.

    Parameters
    ----------
    problem : Problem
    width : int, array or None
        "optimal" is refused, because the best width changes with n_eff.

    Returns
    -------
    float or array

    Examples
    --------
    >>> import phasescope as ps
    >>> round(ps.interpolation_threshold(ps.Problem("quadratic")), 2)
    29.07
    """
    asked = request(problem, 1.0, 0.0, width)
    if asked.best_width:
        raise Refusal("width must be a number for the threshold, since the best width changes with n_eff")
    thresholds = [landmarks(problem, each).threshold for each in asked.points[2].tolist()]
    return plain(np.reshape(thresholds, asked.shape))
