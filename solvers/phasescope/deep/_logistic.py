"""Kernels for logistic regression, in the units of `_regression`.

The unknowns are x = (log V, log √q, log tan ϑ). Newton's method, with the exact Jacobian, follows
the solution along straight lines in (log α, log λ): from one point of a curve to the next, and at
first from a penalty so large that the solution is explicit. The Jacobian also gives dϑ/dλ, whose
root is the best penalty.
"""

import math
from typing import NamedTuple

import numpy as np

from phasescope.deep._classification import alignment
from phasescope.deep._logistic_integrals import integrate
from phasescope.deep._regression import NO_SAMPLES, averages
from phasescope.deep._search import MAX_STEPS, advance, begin, helper, kernel
from phasescope.settings import Floats

# Columns of the derivatives: the three unknowns, then the two parameters.
_V, _NORM, _TANGENT, _ALPHA, _PENALTY = range(5)


class _Work(NamedTuple):
    """The problem, the latest solution and scratch space."""

    z: Floats
    w: Floats
    signal: float
    noise: float
    solved: Floats  # (5,) the unknowns and parameters of the latest solution
    tangents: Floats  # (3, 2) its derivatives in log α and log λ
    trial: Floats  # (5,) the point that Newton's method is moving
    integrals: Floats  # (4, 5) the derivatives that `integrate` gives
    system: Floats  # (3, 6) the Jacobian, then the residual


@helper
def _linearise(work: _Work) -> None:
    """Fill `work.system` at `work.trial`. The equations are those for V, m and tan²ϑ, as logarithms."""
    x, signal, noise, system = work.trial, work.signal, work.noise, work.system
    v, norm, tangent, alpha = math.exp(x[_V]), math.exp(x[_NORM]), math.exp(x[_TANGENT]), math.exp(x[_ALPHA])
    i_v, i_q, i_m, stein = integrate(v, norm, 1 / tangent, work.integrals)
    t = math.exp(x[_PENALTY]) / (2 * alpha * i_v)
    _, f2, h, skew = averages(work.z, work.w, t)
    mean, rest, variance, d_mean, d_variance = alignment(work.z, work.w, t)
    cosine = 1 / math.hypot(1.0, tangent)
    sine_squared = (tangent * cosine) ** 2
    scatter = i_q / i_m / i_m * f2 / (2 * alpha * signal * mean**2)
    turn = variance / mean**2
    across = noise + turn + scatter

    system[0, 5] = math.log((f2 + h) / (2 * alpha * i_v * v))
    system[1, 5] = math.log(signal * mean * i_m / (norm * cosine * i_v))
    system[2, 5] = 0.5 * math.log(across / signal) - x[_TANGENT]

    for j in range(5):
        d_v, d_q, d_m = work.integrals[0, j], work.integrals[1, j], work.integrals[2, j]
        d_alpha = 1.0 if j == _ALPHA else 0.0
        d_t = (1.0 if j == _PENALTY else 0.0) - d_alpha - d_v
        d_log_mean = d_mean / mean * d_t
        d_scatter = scatter * (d_q - 2 * d_m - 2 * skew / f2 * d_t - d_alpha - 2 * d_log_mean)
        system[0, j] = -h / (f2 + h) * d_t - d_alpha - d_v
        system[1, j] = d_log_mean + d_m - d_v
        system[2, j] = 0.5 * (d_variance / mean**2 * d_t - 2 * turn * d_log_mean + d_scatter) / across
    system[0, _V] -= 1
    system[1, _NORM] -= 1
    system[1, _TANGENT] += sine_squared
    system[2, _TANGENT] -= 1

    if tangent < 0.3 and abs(stein) < 0.1 * i_m:
        # For a large norm, the two sides of the equation for m differ only at order ϑ². Stein's lemma,
        # √q·V̂ = m̂ cos ϑ − 2αJ, cancels the rest exactly: sin²ϑ + cos ϑ·2αJ/m̂ = noise + signal·rest.
        weight = cosine / (i_m * sine_squared)
        system[1, 5] = 1 + weight * stein - (noise + signal * rest) / sine_squared
        for j in range(5):
            d_t = (1.0 if j == _PENALTY else -1.0 if j == _ALPHA else 0.0) - work.integrals[0, j]
            d_stein = work.integrals[3, j] - stein * work.integrals[2, j]
            system[1, j] = weight * d_stein + signal * d_mean * d_t / sine_squared
        system[1, _TANGENT] += 2 * cosine**2 - weight * stein * sine_squared


@helper
def _eliminate(system: Floats) -> None:
    """Gauss–Jordan elimination: multiply the last three columns by the inverse of the first three."""
    for k in range(3):
        best = k
        for row in range(k + 1, 3):
            if abs(system[row, k]) > abs(system[best, k]):
                best = row
        pivot = system[best, k]
        for j in range(6):
            system[best, j], system[k, j] = system[k, j], system[best, j] / pivot
        for row in range(3):
            factor = system[row, k] if row != k else 0.0
            for j in range(6):
                system[row, j] -= factor * system[k, j]


