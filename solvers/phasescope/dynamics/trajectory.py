"""What one run of training leaves behind."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from phasescope.results import Result
from phasescope.settings import Floats
from phasescope.simulation.task import Record

if TYPE_CHECKING:
    from phasescope.dynamics.descent import Descent


@dataclass(frozen=True, repr=False, eq=False)
class Trajectory(Result):
    """One network on its way from the start, at log-spaced times.

    Attributes
    ----------
    time
        The time τ of gradient flow, or the number of steps of SGD and Adam.
    risk, train_error
        The risk R, and the mean squared residual on the training set.
    eigenvalues
        Shape (times, d), in descending order: the eigenvalues of S, or the |θ_i|.
    target
        The target's values, in the same order. The diagonal network draws them anew for each seed.
    weights
        The last weights: W of shape (p, d) with S = WᵀW/√(pd), or the two rows whose product is θ.
    """

    time: Floats
    risk: Floats
    train_error: Floats
    eigenvalues: Floats = field(repr=False)
    target: Floats = field(repr=False)
    weights: Floats = field(repr=False)
    task: Descent = field(repr=False)

    @classmethod
    def from_records(cls, task: Descent, records: list[Record]) -> Trajectory:
        return cls(**{name: records[0][name].astype(float) for name in task.layout()}, task=task)

    @property
    def best_time(self) -> float:
        """The recorded time with the least risk: where early stopping would stop."""
        return float(self.time[self.risk.argmin()])

    @property
    def best_risk(self) -> float:
        return float(self.risk.min())

    @property
    def cutoff(self) -> float:
        """The run's weight decay as the `cutoff` of `flow`."""
        return self.task.cutoff
