"""The diagonal network's denoiser: a soft threshold on Gaussian targets of variance s²."""

from typing import NamedTuple

from phasescope.networks.denoised import Denoised, derivatives
from phasescope.numerics.compilation import inner
from phasescope.numerics.lanes import WIDTH, fill, if_less, load, root, total
from phasescope.numerics.nodes import COUNT, FINE, STRICT, VALUE, WEIGHT, Workspace, choose_nodes
from phasescope.numerics.special import SERIES_LIMIT, error_functions


class SoftThreshold(NamedTuple):
    kappa: float = 1.0

    def denoise(self, work: Workspace, delta: float, cutoff: float, width: float, fine: bool) -> Denoised:
        return denoise_diagonal(work, delta, cutoff, fine)


@inner
def denoise_diagonal(work: Workspace, delta: float, cutoff: float, fine: bool) -> Denoised:
    """With V = s² + δ² and x = b/√(2V):

    D = mean erfc(x),  R = mean[s²·erf(x) + (δ² + b²)·erfc(x) − b·√(2V/π)·exp(−x²)].
    """
    b, scale = min(cutoff / delta, 1e100), 1 / delta
    choose_nodes(work, 0.0, delta, FINE if fine or b > 4 else STRICT, 0.0)
    risk = freedom = spare = surplus = tt = tb = fill(0.0)
    for j in range(0, int(work.state[COUNT]), WIDTH):
        s, weight = load(work.nodes, VALUE, j) * scale, load(work.nodes, WEIGHT, j)
        signal = if_less(s, 1e150, s * s, 1e300)
        variance = signal + 1.0
        inverse = 1.0 / root(2.0 * variance)
        x = b * inverse
        erf, erfc, slope, inside = error_functions(x)
        # The first and last terms of R cancel when s ≫ b; `inside` is their difference.
        near = erf - variance * inside - b * b * erfc
        far = signal * erf + (1 + b * b) * erfc - variance * x * slope
        risk += weight * if_less(x, SERIES_LIMIT, erfc - near, far)
        surplus += weight * if_less(x, SERIES_LIMIT, near, erfc - far)
        freedom += weight * erfc
        spare += weight * erf
        tb -= weight * slope * inverse
        tt += weight * slope * inverse * inverse * x
    slopes = derivatives(1.0, b, total(tt), total(tb), 2 * total(freedom))
    return Denoised(total(risk), total(freedom), total(spare), total(surplus), cutoff, cutoff, *slopes)
