"""From a scene to the library's problems."""

from typing import NamedTuple

import numpy as np

import phasescope as ps
from phasescope.evolution.settings import N_EFF, WEIGHT_DECAY
from phasescope.settings import Floats, Number
from phasescope_app.charts.chart import Axis
from phasescope_app.memory import cached
from phasescope_app.page import Scene


class Setup(NamedTuple):
    """What determines a problem. It is the key of caches, where a problem would keep its d values alive."""

    network: str
    d: int
    gamma: float | None
    noise: float
    unit_power: bool
    upload: ps.Problem | None = None

    @property
    def problem(self) -> ps.Problem:
        if self.upload is None:
            assert self.gamma is not None
            return ps.Problem(self.network, self.d, self.gamma, self.noise, self.unit_power)
        target = _at_unit_power(self.upload) if self.unit_power else self.upload
        return target.replace(network=self.network, noise=self.noise)

    @property
    def title(self) -> str:
        return self.network.capitalize()


@cached(4)
def _at_unit_power(upload: ps.Problem) -> ps.Problem:
    return ps.Problem.from_spectrum(upload.network, upload.values, unit_power=True)


def read_target(content: bytes) -> ps.Problem:
    return ps.Problem.from_spectrum("quadratic", ps.read_spectrum(content))


def setups(scene: Scene) -> list[Setup]:
    """The network on show, or both with the quadratic one first."""
    networks = ("quadratic", "diagonal") if scene.network == "both" else (scene.network,)
    upload = scene.files.get("spectrum") if scene.own_spectrum else None
    d, gamma = (scene.d, scene.gamma) if upload is None else (upload.d, None)
    return [Setup(network, d, gamma, scene.noise, scene.unit_power, upload) for network in networks]


@cached(64)
def window(setup: Setup) -> dict[str, Axis]:
    """The diagram's axes, by the name of their setting."""
    samples, decays = ps.diagram_window(setup.problem)
    return {"n_eff": Axis(N_EFF.label, *samples), "weight_decay": Axis(WEIGHT_DECAY.label, *decays)}


def along_axis(axis: Axis, setting: Number, count: int) -> Floats:
    """Values of a setting along a log axis, as far as the setting's limits reach."""
    low, high = np.clip([axis.low, axis.high], setting.low, setting.high)
    return np.geomspace(low, high, count)


@cached(64)
def threshold(setup: Setup) -> float:
    return float(ps.interpolation_threshold(setup.problem))


@cached(256)
def solution(setup: Setup, n_eff: float, weight_decay: float) -> ps.Solution:
    return ps.solve(setup.problem, n_eff=n_eff, weight_decay=weight_decay)


def current(scene: Scene, setup: Setup) -> ps.Solution:
    """The solution at the scene's own point."""
    return solution(setup, scene.n_eff, scene.weight_decay)
