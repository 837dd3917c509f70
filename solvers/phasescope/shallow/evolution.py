"""Running the state evolution on arrays of points."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from phasescope.evolution.settings import N_EFF, WEIGHT_DECAY
from phasescope.settings import Floats
from phasescope.shallow import fixed_point as rows
from phasescope.shallow.equations import GIVEN
from phasescope.shallow.fixed_point import TINY_DECAY, solve_points
from phasescope.shallow.nodes import workspace
from phasescope.shallow.problem import Problem

TOLERANCE = 2e-7  # on Newton's last step; the error left is of the order of its square
_LARGEST_RESIDUAL = 1e-6


def kappa(problem: Problem) -> float:
    """κ; a = κ²·n_eff/d."""
    return 2.0 if problem.network == "quadratic" else 1.0


def checked_points(n_eff: ArrayLike, weight_decay: ArrayLike) -> tuple[Floats, tuple[int, ...]]:
    """The points as the two rows of a new array, and the shape that they broadcast to."""
    samples, decays = N_EFF.check_array(n_eff), WEIGHT_DECAY.check_array(weight_decay)
    try:
        shape = np.broadcast(samples, decays).shape
    except ValueError:
        shapes = f"{samples.shape} and {decays.shape}"
        raise ValueError(f"n_eff and weight_decay must have shapes that broadcast; got {shapes}") from None
    points = np.empty((2, *shape))
    points[0], points[1] = samples, decays
    return points.reshape(2, -1), shape


def evolve(
    problem: Problem, points: Floats, goal: float = GIVEN, tolerance: float = TOLERANCE, ordered: bool = False
) -> Floats:
    """The rows of `fixed_point.solve_points` for these points, with λ raised to at least TINY_DECAY."""
    order = None if ordered else _tour(points)
    path = points if order is None else np.take(points, order, axis=1)
    out = np.zeros((rows.ROWS, points.shape[1]))
    solve_points(workspace(problem.target), kappa(problem), problem.noise, goal, tolerance, path, out)
    if order is not None:
        out[:, order] = out.copy()
    converged = (out[rows.RESIDUAL] <= max(tolerance, _LARGEST_RESIDUAL)) & (out[rows.RISK] >= 0)
    if not converged.all():
        n_eff, decay = points[:, np.argmin(converged)].tolist()
        raise RuntimeError(
            f"the state evolution of {problem} did not converge at n_eff={n_eff!r}, weight_decay={decay!r}; "
            "try a nearby point, and please report this one"
        )
    return out


def _tour(points: Floats) -> NDArray[np.intp] | None:
    """An order in which each point is close to the last, or None if the given order will do."""
    count = points.shape[1]
    if count < 16:
        return None
    sample = np.log(points[:, :16] + TINY_DECAY)
    if np.abs(sample[:, 1:] - sample[:, :-1]).sum() < 8:
        return None
    decays = np.log(np.maximum(points[1], 1e-30))
    strips = ((decays - decays.min()) * (math.sqrt(count) / (np.ptp(decays) + 1))).astype(np.intp)
    return np.lexsort((points[1], np.where(strips % 2, -points[0], points[0]), strips))


def take_limit(points: Floats, out: Floats) -> None:
    """Carry R, δ and b on from TINY_DECAY to a smaller λ. Each is by then constant, or a power of λ."""
    small = points[1] < TINY_DECAY
    if small.any():
        powers = out[rows.RISK_DECAY : rows.CUTOFF_DECAY + 1, small]
        with np.errstate(divide="ignore"):
            out[: rows.CUTOFF + 1, small] *= (points[1, small] / TINY_DECAY) ** (powers * (abs(powers) > 0.1))
        # Exactly on a threshold, the slope in n grows without bound as λ falls.
        steep = (points[1] == 0) & (np.abs(out[rows.SLOPE]) > 1e100)
        out[rows.SLOPE, steep] *= np.inf
