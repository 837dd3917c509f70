"""The state evolution's fixed point, for any denoiser:

    a·δ² = Δ + κ·R(δ, b)        λ = b·(a − D(δ, b))

Newton's method in (ln δ, ln b) starts from the previous points of an array. Behind it stand two nested
bracketed searches, which need no start.
"""

import math
from typing import NamedTuple

from phasescope.settings import Floats
from phasescope.shallow.denoised import Denoised
from phasescope.shallow.diagonal import denoise_diagonal
from phasescope.shallow.lanes import inline, inner, kernel
from phasescope.shallow.nodes import POWER, Work
from phasescope.shallow.quadratic import denoise_quadratic

# λ = 0 is the limit from above. At this λ it has been reached, or the risk follows a pure power of λ.
TINY_DECAY = 1e-280

# What fixes the cutoff: the given λ, the least risk, or b = 0 with a = D, which is the interpolation threshold.
# PRUNED is GIVEN, but with the risk after the bulk has been cut off.
GIVEN, PRUNED, BEST, THRESHOLD = 0.0, 1.0, 2.0, 3.0

# The rows of the result. FREEDOM is D, and LEVEL the target value that noise carries to the cutoff.
# The three rows ending in _DECAY are derivatives of logarithms in ln λ. BEST writes its λ to DECAY.
RISK, DELTA, CUTOFF, RISK_DECAY, DELTA_DECAY, CUTOFF_DECAY, SLOPE, RESIDUAL, LEVEL, FREEDOM, DECAY = range(11)
ROWS = DECAY + 1


class Point(NamedTuple):
    """The constants of the two equations. κ also names the network: 1 is diagonal, and 2 quadratic."""

    kappa: float
    noise: float
    a: float
    excess: float  # a − 1, free of rounding
    decay: float


@inner
def denoise(work: Work, kappa: float, delta: float, cutoff: float, fine: bool) -> Denoised:
    if kappa == 1:
        return denoise_diagonal(work, delta, cutoff, fine)
    return denoise_quadratic(work, delta, cutoff, fine)


@inline
def _slack(point: Point, at: Denoised) -> float:
    """a − D"""
    return point.excess + at.spare if at.freedom > 0.5 else point.a - at.freedom


@inline
def _first_equation(point: Point, at: Denoised, delta: float, cutoff: float) -> tuple[float, float, float]:
    """ln(a·δ²/(Δ + κR)), and its derivatives in ln δ and ln b."""
    kappa, b, noise = point.kappa, cutoff / delta, point.noise / delta / delta
    load = noise + kappa * at.risk
    error = (_slack(point, at) + at.surplus - noise) / load
    error = math.log1p(error) if abs(error) < 0.5 and at.freedom < 4 * load else math.log(point.a / load)
    by_delta = 2 * (noise - at.surplus - kappa * (b * at.tb + 2 * at.tt))
    return error, by_delta / load, -kappa * b * (b * at.bb + 2 * at.tb) / load


@inline
def _solve_pair(a: float, b: float, c: float, d: float, first: float, second: float) -> tuple[float, float]:
    """The solution of [[a, b], [c, d]]·x = (first, second). Rows are scaled, as they can be as small as 1e-200."""
    top, bottom = 1 / (abs(a) + abs(b) + 1e-300), 1 / (abs(c) + abs(d) + 1e-300)
    a, b, first, c, d, second = a * top, b * top, first * top, c * bottom, d * bottom, second * bottom
    scale = 1 / (a * d - b * c)
    return (first * d - b * second) * scale, (a * second - first * c) * scale


@inner
def _given_cutoff(
    work: Work, point: Point, delta: float, cutoff: float, fine: bool
) -> tuple[float, Denoised]:
    """The root b of the second equation at this δ. Each step solves it exactly for a linear D."""
    low = 0.999 * point.decay / point.a
    high = 2 * low + 12 * (work.values[0] + delta)
    guess, previous = min(max(cutoff, low), high), math.inf
    for _ in range(300):
        cutoff = guess
        at = denoise(work, point.kappa, delta, cutoff, fine)
        slack, fall = _slack(point, at), max(-point.kappa * at.tb / delta, 0.0)
        if slack > point.decay / cutoff:
            high = cutoff
        else:
            low = cutoff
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
def _best_cutoff(work: Work, point: Point, delta: float, cutoff: float, fine: bool) -> tuple[float, Denoised]:
    """The b that minimises R at this δ, where b = −2δ²·Φ_tb/Φ_bb, by a bracketed secant search."""
    low, high = 0.0, 12.0
    b, last_b, last_error, stride = min(cutoff / delta, high), 0.0, math.nan, math.inf
    for _ in range(100):
        at = denoise(work, point.kappa, delta, b * delta, fine)
        error = b + 2 * at.tb / at.bb if at.bb > 0 else math.inf
        if error > 0:
            high = b
        else:
            low = b
        slope = (error - last_error) / (b - last_b)
        step = -error / slope if 0 < slope < math.inf else -error
        if min(abs(step), high - low) <= 1e-7 * b:
            break
        if not low <= b + step <= high or abs(step) > 0.8 * stride:
            step, stride = (low + high) / 2 - b, math.inf
        elif last_error == last_error:
            stride = abs(step)
        last_b, last_error = b, error
        b += step
    return b * delta, at


