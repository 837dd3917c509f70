"""The distribution of the learned values at one solution."""

import numpy as np

from phasescope.evolution.problem import Problem
from phasescope.networks.capabilities import NoisyValues
from phasescope.settings import Floats

MOST_OUTLIERS = 1000  # isolated eigenvalues of a lower rank count towards the density


class Distribution:
    """The largest `width` noisy values above the cutoff, less the cutoff. Each outlier is a point mass."""

    def __init__(self, problem: Problem, delta: float, cutoff: float, width: float) -> None:
        # A vanishing δ is raised, with b, to where no power of s/δ overflows and the result is the same.
        largest, d = problem.target.at(1), problem.d
        scale = max(1.0, 1e-80 * largest / delta) if cutoff < 1e-70 * largest else 1.0
        self.problem, self.delta, self.cutoff = problem, delta * scale, cutoff * scale
        above = self._noisy.mass_above(problem.target, self.delta, np.array([self.cutoff]))[0].item()
        self.surviving = min(max(above, 0.0), width / d, 1.0)
        count = min(MOST_OUTLIERS, int(self.surviving * d + 1e-6))
        self.indices = self._noisy.outliers(problem.target, self.delta, count)
        self.outliers = self.value((self.indices + 0.5) / d)
        self.continuous = max(self.surviving - self.indices.size / d, 0.0)

    @property
    def _noisy(self) -> NoisyValues:
        return self.problem.model.require("spectrum")

    def value(self, mass: Floats) -> Floats:
        """The learned value that has this mass above it."""
        values, alive = np.zeros(mass.shape), mass < self.surviving
        noisy = self._noisy.quantiles(self.problem.target, self.delta, mass[alive])
        values[alive] = np.maximum(noisy - self.cutoff, 0)
        return values

    def continuous_above(self, x: Floats) -> Floats:
        """The mass above x ≥ 0, without the outliers."""
        d, noisy = self.problem.d, np.ravel(x + self.cutoff)
        count = self._noisy.mass_above(self.problem.target, self.delta, noisy)[0].reshape(np.shape(x)) * d
        if self.indices.size:
            ends = np.stack([self.indices, self.indices + 1], axis=1).ravel()
            count = count - np.interp(count, ends, (np.arange(ends.size) + 1) // 2)
        return np.clip(count / d, 0, self.continuous)

    def density(self) -> tuple[Floats, Floats]:
        """A grid, and the density on it; its local mean wherever the grid is too coarse to follow it."""
        d = self.problem.target.d
        if self.continuous < 1e-6 / d:
            return np.array([0.0, self.outliers.max(initial=self.delta)]), np.zeros(2)
        # Quantiles find every interval of the support, however narrow, and crowd towards both ends.
        ends = np.geomspace(min(1e-5 / d / self.continuous, 1e-6), 0.02, 80)
        shares = np.concatenate([ends, np.linspace(0.02, 0.98, 241)[1:-1], 1 - np.geomspace(0.02, 1e-6, 30)])
        counts = shares * self.continuous * d
        counts += np.searchsorted(self.indices - np.arange(self.indices.size), counts, side="right")
        quantiles = np.unique(self.value(counts / d))
        low, high = quantiles[quantiles > 0].min(initial=self.delta), max(quantiles[-1], 1e-9 * self.delta)
        # Two more points on either side of each gap keep the density from spilling into it.
        steps = np.maximum(np.diff(quantiles, prepend=0, append=2 * high), 1e-9 * np.append(quantiles, high))
        up, down = steps[1:] > 8 * steps[:-1], steps[:-1] > 8 * steps[1:]
        guards = [quantiles[up] + k * steps[:-1][up] for k in (1, 3)]
        guards += [quantiles[down] - k * steps[1:][down] for k in (1, 3)]
        even = [np.linspace(0, 1.02 * high, 400), np.geomspace(min(low, high), high, 400)]
        x = np.unique(np.concatenate([quantiles, *guards, *even]).clip(0))
        x = x[np.diff(x, prepend=-1) > 1e-10 * x]
        borders = np.concatenate([x[:1], (x[1:] + x[:-1]) / 2, x[-1:]])
        above = np.minimum.accumulate(self.continuous_above(borders))
        above[0], above[-1] = self.continuous, 0.0
        mean, exact = (
            (above[:-1] - above[1:]) / np.diff(borders),
            self._noisy.mass_above(self.problem.target, self.delta, x + self.cutoff)[1],
        )
        density = np.where(abs(exact - mean) < 0.03 * mean, exact, mean)
        return x, density * (self.continuous / np.trapezoid(density, x))
