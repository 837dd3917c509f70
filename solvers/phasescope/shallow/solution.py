"""The risk of a trained network, from its state evolution."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from phasescope.results import Result, plain
from phasescope.settings import Floats
from phasescope.shallow import fixed_point as rows
from phasescope.shallow.equations import PRUNED
from phasescope.shallow.evolution import checked_points, evolve, take_limit
from phasescope.shallow.phases import PHASES, classify
from phasescope.shallow.problem import Problem

_NAMES = np.array(PHASES)


@dataclass(frozen=True, repr=False)
class Solution(Result):
    """The fixed point. Each field is a Python scalar for one point, and otherwise an array."""

    n_eff: Any
    weight_decay: Any
    risk: Any  # R
    delta: Any  # δ, the size of the noise on the weights
    cutoff: Any  # b, by which the weights are shrunk
    phase: Any  # one of PHASES
    slope: Any  # ∂ln R/∂ln n at fixed λ
    slope_weight_decay: Any  # ∂ln R/∂ln λ at fixed n
    learned: Any  # K, the number of target values above both the noise and the cutoff
    residual: Any  # the larger relative error of the two equations, before Newton's last step


def solve(problem: Problem, n_eff: ArrayLike, weight_decay: ArrayLike) -> Solution:
    """The risk and phase of the network that minimises its training objective.

    `n_eff` and `weight_decay` are numbers or arrays, which broadcast. λ = 0 is the limit from above. In that
    limit the diagonal network's risk and δ are `inf` at n_eff = d if there is noise; with no noise they are
    exactly 0 once the target is recovered. The slopes there are those at λ = 1e-280; at n_eff = d itself,
    the diagonal network's `slope` is infinite.
    """
    return solution_at(problem, *checked_points(n_eff, weight_decay))


def pruned_risk(problem: Problem, n_eff: ArrayLike, weight_decay: ArrayLike) -> Any:
    """The risk of a quadratic network whose bulk is cut off after training: R(δ, max(b, 2δ))."""
    if problem.network != "quadratic":
        raise ValueError(f"network must be quadratic for the pruned risk; got {problem.network!r}")
    points, shape = checked_points(n_eff, weight_decay)
    return plain(evolve(problem, points, PRUNED)[rows.RISK].reshape(shape))


def solution_at(problem: Problem, points: Floats, shape: tuple[int, ...]) -> Solution:
    """`solve`, for points that have been checked."""
    out = evolve(problem, points)
    phase, learned, _ = classify(problem, points, out)
    take_limit(points, out)
    columns = (
        points[0],
        points[1],
        out[rows.RISK],
        out[rows.DELTA],
        out[rows.CUTOFF],
        _NAMES[phase],
        out[rows.SLOPE],
        out[rows.RISK_DECAY],
        learned,
        out[rows.RESIDUAL],
    )
    return Solution(*[column.reshape(shape) if shape else column.item() for column in columns])
