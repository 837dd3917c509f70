"""The evidence for Gaussian equivalence: each layer's covariance, and the law of the output."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from phasescope.deep import settings
from phasescope.deep.teacher import Teacher
from phasescope.results import Result
from phasescope.settings import Floats, Refusal, quote
from phasescope.simulation.campaign import run_campaign
from phasescope.simulation.deep.network import BLOCK, Network, input_variances
from phasescope.simulation.deep.trials import (
    Records,
    Stream,
    check_cost,
    estimate,
    stack,
    standard_error,
    teacher_from,
    teacher_key,
)
from phasescope.simulation.store import Store
from phasescope.simulation.task import Cost, Key, Layout, Record

_EDGES = np.linspace(-4.5, 4.5, 61)
_NORMAL_QUANTILES = np.linspace(-3.5, 3.5, 71)
_CORNER = 24  # the entries that are kept for a plot are those among the first units


@dataclass(frozen=True)
class EquivalenceTask:
    """Pass `inputs` inputs through one teacher whose layers all have d units."""

    teacher: Teacher
    d: int = settings.D.default
    inputs: int = settings.INPUTS.default

    def __post_init__(self) -> None:
        if not isinstance(self.teacher, Teacher):
            raise Refusal(f"teacher must be a Teacher; got {quote(self.teacher)}")
        vars(self).update(d=settings.D.check(self.d), inputs=settings.INPUTS.check(self.inputs))
        check_cost(self.cost(), "d, inputs or the depth")
        input_variances(self.teacher, self.d)

    def key(self) -> dict[str, Any]:
        sizes = {"d": self.d, "inputs": self.inputs}
        return {"kind": "deep_equivalence", "recipe": 1, **teacher_key(self.teacher), **sizes}

    @classmethod
    def from_key(cls, key: Key) -> EquivalenceTask:
        """The task that has this key."""
        return cls(teacher_from(key), key["d"], key["inputs"])

    def layout(self) -> Layout:
        depth, corner = len(self.teacher.layers), min(_CORNER, self.d)
        return {
            "discrepancy": (depth,),
            "systematic": (depth,),
            "entries": (2, depth, corner * (corner + 1) // 2),
            "eigenvalues": (2, depth, self.d),
            "density": (_EDGES.size - 1,),
            "quantiles": _NORMAL_QUANTILES.shape,
            "variance_ratio": (),
        }

    def cost(self) -> Cost:
        d, depth = self.d, len(self.teacher.layers)
        return estimate(
            flops=depth * (3 * self.inputs * d**2 + 30 * d**3),
            entries=(depth + 1) * self.inputs * d,
            held=(3 * depth + 6) * d**2 + 4 * BLOCK * d + 3 * self.inputs,
        )

    def run(self, seed: int) -> Record:
        network = Network(self.teacher, self.d, self.d, seed)
        halves, outputs = self._measure(network, seed)
        depth, corner = len(halves), np.triu_indices(min(_CORNER, self.d))
        discrepancy, systematic = np.empty(depth), np.empty(depth)
        entries = np.empty((2, depth, corner[0].size), dtype=np.float32)
        eigenvalues = np.empty((2, depth, self.d), dtype=np.float32)

        predicted = np.diag(network.variances)
        for at, (stage, weights) in enumerate(zip(self.teacher.stages, network.weights, strict=True)):
            predicted = stage.slope**2 * (weights @ predicted @ weights.T)
            predicted += stage.residual_variance * np.eye(self.d)
            expected, (first, second) = predicted / stage.variance, halves[at] / stage.variance
            measured = (first + second) / 2
            discrepancy[at] = np.sum((measured - expected) ** 2) / np.sum(measured**2)
            systematic[at] = np.sum((first - expected) * (second - expected)) / np.sum(measured**2)
            entries[:, at] = expected[corner], measured[corner]
            eigenvalues[:, at] = np.linalg.eigvalsh([expected, measured])

        scores = outputs / math.sqrt(network.readout @ predicted @ network.readout + self.teacher.noise)
        return {
            "discrepancy": discrepancy,
            "systematic": systematic,
            "entries": entries,
            "eigenvalues": eigenvalues,
            "density": np.histogram(scores, _EDGES)[0] / (scores.size * np.diff(_EDGES)),
            "quantiles": np.quantile(scores, ndtr(_NORMAL_QUANTILES)),
            "variance_ratio": np.asarray(np.mean(scores**2)),
        }

    def _measure(self, network: Network, seed: int) -> tuple[Floats, Floats]:
        """The mean of h·hᵀ in each layer over each half of the inputs, and all the outputs."""
        source, noise = Stream.TRAINING_INPUTS.generator(seed), Stream.TRAINING_NOISE.generator(seed)
        halves = np.zeros((len(network.weights), 2, self.d, self.d))
        outputs = []
        for half, count in enumerate((self.inputs // 2, self.inputs - self.inputs // 2)):
            for start in range(0, count, BLOCK):
                last = block = network.draw_inputs(source, min(BLOCK, count - start))
                for at, last in enumerate(network.layers(block)):
                    halves[at, half] += last.T @ last
                outputs.append(network.read_out(last, noise))
            halves[:, half] /= count
        return halves, np.concatenate(outputs)


@dataclass(frozen=True, repr=False, eq=False)
class Equivalence(Result):
    """Measured against predicted covariances, and the output against a Gaussian, as means over trials.

    Covariances are in units of the layer's limiting variance, and outputs in units of the standard
    deviation that is predicted for the trial's weights. Arrays about layers have one row for each.
    """

    layer: NDArray[np.int_]
    discrepancy: Floats
    """‖Ω̂ − Ω‖²/‖Ω̂‖² in the Frobenius norm, sampling noise included."""
    standard_error: Floats
    systematic: Floats
    """The discrepancy without the sampling noise. It falls as 1/d."""
    trials: int
    predicted_entries: Floats = field(repr=False)
    """The upper triangle of the first trial's Ω, among its first 24 units."""
    measured_entries: Floats = field(repr=False)
    predicted_eigenvalues: Floats = field(repr=False)
    measured_eigenvalues: Floats = field(repr=False)
    variance_ratio: float = field(repr=False)
    """The output's measured mean square over the predicted one."""
    bin_edges: Floats = field(repr=False)
    density: Floats = field(repr=False)
    """The histogram of the output."""
    normal_density: Floats = field(repr=False)
    """The standard normal density, averaged over the same bins."""
    normal_quantiles: Floats = field(repr=False)
    quantiles: Floats = field(repr=False)
    """The output's quantiles, at the same probabilities as `normal_quantiles`."""
    task: EquivalenceTask = field(repr=False)

    @classmethod
    def from_records(cls, task: EquivalenceTask, records: Records) -> Equivalence:
        """The result of whichever seeds `records` holds."""
        seeds, data = stack(records, task.layout())
        mean = {name: values.mean(axis=0, dtype=np.float64) for name, values in data.items()}
        return cls(
            layer=np.arange(1, len(task.teacher.layers) + 1),
            discrepancy=mean["discrepancy"],
            standard_error=standard_error(data["discrepancy"]),
            systematic=mean["systematic"],
            trials=len(seeds),
            predicted_entries=data["entries"][0, 0].astype(np.float64),
            measured_entries=data["entries"][0, 1].astype(np.float64),
            predicted_eigenvalues=mean["eigenvalues"][0],
            measured_eigenvalues=mean["eigenvalues"][1],
            variance_ratio=float(mean["variance_ratio"]),
            bin_edges=_EDGES.copy(),
            density=mean["density"],
            normal_density=np.diff(ndtr(_EDGES)) / np.diff(_EDGES),
            normal_quantiles=_NORMAL_QUANTILES.copy(),
            quantiles=mean["quantiles"],
            task=task,
        )


