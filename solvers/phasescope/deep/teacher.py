"""The deep random teacher, and the noisy linear teacher that is equivalent to it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from phasescope.deep import settings
from phasescope.deep.activations import moments
from phasescope.deep.text_forms import WeightedSpectrum
from phasescope.settings import Floats, Refusal, quote

_SCALE_LIMIT = 1e100


@dataclass(frozen=True)
class Stage:
    """One step of the layer recursion. All variances are those of one unit."""

    preactivation_variance: float
    """r, before the gain."""
    mean: float
    """κ₀, which the layer subtracts."""
    slope: float
    """κ₁, the coefficient of the linear part of the activation, gain included."""
    residual_variance: float
    """κ*², the variance of what this layer's linear part leaves out."""
    signal: float
    """The variance of the part that is linear in the network's input, s·M."""
    noise: float
    """The variance of the rest, e."""

    @property
    def variance(self) -> float:
        return self.signal + self.noise


@dataclass(frozen=True)
class Layer:
    """h = σ(gain · Wx/√fan-in) − its mean, where W has independent N(0, weight_variance) entries.

    `activation` is "tanh", "erf", "sign", "relu" or "identity". A layer also describes the
    student's random features and their kernel.
    """

    activation: str
    gain: float = 1.0
    weight_variance: float = 1.0

    def __post_init__(self) -> None:
        for setting in settings.LAYERS.fields:
            object.__setattr__(self, setting.name, setting.check(getattr(self, setting.name)))

    def stage(self, signal: float, noise: float = 0.0) -> Stage:
        """The layer's output for an input whose variance is `signal` + `noise`."""
        variance = self.weight_variance * (signal + noise)
        mean, slope, residual = moments(self.activation, self.gain**2 * variance)
        passed = self.weight_variance * (self.gain * slope) ** 2
        return Stage(variance, mean, self.gain * slope, residual, passed * signal, passed * noise + residual)


@dataclass(frozen=True, init=False)
class Teacher:
    """The network that makes the labels: u = a·h_L/√k_L + √noise·ξ, with a ~ N(0, readout_variance).

    `layers` are the hidden layers, first to last. `input_spectrum` is (values, weights), the
    eigenvalues of the input covariance and their shares; None is the identity.

    Every learning curve is that of the linear teacher u = √rho·θ·x/√d + √epsilon_r·ξ.
    """

    layers: tuple[Layer, ...]
    readout_variance: float
    noise: float
    input_spectrum: WeightedSpectrum
    input_variance: float = field(init=False, repr=False, compare=False)
    """M, the mean of the input spectrum."""
    stages: tuple[Stage, ...] = field(init=False, repr=False, compare=False)
    """The recursion: one stage for each hidden layer."""
    rho: float = field(init=False, repr=False, compare=False)
    """The squared weight of the equivalent linear teacher."""
    epsilon_r: float = field(init=False, repr=False, compare=False)
    """The noise variance of the equivalent linear teacher, label noise included."""

    def __init__(
        self,
        layers: Iterable[Layer],
        readout_variance: float = 1.0,
        noise: float = 0.0,
        input_spectrum: tuple[ArrayLike, ArrayLike] | str | None = None,
    ) -> None:
        hidden = tuple(layers) if isinstance(layers, Iterable) else None
        if hidden is None or not all(isinstance(layer, Layer) for layer in hidden):
            raise Refusal(f"layers must be a list of Layer; got {quote(layers)}")
        if len(hidden) > settings.LAYERS.most:
            raise settings.LAYERS.refusal(f"at most {settings.LAYERS.most} layers", len(hidden))
        readout_variance = settings.READOUT_VARIANCE.check(readout_variance)
        noise = settings.NOISE.check(noise)
        spectrum = settings.INPUT_SPECTRUM.check(input_spectrum)
        mean = math.fsum(value * weight for value, weight in zip(*spectrum, strict=True))
        stages = _recursion(hidden, mean)
        last_signal, last_noise = (stages[-1].signal, stages[-1].noise) if stages else (mean, 0.0)
        vars(self).update(
            layers=hidden,
            readout_variance=readout_variance,
            noise=noise,
            input_spectrum=spectrum,
            input_variance=mean,
            stages=stages,
            rho=readout_variance * last_signal / mean,
            epsilon_r=readout_variance * last_noise + noise,
        )

    @property
    def signal(self) -> float:
        """ρM, the variance of the part of the output that is linear in the input."""
        return self.rho * self.input_variance

    @property
    def output_variance(self) -> float:
        """T = ρM + ε_r, which is also every regression error without samples."""
        return self.signal + self.epsilon_r

    @property
    def regression_floor(self) -> float:
        """The limit of the Bayes regression error as α → ∞."""
        return self.epsilon_r

    @property
    def classification_floor(self) -> float:
        """The limit of the Bayes classification error as α → ∞."""
        return math.atan2(math.sqrt(self.epsilon_r), math.sqrt(self.signal)) / math.pi

    @cached_property
    def _unit_model(self) -> tuple[Floats, Floats, float, float]:
        """What the solvers see: values, weights, signal and noise, in units where M = T = 1."""
        values, weights = map(np.array, self.input_spectrum)
        total = self.output_variance
        return values / self.input_variance, weights, self.signal / total, self.epsilon_r / total


def _recursion(layers: Sequence[Layer], input_variance: float) -> tuple[Stage, ...]:
    stages = []
    signal, noise = input_variance, 0.0
    for number, layer in enumerate(layers, start=1):
        stages.append(layer.stage(signal, noise))
        signal, noise = stages[-1].signal, stages[-1].noise
        if not (signal >= max(1.0, noise) / _SCALE_LIMIT and signal + noise <= _SCALE_LIMIT):
            raise Refusal(
                "layers must keep the signal's variance, and its ratio to the noise, above 1e-100 and the "
                f"total below 1e100; got signal {signal:.3g} and noise {noise:.3g} after layer {number}"
            )
    return tuple(stages)
