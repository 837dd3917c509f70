"""Kernels for Bayes-optimal and ridge classification, in the units of `_regression`.

An error is ϑ/π. Both solvers work with tan ϑ, which keeps its relative accuracy at either end.
"""

import math

import numpy as np

from phasescope.deep._regression import NO_SAMPLES, averages, ridge
from phasescope.deep._search import MAX_STEPS, advance, begin, helper, kernel
from phasescope.settings import Floats


def _information_series() -> Floats:
    """Chebyshev coefficients of √(2/π) E[R(ξ cos ϑ)] in cos 2ϑ, where R = φ/Φ."""
    nodes = 0.4 * np.arange(-22, 23)
    weights = 0.4 * np.exp(-(nodes**2) / 2) / math.sqrt(2 * math.pi)

    double_cosines = np.polynomial.chebyshev.chebpts1(22)
    x = np.outer(np.sqrt((1 + double_cosines) / 4), nodes)
    information = 2 / math.pi * (np.exp(-(x**2)) / np.vectorize(math.erfc)(-x)) @ weights
    return np.polynomial.chebyshev.chebfit(double_cosines, information, double_cosines.size - 1)


_INFORMATION = _information_series()


@helper
def _information(double_cosine: float) -> float:
    first = second = 0.0
    for j in range(_INFORMATION.size - 1, 0, -1):
        first, second = _INFORMATION[j] - second + 2 * double_cosine * first, first
    return _INFORMATION[0] - second + double_cosine * first


@kernel
def bayes_curve(z: Floats, w: Floats, signal: float, noise: float, alpha: Floats, errors: Floats) -> None:
    log_tangent, slope = 0.0, 1.0
    for i in range(alpha.size):
        if alpha[i] < NO_SAMPLES:
            errors[i] = 0.5
            continue
        errors[i] = math.nan
        search = begin(log_tangent, slope)
        for _ in range(MAX_STEPS):
            sine_squared = 1 / (1 + math.exp(-2 * search.x))
            precision = signal * alpha[i] * _information(1 - 2 * sine_squared) / math.sqrt(sine_squared)
            unknown = known = 0.0
            for j in range(z.size):
                part = w[j] * z[j] / (1 + precision * z[j])
                unknown += part
                known += part * precision * z[j]
            search = advance(search, search.x - 0.5 * math.log((noise / signal + unknown) / known))
            if abs(search.step) < 1e-11:
                log_tangent, slope = search.x, search.slope
                errors[i] = math.atan(math.exp(log_tangent)) / math.pi
                break


@helper
def alignment(z: Floats, w: Floats, t: float) -> tuple[float, float, float, float, float]:
    """How the shrinkage v = z/(z + t) turns the signal, under the law with weights w·z.

    Returns the mean of v, 1 − that mean, the variance of v, and the derivatives in log t of the
    mean and the variance.
    """
    pivot = 1 / (1 + t)
    mean = rest = shift = d_mean = 0.0
    for i in range(z.size):
        inverse = 1 / (z[i] + t)
        mean += w[i] * z[i] * z[i] * inverse
        rest += w[i] * z[i] * t * inverse
        shift += w[i] * z[i] * (z[i] - 1) * t * inverse * pivot
        d_mean -= w[i] * z[i] * z[i] * inverse * t * inverse
    variance = d_variance = 0.0
    for i in range(z.size):
        inverse = 1 / (z[i] + t)
        offset = (z[i] - 1) * t * inverse * pivot  # v − v(z = 1), without cancellation
        variance += w[i] * z[i] * (offset - shift) ** 2
        d_variance -= 2 * w[i] * z[i] * (offset - shift) * offset * (t * inverse - pivot)
    return mean, rest, variance, d_mean, d_variance


@kernel
def ridge_classification_curve(
    z: Floats, w: Floats, signal: float, noise: float, alpha: Floats, penalty: Floats, errors: Floats
) -> None:
    label_signal = 2 / math.pi * signal
    for i in range(alpha.size):
        errors[i] = 0.5
        if alpha[i] >= NO_SAMPLES:
            squared_error, t = ridge(z, w, label_signal, 1 - label_signal, alpha[i], penalty[i])
            if t < 1e100:  # beyond, the signal is lost in rounding at any α that is accepted
                mean, _, variance, _, _ = alignment(z, w, t)
                scatter = squared_error * averages(z, w, t)[1] / (alpha[i] * label_signal)
                across = math.sqrt(variance + noise * mean**2 + scatter)
                errors[i] = math.atan2(across, math.sqrt(signal) * mean) / math.pi
            elif math.isnan(t):
                errors[i] = math.nan
