"""Which root of the state equations is meant, where a narrow network has several.

Near the peak, the first equation can have three stable roots in δ, and an unstable one far above them. We
take the largest stable one. Where the width binds, R and D are polynomials in b, so one table over δ shows
the sign of that equation for every n_eff, λ and Δ, and gives the solver a bracket around the right root.
"""

import math
from functools import partial
from typing import Any

import numpy as np

from phasescope.evolution.problem import Problem
from phasescope.evolution.solver.points import denoise_fields
from phasescope.networks.denoised import Denoised
from phasescope.numerics.compilation import inline, kernel
from phasescope.settings import Floats

_MOST_SAMPLES = 10  # per hidden unit. Past this n_eff, which is 3 to 10 times the peak's, there is one root.
_STEP = 0.05  # of the table, in ln δ

_DELTA = len(Denoised._fields)  # a row of the table holds the denoiser at b = 0, and then its δ
_RISK, _FREEDOM, _FLOOR, _RISK_B, _FREEDOM_B, _BEND = map(
    Denoised._fields.index, ("risk", "freedom", "floor", "risk_b", "freedom_b", "bend")
)


def root_bounds(problem: Problem, denoiser: Any, points: Floats, at_threshold: bool) -> Floats:
    """For each point, δ below and above its root, as two rows; 0 and inf where there is no such bound."""
    bounds = np.repeat([[0.0], [np.inf]], points.shape[1], axis=1)
    doubtful = (points[2] < problem.d) & ((points[0] < _MOST_SAMPLES * points[2]) | at_threshold)
    for width in np.unique(points[2, doubtful]).tolist():
        table = problem.target.cached(("roots", denoiser, width), partial(_table, problem, denoiser, width))
        _bracket(table, problem.noise, problem.d, width, at_threshold, points, doubtful, bounds)
    return bounds


def _table(problem: Problem, denoiser: Any, width: float) -> Floats:
    """The equation bends wherever a kept value sinks into the noise, so the steps are fine around those."""
    target = problem.target
    largest = target.at(1)
    smallest = max(target.at(min(width, target.rank)), 1e-30 * largest)
    most = 200 if width <= 50 else 50  # each bend is a share 1/width of the whole
    steps = min(math.ceil(math.log(8 * largest / smallest) / _STEP), most)
    top = 1e4 * (largest + 100 * math.sqrt(target.d))  # far above what the most noise, 10⁴, gives
    coarse = np.exp(np.arange(math.log(3 * largest), math.log(top), 0.4))
    deltas = np.concatenate([np.geomspace(smallest / 4, 2 * largest, steps), coarse])
    return np.column_stack([denoise_fields(denoiser, target, deltas, 0.0, width), deltas])


@inline
def _excess(row: Floats, noise: float, a: float, decay: float, at_threshold: bool) -> float:
    """a − (Δ + 2R)/δ² once the second equation holds. It is NaN if the width does not bind there."""
    delta, b, fall = row[_DELTA], 0.0, -row[_FREEDOM_B]
    if at_threshold:
        a = row[_FREEDOM]
    else:  # λ/δ = b·(a − D(0) + fall·b), in units where δ = 1
        base = a - row[_FREEDOM]
        radical = math.sqrt(base * base + 4 * fall * decay / delta)
        b = 2 * decay / delta / (base + radical) if base > 0 else (radical - base) / (2 * fall)
    if not 0 <= b * delta < row[_FLOOR]:
        return math.nan
    return a - noise / delta / delta - 2 * (row[_RISK] + b * (row[_RISK_B] + b * row[_BEND] / 2))


@kernel
def _bracket(
    table: Floats,
    noise: float,
    d: int,
    width: float,
    at_threshold: bool,
    points: Floats,
    wanted: Any,
    out: Floats,
) -> None:
    """Go down the table, past the unstable root if there is one, until the excess turns negative."""
    for i in range(points.shape[1]):
        if not wanted[i] or points[2, i] != width:
            continue
        above_unstable_root = True
        for k in range(len(table) - 1, -1, -1):
            negative = _excess(table[k], noise, 4 * points[0, i] / d, points[1, i], at_threshold) < 0
            if above_unstable_root:
                above_unstable_root = negative
                if k < len(table) - 1:
                    out[1, i] = table[k, _DELTA]
            elif negative:
                out[0, i] = table[k, _DELTA]
                break
        if above_unstable_root:  # the excess is never positive, so any root lies above the table
            out[0, i], out[1, i] = table[-1, _DELTA], math.inf
