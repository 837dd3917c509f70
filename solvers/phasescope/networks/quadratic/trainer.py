"""Training the quadratic network: the minimum of Σ (y − (xᵀSx − Tr S)/√d)² + λ·d·Tr S over S ⪰ 0."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from phasescope.networks.capabilities import Minimum
from phasescope.networks.quadratic.training import costs
from phasescope.networks.quadratic.training.data import Samples
from phasescope.networks.quadratic.training.fit import MatrixFit
from phasescope.networks.quadratic.training.measurements import draw_gaussian
from phasescope.networks.sampling import generator
from phasescope.settings import Floats
from phasescope.simulation.task import Cost

if TYPE_CHECKING:
    from phasescope.simulation.shallow import Training


def train(task: Training, seed: int) -> Minimum:
    from phasescope.networks.quadratic.training import convex, factored  # stored results need no Numba
    from phasescope.networks.quadratic.training.expansion import GaussianLoss, NetworkLoss

    values, noise, d, n = task.problem.values, task.problem.noise, task.problem.d, task.samples
    loss: GaussianLoss | NetworkLoss
    if task.measurements == "gaussian":
        loss = GaussianLoss(*draw_gaussian(values, noise, n, seed))
    else:
        loss = NetworkLoss(Samples(values, noise, n, seed))
    narrow = task.units < d
    if narrow:
        start = generator(seed, d, n, width=task.units).standard_normal((task.units, d))
        fit = factored.train_narrow(loss, start, task.weight_decay, task.tolerance)
    else:
        fit = convex.train(loss, task.weight_decay, task.tolerance)
    risk = float(np.sum((fit.matrix - np.diag(values)) ** 2)) / d
    minimum = Minimum(
        risk, fit.values, fit.gap, lambda: _first_layer(fit, task.units), lambda: np.diag(values)
    )
    return replace(minimum, gradient=fit.gradient, unique=fit.unique) if narrow else minimum


def _first_layer(fit: MatrixFit, width: int) -> Floats:
    """A W of shape (width, d) with S = WᵀW/√(width·d). Its rows are orthogonal, and the longest is first."""
    d, order = len(fit.vectors), np.argsort(-fit.values)
    weights = np.zeros((width, d))
    weights[: order.size] = (fit.vectors * np.sqrt(fit.values * math.sqrt(width * d))).T[order]
    return weights


def data(task: Training, seed: int) -> tuple[Floats, Floats]:
    """With Gaussian measurements, the inputs are the matrices G of y = Tr[S·G]; see `Gaussian`."""
    values, noise = task.problem.values, task.problem.noise
    if task.measurements == "gaussian":
        gaussian, labels = draw_gaussian(values, noise, task.samples, seed)
        return np.array(
            [gaussian.unpack(entries.astype(np.float64)) for entries in gaussian.columns.T]
        ), labels
    inputs, labels = Samples(values, noise, task.samples, seed).whole()
    return inputs.astype(np.float64), labels


def unique(task: Training, values: Floats) -> NDArray[np.bool_]:
    """A minimum of rank r lies on a face of r(r + 1)/2 dimensions, and the data fix only n of them.

    This holds at full width. A narrow network has too few units to span that face, so its records say.
    """
    rank = np.count_nonzero(values, axis=1)
    return rank * (rank + 1) // 2 <= float(task.samples)


def cost(task: Training) -> Cost:
    return costs.estimate(task.problem, task.samples, task.weight_decay, task.measurements, task.units)
