"""A network ŷ = b·σ(Ux) with no biases, trained on the mean squared error with Adam, in single precision."""

import math

import numpy as np
from numpy.typing import NDArray

from phasescope.settings import Floats

Singles = NDArray[np.float32]

RATE = 3e-3
BATCHES = 3
_FIRST_DECAY, _SECOND_DECAY, _EPSILON = 0.9, 0.999, 1e-8
_ERF_TERMS = (1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592)


def activate(activation: str, before: Singles) -> tuple[Singles, Singles]:
    """σ and σ′. The erf is that of Abramowitz and Stegun, 7.1.26, whose error of 1.5e-7 is rounding here."""
    if activation == "relu":
        slope = (before > 0).astype(np.float32)
        return before * slope, slope
    size = np.minimum(np.abs(before), 6.0)  # further out, products with the tail are slow subnormal numbers
    bell = np.exp(-size * size)
    t = 1 / (1 + 0.3275911 * size)
    tail = _ERF_TERMS[0] * t
    for term in _ERF_TERMS[1:]:
        tail += term
        tail *= t
    tail *= bell
    bell *= 2 / math.sqrt(math.pi)
    return np.copysign(1 - tail, before), bell


def gradient(
    activation: str, hidden: Singles, readout: Singles, inputs: Singles, labels: Singles
) -> tuple[Singles, Singles]:
    """The gradients of the mean squared error in U (width × d) and in b."""
    after, slope = activate(activation, hidden @ inputs.T)
    residual = (readout @ after - labels) * (2 / len(labels))
    slope *= residual
    return readout[:, None] * (slope @ inputs), np.matmul(after, residual)


def train(
    activation: str, inputs: Floats, labels: Floats, width: int, epochs: int, generator: np.random.Generator
) -> tuple[Floats, Floats]:
    """U and b after `epochs` passes in three shuffled batches, from a start uniform in ±1/√fan-in."""
    count, d = inputs.shape
    rows, targets = inputs.astype(np.float32), labels.astype(np.float32)
    parameters = generator.uniform(-1, 1, (width, d + 1)).astype(np.float32)
    hidden, readout = parameters[:, :d], parameters[:, d]
    hidden /= math.sqrt(d)
    readout /= math.sqrt(width)
    slopes, first, second = np.zeros((3, *parameters.shape), dtype=np.float32)
    steps = 0
    for _ in range(epochs):
        for batch in np.array_split(generator.permutation(count), BATCHES):
            slopes[:, :d], slopes[:, d] = gradient(
                activation, hidden, readout, rows.take(batch, axis=0), targets[batch]
            )
            steps += 1
            first += (1 - _FIRST_DECAY) * (slopes - first)
            second += (1 - _SECOND_DECAY) * (slopes * slopes - second)
            scale = np.sqrt(second / (1 - _SECOND_DECAY**steps)) + _EPSILON
            parameters -= RATE / (1 - _FIRST_DECAY**steps) * first / scale
    return hidden.astype(np.float64), readout.astype(np.float64)
