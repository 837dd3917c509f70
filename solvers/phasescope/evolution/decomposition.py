"""The risk as underfitting, overfitting and approximation."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from phasescope.evolution.problem import Problem
from phasescope.evolution.solver.fixed_point import CUTOFF, DELTA, FLOOR, RISK
from phasescope.evolution.solver.points import evolve, take_limit
from phasescope.evolution.tuning import tuned_points
from phasescope.networks.capabilities import Parts
from phasescope.results import FloatOrArray, IntOrArray, Result, plain


@dataclass(frozen=True, repr=False)
class Decomposition(Result):
    """Three non-negative parts that add up to the risk.

    Attributes
    ----------
    underfitting
        The error of the target values that are not learned and meet a zero weight.
    overfitting
        The error of those that meet the surviving bulk.
    approximation
        The rest.
    """

    n_eff: FloatOrArray
    weight_decay: FloatOrArray
    underfitting: FloatOrArray
    overfitting: FloatOrArray
    approximation: FloatOrArray
    risk: FloatOrArray
    width: IntOrArray
    problem: Problem = field(repr=False)


def decompose(
    problem: Problem, n_eff: ArrayLike, weight_decay: ArrayLike | str, width: ArrayLike | str | None = None
) -> Decomposition:
    """Split the risk by what causes it, after Defilippis et al., section 2.3, but exactly at any d.

    R is the mean of (learned value − target value)² over pairs, weighted by the squared overlap of their
    directions. A target value is learned if it stands above the noise and survives. An infinite risk is all
    overfitting.

    Parameters
    ----------
    problem, n_eff, weight_decay, width
        As in `solve`.

    Returns
    -------
    Decomposition

    Examples
    --------
    >>> import phasescope as ps
    >>> parts = ps.decompose(ps.Problem("quadratic"), n_eff=40, weight_decay=0.001)
    >>> round(parts.overfitting / parts.risk, 3)
    0.346
    """
    points, shape = tuned_points(problem, n_eff, weight_decay, width)
    network: Parts = problem.model.require("parts")
    out = evolve(problem, points)
    parts = network.unlearned_errors(problem.target, out[DELTA], out[CUTOFF], out[FLOOR])
    take_limit(points, out)
    risk = out[RISK]
    # The quadratic network's first two parts leave out the 1/d term, so they can slightly exceed the risk.
    under = np.clip(parts[0], 0, risk)
    over = np.where(risk < np.inf, np.clip(parts[1], 0, risk - under), np.inf)
    rest = np.subtract(risk - under, over, out=np.zeros_like(risk), where=risk < np.inf)
    columns = (points[0], points[1], under, over, rest, risk, points[2].astype(np.int64))
    return Decomposition(*[plain(column.reshape(shape)) for column in columns], problem=problem)  # type: ignore[misc]
