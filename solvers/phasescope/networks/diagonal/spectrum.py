"""The distribution of |θ* + δ·noise|, the diagonal network's weights before the cutoff is taken off."""

import math

import numpy as np
from numpy.typing import NDArray

from phasescope.evolution.target import Target
from phasescope.networks.diagonal.denoiser import denoise_diagonal
from phasescope.networks.diagonal.phases import noise_edge
from phasescope.numerics.compilation import kernel
from phasescope.numerics.nodes import Workspace
from phasescope.settings import Floats


def mass_above(target: Target, delta: float, x: Floats) -> Floats:
    out = np.empty((2, x.size))
    _search(target.workspace(), delta, False, x, out)
    return out


def quantiles(target: Target, delta: float, mass: Floats) -> Floats:
    out = np.empty((2, mass.size))
    _search(target.workspace(), delta, True, mass, out)
    return out[0]


def outliers(target: Target, delta: float, count: int) -> NDArray[np.intp]:
    """There are none, because the target is itself drawn at random."""
    return np.empty(0, np.intp)


def bulk_end(target: Target, n_eff: float, delta: float) -> float:
    return noise_edge(target, np.array([n_eff]), np.array([delta])).item()


@kernel
def _search(work: Workspace, delta: float, by_mass: bool, given: Floats, out: Floats) -> None:
    """The mass above each given position, or `by_mass` the position of each given mass; then the density."""
    x = delta
    for i in range(given.size):
        if not by_mass:
            x = given[i]
        low, high = 0.0, 12 * (work.values[0] + delta)
        for _ in range(300):
            at = denoise_diagonal(work, delta, x, i < 0)
            if not by_mass:
                break
            error = (
                math.log(at.freedom / given[i]) if given[i] < 0.5 else (1 - given[i] - at.spare) / given[i]
            )
            low, high = (x, high) if error > 0 else (low, x)
            step = -error * at.freedom / at.freedom_b * delta
            if abs(step) < 1e-6 * x:
                x += step
                break
            x = x + step if low < x + step < high else (low + high) / 2
        out[0, i], out[1, i] = x if by_mass else at.freedom, -at.freedom_b / delta