@inner
def _bracketed(
    work: Work, point: Point, goal: float, delta: float, cutoff: float, fine: bool
) -> tuple[float, float, Denoised]:
    """(δ, b) by a safeguarded Newton search in ln δ, with b solved for at each δ."""
    kappa, top = point.kappa, work.values[0]
    # R is at least a share of min(b, s₁)²/d, which bounds δ from below when there is no noise.
    least = min(point.decay / point.a, top) * 0.01 / math.sqrt(point.a * work.values.size)
    low = math.log(max(0.999 * math.sqrt(point.noise) / math.sqrt(point.a), least, 1e-305))
    high = math.log(top + math.sqrt(point.noise)) + (25.0 if goal == THRESHOLD else 250.0)
    position = min(max(math.log(delta), low), high)
    limit, stride = 2.0, math.inf
    for _ in range(300):
        delta = math.exp(position)
        if goal < BEST:
            cutoff, at = _given_cutoff(work, point, delta, cutoff, fine)
            fall = -kappa * cutoff / delta * at.tb + point.decay / cutoff
            follow = 2 * kappa * at.tt / fall  # d ln b/d ln δ
        elif goal == BEST:
            cutoff, at = _best_cutoff(work, point, delta, cutoff, fine)
            follow = 1.0
        else:
            cutoff, follow = 0.0, 0.0
            at = denoise(work, kappa, delta, cutoff, fine)
            point = Point(kappa, point.noise, at.freedom, -at.spare, 0.0)
        error, by_delta, by_cutoff = _first_equation(point, at, delta, cutoff)
        if goal == BEST:
            by_cutoff = 0.0
        slope = by_delta + by_cutoff * follow + (2 * kappa * at.tt / at.freedom if goal == THRESHOLD else 0.0)
        if error > 0:
            high = position
        else:
            low = position
        step = -error / slope if slope > 0 else -math.copysign(math.inf, error)
        if min(abs(step), high - low) < (1e-11 if fine else 1e-5):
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


