"""Trained shallow networks, as results."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import psutil
from numpy.typing import NDArray

from phasescope.evolution.problem import Problem
from phasescope.results import FloatOrArray, IntOrArray, Result, plain
from phasescope.settings import Floats, Number, Refusal, quote
from phasescope.simulation.task import Record

if TYPE_CHECKING:
    from phasescope.simulation.shallow import Training

_SEED = Number(name="seed", label="Seed", help="One run.", default=0, low=0, high=1e6, whole=True)
_OF_A_POINT = ("n_eff", "weight_decay", "samples", "risk", "error", "width")
_OF_A_SEED = ("risks", "gaps", "converged", "unique", "certified", "gradients", "eigenvalues")


@dataclass(frozen=True, repr=False, eq=False)
class Run(Result):
    """Trained networks at one point, or at each of an array of points.

    Attributes
    ----------
    risk, error
        The mean over the converged seeds and its standard error; NaN with fewer than one or two such seeds.
    samples, n_eff
        The whole number n that was trained on, and the n_eff that it corresponds to.
    risks, gaps, converged
        One entry for each seed, along the last axis. A seed has converged if its relative duality gap is
        within the tolerance; in a narrow network, if that or the relative norm of its gradient is.
    unique
        False for a seed whose minimum is a whole set of matrices, whose risks differ.
    certified
        Whether the duality gap proves the seed's minimum to be global. If not, a converged seed of a narrow
        network is only known to be a stationary point.
    gradients
        The relative norm of each seed's gradient. It is NaN at full width, where the gap says more.
    eigenvalues
        A descending row for each seed; |θ| for the diagonal network.
    """

    n_eff: FloatOrArray
    weight_decay: FloatOrArray
    samples: IntOrArray
    risk: FloatOrArray
    error: FloatOrArray
    risks: Floats
    gaps: Floats
    converged: NDArray[np.bool_]
    unique: NDArray[np.bool_]
    width: IntOrArray
    certified: NDArray[np.bool_]
    gradients: Floats
    eigenvalues: Floats = field(repr=False)
    problem: Problem = field(repr=False)
    _tasks: NDArray[Any] = field(repr=False)

    @classmethod
    def from_records(cls, task: Training, records: Sequence[Record]) -> Run:
        """The result of one point."""
        if not len(records):
            raise Refusal("records must hold at least one seed; got none")
        risks, gaps, gradients, eigenvalues = (
            np.array([record.get(name, math.nan) for record in records], np.float64)
            for name in ("risk", "gap", "gradient", "eigenvalues")
        )
        certified = gaps <= task.tolerance
        converged = certified | (gradients <= task.tolerance)
        inferred = task.trainer.unique(task, eigenvalues)
        unique = [record.get("unique", guess) for record, guess in zip(records, inferred, strict=True)]
        good = risks[converged]
        return cls(
            n_eff=task.samples / float(task.problem.samples(1)),
            weight_decay=task.weight_decay,
            samples=task.samples,
            risk=float(good.mean()) if good.size else math.nan,
            error=float(good.std(ddof=1)) / math.sqrt(good.size) if good.size > 1 else math.nan,
            risks=risks,
            gaps=gaps,
            converged=converged,
            unique=np.array(unique, np.bool_),
            width=task.units,
            certified=certified,
            gradients=gradients,
            eigenvalues=eigenvalues,
            problem=task.problem,
            _tasks=np.array(task),
        )

    @classmethod
    def stack(cls, runs: Sequence[Run], shape: tuple[int, ...]) -> Run:
        """The results of single points as one, whose fields start with this shape."""
        fields = {}
        for name in (*_OF_A_POINT, *_OF_A_SEED, "_tasks"):
            values = np.stack([getattr(run, name) for run in runs])
            fields[name] = values.reshape(shape + values.shape[1:])
        return cls(**fields | {name: plain(fields[name]) for name in _OF_A_POINT}, problem=runs[0].problem)

    @property
    def caveat(self) -> str:
        """Why the risk is less certain than its error suggests, or "" if it is not."""
        counted = int(self.converged.sum())
        doubts = {
            "the minimum is not unique for {} seeds, so the risk depends on the optimiser": ~self.unique,
            "{} seeds ended at a stationary point that may not be the global minimum": ~self.certified,
        }
        counts = {text: np.sum(doubt & self.converged) for text, doubt in doubts.items()}
        sentence = "; ".join(text.format(f"{count} of {counted}") for text, count in counts.items() if count)
        return sentence and f"{sentence[0].upper()}{sentence[1:]}."

    def trained(self, seed: int = 0, at: int | tuple[int, ...] = ()) -> Trained:
        """Train one seed again in this process, and hand over its weights and data. Nothing is stored.

        For an array of points, `at` is the index of one.
        """
        try:
            task = self._tasks[at]
        except IndexError:
            task = None
        if task is None or isinstance(task, np.ndarray):
            raise Refusal(
                f"at must be the index of one point in the shape {self._tasks.shape}; got {quote(at)}"
            )
        seed = _SEED.check(seed)
        task.check_size()
        minimum = task.trainer.train(task, seed)
        gradient = math.nan if minimum.gradient is None else minimum.gradient
        return Trained(seed, minimum.risk, minimum.gap, gradient, minimum.weights(), minimum.target(), task)

    @property
    def settings(self) -> dict[str, Any]:
        task = self._tasks.flat[0]
        return self.problem.settings | {"measurements": task.measurements, "tolerance": task.tolerance}

    def _hidden(self) -> tuple[str, ...]:
        return ("width", "certified", "gradients") if super()._hidden() else ()

    def columns(self) -> dict[str, NDArray[Any]]:
        """One row for each seed of each point."""
        shown = {"seed": np.arange(self.risks.shape[-1])} | {
            name: np.expand_dims(value, -1) if name in _OF_A_POINT else value
            for name, value in self._shown().items()
        }
        return {name: np.broadcast_to(value, self.risks.shape).flatten() for name, value in shown.items()}

    def __repr__(self) -> str:
        return super().__repr__() + (f"\n{self.caveat}" if self.caveat else "")


@dataclass(frozen=True, eq=False)
class Trained:
    """One trained network.

    Attributes
    ----------
    risk, gap, gradient
        This seed's entries in the `Run`.
    weights
        θ for the diagonal network. For the quadratic one it is W, of shape (p, d), with S = WᵀW/√(pd).
        The rows of W are rotated to be orthogonal, which changes no output, and dead units are zero.
    target
        θ* or S*.
    """

    seed: int
    risk: float
    gap: float
    gradient: float
    weights: Floats = field(repr=False)
    target: Floats = field(repr=False)
    _task: Training = field(repr=False)

    def data(self) -> tuple[Floats, Floats]:
        """The inputs, of shape (n, d), and the n labels. They are drawn again on each call.

        With Gaussian measurements each input is a d × d matrix, and past d(d + 1)/2 samples they are that
        many rows of an equivalent problem.
        """
        task, d = self._task, self._task.problem.d
        needed = 32 * (
            task.samples * d if task.measurements == "network" else min(task.samples, d * (d + 1) // 2) * d**2
        )
        if needed > psutil.virtual_memory().total:
            raise Refusal(
                f"the {task.samples:,} samples need {needed / 1e9:.3g} GB, more than this machine has"
            )
        return task.trainer.data(task, self.seed)
