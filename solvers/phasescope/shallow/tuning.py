"""The weight decay that gives the least risk."""

import numpy as np
from numpy.typing import ArrayLike

from phasescope.evolution.settings import WEIGHT_DECAY
from phasescope.settings import Floats
from phasescope.shallow.equations import BEST
from phasescope.shallow.evolution import checked_points, evolve
from phasescope.shallow.fixed_point import DECAY, RISK
from phasescope.shallow.problem import Problem
from phasescope.shallow.solution import Solution, solution_at

_NEARBY = np.array([1, 0, 0.6, 0.8, 1.25, 1.6])


def optimal(problem: Problem, n_eff: ArrayLike) -> Solution:
    """The solution at the weight decay that gives the least risk, which is its `.weight_decay`.

    That is 0 where any penalty does harm, as for a quadratic network that has learned every value. Where
    nothing beats predicting zero, it is a λ that is large enough to do so.
    """
    points, shape = checked_points(n_eff, 0.0)
    samples, decays = points
    decays[:] = np.clip(evolve(problem, points, BEST)[DECAY], 0, WEIGHT_DECAY.high)
    decays[decays < 1e-200] = 0.0
    # A target this faint puts the best cutoff within rounding of the bulk's edge, so the cutoff goes past it.
    decays[problem.power * samples < 1e-20 * problem.noise * problem.d] *= 2

    # The search finds a local minimum. The quadratic network's 1/d term can put a lower one beside it.
    factors = _NEARBY if problem.network == "quadratic" else _NEARBY[:2]
    risks = _risks(problem, samples, factors[:, None] * decays)
    beaten = np.flatnonzero(risks.min(axis=0) < risks[0] * (1 - 1e-9))
    decays[beaten] *= factors[risks[:, beaten].argmin(axis=0)]
    beaten = beaten[decays[beaten] > 0]
    for width in 0.25 ** np.arange(1, 8 if beaten.size else 0):
        trials = np.exp(np.linspace(-width, width, 9))[:, None] * decays[beaten]
        decays[beaten] = trials[
            _risks(problem, samples[beaten], trials).argmin(axis=0), np.arange(beaten.size)
        ]
    np.minimum(decays, WEIGHT_DECAY.high, out=decays)
    return solution_at(problem, points, shape)


def _risks(problem: Problem, samples: Floats, decays: Floats) -> Floats:
    points, shape = checked_points(samples, np.minimum(decays, WEIGHT_DECAY.high))
    return evolve(problem, points)[RISK].reshape(shape)
