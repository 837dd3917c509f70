"""Gradient flow by the Runge-Kutta-Chebyshev method (Sommeijer, Shampine and Verwer, 1997).

The flow is stiff: plain steps must stay below 2/ρ, where ρ is the largest curvature, long after everything
fast has settled. A Chebyshev step with s gradients is stable up to 0.58·s²/ρ. Unlike SciPy's stiff methods it
needs no Hessian, which here would have (p·d)² entries. It relies on the Hessian's eigenvalues being real.
"""

import math
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import cycle

import numpy as np

from phasescope.networks.capabilities import Landscape
from phasescope.settings import Floats

Velocity = Callable[[Floats], Floats]

REACH = 0.58
MAX_STAGES = 1000  # round-off grows with their square
# Of ln(risk) and ln(training error) in one step. They can be tiny differences of large weights, so accurate
# weights alone would not make them accurate.
_MOST_CHANGE = 0.12
_DAMPING = 1.0  # the paper's 2/13 reaches a little further, but lets errors in stiff directions linger


def integrate(landscape: Landscape, times: Floats, tolerance: float) -> Iterator[Floats]:
    """The weights at each of the rising `times`. `tolerance` is a step's error, relative to each column."""
    velocity, weights = landscape.velocity, landscape.start
    speed, errors = velocity(weights), np.array(landscape.errors(weights))
    # A column that is still small must be followed closely, because its size sets when it will be learned.
    least_size, least_error = 1e-3 * np.linalg.norm(weights, axis=0).max(), 1e-14 * errors.max() + 1e-100
    direction = np.random.default_rng(0).standard_normal(weights.shape)
    now, step, rounds, turns = 0.0, times[0], 20, cycle((0, 0, 1))
    for end in times:
        while now < end:
            if rounds:
                curvature, direction = _largest_curvature(velocity, weights, speed, direction, rounds)
            pieces = math.ceil((end - now) / min(step, REACH * MAX_STAGES**2 / curvature))
            length = (end - now) / pieces
            with np.errstate(all="ignore"):  # an unstable step is tried again, shorter
                moved = _step(velocity, weights, speed, length, curvature)
                new_speed, new_errors = velocity(moved), np.array(landscape.errors(moved))
                defects = np.linalg.norm(0.8 * (weights - moved) + 0.4 * length * (speed + new_speed), axis=0)
                defect = np.max(defects / (np.linalg.norm(weights, axis=0) + least_size))
                change = np.abs(np.log((new_errors + least_error) / (errors + least_error))).max()
                excess = np.maximum(np.cbrt(defect / tolerance), change / _MOST_CHANGE)
            if excess <= 1:
                weights, speed, errors = moved, new_speed, new_errors
                now = end if pieces == 1 else now + length
            rounds = next(turns) if excess <= 1 else 3  # ρ changes slowly, unless it has caused a failure
            step = length * (0.85 / max(excess, 0.2) if excess < 10 else 0.1)
            if step < 1e-14 * end:
                raise ArithmeticError(f"gradient flow cannot be followed beyond the time {now:.3g}")
        yield weights


def _largest_curvature(
    velocity: Velocity, weights: Floats, speed: Floats, direction: Floats, rounds: int
) -> tuple[float, Floats]:
    """A little more than ρ, by power iteration from the last step's direction; and the new direction."""
    nudge = 1e-7 * np.linalg.norm(weights) + 1e-100
    curvature = 0.0
    for _ in range(rounds):
        change = velocity(weights + direction * (nudge / np.linalg.norm(direction))) - speed
        curvature = float(np.linalg.norm(change) / nudge)
        if curvature:
            # The even part lets a direction that has only now become the stiffest take over quickly.
            direction = change / np.linalg.norm(change) + 0.01 / math.sqrt(change.size)
    return 1.2 * curvature + 1e-100, direction


def _step(velocity: Velocity, weights: Floats, speed: Floats, length: float, curvature: float) -> Floats:
    """One step, of second order."""
    first, *others = _coefficients(1 + int(math.sqrt(1 + length * curvature / REACH)))
    # The rows: the last two stages, as changes of the weights; the last stage's velocity; the first one's.
    terms = np.zeros((4, *weights.shape))
    terms[0], terms[3] = first[3] * length * speed, length * speed
    for row in others:
        np.multiply(velocity(weights + terms[0]), length, out=terms[2])
        change = row @ terms.reshape(4, -1)
        terms[1], terms[0] = terms[0], change.reshape(weights.shape)
    return weights + terms[0]


@lru_cache(256)
def _coefficients(stages: int) -> Floats:
    """For each stage, the paper's μ, ν, μ̃ and γ̃."""
    w0 = 1 + _DAMPING / stages**2
    # The Chebyshev polynomials T_j and their first two derivatives, at w0.
    j, angle = np.arange(stages + 1), math.acosh(w0)
    value, slope = np.cosh(j * angle), j * np.sinh(j * angle) / math.sinh(angle)
    bend = (j**2 * value - w0 * slope) / math.sinh(angle) ** 2
    w1 = slope[-1] / bend[-1]
    b = bend[np.maximum(j, 2)] / slope[np.maximum(j, 2)] ** 2
    ratio = 2 * b[2:] / b[1:-1]
    later = np.c_[ratio * w0, -b[2:] / b[:-2], ratio * w1, ratio * w1 * (b * value - 1)[1:-1]]
    return np.r_[[[0, 0, 0, b[1] * w1]], later]
