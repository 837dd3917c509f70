"""The Gaussian averages of the logistic loss, and their derivatives."""

import math

import numpy as np

from phasescope.deep._search import MAX_STEPS, helper
from phasescope.settings import Floats

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(14)
_REACH = 8.5  # standard deviations
_PANEL = 4.0  # the most that one panel spans of any of the integrands' scales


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
def integrate(v: float, norm: float, cotangent: float, out: Floats) -> tuple[float, float, float, float]:
    """V̂, q̂ and m̂ over 2α, and J = E[ξΦg], for V = `v` and √q = `norm`.

    The rows of `out` receive the derivatives of log V̂, log q̂, log m̂ and J, in log V, log √q and log tan ϑ.

    The integrals run over p, in Gauss–Legendre panels that follow the local scales: that of the
    Gaussian, that of the step Φ(ξ cot ϑ), and that of the loss. So their number stays small for a
    sharp step or a large norm.
    """
    cosecant = math.hypot(1.0, cotangent)
    edge = _REACH * norm / cosecant  # the step lies within |ω| < edge
    last = min(_REACH * norm, edge + 40 + math.log1p(v))  # beyond, the loss is flat
    i_v = i_q = i_m = stein = 0.0
    v_v = v_norm = v_tangent = q_v = q_norm = q_tangent = m_v = m_norm = m_tangent = 0.0
    j_v = j_norm = j_tangent = 0.0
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
            if slant < _REACH:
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
            j_v -= step * c * pull * xi
            j_norm += (step_norm - step) * g * xi
            j_tangent += step_tangent * g * xi
    if not omega >= last:
        i_v = math.nan
    out[0, 0], out[0, 1], out[0, 2] = v_v / i_v, v_norm / i_v, v_tangent / i_v
    out[1, 0], out[1, 1], out[1, 2] = q_v / i_q, q_norm / i_q, q_tangent / i_q
    out[2, 0], out[2, 1], out[2, 2] = m_v / i_m, m_norm / i_m, m_tangent / i_m
    scale = 1 / math.sqrt(2 * math.pi)
    out[3, 0], out[3, 1], out[3, 2] = scale * j_v, scale * j_norm, scale * j_tangent
    return scale * i_v, scale * i_q, scale * i_m * cosecant, scale * stein
