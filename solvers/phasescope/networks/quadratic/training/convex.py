"""The quadratic network: the minimum of Σ (y − (xᵀSx − Tr S)/√d)² + λ·d·Tr S over S ⪰ 0.

This module picks the method. Each trains until the relative duality gap is at most `tolerance`, or gives up
and reports the gap that it reached.
"""

import math

import numpy as np

from phasescope.networks.quadratic.training import factored, newton, streaming
from phasescope.networks.quadratic.training.data import OneBlock
from phasescope.networks.quadratic.training.expansion import GaussianLoss, NetworkLoss
from phasescope.networks.quadratic.training.fit import MatrixFit
from phasescope.networks.quadratic.training.rank_one import RankOne
from phasescope.networks.quadratic.training.sizes import streams
from phasescope.networks.sampling import Singles
from phasescope.numerics.eigen import eigenvalues
from phasescope.settings import Floats

_SECOND_TRY = 2e6  # inputs for which Newton's method is worth a try, after the others stalled on rounding
_STEPS = 2000  # on a factor, before Newton's method takes over


def train(loss: NetworkLoss | GaussianLoss, weight_decay: float, tolerance: float) -> MatrixFit:
    d, n = loss.d, loss.n
    if isinstance(loss, NetworkLoss) and n + 1 < d:
        return _in_span(*loss.samples.whole(), weight_decay, tolerance)
    fit = _first_order(loss, weight_decay, tolerance)
    if fit and fit.gap <= tolerance and fit.unique is not False:
        return fit
    if isinstance(loss, GaussianLoss):
        return newton.train(loss.measurements, loss.labels, weight_decay, tolerance)
    if fit and streams(d, n) and n * d > _SECOND_TRY:
        return fit
    labels = np.concatenate([labels for _, labels in loss.samples])
    return newton.train(RankOne(loss.samples), labels, weight_decay, tolerance)


def _first_order(loss: NetworkLoss | GaussianLoss, weight_decay: float, tolerance: float) -> MatrixFit | None:
    """The result of gradient steps, or None where Newton's method is quicker."""
    d, n = loss.d, loss.n
    origin = loss.around(np.zeros((0, d)), None, exact=False, image=True)
    assert origin.image is not None
    penalty, spectrum = weight_decay * d / (2 * loss.unit), eigenvalues(origin.image)
    if penalty > 1.001 * spectrum.max():  # S = 0, by far more than single precision can be off
        return MatrixFit(np.zeros(0), np.zeros((d, 0)), 0.0)
    high_rank = np.count_nonzero(spectrum > penalty) > 0.4 * d
    if isinstance(loss, NetworkLoss) and streams(d, n) and high_rank:
        return streaming.train(loss, origin, weight_decay, tolerance)
    # With few samples and a weak penalty, the minimum is often not unique. Newton's method then chooses one.
    # On a tiny problem its steps cost little more than the others, so it takes over sooner.
    if n < 4 * d and penalty < (0.1 if n < 64 else 0.02) * spectrum.max():
        return None
    # Far below the interpolation threshold, a tiny penalty leaves the factor's steps badly conditioned.
    if n < max(7 * d, 2.5 * d + 0.075 * d**2) and penalty < 0.015 * math.sqrt(origin.loss):
        return None
    return factored.grow(loss, origin, weight_decay, tolerance, _STEPS)


def _in_span(inputs: Singles, labels: Floats, weight_decay: float, tolerance: float) -> MatrixFit:
    """Fewer samples than dimensions. Outside the span of the inputs only the trace of S matters.

    So one more coordinate stands for all those directions, and its weight is spread evenly over them.
    """
    n, d = inputs.shape
    basis, triangle = np.linalg.qr(inputs.T.astype(np.float64), mode="complete")
    ratio = d / (n + 1)  # the objective in n + 1 dimensions is `ratio` times ours
    reduced = NetworkLoss(OneBlock(triangle[: n + 1].T, math.sqrt(ratio) * labels))
    fit = train(reduced, ratio**2 * weight_decay, tolerance)
    # An eigenvector lies either in the span or along the extra coordinate, unless two eigenvalues meet.
    outside = fit.vectors[n] ** 2 > 0.5
    values, vectors = fit.values[~outside], basis[:, :n] @ fit.vectors[:n, ~outside]
    if outside.any():
        values = np.concatenate([values, np.full(d - n, fit.values[outside].sum() / (d - n))])
        vectors = np.hstack([vectors, basis[:, n:]])
    return MatrixFit(
        values, vectors, fit.gap, None if fit.residual is None else fit.residual / math.sqrt(ratio)
    )
