"""Kernels for the part of the risk that comes from the target values that are not learned."""

import math

import numpy as np

from phasescope.settings import Floats
from phasescope.shallow.blocks import count_above
from phasescope.shallow.boundary import HEIGHT, POSITION, locate, set_offsets
from phasescope.shallow.lanes import WIDTH, fill, if_less, inner, kernel, load, root, total
from phasescope.shallow.nodes import COUNT, FINE, OFFSET, STRICT, VALUE, WEIGHT, U, Work, choose_nodes
from phasescope.shallow.special import arctan_excess, error_functions

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(WIDTH)
_GROWTH = 5.0
# Gauss rules on [0, 1], and in ln y on [1, _GROWTH].
_RULES = np.array(
    [
        (_NODES + 1) / 2,
        _WEIGHTS / 2,
        _GROWTH ** ((_NODES + 1) / 2),
        _GROWTH ** ((_NODES + 1) / 2) * _WEIGHTS * math.log(_GROWTH) / 2,
    ]
)


@kernel
def diagonal_parts(work: Work, deltas: Floats, cutoffs: Floats, out: Floats) -> None:
    """The error of the values up to max(b, δ) when their weight is zero, and when it is not."""
    for i in range(deltas.size):
        delta, b = deltas[i], cutoffs[i] / deltas[i]
        choose_nodes(work, 0.0, delta, FINE, float(count_above(work.values, max(cutoffs[i], delta))))
        under = over = fill(0.0)
        for j in range(0, int(work.state[COUNT]), WIDTH):
            s, weight = load(work.nodes, VALUE, j) / delta, load(work.nodes, WEIGHT, j)
            variance = s * s + 1.0
            share, x = s * s / variance, b / root(2.0 * variance)
            erf, erfc, slope, inside = error_functions(x)
            under += weight * share * (erf + s * s * inside)
            over += weight * ((erfc + x * slope) / variance - 2.0 * x * slope + (b * b + share) * erfc)
        out[0, i], out[1, i] = total(under) * delta * delta, total(over) * delta * delta


@inner
def _leg(
    work: Work,
    rest: Work,
    unit: float,
    u: float,
    v: float,
    across: float,
    up: float,
    first: float,
    over: bool,
) -> float:
    """Im ∫ F dω/π from u + iv, either `across` or `up`, on panels that start at a share `first` of the way.

    With h_k = Σ s^k/(ω − s)/d over the nodes of `rest`, F is z′·Σ (z − s)²/(ω − s)/d if `over`, else g′·h₂.
    `unit` is 1/δ.
    """
    result = fill(0.0)
    panels = max(0, math.ceil(-math.log(first) / math.log(_GROWTH)))
    scale = _GROWTH**-panels
    for panel in range(panels + 1):
        along, weight = scale * load(_RULES, 2 if panel else 0, 0), scale * load(_RULES, 3 if panel else 1, 0)
        scale *= _GROWTH if panel else 1.0
        x, y = u + across * along, v + up * along
        sum_0 = sum_1 = square_0 = square_1 = fill(0.0)
        for j in range(int(work.state[COUNT])):
            p = x - work.nodes[OFFSET, j]
            inverse = 1.0 / (p * p + y * y)
            term = work.nodes[WEIGHT, j] * inverse
            sum_0 += term
            sum_1 += term * p
            square_0 += term * inverse
            square_1 += term * inverse * p
        z_re, z_im = (x + sum_1, y - y * sum_0) if over else (fill(0.0), fill(0.0))
        slope_re, slope_im = 2.0 * y * y * square_0 - sum_0 + (1.0 if over else 0.0), 2.0 * y * square_1
        h_re = h_im = fill(0.0)
        for j in range(int(rest.state[COUNT])):
            p, miss = x - rest.nodes[OFFSET, j], z_re - rest.nodes[VALUE, j] * unit
            term = rest.nodes[WEIGHT, j] / (p * p + y * y)
            top_re, top_im = miss * miss - z_im * z_im, 2.0 * miss * z_im
            h_re += term * (top_re * p + top_im * y)
            h_im += term * (top_im * p - top_re * y)
        result += weight * (
            up * (slope_re * h_re - slope_im * h_im) + across * (slope_re * h_im + slope_im * h_re)
        )
    return total(result) / math.pi


