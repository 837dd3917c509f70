"""The figures of Defilippis et al. (2025): the settings of each panel, and the networks that it trains.

Drawing a preset, simulating it and shipping its results all start from `DESIGNS`.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

import phasescope as ps
from phasescope.evolution.problem import Problem
from phasescope.settings import Refusal
from phasescope.simulation.shallow import Training

PEAK = "peak"

_DECAYS: dict[str, Callable[[int], float]] = {"1/d": lambda d: 1 / d, "1": lambda d: 1.0, "√d": math.sqrt}
_SIZES = (100, 200, 400, 800)
DECAY_RANGE = (1e-3, 1e3)
"""The least and the largest λ of Figure 8."""

# A seed of the quadratic network costs about n_eff·d³ operations for each pass over its data, and more
# passes at small λ. So each curve is trained only up to some n_eff, which is given here for each of _SIZES.
_REACH = {"1/d": (1000, 1000, 30, 10), "1": (1000, 1000, 300, 100), "√d": (1000, 1000, 1000, 300)}
_NOISELESS_REACH = {"1/d": (1000, 300, 10, 3), "1": (1000, 300, 100, 30)}

# The (d, n_eff) at which each phase of the quadratic network is affordable. VIa and III need the most
# samples, so they take a smaller d.
_AFFORDABLE = {
    "Ia": (800, 0.5),
    "IV": (800, 50),
    "VIa": (400, 500),
    "Ib": (800, 10),
    "II": (800, 500),
    "III": (200, 4000),
}


@dataclass(frozen=True)
class Series:
    """One curve or spectrum. `point` holds what is fixed along it, and `runs` each task with its seeds."""

    name: str
    problem: Problem
    point: Mapping[str, float]
    runs: Sequence[tuple[Training, int]]


Panel = tuple[str, list[Series]]
"""A title, and what is drawn under it."""


@dataclass(frozen=True)
class Design:
    """`values` replace a problem's defaults. `varied` names the settings that the figure sets itself.

    `panels(problem, any_d)` gives the panels of one network; with `any_d`, they may choose their own d.
    """

    title: str
    panels: Callable[[Problem, bool], Iterator[Panel]]
    networks: tuple[str, ...]
    values: Mapping[str, Any] = field(default_factory=dict)
    varied: tuple[str, ...] = ("n_eff", "weight_decay")

    def problems(self) -> list[Problem]:
        return [Problem(network, **self.values) for network in self.networks]

    def runs(self, problem: Problem, any_d: bool = True) -> list[tuple[Training, int]]:
        return [run for _, panel in self.panels(problem, any_d) for series in panel for run in series.runs]


def _steps(low: float, high: float) -> list[float]:
    """The numbers from low to high that are 1 or 3 times a power of ten."""
    numbers = (float(f"{digit}e{exponent}") for exponent in range(-6, 13) for digit in (1, 3))
    return [number for number in numbers if low <= number <= high]


def _costly(problem: Problem) -> bool:
    """Whether a network learns a matrix, whose d² unknowns need of order n_eff·d samples."""
    return bool(problem.samples(1) > 1)


def _with_seeds(problem: Problem, n_eff: float, weight_decay: float) -> tuple[Training, int]:
    """A vector's risk varies most with few samples, where a seed is also quick and small to store."""
    task = Training(problem, n_eff, weight_decay)
    if _costly(problem):
        return task, 4 if n_eff * problem.d**3 <= 3e8 else 2
    return task, max(8, min(100, 4000 // min(task.samples, problem.d)))


def _sizes(reach: Mapping[str, Sequence[float]], base: Problem, any_d: bool) -> Iterator[Panel]:
    for label, limits in reach.items():
        curves = []
        for d, limit in zip(_SIZES, limits, strict=True):
            problem, decay = base.replace(d=d), _DECAYS[label](d)
            n_effs = _steps(0.1, limit) if _costly(problem) else _steps(1, 1e6)
            runs = [_with_seeds(problem, n_eff, decay) for n_eff in n_effs]
            curves.append(Series(f"d = {d}", problem, {"weight_decay": decay}, runs))
        yield f"{base.model.title}, λ = {label}", curves


def _decays(problem: Problem, any_d: bool) -> Iterator[Panel]:
    curves = []
    for n in 35.0, 200.0, 300.0, 500.0, 3000.0:
        seeds = 2 if _costly(problem) else 64
        runs = [(Training(problem, n, decay), seeds) for decay in _steps(*DECAY_RANGE)]
        curves.append(Series(f"{problem.model.samples_symbol} = {n:g}", problem, {"n_eff": n}, runs))
    yield problem.model.title, curves


def _spectra(phases: Mapping[str, Sequence[str]], base: Problem, any_d: bool) -> Iterator[Panel]:
    for label, names in phases.items():
        for phase in names:
            d, preferred = _AFFORDABLE.get(phase, (None, None)) if _costly(base) else (None, None)
            problem = base.replace(d=d) if d and any_d else base
            decay = _DECAYS[label](problem.d)
            n_eff = _samples_in(phase, problem, decay, preferred)
            run = Training(problem, n_eff, decay), 1 if _costly(problem) else 32
            point = {"n_eff": n_eff, "weight_decay": decay}
            yield f"{problem.model.title}, {phase}: λ = {label}", [Series("", problem, point, [run])]


def _samples_in(phase: str, problem: Problem, weight_decay: float, preferred: float | None) -> float:
    """The preferred n_eff if it lies in a phase, and otherwise a round one in the middle of that phase."""
    if phase == PEAK:
        return float(f"{ps.interpolation_threshold(problem):.3g}")
    low, high = ps.diagram_window(problem)[0]
    rounded = {float(f"{value:.1g}") for value in np.geomspace(max(low, 1 / problem.samples(1)), high, 400)}
    candidates = np.array(sorted(rounded | ({preferred} if preferred else set())))
    inside = candidates[ps.solve(problem, candidates, weight_decay).phase == phase].tolist()
    if not inside:
        raise Refusal(f"phase {phase} does not occur at λ = {weight_decay:.3g} with these settings")
    return float(preferred if preferred and preferred in inside else inside[len(inside) // 2])


_BOTH = ("quadratic", "diagonal")
_SPECTRA = {"d": 800, "gamma": 0.75}
_OF_SIZES = ("d", "n_eff", "weight_decay")

DESIGNS = {
    "shallow_fig2": Design(
        "Learned spectra in six phases (Fig. 2)",
        partial(_spectra, {"1/d": ("Ia", "IV", "VIa"), "√d": ("Ib", "II", "III")}),
        ("quadratic",),
        _SPECTRA,
    ),
    "shallow_fig3": Design(
        "Risk against samples at four sizes (Fig. 3)", partial(_sizes, _REACH), _BOTH, {}, _OF_SIZES
    ),
    "shallow_fig5": Design(
        "Risk against samples without noise (Fig. 5)",
        partial(_sizes, _NOISELESS_REACH),
        _BOTH,
        {"noise": 0.0},
        (*_OF_SIZES, "noise"),
    ),
    "shallow_fig6": Design(
        "The diagonal network's spectra at small weight decay (Fig. 6)",
        partial(_spectra, {"1/d": ("Ia", "IV", "V", PEAK, "VIa", "VIb")}),
        ("diagonal",),
        _SPECTRA,
    ),
    "shallow_fig7": Design(
        "The diagonal network's spectra at large weight decay (Fig. 7)",
        partial(_spectra, {"√d": ("Ib", "II", "III")}),
        ("diagonal",),
        _SPECTRA,
    ),
    "shallow_fig8": Design("Risk against weight decay (Fig. 8)", _decays, ("diagonal",), {"d": 200}),
}
"""The figures that have trained networks. Figures 1 and 4 are theory alone."""
