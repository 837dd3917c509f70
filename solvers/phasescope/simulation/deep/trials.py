"""What the experiments share: random streams, keys, limits on size, and statistics over trials."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple
from enum import IntEnum
from typing import Any

import numpy as np

from phasescope.deep import settings
from phasescope.deep.teacher import Layer, Teacher
from phasescope.settings import Floats, Refusal
from phasescope.simulation.task import Cost, Key, Layout, Record

Records = Mapping[int, Record] | Sequence[Record]
"""Records by seed, as the store gives them, or a list of those of seeds 0, 1, 2, …"""

MAX_BYTES = 8e9
MAX_SECONDS = 3600.0


class CannotSimulate(Refusal):
    """The theory accepts these settings, but no simulation of this size can stand for them."""


class Stream(IntEnum):
    """The parts of a trial. Each has its own random numbers, so the size of one changes no other."""

    TEACHER = 0
    TRAINING_INPUTS = 1
    TRAINING_NOISE = 2
    TEST_INPUTS = 3
    TEST_NOISE = 4
    STUDENT = 5

    def generator(self, seed: int) -> np.random.Generator:
        return np.random.default_rng([seed, self.value])


def estimate(flops: float, entries: float, held: float) -> Cost:
    """The cost of matrix products, of `entries` random numbers or activations, and of `held` floats."""
    return Cost(seconds=0.002 + flops / 5e10 + entries * 6e-9, memory_bytes=8 * held)


def check_cost(cost: Cost, remedy: str) -> None:
    if cost.memory_bytes > MAX_BYTES or cost.seconds > MAX_SECONDS:
        raise CannotSimulate(
            f"one trial must fit in {MAX_BYTES / 1e9:g} GB and {MAX_SECONDS:g} s; this needs about "
            f"{cost.memory_bytes / 1e9:.2g} GB and {cost.seconds:.2g} s. Lower {remedy}"
        )


def layers_text(layers: Iterable[Layer]) -> str:
    """Layers as a key holds them. The sign ignores scale, so its gain and variance are left out."""
    plain = (Layer("sign") if layer.activation == "sign" else layer for layer in layers)
    return settings.LAYERS.text(map(astuple, plain))


def teacher_key(teacher: Teacher) -> dict[str, Any]:
    return {
        "layers": layers_text(teacher.layers),
        "readout_variance": teacher.readout_variance,
        "noise": teacher.noise,
        "input_spectrum": settings.INPUT_SPECTRUM.text(teacher.input_spectrum),
    }


def layers_from(text: str) -> list[Layer]:
    return [Layer(*values) for values in settings.LAYERS.parse(text)]


def teacher_from(key: Key) -> Teacher:
    """The inverse of `teacher_key`."""
    spectrum = settings.INPUT_SPECTRUM.parse(key["input_spectrum"])
    return Teacher(layers_from(key["layers"]), key["readout_variance"], key["noise"], spectrum)


def stack(records: Records, layout: Layout) -> tuple[tuple[int, ...], Record]:
    """The seeds in order, and each array of the layout with a first axis over them."""
    by_seed = records if isinstance(records, Mapping) else dict(enumerate(records))
    if not by_seed:
        raise Refusal("records must hold at least one seed; got none")
    seeds = tuple(sorted(by_seed))
    return seeds, {name: np.stack([by_seed[seed][name] for seed in seeds]) for name in layout}


def standard_error(values: Floats) -> Floats:
    """The standard error of the mean over the first axis. One trial has none, which NaN marks."""
    if len(values) < 2:
        return np.full(values.shape[1:], np.nan)
    return np.asarray(values.std(axis=0, ddof=1) / np.sqrt(len(values)))
