"""Ridge, a kernel and a trained network with of order d² samples: experiment only, with no theory."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict, dataclass, field, fields
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from phasescope.deep import settings
from phasescope.deep.teacher import Layer
from phasescope.results import Result
from phasescope.settings import Floats
from phasescope.simulation.campaign import run_campaign
from phasescope.simulation.deep import adam, learners
from phasescope.simulation.deep.kernels import kernel_matrix
from phasescope.simulation.deep.network import ACTIVATIONS, draw_weights
from phasescope.simulation.deep.trials import Records, Stream, check_cost, estimate, stack
from phasescope.simulation.store import Store
from phasescope.simulation.task import Cost, Key, Layout, Record

STUDENTS = ("ridge", "kernel", "network")
RIDGE_PENALTIES = (1e-3, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0)
KERNEL_PENALTIES = (1e-4, 1e-3, 0.01, 0.1, 1.0)
_FITTED_SHARE = 0.8  # of the training samples; the rest choose the penalty
_TEST_SAMPLES = 2000
_MAX_POINTS = 100


@dataclass(frozen=True)
class QuadraticTask:
    """One noiseless teacher y = a·σ(Wx/√d)/√k, not centred, and three students at each number of samples.

    Ridge has an intercept, and the kernel is that of σ. Each takes the penalty that does best on
    the last fifth of the training samples, and is then fitted to all of them. A record holds the
    test error of each student, and "ridge_penalty" and "kernel_penalty".
    """

    activation: str = settings.QUADRATIC_ACTIVATION.default
    samples: Any = settings.SAMPLES.default
    d: int = settings.QUADRATIC_D.default
    teacher_width: int = settings.TEACHER_WIDTH.default
    student_width: int = settings.STUDENT_WIDTH.default
    epochs: int = settings.EPOCHS.default

    def __post_init__(self) -> None:
        samples = settings.SAMPLES.check_array(self.samples).ravel()
        if not 1 <= samples.size <= _MAX_POINTS:
            raise settings.SAMPLES.refusal(f"1 to {_MAX_POINTS} numbers", self.samples)
        vars(self).update(
            activation=settings.QUADRATIC_ACTIVATION.check(self.activation),
            samples=tuple(map(int, samples)),
            d=settings.QUADRATIC_D.check(self.d),
            teacher_width=settings.TEACHER_WIDTH.check(self.teacher_width),
            student_width=settings.STUDENT_WIDTH.check(self.student_width),
            epochs=settings.EPOCHS.check(self.epochs),
        )
        check_cost(self.cost(), "samples, epochs or student_width")

    def key(self) -> dict[str, Any]:
        return {
            "kind": "deep_quadratic",
            "recipe": 1,
            **asdict(self),
            "samples": " ".join(map(str, self.samples)),
        }

    @classmethod
    def from_key(cls, key: Key) -> QuadraticTask:
        """The task that has this key."""
        given = {each.name: key[each.name] for each in fields(cls)}
        given["samples"] = np.array(key["samples"].split(), dtype=float)
        return cls(**given)

    def layout(self) -> Layout:
        return dict.fromkeys((*STUDENTS, "ridge_penalty", "kernel_penalty"), (len(self.samples),))

    def cost(self) -> Cost:
        most, passes = max(self.samples), self.epochs * sum(self.samples) * self.student_width
        steps = adam.BATCHES * self.epochs * len(self.samples)
        return estimate(
            flops=2 * passes * self.d + 2 * most**3,
            entries=passes * (0.2 if self.activation == "relu" else 0.6) + 5000 * steps + 3 * most**2,
            held=3 * most**2 + most * (_TEST_SAMPLES + 4 * self.student_width + 2 * self.teacher_width),
        )

    def run(self, seed: int) -> Record:
        activate, generator = ACTIVATIONS[self.activation], Stream.TEACHER.generator(seed)
        hidden = draw_weights(generator, 1.0, self.teacher_width, self.d)
        readout = draw_weights(generator, 1.0, 1, self.teacher_width)[0]
        inputs = Stream.TRAINING_INPUTS.generator(seed).standard_normal((max(self.samples), self.d))
        tests = Stream.TEST_INPUTS.generator(seed).standard_normal((_TEST_SAMPLES, self.d))
        labels, truth = (activate(rows @ hidden.T) @ readout for rows in (inputs, tests))

        record, predictions = {}, {}
        predictions["ridge"], record["ridge_penalty"] = self._ridge(inputs, labels, tests)
        predictions["kernel"], record["kernel_penalty"] = self._kernel(inputs, labels, tests)
        predictions["network"] = np.empty_like(predictions["ridge"])
        for column, n in enumerate(self.samples):
            start = Stream.STUDENT.generator(seed)
            first, last = adam.train(
                self.activation, inputs[:n], labels[:n], self.student_width, self.epochs, start
            )
            predictions["network"][:, column] = activate(tests @ first.T) @ last
        return record | {
            name: np.mean((predictions[name] - truth[:, None]) ** 2, axis=0) for name in STUDENTS
        }

    def _ridge(self, inputs: Floats, labels: Floats, tests: Floats) -> tuple[Floats, Floats]:
        """The predictions on the test inputs, with a column for each n, and the penalties chosen."""

        def predict(n: int, penalties: tuple[float, ...], rows: Floats) -> Floats:
            centre, level, scale = inputs[:n].mean(axis=0), labels[:n].mean(), self.d**-0.5
            points = [(n, penalty) for penalty in penalties]
            weights = learners.fit_ridge(scale * (inputs[:n] - centre), labels[:n] - level, points)
            return level + scale * (rows - centre) @ weights

        chosen, columns = [], []
        for n in self.samples:
            fitted = int(_FITTED_SHARE * n)
            held_out = predict(fitted, RIDGE_PENALTIES, inputs[fitted:n])
            chosen.append(_best(RIDGE_PENALTIES, held_out, labels[fitted:n]))
            columns.append(predict(n, (chosen[-1],), tests))
        return np.hstack(columns), np.array(chosen)

    def _kernel(self, inputs: Floats, labels: Floats, tests: Floats) -> tuple[Floats, Floats]:
        """Like `_ridge`."""
        layer = Layer(self.activation)
        gram = kernel_matrix(layer, 0.0, inputs)
        points = [(int(_FITTED_SHARE * n), penalty) for n in self.samples for penalty in KERNEL_PENALTIES]
        fits = np.hsplit(gram @ learners.fit_kernel(gram, labels, points), len(self.samples))
        chosen = []
        for n, fit in zip(self.samples, fits, strict=True):
            held_out = slice(int(_FITTED_SHARE * n), n)
            chosen.append(_best(KERNEL_PENALTIES, fit[held_out], labels[held_out]))
        coefficients = learners.fit_kernel(gram, labels, list(zip(self.samples, chosen, strict=True)))
        return kernel_matrix(layer, 0.0, tests, inputs) @ coefficients, np.array(chosen)


def _best(penalties: tuple[float, ...], predictions: Floats, labels: Floats) -> float:
    return penalties[np.argmin(np.sum((predictions - labels[:, None]) ** 2, axis=0))]


@dataclass(frozen=True, repr=False, eq=False)
class QuadraticSamples(Result):
    """Median test errors over trials. The network's spans decades, so a mean would mislead."""

    samples: NDArray[np.int_]
    ridge: Floats
    kernel: Floats
    network: Floats
    trials: int
    quartiles: dict[str, Floats] = field(repr=False)
    """For each of "ridge", "kernel" and "network", the lower and the upper quartile as two rows."""
    errors: dict[str, Floats] = field(repr=False)
    """For each student, the test errors with a row for each trial."""
    penalties: dict[str, Floats] = field(repr=False)
    """For "ridge" and "kernel", the λ that the held-out samples chose, with a row for each trial."""
    task: QuadraticTask = field(repr=False)

    @classmethod
    def from_records(cls, task: QuadraticTask, records: Records) -> QuadraticSamples:
        """The result of whichever seeds `records` holds."""
        seeds, data = stack(records, task.layout())
        return cls(
            samples=np.array(task.samples),
            **{name: np.median(data[name], axis=0) for name in STUDENTS},
            trials=len(seeds),
            quartiles={name: np.quantile(data[name], [0.25, 0.75], axis=0) for name in STUDENTS},
            errors={name: data[name] for name in STUDENTS},
            penalties={name: data[f"{name}_penalty"] for name in ("ridge", "kernel")},
            task=task,
        )


