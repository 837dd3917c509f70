"""The moments of (S* + δZ − b)₊ for Z from the GOE, with no sampling.

The mean square of the estimate is the free convolution's plus the 1/d term of real symmetric matrices. Both
are contour integrals C[F] around the spectrum to the right of the boundary point w. Here δ = 1 and the origin
is at the cutoff, so that z(ω) = ω + g(ω) is 0 at w. See docs/mathematics.md for the formulas.
"""

import math
from typing import NamedTuple

from phasescope.networks.quadratic.boundary import FAR
from phasescope.networks.quadratic.contours import LEFT, along_ray, around_edge
from phasescope.numerics.compilation import inner
from phasescope.numerics.lanes import WIDTH, fill, if_less, load, root, smallest, total
from phasescope.numerics.nodes import COUNT, OFFSET, POWER, VALUE, WEIGHT, Workspace
from phasescope.numerics.special import arctan_excess


class Moments(NamedTuple):
    """R, D and the second derivatives of Φ, the estimate's mean square, in units where δ = 1."""

    risk: float
    freedom: float
    tt: float
    tb: float
    bb: float
    jttb: float  # C[g′²/z′], which only a narrow network's derivatives need


@inner
def moments(work: Workspace, delta: float, cutoff: float, u: float, v: float, fine: bool) -> Moments:
    """u + iv is the cutoff's boundary point, in units of δ from it. The nodes must be ready for it."""
    values, nodes = work.values, work.nodes
    b, mass_each, level = cutoff / delta, 1 / values.size, cutoff + delta * u
    power = work.state[POWER] / delta / delta
    if level - values[0] > 10 * v * delta:
        gain, phi_t, tt, tb, bb, jttb = around_edge(work, u, v, b)
        return Moments(power + gain, 2 * phi_t, tt, tb, bb, jttb)

    # The terms that are single sums over the spectrum, and the distances to the contour's singularities.
    single = angles = slope_re = slope_im = bend = right = fill(0.0)
    nearest = fill(math.inf)
    count, scale, split = int(work.state[COUNT]), 1 / delta, u - LEFT * v
    for j in range(0, count, WIDTH):
        offset, weight = load(nodes, OFFSET, j), load(nodes, WEIGHT, j)
        s, p = load(nodes, VALUE, j) * scale, offset - u
        gain = offset * (offset + 2 * b)  # s² − b²
        ratio = if_less(v * v, p * p, v, p) / if_less(v * v, p * p, p, v + 1e-300)
        excess = arctan_excess(ratio)
        near_angle = math.pi / 2 + ratio + excess
        near = math.pi * s * s - gain * near_angle - v * (p + 2 * (u + b))
        far = math.pi * if_less(p, 0.0, s * s, b * b) + u * (u + 2 * b) * ratio + gain * excess
        single += weight * if_less(v * v, p * p, far, near)
        angles += weight * if_less(v * v, p * p, if_less(p, 0.0, 0.0, math.pi) - ratio - excess, near_angle)
        square = p * p + v * v
        inverse = 1.0 / square
        term = weight * inverse * inverse
        slope_re += term * (v * v - p * p)
        slope_im -= term * p
        bend += term * root(square)
        right += if_less(offset, split, 0.0, weight)
        nearest = if_less(square, nearest, square, nearest)
    z1_re, z1_im = 1 + total(slope_re), 2 * v * total(slope_im)  # z′(w)
    pole = math.sqrt(smallest(nearest))
    critical = 0.5 * math.sqrt(z1_re * z1_re + z1_im * z1_im) / total(bend)  # z′ has no zero much nearer
    furthest = min(max(values[0] - level, level - values[-1]) * scale, FAR) + 1 + v
    i2, i3, i4, j0, jb, jt, jtb, jtt, jttb = along_ray(
        work, u, v, min(pole, max(critical, 1e-6 * pole)), furthest, fine
    )

    mass_right = total(right)
    i4 += mass_right * (2 - mass_right) / 2
    im_w2, im_w3, im_w4 = 2 * u * v, v * (3 * u * u - v * v), 4 * u * v * (u * u - v * v)
    survivors = (total(angles) + im_w2 / 2) / math.pi
    tb = im_w3 / (3 * math.pi) - i2
    phi_t = i4 + 2 / 3 * i3 - im_w4 / (12 * math.pi)
    risk = (total(single) - b * im_w3 / 3 - im_w4 / 4) / math.pi - b * i2 + i4 + i3

    # The 1/d term J and its derivatives, times d.
    turn = math.atan2(z1_im, abs(z1_re)) / math.pi
    j_t = survivors + jt
    risk += mass_each * (2 * j_t - b * jb - (j0 + 1) / 2)
    freedom = 2 * (phi_t + mass_each * j_t)
    tt = 2 / 3 * (i3 + im_w4 / (4 * math.pi)) + mass_each * (jtt + u * u * turn - u * v / math.pi)
    tb += mass_each * (u * turn - jtb - v / math.pi)
    return Moments(risk, freedom, tt, tb, 2 * survivors + mass_each * turn, jttb)
