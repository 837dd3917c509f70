"""How the compiled solver calls a denoiser without knowing which it is.

A compiled denoiser is a NamedTuple with the field `kappa` and a method

    denoise(self, work, delta, cutoff, width, fine) -> Denoised

in Numba's subset of Python. Numba compiles the solver once for each such class, and tells the classes apart
by their names. `fine` asks for the most accurate quadrature that the denoiser has.
"""

from typing import Any, NamedTuple

from numba.extending import overload

from phasescope.numerics.compilation import INNER, inline
from phasescope.numerics.nodes import Workspace


class Denoised(NamedTuple):
    """A denoiser at noise δ and cutoff b, with t = δ². Some fields are differences that would cancel."""

    risk: float  # R/δ²
    freedom: float  # D
    spare: float  # 1 − D
    surplus: float  # D − κ·R/δ²
    floor: float  # the least noisy value that survives: b, or more if the width binds
    level: float  # the target value that noise carries to the floor
    risk_t: float  # ∂R/∂t − D/κ
    risk_b: float  # (∂R/∂b)/δ
    freedom_t: float  # t·∂D/∂t
    freedom_b: float  # δ·∂D/∂b
    bend: float  # roughly ∂²R/∂b²; 0 if nothing survives


def denoise(
    denoiser: Any, work: Workspace, delta: float, cutoff: float, width: float, fine: bool
) -> Denoised:
    """In compiled code, this is the method `denoise` of the denoiser's class."""
    raise TypeError("denoise can only be called from compiled code")


@overload(denoise, jit_options=INNER, strict=False)  # type: ignore[arg-type]
def _choose_denoise(denoiser: Any, work: Any, delta: Any, cutoff: Any, width: Any, fine: Any) -> Any:
    return denoiser.instance_class.denoise


@inline
def derivatives(
    kappa: float, b: float, tt: float, tb: float, bb: float
) -> tuple[float, float, float, float, float]:
    """The last five fields of `Denoised`, for a denoiser that subtracts b from whatever exceeds it.

    With Φ the mean square of its estimate, D = κ·Φ_t and R = Q − Φ + b·Φ_b + 2t·Φ_t. The arguments are b and
    the second derivatives of Φ, in units where δ = 1.
    """
    return b * tb + 2 * tt, b * bb + 2 * tb, kappa * tt, kappa * tb, bb
