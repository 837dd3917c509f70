"""Gaussian moments of the activations, in forms that keep their relative accuracy at any scale."""

import math
from typing import NamedTuple

import numpy as np

_GRID = 0.25 * np.arange(-80, 81)  # the trapezoid rule on this grid is exact to rounding for tanh
_SECH_SQUARED = 1 / np.cosh(_GRID) ** 2
_TANH_SERIES = (-1382 / 155925, 62 / 2835, -17 / 315, 2 / 15, -1 / 3)  # of (tanh x − x)/x³, in x²
_ARCSIN_SERIES = (63 / 2816, 35 / 1152, 5 / 112, 3 / 40, 1 / 6)  # of (arcsin x − x)/x³, in x²


class Moments(NamedTuple):
    """σ(Z) = mean + slope·Z + a remainder that is uncorrelated with Z and has variance `residual`."""

    mean: float
    slope: float
    residual: float


def moments(activation: str, variance: float) -> Moments:
    """The moments of σ(Z) for Z ~ N(0, variance)."""
    match activation:
        case "identity":
            return Moments(0.0, 1.0, 0.0)
        case "sign":
            return Moments(0.0, math.sqrt(2 / (math.pi * variance)), 1 - 2 / math.pi)
        case "relu":
            return Moments(math.sqrt(variance / (2 * math.pi)), 0.5, variance * (1 - 2 / math.pi) / 4)
        case "erf":
            return _erf_moments(variance)
        case _:
            return _tanh_moments(variance)


def _erf_moments(variance: float) -> Moments:
    sine = 2 * variance / (1 + 2 * variance)
    if sine < 0.03:
        excess = sine**3 * float(np.polyval(_ARCSIN_SERIES, sine**2))
    else:
        excess = math.atan2(2 * variance, math.sqrt(1 + 4 * variance)) - sine
    return Moments(0.0, 2 / math.sqrt(math.pi * (1 + 2 * variance)), 2 / math.pi * excess)


def _tanh_moments(variance: float) -> Moments:
    if variance > 1:  # sech² is the narrow factor, so the grid is laid over Z itself
        weights = 0.25 * np.exp(-(_GRID**2) / (2 * variance)) / math.sqrt(2 * math.pi * variance)
        slope = float(weights @ _SECH_SQUARED)
        return Moments(0.0, slope, 1 - slope - variance * slope**2)
    weights = 0.25 * np.exp(-(_GRID**2) / 2) / math.sqrt(2 * math.pi)
    z = math.sqrt(variance) * _GRID
    tanh = np.tanh(z)
    power = float(weights @ tanh**2)
    bend = np.where(np.abs(z) < 0.03, z**3 * np.polyval(_TANH_SERIES, z**2), tanh - z)
    return Moments(0.0, 1 - power, float(weights @ (bend + power * z) ** 2))
