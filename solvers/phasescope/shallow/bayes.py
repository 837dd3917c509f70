"""The Bayes risk: the first state equation alone, with the best denoiser.

a·δ² = Δ + κ·mmse(δ) is explicit in δ, so a table of mmse gives the curve for any Δ.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from phasescope.evolution.settings import N_EFF
from phasescope.results import plain
from phasescope.settings import Floats
from phasescope.shallow.evolution import kappa
from phasescope.shallow.mmse import STACK, diagonal_mmse, quadratic_mmse
from phasescope.shallow.nodes import workspace
from phasescope.shallow.problem import Problem
from phasescope.shallow.target import Target

_STENCIL = 6  # the points that each piece of the table is drawn through
_FAINT_NOISE = 1e-4  # below this the risk is more sensitive to mmse, and gets a table of its own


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


def _tabulate(target: Target, network: str, noise: float, rough: bool) -> _Table:
    """A table that is good for this noise and any larger one. A rough one is halved only once."""
    values, work, quadratic = target.values, workspace(target), network == "quadratic"
    limit = target.rank / target.d
    if quadratic and target.gamma is not None:
        limit = 1 - 1 / target.d
    elif quadratic:  # each group of tied values keeps its own rotations
        groups = np.diff(np.flatnonzero(values[1:] != values[:-1]), prepend=-1, append=target.d - 1)
        limit = 1 - float(groups @ groups) / target.d**2

    accuracy = 1e-6 if noise and target.d > 200 else 2e-7  # a finer one costs little at small d
    accuracy = 1e-4 if rough else accuracy

    def measure(positions: Floats) -> Floats:
        error = np.empty(positions.size)
        if quadratic:
            quadratic_mmse(work, np.exp(positions), limit, accuracy, np.empty(STACK), error)
        else:
            diagonal_mmse(work, np.exp(positions), error)
        return np.log(error / np.maximum(limit - error, 1e-14))

    # Go down from far above the spectrum, until mmse is within 1e-6 of its limit or δ is out of reach.
    top = math.log(values[0] - (values[-1] if quadratic else 0)) + (5 if quadratic else 9)
    bottom = math.log(noise * target.d / (4 * N_EFF.high)) / 2 - 2 if noise else top - 320
    knots, odds = np.empty(0), np.empty(0)
    while knots.size < 8 or (odds[0] < 13.8 and knots[0] > bottom):
        more = top - knots.size - np.array([1.0, 0.0])
        knots, odds = np.concatenate([more, knots]), np.concatenate([measure(more), odds])

    # Halve the pieces until their middles are as expected. The halved table is 4 to 60 times better still.
    table, split = _interpolate(limit, knots, odds), np.ones(knots.size - 1, np.bool_)
    tolerance, narrowest = (1e-4, 0.05 * target.d ** (-1 / 3)) if quadratic else (2e-7, 0.01)
    while split.any():
        widths = np.diff(table.knots)[split] / 2
        middles = table.knots[:-1][split] + widths
        found, (expected, slope) = measure(middles), table.at(middles)
        miss = abs(found - expected)
        if quadratic:
            miss = np.maximum(miss, _hidden_kinks(values, middles, widths))
        # The error in ln R is larger the more of δ comes from the risk itself. R = 0 is out of its reach.
        own = 1 / (1 + noise * np.exp(-2 * middles) * (1 + np.exp(-found)) / 2)
        gain = np.minimum(1, 30 / (1 + np.exp(found))) / np.maximum(1 - own * (1 + slope / 2), 0.05)
        poor = np.zeros_like(split)
        poor[split] = (miss * gain > tolerance) & (not rough)
        poor = (np.convolve(poor, [1, 1, 1], "same") > 0) & split
        after = np.flatnonzero(split) + 1
        table = _interpolate(
            limit, np.insert(table.knots, after, middles), np.insert(table.odds, after, found)
        )
        # A piece is also halved if it is far wider than a neighbour, which would magnify that one's errors.
        widths = np.diff(table.knots)
        beside = np.minimum(np.append(widths[1:], np.inf), np.append(np.inf, widths[:-1]))
        split = (np.repeat(poor, 1 + split) & (widths > narrowest)) | (widths > 3 * beside)
    return table


def _hidden_kinks(values: Floats, middles: Floats, width: Floats) -> Floats:
    """The error that each piece of the table may hide, even if its middle happens to be right.

    The quadratic mmse bends sharply near δ = s_k, where the k-th value sinks into the bulk. The bend is a
    share 1/k of the whole, and is rounded over a width of about (k/d)^(1/3) in ln δ.
    """
    above, below = (
        values.size - np.searchsorted(values[::-1], np.exp(middles + side * width)) for side in (1.5, -1)
    )
    inside, rank = below - above, above + 1
    sharp = (inside > 0) & (width > 0.25 * (rank / values.size) ** (1 / 3))
    return np.where(sharp, 0.2 * (2 * width / np.maximum(inside, 1)) ** 2 / rank, 0.0)


def bayes_risk(problem: Problem, n_eff: ArrayLike, *, rough: bool = False) -> Any:
    """The least risk that any method can reach with these data.

    It knows each weight's variance (diagonal), or the target's eigenvalues but not its eigenvectors
    (quadratic). With no noise it is exactly 0 once n reaches the number of unknowns.

    `rough` is for pictures in motion: a new quadratic target takes a tenth of the time, and is good to a few
    percent.
    """
    samples = N_EFF.check_array(n_eff)
    target, factor, noise = problem.target, kappa(problem), problem.noise
    if problem.network == "quadratic" and target.values[0] == target.values[-1]:
        return plain(np.zeros_like(samples))  # a multiple of the identity has nothing left to learn
    key = (problem.network, _FAINT_NOISE if noise >= _FAINT_NOISE else 0.0, rough and factor == 2)
    if key not in target.tables:
        target.tables[key] = _tabulate(target, *key)
    table: _Table = target.tables[key]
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
