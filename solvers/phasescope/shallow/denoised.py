"""What a denoiser returns."""

from typing import NamedTuple


class Denoised(NamedTuple):
    """A denoiser at noise δ and cutoff b, in units where δ = 1.

    With t = δ² and Φ the mean square of the estimate, D = κ·Φ_t and R = Q − Φ + b·Φ_b + 2t·Φ_t for either
    network. The second derivatives of Φ therefore give the whole Jacobian.
    """

    risk: float  # R/δ²
    freedom: float  # D
    spare: float  # 1 − D, and
    surplus: float  # D − κ·R/δ², both free of cancellation at the diagonal network's peak
    tt: float  # δ²·Φ_tt
    tb: float  # δ·Φ_tb
    bb: float  # Φ_bb
    level: float  # the target value that noise carries to the cutoff; not in units of δ
