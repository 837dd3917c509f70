"""The quadratic network's denoiser: the eigenvalues of S* + δZ, less b. At most `width` of them are kept."""

import math
from typing import NamedTuple

from phasescope.networks.denoised import Denoised, derivatives
from phasescope.networks.quadratic.boundary import MASS, POSITION, gap_below, locate, set_offsets
from phasescope.networks.quadratic.moments import Moments, moments
from phasescope.numerics.compilation import inline, inner
from phasescope.numerics.lanes import WIDTH, fill, load, total
from phasescope.numerics.nodes import (
    COUNT,
    FINE,
    OFFSET,
    OWN,
    POWER,
    STRICT,
    WEIGHT,
    WIDTH_U,
    WIDTH_V,
    U,
    V,
    Workspace,
    choose_nodes,
)


class EigenvalueThreshold(NamedTuple):
    """`consistent` chooses between two forms of a narrow network's 1/d term; see `_narrow`."""

    kappa: float = 2.0
    consistent: bool = False

    def denoise(self, work: Workspace, delta: float, cutoff: float, width: float, fine: bool) -> Denoised:
        # Noise moves no eigenvalue by more than 2δ, so a higher cutoff leaves the width nothing to remove.
        if width < work.values.size and cutoff < work.values[int(width)] + 2 * delta:
            floor, u, v = _width_point(work, delta, int(width), fine)
            if floor > cutoff:
                return _narrow(work, delta, cutoff, width, floor, u, v, fine, self.consistent)
        return _full_width(work, delta, cutoff, fine)


@inline
def _full_width(work: Workspace, delta: float, cutoff: float, fine: bool) -> Denoised:
    values, b = work.values, cutoff / delta
    u, v = 0.0, 0.0
    if values[-1] - 2 * delta < cutoff < values[0] + 2 * delta:
        u, v, _ = locate(work, cutoff, delta, FINE if fine else OWN, POSITION, 0.0, 1e-12 if fine else 1e-5)
    level, whole = cutoff + delta * u, 1 + 1 / values.size
    if v == 0 and level > values[0]:  # nothing survives
        at = Moments(work.state[POWER] / delta / delta, 0.0, 0.0, 0.0, 0.0, 0.0)
        surplus = -2 * at.risk
    elif v == 0 and level < values[-1]:  # everything does
        at = Moments(whole + b * b, 2 * whole, 0.0, 0.0, 2.0, 0.0)
        surplus = -2 * b * b
    else:
        at = moments(work, delta, cutoff, u, v, fine)
        surplus = at.freedom - 2 * at.risk
    slopes = derivatives(2.0, b, at.tt, at.tb, at.bb)
    return Denoised(at.risk, at.freedom, 1 - at.freedom, surplus, cutoff, level, *slopes)


@inner
def _width_point(work: Workspace, delta: float, width: int, fine: bool) -> tuple[float, float, float]:
    """The point c that has `width` eigenvalues above it, and its boundary point in units of δ from c."""
    state, origin, reach = work.state, work.values[width], FINE if fine else STRICT
    u, v = gap_below(work, delta, width, True), 0.0
    if u > 0:  # any point of a gap gives the same R and D
        choose_nodes(work, origin + delta * u, 0.0, reach, 0.0)
        set_offsets(work, origin, delta)
    else:
        cutoff_start = state[U], state[V]
        state[U], state[V] = state[WIDTH_U], state[WIDTH_V]
        u, v, _ = locate(work, origin, delta, reach, MASS, width / work.values.size, 1e-12 if fine else 1e-6)
        state[WIDTH_U], state[WIDTH_V] = u, v
        state[U], state[V] = cutoff_start
    pull = fill(0.0)  # Re g
    for j in range(0, int(state[COUNT]), WIDTH):
        p = u - load(work.nodes, OFFSET, j)
        pull += load(work.nodes, WEIGHT, j) * p / (p * p + v * v)
    return origin + delta * (u + total(pull)), -total(pull), v


@inner
def _narrow(
    work: Workspace,
    delta: float,
    cutoff: float,
    width: float,
    floor: float,
    u: float,
    v: float,
    fine: bool,
    consistent: bool,
) -> Denoised:
    """The width binds at the `floor` c > b. With h = c − b, G = −∂D/∂b at c, and δ = 1:

    D = D(c) + h·G        R = R(c) + h·G − (c² − b²)·width/d

    That takes the mass above c as width/d, although the 1/d term adds half of `extra` to it. The `consistent`
    form also counts how this extra mass moves with δ, which lowers G.
    """
    set_offsets(work, floor, delta)
    at = moments(work, delta, floor, u, v, fine)
    b, c, h = cutoff / delta, floor / delta, (floor - cutoff) / delta
    share, drift = width / work.values.size, -u  # as t grows, c moves with the eigenvalues, at the speed Re g
    extra = at.bb - 2 * share
    gain_t, drift_t, extra_t = _slopes_in_t(work, u, v, at.jttb)
    correction = 0.0
    if consistent:
        correction = 2 * drift * extra
        gain_t -= 2 * (drift_t * extra + drift * extra_t)
    gain = -2 * at.tb - correction
    freedom = at.freedom + h * gain
    risk = at.risk + h * gain - h * (c + b) * share
    freedom_t = 2 * at.tt - drift * correction + h * gain_t
    risk_t = freedom_t + c * (at.tb + drift * extra) + h * gain / 2
    slopes = risk_t, 2 * b * share - gain, freedom_t, -gain, 2 * share
    return Denoised(risk, freedom, 1 - freedom, freedom - 2 * risk, floor, floor + delta * u, *slopes)


@inline
def _slopes_in_t(work: Workspace, u: float, v: float, jttb: float) -> tuple[float, float, float]:
    """The derivatives of G, Re g and arg(z′)/(π·d) while the mass above c stays. See docs/mathematics.md."""
    d = work.values.size
    if v == 0:
        return -2 * jttb / d, 0.0, 0.0
    slope = bend = 0j  # g′ and g″ at the boundary point
    for j in range(int(work.state[COUNT])):
        p = u - work.nodes[OFFSET, j]
        pole = complex(p, -v) * (1 / (p * p + v * v))
        term = work.nodes[WEIGHT, j] * pole * pole
        slope, bend = slope - term, bend + 2 * term * pole
    over_z1 = (1 + slope).conjugate() * (1 / ((1 + slope.real) ** 2 + slope.imag**2))
    speed = 1j * v * over_z1  # of the boundary point
    log_z1_t = (slope + bend * speed) * over_z1
    ends = (complex(-u, -v) * log_z1_t - slope * speed).imag / math.pi
    gain_t = -4 * v**3 / (3 * math.pi) + 2 * (ends - jttb) / d
    return gain_t, (slope * speed).real, log_z1_t.imag / (math.pi * d)
