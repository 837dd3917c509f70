"""The state equations by two nested, bracketed searches, which converge from any start."""

import math

from phasescope.evolution.solver.equations import BEST, GIVEN, THRESHOLD, Point, first_equation, slack_of
from phasescope.networks.denoised import Denoised, denoise
from phasescope.numerics.compilation import inner
from phasescope.numerics.nodes import Workspace


@inner
def _given_cutoff(
    work: Workspace, point: Point, delta: float, cutoff: float, fine: bool
) -> tuple[float, Denoised]:
    """The root b of the second equation at this δ. Each step solves it exactly for a linear D."""
    low = 0.999 * point.decay / point.a
    high = 2 * low + 12 * (work.values[0] + delta)
    # A threshold leaves nothing at `high`. Other denoisers may, so it rises until a value confirms it.
    guess, previous, confirmed = min(max(cutoff, low), high), math.inf, False
    for _ in range(300):
        cutoff = min(guess, 1e6 * max(cutoff, low, delta))  # b/δ must stay within the denoisers' range
        at = denoise(point.denoiser, work, delta, cutoff, point.width, fine)
        slack, fall = slack_of(point, at), max(-at.freedom_b / delta, 0.0)
        if slack > point.decay / cutoff:
            high, confirmed = cutoff, True
        else:
            low, high = cutoff, high if confirmed else max(high, 16 * cutoff)
        if slack < -0.5 * point.a:  # D falls like a power or faster, so its logarithm is more nearly linear
            slack = at.freedom * math.log(point.a / at.freedom)
        base = slack - fall * cutoff
        radical = math.hypot(base, 2 * math.sqrt(fall) * math.sqrt(point.decay))
        guess = 2 * point.decay / (base + radical) if base > 0 else (radical - base) / (2 * fall)
        change = abs(math.log(guess / cutoff))
        if change < (1e-14 if fine else 1e-7) or high - low <= 1e-15 * high:
            break
        if change < 1e-9 and change > previous / 2:  # rounding has taken over
            break
        if not low < guess < high or change > previous / 2:
            guess = math.sqrt(max(low, min(delta, high) / 16)) * math.sqrt(high)
            change = math.inf
        previous = change
    return cutoff, at


@inner
def _best_cutoff(
    work: Workspace, point: Point, delta: float, cutoff: float, fine: bool, tolerance: float
) -> tuple[float, Denoised]:
    """The b that minimises R at this δ, by a bracketed secant search."""
    low, high, confirmed = 0.0, 12.0, False
    b, last_b, last_error, stride = min(cutoff / delta, high), 0.0, math.nan, math.inf
    for _ in range(100):
        at = denoise(point.denoiser, work, delta, b * delta, point.width, fine)
        error = at.risk_b / at.bend if at.bend > 0 else math.inf
        if error > 0:
            high, confirmed = b, True
        else:
            low, high = b, high if confirmed else max(high, min(3 * b, 1e30))
        slope = (error - last_error) / (b - last_b)
        step = -error / slope if 0 < slope < math.inf else -error
        if min(abs(step), high - low) <= tolerance * b:
            break
        if not low <= b + step <= high or abs(step) > 0.8 * stride:
            step, stride = (low + high) / 2 - b, math.inf
        elif not math.isnan(last_error):
            stride = abs(step)
        last_b, last_error = b, error
        b += step
    return b * delta, at


@inner
def bracketed(
    work: Workspace, point: Point, goal: float, start: float, fine: bool
) -> tuple[float, float, Denoised]:
    """(δ, b) by a safeguarded Newton search in ln δ, with b solved for at each δ."""
    top = work.values[0]
    # R is at least a share of min(b, s₁)²/d, which bounds δ from below when there is no noise.
    least = min(point.decay / point.a, top) * 0.01 / math.sqrt(point.a * work.values.size)
    low = math.log(max(0.999 * math.sqrt(point.noise) / math.sqrt(point.a), least, 1e-305, point.low))
    high = math.log(top + math.sqrt(point.noise)) + (25.0 if goal == THRESHOLD else 250.0)
    high = max(min(high, math.log(point.high)), low)
    position = min(max(math.log(start), low), high)
    cutoff, limit, stride, step = start, 2.0, math.inf, 1.0
    for _ in range(300):
        delta = math.exp(position)
        if goal == GIVEN:
            cutoff, at = _given_cutoff(work, point, delta, cutoff, fine)
            fall = -cutoff / delta * at.freedom_b + point.decay / cutoff
            follow = 2 * at.freedom_t / fall  # d ln b/d ln δ
        elif goal == BEST:
            cutoff, at = _best_cutoff(work, point, delta, cutoff, fine, 1e-9 + 1e-3 * min(abs(step), 1.0))
            follow = 1.0
        else:
            cutoff, follow = 0.0, 0.0
            at = denoise(point.denoiser, work, delta, cutoff, point.width, fine)
            point = Point(point.denoiser, point.noise, at.freedom, -at.spare, 0.0, point.width, 0.0, 0.0)
        error, by_delta, by_cutoff = first_equation(point, at, delta, cutoff)
        if goal == BEST:
            by_cutoff = 0.0
        slope = by_delta + by_cutoff * follow + (2 * at.freedom_t / at.freedom if goal == THRESHOLD else 0.0)
        if error > 0:
            high = position
        else:
            low = position
        step = -error / slope if slope > 0 else -math.copysign(math.inf, error)
        if min(abs(step), high - low) < (1e-11 if fine else 1e-9 if goal == BEST else 1e-5):
            break
        if abs(step) > min(limit, stride / 2) or not low < position + step < high:
            step = ((low if error > 0 else high) - position) / 2
            step, stride = math.copysign(min(abs(step), limit), step), math.inf
            limit = min(2 * limit, 30.0)
        else:
            stride = abs(step) if abs(step) < 0.3 else 1.8 * abs(step)
        position += step
        cutoff *= math.exp(min(max(follow, -2.0), 2.0) * step)
    return delta, cutoff, at
