"""The quadratic network over time. Its weights are V = W/(pd)^(1/4), so that S = VᵀV.

The flow is dV/dτ = −V·(M + b₀), where M = (d/2n)·Σ residual·(xxᵀ − I)/√d tends to S − S* as n grows.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from phasescope.networks.capabilities import Effort
from phasescope.networks.quadratic.training.data import Samples
from phasescope.settings import Floats

if TYPE_CHECKING:
    from phasescope.dynamics.descent import Descent


class _Landscape:
    """What does not depend on how the data are held."""

    def __init__(self, task: Descent, rng: np.random.Generator) -> None:
        d, units = task.problem.d, task.units
        basis = np.linalg.qr(rng.standard_normal((max(d, units), min(d, units))))[0]
        self.start = math.sqrt(task.init) * np.ascontiguousarray(basis if units > d else basis.T)
        self.target, self.scale = task.problem.values, (units * d) ** 0.25
        self._d, self._cutoff = d, task.cutoff

    def _train_error(self, weights: Floats) -> float:
        raise NotImplementedError

    def _error(self, weights: Floats) -> Floats:
        return weights.T @ weights - np.diag(self.target)

    def errors(self, weights: Floats) -> tuple[float, float]:
        return float(np.sum(self._error(weights) ** 2)) / self._d, self._train_error(weights)

    def values(self, weights: Floats) -> Floats:
        values = np.zeros(self._d)
        values[: len(weights)] = np.linalg.svd(weights, compute_uv=False) ** 2
        return values


class _OnSamples(_Landscape):
    """A gradient goes through the samples, at a cost of 4·n·p·d."""

    def __init__(self, task: Descent, samples: Samples, rng: np.random.Generator) -> None:
        super().__init__(task, rng)
        inputs, self._labels = samples.whole()
        self._inputs = inputs.astype(np.float64)

    def _residuals(self, weights: Floats, hidden: Floats, labels: Floats) -> Floats:
        return (np.einsum("ij,ij->i", hidden, hidden) - np.vdot(weights, weights)) / self._d**0.5 - labels

    def _train_error(self, weights: Floats) -> float:
        return float(np.mean(self._residuals(weights, self._inputs @ weights.T, self._labels) ** 2))

    def velocity(self, weights: Floats, rows: NDArray[np.intp] | None = None) -> Floats:
        inputs, labels = (
            (self._inputs, self._labels) if rows is None else (self._inputs[rows], self._labels[rows])
        )
        hidden = inputs @ weights.T
        pulls = self._residuals(weights, hidden, labels) * (self._d**0.5 / (2 * len(labels)))
        hidden *= pulls[:, None]
        return (pulls.sum() - self._cutoff) * weights - hidden.T @ inputs


class _OnMoments(_Landscape):
    """The training error is quadratic in S − S*. With its coefficients, a gradient's cost is free of n."""

    def __init__(self, task: Descent, samples: Samples, rng: np.random.Generator) -> None:
        super().__init__(task, rng)
        self._upper = first, second = np.triu_indices(self._d)
        self._copies = np.where(first == second, 1.0, 2.0)  # of each entry in the whole matrix
        self._gram, self._cross = np.zeros((first.size, first.size)), np.zeros(first.size)
        self._noise = 0.0
        for inputs, labels in samples:
            columns = np.ascontiguousarray(inputs.T, np.float64)
            features = columns[first] * columns[second]
            features[first == second] -= 1
            noise = labels - self.target @ features[first == second] / self._d**0.5
            self._gram += features @ features.T / (samples.n * self._d)
            self._cross += features @ noise / (samples.n * self._d**0.5)
            self._noise += noise @ noise / samples.n

    def _train_error(self, weights: Floats) -> float:
        error = self._error(weights)[self._upper] * self._copies
        return float(error @ (self._gram @ error - 2 * self._cross) + self._noise)

    def velocity(self, weights: Floats, rows: NDArray[np.intp] | None = None) -> Floats:
        assert rows is None, "mini-batches need the samples"
        entries = self._gram @ (self._error(weights)[self._upper] * self._copies) - self._cross
        pull = np.empty((self._d, self._d))
        pull[self._upper] = pull.T[self._upper] = entries * (self._d / 2)
        return -weights @ pull - self._cutoff * weights


def _by_moments(task: Descent) -> bool:
    d = task.problem.d
    return not task.batched and d <= 100 and task.samples * task.units > 1.5 * d**3


def landscape(task: Descent, seed: int, rng: np.random.Generator) -> _OnSamples | _OnMoments:
    samples = Samples(task.problem.values, task.problem.noise, task.samples, seed, cache_bytes=0)
    return (_OnMoments if _by_moments(task) else _OnSamples)(task, samples, rng)


def rows(task: Descent) -> int:
    return task.units


def effort(task: Descent) -> Effort:
    """Counts of operations, with constants fitted to one core of a recent server."""
    d, n, units = task.problem.d, float(task.samples), task.units
    entries = d * (d + 1) / 2
    per_sample = 1e-10 * d * (units + 10) + 2e-9 * units
    setup, gradient, memory = 2e-8 * n * d, n * per_sample, 8 * n * (2 * d + units)
    if _by_moments(task):
        setup += n * entries * (5e-9 + 3e-11 * entries)
        gradient, memory = 5e-10 * entries**2, 24 * entries * (entries + 2**16 / d)
    gradient += 3e-5 + 1e-8 * units * d
    # With few samples, the curvature along the start's d²/2 directions far exceeds its mean.
    curvature = 4 * task.largest_value * (1 + math.sqrt(d / n)) ** 2 + 8 * task.init * entries / n
    observation = 2 * gradient + 1e-7 * d**2 + 1e-9 * d**2 * units
    return Effort(setup, gradient, per_sample, observation, curvature, memory + 100.0 * d * max(d, units))


def endless(
    values: Floats, times: Floats, init: float, cutoff: float
) -> tuple[Floats, Callable[[NDArray[np.intp]], Floats]]:
    def learned(targets: Floats, times: Floats) -> Floats:
        """The logistic curve, as 1/x = e^(−2Aτ)/ε + (1 − e^(−2Aτ))/A, which also holds as A → 0."""
        rates = np.where(targets == cutoff, 1e-100, targets - cutoff)
        exponents = -2 * times[:, None] * rates
        with np.errstate(over="ignore"):
            return 1 / (np.exp(exponents) / init - np.expm1(exponents) / rates)

    blocks = np.array_split(times, 1 + min(times.size * values.size // 10**6, times.size - 1))
    risk = np.concatenate([np.mean((learned(values, block) - values) ** 2, axis=1) for block in blocks])
    return risk, lambda ranks: learned(values[ranks - 1], times)