@helper
def _correct(work: _Work, tolerance: float) -> bool:
    """Run Newton's method from `work.trial`, and keep the solution if the steps shrink to `tolerance`."""
    allowed = 1.5
    for _ in range(12):
        _linearise(work)
        _eliminate(work.system)
        size = abs(work.system[0, 5]) + abs(work.system[1, 5]) + abs(work.system[2, 5])
        stalled = not size < allowed
        if stalled and not size < 1e-8:  # below this, rounding is what stalls it
            return False
        allowed = 0.7 * size
        for k in range(3):
            work.trial[k] -= work.system[k, 5]
        if stalled or size < tolerance:
            for k in range(5):
                work.solved[k] = work.trial[k]
            for k in range(3):
                work.tangents[k, 0], work.tangents[k, 1] = -work.system[k, _ALPHA], -work.system[k, _PENALTY]
            return True
    return False


@helper
def _follow(work: _Work, log_alpha: float, log_penalty: float, tolerance: float) -> bool:
    """Move the solution to the given parameters, in steps as long as Newton's method allows."""
    stride = 2.0
    for _ in range(2000):
        along_alpha, along_penalty = log_alpha - work.solved[_ALPHA], log_penalty - work.solved[_PENALTY]
        distance = abs(along_alpha) + abs(along_penalty)
        if math.isnan(distance) or stride < 1e-6:
            break
        part = 1.0 if distance <= stride else stride / distance
        for k in range(3):
            rate = work.tangents[k, 0] * along_alpha + work.tangents[k, 1] * along_penalty
            work.trial[k] = work.solved[k] + part * rate
        work.trial[_ALPHA] = work.solved[_ALPHA] + part * along_alpha
        work.trial[_PENALTY] = work.solved[_PENALTY] + part * along_penalty
        if not _correct(work, tolerance if part == 1 else 1e-2):
            stride = 0.3 * min(stride, distance)
        elif part == 1:
            return True
        else:
            stride *= 1.6
    return False


@helper
def _reach(work: _Work, log_alpha: float, log_penalty: float, tolerance: float) -> bool:
    """Solve at the given parameters: from the latest solution if it is near, or else from a large λ."""
    distance = abs(log_alpha - work.solved[_ALPHA]) + abs(log_penalty - work.solved[_PENALTY])
    if distance < 12 and _follow(work, log_alpha, log_penalty, tolerance):
        return True
    alpha, signal = math.exp(log_alpha), work.signal
    second = third = 0.0
    for i in range(work.z.size):
        second += work.w[i] * work.z[i] ** 2
        third += work.w[i] * work.z[i] ** 3
    # For a large λ the weights are Σ y·x/(2λ√d).
    start = max(log_penalty, math.log(100 * (1 + alpha * work.z[-1])))
    power = alpha**2 * signal * third / (2 * math.pi) + alpha * second / 4
    turn = work.noise + max(third / second**2 - 1, 0.0) + math.pi / (2 * alpha * signal * second)
    work.trial[_V], work.trial[_NORM] = -start, 0.5 * math.log(power) - start
    work.trial[_TANGENT] = 0.5 * math.log(turn / signal)
    work.trial[_ALPHA], work.trial[_PENALTY] = log_alpha, start
    return _correct(work, 1e-2) and _follow(work, log_alpha, log_penalty, tolerance)


@kernel
def logistic_curve(
    z: Floats,
    w: Floats,
    signal: float,
    noise: float,
    alpha: Floats,
    penalty: Floats,
    optimise: bool,
    errors: Floats,
) -> None:
    """Errors of logistic regression. If `optimise`, the best λ is written to `penalty`.

    It is quickest when neighbouring points are close.
    """
    work = _Work(
        z, w, signal, noise, np.zeros(5), np.zeros((3, 2)), np.zeros(5), np.zeros((4, 5)), np.zeros((3, 6))
    )
    work.solved[_ALPHA] = math.inf  # there is no solution yet
    best, slope = math.log(0.05 + 0.4 * noise / signal), 1.0
    for i in range(alpha.size):
        if optimise and signal < 1e-6:
            # The weights are so small that the loss is quadratic, with a quarter of ridge's curvature.
            penalty[i] = (math.pi / (2 * signal) - 1) / 4
        elif optimise:
            # The error varies with λ by about α·signal². Where that is lost, the optimum is at its limit.
            samples = max(alpha[i], 1e-6 / signal**2)
            lowest = math.log(1e-10 * z[0] / (1 + samples) ** 2)
            penalty[i] = math.nan
            search = begin(best, slope)
            for _ in range(MAX_STEPS):
                here = max(search.x, lowest)
                if not _reach(work, math.log(samples), here, 1e-10):
                    break
                search = advance(search, work.tangents[_TANGENT, 1])
                if here == lowest and search.value >= 0:
                    penalty[i] = math.exp(lowest)
                    break
                if abs(search.step) < 1e-6:
                    best, slope = search.x, search.slope
                    penalty[i] = math.exp(best)
                    break
        if math.isnan(penalty[i]):
            errors[i] = math.nan
        elif alpha[i] < NO_SAMPLES:
            errors[i] = 0.5
        elif _reach(work, math.log(alpha[i]), math.log(penalty[i]), 1e-6):
            errors[i] = math.atan(math.exp(work.solved[_TANGENT])) / math.pi
        else:
            errors[i] = math.nan
