"""One method, trained on data from a real deep teacher at several α and λ."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from phasescope.deep import settings
from phasescope.deep.penalties import best_constant_penalty
from phasescope.deep.teacher import Layer, Teacher
from phasescope.deep.theory import check_points, error
from phasescope.settings import Floats, number_text
from phasescope.simulation.deep import learners
from phasescope.simulation.deep.kernels import kernel_matrix
from phasescope.simulation.deep.network import BLOCK, Network, apply_layer, draw_weights, input_variances
from phasescope.simulation.deep.trials import (
    Stream,
    check_cost,
    estimate,
    layers_from,
    layers_text,
    teacher_from,
    teacher_key,
)
from phasescope.simulation.task import Cost, Key, Layout, Record

MAX_POINTS = 1000


class CurveTask:
    """The arguments are those of `deep.error`, and the sizes of the simulation.

    A point has n = round(α·d) samples and round(width_ratio·d) features. "optimal" is the theory's
    best λ, so no test sample informs it. Settings that the method does not have are dropped, and
    are not in the key. Tasks with the same teacher and sizes see the same data in each seed.

    A record holds "error", "weight_decay" and "converged" at each point; for classification, also
    "angle_error", the error that the angle to the teacher's linear direction implies.
    """

    def __init__(
        self,
        teacher: Teacher,
        method: str,
        alpha: ArrayLike,
        weight_decay: ArrayLike | str = settings.OPTIMAL,
        features: Layer | None = None,
        width_ratio: ArrayLike | None = None,
        *,
        d: int = settings.D.default,
        teacher_width_ratio: float = settings.TEACHER_WIDTH_RATIO.default,
        test_samples: int = settings.TEST_SAMPLES.default,
    ) -> None:
        alphas, given, widths, self.shape = check_points(
            teacher, method, alpha, weight_decay, features, width_ratio
        )
        if not 1 <= alphas.size <= MAX_POINTS:
            raise settings.ALPHA.refusal(f"1 to {MAX_POINTS} points in a simulation", alphas.size)
        self.teacher, self.method, self.alpha = teacher, method, alphas
        self.weight_decay = None if method in settings.BAYES_METHODS else given
        """The λ of each point, or None for the best."""
        self.features = features if method in settings.FEATURE_METHODS else None
        self.width_ratio = widths if method == "random_features" else None
        self.d: int = settings.D.check(d)
        self.teacher_width = round(settings.TEACHER_WIDTH_RATIO.check(teacher_width_ratio) * self.d)
        self.test_samples: int = settings.TEST_SAMPLES.check(test_samples)
        self._counts = np.rint(alphas * self.d)
        self._sizes = np.maximum(np.rint((1.0 if self.width_ratio is None else widths) * self.d), 1)
        check_cost(self.cost(), "d, alpha or width_ratio")
        input_variances(teacher, self.d)

    def __repr__(self) -> str:
        return f"CurveTask({self.method}, {self.alpha.size} points, d={self.d})"

    def data_key(self) -> dict[str, Any]:
        """The part of the key that determines each seed's teacher and data."""
        sizes = {"d": self.d, "teacher_width": self.teacher_width, "test_samples": self.test_samples}
        return teacher_key(self.teacher) | sizes

    def key(self) -> dict[str, Any]:
        key = {"kind": "deep_curve", "recipe": 1, "method": self.method, **self.data_key()}
        key["alpha"] = " ".join(map(number_text, self.alpha + 0.0))
        if self.method not in settings.BAYES_METHODS:
            key["weight_decay"] = settings.OPTIMAL if self.weight_decay is None else _text(self.weight_decay)
        if self.features is not None:
            key["features"] = layers_text([self.features])
        if self.width_ratio is not None:
            key["width_ratio"] = _text(self.width_ratio)
        return key

    @classmethod
    def from_key(cls, key: Key) -> CurveTask:
        """The task that has this key."""

        def numbers(name: str, otherwise: Any) -> Any:
            text = key.get(name, settings.OPTIMAL)
            return otherwise if text == settings.OPTIMAL else np.array(text.split(), dtype=float)

        ratio = settings.TEACHER_WIDTH_RATIO  # the key's width is rounded, so its ratio may be past a limit
        return cls(
            teacher_from(key),
            key["method"],
            numbers("alpha", None),
            numbers("weight_decay", settings.OPTIMAL),
            layers_from(key["features"])[0] if "features" in key else None,
            numbers("width_ratio", None),
            d=key["d"],
            teacher_width_ratio=min(max(key["teacher_width"] / key["d"], ratio.low), ratio.high),
            test_samples=key["test_samples"],
        )

    def layout(self) -> Layout:
        angle = () if self.method in settings.METHODS["regression"] else ("angle_error",)
        return dict.fromkeys(("weight_decay", "converged", "error", *angle), (self.alpha.size,))

    def cost(self) -> Cost:
        d, width, depth = self.d, self.teacher_width, len(self.teacher.layers)
        counts, points = self._counts, self.alpha.size
        most, size = counts.max(), self._sizes.max()
        rows = most + self.test_samples
        weights = width * (d + (depth - 1) * width) if depth else 0
        flops, entries = 2 * rows * weights, rows * (d + depth * width) + 2 * weights
        held = weights + 3 * rows * d + 3 * BLOCK * width + 3 * rows * points
        if self.method == "kernel":
            distinct = 1 if self.weight_decay is None else np.unique(self.weight_decay).size
            flops += (most + 2 * self.test_samples) * most * d + distinct * most**3 / 3
            entries += rows * most + 1000 * rows
            held += 3 * most**2 + self.test_samples * most + 1000 * rows
        elif self.method == "logistic":
            flops += 3 * (counts.sum() * d**2 + points * d**3 / 3)
            entries += 2 * counts.sum() * d
            held += 3 * d**2
        elif self.method == "bayes_classification":
            entries += 2 * counts.sum() * d
        else:
            ranks = np.minimum(counts, self._sizes)
            exact = 0 if self.weight_decay is None else self.weight_decay < 1e-5  # these need an SVD
            repeats = np.unique(self._sizes).size
            flops += repeats * most * size * ranks.max() + np.sum(ranks**3 / 2)
            flops += 30 * np.sum(exact * counts * self._sizes * ranks)
            held += 4 * ranks.max() ** 2 + 3 * np.any(exact) * most * size
            if self.features is not None:
                flops += 2 * repeats * rows * size * d
                entries += repeats * (rows + d) * size
                held += (2 * rows + d + points) * size
        return estimate(float(flops), float(entries), float(held))

    def penalties(self) -> Floats:
        """The λ with which each point is trained. Bayes-optimal regression is ridge at its best λ."""
        if self.weight_decay is not None:
            return self.weight_decay
        if self.method in settings.BAYES_METHODS:
            return np.full_like(self.alpha, best_constant_penalty(self.teacher, "ridge", None))
        best = error(self.teacher, self.method, self.alpha, "optimal", self.features, self.width_ratio)
        return best.weight_decay

    def run(self, seed: int) -> Record:
        network = Network(self.teacher, self.d, self.teacher_width, seed)
        inputs, outputs = network.sample(
            max(int(self._counts.max()), 1),
            Stream.TRAINING_INPUTS.generator(seed),
            Stream.TRAINING_NOISE.generator(seed),
        )
        tests, truth = network.sample(
            self.test_samples, Stream.TEST_INPUTS.generator(seed), Stream.TEST_NOISE.generator(seed)
        )
        penalties = self.penalties()
        points = list(zip(map(int, self._counts), penalties.tolist(), strict=True))
        record: Record = {"weight_decay": penalties, "converged": np.ones(len(points), dtype=bool)}
        if self.method in settings.METHODS["regression"]:
            predictions = self._regress(inputs, outputs, tests, points, seed)
            record["error"] = np.mean((predictions - truth[:, None]) ** 2, axis=0)
        else:
            labels = np.where(outputs < 0, -1.0, 1.0)
            weights, record["converged"] = self._classify(inputs, labels, points, network.variances)
            agreement = np.sign(tests @ weights) * np.where(truth < 0, -1.0, 1.0)[:, None]
            record["error"] = 0.5 - 0.5 * agreement.mean(axis=0)  # no prediction counts as a coin toss
            record["angle_error"] = _angle_error(network, weights)
        return record

    def _regress(
        self, inputs: Floats, outputs: Floats, tests: Floats, points: list[learners.Point], seed: int
    ) -> Floats:
        """The predictions on the test inputs, with a column for each point."""
        layer = self.features or Layer("identity")
        if self.method != "random_features" and layer.activation == "identity":
            scale = layer.gain * math.sqrt(layer.weight_variance / self.d)
            return tests @ (scale * learners.fit_ridge(scale * inputs, outputs, points))
        mean = layer.stage(self.teacher.input_variance).mean
        if self.method == "kernel":
            coefficients = learners.fit_kernel(kernel_matrix(layer, mean, inputs), outputs, points)
            return kernel_matrix(layer, mean, tests, inputs) @ coefficients
        predictions = np.empty((len(tests), len(points)))
        for size in map(int, np.unique(self._sizes)):
            columns = np.flatnonzero(self._sizes == size)
            projection = draw_weights(Stream.STUDENT.generator(seed), layer.weight_variance, size, self.d)
            design = apply_layer(layer, mean, projection, inputs)
            design /= math.sqrt(size)
            weights = learners.fit_ridge(design, outputs, [points[column] for column in columns])
            predictions[:, columns] = apply_layer(layer, mean, projection, tests) @ weights / math.sqrt(size)
        return predictions

    def _classify(
        self, inputs: Floats, labels: Floats, points: list[learners.Point], variances: Floats
    ) -> tuple[Floats, NDArray[np.bool_]]:
        """The weights on the inputs, with a column for each point, and whether each fit converged."""
        converged = np.ones(len(points), dtype=bool)
        bayes = self.method == "bayes_classification"
        design = inputs / np.sqrt(self.d * (variances if bayes else 1.0))
        if self.method == "ridge_classification":
            return learners.fit_ridge(design, labels, points), converged
        weights = np.zeros((self.d, len(points)))
        start = np.zeros(self.d)
        # Each logistic fit starts from the one before, which has no more samples and a larger λ.
        for column in sorted(range(len(points)), key=lambda at: (points[at][0], -points[at][1])):
            n, penalty = points[column]
            if n and bayes:
                prior, noise = self.teacher.rho * variances, self.teacher.epsilon_r
                mean, converged[column] = learners.fit_bayes_classifier(design[:n], labels[:n], prior, noise)
                weights[:, column] = mean / np.sqrt(variances)
            elif n:
                start, converged[column] = learners.fit_logistic(design[:n], labels[:n], penalty, start)
                weights[:, column] = start
        return weights, converged


def _text(values: Floats) -> str:
    """One number if all are equal, and else every one."""
    return " ".join(map(number_text, (values[:1] if np.all(values == values[0]) else values) + 0.0))


def _angle_error(network: Network, weights: Floats) -> Floats:
    """arccos(√(ρM/T) · cos θ)/π, where θ is each column's angle, under Σ, to the linear direction."""
    teacher, roots = network.teacher, np.sqrt(network.variances)
    target, students = roots * network.linear_direction(), roots[:, None] * weights
    lengths = np.linalg.norm(target) * np.linalg.norm(students, axis=0)
    cosines = np.divide(target @ students, lengths, out=np.zeros_like(lengths), where=lengths > 0)
    return np.arccos(math.sqrt(teacher.signal / teacher.output_variance) * cosines.clip(-1, 1)) / math.pi
