"""The spectrum of the trained weights."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from phasescope.evolution.distribution import Distribution
from phasescope.evolution.phases import classify
from phasescope.evolution.problem import Problem
from phasescope.evolution.settings import N_EFF, TUNABLE_DECAY, WIDTH
from phasescope.evolution.solver.fixed_point import CUTOFF, DELTA
from phasescope.evolution.solver.points import evolve, take_limit
from phasescope.evolution.tuning import tuned_points
from phasescope.networks.capabilities import NoisyValues
from phasescope.results import FloatOrArray, Result, plain
from phasescope.settings import Floats, Number

_X = Number(
    name="x", label="Learned value", help="Where to read the cdf.", default=0.0, low=-np.inf, high=np.inf
)
_RANKS = Number(name="ranks", label="Rank", help="1 is the largest value.", default=1, low=1, high=np.inf)


@dataclass(frozen=True, repr=False)
class Spectrum(Result):
    """The learned values: the eigenvalues of S (quadratic), or the |θ_i| (diagonal).

    Their mass adds up as  zero_mass + trapezoid(density, x) + len(outliers)/d = 1.  An outlier is an
    eigenvalue with an interval of the support to itself, given at its median. At most the largest 1000 are
    listed, and the diagonal network has none. The density is for drawing: it is smoothed where it has more
    detail than its grid, and scaled to the exact mass. `cdf` is exact. The 1/d term is left out.

    Attributes
    ----------
    x, density
        A grid that ascends unevenly from 0, and the density on it.
    zero_mass, outliers
        The share of exact zeros, and the outliers in descending order.
    cutoff, delta, learned
        As in `Solution`.
    bulk_edge
        Surviving weight below this value is overfitting; 0 if there is none.
    gap
        Where the width binds, no value lies between 0 and this one. Otherwise it is 0.
    """

    x: Floats
    density: Floats
    zero_mass: float
    outliers: Floats
    cutoff: float
    delta: float
    learned: int
    bulk_edge: float
    gap: float
    width: int
    n_eff: float = field(repr=False)
    weight_decay: float = field(repr=False)
    problem: Problem = field(repr=False)
    _distribution: Distribution = field(repr=False, compare=False)

    @property
    def settings(self) -> dict[str, Any]:
        width = {"width": self.width} if self.width != self.problem.d else {}
        return {"n_eff": self.n_eff, "weight_decay": self.weight_decay, **width, **self.problem.settings}

    def cdf(self, x: ArrayLike) -> FloatOrArray:
        """The share of the learned values that are at most x. It steps at 0 and, by 1/d, at each outlier."""
        given, law = _X.check_array(x), self._distribution
        outliers = np.searchsorted(-law.outliers, -given) / law.problem.d
        above = law.continuous_above(np.clip(given, 0, 1e300)) + outliers
        return plain(np.where(given < 0, 0.0, np.maximum(1 - above, self.zero_mass)))

    def ranked(self, ranks: ArrayLike) -> FloatOrArray:
        """The k-th largest learned value for each k ≥ 1: the one with a mass (k − ½)/d above it, or 0."""
        return plain(
            self._distribution.value(
                np.asarray((_RANKS.check_array(ranks) - 0.5) / self._distribution.problem.d)
            )
        )

    def columns(self) -> dict[str, NDArray[Any]]:
        """The density and the cdf on the grid x."""
        return {"x": self.x, "density": self.density, "cdf": self.cdf(self.x)}


def spectrum(
    problem: Problem, n_eff: float, weight_decay: float | str, width: int | str | None = None
) -> Spectrum:
    """The distribution of the trained weights at one point (Defilippis et al., equations 29 and 35).

    The weights are the target plus noise of size δ, shrunk by b. A narrow network keeps only the largest
    `width` of them.

    Parameters
    ----------
    problem, n_eff, weight_decay, width
        As in `solve`, but one value each.

    Returns
    -------
    Spectrum
        Where the risk is infinite the weights are too, and it is the distribution at λ = 1e-280.

    Examples
    --------
    >>> import phasescope as ps
    >>> learned = ps.spectrum(ps.Problem("quadratic"), n_eff=100, weight_decay=0.1)
    >>> round(learned.zero_mass, 2), round(learned.ranked(1), 1)
    (0.33, 10.0)
    """
    width = None if width is None else WIDTH.check(width)
    points, _ = tuned_points(problem, N_EFF.check(n_eff), TUNABLE_DECAY.check(weight_decay), width)
    noisy: NoisyValues = problem.model.require("spectrum")
    n_eff, weight_decay, units = points.ravel().tolist()
    out = evolve(problem, points)
    found = classify(problem, points, out)
    law = Distribution(problem, out[DELTA].item(), out[CUTOFF].item(), units)
    take_limit(points, out)
    gap = 0.0
    if found.width_limited.item():  # the lowest survivor; in a gap of the support, its upper side
        gap = law.value(np.array([law.surviving - 1e-6 / problem.d])).item()
    edge = noisy.bulk_end(problem.target, n_eff, law.delta) - law.cutoff
    has_bulk = found.learned[0] < problem.d and out[DELTA, 0] > 0 and law.continuous > 0 and edge > gap
    x, density = law.density()
    return Spectrum(
        x=x,
        density=density,
        zero_mass=1 - law.surviving,
        outliers=law.outliers,
        cutoff=out[CUTOFF].item(),
        delta=out[DELTA].item(),
        learned=found.learned.item(),
        bulk_edge=edge if has_bulk else 0.0,
        gap=gap,
        width=int(units),
        n_eff=n_eff,
        weight_decay=weight_decay,
        problem=problem,
        _distribution=law,
    )
