"""Running the state evolution on arrays of points. A point is a column (n_eff, λ, width)."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from phasescope.evolution.problem import Problem
from phasescope.evolution.solver import fixed_point as rows
from phasescope.evolution.solver.equations import BEST, GIVEN, THRESHOLD
from phasescope.evolution.solver.fixed_point import denoise_points, solve_points
from phasescope.evolution.target import Target
from phasescope.networks.capabilities import Width
from phasescope.networks.denoised import Denoised
from phasescope.networks.network import CompiledDenoiser
from phasescope.settings import Floats

TOLERANCE = 2e-7  # on Newton's last step; the error left is of the order of its square
_LARGEST_RESIDUAL = 1e-6
_NO_BOUNDS = np.empty((2, 0))

# λ = 0 is the limit from above. At this λ it has been reached, or the risk follows a pure power of λ.
TINY_DECAY = 1e-280


def evolve(
    problem: Problem, points: Floats, goal: float = GIVEN, tolerance: float = TOLERANCE, ordered: bool = False
) -> Floats:
    """The rows of `fixed_point` for these points. A tiny λ is raised; `take_limit` corrects for that.

    Set `ordered` if each point is already close to the one before it.
    """
    order = None if ordered else _tour(points)
    path = points.copy() if order is None else np.take(points, order, axis=1)
    out, denoiser = np.zeros((rows.ROWS, points.shape[1])), problem.model.denoiser
    solve = _solve_compiled if isinstance(denoiser, CompiledDenoiser) else _solve_in_python
    solve(problem, denoiser, goal, tolerance, path, out)
    if order is not None:
        out[:, order] = out.copy()
    converged = _converged(out, tolerance)
    if not converged.all():
        n_eff, decay, width = points[:, np.argmin(converged)].tolist()
        point = f"n_eff={n_eff!r}, weight_decay={decay!r}" + f", width={width:.0f}" * (width < problem.d)
        raise RuntimeError(
            f"the state evolution of {problem} did not converge at {point}; try a nearby point"
        )
    return out


def _converged(out: Floats, tolerance: float) -> NDArray[np.bool_]:
    return (out[rows.RESIDUAL] <= max(tolerance, _LARGEST_RESIDUAL)) & (out[rows.RISK] >= 0)


def _solve_compiled(
    problem: Problem, denoiser: Any, goal: float, tolerance: float, path: Floats, out: Floats
) -> None:
    np.maximum(path[1], TINY_DECAY, out=path[1])
    narrow: Width | None = None
    if goal != BEST and path[2].min(initial=problem.d) < problem.d:
        narrow = problem.model.require("width")

    def solve(kernel: Any, path: Floats, out: Floats) -> None:
        bounds = narrow.root_bounds(problem, kernel, path, goal == THRESHOLD) if narrow else _NO_BOUNDS
        solve_points(kernel, problem.target.workspace(), problem.noise, goal, tolerance, path, bounds, out)

    solve(denoiser.kernel(), path, out)
    if narrow and (failed := ~_converged(out, tolerance)).any():
        again = np.zeros((rows.ROWS, failed.sum()))
        solve(narrow.FALLBACK, np.ascontiguousarray(path[:, failed]), again)
        out[:, failed], out[rows.FALLBACK] = again, failed


def _solve_in_python(
    problem: Problem, denoiser: Any, goal: float, tolerance: float, path: Floats, out: Floats
) -> None:
    """A plain formula loses digits that the compiled denoisers keep, so λ stays further from 0."""
    from phasescope.networks.callback import PythonDenoiser

    # With no noise δ falls with λ/a, and R with its square, while the terms that make up R do not.
    a = problem.model.kappa**2 * path[0] / problem.d
    np.maximum(path[1], 1e-60 if problem.noise else 1e-8 * math.sqrt(problem.power) * a, out=path[1])
    wrapped = PythonDenoiser(problem.model, problem.values)
    solve_points(
        wrapped.kernel, problem.target.workspace(), problem.noise, goal, tolerance, path, _NO_BOUNDS, out
    )
    # Exactly on a peak, the function's rounding errors are magnified until they decide the answer.
    np.maximum(out[rows.RESIDUAL], 1e-16 * out[rows.GAIN], out=out[rows.RESIDUAL])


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
    return np.lexsort((points[1], np.where(strips % 2, -points[0], points[0]), strips, points[2]))


def take_limit(points: Floats, out: Floats) -> None:
    """Carry R, δ and b on from the λ that was solved to a smaller one. Each is linear in λ, or a power."""
    small = points[1] < out[rows.DECAY]
    if small.any():
        powers = out[rows.RISK_DECAY : rows.CUTOFF_DECAY + 1, small]
        ratio = points[1, small] / out[rows.DECAY, small]
        thirds = np.round(3 * powers) / 3  # the known laws have such powers, and rounding must not bend them
        powers = np.where((abs(powers - thirds) < 1e-3) & (thirds != 0), thirds, powers)
        with np.errstate(divide="ignore"):
            factors = np.where(abs(powers) > 0.1, ratio**powers, 1 - powers * (1 - ratio))
        out[: rows.CUTOFF + 1, small] *= factors
        # Exactly on a threshold, the slope in n grows without bound as λ falls.
        steep = (points[1] == 0) & (np.abs(out[rows.SLOPE]) > 1e100)
        out[rows.SLOPE, steep] *= np.inf


def denoise_fields(
    kernel: Any, target: Target, delta: ArrayLike, cutoff: ArrayLike, width: ArrayLike
) -> Floats:
    """The fields of `Denoised`, as a row for each point. `kernel` is a compiled denoiser."""
    inputs = np.array(np.broadcast_arrays(delta, cutoff, width), np.float64).reshape(3, -1)
    out = np.empty((inputs.shape[1], len(Denoised._fields)))
    denoise_points(kernel, target.workspace(), inputs, out)
    return out


def denoised(problem: Problem, delta: ArrayLike, cutoff: ArrayLike, width: ArrayLike) -> Floats:
    """R and D of the problem's denoiser, as two rows."""
    delta, cutoff, width = (array.ravel() for array in np.broadcast_arrays(delta, cutoff, width))
    denoiser = problem.model.denoiser
    if not isinstance(denoiser, CompiledDenoiser):
        found = [denoiser(problem.values, *point) for point in zip(delta, cutoff, strict=True)]
        return np.reshape(found, (-1, 2)).T
    risk, freedom = denoise_fields(denoiser.kernel(), problem.target, delta, cutoff, width).T[:2]
    return np.array([risk * np.square(delta), freedom])
