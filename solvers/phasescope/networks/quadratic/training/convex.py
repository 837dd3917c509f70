"""The quadratic network: the minimum of Σ (y − (xᵀSx − Tr S)/√d)² + λ·d·Tr S over S ⪰ 0.

This module picks the method. Each trains until the relative duality gap is at most `tolerance`, or gives up
and reports the gap that it reached.
"""

import math

import numpy as np

from phasescope.networks.quadratic.training import lowrank, newton, streaming
from phasescope.networks.quadratic.training.certificate import Certificate
from phasescope.networks.quadratic.training.data import Samples
from phasescope.networks.quadratic.training.fit import MatrixFit
from phasescope.networks.quadratic.training.measurements import Gaussian, RankOne
from phasescope.networks.quadratic.training.sizes import streams
from phasescope.networks.sampling import Singles
from phasescope.settings import Floats

_SECOND_TRY = 2e6  # inputs that Newton's method may hold, after gradient steps have stalled on rounding


def train(samples: Samples, weight_decay: float, tolerance: float) -> MatrixFit:
    if streams(samples.d, samples.n):
        fit = streaming.train(samples, weight_decay, tolerance)
        if fit.gap <= tolerance or samples.n * samples.d > _SECOND_TRY:
            return fit
    method = _in_span if samples.n + 1 < samples.d else _in_memory
    return method(*samples.whole(), weight_decay, tolerance)


def train_gaussian(gaussian: Gaussian, labels: Floats, weight_decay: float, tolerance: float) -> MatrixFit:
    return newton.train(gaussian, labels, Certificate.of(gaussian, labels, weight_decay, tolerance))


def _in_memory(inputs: Singles | Floats, labels: Floats, weight_decay: float, tolerance: float) -> MatrixFit:
    measurements = RankOne(inputs)
    certificate = Certificate.of(measurements, labels, weight_decay, tolerance)
    return lowrank.train(measurements, labels, certificate) or newton.train(measurements, labels, certificate)


def _in_span(inputs: Singles, labels: Floats, weight_decay: float, tolerance: float) -> MatrixFit:
    """Fewer samples than dimensions. Outside the span of the inputs only the trace of S matters.

    So one more coordinate stands for all those directions, and its weight is spread evenly over them.
    """
    n, d = inputs.shape
    basis, triangle = np.linalg.qr(inputs.T.astype(np.float64), mode="complete")
    ratio = d / (n + 1)  # the objective in n + 1 dimensions is `ratio` times ours
    fit = _in_memory(triangle[: n + 1].T, math.sqrt(ratio) * labels, ratio**2 * weight_decay, tolerance)
    # An eigenvector lies either in the span or along the extra coordinate, unless two eigenvalues meet.
    outside = fit.vectors[n] ** 2 > 0.5
    values, vectors = fit.values[~outside], basis[:, :n] @ fit.vectors[:n, ~outside]
    if outside.any():
        values = np.concatenate([values, np.full(d - n, fit.values[outside].sum() / (d - n))])
        vectors = np.hstack([vectors, basis[:, n:]])
    return MatrixFit(
        values, vectors, fit.gap, None if fit.residual is None else fit.residual / math.sqrt(ratio)
    )
