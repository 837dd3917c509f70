"""The quadratic network's denoiser: (S* + δZ − b)₊ for Z from the GOE, with no sampling.

The mean square of the estimate is the free convolution's plus the 1/d term of real symmetric matrices. Both
are contour integrals C[F] around the spectrum to the right of the boundary point w. Here δ = 1 and the origin
is at the cutoff, so that z(ω) = ω + g(ω) is 0 at w. See docs/mathematics.md for the formulas.
"""

import math

from phasescope.shallow.boundary import FAR, POSITION, locate
from phasescope.shallow.contours import LEFT, along_ray, around_edge
from phasescope.shallow.denoised import Denoised
from phasescope.shallow.lanes import WIDTH, fill, if_less, inner, load, root, smallest, total
from phasescope.shallow.nodes import COUNT, FINE, OFFSET, OWN, POWER, VALUE, WEIGHT, Work
from phasescope.shallow.special import arctan_excess


@inner
def denoise_quadratic(work: Work, delta: float, cutoff: float, fine: bool) -> Denoised:
    """R and D, with their derivatives."""
    values, nodes = work.values, work.nodes
    b, mass_each = cutoff / delta, 1 / values.size
    whole = 1 + mass_each
    power = work.state[POWER] / delta / delta
    u, v = 0.0, 0.0
    if values[-1] - 2 * delta < cutoff < values[0] + 2 * delta:
        u, v, _ = locate(work, cutoff, delta, FINE if fine else OWN, POSITION, 0.0, 1e-12 if fine else 1e-5)
    level = cutoff + delta * u
    if v == 0 and level > values[0]:
        return Denoised(power, 0.0, 1.0, -2 * power, 0.0, 0.0, 0.0, level)
    if v == 0 and level < values[-1]:
        return Denoised(whole + b * b, 2 * whole, 1 - 2 * whole, -2 * b * b, 0.0, 0.0, 2.0, level)
    if level - values[0] > 10 * v * delta:
        gain, phi_t, tt, tb, bb = around_edge(work, u, v, b)
        risk = power + gain
        return Denoised(risk, 2 * phi_t, 1 - 2 * phi_t, 2 * (phi_t - risk), tt, tb, bb, level)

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
    i2, i3, i4, j0, jb, jt, jtb, jtt = along_ray(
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
    return Denoised(
        risk, freedom, 1 - freedom, freedom - 2 * risk, tt, tb, 2 * survivors + mass_each * turn, level
    )
