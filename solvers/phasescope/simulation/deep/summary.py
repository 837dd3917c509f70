"""Simulated errors over many trials, and the paired gap between two methods."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from phasescope.deep import settings
from phasescope.deep.teacher import Layer, Teacher
from phasescope.deep.theory import MethodResult
from phasescope.results import BoolOrArray, FloatOrArray, Result, plain
from phasescope.settings import Floats, Refusal
from phasescope.simulation.campaign import SEEDS, run_campaign
from phasescope.simulation.deep.curves import CurveTask
from phasescope.simulation.deep.trials import Records, stack, standard_error
from phasescope.simulation.store import Store


@dataclass(frozen=True, repr=False, eq=False)
class Gap(Result):
    """The error of one method less that of another, as a mean over the trials that they share."""

    alpha: FloatOrArray
    gap: FloatOrArray
    standard_error: FloatOrArray
    trials: int
    task: CurveTask = field(repr=False)


@dataclass(frozen=True, repr=False, eq=False)
class Simulation(MethodResult):
    """The test error of one method, as a mean over trials. It has the fields of `Prediction`, and more."""

    standard_error: FloatOrArray
    """That of the mean; NaN for one trial. Points share their trials, so they err in the same direction."""
    converged: BoolOrArray
    """Whether the fit converged in every trial."""
    trials: int
    seeds: tuple[int, ...] = field(repr=False)
    errors: Floats = field(repr=False)
    """The test error of each trial, along the first axis."""
    paired_errors: Floats = field(repr=False)
    """What `gap_to` compares: `errors`, or for classification the errors that the angles imply."""
    task: CurveTask = field(repr=False)

    @classmethod
    def from_records(cls, task: CurveTask, records: Records) -> Simulation:
        """The result of whichever seeds `records` holds."""
        seeds, flat = stack(records, task.layout())
        data = {name: values.reshape(len(seeds), *task.shape) for name, values in flat.items()}
        return cls(
            method=task.method,
            alpha=plain(task.alpha.reshape(task.shape)),
            width_ratio=None if task.width_ratio is None else plain(task.width_ratio.reshape(task.shape)),
            weight_decay=None if task.method in settings.BAYES_METHODS else plain(data["weight_decay"][0]),
            error=plain(data["error"].mean(axis=0)),
            standard_error=plain(standard_error(data["error"])),
            converged=plain(np.asarray(data["converged"].all(axis=0))),
            trials=len(seeds),
            seeds=seeds,
            errors=data["error"],
            paired_errors=data.get("angle_error", data["error"]),
            task=task,
        )

    def gap_to(self, other: Simulation) -> Gap:
        """This method's error less that of `other`, usually the Bayes-optimal one, trial by trial.

        Both methods saw the same teacher and data, so most of the scatter cancels. Classifiers are
        scored by their angle to the teacher's linear direction, which has no test-set noise. That
        resolves gaps of 1e-4 under error bars of 3e-3. `other` has the same α, or only one.
        """
        regression = settings.METHODS["regression"]
        if (self.method in regression) != (other.method in regression):
            raise Refusal(f"a gap needs two methods of one task; got {self.method} and {other.method}")
        if self.task.data_key() != other.task.data_key():
            raise Refusal("a gap needs two simulations with the same teacher and sizes")
        if other.task.alpha.size not in (1, self.task.alpha.size) or any(self.task.alpha != other.task.alpha):
            raise Refusal("a gap needs two simulations with the same alpha")
        shared, mine, theirs = np.intersect1d(self.seeds, other.seeds, return_indices=True)
        if not shared.size:
            raise Refusal("a gap needs two simulations with a seed in common")
        ours = self.paired_errors[mine]
        gaps = ours.reshape(shared.size, -1) - other.paired_errors[theirs].reshape(shared.size, -1)
        gaps = gaps.reshape(ours.shape)
        return Gap(self.alpha, plain(gaps.mean(axis=0)), plain(standard_error(gaps)), shared.size, self.task)


def simulate(
    teacher: Teacher,
    method: str,
    alpha: ArrayLike,
    weight_decay: ArrayLike | str = settings.OPTIMAL,
    features: Layer | None = None,
    width_ratio: ArrayLike | None = None,
    *,
    seeds: int = SEEDS.default,
    d: int = settings.D.default,
    teacher_width_ratio: float = settings.TEACHER_WIDTH_RATIO.default,
    test_samples: int = settings.TEST_SAMPLES.default,
    store: Store | None = None,
    workers: int | None = None,
    scheduler: Any = None,
    progress: Callable[[int, int], object] | None = None,
) -> Simulation:
    """Train `method` on data from real deep teachers, with a new teacher for each seed.

    These are the experiments of Cui, Krzakala and Zdeborová (ICML 2023). Bayes-optimal regression is ridge
    at its best λ, and Bayes-optimal classification is message passing.

    Parameters
    ----------
    teacher, method, alpha, weight_decay, features, width_ratio
        As in `error`; "optimal" is the theory's best λ.
    seeds : int
        The number of trials.
    d, teacher_width_ratio, test_samples
        The number of inputs, the teacher's width over d, and the size of the test set.
    store, workers, scheduler, progress
        As in `phasescope.simulation.campaign.run_campaign`. Stored seeds are not run again.

    Returns
    -------
    Simulation

    Examples
    --------
    >>> from phasescope import deep
    >>> teacher, _ = deep.build({})
    >>> deep.simulate(teacher, "ridge", alpha=[1, 2], d=20, seeds=2).errors.shape
    (2, 2)
    """
    task = CurveTask(
        teacher,
        method,
        alpha,
        weight_decay,
        features,
        width_ratio,
        d=d,
        teacher_width_ratio=teacher_width_ratio,
        test_samples=test_samples,
    )
    [records] = run_campaign(
        [task], seeds, store=store, workers=workers, scheduler=scheduler, progress=progress
    )
    return Simulation.from_records(task, records)
