"""The sample sizes that mark out a problem's risk curve as λ → 0."""

import math
from typing import NamedTuple

import numpy as np

from phasescope.shallow.equations import THRESHOLD
from phasescope.shallow.evolution import evolve, kappa
from phasescope.shallow.fixed_point import FREEDOM, SLOPE
from phasescope.shallow.problem import Problem

_MOST_KEPT = 1024  # for each target


class Landmarks(NamedTuple):
    """Values of n_eff."""

    visible: float  # below this, noise hides even the largest value when nothing is learned
    descent: float  # where the risk falls fastest before the peak; 0 if it only rises
    threshold: float


def landmarks(problem: Problem) -> Landmarks:
    kept, key = problem.target.landmarks, (problem.network, problem.noise)
    found = kept.get(key)
    if found is None:
        if len(kept) >= _MOST_KEPT:
            kept.clear()
        found = kept[key] = _find(problem)
    return found


def _find(problem: Problem) -> Landmarks:
    target, factor, threshold = problem.target, kappa(problem), float(problem.d)
    if problem.network == "quadratic":
        # With less noise than this, the threshold has reached its limit.
        least = min((1e-6 * max(target.values[target.rank - 1], 1e-100)) ** 2 / target.d, 1e-12)
        noisy = problem.replace(noise=max(problem.noise, least))
        beyond = np.array([[threshold], [0.0]])  # a = 4 exceeds any D, which makes it safe for the bracket
        threshold *= evolve(noisy, beyond, THRESHOLD)[FREEDOM].item() / 4
    visible = (problem.noise + factor * target.power) * target.d / (factor * target.values[0].item()) ** 2
    descent = 0.0
    if problem.noise > 0 and visible < 0.9 * threshold:
        points = np.zeros((2, 16))
        points[0] = np.exp(np.linspace(math.log(visible), math.log(0.9 * threshold), 16))
        slopes = evolve(problem, points, tolerance=1e-3, ordered=True)[SLOPE]
        descent = points[0, slopes.argmin()].item() if slopes.min() < 0 else 0.0
    return Landmarks(visible, descent, threshold)


def interpolation_threshold(problem: Problem) -> float:
    """The n_eff past which the network can no longer fit its training data as λ → 0.

    It is d for the diagonal network. For the quadratic one, a = D(δ, 0) at the δ that solves
    δ²·D(δ, 0) = Δ + 2R(δ, 0); with no noise, that is the limit δ → 0.
    """
    return landmarks(problem).threshold
