"""The diagonal network over time. Its weights are the two rows w₁ and w₂, and θ = w₁⊙w₂.

The flow is dw₁/dτ = −g⊙w₂ − b₀·w₁ and its mirror image, where g = (d/n)·Σ residual·x/√d tends to θ − θ*.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from phasescope.networks.capabilities import Effort
from phasescope.networks.diagonal.training.data import draw_regression, expand
from phasescope.settings import Floats

if TYPE_CHECKING:
    from phasescope.dynamics.descent import Descent

_MOST_INPUTS = 4e6  # numbers; beyond them, gradient flow never draws the samples themselves
_STEP = 0.05  # in ln θ*, of the average over the target


class _Landscape:
    scale = 1.0

    def __init__(self, task: Descent, seed: int, rng: np.random.Generator) -> None:
        problem, n, d = task.problem, task.samples, task.problem.d
        drawn = draw_regression(problem.values, problem.noise, n, seed)
        self.start = np.array([np.full(d, math.sqrt(2 * task.init)), np.zeros(d)])
        self.target = np.sort(np.abs(drawn.target))[::-1]
        self._theta, self._cutoff, self._n = drawn.target, task.cutoff, n
        # Past d samples these are d rows with the same gradient. Their squared error lacks only a constant,
        # the noise that no θ can fit.
        self._design, self._labels = drawn.columns.T.astype(np.float64) / math.sqrt(d), drawn.labels
        if _draws_samples(task):
            inputs, labels = expand(drawn, problem.noise, n, seed)
            self._samples = inputs / math.sqrt(d), labels
            noise = labels - self._samples[0] @ drawn.target
            self._unfitted = max(noise @ noise - drawn.noise @ drawn.noise, 0.0) if n > d else 0.0
        else:
            self._unfitted = problem.noise * rng.chisquare(float(n - d)) if n > d else 0.0

    def velocity(self, weights: Floats, rows: NDArray[np.intp] | None = None) -> Floats:
        design, labels, n = self._design, self._labels, self._n
        if rows is not None:
            design, labels, n = self._samples[0][rows], self._samples[1][rows], len(rows)
        pull = (design @ (weights[0] * weights[1]) - labels) @ design * (weights.shape[1] / n)
        return -pull * weights[::-1] - self._cutoff * weights

    def errors(self, weights: Floats) -> tuple[float, float]:
        theta = weights[0] * weights[1]
        squares = np.sum((self._design @ theta - self._labels) ** 2) + self._unfitted
        return float(np.mean((theta - self._theta) ** 2)), squares / self._n

    def values(self, weights: Floats) -> Floats:
        return np.sort(np.abs(weights[0] * weights[1]))[::-1]


landscape = _Landscape


def _draws_samples(task: Descent) -> bool:
    return task.batched or task.samples * task.problem.d <= _MOST_INPUTS


def rows(task: Descent) -> int:
    return 2


def effort(task: Descent) -> Effort:
    """Counts of operations, with constants fitted to one core of a recent server."""
    d, n = task.problem.d, float(task.samples)
    held, drawn = min(n, d) * d, n * d * _draws_samples(task)
    setup = 2e-8 * (held + drawn) + 3e-10 * drawn * d * (n >= d)
    gradient = 2e-5 + 2e-8 * d + 6e-10 * held
    curvature = 2 * task.largest_value * (1 + math.sqrt(1 / n)) ** 2 + 2 * task.init * d / n
    return Effort(setup, gradient, 2e-9 * d, 2 * gradient, curvature, 20 * held + 32 * drawn + 300 * d)


def endless(
    values: Floats, times: Floats, init: float, cutoff: float
) -> tuple[Floats, Callable[[NDArray[np.intp]], Floats]]:
    """The flow of one weight is solved for a grid of |θ*|, and averaged over the Gaussian targets."""
    from scipy.special import erfc

    sizes, shares = _grouped(values)
    # The grid reaches well below the targets that stay unlearned, and below the smallest of the d targets.
    unlearned = min(max(cutoff, 1 / (1 + times.max())), sizes.max() / values.size)
    lowest = 0.01 * np.clip(sizes.min(), 1e-4 * unlearned, unlearned)
    targets = np.exp(np.arange(math.log(lowest), math.log(7 * sizes.max()), _STEP))
    learned = _one_weight(targets, times, init, cutoff)
    ratios = targets[:, None] / sizes
    masses = _STEP * math.sqrt(2 / math.pi) * (ratios * np.exp(-(ratios**2) / 2)) @ shares

    def ranked(ranks: NDArray[np.intp]) -> Floats:
        above = erfc(ratios / math.sqrt(2)) @ shares
        quantiles = np.interp(-(ranks - 0.5) / values.size, -above, targets, left=0)
        shares_learned = np.log(learned / targets + 1e-300)  # a growing weight is exponential in its target
        return quantiles * np.exp([np.interp(quantiles, targets, row) for row in shares_learned])

    return (learned - targets) ** 2 @ masses, ranked


def _grouped(values: Floats) -> tuple[Floats, Floats]:
    """The positive values, with those within 2% of each other joined, and the share of each group."""
    positive = values[values > 1e-30 * values[0]]
    _, groups, counts = np.unique(np.round(50 * np.log(positive)), return_inverse=True, return_counts=True)
    return np.sqrt(np.bincount(groups, positive**2) / counts), counts / values.size


def _one_weight(targets: Floats, times: Floats, init: float, cutoff: float) -> Floats:
    """θ(τ), of shape (times, targets), from dθ/dτ = 2·(θ* − θ)·√(θ² + ε²·e^(−4b₀τ)) − 2b₀·θ."""
    from scipy.integrate import odeint

    def velocity(theta: Floats, time: float) -> Floats:
        return 2 * ((targets - theta) * np.hypot(theta, init * math.exp(-2 * cutoff * time)) - cutoff * theta)

    moments, places = np.unique(np.r_[0, times], return_inverse=True)
    # Each weight is on its own, so the Jacobian is diagonal: it has no bands below or above.
    options = {"ml": 0, "mu": 0, "rtol": 1e-5, "atol": 1e-6 * np.minimum(init, targets), "mxstep": 10**6}
    first_step = 1e-3 / (targets.max() + init + cutoff)
    learned, report = odeint(velocity, 0 * targets, moments, h0=first_step, full_output=True, **options)
    if moments.size > 1 and "successful" not in report["message"]:
        raise ArithmeticError(f"the flow could not be followed: {report['message']}")
    return np.maximum(learned[places[1:]], 0)
