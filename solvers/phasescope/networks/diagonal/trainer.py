"""Training the diagonal network: the minimum of ½ Σ (y − θ·x/√d)² + λ‖θ‖₁."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from phasescope.networks.capabilities import Minimum
from phasescope.networks.diagonal.training.data import draw_regression, expand
from phasescope.settings import Floats
from phasescope.simulation.task import Cost

if TYPE_CHECKING:
    from phasescope.simulation.shallow import Training


def train(task: Training, seed: int) -> Minimum:
    from phasescope.networks.diagonal.training import lasso, vectors  # stored results need no Numba

    problem = task.problem
    drawn = draw_regression(problem.values, problem.noise, task.samples, seed)
    fit = lasso.train(drawn.columns, drawn.labels, task.weight_decay, task.tolerance)
    error, d = fit.weights - drawn.target, problem.d
    if error @ error < 1e-16 * d * problem.power and task.samples >= d:
        # That difference has lost its digits, but X·error/√d = noise − residual has not.
        outputs = drawn.noise - fit.residual if task.weight_decay else drawn.noise
        error = math.sqrt(d) * vectors.solve(drawn.columns, outputs)
    risk = float(error @ error) / d
    return Minimum(risk, np.abs(fit.weights), fit.gap, lambda: fit.weights, lambda: drawn.target)


def data(task: Training, seed: int) -> tuple[Floats, Floats]:
    problem, n = task.problem, task.samples
    return expand(draw_regression(problem.values, problem.noise, n, seed), problem.noise, n, seed)


def unique(task: Training, values: Floats) -> NDArray[np.bool_]:
    """The lasso's minimum is unique for Gaussian inputs."""
    return np.ones(len(values), np.bool_)


def cost(task: Training) -> Cost:
    """The operations of the solvers, with constants fitted to one core of a recent server."""
    problem, d, n = task.problem, task.problem.d, task.samples
    # λ over the typical correlation of a column with the labels.
    strength = task.weight_decay / math.sqrt((problem.noise + problem.power) * n / d)
    rows = min(n, d)
    draw = 6e-5 + 5e-8 * d + (2e-9 * rows * d if n < d else 1e-7 * d + 1.2e-9 * d**2)
    closed_form = n >= d and strength < 1e-8
    ease = 1.0 if closed_form else max(strength + 0.3 * max(1 - d / n, 0), 1e-9)
    sweeps = 10 + 7 / ease + 0.15 / ease**2
    homotopy_sweeps = 6 * (rows + 10)
    per_sweep = (1e-10 if rows * d < 2e6 else 2e-10) * d * (rows + 20)
    factor_bytes = 32 * rows**2 if sweeps > homotopy_sweeps / 20 else 0
    return Cost(draw + per_sweep * min(sweeps, homotopy_sweeps), 4.0 * rows * d + 100 * d + factor_bytes)