@inner
def _prepare(
    work: Work, rest: Work, delta: float, cutoff: float, u: float, v: float, learned: float
) -> float:
    """Choose both sets of nodes for the point u + iv. Returns the distance from it to the nearest."""
    choose_nodes(work, cutoff + delta * u, delta * v, STRICT, 0.0)
    choose_nodes(rest, cutoff + delta * u, delta * v, STRICT, learned)
    set_offsets(work, cutoff, delta)
    set_offsets(rest, cutoff, delta)
    nearest = math.inf
    for j in range(int(work.state[COUNT])):
        nearest = min(nearest, abs(work.nodes[OFFSET, j] - u))
    return max(math.hypot(nearest, v), 1e-6)


@kernel
def quadratic_parts(work: Work, rest: Work, deltas: Floats, cutoffs: Floats, out: Floats) -> None:
    """The error of the values up to max(u, δ) that meet a zero, and of those that meet the surviving bulk.

    Value s meets the eigenvalues above a boundary point with probability C[z′/(ω − s)].
    """
    for i in range(deltas.size):
        delta, cutoff, scale = deltas[i], cutoffs[i], 1 / deltas[i]
        u, v, _ = locate(work, cutoff, delta, STRICT, POSITION, 0.0, 1e-6)
        learned = float(count_above(work.values, max(cutoff + delta * u, delta)))
        out[0, i] = out[1, i] = 0.0
        if learned == work.values.size:
            continue
        nearest = _prepare(work, rest, delta, cutoff, u, v, learned)
        zeros = fill(0.0)
        for j in range(0, int(rest.state[COUNT]), WIDTH):
            s, p = load(rest.nodes, VALUE, j), load(rest.nodes, OFFSET, j) - u
            ratio = if_less(v * v, p * p, v, p) / if_less(v * v, p * p, p, v + 1e-300)
            arctan = ratio + arctan_excess(ratio)
            angle = if_less(v * v, p * p, if_less(p, 0.0, math.pi, 0.0) + arctan, math.pi / 2 - arctan)
            zeros += load(rest.nodes, WEIGHT, j) * s * s * angle
        out[0, i] = total(zeros) / math.pi
        if v > 0 or cutoff + delta * u < work.values[0]:
            length = 300 * (2 + cutoff * scale)
            out[0, i] += delta * delta * _leg(work, rest, scale, u, v, 0.0, length, nearest / length, i < 0)

        # From the bulk's end w_c up, across and down to w.
        end = 1 - cutoff * scale
        if u < end:
            height = end - u
            over = -_leg(work, rest, scale, u, v, 0.0, height, min(1.0, nearest / height) / 1.01, i >= 0)
            _, end_v, _ = locate(work, delta, delta, STRICT, HEIGHT, 0.0, 1e-6)
            work.state[U] = u
            nearest = _prepare(work, rest, delta, cutoff, end, end_v, learned)
            rise = v + height - end_v
            if rise < 0:
                nearest = _prepare(work, rest, delta, cutoff, end, v + height, learned)
            over += _leg(
                work, rest, scale, end, end_v, 0.0, rise, min(1.0, nearest / abs(rise)) / 1.01, i >= 0
            )
            for piece in range(2):
                start = end - piece * height / 2
                _prepare(work, rest, delta, cutoff, start - height / 4, v + 0.7 * height, learned)
                over += _leg(work, rest, scale, start, v + height, -height / 2, 0.0, 1.0, i >= 0)
            out[1, i] = delta * delta * over