@kernel
def solve_points(
    work: Work, kappa: float, noise: float, goal: float, tolerance: float, inputs: Floats, out: Floats
) -> None:
    """Solve at each column (n_eff, λ) of `inputs` and write the rows of `out`. Neighbours should be close.

    Newton's method ends with a step below `tolerance`, which is then applied, so the error is of its square.
    """
    d = work.values.size
    log_n = log_decay = log_delta = log_cutoff = delta = cutoff = 0.0
    delta_n = cutoff_n = delta_decay = cutoff_decay = 0.0  # the derivatives at the last point
    last_dn = last_dd = bend_delta = bend_cutoff = twist_delta = twist_cutoff = 0.0
    was_fine = False
    for i in range(inputs.shape[1]):
        n_eff, given = inputs[0, i], inputs[1, i]
        decay = max(given, TINY_DECAY)
        samples = kappa * kappa * n_eff
        point = Point(kappa, noise, samples / d, (samples - d) / d, decay)
        cold = math.sqrt((noise + kappa * work.state[POWER]) / point.a)
        if goal >= BEST:
            if i == 0 or delta < 1e-100 * cold:
                delta = cutoff = cold
            delta, cutoff, at = _bracketed(work, point, goal, delta, cutoff, goal == THRESHOLD)
            out[DELTA, i], out[FREEDOM, i], out[DECAY, i] = delta, at.freedom, cutoff * _slack(point, at)
            continue

        # Extrapolate: by the tangent, plus the cubic through the last two points if all three are in line.
        dn, dd = math.log(n_eff) - log_n, math.log(decay) - log_decay
        log_n, log_decay = log_n + dn, log_decay + dd
        tangent_delta, tangent_cutoff = delta_n * dn + delta_decay * dd, cutoff_n * dn + cutoff_decay * dd
        origin_delta, origin_cutoff = log_delta, log_cutoff
        log_delta, log_cutoff = log_delta + tangent_delta, log_cutoff + tangent_cutoff
        ratio = (dn * last_dn + dd * last_dd) / (last_dn * last_dn + last_dd * last_dd)
        if 0 < ratio < 3 and abs(dn * last_dd - dd * last_dn) < 1e-6:
            curve_delta = ratio * ratio * (bend_delta + ratio * twist_delta)
            curve_cutoff = ratio * ratio * (bend_cutoff + ratio * twist_cutoff)
            if abs(curve_delta) + abs(curve_cutoff) < 0.3:
                log_delta, log_cutoff = log_delta + curve_delta, log_cutoff + curve_cutoff

        # Attempt 0 is Newton's method alone. Attempt 1 brackets first, and attempt 2 trusts the bracket.
        attempt = 0 if i > 0 and abs(tangent_delta) + abs(tangent_cutoff) < 20 else 1
        steps, fine = 0, was_fine
        while True:
            if attempt > 0 and steps == 0:
                fine = attempt == 2
                start = delta if fine else cold
                delta, cutoff, at = _bracketed(work, point, goal, start, cutoff if fine else start, fine)
                log_delta, log_cutoff = math.log(delta), math.log(cutoff)
            else:
                delta, cutoff = math.exp(log_delta), math.exp(log_cutoff)
                at = denoise(work, kappa, delta, cutoff, fine)
            steps += 1
            b, slack, pull = cutoff / delta, _slack(point, at), decay / cutoff
            error, by_delta, by_cutoff = _first_equation(point, at, delta, cutoff)
            grow, fall = -2 * kappa * at.tt, -kappa * b * at.tb  # the derivatives of a − D
            if slack > abs(fall):
                step = _solve_pair(
                    by_delta, by_cutoff, grow, fall + slack, -error, slack * math.log(pull / slack)
                )
            else:
                step = _solve_pair(by_delta, by_cutoff, grow, fall + pull, -error, pull - slack)
            delta_n, cutoff_n = _solve_pair(by_delta, by_cutoff, grow, fall + pull, -1.0, -point.a)
            risk_delta = 2 * (at.freedom / kappa + b * at.tb + 2 * at.tt) / at.risk
            risk_cutoff = b * (b * at.bb + 2 * at.tb) / at.risk
            size = max(abs(step[0]), abs(step[1]))
            effect = abs(risk_delta * step[0]) + abs(risk_cutoff * step[1])
            residual = max(abs(error), abs(slack - pull) / point.a)
            if attempt == 2:
                step = (0.0, 0.0)
                break
            # Errors in R and D are magnified near a threshold, and where R is far below δ².
            gain = max(abs(delta_n) + abs(risk_cutoff * cutoff_n), 0.3 / (at.risk * d))
            was_fine = gain > 1.5e8 * tolerance
            if max(size, effect / 10, residual) < tolerance and (fine or not was_fine):
                break
            fine = fine or (was_fine and size < 1e-2)
            if not size < 5 or steps > 8:
                attempt, steps = attempt + 1, 0
            else:
                shrink = 1 / max(1.0, size)
                log_delta, log_cutoff = log_delta + shrink * step[0], log_cutoff + shrink * step[1]

        log_delta, log_cutoff = log_delta + step[0], log_cutoff + step[1]
        delta_decay, cutoff_decay = _solve_pair(by_delta, by_cutoff, grow, fall + pull, 0.0, pull)
        out[RISK, i] = at.risk * (1 + risk_delta * step[0] + risk_cutoff * step[1]) * delta * delta
        out[DELTA, i], out[CUTOFF, i] = delta * (1 + step[0]), cutoff * (1 + step[1])
        out[SLOPE, i] = risk_delta * delta_n + risk_cutoff * cutoff_n
        out[RISK_DECAY, i] = risk_delta * delta_decay + risk_cutoff * cutoff_decay
        out[RESIDUAL, i], out[FREEDOM, i], out[DECAY, i] = residual, at.freedom, steps + 100 * attempt
        out[LEVEL, i] = at.level + cutoff * step[1]
        out[DELTA_DECAY, i], out[CUTOFF_DECAY, i] = delta_decay, cutoff_decay
        if goal == PRUNED and cutoff < 2 * delta:
            noise_size = out[DELTA, i]
            pruned = denoise(work, kappa, noise_size, 2 * noise_size, goal == PRUNED)
            out[RISK, i] = pruned.risk * noise_size * noise_size

        # The cubic's coefficients, from how far each end's tangent misses the other end.
        rise_delta, rise_cutoff = log_delta - origin_delta, log_cutoff - origin_cutoff
        end_delta, end_cutoff = delta_n * dn + delta_decay * dd, cutoff_n * dn + cutoff_decay * dd
        twist_delta = tangent_delta + end_delta - 2 * rise_delta
        twist_cutoff = tangent_cutoff + end_cutoff - 2 * rise_cutoff
        bend_delta, bend_cutoff = (
            end_delta - rise_delta + twist_delta,
            end_cutoff - rise_cutoff + twist_cutoff,
        )
        last_dn, last_dd = (dn, dd) if i > 0 else (0.0, 0.0)
