"""Train the shallow networks on freshly drawn data: the task, its result, and `simulate`."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import psutil
from numpy.typing import NDArray

from phasescope.evolution.settings import N_EFF, WEIGHT_DECAY
from phasescope.results import Result
from phasescope.settings import Floats, number_text
from phasescope.shallow.problem import Problem
from phasescope.simulation.campaign import Progress, run_campaign
from phasescope.simulation.settings import MEASUREMENTS, SEEDS, TOLERANCE
from phasescope.simulation.store import Store
from phasescope.simulation.task import Cost, Record
from phasescope.simulation.trainers import costs, data, measurements, quadratic

RECIPE = 1
MAX_SECONDS = 7 * 86400  # for one seed


class ConvergenceWarning(UserWarning):
    """Some seeds missed the duality gap, and are left out of the mean."""


@dataclass(frozen=True)
class Training:
    """One network, trained at one point. The number of samples is rounded to a whole number, at least 1."""

    problem: Problem
    n_eff: float
    weight_decay: float
    measurements: str = MEASUREMENTS.default
    tolerance: float = TOLERANCE.default

    def __post_init__(self) -> None:
        if not isinstance(self.problem, Problem):
            raise ValueError(f"problem must be a Problem; got {type(self.problem).__name__}")
        for setting in (N_EFF, WEIGHT_DECAY, MEASUREMENTS, TOLERANCE):
            vars(self)[setting.name] = setting.check(getattr(self, setting.name))
        if self.problem.network == "diagonal" and self.measurements != "network":
            limit = "network for the diagonal network, whose inputs are Gaussian already"
            raise MEASUREMENTS.refusal(limit, self.measurements)

    @property
    def samples(self) -> int:
        """The number of samples n that is trained on."""
        return max(1, round(self.problem.samples(self.n_eff)))

    def key(self) -> dict[str, Any]:
        problem = self.problem
        return {
            "kind": "shallow",
            "recipe": RECIPE,
            "network": problem.network,
            "d": problem.d,
            "gamma": problem.gamma,
            "noise": problem.noise,
            "unit_power": problem.unit_power,
            "spectrum": problem.digest,
            "n_eff": self.n_eff,
            "weight_decay": self.weight_decay,
            "measurements": self.measurements,
            "tolerance": self.tolerance,
        }

    def cost(self) -> Cost:
        return costs.estimate(self.problem, self.samples, self.weight_decay, self.measurements)

    def check_size(self, seeds: int = 1, *, local: bool = True) -> None:
        """Refuse a seed that no one would wait for or, if `local`, that this machine has no memory for."""
        cost, memory = self.cost(), psutil.virtual_memory().total
        point = f"d = {self.problem.d} with n_eff = {number_text(self.n_eff)} is too large to train: one seed"
        if local and cost.memory_bytes > memory:
            need = f"needs about {cost.memory_bytes / 1e9:.3g} GB, and this machine has {memory / 1e9:.3g} GB"
            raise ValueError(f"{point} {need}. Lower d or n_eff")
        if 16 * seeds * self.problem.d > memory:
            raise SEEDS.refusal(
                f"at most {memory // (16 * self.problem.d)} for the spectra to fit in memory", seeds
            )
        if cost.seconds > MAX_SECONDS:
            need = f"takes about {cost.seconds / 86400:.3g} days, and the limit is {MAX_SECONDS // 86400}"
            raise ValueError(f"{point} {need}. Lower d or n_eff")

    def run(self, seed: int) -> Record:
        train = self._diagonal if self.problem.network == "diagonal" else self._quadratic
        risk, learned, gap = train(seed)
        eigenvalues = np.zeros(self.problem.d, np.float32)
        eigenvalues[: learned.size] = np.sort(learned)[::-1]
        return {"risk": np.array(risk), "gap": np.array(gap), "eigenvalues": eigenvalues}

    def _diagonal(self, seed: int) -> tuple[float, Floats, float]:
        from phasescope.simulation.trainers import lasso, vectors

        d = self.problem.d
        drawn = data.draw_regression(self.problem.values, self.problem.noise, self.samples, seed)
        fit = lasso.train(drawn.columns, drawn.labels, self.weight_decay, self.tolerance)
        error = fit.weights - drawn.target
        if self.samples >= d and np.mean(error**2) < 1e-16 * self.problem.power:
            # That difference has lost its digits, but X·error/√d = noise − residual has not.
            outputs = drawn.noise - fit.residual if self.weight_decay else drawn.noise
            error = math.sqrt(d) * vectors.solve(drawn.columns, outputs)
        return float(np.mean(error**2)), np.abs(fit.weights), fit.gap

    def _quadratic(self, seed: int) -> tuple[float, Floats, float]:
        problem, n = self.problem, self.samples
        if self.measurements == "gaussian":
            gaussian, labels = measurements.draw_gaussian(problem.values, problem.noise, n, seed)
            fit = quadratic.train_gaussian(gaussian, labels, self.weight_decay, self.tolerance)
        else:
            samples = data.Samples(problem.values, problem.noise, n, seed)
            fit = quadratic.train(samples, self.weight_decay, self.tolerance)
        return float(np.sum((fit.matrix - np.diag(problem.values)) ** 2)) / problem.d, fit.values, fit.gap


@dataclass(frozen=True, repr=False, eq=False)
class Run(Result):
    """Trained networks at one point.

    `risk` is the mean over the converged seeds, and `error` its standard error: NaN with fewer than one or
    two such seeds. `samples` is the whole number n that was trained on, and `n_eff` corresponds to it.

    The other fields have one entry for each seed, converged or not. A row of `eigenvalues` is descending, and
    holds |θ| for the diagonal network. `unique` is False where the minimum is reached on a whole set of
    matrices, whose risks differ.
    """

    n_eff: float
    weight_decay: float
    samples: int
    risk: float
    error: float
    risks: Floats
    gaps: Floats
    converged: NDArray[np.bool_]
    unique: NDArray[np.bool_]
    eigenvalues: Floats = field(repr=False)

    @classmethod
    def from_records(cls, task: Training, records: Sequence[Record]) -> "Run":
        if not len(records):
            raise ValueError("records must hold at least one seed; got none")
        risks, gaps, eigenvalues = (
            np.array([record[name] for record in records], np.float64)
            for name in ("risk", "gap", "eigenvalues")
        )
        converged = gaps <= task.tolerance
        good = risks[converged]
        rank = np.count_nonzero(eigenvalues, axis=1)
        quadratic = task.problem.network == "quadratic"
        return cls(
            n_eff=task.samples / (task.problem.d if quadratic else 1),
            weight_decay=task.weight_decay,
            samples=task.samples,
            risk=float(good.mean()) if good.size else math.nan,
            error=float(good.std(ddof=1)) / math.sqrt(good.size) if good.size > 1 else math.nan,
            risks=risks,
            gaps=gaps,
            converged=converged,
            unique=(rank * (rank + 1) // 2 <= float(task.samples)) | (not quadratic),
            eigenvalues=eigenvalues,
        )

    def columns(self) -> dict[str, NDArray[Any]]:
        """One row for each seed."""
        return {"seed": np.arange(self.risks.size), **super().columns()}


def simulate(
    problem: Problem,
    n_eff: float,
    weight_decay: float,
    seeds: int = SEEDS.default,
    measurements: str = MEASUREMENTS.default,
    *,
    tolerance: float = TOLERANCE.default,
    workers: int | None = None,
    scheduler: Any = None,
    store: Store | None = None,
    progress: Progress | None = None,
) -> Run:
    """Train `seeds` networks to their minimum, each on its own data. Stored seeds are not run again.

    `weight_decay=0` gives the limit λ → 0⁺. With `measurements="gaussian"` the quadratic network trains on
    the Gaussian matrices that the theory assumes. A seed whose relative duality gap stays above `tolerance`
    is left out of the mean, with a ConvergenceWarning. The last four arguments are those of `run_campaign`.
    """
    task = Training(problem, n_eff, weight_decay, measurements, tolerance)
    seeds, store = SEEDS.check(seeds), store or Store()
    if not store.seeds(task.key()).issuperset(range(seeds)):
        task.check_size(seeds, local=scheduler is None)
    [records] = run_campaign(
        [task], seeds, store=store, workers=workers, scheduler=scheduler, progress=progress
    )
    run = Run.from_records(task, records)
    if not run.converged.all():
        missed = f"{np.sum(~run.converged)} of {seeds} seeds missed the duality gap {task.tolerance:g}"
        advice = "They are left out of the mean; raise tolerance or weight_decay"
        warnings.warn(f"{missed} (worst {run.gaps.max():.1e}). {advice}", ConvergenceWarning, stacklevel=2)
    return run
