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
from phasescope.deep._regression import NO_SAMPLES, averages
from phasescope.deep._search import MAX_STEPS, advance, begin, helper, kernel
from phasescope.settings import Floats

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(12)
_REACH = 8.0  # standard deviations
_PANEL = 4.0  # the most that one panel spans of any of the integrands' scales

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
    integrals: Floats  # (3, 5) derivatives of the logarithms of the three integrals
    system: Floats  # (3, 6) the Jacobian, then the residual


@helper
def _proximal(v: float, omega: float) -> float:
    """The root p of p − V/(1 + eᵖ) = ω."""
    mirrored = omega < -v / 2  # the equation is symmetric about p = 0
    if mirrored:
        omega = -v - omega
    p = max(omega, 0.0, math.log(v / (1 + abs(omega) + abs(math.log(v)))) - 2)
    for _ in range(MAX_STEPS):
        g = 1 / (1 + math.exp(p))
        step = (omega + v * g - p) / (1 + v * g * (1 - g))
        p += step
        if abs(step) <= 1e-8:
            break
    return -p if mirrored else p


@helper
def _integrate(v: float, norm: float, cotangent: float, out: Floats) -> tuple[float, float, float, float]:
    """V̂, q̂ and m̂ over 2α, and E[ξΦg]. The derivatives of the first three's logarithms go to `out`.

    The integrals run over p, in Gauss–Legendre panels that follow the local scales: that of the
    Gaussian, that of the step Φ(ξ cot ϑ), and that of the loss. So their number stays small for a
    sharp step or a large norm.
    """
    cosecant = math.hypot(1.0, cotangent)
    edge = _REACH * norm / cosecant  # the step lies within |ω| < edge
    last = min(_REACH * norm, edge + 40 + math.log1p(v))  # beyond, the loss is flat
    i_v = i_q = i_m = stein = 0.0
    v_v = v_norm = v_tangent = q_v = q_norm = q_tangent = m_v = m_norm = m_tangent = 0.0
    # Within a panel, ω and g are found from the offset to its left end, which may be far below p's rounding.
    p, omega = _proximal(v, -edge), -edge
    for _ in range(400):
        if omega >= last:
            break
        span = _PANEL * (norm / cosecant if omega < edge else norm)
        odds = math.exp(-abs(p))
        g0, rest0 = (odds / (1 + odds), 1 / (1 + odds)) if p > 0 else (1 / (1 + odds), odds / (1 + odds))
        width = min(max(_PANEL, 0.5 * (abs(p) - math.log1p(v))), span / (1 + v * g0 * rest0))
        if p < 0:  # dω/dp grows towards p = 0
            while width * (1 + v * min(0.25, math.exp(min(p + width, 0.0)))) > 1.5 * span:
                width *= 0.7
        if v * g0 * rest0 > 1 or v * odds > 0.02 * span:
            width = min(width, 0.6 * _PANEL)
        for j in range(_NODES.size + 1):
            offset = width if j == _NODES.size else 0.5 * width * (1 + _NODES[j])
            if width < 1e-3:
                growth = math.expm1(offset)
                g = g0 / (1 + rest0 * growth)
                drop, rest = g * rest0 * growth, rest0 * (1 + growth) / (1 + rest0 * growth)
            else:
                odds = math.exp(min(p + offset, 700.0))
                g = 1 / (1 + odds)
                rest = odds * g
                drop = g0 - g if p > 0 else rest - rest0
            here = omega + offset + v * drop
            if j == _NODES.size:
                p, omega = p + width, here
                break
            xi = here / norm
            slant = xi * cotangent
            c = g * rest
            stretch = 1 + v * c  # dω/dp
            mass = 0.5 * width * _WEIGHTS[j] * stretch * math.exp(-0.5 * xi * xi) / norm
            step, bump = mass, 0.0
            if slant < _REACH + 0.5:
                step = mass * 0.5 * math.erfc(-slant / math.sqrt(2))
                bump = mass * math.exp(-0.5 * slant * slant) / math.sqrt(2 * math.pi)
            step_tangent = -bump * slant
            step_norm = step * (xi * xi - 1) + step_tangent
            curvature = c / stretch
            pull = v * g / stretch  # dp/d log V
            i_v += step * curvature
            v_v += step * curvature * ((g - rest) * pull - v * c) / stretch
            v_norm += step_norm * curvature
            v_tangent += step_tangent * curvature
            i_q += step * g * g
            q_v -= 2 * step * g * c * pull
            q_norm += step_norm * g * g
            q_tangent += step_tangent * g * g
            i_m += bump * g
            m_v -= bump * c * pull
            m_norm += bump * g * (xi * xi + slant * slant - 1)
            m_tangent += bump * g * (slant * slant - (cotangent / cosecant) ** 2)
            stein += step * g * xi
    if not omega >= last:
        i_v = math.nan
    out[0, _V], out[0, _NORM], out[0, _TANGENT] = v_v / i_v, v_norm / i_v, v_tangent / i_v
    out[1, _V], out[1, _NORM], out[1, _TANGENT] = q_v / i_q, q_norm / i_q, q_tangent / i_q
    out[2, _V], out[2, _NORM], out[2, _TANGENT] = m_v / i_m, m_norm / i_m, m_tangent / i_m
    scale = 1 / math.sqrt(2 * math.pi)
    return scale * i_v, scale * i_q, scale * i_m * cosecant, scale * stein


