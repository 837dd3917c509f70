"""Trained networks on the shallow page: finding stored runs, and planning new ones."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from phasescope.evolution.problem import PROBLEM, Problem
from phasescope.evolution.settings import FULL, NETWORK, POINT
from phasescope.settings import Number, Refusal
from phasescope.simulation.runs import Run
from phasescope.simulation.settings import MEASUREMENTS, SEEDS
from phasescope.simulation.shallow import Training
from phasescope_app.charts.chart import Markers
from phasescope_app.charts.ticks import figure_text
from phasescope_app.command_line import command_line
from phasescope_app.page import Plan, Scene, Values
from phasescope_app.pages.shallow.own_data import SPECTRUM
from phasescope_app.pages.shallow.problems import Setup, axes, own_settings, point, setups, units, whose
from phasescope_app.stored import Key

_QUICK_SECONDS = 4  # a curve takes in the points whose seeds cost no more than this, or than the current one
_LARGEST_D = 2000  # for runs that follow the sliders, whose spectra are kept in memory
_FACTORS = {
    "n_eff": (1, 3),
    "weight_decay": (1,),
    "width": (1, 2, 3, 5, 7),
}  # of the powers of ten on a curve

WARM_UP = Training(Problem(NETWORK.default, d=30), n_eff=10, weight_decay=0.3)

_POINT = tuple(setting.name for setting in POINT)
_SLIDERS = tuple(setting.name for setting in (*PROBLEM, *POINT) if isinstance(setting, Number))


@dataclass(frozen=True)
class Style:
    """How the runs of one network and one kind of measurement are drawn."""

    name: str
    colour: str
    marker: str
    settings: Values

    def markers(
        self, x: ArrayLike, y: ArrayLike, error: ArrayLike, size: float = 5.5, **extra: Any
    ) -> Markers:
        style: dict[str, Any] = {"marker": self.marker, "size": size, "fill": "paper"}
        return Markers(x, y, self.colour, self.name, error, extra=extra, settings=self.settings, **style)

    def of(self, run: Run) -> Style:
        """A run whose minimum is not unique is a series apart, since its risk depends on the trainer."""
        return (
            self
            if _unique(run)
            else replace(self, name=f"{self.name} (minimum not unique)", marker="diamond")
        )


def _unique(run: Run) -> bool:
    return bool(run.unique[run.converged].all())


def _styles(scene: Scene, setup: Setup) -> dict[str, Style]:
    """By the kind of measurement. There are none for a network that cannot be trained."""
    colour = "ink" if setup == setups(scene)[0] else "purple"
    styles = {
        "network": Style(whose(scene, setup, "Trained"), colour, "circle", own_settings(setup)),
        "gaussian": Style(
            whose(scene, setup, "Gaussian measurements"), "blue", "square", own_settings(setup)
        ),
    }
    return {name: styles[name] for name in setup.model.measurements} if setup.model.has("trainer") else {}


def _query(scene: Scene, setup: Setup, free: tuple[str, ...]) -> dict[str, Any]:
    """What the keys of the runs at the current settings hold, if those named are `free`."""
    defaults = {setting.name: setting.default for setting in POINT if setting.name in free}
    key = Training(setup.problem, **point(scene, setup, **defaults)).key()
    key = dict.fromkeys(_POINT) | key  # a key leaves out some defaults, and None asks for such keys
    return {name: value for name, value in key.items() if name not in (*free, MEASUREMENTS.name)}


def stored_keys(scene: Scene, setup: Setup, free: tuple[str, ...]) -> list[Key]:
    """The keys of the stored runs that differ from the current settings at most in those named."""
    return scene.stored.keys(**_query(scene, setup, free)) if setup.model.has("trainer") else []


def _runs(scene: Scene, setup: Setup, free: tuple[str, ...]) -> Iterator[tuple[Run | None, Style]]:
    """Each run, stored or unsaved, or None if it is damaged, in order along the settings that are `free`."""
    keys, unsaved = stored_keys(scene, setup, free), scene.stored.unsaved
    if unsaved is not None and setup.model.has("trainer"):
        keys = keys + [key for key in unsaved.keys(**_query(scene, setup, free)) if key not in keys]
    for measurements, style in _styles(scene, setup).items():
        own = (key for key in keys if key["measurements"] == measurements)
        for key in sorted(own, key=lambda key: [key.get(name, math.inf) for name in free]):
            place = {name: key[name] for name in _POINT if name in key}
            task = Training(setup.problem, measurements=measurements, **place)
            runs = (
                each.result(task, Run.from_records) for each in (scene.stored, unsaved) if each is not None
            )
            yield max(filter(None, runs), key=lambda run: run.risks.size, default=None), style


def shown_runs(scene: Scene, setup: Setup, free: tuple[str, ...] = ()) -> Iterator[tuple[Run, Style]]:
    """The runs that are drawn: those with a converged seed, unless the visitor has hidden them all."""
    for run, style in _runs(scene, setup, free) if scene.simulations else ():
        if run is not None and run.converged.any():
            yield run, style.of(run)


def risk_markers(scene: Scene, setup: Setup, along: str) -> Iterator[Markers]:
    series: dict[str, tuple[Style, list[Run]]] = {}
    for run, style in shown_runs(scene, setup, (along,)):
        if getattr(run, along) > 0:  # λ = 0 has no place on a log axis
            series.setdefault(style.name, (style, []))[1].append(run)
    for style, runs in series.values():
        x, risk, error = ([getattr(run, name) for run in runs] for name in (along, "risk", "error"))
        seeds, unique = [run.converged.sum() for run in runs], list(map(_unique, runs))
        certified = [run.certified[run.converged].all() for run in runs]
        yield style.markers(
            np.array(x), np.array(risk), np.array(error), seeds=seeds, unique=unique, certified=certified
        )


def status(scene: Scene) -> str:
    """What is stored for the current point, and how far it can be trusted."""
    shown = setups(scene)
    lines = [f"{style.name}: {_outcome(run)}" for setup in shown for run, style in _runs(scene, setup, ())]
    if lines and not any(stored_keys(scene, setup, ()) for setup in shown):
        lines.append("Not stored; “Simulate this point” stores it.")
    lines = lines or ["No run is stored for exactly this point."]
    if any(scene.n_eff < setup.model.reliable_from for setup in shown):
        lines.append(
            "With so few samples real networks leave the theory, since their measurements xxᵀ have rank one."
            " At full width, and trained on the Gaussian matrices that it assumes, they follow it."
        )
    return " ".join(lines)


def _outcome(run: Run | None) -> str:
    if run is None:
        return "the stored result is damaged; simulate the point again."
    good, missed = int(run.converged.sum()), int((~run.converged).sum())
    spread = f"{run.error:.2g}" if 1e-4 <= run.error < 1e-2 <= run.risk else figure_text(run.error, 2)
    error = f" ± {spread}" if good > 1 else ""
    sentences = [
        f"risk {figure_text(run.risk)}{error} from {good} seed{'s' * (good > 1)}." if good else "",
        f"{missed} did not converge, and are left out." if missed else "",
        run.caveat,
    ]
    return " ".join(filter(None, sentences))


def stops(scene: Scene) -> dict[str, list[float]]:
    """For each slider, the values that have results when the problem's other settings stay."""
    setup = setups(scene)[0]
    if not (scene.simulations and setup.model.has("trainer")):
        return {}
    query = _query(scene, setup, _POINT)
    return {
        name: scene.stored.values_of(
            name, **{other: value for other, value in query.items() if other != name}
        )
        for name in _SLIDERS
    }


