"""The equations as written, one point at a time, with general-purpose solvers. It shares no solver code.

The one-dimensional forms work on floats, with SciPy, or on mpmath numbers, which makes up for their
cancellations at extreme settings.
"""

import math
from dataclasses import dataclass, replace

import mpmath
import numpy as np
from scipy import optimize, special

HERMITE_NODES, HERMITE_WEIGHTS = special.roots_hermitenorm(48)
HERMITE_WEIGHTS = HERMITE_WEIGHTS / HERMITE_WEIGHTS.sum()


def layer_moments(layer, variance):
    """κ₀, κ₁ and v by quadrature of the activation itself."""
    activation = {
        "tanh": mpmath.tanh,
        "erf": mpmath.erf,
        "sign": mpmath.sign,
        "relu": lambda x: max(x, 0),
        "identity": lambda x: x,
    }[layer.activation]
    root = mpmath.sqrt(variance)
    knee = min(1 / (layer.gain * root), 1)

    def mean(function):
        def folded(xi):
            return sum(
                function(root * x, activation(layer.gain * root * x)) for x in (xi, -xi)
            ) * mpmath.npdf(xi)

        return mpmath.quad(folded, sorted({0, knee, min(8 * knee, 3), 3, 15}))

    offset = mean(lambda z, h: h)
    return offset, mean(lambda z, h: z * h) / variance, mean(lambda z, h: h * h) - offset**2


