"""What the rule for the phases needs to know about the quadratic network."""

import numpy as np

from phasescope.evolution.problem import Problem
from phasescope.evolution.solver.equations import THRESHOLD
from phasescope.evolution.solver.fixed_point import FREEDOM
from phasescope.evolution.solver.points import evolve
from phasescope.evolution.target import Target
from phasescope.networks.quadratic.pruning import EDGE
from phasescope.settings import Floats

RISING_SLOPE = 0.4


def noise_edge(target: Target, n_eff: Floats, delta: Floats) -> Floats:
    return EDGE * delta


def threshold(problem: Problem, width: float) -> float:
    """a = D(δ, 0), at the δ that solves δ²·D(δ, 0) = Δ + 2R(δ, 0). With no noise, that is the limit δ → 0."""
    target = problem.target
    # With less noise than this, the threshold has reached its limit.
    least = min((1e-6 * max(target.at(target.rank), 1e-100)) ** 2 / target.d, 1e-12)
    noisy = problem.replace(noise=max(problem.noise, least))
    beyond = np.array([[target.d], [0.0], [width]])  # a = 4 exceeds any D, so the bracket is safe
    return target.d * evolve(noisy, beyond, THRESHOLD)[FREEDOM].item() / 4


def crossover(d: int, gamma: float) -> float | None:
    return d ** (4 * gamma / (14 * gamma - 5))
