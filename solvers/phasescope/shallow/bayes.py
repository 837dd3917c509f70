"""The Bayes risk: the first state equation alone, with the best denoiser.

a·δ² = Δ + κ·mmse(δ) is explicit in δ, so one table of mmse serves every Δ and n.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from phasescope.results import plain
from phasescope.settings import Floats
from phasescope.shallow.evolution import kappa
from phasescope.shallow.mmse import STACK, diagonal_mmse, quadratic_mmse
from phasescope.shallow.nodes import workspace
from phasescope.shallow.problem import Problem
from phasescope.shallow.settings import N_EFF
from phasescope.shallow.target import Target

_STENCIL = 6  # the points that each piece of the table is drawn through


class _Table(NamedTuple):
    """mmse/δ² = limit/(1 + e^(−odds)), with the odds a polynomial in ln δ on each piece.

    Past either end the odds are a line of slope −2, as mmse tends to a constant or to limit·δ².
    """

    limit: float
    knots: Floats
    odds: Floats
    centres: Floats
    coefficients: Floats  # of Newton's form about the centres, one column for each piece

    def at(self, position: Floats) -> tuple[Floats, Floats]:
        """The odds and their slope."""
        inside = np.clip(position, self.knots[0], self.knots[-1])
        piece = np.searchsorted(self.knots[1:-1], inside)
        steps, coefficients = inside - self.centres[:, piece], self.coefficients[:, piece]
        odds, slope = coefficients[-1], np.zeros_like(inside)
        for k in range(_STENCIL - 2, -1, -1):
            odds, slope = odds * steps[k] + coefficients[k], slope * steps[k] + odds
        return odds - 2 * (position - inside), np.where(position == inside, slope, -2.0)


def _interpolate(limit: float, knots: Floats, odds: Floats) -> _Table:
    first = np.clip(np.arange(knots.size - 1) - (_STENCIL // 2 - 1), 0, knots.size - _STENCIL)
    stencils = first + np.arange(_STENCIL)[:, None]
    centres, coefficients = knots[stencils], odds[stencils]
    for k in range(1, _STENCIL):
        coefficients[k:] = (coefficients[k:] - coefficients[k - 1 : -1]) / (centres[k:] - centres[:-k])
    return _Table(limit, knots, odds, centres, coefficients)


def _tabulate(target: Target, network: str) -> _Table:
    values, work, quadratic = target.values, workspace(target), network == "quadratic"
    limit = target.rank / target.d
    if quadratic:  # each group of tied values keeps its own rotations
        groups = np.diff(np.flatnonzero(values[1:] != values[:-1]), prepend=-1, append=target.d - 1)
        limit = 1 - float(groups @ groups) / target.d**2

    def measure(positions: Floats) -> Floats:
        error = np.empty(positions.size)
        if quadratic:
            quadratic_mmse(work, np.exp(positions), limit, np.empty(STACK), error)
        else:
            diagonal_mmse(work, np.exp(positions), error)
        return np.log(error / np.maximum(limit - error, 1e-14))

    # Go down from far above the spectrum until mmse is within 1e-6 of its limit, then halve where needed.
    top = math.log(values[0] - (values[-1] if quadratic else 0)) + (5 if quadratic else 9)
    knots, odds = np.empty(0), np.empty(0)
    while knots.size < 8 or (odds[0] < 13.8 and knots.size < 320):
        more = top - knots.size - np.array([1.0, 0.0])
        knots, odds = np.concatenate([more, knots]), np.concatenate([measure(more), odds])
    table, middles = _interpolate(limit, knots, odds), (knots[1:] + knots[:-1]) / 2
    for width in 0.5 ** np.arange(1, 9):
        found = measure(middles)
        # The error in ln mmse is that in the odds times 1 − mmse/(limit·δ²).
        miss = abs(found - table.at(middles)[0]) * np.minimum(1, 30 / (1 + np.exp(found)))
        order = np.argsort(np.concatenate([table.knots, middles]))
        knots, odds = np.concatenate([table.knots, middles]), np.concatenate([table.odds, found])
        table = _interpolate(limit, knots[order], odds[order])
        rough = middles[miss > (4e-5 if quadratic else 1e-7)]
        middles = np.concatenate([rough - width / 2, rough + width / 2])
        if not middles.size:
            break
    return table


def bayes_risk(problem: Problem, n_eff: ArrayLike) -> Any:
    """The least risk that any method can reach with these data.

    It knows each weight's variance (diagonal), or the target's eigenvalues but not its eigenvectors
    (quadratic). With no noise it is exactly 0 once n reaches the number of unknowns.
    """
    samples = N_EFF.check_array(n_eff)
    target, factor, noise = problem.target, kappa(problem), problem.noise
    if problem.network == "quadratic" and target.values[0] == target.values[-1]:
        return plain(np.zeros_like(samples))  # a multiple of the identity has nothing left to learn
    if problem.network not in target.tables:
        target.tables[problem.network] = _tabulate(target, problem.network)
    table: _Table = target.tables[problem.network]
    a, full = factor**2 * samples.ravel() / problem.d, factor * table.limit

    if noise == 0:
        solved = a < full * (1 - 1e-15)
        goal = np.log(a[solved] / (full - a[solved]))
        ends = np.array([table.knots[0] - 400, table.knots[-1] + 400])
        knots = np.concatenate([ends[:1], table.knots, ends[1:]])
        position = np.interp(-goal, -table.at(knots)[0], knots)
        for _ in range(5):
            odds, slope = table.at(position)
            position -= np.clip((odds - goal) / np.minimum(slope, -1e-9), -0.5, 0.5)
        risk = np.zeros_like(a)
        risk[solved] = a[solved] / factor * np.exp(2 * position)
        return plain(risk.reshape(samples.shape))

    # Newton's method on ln(Δ/δ² + κ·mmse/δ²) = ln a, which falls with δ, inside a bracket.
    low = (math.log(noise) - np.log(a)) / 2
    high = (math.log(noise + factor * problem.power) - np.log(a)) / 2 + 1e-3
    curve = np.logaddexp(math.log(noise) - 2 * table.knots, math.log(full) - np.logaddexp(0, -table.odds))
    position = np.clip(np.interp(-np.log(a), -curve, table.knots), low, high)
    for _ in range(100):
        odds, slope = table.at(position)
        share, pull = np.exp(-np.logaddexp(0, -odds)), np.exp(math.log(noise) - 2 * position)
        rest = np.exp(-np.logaddexp(0, odds))
        surplus = pull + np.where(odds > 0, (full - a) - full * rest, full * share - a)
        error = np.log1p(np.maximum(surplus / a, -1 + 1e-15))
        low, high = np.where(error > 0, position, low), np.where(error > 0, high, position)
        step = error * (pull + full * share) / np.maximum(2 * pull - full * share * rest * slope, 1e-300)
        if np.all(np.minimum(abs(step), high - low) < 1e-11):
            break
        guess = position + step
        position = np.where((low <= guess) & (guess <= high), guess, (low + high) / 2)
    return plain((table.limit * share * np.exp(2 * position)).reshape(samples.shape))
