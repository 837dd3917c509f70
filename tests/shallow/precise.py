"""The state evolution as printed, slowly: every eigenvalue, the logarithmic 1/d term, and extended precision.

It shares no code and few formulas with the library. `mp` is 40 digits and suits d up to about 30; `long` is
the processor's long double and suits any d.
"""

from types import SimpleNamespace

import mpmath
import numpy as np

mpmath.mp.dps = 40


def _each(function, count=1):
    return np.frompyfunc(function, count, 1)


mp = SimpleNamespace(
    real=_each(mpmath.mpf),
    re=_each(mpmath.re),
    im=_each(mpmath.im),
    exp=_each(mpmath.exp),
    log1p=_each(mpmath.log1p),
    atan2=_each(mpmath.atan2, 2),
    pi=+mpmath.pi,
    eps=1e-36,
    step=0.125,
)
long = SimpleNamespace(
    real=np.longdouble,
    re=np.real,
    im=np.imag,
    exp=np.exp,
    log1p=lambda x: np.log1p(x.real * (2 + x.real) + x.imag**2) / 2 + 1j * np.arctan2(x.imag, 1 + x.real),
    atan2=np.arctan2,
    pi=4 * np.arctan(np.longdouble(1)),
    eps=4 * float(np.finfo(np.longdouble).eps),
    step=0.1875,
)


def height(s, t, u, eps):
    """v(u), by the monotone Newton iteration."""
    squares = (u - s) ** 2
    v2 = max(0 * t, t / len(s) - squares.min())
    for _ in range(200):
        inverse = 1 / (squares + v2)
        mean = inverse.sum() / len(s)
        step = (t * mean - 1) * mean * len(s) / (inverse * inverse).sum()
        if step <= eps * v2:
            break
        v2 += step
    return v2**0.5


def boundary(s, delta, b, kit):
    """The point (u, v) with x(u) = b, by the Illinois method."""

    def miss(u):
        v = height(s, delta**2, u, kit.eps)
        return u + delta**2 * ((u - s) / ((u - s) ** 2 + v * v)).sum() / len(s) - b

    old, new = b - 1.0625 * delta, b + 1.125 * delta
    old_miss, new_miss = miss(old), miss(new)
    while abs(new_miss) > kit.eps * (delta + b) and abs(new - old) > kit.eps * (delta + b):
        u = new - new_miss * (new - old) / (new_miss - old_miss)
        found = miss(u)
        old, old_miss = (new, new_miss) if found * new_miss < 0 else (old, old_miss / 2)
        new, new_miss = u, found
    return new, height(s, delta**2, new, kit.eps)


def quadratic(values, delta, b, kit=long):
    """(R, D)"""
    s, delta, b, d, pi = kit.real(values), kit.real(delta), kit.real(b), len(values), kit.pi
    t = delta**2
    u, v = boundary(s, delta, b, kit)
    if v == 0 and u > s.max():
        return (s * s).sum() / d, 0 * t
    if v == 0 and u < s.min():
        return t * (d + 1) / d + b * b, kit.real(2.0) * (d + 1) / d
    w = u + 1j * v
    # The trapezoid rule in ln y, continued to both ends at a double-exponential rate.
    near, far = abs(w - s).min() * 1e-4, (abs(w - s).max() + delta) * 30
    span = kit.real(float(np.ceil(np.log(float(far / near)))))
    x = kit.real(np.arange(-4, float(span) + 4, kit.step))
    y = near * kit.exp(x - kit.exp(-x) + kit.exp(x - span))
    dy = kit.step * y * (1 + kit.exp(-x) + kit.exp(x - span))
    omega = w + 1j * y
    g, slope = omega * 0, omega * 0
    for k, point in enumerate(omega):
        inverse = 1 / (point - s)
        g[k], slope[k] = inverse.sum() / d, -(inverse * inverse).sum() / d

    def contour(f, at_infinity=0):
        return at_infinity / 2 - (kit.re(f) * dy).sum() / pi

    g0 = (1 / (w - s)).sum() / d
    h, phi = t * g0, kit.atan2(v, s - u)
    i1, i2, i3, i4 = 1 - phi.sum() / d / pi, contour(g**2), contour(g**3), contour(omega * g**2, 1)
    d0 = 2 * (i4 - b * i2 + 2 * t * i3 / 3 - t * t * kit.im(g0**4) / (12 * pi))
    r0 = ((s * s * phi - s * v).sum() / d - u * v) / pi + b * b * i1 - 2 * b * t * i2 + t * t * i3 + t * i4
    r0 += kit.im((h**4 / 4 - 2 * b * h**3 / 3 + b * b * h * h / 2) / t - t * g0**2 * w**2 / 2) / pi
    z, z1, log = omega + t * g, 1 + t * slope, kit.log1p(t * slope)
    j, j_b = -contour((z - b) * z1 * log, -t) / d, contour(z1 * log) / d
    j_t = (i1 + t * kit.im(g0**2) / (2 * pi) - contour(log * (g * z1 + (z - b) * slope))) / d
    return r0 + 2 * t * j_t + b * j_b - j, d0 + 2 * j_t