def nearest(scene: Scene) -> Values:
    """The settings of the closest stored run. Moving the point counts for less than changing the problem."""
    setup = setups(scene)[0]
    scales = {"n_eff": 1, "weight_decay": 1, "noise": 10}
    if setup.upload is None:
        scales |= {"d": 20, "gamma": 50}
    keys = stored_keys(scene, setup, (*scales, "unit_power", "width"))
    if not keys:
        raise Refusal("No simulation is stored for this target yet. Press “Simulate this point”.")

    def distance(key: Key) -> float:
        moves = (
            scale * math.log((key[name] + 1e-9) / (scene.values[name] + 1e-9))
            for name, scale in scales.items()
        )
        narrower = math.log(key.get("width", setup.problem.d) / units(scene, setup))
        return math.hypot(*moves, 3 * narrower, 100 * (key["unit_power"] != scene.unit_power))

    closest = min(keys, key=distance)
    values = {name: closest[name] for name in (*scales, "unit_power")}
    return values | {"width": closest.get("width", FULL), "simulations": True}


def plan(along: str | None, scene: Scene) -> Plan:
    """The current point, with round values along one axis as far as they are quick to train."""
    tasks, commands = [], []
    for setup in setups(scene):
        own = [_task(scene, setup)]
        if along is not None:
            budget = max(_QUICK_SECONDS, own[0].cost().seconds)
            others = (_task(scene, setup, **{along: value}) for value in _along(setup, along))
            own = list(dict.fromkeys([*own, *(task for task in others if task.cost().seconds <= budget)]))
        tasks += own
        commands.append(_command(scene, setup, own))
    return Plan(tasks, scene.seeds, "\n".join(commands))


def nearby(scene: Scene, curves: tuple[str, ...]) -> list[Training]:
    """The current point and then, curve by curve, the round values along these settings, nearest first."""
    shown = [setup for setup in setups(scene) if setup.model.has("trainer") and setup.problem.d <= _LARGEST_D]
    if not (curves and scene.simulations):
        return []
    tasks = [_task(scene, setup) for setup in shown]
    for along, setup in product(curves, shown):
        here = units(scene, setup) if along == "width" else scene.values[along] or 1e-300
        values = sorted(_along(setup, along), key=lambda value: abs(math.log(value / here)))
        tasks += [_task(scene, setup, **{along: value}) for value in values]
    return list(dict.fromkeys(tasks))


def _task(scene: Scene, setup: Setup, **changes: Any) -> Training:
    kind = scene.measurements if scene.measurements in setup.model.measurements else MEASUREMENTS.default
    return Training(setup.problem, measurements=kind, **point(scene, setup, **changes))


def _along(setup: Setup, name: str) -> list[float]:
    """The round values on a setting's axis; for n_eff, from 1 on."""
    if name == "width" and not setup.model.has("width"):
        return []
    axis = axes(setup)[name]
    first = math.floor(math.log10(axis.low)) if name == "weight_decay" else 0
    powers = range(first, round(math.log10(axis.high)) + 1)
    return list(
        filter(axis.holds, (float(f"{factor}e{power}") for power in powers for factor in _FACTORS[name]))
    )


def _command(scene: Scene, setup: Setup, tasks: list[Training]) -> str:
    values = {name: value for name, value in setup.settings if value is not False} | SPECTRUM.arguments(scene)
    values |= {name: sorted({getattr(task, name) for task in tasks}) for name in ("n_eff", "weight_decay")}
    if any(task.units < setup.problem.d for task in tasks):
        values["width"] = sorted({task.units for task in tasks})
    options = (SEEDS, scene.seeds), (MEASUREMENTS, tasks[0].measurements)
    values |= {setting.name: value for setting, value in options if value != setting.default}
    return command_line(["simulate"], (*PROBLEM, *POINT), values)
