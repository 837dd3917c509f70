"""What the rule for the phases needs to know about the diagonal network."""

import math

import numpy as np

from phasescope.evolution.problem import Problem
from phasescope.evolution.target import Target
from phasescope.numerics.blocks import count_above
from phasescope.numerics.compilation import kernel
from phasescope.settings import Floats

RISING_SLOPE = None  # R ≍ 1/ln(d/n)


def noise_edge(target: Target, n_eff: Floats, delta: Floats) -> Floats:
    """δ·√(2·ln(d/k)), which about k of d Gaussian values exceed. k counts the target's values above δ."""
    edges = np.empty(delta.size)
    _noise_edge(target.values, n_eff, delta, edges)
    return edges


@kernel
def _noise_edge(values: Floats, n_eff: Floats, delta: Floats, out: Floats) -> None:
    for i in range(out.size):
        count = min(n_eff[i], max(1, count_above(values, delta[i])))
        out[i] = delta[i] * math.sqrt(max(1.0, 2 * math.log(values.size / count)))


def threshold(problem: Problem, width: float) -> float:
    return float(problem.d)


def crossover(d: int, gamma: float) -> float | None:
    power = (4 * gamma - 1) / (2 * gamma - 1)
    return math.log(d) ** power if power * math.log(math.log(d)) < math.log(d) else None
