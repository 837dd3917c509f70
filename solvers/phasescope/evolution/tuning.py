"""The weight decay and the width that give the least risk."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from phasescope.evolution.points import Request, request
from phasescope.evolution.problem import Problem
from phasescope.evolution.settings import WEIGHT_DECAY
from phasescope.evolution.solver.equations import BEST
from phasescope.evolution.solver.fixed_point import DECAY, RISK
from phasescope.evolution.solver.points import evolve, take_limit
from phasescope.settings import Floats

_NEARBY = np.array([1, 0, 0.6, 0.8, 1.25, 1.6])  # factors on a locally best λ, where a better one may lie
_WIDTH_STEP = 1.4  # between the widths of the first scan
_EVERY_WIDTH = 7  # how many of the narrowest widths that scan tries one by one
_TIE = 2e-7  # risks this close are equal, as far as the quadrature can tell


def tuned_points(
    problem: Problem, n_eff: ArrayLike, weight_decay: ArrayLike | str, width: ArrayLike | str | None = None
) -> tuple[Floats, tuple[int, ...]]:
    """The checked points of a public call, with each "optimal" found, and their shape."""
    asked = request(problem, n_eff, weight_decay, width)
    return tune(problem, asked), asked.shape


def tune(problem: Problem, asked: Request) -> Floats:
    """The request's points, with the best λ and width filled in where it asks for them."""
    points = asked.points
    if asked.best_width:
        n_eff, decays = points[:2, :, None]
        least, most = np.ones(len(n_eff)), np.full(len(n_eff), problem.d)
        points[2] = best_widths(
            lambda widths: least_risks(problem, n_eff, None if asked.best_decay else decays, widths),
            least,
            most,
        )
    if asked.best_decay:
        points[1] = _best_decays(problem, points[0], points[2])
    return points


def risks(problem: Problem, n_eff: Floats, decays: Floats, widths: Floats) -> Floats:
    """The risk alone, for checked arrays that broadcast."""
    points = np.array(np.broadcast_arrays(n_eff, np.minimum(decays, WEIGHT_DECAY.high), widths))
    flat = points.reshape(3, -1)
    out = evolve(problem, flat)
    take_limit(flat, out)
    return out[RISK].reshape(points.shape[1:])


def least_risks(problem: Problem, n_eff: Floats, decays: Floats | None, widths: Floats) -> Floats:
    """`risks`, where None stands for the λ that is locally best."""
    if decays is None:
        n_eff, widths = np.broadcast_arrays(n_eff, widths)
        decays = _local_best(problem, n_eff.ravel(), widths.ravel()).reshape(n_eff.shape)
    return risks(problem, n_eff, decays, widths)


def _local_best(problem: Problem, n_eff: Floats, widths: Floats) -> Floats:
    """The λ whose cutoff b minimises R at the solution's δ, or 0 if that λ is negative."""
    points = np.array([n_eff, np.zeros_like(n_eff), widths])
    decays = np.clip(evolve(problem, points, BEST)[DECAY], 0, WEIGHT_DECAY.high)
    decays[decays < 1e-200] = 0.0
    # A target this faint puts the best cutoff within rounding of the bulk's edge, so the cutoff goes past it.
    decays[problem.power * n_eff < 1e-20 * problem.noise * problem.d] *= 2
    return decays


def _best_decays(problem: Problem, n_eff: Floats, widths: Floats) -> Floats:
    """The locally best λ, unless one beside it is better still, as the 1/d term of a matrix can make it."""
    decays = _local_best(problem, n_eff, widths)
    factors = _NEARBY[:2] if problem.model.single_minimum else _NEARBY
    found = risks(problem, n_eff, factors[:, None] * decays, widths)
    beaten = np.flatnonzero(found.min(axis=0) < found[0] * (1 - 1e-9))
    decays[beaten] *= factors[found[:, beaten].argmin(axis=0)]
    beaten = beaten[decays[beaten] > 0]
    for reach in 0.25 ** np.arange(1, 8 if beaten.size else 0):
        trials = np.exp(np.linspace(-reach, reach, 9))[:, None] * decays[beaten]
        best = risks(problem, n_eff[beaten], trials, widths[beaten]).argmin(axis=0)
        decays[beaten] = trials[best, np.arange(beaten.size)]
    return np.minimum(decays, WEIGHT_DECAY.high)


def best_widths(risk_at: Callable[[Floats], Floats], least: Floats, most: Floats) -> Floats:
    """For each case, the narrowest whole width from `least` to `most` that has the lowest risk.

    `risk_at` takes a row of widths for each case. A peak in the width can separate two minima, so a coarse
    scan comes first. The search then closes in on both the scan's first minimum and its lowest.
    """
    if not least.size:
        return least
    # One unit more can halve the risk of a very narrow network, so the first few widths are all tried.
    first_few = np.minimum(least[:, None] + np.arange(_EVERY_WIDTH + 1), most[:, None])
    steps = 2 + int(np.log((most / first_few[:, -1]).max()) / np.log(_WIDTH_STEP))
    scan = np.hstack([first_few[:, :-1], np.rint(np.geomspace(first_few[:, -1], most, steps, axis=1))])
    found = risk_at(scan)
    stops_falling = (np.diff(found, append=np.inf) > -_TIE * found) & (np.diff(scan, append=np.inf) > 0)
    first, lowest = stops_falling.argmax(axis=1), _first_lowest(found)
    starts = [lowest] if np.array_equal(_pick(scan, first), _pick(scan, lowest)) else [first, lowest]
    ends = [_close_in(risk_at, scan, found, start) for start in starts]
    widths, found = np.stack(ends, axis=-1)
    return _pick(widths, _first_lowest(found))


def _close_in(risk_at: Callable[[Floats], Floats], widths: Floats, found: Floats, best: np.ndarray) -> Floats:
    """The widths and risks at the minima beside these entries of a scan, as two rows."""
    while True:
        centre = _pick(widths, best)[:, None]
        low = np.where(widths < centre, widths, widths[:, :1]).max(axis=1, keepdims=True)
        high = np.where(widths > centre, widths, widths[:, -1:]).min(axis=1, keepdims=True)
        if np.maximum(centre - low, high - centre).max() <= 1:
            return np.array([centre[:, 0], _pick(found, best)])
        between = np.hstack([np.ceil((low + centre) / 2), np.floor((centre + high) / 2)])
        left, right = risk_at(between).T
        unknown = np.full(len(best), np.inf)  # the ends are known to be no better than the centre
        widths = np.column_stack([low, between[:, 0], centre, between[:, 1], high])
        found = np.column_stack([unknown, left, _pick(found, best), right, unknown])
        best = _first_lowest(found)


def _first_lowest(found: Floats) -> np.ndarray:
    return (found <= found.min(axis=1, keepdims=True) * (1 + _TIE)).argmax(axis=1)


def _pick(rows: Floats, columns: np.ndarray) -> Floats:
    return rows[np.arange(len(rows)), columns]
