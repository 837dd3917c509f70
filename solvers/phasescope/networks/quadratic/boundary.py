"""Boundary points of the free convolution of the target with a semicircle.

In units of δ, let g(ω) = mean 1/(ω − s). For real u, v(u) ≥ 0 solves mean 1/((u − s)² + v²) = 1, or is 0
where nothing does. The noisy matrix then has density v/π at x(u) = u + Re g(u + iv), which increases with u.
"""

import math

from phasescope.numerics.compilation import inline, inner
from phasescope.numerics.lanes import WIDTH, fill, if_less, load, store, total
from phasescope.numerics.nodes import COUNT, OFFSET, STRICT, VALUE, WEIGHT, U, V, Workspace, choose_nodes
from phasescope.numerics.special import arctan_excess

FAR = 1e30  # values further than this many δ from the origin act as if they were at infinity

# What `locate` can look for.
POSITION, MASS, HEIGHT = 0.0, 1.0, 2.0


@inline
def set_offsets(work: Workspace, origin: float, delta: float) -> None:
    scale = 1 / delta
    for j in range(0, int(work.state[COUNT]), WIDTH):
        offset = (load(work.nodes, VALUE, j) - origin) * scale
        store(work.nodes, OFFSET, j, if_less(offset, FAR, if_less(offset, -FAR, -FAR, offset), FAR))


@inner
def mean_angle(work: Workspace, u: float, v: float) -> float:
    """mean arg(u + iv − s)/π"""
    angles = fill(0.0)
    for j in range(0, int(work.state[COUNT]), WIDTH):
        p = load(work.nodes, OFFSET, j) - u
        ratio = if_less(v * v, p * p, v, p) / if_less(v * v, p * p, p, v + 1e-300)
        arctan = ratio + arctan_excess(ratio)
        angle = if_less(v * v, p * p, if_less(p, 0.0, 0.0, math.pi) - arctan, math.pi / 2 + arctan)
        angles += load(work.nodes, WEIGHT, j) * angle
    return total(angles) / math.pi


@inner
def locate(
    work: Workspace, origin: float, delta: float, reach: float, goal: float, mass: float, tolerance: float
) -> tuple[float, float, float]:
    """A boundary point (u, v) and its x, in units of δ from `origin`. The nodes are left ready for it.

    The `goal` is POSITION, for x = 0; MASS, for the point that has this `mass` of eigenvalues above it; or
    HEIGHT, for u = 0. Newton's method moves u and v² together, inside a bracket on u. It starts from the
    previous point, and ends with a step below `tolerance` times the distance to the nearest values.
    """
    nodes, state = work.nodes, work.state
    high = 1.001 if goal == POSITION else 3.001
    low = -high
    u, height = min(max(state[U], low), high), state[V] ** 2
    if goal == HEIGHT:
        u = 0.0
    x, stride = 0.0, math.inf
    for iteration in range(300):
        if choose_nodes(work, origin + delta * u, delta * math.sqrt(height), reach, 0.0) or iteration == 0:
            set_offsets(work, origin, delta)
        sum_0 = sum_1 = square_0 = square_1 = fill(0.0)
        for j in range(0, int(state[COUNT]), WIDTH):
            p = u - load(nodes, OFFSET, j)
            inverse = 1.0 / (p * p + (height + 1e-60))
            term = load(nodes, WEIGHT, j) * inverse
            sum_0 += term
            sum_1 += term * p
            square_0 += term * inverse
            square_1 += term * inverse * p
        s0, s1, t0, t1 = total(sum_0), total(sum_1), total(square_0), total(square_1)

        # Newton's step for v² on 1/s0, which is concave in it. `near` is the squared distance to the values.
        near = s0 / t0
        rise = max((s0 - 1) * near, -height)
        unsettled = abs(rise) / near
        if unsettled > 0.03:
            height += rise
            continue
        shift = s1 - t1 * rise
        x = u + shift
        inside = height + rise > 0
        slope = 2 * (t0 * (height + rise) + t1 * t1 / t0) if inside else 1 - s0
        error, doubt = x, 4 * unsettled * abs(t1 * rise)
        if goal == MASS:
            v = math.sqrt(height + rise)
            error = mass - mean_angle(work, u, v) + v * shift / math.pi
            slope *= v / math.pi
            doubt = 4 * unsettled**2 * math.sqrt(near) * (abs(shift) + math.sqrt(near))
        elif goal == HEIGHT:
            error, slope = 0.0, 1.0
        height += rise
        if abs(error) < doubt and unsettled > tolerance:
            if abs(error) > 0.01 * slope * math.sqrt(near):
                continue
        elif error > 0:
            high = u
        elif error < 0:
            low = u
        step = -error / (slope + 1e-300)
        scale = tolerance * math.sqrt(min(near, 1.0))
        if goal == MASS and inside:  # near an edge of the support, the mass bends on the scale of v²
            scale = min(scale, 10 * tolerance * height * t0 / abs(t1))
        done = min(abs(step), high - low) <= scale and unsettled <= tolerance
        if not low <= u + step <= high or (iteration > 8 and abs(step) > max(scale, stride / 2)):
            step = (low + high) / 2 - u
            if goal == MASS and inside:  # stay in this interval of the support, which may be narrow
                step = math.copysign(min(abs(step), math.sqrt(near)), step)
        stride = abs(step) if step else stride
        u += step
        x += step * slope if goal == POSITION else 0.0
        if inside:
            height = min(max(height - 2 * t1 / t0 * step, 0.0), 1.0)
        if done:
            break
    state[U], state[V] = u, math.sqrt(height)
    return u, state[V], x


@inner
def gap_below(work: Workspace, delta: float, count: int, deepest: bool) -> float:
    """A u in the gap of the support below the largest `count` eigenvalues, or 0 if there is no such gap.

    It is in units of δ from the next target value. There is a gap where mean 1/(u − s)², which is convex
    between neighbouring values, falls below 1. With `deepest`, u stays well away from the gap's ends.
    """
    values, nodes = work.values, work.nodes
    spacing = (values[count - 1] - values[count]) / delta
    if spacing > 2:  # the mean is at most 1 at a distance δ from every value
        return min(spacing / 2, 3.0)
    if spacing * spacing * values.size <= 8:
        return 0.0
    low, high, u = 0.0, spacing, spacing / 2
    for _ in range(50):
        choose_nodes(work, values[count] + delta * u, 0.0, STRICT, 0.0)
        set_offsets(work, values[count], delta)
        squares = cubes = fourths = fill(0.0)
        for j in range(0, int(work.state[COUNT]), WIDTH):
            inverse = 1.0 / (u - load(nodes, OFFSET, j))
            term = load(nodes, WEIGHT, j) * inverse * inverse
            squares += term
            cubes += term * inverse
            fourths += term * inverse * inverse
        mean, slope, bend = total(squares), -2 * total(cubes), 6 * total(fourths)
        low, high = (low, u) if slope > 0 else (u, high)
        if mean < 1 and (not deepest or slope * slope < bend * (1 - mean)):
            return u
        if mean - abs(slope) * (high - low) >= 1:
            break
        u = u - slope / bend if low < u - slope / bend < high else (low + high) / 2
    return 0.0
