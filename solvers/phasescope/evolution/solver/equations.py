"""The two state equations, for any denoiser:

a·δ² = Δ + κ·R(δ, b)        λ = b·(a − D(δ, b))
"""

import math
from typing import Any, NamedTuple

from phasescope.networks.denoised import Denoised
from phasescope.numerics.compilation import inline

# What fixes the cutoff: the given λ, the least risk, or the interpolation threshold's b = 0 and a = D.
GIVEN, BEST, THRESHOLD = 0.0, 1.0, 2.0


class Point(NamedTuple):
    """The constants of the two equations."""

    denoiser: Any  # see networks/denoised.py
    noise: float
    a: float
    excess: float  # a − 1, free of rounding
    decay: float
    width: float
    low: float  # bounds on δ, which choose among several roots; 0 and inf if there is one
    high: float


@inline
def slack_of(point: Point, at: Denoised) -> float:
    """a − D"""
    return point.excess + at.spare if at.freedom > 0.5 else point.a - at.freedom


@inline
def first_equation(point: Point, at: Denoised, delta: float, cutoff: float) -> tuple[float, float, float]:
    """ln(a·δ²/(Δ + κR)), and its derivatives in ln δ and ln b."""
    kappa, b, noise = point.denoiser.kappa, cutoff / delta, point.noise / delta / delta
    load = noise + kappa * at.risk
    error = (slack_of(point, at) + at.surplus - noise) / load
    error = math.log1p(error) if abs(error) < 0.5 and at.freedom < 4 * load else math.log(point.a / load)
    by_delta = 2 * (noise - at.surplus - kappa * at.risk_t)
    return error, by_delta / load, -kappa * b * at.risk_b / load