@helper
def _linearise(work: _Work) -> None:
    """Fill `work.system` at `work.trial`. The equations are those for V, m and tan²ϑ, as logarithms."""
    x, signal, noise, system = work.trial, work.signal, work.noise, work.system
    v, norm, tangent, alpha = math.exp(x[_V]), math.exp(x[_NORM]), math.exp(x[_TANGENT]), math.exp(x[_ALPHA])
    i_v, i_q, i_m, stein = _integrate(v, norm, 1 / tangent, work.integrals)
    t = math.exp(x[_PENALTY]) / (2 * alpha * i_v)
    _, f2, h, skew = averages(work.z, work.w, t)
    mean, rest, variance, d_mean, d_variance = alignment(work.z, work.w, t)
    cosine = 1 / math.hypot(1.0, tangent)
    sine_squared = (tangent * cosine) ** 2
    scatter = i_q / i_m / i_m * f2 / (2 * alpha * signal * mean**2)
    turn = variance / mean**2
    across = noise + turn + scatter

    system[0, 5] = math.log((f2 + h) / (2 * alpha * i_v * v))
    ratio = signal * mean * i_m / (norm * cosine * i_v)
    system[1, 5] = math.log(ratio)
    if tangent < 0.3 and abs(ratio - 1) < 0.1:
        # The ratio is close to 1 for any large norm. Stein's lemma gives the difference directly.
        excess = (sine_squared - noise - signal * rest) * i_m + cosine * stein
        system[1, 5] = math.log1p(excess / (norm * cosine * i_v))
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
        if not size < allowed:
            return False
        allowed = 0.7 * size
        for k in range(3):
            work.trial[k] -= work.system[k, 5]
        if size < tolerance:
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
        z, w, signal, noise, np.zeros(5), np.zeros((3, 2)), np.zeros(5), np.zeros((3, 5)), np.zeros((3, 6))
    )
    work.solved[_ALPHA] = math.inf  # there is no solution yet
    best, slope = math.log(0.05 + 0.4 * noise / signal), 1.0
    for i in range(alpha.size):
        if optimise:
            samples = max(alpha[i], 1e-6)  # the optimum has a limit at α = 0, where the error is flat
            lowest = math.log(1e-10 * z[0] / (1 + samples))
            penalty[i] = math.nan
            search = begin(best, slope)
            for _ in range(MAX_STEPS):
                here = max(search.x, lowest)
                if not _reach(work, math.log(samples), here, 1e-7):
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
