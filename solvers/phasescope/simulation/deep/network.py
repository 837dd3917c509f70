"""A teacher with sampled weights, and the data that it labels."""

import math
from collections.abc import Iterator

import numpy as np
from scipy.special import erf

from phasescope.deep.teacher import Layer, Teacher
from phasescope.settings import Floats
from phasescope.simulation.deep.trials import CannotSimulate, Stream

BLOCK = 1000
"""The rows that pass through a network at a time."""

ACTIVATIONS = {
    "tanh": np.tanh,
    "erf": erf,
    "sign": np.sign,
    "relu": lambda x: np.maximum(x, 0),
    "identity": lambda x: x,
}


def apply_layer(layer: Layer, mean: float, weights: Floats, inputs: Floats) -> Floats:
    """σ(gain · inputs Wᵀ) − mean, where `weights` (units × fan-in) include the factor 1/√fan-in."""
    before = inputs @ weights.T
    before *= layer.gain
    after = ACTIVATIONS[layer.activation](before)
    if mean:
        after -= mean
    return after


def draw_weights(generator: np.random.Generator, variance: float, units: int, fan_in: int) -> Floats:
    return generator.normal(scale=math.sqrt(variance / fan_in), size=(units, fan_in))


def input_variances(teacher: Teacher, d: int) -> Floats:
    """The diagonal of Σ: d evenly spaced quantiles of the input spectrum."""
    values, weights = map(np.array, teacher.input_spectrum)
    variances = values[np.searchsorted(np.cumsum(weights), (np.arange(d) + 0.5) / d)]
    if abs(variances.mean() / teacher.input_variance - 1) > 0.05:
        raise CannotSimulate(
            f"d must be large enough to hold the input spectrum's mean, {teacher.input_variance:.3g}, "
            f"within 5%; got {d}, which gives {variances.mean():.3g}"
        )
    return variances


class Network:
    """The teacher of one trial, with `width` units in each hidden layer."""

    def __init__(self, teacher: Teacher, d: int, width: int, seed: int) -> None:
        generator = Stream.TEACHER.generator(seed)
        sizes = [d] + [width] * len(teacher.layers)
        self.teacher = teacher
        self.variances = input_variances(teacher, d)
        self.weights = [
            draw_weights(generator, layer.weight_variance, width, fan_in)
            for layer, fan_in in zip(teacher.layers, sizes, strict=False)
        ]
        self.readout = draw_weights(generator, teacher.readout_variance, 1, sizes[-1])[0]

    def draw_inputs(self, generator: np.random.Generator, count: int) -> Floats:
        inputs = generator.standard_normal((count, self.variances.size))
        inputs *= np.sqrt(self.variances)
        return inputs

    def layers(self, inputs: Floats) -> Iterator[Floats]:
        """The output of each hidden layer in turn."""
        for layer, stage, weights in zip(self.teacher.layers, self.teacher.stages, self.weights, strict=True):
            inputs = apply_layer(layer, stage.mean, weights, inputs)
            yield inputs

    def read_out(self, last: Floats, noise: np.random.Generator) -> Floats:
        return last @ self.readout + math.sqrt(self.teacher.noise) * noise.standard_normal(len(last))

    def sample(
        self, count: int, source: np.random.Generator, noise: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """Inputs (count × d) and their outputs u. A larger count extends the same samples."""
        inputs, outputs = self.draw_inputs(source, count), np.empty(count)
        for start in range(0, count, BLOCK):
            last = block = inputs[start : start + BLOCK]
            for hidden in self.layers(block):
                last = hidden
            outputs[start : start + BLOCK] = self.read_out(last, noise)
        return inputs, outputs

    def linear_direction(self) -> Floats:
        """The unit vector along W₁ᵀ⋯W_Lᵀa, the teacher's linear part."""
        direction = self.readout / np.linalg.norm(self.readout)
        for weights in reversed(self.weights):
            direction = weights.T @ direction
            direction /= np.linalg.norm(direction)
        return direction
