"""The spectrum of the trained weights."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from phasescope.evolution.settings import N_EFF, WEIGHT_DECAY
from phasescope.results import Result, plain
from phasescope.settings import Floats, Number
from phasescope.shallow.boundary import HEIGHT, MASS, POSITION
from phasescope.shallow.distribution import diagonal_map, find_gaps, quadratic_map
from phasescope.shallow.evolution import checked_points, evolve, take_limit
from phasescope.shallow.fixed_point import CUTOFF, DELTA
from phasescope.shallow.nodes import workspace
from phasescope.shallow.phases import classify
from phasescope.shallow.problem import Problem

MOST_OUTLIERS = 1000  # isolated eigenvalues of a lower rank count towards the density

_X = Number(
    name="x", label="Learned value", help="Where to read the cdf.", default=0.0, low=-np.inf, high=np.inf
)
_RANKS = Number(name="ranks", label="Rank", help="1 is the largest value.", default=1, low=1, high=np.inf)


class _Law:
    """The distribution of the learned values, with each outlier as a point mass."""

    def __init__(self, problem: Problem, delta: float, cutoff: float) -> None:
        # A vanishing δ is raised, with b, to where no power of s/δ overflows and the result is the same.
        scale = max(1.0, 1e-80 * problem.values[0] / delta) if cutoff < 1e-70 * problem.values[0] else 1.0
        self.problem, self.delta, self.cutoff = problem, delta * scale, cutoff * scale
        self.surviving = min(max(float(self.map(POSITION, np.array([self.cutoff]))[0]), 0.0), 1.0)
        self.indices = np.empty(0, np.intp)
        if problem.network == "quadratic":
            count = min(MOST_OUTLIERS, int(self.surviving * problem.d + 1e-6))
            gaps = np.ones(count + 1, np.bool_)
            find_gaps(workspace(problem.target), self.delta, gaps[1 : problem.d])
            self.indices = np.flatnonzero(gaps[:-1] & gaps[1:])
        self.outliers = self.value((self.indices + 0.5) / problem.d)
        self.continuous = max(self.surviving - self.indices.size / problem.d, 0.0)

    def map(self, goal: float, given: Floats, row: int = 0) -> Floats:
        out = np.empty((2, given.size))
        kernel = quadratic_map if self.problem.network == "quadratic" else diagonal_map
        kernel(workspace(self.problem.target), self.delta, goal, given.flatten(), out)
        return out[row].reshape(given.shape)

    def value(self, mass: Floats) -> Floats:
        """The learned value that has this mass above it."""
        values, alive = np.zeros(mass.shape), mass < self.surviving
        values[alive] = np.maximum(self.map(MASS, mass[alive]) - self.cutoff, 0)
        return values

    def continuous_above(self, x: Floats) -> Floats:
        """The mass above x ≥ 0, without the outliers."""
        count = self.map(POSITION, x + self.cutoff) * self.problem.d
        if self.indices.size:
            ends = np.stack([self.indices, self.indices + 1], axis=1).ravel()
            count = count - np.interp(count, ends, (np.arange(ends.size) + 1) // 2)
        return np.clip(count / self.problem.d, 0, self.continuous)

    def density(self) -> tuple[Floats, Floats]:
        """A grid, and the density on it; its local mean wherever the grid is too coarse to follow it."""
        d = self.problem.d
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
        mean, exact = (above[:-1] - above[1:]) / np.diff(borders), self.map(POSITION, x + self.cutoff, row=1)
        density = np.where(abs(exact - mean) < 0.03 * mean, exact, mean)
        return x, density * (self.continuous / np.trapezoid(density, x))


@dataclass(frozen=True, repr=False)
class Spectrum(Result):
    """The learned values: the eigenvalues of S (quadratic), or the |θ_i| (diagonal).

    Their mass adds up as  zero_mass + trapezoid(density, x) + len(outliers)/d = 1.  An outlier is an
    eigenvalue with an interval of the support to itself, given at its median. At most the largest 1000 are
    listed, and the diagonal network has none. The density is for drawing: it is smoothed where it has more
    detail than its grid, and scaled to the exact mass. `cdf` is exact. The 1/d term is left out.
    """

    x: Floats  # ascending from 0, unevenly spaced
    density: Floats
    zero_mass: float
    outliers: Floats  # descending
    cutoff: float
    delta: float
    learned: int
    bulk_edge: float  # surviving weight below this value is overfitting; 0 if there is none
    _law: _Law = field(repr=False, compare=False)

    def cdf(self, x: ArrayLike) -> Any:
        """The share of the learned values that are at most x. It steps at 0 and, by 1/d, at each outlier."""
        given, law = _X.check_array(x), self._law
        outliers = np.searchsorted(-law.outliers, -given) / law.problem.d
        above = law.continuous_above(np.clip(given, 0, 1e300)) + outliers
        return plain(np.where(given < 0, 0.0, np.maximum(1 - above, self.zero_mass)))

    def ranked(self, ranks: ArrayLike) -> Any:
        """The k-th largest learned value for each k ≥ 1: the one with a mass (k − ½)/d above it, or 0."""
        return plain(self._law.value(np.asarray((_RANKS.check_array(ranks) - 0.5) / self._law.problem.d)))

    def columns(self) -> dict[str, NDArray[Any]]:
        """The density and the cdf on the grid x."""
        return {"x": self.x, "density": self.density, "cdf": self.cdf(self.x)}


def spectrum(problem: Problem, n_eff: float, weight_decay: float) -> Spectrum:
    """The distribution of the trained network's weights at one point.

    Where the risk is infinite the weights are too, and the distribution is the one at λ = 1e-280.
    """
    points, _ = checked_points(N_EFF.check(n_eff), WEIGHT_DECAY.check(weight_decay))
    out = evolve(problem, points)
    _, (learned,), (edge,) = classify(problem, points, out)
    law = _Law(problem, out[DELTA].item(), out[CUTOFF].item())
    if problem.network == "quadratic":
        edge = law.map(HEIGHT, np.array([law.delta]))[0]
    take_limit(points, out)
    has_bulk = learned < problem.d and out[DELTA, 0] > 0 and law.continuous > 0
    x, density = law.density()
    return Spectrum(
        x=x,
        density=density,
        zero_mass=1 - law.surviving,
        outliers=law.outliers,
        cutoff=out[CUTOFF].item(),
        delta=out[DELTA].item(),
        learned=int(learned),
        bulk_edge=max(float(edge) - law.cutoff, 0.0) if has_bulk else 0.0,
        _law=law,
    )
