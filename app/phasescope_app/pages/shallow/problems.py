"""From a scene to the library's problems and points."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

import phasescope as ps
from phasescope.evolution.problem import PROBLEM
from phasescope.evolution.settings import FULL, GAMMA, N_EFF, POINT, WEIGHT_DECAY, WIDTH, D
from phasescope.networks import NETWORKS
from phasescope.settings import Floats
from phasescope_app.caches import cached
from phasescope_app.charts.chart import Axis
from phasescope_app.page import Scene
from phasescope_app.pages.shallow.settings import GROUPS, NETWORK, OWN_SPECTRUM

POWER_LAW = (D.name, GAMMA.name)
"""The settings that an uploaded spectrum replaces."""


@dataclass(frozen=True)
class Setup:
    """What determines a problem. Caches use it as their key, since a problem can hold a million values."""

    model: ps.Network
    settings: tuple[tuple[str, Any], ...]
    upload: ps.Problem | None = None

    @property
    def problem(self) -> ps.Problem:
        return _problem(self)


@cached(8)
def _problem(setup: Setup) -> ps.Problem:
    settings = dict(setup.settings)
    return ps.Problem(**settings) if setup.upload is None else setup.upload.replace(**settings)


def setups(scene: Scene) -> list[Setup]:
    """The network on show, or each of them."""
    file = scene.files.get("spectrum") if scene.own_spectrum else None
    names = [setting.name for setting in PROBLEM if file is None or setting.name not in POWER_LAW]
    found = []
    for network in GROUPS.get(scene.network, [scene.network]):
        values = {**scene.values, NETWORK.name: network}
        settings = tuple((name, values[name]) for name in names)
        model = network if isinstance(network, ps.Network) else NETWORKS[network]
        found.append(Setup(model, settings, file.content if file else None))
    return found


def overruled(scene: Scene) -> set[str]:
    """The settings of the problem and the point that have no effect on a scene."""
    shown = setups(scene)
    names = {OWN_SPECTRUM.name} if shown[0].upload is None else set(POWER_LAW)
    return names if any(setup.model.has("width") for setup in shown) else {*names, WIDTH.name}


def whose(scene: Scene, setup: Setup, name: str) -> str:
    """The name of a series, with that of its network while several are on show."""
    return f"{name}, {setup.model.name}" if setups(scene)[1:] else name


def own_settings(setup: Setup) -> dict[str, Any]:
    """What a series of this setup must say of itself in a table."""
    return {NETWORK.name: dict(setup.settings)[NETWORK.name]}


def point(scene: Scene, setup: Setup, **changes: Any) -> dict[str, Any]:
    """The current point, as keywords for the library. `changes` stand in for some of the scene's values."""
    values = {**scene.values, **changes}
    if WIDTH.name not in changes:
        values[WIDTH.name] = width_of(scene, setup)
    return {setting.name: values[setting.name] for setting in POINT}


def width_of(scene: Scene, setup: Setup) -> Any:
    """The slider's width, for a network that has one and is narrower than d; otherwise "full"."""
    narrow = setup.model.has("width") and scene.width != FULL and scene.width < setup.problem.d
    return scene.width if narrow else FULL


def whole_widths(axis: Axis, d: int, draft: bool) -> Floats:
    """At least two whole widths, which span as much of an axis as lies from 1 to d.

    The library prepares each new width of a problem once, so the plots all take their widths from here.
    """
    count = 24 if draft else 128
    low = min(max(math.floor(axis.low), 1), d - 1)
    return np.unique(np.geomspace(low, min(max(math.ceil(axis.high), low + 1), d), count).round())


def units(scene: Scene, setup: Setup) -> int:
    """The current width as a number, which is d at full width."""
    width = width_of(scene, setup)
    return setup.problem.d if width == FULL else width


@cached(64)
def axes(setup: Setup) -> dict[str, Axis]:
    """The whole range that is shown of each setting of the point, by its name."""
    ranges = zip(
        (N_EFF, WEIGHT_DECAY, WIDTH), (*ps.diagram_window(setup.problem), (1, setup.problem.d)), strict=True
    )
    return {setting.name: Axis(setting.label, *ends) for setting, ends in ranges}


def threshold(scene: Scene, setup: Setup) -> float:
    """The n_eff of the interpolation threshold."""
    return float(ps.interpolation_threshold(setup.problem, width_of(scene, setup)))


@cached(256)
def _solution(setup: Setup, **point: Any) -> ps.Solution:
    return ps.solve(setup.problem, **point)


def solution(scene: Scene, setup: Setup, **changes: Any) -> ps.Solution:
    """The solution at the current point."""
    return _solution(setup, **point(scene, setup, **changes))


@cached(16)
def _spectrum(setup: Setup, **point: Any) -> ps.Spectrum:
    return ps.spectrum(setup.problem, **point)


def spectrum(scene: Scene, setup: Setup) -> ps.Spectrum:
    """The learned spectrum at the current point."""
    return _spectrum(setup, **point(scene, setup))