def diagonal(values, delta, b):
    """(R, D), with 120 digits."""
    with mpmath.workdps(120):
        t, b, risk, freedom = mpmath.mpf(delta) ** 2, mpmath.mpf(b), 0, 0
        for s in map(mpmath.mpf, values):
            variance = s * s + t
            x = min(b / mpmath.sqrt(2 * variance), 1000)
            erf = mpmath.erf(x)
            risk += s * s * erf + (t + b * b) * (1 - erf)
            risk -= b * mpmath.sqrt(2 * variance / mpmath.pi) * mpmath.exp(-x * x)
            freedom += 1 - erf
        return risk / len(values), freedom / len(values)


def polish(problem, solution, kit=long):
    """(R, δ, b) after one Newton step on the printed equations from this solution. The step's length is the
    solution's error, and what is left after it is of second order."""
    kappa = 2 if problem.network == "quadratic" else 1
    kit = kit if kappa == 2 else mp
    a = kappa**2 * kit.real(solution.n_eff) / problem.d

    def equations(delta, b):
        risk, freedom = (
            quadratic(problem.values, delta, b, kit) if kappa == 2 else diagonal(problem.values, delta, b)
        )
        load = problem.noise + kappa * risk
        return np.array([1 - load / (a * delta**2), (a - freedom) * b - solution.weight_decay, risk])

    delta, b, nudge = kit.real(solution.delta), kit.real(solution.cutoff), kit.real(kit.eps**0.45)
    here = equations(delta, b)
    by_delta = (equations(delta * (1 + nudge), b) - here) / nudge
    if b == 0:
        steps = -here[0] / by_delta[0], 0
        return float(here[2] + by_delta[2] * steps[0]), float(delta * (1 + steps[0])), 0.0
    by_b = (equations(delta, b * (1 + nudge)) - here) / nudge
    determinant = by_delta[0] * by_b[1] - by_delta[1] * by_b[0]
    steps = (
        (by_b[0] * here[1] - by_b[1] * here[0]) / determinant,
        (by_delta[1] * here[0] - by_delta[0] * here[1]) / determinant,
    )
    risk = here[2] + by_delta[2] * steps[0] + by_b[2] * steps[1]
    return float(risk), float(delta * (1 + steps[0])), float(b * (1 + steps[1]))


def quadratic_mmse(values, delta, order=400):
    """δ² − (4π²/3)·δ⁴·∫ρ³ dx, interval by interval, in double precision."""
    s, t = np.sort(values), delta**2

    def bisect(function, low, high):
        for _ in range(60):
            middle = (low + high) / 2
            below = function(middle) < 0
            low, high = np.where(below, middle, low), np.where(below, high, middle)
        return (low + high) / 2

    def excess(u):
        return t * np.mean((u[:, None] - s) ** -2.0, axis=1) - 1

    distinct = np.unique(s)
    dips = bisect(lambda u: -np.mean((u[:, None] - s) ** -3.0, axis=1), distinct[:-1], distinct[1:])
    split = excess(dips) < 0
    starts = bisect(excess, np.append(s[0] - 1.1 * delta, dips[split]), distinct[np.append(True, split)])
    stops = bisect(
        lambda u: -excess(u), distinct[np.append(split, True)], np.append(dips[split], s[-1] + 1.1 * delta)
    )
    integral = 0.0
    for start, stop in zip(starts, stops, strict=True):
        count = 24 if np.sum((start < distinct) & (distinct < stop)) == 1 else order
        angle = (np.arange(count) + 0.5) * np.pi / count
        u = (start + stop) / 2 + (stop - start) / 2 * np.cos(angle)
        v = np.array([height(s, t, point, 1e-15) for point in u])
        z1 = 1 - t * np.mean(((u + 1j * v)[:, None] - s) ** -2, axis=1)
        du = (stop - start) / 2 * np.sin(angle) * np.pi / count
        integral += np.sum((v / (np.pi * t)) ** 3 * abs(z1) ** 2 / z1.real * du)
    return t - 4 * np.pi**2 / 3 * t * t * integral


def quadratic_parts(values, delta, b):
    """(underfitting, overfitting) as plain integrals along the boundary, in double precision."""
    t, (cut, _) = delta**2, boundary(np.longdouble(values), delta, b, long)
    end = max(float(cut), delta)
    rest = values[values <= end]

    def integral(start, stop, learned):
        u = np.linspace(start, stop, 4001)[:, None]
        v = np.array([height(values, t, point, 1e-14) for point in u[:, 0]])[:, None]
        x = u[:, 0] + t * np.mean((u - values) / ((u - values) ** 2 + v * v), axis=1)
        errors = (learned(x)[:, None] - rest) ** 2 * v / (np.pi * ((u - rest) ** 2 + v * v))
        return np.trapezoid(errors.sum(axis=1), x) / len(values)

    return integral(values[-1] - delta, float(cut), np.zeros_like), integral(float(cut), end, lambda x: x - b)
