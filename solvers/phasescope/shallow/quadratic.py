"""The quadratic network's denoiser: (S* + δZ − b)₊ for Z from the GOE, with no sampling.

The mean square of the estimate is the free convolution's plus the 1/d term of real symmetric matrices. Both
are contour integrals C[F] around the spectrum to the right of the boundary point w. Here δ = 1 and the origin
is at the cutoff, so that z(ω) = ω + g(ω) is 0 at w. See docs/mathematics.md for the formulas.
"""

import math

import numpy as np

from phasescope.settings import Floats
from phasescope.shallow.boundary import FAR, POSITION, locate
from phasescope.shallow.denoised import Denoised
from phasescope.shallow.lanes import WIDTH, Lanes, fill, if_less, inline, inner, load, root, smallest, total
from phasescope.shallow.nodes import COUNT, FINE, OFFSET, OWN, POWER, VALUE, WEIGHT, Work
from phasescope.shallow.special import arctan_excess

Pair = tuple[Lanes, Lanes]  # real and imaginary parts


def _ray_rule(step: float) -> Floats:
    """The trapezoid rule in ln y, as three pairs of rows (nodes, weights), each of one vector.

    The middle pair holds y = e^(k·step) for k = 1…8. The first is the Gauss rule of all the nodes with k ≤ 0,
    and the last that of all with k ≥ 0, as a function of 1/y.
    """
    tail = np.exp(-step * np.arange(200))
    basis = np.linalg.qr(
        np.sqrt(tail)[:, None] * np.polynomial.chebyshev.chebvander(2 * tail - 1, WIDTH - 1)
    )[0]
    nodes, vectors = np.linalg.eigh(basis.T @ (tail[:, None] * basis))
    weights = step * tail.sum() * vectors[0] ** 2
    middle = np.exp(step * np.arange(1, WIDTH + 1))
    return np.array([nodes, weights, middle, step * middle, 1 / nodes, weights / nodes**2])


_STEPS = (0.38, 0.22)  # the usual rule, and the fine one
_MARGINS = (1.0, 0.4)  # the end rules start this share of the way to the nearest singularity
_RAY = np.concatenate([_ray_rule(step) for step in _STEPS])
_SEGMENT = np.ascontiguousarray(np.array(np.polynomial.legendre.leggauss(2 * WIDTH))[:, WIDTH:])


@inline
def _times(a: Pair, b: Pair) -> Pair:
    return a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]


@inline
def _real(a: Pair, b: Pair) -> Lanes:
    return a[0] * b[0] - a[1] * b[1]