def quadratic_samples(
    activation: str = settings.QUADRATIC_ACTIVATION.default,
    samples: ArrayLike = settings.SAMPLES.default,
    *,
    seeds: int = 10,
    d: int = settings.QUADRATIC_D.default,
    teacher_width: int = settings.TEACHER_WIDTH.default,
    student_width: int = settings.STUDENT_WIDTH.default,
    epochs: int = settings.EPOCHS.default,
    store: Store | None = None,
    workers: int | None = None,
    scheduler: Any = None,
    progress: Callable[[int, int], object] | None = None,
) -> QuadraticSamples:
    """Compare ridge, a kernel and a network trained with Adam, on a "relu" or "erf" teacher with one layer.

    With of order d² samples there is no theory, only this experiment of Cui, Krzakala and Zdeborová (ICML
    2023). `QuadraticTask` describes a trial.

    Parameters
    ----------
    activation : "relu" or "erf"
    samples : array of int
    seeds, d, teacher_width, student_width, epochs : int
    store, workers, scheduler, progress
        As in `phasescope.simulation.campaign.run_campaign`. Stored seeds are not run again.

    Returns
    -------
    QuadraticSamples

    Examples
    --------
    >>> from phasescope import deep
    >>> run = deep.quadratic_samples("relu")
    >>> bool(run.network[-1] < run.kernel[-1] < run.ridge[-1])
    True
    """
    task = QuadraticTask(activation, samples, d, teacher_width, student_width, epochs)
    [records] = run_campaign(
        [task], seeds, store=store, workers=workers, scheduler=scheduler, progress=progress
    )
    return QuadraticSamples.from_records(task, records)
