"""The interface of each capability. A built-in network has a module of that name in its folder."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import NDArray

from phasescope.evolution.problem import Problem
from phasescope.evolution.target import Target
from phasescope.settings import Floats
from phasescope.simulation.task import Cost

if TYPE_CHECKING:
    from phasescope.dynamics.descent import Descent
    from phasescope.simulation.shallow import Training


@dataclass(frozen=True)
class LeastError:
    """mmse(δ), the least error that any denoiser can reach on one target, and how to tabulate it in ln δ."""

    at: Callable[[Floats], Floats]  # from δ to mmse/δ²
    limit: float  # of mmse/δ² as δ → 0
    top: float  # a ln δ above which mmse is constant
    tolerance: float  # of the table, on ln R
    narrowest: float  # the least step of the table
    # The error that pieces with these middles and half-widths may hide, even if their middles are right.
    hidden: Callable[[Floats, Floats], Floats | float] = lambda middles, widths: 0.0


class Bayes(Protocol):
    COSTLY: bool  # whether a rough table saves enough time to be worth its error

    def least_error(self, target: Target, noiseless: bool, rough: bool) -> LeastError | None:
        """None if nothing about this target is left to learn."""


class Diagnosis(Protocol):
    """A network with this capability also has a spectrum, parts, phases, pruning and a compiled denoiser."""

    def learned_values(self, weights: Floats) -> Floats:
        """The values that a matrix of shape (p, d) has learned. Zeros may be left out."""

    def noisy_values(self, values: Floats, delta: float, rng: np.random.Generator) -> Floats:
        """One draw of the target's values with noise of size δ, in descending order."""


class Parts(Protocol):
    def unlearned_errors(self, target: Target, delta: Floats, cutoff: Floats, floor: Floats) -> Floats:
        """Underfitting and overfitting, as two rows. Noisy values survive above `floor`, less `cutoff`."""


class Phases(Protocol):
    RISING_SLOPE: float | None  # the exponent of R in phase V, if that is a power law

    def noise_edge(self, target: Target, n_eff: Floats, delta: Floats) -> Floats:
        """The largest value that noise alone gives."""

    def threshold(self, problem: Problem, width: float) -> float:
        """The n_eff of the interpolation threshold."""

    def crossover(self, d: int, gamma: float) -> float | None:
        """The n_eff of the asymptotic border between phases IV and V, if there is one."""


class Pruning(Protocol):
    EDGE: float  # the cutoff that removes the bulk, in units of δ


class Ridge(Protocol):
    def unknowns(self, d: int) -> int:
        """The number of weights of the model with no constraint."""


class NoisyValues(Protocol):
    """The capability "spectrum": the distribution of the target's values once noise is added."""

    def mass_above(self, target: Target, delta: float, x: Floats) -> Floats:
        """The share of the values above each x, and their density there, as two rows."""

    def quantiles(self, target: Target, delta: float, mass: Floats) -> Floats:
        """The value that has each mass above it."""

    def outliers(self, target: Target, delta: float, count: int) -> NDArray[np.intp]:
        """The indices of those of the largest `count` values that stand apart from all others."""

    def bulk_end(self, target: Target, n_eff: float, delta: float) -> float:
        """The value below which a survivor is mostly noise."""


@dataclass(frozen=True)
class Minimum:
    """Where one seed's training ended."""

    risk: float
    values: Floats  # the learned values that are not zero, in any order
    gap: float  # the relative duality gap, which bounds the distance to the convex minimum
    weights: Callable[[], Floats]
    target: Callable[[], Floats]
    gradient: float | None = None  # its relative norm, where the problem is not convex
    unique: bool | None = None  # None if `Trainer.unique` can tell from the values


class Trainer(Protocol):
    def train(self, task: Training, seed: int) -> Minimum: ...

    def data(self, task: Training, seed: int) -> tuple[Floats, Floats]:
        """The inputs and labels that this seed is trained on."""

    def cost(self, task: Training) -> Cost: ...

    def unique(self, task: Training, values: Floats) -> NDArray[np.bool_]:
        """For each row of learned values, whether the minimum is a single point."""


class Width(Protocol):
    """A network with this capability has a denoiser and a trainer that honour the width."""

    FALLBACK: Any  # a compiled denoiser, for the points at which the usual one gives no root

    def root_bounds(self, problem: Problem, denoiser: Any, points: Floats, at_threshold: bool) -> Floats:
        """For each point, δ below and above the root that is meant, as two rows."""

    def compute_slope(self, problem: Problem) -> float | None:
        """The exponent of the least risk in the compute, at large d."""

    def on_peak(self, n_eff: Floats, threshold: Floats) -> NDArray[np.bool_]:
        """Where the theory of a narrow network is only qualitative."""


class Landscape(Protocol):
    """One seed's objective, as a function of weights that have one column for each input."""

    start: Floats
    target: Floats  # its values, in descending order
    scale: float  # from these weights to those that users are given

    def velocity(self, weights: Floats, rows: NDArray[np.intp] | None = None) -> Floats:
        """The weights' rate of change under gradient flow, on all the samples or on these rows of them."""

    def errors(self, weights: Floats) -> tuple[float, float]:
        """The risk and the training error."""

    def values(self, weights: Floats) -> Floats:
        """The d learned values, in descending order."""


@dataclass(frozen=True)
class Effort:
    """Estimates for a landscape. The first four are in seconds."""

    setup: float
    gradient: float
    per_sample: float  # of a mini-batch's gradient
    observation: float
    curvature: float  # the largest, without weight decay
    memory_bytes: float


class Dynamics(Protocol):
    def landscape(self, task: Descent, seed: int, rng: np.random.Generator) -> Landscape:
        """On the data that the trainer draws for this seed. `rng` is for the start."""

    def rows(self, task: Descent) -> int:
        """The number of rows of the weights."""

    def effort(self, task: Descent) -> Effort: ...

    def endless(
        self, values: Floats, times: Floats, init: float, cutoff: float
    ) -> tuple[Floats, Callable[[NDArray[np.intp]], Floats]]:
        """The risk at each time with endless data, and a function from ranks to values by (time, rank)."""