@dataclass(frozen=True)
class Model:
    rho: float
    epsilon: float
    z: np.ndarray
    w: np.ndarray
    precise: bool

    @classmethod
    def of(cls, teacher, precise=False):
        number = mpmath.mpf if precise else float
        z, w = (np.array([number(x) for x in part]) for part in teacher.input_spectrum)
        return cls(number(teacher.rho), number(teacher.epsilon_r), z, w / w.sum(), precise)

    @property
    def mean(self):
        return self.w @ self.z

    @property
    def total(self):
        return self.rho * self.mean + self.epsilon

    def root(self, function, low, high):
        """The root of a rising function, for 0 < low < high."""
        if not self.precise:
            return optimize.brentq(function, low, high, xtol=1e-300, rtol=1e-14)
        while high > low * (1 + mpmath.mpf(10) ** (5 - mpmath.mp.dps)):
            middle = mpmath.sqrt(low * high)
            low, high = (middle, high) if function(middle) < 0 else (low, middle)
        return high

    def f(self, power, t):
        return self.w @ (self.z / (self.z + t)) ** power

    def bayes_regression(self, alpha):
        if self.epsilon == 0 and alpha >= 1:
            return 0.0

        def residual(e):
            return 1 - self.epsilon / e - self.rho * (self.w @ (self.z / (self.z * alpha * self.rho + e)))

        return self.root(residual, self.total * 1e-100, 2 * self.total)

    def shrinkage(self, alpha, penalty):
        if penalty == 0 and alpha >= 1:
            return 0
        high = 2 * (penalty + self.mean) / alpha
        return self.root(lambda t: t * (alpha - self.f(1, t)) - penalty, high * 1e-100, high)

    def ridge(self, alpha, penalty):
        t = self.shrinkage(alpha, penalty)
        bias = self.rho * t**2 * (self.w @ (self.z / (self.z + t) ** 2))
        return (self.epsilon + bias) / (1 - self.f(2, t) / alpha)

    def random_features(self, alpha, penalty, gamma, a, b):
        beta, least = b / a, min(alpha, gamma)

        def d(t):
            return self.f(1, t) + beta / t

        t = self.root(lambda t: least - d(t), self.mean * 1e-100, 2 * (self.mean + beta) / least)
        if penalty > 0:
            high = max(2 * (self.mean + beta) / least, 4 * penalty / (a * alpha))
            t = self.root(lambda t: a * t * (1 - d(t) / gamma) * (alpha - d(t)) - penalty, t, high)
        eta = (gamma - d(t)) / (gamma - self.f(2, t))
        second = d(t) - eta * (d(t) - self.f(2, t))
        return (self.epsilon + self.rho * t * (self.f(1, t) - eta * self.f(2, t))) / (1 - second / alpha)

    def bayes_classification(self, alpha):
        lib = mpmath if self.precise else math

        def residual(angle):
            hazards = math.sqrt(2 / math.pi) / special.erfcx(-HERMITE_NODES * math.cos(angle) / math.sqrt(2))
            q_hat = alpha * math.sqrt(2 / math.pi) * float(HERMITE_WEIGHTS @ hazards) / self.total
            unknown = self.w @ (self.z / (self.z * (q_hat * self.rho / lib.sin(angle)) + 1))
            return self.total * lib.sin(angle) ** 2 - self.epsilon - self.rho * unknown

        return self.root(residual, 1e-30, lib.pi / 2) / lib.pi

    def ridge_classification(self, alpha, penalty):
        lib = mpmath if self.precise else math
        rho = 2 * self.rho / (lib.pi * self.total)
        labels = replace(self, rho=rho, epsilon=1 - rho * self.mean)
        t, z = labels.shrinkage(alpha, penalty), self.z
        m = rho * (self.w @ (z**2 / (z + t)))
        q = rho * (self.w @ (z**3 / (z + t) ** 2)) + labels.ridge(alpha, penalty) * self.f(2, t) / alpha
        return lib.acos(m * lib.sqrt(lib.pi / (2 * q))) / lib.pi

    def logistic_pass(self, x, alpha, penalty):
        """One pass over (log V, log √q, log tan ϑ), with the trapezoid rule in p."""
        v, norm, tangent = np.exp(x)
        sine = tangent / math.hypot(1, tangent)
        ends = [
            optimize.brentq(lambda p, w=w: p - v * special.expit(-p) - w, w - 1, w + v + 1)
            for w in (-9 * norm, 9 * norm)
        ]
        steepest = special.expit(np.clip(0, *ends))
        spacing = 0.3 * min(1, 2 * norm * sine / (1 + v * steepest * (1 - steepest)))
        p, step = np.linspace(*ends, int((ends[1] - ends[0]) / spacing) + 2, retstep=True)
        g = special.expit(-p)
        c, xi = g * (1 - g), (p - v * g) / norm
        mass = 2 * alpha * step * (1 + v * c) / norm * np.exp(-(xi**2) / 2) / math.sqrt(2 * math.pi)
        v_hat = mass @ (special.ndtr(xi / tangent) * c / (1 + v * c))
        q_hat = mass @ (special.ndtr(xi / tangent) * g**2)
        m_hat = mass @ (np.exp(-((xi / tangent) ** 2) / 2) * g) / (math.sqrt(2 * math.pi * self.total) * sine)
        ratio = self.z / (penalty + v_hat * self.z)
        m = self.rho * m_hat * (self.w @ (self.z * ratio))
        q = self.w @ ((self.rho * m_hat**2 * self.z + q_hat) * ratio**2)
        return np.log([self.w @ ratio, math.sqrt(q), math.sqrt(q * self.total / m**2 - 1)])

    def logistic(self, alpha, penalty):
        x = np.zeros(3)
        for tolerance in (3e-2, 3e-3, 3e-4, 3e-5):
            while np.abs(x - (x := self.logistic_pass(x, alpha, penalty))).max() > tolerance:
                pass
            found = optimize.root(
                lambda x: self.logistic_pass(x, alpha, penalty) - x, x, tol=1e-13, options={"factor": 0.1}
            )
            if np.abs(found.fun).max() < 1e-11:
                return math.atan(math.exp(found.x[2])) / math.pi
        raise AssertionError("the plain logistic solver did not converge")


def minimum(error_at, low=-4, high=3):
    """The least error over log₁₀ λ in [low, high], and its λ."""
    found = optimize.minimize_scalar(lambda x: float(error_at(10**x)), bounds=(low, high), method="bounded")
    return found.fun, 10**found.x
