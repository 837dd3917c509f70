"""The quadratic network when S has low rank: conjugate gradients on a thin factor W, with S = WWᵀ.

A step costs 4·n·d·rank and needs no eigenvalues. Between rounds of such steps, one projected gradient step on
S finds the rank, and the duality gap is checked. This is the method for strong weight decay.
"""

import math

import numpy as np

from phasescope.networks.quadratic.training.certificate import Certificate
from phasescope.networks.quadratic.training.fit import MatrixFit
from phasescope.networks.quadratic.training.measurements import RankOne
from phasescope.settings import Floats

_ROUNDS = 6
_MAX_STEPS = 250


def train(measurements: RankOne, labels: Floats, certificate: Certificate) -> MatrixFit | None:
    """The minimum, or None if the rank is high, progress is slow, or the minimum may not be unique."""
    d, penalty, tolerance = measurements.d, certificate.penalty, certificate.tolerance
    weakest = (
        0.1 if labels.size < 64 else 0.02
    )  # on a tiny problem, Newton's steps cost little more than these
    if penalty < weakest * certificate.critical:
        return None
    matrix, image = np.zeros((d, d)), certificate.image
    fit, accuracy = None, 1e-3
    for _ in range(_ROUNDS):
        spectrum, basis = np.linalg.eigh(measurements.curvature * matrix + image - penalty * np.eye(d))
        positive = spectrum > 0
        rank = np.count_nonzero(positive)
        if not 0 < rank <= 0.55 * d:
            return None
        if fit and fit.gap <= tolerance and fit.values.size == rank:
            flat = np.count_nonzero(spectrum > -10 * tolerance * penalty)  # directions that cost nothing
            return fit if flat * (flat + 1) // 2 <= labels.size else None
        factor = basis[:, positive] * np.sqrt(spectrum[positive] / measurements.curvature)
        descended = _descend(measurements, labels, factor, penalty, accuracy)
        if descended is None:
            return None
        factor, residual = descended
        matrix, image = factor @ factor.T, measurements.adjoint(residual)
        if accuracy < tolerance:
            vectors, singular, _ = np.linalg.svd(factor, full_matrices=False)
            fit = MatrixFit(
                singular**2, vectors, certificate.gap(matrix, image, float(residual @ residual)), residual
            )
        accuracy = min(accuracy, tolerance) / 2
    return None


def _descend(
    measurements: RankOne, labels: Floats, factor: Floats, penalty: float, accuracy: float
) -> tuple[Floats, Floats] | None:
    """The factor and its residual, once the gradient is `accuracy` times the penalty's; None if that is slow.

    The steps are scaled by about (WᵀW)⁻¹, so that small eigenvalues converge as quickly as large ones.
    """
    inputs, root = measurements.inputs, math.sqrt(measurements.d)
    factor = factor.T  # shapes are (rank, d) and (rank, n) from here on
    hidden = factor @ inputs.T
    damping = 0.4 * penalty / measurements.curvature * np.eye(len(factor))

    def outputs(left: Floats, right: Floats, trace: np.floating) -> Floats:
        return (np.einsum("ij,ij->j", left, right) - trace) / root

    residual = labels - outputs(hidden, hidden, np.vdot(factor, factor))
    direction, old_pull, old_size = np.zeros_like(factor), np.zeros_like(factor), math.inf
    for number in range(_MAX_STEPS):
        pull = (hidden * (residual / root)) @ inputs - (residual.sum() / root + penalty) * factor
        if np.vdot(pull, pull) <= (accuracy * penalty) ** 2 * np.vdot(factor, factor):
            return factor.T, residual
        if number % 4 == 0:
            scaling = np.linalg.inv(factor @ factor.T + damping)
        scaled = scaling @ pull
        size = float(np.vdot(scaled, pull))
        direction = scaled + max((size - np.vdot(scaled, old_pull)) / old_size, 0.0) * direction
        old_pull, old_size = pull, size

        # Along the direction, the residual is r − t·linear − t²·square.
        moved, power = direction @ inputs.T, np.vdot(direction, direction)
        linear, square = 2 * outputs(hidden, moved, np.vdot(factor, direction)), outputs(moved, moved, power)
        length = _lowest(
            2 * np.vdot(pull, direction),
            linear @ linear - 2 * residual @ square + 2 * penalty * power,
            float(3 * linear @ square),
            float(2 * square @ square),
        )
        factor = factor + length * direction
        hidden += length * moved
        residual -= length * (linear + length * square)
    return None


def _lowest(slope: float, first: float, second: float, third: float) -> float:
    """A minimum of the quartic whose derivative is −slope + first·t + second·t² + third·t³."""
    if first > 0 and abs(second * slope) + abs(third * slope**2 / first) < 0.01 * first**2:
        return slope / first
    roots = np.roots([third, second, first, -slope]).real
    heights = np.polyval([third / 4, second / 3, first / 2, -slope, 0], roots)
    return float(roots[np.argmin(heights)])