@inner
def denoise_quadratic(work: Work, delta: float, cutoff: float, fine: bool) -> Denoised:
    """R and D, with their derivatives."""
    values, nodes = work.values, work.nodes
    b, mass_each = cutoff / delta, 1 / values.size
    whole = 1 + mass_each
    above = Denoised(work.state[POWER] / delta / delta, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, cutoff)
    u, v = 0.0, 0.0
    if values[-1] - 2 * delta < cutoff < values[0] + 2 * delta:
        u, v, _ = locate(work, cutoff, delta, FINE if fine else OWN, POSITION, 0.0, 1e-8 if fine else 1e-5)
    level = cutoff + delta * u
    if v == 0 and level > values[0]:
        return Denoised(above.risk, 0.0, 1.0, -2 * above.risk, 0.0, 0.0, 0.0, level)
    if v == 0 and level < values[-1]:
        return Denoised(whole + b * b, 2 * whole, 1 - 2 * whole, -2 * b * b, 0.0, 0.0, 2.0, level)

    # The terms that are single sums over the spectrum, and the distances to the contour's singularities.
    single = angles = slope_re = slope_im = bend = right = fill(0.0)
    nearest = fill(math.inf)
    count, scale, split = int(work.state[COUNT]), 1 / delta, u - 1.5 * v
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
    i2, i3, i4, j0, jb, jt, jtb, jtt = _contours(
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


@inline
def _contours(
    work: Work, u: float, v: float, nearest: float, furthest: float, fine: bool
) -> tuple[float, ...]:
    """C[F] without its term at infinity, for F = g², g³, ω·g² and, with q = z″/z′, the 1/d term's five.

    Those are z²q, z·q, z·g·q, (g + u)·q and (z·g/z′ + g² − u²)·q.

    Let g_L be the part of g from values well to the left of w. It can outweigh the result a millionfold, but it
    has no pole inside the contour. So F(g_L) is integrated along the short segment from w̄ to w, and only
    F(g) − F(g_L) along the ray from w to infinity.
    """
    nodes, count, split = work.nodes, int(work.state[COUNT]), u - 1.5 * v
    rule = 1 if fine else 0
    step, start = _STEPS[rule], _MARGINS[rule] * nearest
    span = math.log(furthest / (_MARGINS[rule] * start)) - step
    middle = max(0, math.ceil(span / (WIDTH * step)))
    stride = _RAY[6 * rule + 2, WIDTH - 1]
    i2 = i3 = i4 = j0 = jb = jt = jtb = jtt = fill(0.0)
    for panel in range(middle + 2):
        row = 6 * rule + (0 if panel == 0 else 2 if panel <= middle else 4)
        if panel > middle:
            start *= _RAY[6 * rule + 2, 0]
        y, dy = v + start * load(_RAY, row, 0), (-start / math.pi) * load(_RAY, row + 1, 0)
        if panel > 0:
            start *= stride

        # Sums of weight·p^a/(p² + y²)^b, from which g and its derivatives follow.
        y2 = y * y
        left_0 = left_1 = right_0 = right_1 = square_0 = square_1 = cube_0 = cube_1 = fill(0.0)
        for j in range(count):
            p = u - nodes[OFFSET, j]
            inverse = 1.0 / (p * p + y2)
            term = nodes[WEIGHT, j] * inverse
            if nodes[OFFSET, j] < split:
                left_0 += term
                left_1 += term * p
            else:
                right_0 += term
                right_1 += term * p
            term *= inverse
            square_0 += term
            square_1 += term * p
            term *= inverse
            cube_0 += term
            cube_1 += term * p
        left, right = (left_1, (0.0 - y) * left_0), (right_1, (0.0 - y) * right_0)
        g = (left[0] + right[0], left[1] + right[1])
        g_squared = _times(g, g)
        squares = _times(right, (g[0] + left[0], g[1] + left[1]))  # g² − g_L²
        i2 += dy * squares[0]
        i3 += dy * (_real(squares, left) + _real(right, g_squared))
        i4 += dy * (u * squares[0] - y * squares[1])

        z = (u + g[0], y + g[1])
        z1 = (1.0 - left_0 - right_0 + 2.0 * y2 * square_0, 2.0 * y * square_1)
        z2 = (2.0 * square_1 - 8.0 * y2 * cube_1, y * (8.0 * y2 * cube_0 - 6.0 * square_0))
        norm = 1.0 / (z1[0] * z1[0] + z1[1] * z1[1] + 1e-300)
        over_z1 = (z1[0] * norm, (0.0 - z1[1]) * norm)
        q = _times(z2, over_z1)
        zq = _times(z, q)
        zgq = _times(zq, g)
        j0 += dy * _real(z, zq)
        jb += dy * zq[0]
        jt += dy * zgq[0]
        jtb += dy * _real((z[0], g[1]), q)
        jtt += dy * (_real(zgq, over_z1) + _real((g_squared[0] - u * u, g_squared[1]), q))

    if v > 0:
        y, dy = v * load(_SEGMENT, 0, 0), (v / math.pi) * load(_SEGMENT, 1, 0)
        left_0 = left_1 = fill(0.0)
        for j in range(count):
            if nodes[OFFSET, j] < split:
                p = u - nodes[OFFSET, j]
                term = nodes[WEIGHT, j] / (p * p + y * y)
                left_0 += term
                left_1 += term * p
        left = (left_1, (0.0 - y) * left_0)
        squares = _times(left, left)
        i2 += dy * squares[0]
        i3 += dy * _real(squares, left)
        i4 += dy * (u * squares[0] - y * squares[1])
    return total(i2), total(i3), total(i4), total(j0), total(jb), total(jt), total(jtb), total(jtt)
