"""How likely a learned spectrum is, given γ, the noise δ on the weights, the cutoff b and the scale A.

The k-th learned value is A·(q_k − b), where q_k is the k-th of the target's values once noise is added.
The theory gives the typical q_k. Their scatter is strongly correlated, and is measured on sampled matrices.
Given γ and δ the misfit is linear in 1/A and b, so only the first two are searched.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import fdtrc, logsumexp

from phasescope.evolution.settings import NOISE
from phasescope.evolution.solver.points import denoise_fields
from phasescope.evolution.target import Target
from phasescope.fitting.fit import GAMMAS
from phasescope.fitting.posterior import explore
from phasescope.networks import Network
from phasescope.networks.denoised import Denoised
from phasescope.settings import Floats

ZERO = 1e-5
"""Values below this share of the largest are only known to be small: optimisers and rounding leave them."""

LEAST_NOISE = 1e-7
"""The smallest δ that is searched, as a share of the largest target value."""

# How closely trained networks follow the theory.
_VALUE_SLACK = 0.01  # of each group of values, in units of δ
_CUTOFF_SLACK = 0.01  # of the second state equation: of b, in units of δ + b
NOISE_SLACK = 0.03  # of the first: of Δ, in units of a·δ²

_TRIALS = 12  # pairs (A, b) for each (γ, δ)


class Draws(NamedTuple):
    """Settings that could have given the spectrum. All but `scale` are in the units in which it is 1."""

    gamma: Any
    delta: Any
    cutoff: Any
    scale: Any
    noise: Any
    weight_decay: Any
    risk: Any
    freedom: Any
    misfit: Any  # χ²


@dataclass(frozen=True)
class Likelihood:
    """`values` are the d learned values, descending from 1, and `weight_decay` is in their units, or None."""

    network: Network
    values: Floats
    a: float
    width: int
    weight_decay: float | None
    samples: Floats | None = None  # for each sampled matrix, the groups' distances from the theory, over δ

    @cached_property
    def alive(self) -> int:
        return int(np.count_nonzero(self.values > ZERO))

    @property
    def matrices(self) -> int:
        """How many to sample. Each costs d³."""
        return int(np.clip(40_000 / self.values.size, 64, 400))

    @cached_property
    def ranks(self) -> NDArray[np.intp]:
        """The indices of the values that are compared: at most 150 of the survivors, then the first zero."""
        chosen = np.union1d(np.geomspace(1, self.alive, 50), np.linspace(1, self.alive, 100)).round()
        return np.append(np.unique(chosen).astype(np.intp) - 1, min(self.alive, self.values.size - 1))

    @cached_property
    def _averages(self) -> Floats:
        """The matrix that averages neighbouring ranks: few at the top, and the first zero on its own."""
        count, most = self.ranks.size - 1, min(self.matrices // 5, 40)
        groups = np.minimum(np.arange(count), (most * (np.arange(count) / count) ** 0.6).astype(int))
        members = np.append(groups, -1)[:, None] == np.append(np.unique(groups), -1)
        return members / members.sum(axis=0)

    @cached_property
    def _scatter(self) -> tuple[Floats, Floats, float]:
        """In units of δ: the groups' bias, the matrix that whitens them, and the first zero's spread."""
        count = self._averages.shape[1]
        if self.samples is None:  # to start with, every group scatters like a lone outlier
            bias, covariance = np.zeros(count), np.eye(count) * 2 / self.values.size
        else:
            bias, covariance = self.samples.mean(axis=0), np.cov(self.samples.T)
        covariance = covariance + _VALUE_SLACK**2 * np.eye(count)
        return bias, np.linalg.inv(np.linalg.cholesky(covariance[:-1, :-1])).T, math.sqrt(covariance[-1, -1])

    def _typical(self, target: Target, delta: float) -> Floats:
        masses = (self.ranks + 0.5) / target.d
        return self.network.require("spectrum").quantiles(target, delta, masses) @ self._averages

    def sampled_at(self, gamma: float, delta: float, rng: np.random.Generator) -> Likelihood:
        """The likelihood with the scatter of matrices that are sampled at these settings."""
        target, draw = Target(self.values.size, gamma, False), self.network.require("diagnosis").noisy_values
        noisy = np.array([draw(target.values, delta, rng)[self.ranks] for _ in range(self.matrices)])
        return replace(self, samples=(noisy @ self._averages - self._typical(target, delta)) / delta)

    def draws(self, rng: np.random.Generator, near: Draws | None = None) -> Draws:
        """The posterior, for a prior that is flat in ln γ, ln δ, ln A and b."""
        largest = math.sqrt(self.values.size)
        box = np.log([[GAMMAS[0], LEAST_NOISE * largest], [GAMMAS[1], 2 * largest]])
        start = box.mean(axis=0), np.diag(np.ptp(box, axis=0) / 3) ** 2
        if near is not None:
            points = np.log([near.gamma, near.delta])
            start = points.mean(axis=1), np.cov(points) + 1e-18 * np.eye(2)
        return Draws(*explore(lambda points: self._weigh(points, rng), box, [start], (7, 20), 120, rng).T)

    def chance(self, misfit: float) -> float:
        """How often the model gives a larger misfit: Hotelling's test, as the scatter is itself measured."""
        free = max(self._averages.shape[1] - 4, 1)
        spare = self.matrices - free
        return float(fdtrc(free, spare, misfit * spare / (free * self.matrices)))

    def _weigh(self, points: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """For each (ln γ, ln δ), the likelihood summed over A and b, and the `Draws` of one such pair."""
        gamma, delta = np.exp(points.T[:, :, None])
        targets = [Target(self.values.size, each, False) for each in gamma.ravel().tolist()]
        bias, whiten, spread = self._scatter
        expected = np.array(list(map(self._typical, targets, delta.ravel(), strict=True))) + delta * bias

        # Least squares for (1/A, b) in  values/A + b = expected,  then pairs from the Gaussian around it.
        measured = (self.values[self.ranks] @ self._averages)[:-1]
        design, goal = np.array([measured, np.ones_like(measured)]) @ whiten, expected[:, :-1] @ whiten
        solver = np.linalg.pinv(design, rcond=1e-9)
        best = goal @ solver
        least = np.sum((best @ design - goal) ** 2, axis=1, keepdims=True) / delta**2
        steps = rng.standard_normal((len(points), _TRIALS, measured.size)) @ solver
        inverse, cutoff = np.moveaxis(best[:, None] + delta[:, None] * steps, 2, 0)
        inverse = np.maximum(inverse, 1e-9)

        noise, decay, at, misfit = self._state(targets, delta, cutoff, inverse)
        if self.alive < self.width:  # the next value would have survived, had it been larger
            misfit += (np.maximum(expected[:, -1:] - cutoff - ZERO * inverse, 0) / (spread * delta)) ** 2
        misfit += least
        logs = (measured.size - 1) * np.log(inverse) - (measured.size - 2) * np.log(delta) - misfit / 2
        columns = gamma, delta, cutoff.clip(0), 1 / inverse, noise, decay, at.risk * delta**2, at.freedom
        rows = np.stack(np.broadcast_arrays(*columns, misfit), axis=-1)
        picked = np.argmax(logs + rng.gumbel(size=logs.shape), axis=1)  # in proportion to the likelihood
        return logsumexp(logs, axis=1), rows[np.arange(len(points)), picked]

    def _state(
        self, targets: list[Target], delta: Floats, cutoff: Floats, inverse: Floats
    ) -> tuple[Floats, Floats, Any, Floats]:
        """Δ and λ from the state equations, the denoiser, and the χ² of a Δ or λ that cannot be."""
        kernel, b = self.network.denoiser.kernel(), np.maximum(cutoff, 1e-9 * delta)  # type: ignore[attr-defined]
        fields = [denoise_fields(kernel, *each, self.width) for each in zip(targets, delta, b, strict=True)]
        at: Any = Denoised._make(np.moveaxis(np.array(fields), 2, 0))
        share = 1 - self.network.kappa * at.risk / self.a  # of a·δ², that Δ makes up
        noise = share * self.a * delta**2
        misfit = (np.minimum(share, 0) ** 2 + np.maximum(noise / NOISE.high - 1, 0) ** 2) / NOISE_SLACK**2

        # The cutoff that λ calls for, with D taken as linear in b. An unknown λ is at least 0.
        decay, fall = (self.weight_decay or 0) * inverse, np.maximum(-at.freedom_b, 1e-9) / delta
        slack = self.a - at.freedom - fall * b
        total = np.sqrt(slack**2 + 4 * fall * decay) + np.abs(slack)
        excess = cutoff - np.where(slack > 0, 2 * decay / total, total / (2 * fall))
        excess = np.minimum(excess, 0) if self.weight_decay is None else excess
        misfit += (excess / (_CUTOFF_SLACK * (delta + b))) ** 2
        return noise.clip(0, NOISE.high), np.maximum(cutoff.clip(0) * (self.a - at.freedom), 0), at, misfit
