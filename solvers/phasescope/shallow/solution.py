"""The risk of a trained network, from its state evolution."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from phasescope.results import Result, plain
from phasescope.settings import Floats
from phasescope.shallow import fixed_point as rows
from phasescope.shallow.equations import BEST, PRUNED
from phasescope.shallow.evolution import checked_points, evolve, take_limit
from phasescope.shallow.phases import PHASES, classify
from phasescope.shallow.problem import Problem
from phasescope.shallow.settings import WEIGHT_DECAY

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
    exactly 0 once the target is recovered. The slopes there are those at λ = 1e-280.
    """
    return _solution(problem, *checked_points(n_eff, weight_decay))


def optimal(problem: Problem, n_eff: ArrayLike) -> Solution:
    """The solution at the weight decay that gives the least risk, which is its `.weight_decay`.

    That is 0 where any penalty does harm, as for a quadratic network that has learned every value. Where
    nothing beats predicting zero, it is a λ that is large enough to do so.
    """
    points, shape = checked_points(n_eff, 0.0)
    points[1] = np.clip(evolve(problem, points, BEST)[rows.DECAY], 0, WEIGHT_DECAY.high)
    points[1, points[1] < 1e-200] = 0.0
    # The search finds a local minimum. Either end of the range of λ can, rarely, be lower still.
    risk = evolve(problem, points)[rows.RISK]
    unpenalised = evolve(problem, points * [[1], [0]])[rows.RISK]
    useless = risk > problem.power * (1 + 1e-9)
    points[1, useless] = np.minimum(2 * points[1, useless], WEIGHT_DECAY.high)
    points[1, unpenalised < np.minimum(risk, problem.power) * (1 - 1e-9)] = 0.0
    return _solution(problem, points, shape)


def pruned_risk(problem: Problem, n_eff: ArrayLike, weight_decay: ArrayLike) -> Any:
    """The risk of a quadratic network whose bulk is cut off after training: R(δ, max(b, 2δ))."""
    if problem.network != "quadratic":
        raise ValueError(f"network must be quadratic for the pruned risk; got {problem.network!r}")
    points, shape = checked_points(n_eff, weight_decay)
    return plain(evolve(problem, points, PRUNED)[rows.RISK].reshape(shape))


def _solution(problem: Problem, points: Floats, shape: tuple[int, ...]) -> Solution:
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