def equivalence(
    teacher: Teacher,
    *,
    seeds: int = 3,
    d: int = settings.D.default,
    inputs: int = settings.INPUTS.default,
    store: Store | None = None,
    workers: int | None = None,
    scheduler: Any = None,
    progress: Callable[[int, int], object] | None = None,
) -> Equivalence:
    """Measure each layer's covariance and the output's law, in teachers whose layers all have d units.

    The prediction of Cui, Krzakala and Zdeborová (ICML 2023) is Ω₀ = Σ and Ω_ℓ = κ₁² W Ω_{ℓ−1} Wᵀ/d + κ*² I.

    Parameters
    ----------
    teacher : Teacher
    seeds, d, inputs : int
        The number of trials, of units in each layer, and of inputs that each covariance is measured on.
    store, workers, scheduler, progress
        As in `phasescope.simulation.campaign.run_campaign`. Stored seeds are not run again.

    Returns
    -------
    Equivalence

    Examples
    --------
    >>> from phasescope import deep
    >>> teacher, _ = deep.build(deep.PRESETS["covariance_tanh"].values)
    >>> deep.equivalence(teacher).discrepancy.round(3)
    array([0.004, 0.005, 0.006])
    """
    task = EquivalenceTask(teacher, d, inputs)
    [records] = run_campaign(
        [task], seeds, store=store, workers=workers, scheduler=scheduler, progress=progress
    )
    return Equivalence.from_records(task, records)
