"""The state evolution's fixed point along a path of points.

Newton's method in (ln δ, ln b) starts from the previous points. The bracketed search stands behind it.
"""

import math
from typing import Any, NamedTuple

from phasescope.evolution.solver.brackets import bracketed
from phasescope.evolution.solver.equations import GIVEN, THRESHOLD, Point, first_equation, slack_of
from phasescope.networks.denoised import Denoised, denoise
from phasescope.numerics.compilation import inline, inner, kernel
from phasescope.numerics.nodes import POWER, Workspace
from phasescope.settings import Floats

# The rows of the result. The first three are R, δ and b, and the next three the derivatives of their
# logarithms in ln λ. FLOOR and LEVEL are those of `Denoised`, and GAIN is that of `Linear`. The goals BEST
# and THRESHOLD write only RISK, FREEDOM, DECAY and RESIDUAL. FALLBACK is 1 where `evolve` had to turn to a
# second denoiser.
RISK, DELTA, CUTOFF, RISK_DECAY, DELTA_DECAY, CUTOFF_DECAY = range(6)
SLOPE, RESIDUAL, GAIN, FLOOR, LEVEL, FREEDOM, DECAY, FALLBACK = range(6, 14)
ROWS = FALLBACK + 1


class Linear(NamedTuple):
    """The equations, linearised. A move of (ln δ, ln b) is held as the complex number Δln δ + i·Δln b."""

    step: complex  # Newton's
    by_n: complex  # the solution's derivative in ln n
    by_decay: complex  # and in ln λ
    gradient: complex  # of ln R
    residual: float
    distance: float  # how far the solution is, on the scale that matters to R
    gain: float  # by how much errors of the denoiser are magnified


@inline
def _dot(a: complex, b: complex) -> float:
    return a.real * b.real + a.imag * b.imag


@inline
def _size(move: complex) -> float:
    return abs(move.real) + abs(move.imag)


@inline
def _invert(top: complex, bottom: complex) -> tuple[complex, complex]:
    """The columns of the inverse of the matrix with these rows. Rows can be as small as 1e-200."""
    first, second = 1 / (_size(top) + 1e-300), 1 / (_size(bottom) + 1e-300)
    a, b, c, d = top.real * first, top.imag * first, bottom.real * second, bottom.imag * second
    first, second = first / (a * d - b * c), second / (a * d - b * c)
    return complex(d * first, -c * first), complex(-b * second, a * second)


@inline
def _linearise(point: Point, at: Denoised, delta: float, cutoff: float, d: int) -> Linear:
    b, slack, pull = cutoff / delta, slack_of(point, at), point.decay / cutoff
    error, by_delta, by_cutoff = first_equation(point, at, delta, cutoff)
    top, bottom = complex(by_delta, by_cutoff), complex(-2 * at.freedom_t, -b * at.freedom_b)  # of a − D
    first, second = _invert(top, bottom + complex(0, pull))
    step = second * (pull - slack) - first * error
    if slack > abs(bottom.imag):  # λ sets b, and the second equation is nearly linear in logarithms
        one, other = _invert(top, bottom + complex(0, slack))
        step = other * (slack * math.log(pull / slack)) - one * error
    gradient = complex(2 * (at.freedom / point.denoiser.kappa + at.risk_t) / at.risk, b * at.risk_b / at.risk)
    residual = max(abs(error), abs(slack - pull) / point.a)
    # Where R is far below δ², even a short step can cross the bulk's edge and change it.
    reach = _size(step) / min(1.0, max(math.sqrt(abs(at.risk)) * d, 1e-6))
    effect = abs(gradient.real * step.real) + abs(gradient.imag * step.imag)
    gain = max(_size(first) + at.freedom * _size(second), 0.3 / (abs(at.risk) * d))
    distance = max(reach, effect / 10, residual)
    return Linear(step, -first - second * point.a, second * pull, gradient, residual, distance, gain)


@inline
def _cold_start(work: Workspace, point: Point) -> float:
    """δ when nothing is learned."""
    return math.sqrt((point.noise + point.denoiser.kappa * work.state[POWER]) / point.a)


