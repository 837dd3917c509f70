"""The risk of a trained network, from its state evolution."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from phasescope.evolution.phases import PHASES, classify
from phasescope.evolution.problem import Problem
from phasescope.evolution.settings import OPTIMAL
from phasescope.evolution.solver import fixed_point as rows
from phasescope.evolution.solver.points import denoised, evolve, take_limit
from phasescope.evolution.tuning import tuned_points
from phasescope.networks.capabilities import Pruning
from phasescope.results import BoolOrArray, FloatOrArray, IntOrArray, Result, TextOrArray, plain
from phasescope.settings import Floats

_NAMES = np.array([*PHASES, ""])


@dataclass(frozen=True, repr=False)
class Solution(Result):
    """The fixed point. Each field is a Python scalar for one point, and otherwise an array.

    Attributes
    ----------
    n_eff, weight_decay, width
        The point, with any "optimal" filled in. Full width is d.
    risk
        R, the squared error of the weights over d.
    delta, cutoff
        δ, the size of the noise on the weights, and b, by which they are shrunk.
    phase
        One of `PHASES`, or "" for a network that has none.
    slope, slope_weight_decay
        ∂ln R/∂ln n at fixed λ, and ∂ln R/∂ln λ at fixed n; both at fixed width.
    learned
        K, the number of target values that stand above the noise and survive.
    residual
        The larger relative error of the two equations, before Newton's last step.
    width_limited
        Whether the width binds: a wider network would keep more values.
    qualitative
        True on the peak of a narrow network with few samples. Trained networks have a peak there too, but it
        can be several times lower.
    """

    n_eff: FloatOrArray
    weight_decay: FloatOrArray
    risk: FloatOrArray
    delta: FloatOrArray
    cutoff: FloatOrArray
    phase: TextOrArray
    slope: FloatOrArray
    slope_weight_decay: FloatOrArray
    learned: IntOrArray
    residual: FloatOrArray
    width: IntOrArray
    width_limited: BoolOrArray
    qualitative: BoolOrArray
    problem: Problem = field(repr=False)


def solve(
    problem: Problem, n_eff: ArrayLike, weight_decay: ArrayLike | str, width: ArrayLike | str | None = None
) -> Solution:
    """The risk and phase of the network that minimises its training objective.

    The objectives (Defilippis et al., equations 5 and 7) are

        diagonal     ½ Σ (y − θ·x/√d)² + λ‖θ‖₁
        quadratic    Σ (y − (xᵀSx − Tr S)/√d)² + λ·d·Tr S,  over S ⪰ 0 of rank at most `width`

    and their state evolution (its equations 27, 28 and 40) is

        a·δ² = Δ + κ·R(δ, b)        λ = b·(a − D(δ, b))

    Parameters
    ----------
    problem : Problem
    n_eff : float or array
        The number of samples n for the diagonal network, and n/d for the quadratic one.
    weight_decay : float, array or "optimal"
        λ. 0 is the limit from above.
    width : int, array, "optimal" or None
        The number of hidden units p of the quadratic network; None is full width. "optimal" is the
        narrowest whose risk is the least, to the accuracy of 1e-6.

    Returns
    -------
    Solution
        Its fields have the shape that the arguments broadcast to.

    Notes
    -----
    At λ = 0 the diagonal network's risk and δ are `inf` at n_eff = d if there is noise; with no noise they
    are exactly 0 once the target is recovered. The slopes there are those at λ = 1e-280; at n_eff = d itself,
    the diagonal network's `slope` is infinite.

    Examples
    --------
    >>> import phasescope as ps
    >>> point = ps.solve(ps.Problem("quadratic"), n_eff=100, weight_decay=0.1)
    >>> point.phase, round(point.risk, 3)
    ('VIa', 0.116)
    """
    return Solution(*solution_fields(problem, *tuned_points(problem, n_eff, weight_decay, width)))


def optimal(problem: Problem, n_eff: ArrayLike, width: ArrayLike | str | None = None) -> Solution:
    """The solution at the weight decay that gives the least risk: `solve` with `weight_decay="optimal"`.

    Its cutoff b minimises R(δ, b) at the solution's δ. That λ reaches the Bayes rate (Defilippis et al.,
    section 2.1).

    Parameters
    ----------
    problem, n_eff, width
        As in `solve`.

    Returns
    -------
    Solution
        Its `weight_decay` is 0 where any penalty does harm, as for a quadratic network that has learned every
        value. Where nothing beats predicting zero, it is a λ that is large enough to do so.

    Examples
    --------
    >>> import phasescope as ps
    >>> round(ps.optimal(ps.Problem("quadratic"), n_eff=100).weight_decay, 2)
    0.83
    """
    return solve(problem, n_eff, OPTIMAL, width)


def pruned_risk(
    problem: Problem, n_eff: ArrayLike, weight_decay: ArrayLike | str, width: ArrayLike | str | None = None
) -> FloatOrArray:
    """The risk of a quadratic network whose bulk is cut off after training: R(δ, max(b, 2δ)).

    This is the pruning of Defilippis et al., section 2.3. At a finite d it helps only near the peak.

    Parameters
    ----------
    problem, n_eff, weight_decay, width
        As in `solve`.

    Returns
    -------
    float or array

    Examples
    --------
    >>> import phasescope as ps
    >>> round(ps.pruned_risk(ps.Problem("quadratic"), n_eff=29, weight_decay=0), 2)
    0.7
    """
    points, shape = tuned_points(problem, n_eff, weight_decay, width)
    pruning: Pruning = problem.model.require("pruning")
    out = evolve(problem, points)
    risk, delta = out[rows.RISK], out[rows.DELTA]
    bulk = out[rows.CUTOFF] < pruning.EDGE * delta
    # By this noise the pruned risk is at its limit. With more, the rounding of δ would swamp the target.
    delta = np.minimum(delta[bulk], 1e5 * problem.target.at(1))
    risk[bulk] = denoised(problem, delta, pruning.EDGE * delta, points[2, bulk])[0]
    return plain(risk.reshape(shape))


def solution_fields(problem: Problem, points: Floats, shape: tuple[int, ...]) -> list[Any]:
    """The fields of the `Solution` at points that have been checked."""
    out = evolve(problem, points)
    found = classify(problem, points, out)
    take_limit(points, out)
    columns = (
        points[0],
        points[1],
        out[rows.RISK],
        out[rows.DELTA],
        out[rows.CUTOFF],
        _NAMES[found.phase],
        out[rows.SLOPE],
        out[rows.RISK_DECAY],
        found.learned,
        out[rows.RESIDUAL],
        points[2].astype(np.int64),
        found.width_limited,
        found.qualitative,
    )
    return [*(column.reshape(shape) if shape else column.item() for column in columns), problem]
