"""The risk as underfitting, overfitting and approximation."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from phasescope.results import Result, plain
from phasescope.shallow.evolution import checked_points, evolve, take_limit
from phasescope.shallow.fixed_point import CUTOFF, DELTA, RISK
from phasescope.shallow.nodes import workspace
from phasescope.shallow.parts import diagonal_parts, quadratic_parts
from phasescope.shallow.problem import Problem


@dataclass(frozen=True, repr=False)
class Decomposition(Result):
    """Three non-negative parts that add up to the risk."""

    n_eff: Any
    weight_decay: Any
    underfitting: Any  # from target values that are not learned and meet a zero weight
    overfitting: Any  # from those that meet the surviving bulk
    approximation: Any  # the rest
    risk: Any


def decompose(problem: Problem, n_eff: ArrayLike, weight_decay: ArrayLike) -> Decomposition:
    """Split the risk by what causes it. The arguments broadcast, as in `solve`.

    A target value is learned if it stands above both the noise and the cutoff. An infinite risk is all
    overfitting.
    """
    points, shape = checked_points(n_eff, weight_decay)
    out = evolve(problem, points)
    parts, target = np.empty((2, points.shape[1])), problem.target
    if problem.network == "quadratic":
        quadratic_parts(workspace(target), workspace(target), out[DELTA], out[CUTOFF], parts)
    else:
        diagonal_parts(workspace(target), out[DELTA], out[CUTOFF], parts)
    take_limit(points, out)
    risk = out[RISK]
    # The quadratic network's first two parts leave out the 1/d term, so they can slightly exceed the risk.
    under = np.clip(parts[0], 0, risk)
    over = np.where(risk < np.inf, np.clip(parts[1], 0, risk - under), np.inf)
    rest = np.subtract(risk - under, over, out=np.zeros_like(risk), where=risk < np.inf)
    return Decomposition(*[plain(column.reshape(shape)) for column in (*points, under, over, rest, risk)])