@inner
def _converge(
    work: Workspace, point: Point, goal: float, tolerance: float, position: complex, warm: bool, fine: bool
) -> tuple[float, float, Denoised, Linear, bool]:
    """δ and b within `tolerance`, what was found there, and whether to use fine rules.

    Attempt 0 is Newton's method from a `warm` position. Attempt 1 brackets first; attempt 2 only brackets.
    """
    attempt, steps = 0 if warm else 1, 0
    while True:
        if attempt > 0 and steps == 0:
            fine = attempt == 2
            delta, cutoff, at = bracketed(work, point, goal, _cold_start(work, point), fine)
            position = complex(math.log(delta), math.log(cutoff))
        else:
            delta, cutoff = math.exp(position.real), math.exp(position.imag)
            at = denoise(point.denoiser, work, delta, cutoff, point.width, fine)
        linear = _linearise(point, at, delta, cutoff, work.values.size)
        delicate, size = linear.gain > 1.5e8 * tolerance, _size(linear.step)
        if attempt == 2:
            return delta, cutoff, at, Linear(0j, *linear[1:]), delicate
        inside = point.low <= delta <= point.high
        if size < tolerance and linear.distance < tolerance and (fine or not delicate) and inside:
            return delta, cutoff, at, linear, delicate
        fine = fine or (delicate and size < 1e-2)
        if size < 6 and steps < 8 and (inside or steps < 2):
            position, steps = position + linear.step * (1 / max(1.0, size)), steps + 1
        else:
            attempt, steps = attempt + 1, 0


@kernel
def solve_points(
    denoiser: Any,
    work: Workspace,
    noise: float,
    goal: float,
    tolerance: float,
    inputs: Floats,
    bounds: Floats,
    out: Floats,
) -> None:
    """Solve at each column (n_eff, λ > 0, width) of `inputs`, best in an order where neighbours are close.

    `bounds` has a column (low, high) of δ for each point, or no columns.
    Newton's method ends with a step below `tolerance`, which is then applied, so the error is of its square.
    """
    d, fine = work.values.size, tolerance == 0
    place = last_move = position = by_n = by_decay = bend = twist = 0j  # `place` is ln n + i·ln λ
    for i in range(inputs.shape[1]):
        samples, decay = denoiser.kappa**2 * inputs[0, i], inputs[1, i]
        low, high = (bounds[0, i], bounds[1, i]) if bounds.size else (0.0, math.inf)
        point = Point(denoiser, noise, samples / d, (samples - d) / d, decay, inputs[2, i], low, high)
        if goal != GIVEN:
            # R can have a second, shallow minimum in b, so a neighbour must not choose the start.
            delta, cutoff, at = bracketed(work, point, goal, _cold_start(work, point), goal == THRESHOLD)
            out[FREEDOM, i], out[DECAY, i] = at.freedom, cutoff * slack_of(point, at)
            out[RISK, i] = abs(at.risk) * delta * delta
            if goal == THRESHOLD:
                out[RESIDUAL, i] = abs(at.surplus - noise / delta / delta) / at.freedom
            continue

        # Extrapolate: by the tangent, plus the cubic through the last two points if all three are in line.
        move = complex(math.log(samples), math.log(decay)) - place
        tangent = by_n * move.real + by_decay * move.imag
        guess, ratio = position + tangent, _dot(move, last_move) / _dot(last_move, last_move)
        if 0 < ratio < 3 and _size(move - last_move * ratio) < 1e-6:
            curve = (bend + twist * ratio) * (ratio * ratio)
            guess += curve if _size(curve) < 0.3 else 0j
        warm = i > 0 and _size(tangent) < 20
        delta, cutoff, at, linear, fine = _converge(work, point, goal, tolerance, guess, warm, fine)

        step, by_n, by_decay = linear.step, linear.by_n, linear.by_decay
        out[RISK, i] = at.risk * (1 + _dot(linear.gradient, step)) * delta * delta
        binds = at.floor > cutoff
        out[LEVEL, i] = at.level if binds else at.level + cutoff * step.imag
        delta, cutoff = delta * (1 + step.real), cutoff * (1 + step.imag)
        out[DELTA, i], out[CUTOFF, i], out[RESIDUAL, i] = delta, cutoff, linear.residual
        out[SLOPE, i], out[RISK_DECAY, i] = _dot(linear.gradient, by_n), _dot(linear.gradient, by_decay)
        out[DELTA_DECAY, i], out[CUTOFF_DECAY, i] = by_decay.real, by_decay.imag
        out[FLOOR, i], out[DECAY, i], out[GAIN, i] = at.floor if binds else cutoff, decay, linear.gain

        # The cubic's coefficients, from how far each end's tangent misses the other end.
        rise = complex(math.log(delta), math.log(cutoff)) - position
        end = by_n * move.real + by_decay * move.imag
        twist = tangent + end - rise * 2
        bend = end - rise + twist
        place, position, last_move = place + move, position + rise, move if i > 0 else 0j


@kernel
def denoise_points(denoiser: Any, work: Workspace, inputs: Floats, out: Floats) -> None:
    """The fields of `Denoised`, as a row of `out` for each column (δ, b, width) of `inputs`."""
    for i in range(inputs.shape[1]):
        at = denoise(denoiser, work, inputs[0, i], inputs[1, i], inputs[2, i], True)
        for k in range(len(at)):
            out[i, k] = at[k]
