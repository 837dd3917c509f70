"""Two questions about cost: how much data a risk needs, and how to spend a budget of compute."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import ArrayLike

from phasescope.evolution.landmarks import landmarks
from phasescope.evolution.points import Request, request, stacked
from phasescope.evolution.problem import Problem
from phasescope.evolution.settings import COMPUTE, N_EFF, OPTIMAL, RISK
from phasescope.evolution.solution import Solution, solution_fields
from phasescope.evolution.tuning import best_widths, least_risks, risks, tune
from phasescope.results import FloatOrArray, plain
from phasescope.settings import Floats, Refusal, number_text

_SCAN = np.geomspace(N_EFF.low, N_EFF.high, 161)
_AROUND_PEAK = np.array([0.8, 0.9, 0.97, 1, 1.03, 1.1, 1.25])


@dataclass(frozen=True, repr=False, eq=False)
class SamplesNeeded(NDArrayOperatorsMixin, Solution):
    """The `Solution` at the n_eff that is needed. Used as a number, it is that n_eff."""

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self.n_eff, dtype)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        numbers = (each.n_eff if isinstance(each, SamplesNeeded) else each for each in inputs)
        return getattr(ufunc, method)(*numbers, **options)

    def __float__(self) -> float:
        return float(self.n_eff)

    def __format__(self, spec: str) -> str:
        return format(self.n_eff, spec) if spec else repr(self)


def samples_needed(
    problem: Problem,
    risk: ArrayLike,
    weight_decay: ArrayLike | str = OPTIMAL,
    width: ArrayLike | str | None = None,
) -> SamplesNeeded:
    """The least n_eff from which on the risk stays at or below `risk`.

    The risk is not monotone: it can dip below the goal and rise again towards the interpolation peak
    (Defilippis et al., section 2.1). The answer is then on the far side of the peak.

    Parameters
    ----------
    problem : Problem
    risk : float or array
        The goal. One that no amount of data reaches, as in too narrow a network, is refused.
    weight_decay, width
        As in `solve`. By default λ is tuned at each n_eff.

    Returns
    -------
    SamplesNeeded
        The solution there, with its `n_eff` and `weight_decay`. A goal that is always met gives 0.01, the
        least n_eff.

    Examples
    --------
    >>> import phasescope as ps
    >>> needed = ps.samples_needed(ps.Problem("quadratic"), risk=0.01)
    >>> round(needed.n_eff), round(needed.weight_decay, 1)
    (1298, 0.3)
    """
    asked = request(problem, 1.0, weight_decay, width)
    decays, widths = (row.reshape(asked.shape) for row in asked.points[1:])
    points, shape = stacked((RISK.check_array(risk), decays, widths), "risk, weight_decay and width")
    goals = points[0].copy()
    for decay, units in np.unique(points[1:], axis=1).T:
        same = (points[1] == decay) & (points[2] == units)
        points[0, same] = _last_crossings(problem, asked, decay, units, goals[same])
    return SamplesNeeded(*solution_fields(problem, tune(problem, asked._replace(points=points)), shape))


def _last_crossings(problem: Problem, asked: Request, decay: float, width: float, goals: Floats) -> Floats:
    def risk_at(n_eff: Floats) -> Floats:
        points, shape = stacked((n_eff, decay, width), "")
        return risks(problem, *tune(problem, asked._replace(points=points))).reshape(shape)

    # Scan all n_eff, and close in on each local maximum, whose top the scan may have stepped over.
    n_eff = _SCAN
    if problem.model.has("phases"):
        peak = landmarks(problem, width).threshold * _AROUND_PEAK
        n_eff = np.union1d(n_eff, np.clip(peak, N_EFF.low, N_EFF.high))
    found = risk_at(n_eff)
    for _ in range(4):
        tops = 1 + np.flatnonzero((found[1:-1] > found[:-2] * (1 + 1e-9)) & (found[1:-1] >= found[2:]))
        more = np.geomspace(n_eff[tops - 1], n_eff[tops + 1], 14)[1:-1].ravel()
        n_eff, order = np.unique(np.append(n_eff, more), return_index=True)
        found = np.append(found, risk_at(more))[order]
    if goals.min() < found[-1]:
        limit = f"at least {found[-1]:.6g}, which is left at n_eff = {number_text(N_EFF.high)}"
        raise RISK.refusal(limit, goals.min())

    worst_from_here = np.maximum.accumulate(found[::-1])[::-1]
    first_met = np.searchsorted(-worst_from_here, -goals)
    ends = np.array([np.maximum(first_met - 1, 0), first_met])
    return _narrow_down(risk_at, goals, n_eff[ends], found[ends])


def _narrow_down(risk_at: Callable[[Floats], Floats], goals: Floats, ends: Floats, found: Floats) -> Floats:
    """The upper ends of brackets on n_eff, once they are tight. Each column of `found` straddles its goal.

    Each round tries both sides of where a power law would meet the goal, which squares the bracket's size,
    and the middle, which at least halves it.
    """
    while (wide := np.flatnonzero(ends[1] > ends[0] * (1 + 3e-10))).size:
        (low, high), (above, below), goal = ends[:, wide], found[:, wide], goals[wide]
        size = np.log(high / low)
        with np.errstate(all="ignore"):  # the risk can be 0 or infinite
            guess = np.nan_to_num(np.log(above / goal) / np.log(above / below), nan=0.5)
        margin = np.maximum(size / 2, 1e-10 / size)
        shares = np.sort(np.clip([guess - margin, guess + margin, np.full(wide.size, 0.5)], 0, 1), axis=0)
        trials = np.vstack([low, np.minimum(low * np.exp(shares * size), high), high])
        results = np.vstack([above, risk_at(trials[1:-1]), below])
        last = 3 - (results[3::-1] > goal).argmax(axis=0)  # the last trial that misses the goal
        kept = np.array([last, last + 1]), np.arange(wide.size)
        ends[:, wide], found[:, wide] = trials[kept], results[kept]
    return ends[1]


@dataclass(frozen=True, repr=False)
class Frontier(Solution):
    """The `Solution` at the best split of each budget, `compute` = n·p·d."""

    compute: FloatOrArray

    def _hidden(self) -> tuple[str, ...]:
        return ()


def frontier(problem: Problem, compute: ArrayLike, weight_decay: ArrayLike | str = OPTIMAL) -> Frontier:
    """The split of a budget between samples and width that gives the least risk.

    One pass of n samples through p hidden units costs C = n·p·d. At large d, with noise, the best split is
    n_eff ≍ C^(2γ/(2γ+1)) and p ≍ C^(1/(2γ+1)), and it gives R ≍ C^(−(2γ−1)/(2γ+1)). The state evolution of
    narrow networks is that of Girardin et al., arXiv 2606.28242.

    Parameters
    ----------
    problem : Problem
        Its network must have a width.
    compute : float or array
        C, at least d²/100: that pays for one unit at the least n_eff.
    weight_decay : float, array or "optimal"

    Returns
    -------
    Frontier
        The solution at each best `n_eff` and `width`, with its `weight_decay` and `risk`.

    Examples
    --------
    >>> import phasescope as ps
    >>> best = ps.frontier(ps.Problem("quadratic"), compute=1e7)
    >>> best.width, round(best.n_eff)
    (10, 100)
    """
    asked = request(problem, 1.0, weight_decay, OPTIMAL)
    decays = asked.points[1].reshape(asked.shape)
    (budgets, decays), shape = stacked((COMPUTE.check_array(compute), decays), "compute and weight_decay")
    area = problem.d * problem.samples(1)
    product = budgets / area  # n_eff·p
    outside = (product < N_EFF.low) | (product > N_EFF.high * problem.d)
    if outside.any():
        low, high = (f"{limit * area:.6g}" for limit in (N_EFF.low, N_EFF.high * problem.d))
        raise Refusal(f"compute must be from {low} to {high} at d = {problem.d}; got {budgets[outside][0]:g}")
    fixed = None if asked.best_decay else decays[:, None]
    widths = best_widths(
        lambda widths: least_risks(problem, product[:, None] / widths, fixed, widths),
        np.ceil(product / N_EFF.high),
        np.clip(np.floor(product / N_EFF.low), 1, problem.d),
    )
    chosen = asked._replace(points=np.array([product / widths, decays, widths]), best_width=False)
    fields = solution_fields(problem, tune(problem, chosen), shape)
    return Frontier(*fields, plain(budgets.reshape(shape)))  # type: ignore[call-arg]
