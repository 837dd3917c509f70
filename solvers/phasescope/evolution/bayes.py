"""The Bayes risk: the first state equation alone, with the best denoiser.

a·δ² = Δ + κ·mmse(δ) is explicit in δ, so a table of mmse gives the curve for any Δ.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from phasescope.evolution.problem import Problem
from phasescope.evolution.settings import N_EFF
from phasescope.networks.capabilities import Bayes, LeastError
from phasescope.results import FloatOrArray, plain
from phasescope.settings import Floats

_STENCIL = 6  # the points that each piece of the table is drawn through
_FAINT_NOISE = 1e-4  # below this the risk is more sensitive to mmse, and gets a table of its own


class _Spline(NamedTuple):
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


def _interpolate(limit: float, knots: Floats, odds: Floats) -> _Spline:
    first = np.clip(np.arange(knots.size - 1) - (_STENCIL // 2 - 1), 0, knots.size - _STENCIL)
    stencils = first + np.arange(_STENCIL)[:, None]
    centres, coefficients = knots[stencils], odds[stencils]
    for k in range(1, _STENCIL):
        coefficients[k:] = (coefficients[k:] - coefficients[k - 1 : -1]) / (centres[k:] - centres[:-k])
    return _Spline(limit, knots, odds, centres, coefficients)


def _tabulate(least: LeastError, d: int, noise: float, rough: bool) -> _Spline:
    """A table that is good for this noise and any larger one. A rough one is halved only once."""
    limit, top = least.limit, least.top

    def measure(positions: Floats) -> Floats:
        error = least.at(np.exp(positions))
        return np.log(error / np.maximum(limit - error, 1e-14))

    # Go down from far above the spectrum, until mmse is within 1e-6 of its limit or δ is out of reach.
    bottom = math.log(noise * d / (4 * N_EFF.high)) / 2 - 2 if noise else top - 320
    knots, odds = np.empty(0), np.empty(0)
    while knots.size < 8 or (odds[0] < 13.8 and knots[0] > bottom):
        more = top - knots.size - np.array([1.0, 0.0])
        knots, odds = np.concatenate([more, knots]), np.concatenate([measure(more), odds])

    # Halve the pieces until their middles are as expected. The halved table is 4 to 60 times better still.
    table, split = _interpolate(limit, knots, odds), np.ones(knots.size - 1, np.bool_)
    while split.any():
        widths = np.diff(table.knots)[split] / 2
        middles = table.knots[:-1][split] + widths
        found, (expected, slope) = measure(middles), table.at(middles)
        miss = np.maximum(abs(found - expected), least.hidden(middles, widths))
        # The error in ln R is larger the more of δ comes from the risk itself. R = 0 is out of its reach.
        own = 1 / (1 + noise * np.exp(-2 * middles) * (1 + np.exp(-found)) / 2)
        gain = np.minimum(1, 30 / (1 + np.exp(found))) / np.maximum(1 - own * (1 + slope / 2), 0.05)
        poor = np.zeros_like(split)
        poor[split] = (miss * gain > least.tolerance) & (not rough)
        poor = (np.convolve(poor, [1, 1, 1], "same") > 0) & split
        after = np.flatnonzero(split) + 1
        table = _interpolate(
            limit, np.insert(table.knots, after, middles), np.insert(table.odds, after, found)
        )
        # A piece is also halved if it is far wider than a neighbour, which would magnify that one's errors.
        widths = np.diff(table.knots)
        beside = np.minimum(np.append(widths[1:], np.inf), np.append(np.inf, widths[:-1]))
        split = (np.repeat(poor, 1 + split) & (widths > least.narrowest)) | (widths > 3 * beside)
    return table


def _table(problem: Problem, rough: bool) -> _Spline | None:
    """The table for this problem, or None if there is nothing to learn. It is cached with the target."""
    bayes: Bayes = problem.model.require("bayes")
    noise, rough = _FAINT_NOISE if problem.noise >= _FAINT_NOISE else 0.0, rough and bayes.COSTLY

    def build() -> _Spline | None:
        least = bayes.least_error(problem.target, noise == 0, rough)
        return None if least is None else _tabulate(least, problem.d, noise, rough)

    return problem.target.cached(("bayes", problem.model, noise, rough), build)


def bayes_risk(problem: Problem, n_eff: ArrayLike, *, rough: bool = False) -> FloatOrArray:
    """The least risk that any method can reach with these data.

    It is mmse(δ) at the root of a·δ² = Δ + κ·mmse(δ), where mmse is the error of the posterior mean
    (Defilippis et al., equations 33, 34 and 36). That estimate knows each weight's variance (diagonal), or
    the target's eigenvalues but not its eigenvectors (quadratic). With no noise the risk is exactly 0 once n
    reaches the number of unknowns.

    Parameters
    ----------
    problem : Problem
    n_eff : float or array
    rough : bool
        For pictures in motion: a new quadratic target is 5 to 10 times quicker, with errors of 1 to 10 %.

    Returns
    -------
    float or array
        The risk, in the shape of `n_eff`.

    Examples
    --------
    >>> import phasescope as ps
    >>> round(ps.bayes_risk(ps.Problem("diagonal"), n_eff=100), 3)
    0.11
    """
    samples, table = N_EFF.check_array(n_eff), _table(problem, rough)
    if table is None:
        return plain(np.zeros_like(samples))
    factor, noise = problem.model.kappa, problem.noise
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
