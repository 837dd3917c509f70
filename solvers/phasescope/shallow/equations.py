"""The two state equations, for any denoiser:

a·δ² = Δ + κ·R(δ, b)        λ = b·(a − D(δ, b))
"""

import math
from typing import NamedTuple

from phasescope.shallow.denoised import Denoised
from phasescope.shallow.diagonal import denoise_diagonal
from phasescope.shallow.lanes import inline, inner
from phasescope.shallow.nodes import Work
from phasescope.shallow.quadratic import denoise_quadratic

# What fixes the cutoff: the given λ, the least risk, or the interpolation threshold's b = 0 and a = D.
# PRUNED is GIVEN, but with the risk after the bulk has been cut off.
GIVEN, PRUNED, BEST, THRESHOLD = 0.0, 1.0, 2.0, 3.0


class Point(NamedTuple):
    """The constants of the two equations. κ also names the network: 1 is diagonal, and 2 quadratic."""

    kappa: float
    noise: float
    a: float
    excess: float  # a − 1, free of rounding
    decay: float


@inner
def denoise(work: Work, kappa: float, delta: float, cutoff: float, fine: bool) -> Denoised:
    if kappa == 1:
        return denoise_diagonal(work, delta, cutoff, fine)
    return denoise_quadratic(work, delta, cutoff, fine)


@inline
def slack_of(point: Point, at: Denoised) -> float:
    """a − D"""
    return point.excess + at.spare if at.freedom > 0.5 else point.a - at.freedom


@inline
def first_equation(point: Point, at: Denoised, delta: float, cutoff: float) -> tuple[float, float, float]:
    """ln(a·δ²/(Δ + κR)), and its derivatives in ln δ and ln b."""
    kappa, b, noise = point.kappa, cutoff / delta, point.noise / delta / delta
    load = noise + kappa * at.risk
    error = (slack_of(point, at) + at.surplus - noise) / load
    error = math.log1p(error) if abs(error) < 0.5 and at.freedom < 4 * load else math.log(point.a / load)
    by_delta = 2 * (noise - at.surplus - kappa * (b * at.tb + 2 * at.tt))
    return error, by_delta / load, -kappa * b * (b * at.bb + 2 * at.tb) / load
