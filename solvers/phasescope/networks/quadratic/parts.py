"""The part of the quadratic network's risk that comes from the target values that are not learned."""

import math

import numpy as np

from phasescope.evolution.target import Target
from phasescope.networks.quadratic.boundary import HEIGHT, POSITION, locate, set_offsets
from phasescope.numerics.blocks import count_above
from phasescope.numerics.compilation import inner, kernel
from phasescope.numerics.lanes import WIDTH, fill, if_less, load, total
from phasescope.numerics.nodes import COUNT, OFFSET, STRICT, VALUE, WEIGHT, U, Workspace, choose_nodes
from phasescope.numerics.special import arctan_excess
from phasescope.settings import Floats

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


def unlearned_errors(target: Target, delta: Floats, cutoff: Floats, floor: Floats) -> Floats:
    """They leave out the 1/d term."""
    errors = np.empty((2, delta.size))
    _errors(target.workspace(), target.workspace(), delta, cutoff, floor, errors)
    return errors


@inner
def _leg(
    work: Workspace,
    rest: Workspace,
    unit: float,
    shift: float,
    u: float,
    v: float,
    across: float,
    up: float,
    first: float,
    over: bool,
) -> float:
    """Im ∫ F dω/π from u + iv, either `across` or `up`, on panels that start at a share `first` of the way.

    With h_k = Σ s^k/(ω − s)/d over the nodes of `rest`, F is z′·Σ (z − s)²/(ω − s)/d if `over`, else g′·h₂.
    `unit` is 1/δ, and `shift` is the learned value at the origin, which is 0 unless the width binds.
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
        z_re, z_im = (x + sum_1 + shift, y - y * sum_0) if over else (fill(0.0), fill(0.0))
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
    work: Workspace, rest: Workspace, delta: float, floor: float, u: float, v: float, learned: float
) -> float:
    """Choose both sets of nodes for the point u + iv. Returns the distance from it to the nearest."""
    choose_nodes(work, floor + delta * u, delta * v, STRICT, 0.0)
    choose_nodes(rest, floor + delta * u, delta * v, STRICT, learned)
    set_offsets(work, floor, delta)
    set_offsets(rest, floor, delta)
    nearest = math.inf
    for j in range(int(work.state[COUNT])):
        nearest = min(nearest, abs(work.nodes[OFFSET, j] - u))
    return max(math.hypot(nearest, v), 1e-6)


@kernel
def _errors(
    work: Workspace, rest: Workspace, deltas: Floats, cutoffs: Floats, floors: Floats, out: Floats
) -> None:
    """The error of the values up to max(u, δ) that meet a zero, and of those that meet the surviving bulk.

    Value s meets the eigenvalues above a boundary point with probability C[z′/(ω − s)].
    """
    for i in range(deltas.size):
        delta, floor, scale = deltas[i], floors[i], 1 / deltas[i]
        shift = (floors[i] - cutoffs[i]) * scale
        u, v, _ = locate(work, floor, delta, STRICT, POSITION, 0.0, 1e-6)
        learned = float(count_above(work.values, max(floor + delta * u, delta)))
        out[0, i] = out[1, i] = 0.0
        if learned == work.values.size:
            continue
        nearest = _prepare(work, rest, delta, floor, u, v, learned)
        zeros = fill(0.0)
        for j in range(0, int(rest.state[COUNT]), WIDTH):
            s, p = load(rest.nodes, VALUE, j), load(rest.nodes, OFFSET, j) - u
            ratio = if_less(v * v, p * p, v, p) / if_less(v * v, p * p, p, v + 1e-300)
            arctan = ratio + arctan_excess(ratio)
            angle = if_less(v * v, p * p, if_less(p, 0.0, math.pi, 0.0) + arctan, math.pi / 2 - arctan)
            zeros += load(rest.nodes, WEIGHT, j) * s * s * angle
        out[0, i] = total(zeros) / math.pi
        if v > 0 or floor + delta * u < work.values[0]:
            length = 300 * (2 + floor * scale)
            out[0, i] += (
                delta * delta * _leg(work, rest, scale, shift, u, v, 0.0, length, nearest / length, i < 0)
            )

        # From the bulk's end w_c up, across and down to w.
        end = 1 - floor * scale
        if u < end:
            height = end - u
            over = -_leg(
                work, rest, scale, shift, u, v, 0.0, height, min(1.0, nearest / height) / 1.01, i >= 0
            )
            _, end_v, _ = locate(work, delta, delta, STRICT, HEIGHT, 0.0, 1e-6)
            work.state[U] = u
            nearest = _prepare(work, rest, delta, floor, end, end_v, learned)
            rise = v + height - end_v
            if rise < 0:
                nearest = _prepare(work, rest, delta, floor, end, v + height, learned)
            over += _leg(
                work, rest, scale, shift, end, end_v, 0.0, rise, min(1.0, nearest / abs(rise)) / 1.01, i >= 0
            )
            for piece in range(2):
                start = end - piece * height / 2
                _prepare(work, rest, delta, floor, start - height / 4, v + 0.7 * height, learned)
                over += _leg(work, rest, scale, shift, start, v + height, -height / 2, 0.0, 1.0, i >= 0)
            out[1, i] = delta * delta * over
