"""Kernels for ridge and random features, in units where M = T = 1.

The spectrum has values `z` and weights `w`; `signal` is ρM/T and `noise` is ε_r/T. With
v = z/(z + t), the averages are f₁ = ⟨v⟩, f₂ = ⟨v²⟩ and h = f₁ − f₂. The errors of
docs/deep-networks.md are rearranged into sums of positive terms, so they stay accurate at the
interpolation peak. A point that does not converge is NaN, which the caller turns into an exception.
"""

import math

from phasescope.deep._search import MAX_STEPS, advance, begin, helper, kernel
from phasescope.settings import Floats

NO_SAMPLES = 1e-60
"""Below this α, every error equals that at α = 0 to rounding."""


@helper
def averages(z: Floats, w: Floats, t: float) -> tuple[float, float, float, float]:
    """1 − f₁, f₂, h and ⟨v²(1 − v)⟩."""
    rest = f2 = h = skew = 0.0
    for i in range(z.size):
        inverse = 1 / (z[i] + t)
        kept, lost = z[i] * inverse, w[i] * t * inverse
        rest += lost
        f2 += w[i] * kept * kept
        h += kept * lost
        skew += kept * kept * lost
    return rest, f2, h, skew


@helper
def _slack(product: float, gap: float) -> float:
    """The root u ≥ 0 of u(u + gap) = product."""
    return 2 * product / (gap + math.sqrt(gap * gap + 4 * product)) if product > 0 else 0.0


@helper
def _solve(z: Floats, w: Floats, target: float, pole: float, product: float, gap: float, t: float) -> float:
    """The root t of f₁(t) + pole/t + u = target, where u(u + gap) = product/t, from any start t > 0.

    The left side is concave and rising in 1/t, so Newton's method in 1/t overshoots at most once.
    """
    if pole == 0 and product == 0 and target >= 1:
        return 0.0
    for _ in range(3000):
        rest, f2, h, _skew = averages(z, w, t)
        u = _slack(product / t, gap)
        shortfall = target - f2 - h if target < 0.5 else target - 1 + rest
        rate = h + pole / t + (u * (u + gap) / (2 * u + gap) if u > 0 else 0.0)
        step = (shortfall - pole / t - u) / rate
        t /= max(1 + step, 0.01)
        if abs(step) < 1e-8 + 1e-15 * min(target, rest) / rate:
            return t
    return math.nan


@helper
def ridge(
    z: Floats, w: Floats, signal: float, noise: float, alpha: float, penalty: float
) -> tuple[float, float]:
    """The error of ridge, and its t, the root of t(α − f₁) = λ."""
    c = penalty + (1 - alpha)
    root = math.hypot(c, 2 * math.sqrt(alpha) * math.sqrt(penalty))
    isotropic = (c + root) / (2 * alpha) if c >= 0 else 2 * penalty / (root - c)
    if isotropic < 1e-250:  # least squares
        return (noise * alpha / (alpha - 1) if noise > 0 else 0.0), 0.0
    t = isotropic if z.size == 1 else _solve(z, w, alpha, penalty, 0.0, 0.0, isotropic)
    h = averages(z, w, t)[2]
    return alpha * (noise + signal * t * h) / (penalty / t + h), t


@kernel
def ridge_curve(
    z: Floats, w: Floats, signal: float, noise: float, alpha: Floats, penalty: Floats, errors: Floats
) -> None:
    for i in range(alpha.size):
        errors[i] = 1.0 if alpha[i] < NO_SAMPLES else ridge(z, w, signal, noise, alpha[i], penalty[i])[0]


@helper
def _features(
    z: Floats,
    w: Floats,
    signal: float,
    noise: float,
    beta: float,
    alpha: float,
    gamma: float,
    penalty: float,
    start: float,
) -> tuple[float, float, float]:
    """The error of random features at λ/A = `penalty`, a number with the sign of dE/dλ, and t."""
    least, gap = min(alpha, gamma), abs(alpha - gamma)
    if penalty < 1e-200:
        penalty = 0.0
    t = _solve(z, w, least, beta, penalty * gamma, gap, start if start > 0 else 1.0)
    if t == 0:  # linear features that span the inputs, fitted by least squares
        if noise == 0 and alpha == 1 and gamma == 1:  # the limit λ → 0 keeps a third of the harmonic mean
            inverse_mean = 0.0
            for i in range(z.size):
                inverse_mean += w[i] / z[i]
            return signal / (3 * inverse_mean), -1.0, t
        return (noise * alpha / (alpha - 1), -1.0, t) if noise > 0 else (0.0, 1.0, t)
    _rest, f2, h, skew = averages(z, w, t)
    u = _slack(penalty * gamma / t, gap)
    spare_samples, spare_features = u + (alpha - least), u + (gamma - least)  # α − D and γ − D
    k = h + beta / t  # D − f₂, which is also −dD/d log t
    share = k / (spare_features + k)  # 1 − η
    bias = h + share * f2
    top, bottom = noise + signal * t * bias, spare_samples + spare_features * share

    eta = spare_features / (spare_features + k)
    d_top = signal * t * skew * eta * (1 + f2 / (spare_features + k))  # half the derivatives in log t
    d_bottom = k * share + skew * eta * eta
    return alpha * top / bottom, math.log(d_top / d_bottom * bottom / top), t


@kernel
def features_curve(
    z: Floats,
    w: Floats,
    signal: float,
    noise: float,
    beta: float,
    alpha: Floats,
    gamma: Floats,
    penalty: Floats,
    optimise: bool,
    errors: Floats,
) -> None:
    """Errors of random features with B/A = `beta`. If `optimise`, the best λ/A is written to `penalty`."""
    t = ridgeless_t = slope = 1.0
    log_penalty = 0.0
    for i in range(alpha.size):
        if optimise:
            samples = max(alpha[i], 1e-20)  # the optimum has a limit at α = 0, where the error is flat
            _, rise, ridgeless_t = _features(z, w, signal, noise, beta, samples, gamma[i], 0.0, ridgeless_t)
            penalty[i] = 0.0
            if not rise >= 0:
                penalty[i] = math.nan
                search = begin(log_penalty, slope)
                for _ in range(MAX_STEPS):
                    _, rise, t = _features(
                        z, w, signal, noise, beta, samples, gamma[i], math.exp(search.x), t
                    )
                    if math.isnan(rise):
                        break
                    search = advance(search, rise)
                    if abs(search.step) < 1e-9:
                        log_penalty, slope = search.x, search.slope
                        penalty[i] = math.exp(log_penalty)
                        break
        if math.isnan(penalty[i]):
            errors[i] = math.nan
        elif alpha[i] < NO_SAMPLES:
            errors[i] = 1.0
        else:
            errors[i], _, t = _features(z, w, signal, noise, beta, alpha[i], gamma[i], penalty[i], t)
