"""The contour integrals of the quadratic denoiser.

C[F] is the integral of F dω/(2πi) from w̄, around the spectrum to the right of the boundary point w = u + iv,
to w. Here δ = 1 and the origin is at the cutoff, so that z(ω) = ω + g(ω) is 0 at w. q is z″/z′.
"""

import math

import numpy as np

from phasescope.numerics.compilation import inline
from phasescope.numerics.lanes import WIDTH, Lanes, fill, load, total
from phasescope.numerics.nodes import COUNT, OFFSET, WEIGHT, Workspace
from phasescope.settings import Floats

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
_ARC = np.array([np.cos(_SEGMENT[0] * math.pi / 2), np.sin(_SEGMENT[0] * math.pi / 2), _SEGMENT[1] / 2])
LEFT = 1.5  # values more than this many v below u are well to the left of w


@inline
def _times(a: Pair, b: Pair) -> Pair:
    return a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]


@inline
def _inverse(a: Pair) -> Pair:
    scale = 1.0 / (a[0] * a[0] + a[1] * a[1] + 1e-300)
    return a[0] * scale, (0.0 - a[1]) * scale


@inline
def _real(a: Pair, b: Pair) -> Lanes:
    return a[0] * b[0] - a[1] * b[1]


@inline
def along_ray(
    work: Workspace, u: float, v: float, nearest: float, furthest: float, fine: bool
) -> tuple[float, ...]:
    """C[F] without its term at infinity, for F = g², g³, ω·g² and the 1/d term's six.

    Those are z²q, z·q, z·g·q, (g + u)·q, (z·g/z′ + g² − u²)·q and g′²/z′.

    Let g_L be the part of g from values well to the left of w. It can outweigh the result a millionfold, but
    it has no pole inside the contour. So F(g_L) is integrated along the short segment from w̄ to w, and only
    F(g) − F(g_L) along the ray from w to infinity.
    """
    nodes, count, split = work.nodes, int(work.state[COUNT]), u - LEFT * v
    rule = 1 if fine else 0
    step, start = _STEPS[rule], _MARGINS[rule] * nearest
    span = math.log(furthest / (_MARGINS[rule] * start)) - step
    middle = max(0, math.ceil(span / (WIDTH * step)))
    stride = _RAY[6 * rule + 2, WIDTH - 1]
    i2 = i3 = i4 = j0 = jb = jt = jtb = jtt = jttb = fill(0.0)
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
        over_z1 = _inverse(z1)
        q = _times(z2, over_z1)
        zq = _times(z, q)
        zgq = _times(zq, g)
        j0 += dy * _real(z, zq)
        jb += dy * zq[0]
        jt += dy * zgq[0]
        jtb += dy * _real((z[0], g[1]), q)
        jtt += dy * (_real(zgq, over_z1) + _real((g_squared[0] - u * u, g_squared[1]), q))
        slope = (z1[0] - 1.0, z1[1])
        jttb += dy * _real(_times(slope, slope), over_z1)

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
    return (
        total(i2),
        total(i3),
        total(i4),
        total(j0),
        total(jb),
        total(jt),
        total(jtb),
        total(jtt),
        total(jttb),
    )


@inline
def around_edge(work: Workspace, u: float, v: float, b: float) -> tuple[float, ...]:
    """R − Q, Φ_t, Φ_tt, Φ_tb and Φ_bb with their 1/d terms, then C[g′²/z′], for w near the upper edge.

    All values must lie several v to the left of u. The contour is then the half circle of radius v about u,
    on which every integrand is as small as its integral, however little of the spectrum survives.
    """
    arm = (v * load(_ARC, 0, 0), v * load(_ARC, 1, 0))
    g_re = g_im = slope_re = slope_im = bend_re = bend_im = chord_re = chord_im = fill(0.0)
    for j in range(int(work.state[COUNT])):
        p, weight = u - work.nodes[OFFSET, j], work.nodes[WEIGHT, j]
        pole = _inverse((p + arm[0], arm[1]))
        term = (weight * pole[0], weight * pole[1])
        square, chord = _times(term, pole), _times(term, _inverse((fill(p), fill(v))))
        cube = _times(square, pole)
        g_re, g_im = g_re + term[0], g_im + term[1]
        slope_re, slope_im = slope_re - square[0], slope_im - square[1]
        bend_re, bend_im = bend_re + 2.0 * cube[0], bend_im + 2.0 * cube[1]
        chord_re, chord_im = chord_re - chord[0], chord_im - chord[1]
    g, z1 = (g_re, g_im), (1.0 + slope_re, slope_im)
    z = _times((arm[0], arm[1] - v), (1.0 + chord_re, chord_im))  # z(ω) − z(w), by its divided difference
    step = (arm[0] * load(_ARC, 2, 0), arm[1] * load(_ARC, 2, 0))
    share, over_z1 = 1 / work.values.size, _inverse(z1)
    mass = _times(_times(g, z1), step)
    q = _times(_times((share * bend_re, share * bend_im), over_z1), step)
    zg, g_mass, gq = _times(z, g), _times(g, mass), _times(g, q)
    j_t = share * mass[0] + _real(z, gq)
    risk = _real(_times(z, mass), (g_re - arm[0] - (u + 2 * b), g_im - arm[1]))
    risk += 2.0 * j_t - _real(_times(z, q), (b + 0.5 * z[0], 0.5 * z[1]))
    tt = 2 / 3 * _real(g, g_mass) + _real(_times(zg, q), over_z1) + _real(g, gq)
    return (
        total(risk),
        total(_real(z, g_mass) + j_t),
        total(tt) - share * u * v / math.pi,
        -total(g_mass[0] + gq[0]) - share * v / math.pi,
        total(2.0 * mass[0] + q[0]),
        total(_real(_times(_times((slope_re, slope_im), (slope_re, slope_im)), over_z1), step)),
    )
