"""Trained networks on the shallow page: finding stored runs, and planning new ones."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from phasescope.settings import number_text
from phasescope.simulation.settings import TOLERANCE
from phasescope.simulation.shallow import RECIPE, Run, Training
from phasescope_app.charts.chart import Markers
from phasescope_app.charts.ticks import figure_text
from phasescope_app.page import Plan, Scene, Values
from phasescope_app.pages.shallow.problems import Setup, setups, window
from phasescope_app.stored import Key

RANK_ONE_LIMIT = 30  # below this n_eff, trained quadratic networks leave the theory by more than 10 %
_QUICK_SECONDS = 4  # a curve takes in the points whose seeds cost no more than this, or than the current one


@dataclass(frozen=True)
class Look:
    name: str
    colour: str
    marker: str

    def points(
        self, x: ArrayLike, y: ArrayLike, error: ArrayLike, size: float = 5.5, **extra: Any
    ) -> Markers:
        return Markers(x, y, self.colour, self.name, error, None, self.marker, size, "paper", extra=extra)


def _looks(scene: Scene, setup: Setup) -> dict[str, Look]:
    if setup.network == "diagonal" and scene.network == "both":
        return {"network": Look("Trained, diagonal", "purple", "circle")}
    return {
        "network": Look("Trained", "ink", "circle"),
        "gaussian": Look("Gaussian measurements", "blue", "square"),
    }


def _identity(setup: Setup) -> dict[str, Any]:
    """The part of a run's key that a setup fixes."""
    return {
        "network": setup.network,
        "d": setup.d,
        "gamma": setup.gamma,
        "noise": setup.noise,
        "unit_power": setup.unit_power,
        "spectrum": setup.upload and setup.problem.digest,
        "tolerance": TOLERANCE.default,
        "recipe": RECIPE,
    }


def stored_keys(scene: Scene, setup: Setup) -> list[Key]:
    return scene.stored.keys("shallow", **_identity(setup))


def _runs(scene: Scene, setup: Setup, fixed: tuple[str, ...]) -> Iterator[tuple[list[Run], Look]]:
    """The converged runs at the current values of the `fixed` settings, for each kind of measurement."""
    keys = [
        key for key in stored_keys(scene, setup) if all(key[name] == scene.values[name] for name in fixed)
    ]
    for measurements, look in _looks(scene, setup).items():
        places = sorted(
            {(key["n_eff"], key["weight_decay"]) for key in keys if key["measurements"] == measurements}
        )
        tasks = (Training(setup.problem, *place, measurements) for place in places)
        runs = [scene.stored.result(task, Run.from_records) for task in tasks]
        if converged := [run for run in runs if run is not None and run.converged.any()]:
            yield converged, look


def risk_points(scene: Scene, setup: Setup, along: str) -> Iterator[Markers]:
    for runs, look in _runs(scene, setup, ("weight_decay" if along == "n_eff" else "n_eff",)):
        runs = [run for run in runs if getattr(run, along) > 0]  # λ = 0 has no place on a log axis
        if runs:
            x, risk, error = np.transpose([(getattr(run, along), run.risk, run.error) for run in runs])
            yield look.points(x, risk, error, seeds=[run.converged.sum() for run in runs])


def current_spectra(scene: Scene, setup: Setup) -> Iterator[tuple[np.ndarray, Look]]:
    """The learned values at the current point, one row for each converged seed."""
    if scene.simulations:
        for (run,), look in _runs(scene, setup, ("n_eff", "weight_decay")):
            yield run.eigenvalues[run.converged], look


def status(scene: Scene) -> str:
    """What is stored for the current point, with any seeds that missed the duality gap."""
    lines = []
    for setup in setups(scene):
        for measurements, look in _looks(scene, setup).items():
            wanted = {"n_eff": scene.n_eff, "weight_decay": scene.weight_decay, "measurements": measurements}
            if any(wanted.items() <= key.items() for key in stored_keys(scene, setup)):
                run = scene.stored.result(Training(setup.problem, **wanted), Run.from_records)
                lines.append(f"{look.name}: {_outcome(run)}")
    lines = lines or ["No run is stored for exactly this point."]
    if scene.network != "diagonal" and scene.n_eff < RANK_ONE_LIMIT:
        lines.append(
            "With so few samples real networks leave the theory, since their measurements xxᵀ have rank one."
            " Trained on the Gaussian matrices that it assumes, they follow it."
        )
    return " ".join(lines)


def _outcome(run: Run | None) -> str:
    if run is None:
        return "the stored result is damaged; simulate the point again."
    good, missed = int(run.converged.sum()), int((~run.converged).sum())
    spread = f"{run.error:.2g}" if 1e-4 <= run.error < 1e-2 <= run.risk else figure_text(run.error, 2)
    error = f" ± {spread}" if good > 1 else ""
    text = f"risk {figure_text(run.risk)}{error} from {good} seed{'s' * (good > 1)}." if good else ""
    return text + (f" {missed} did not converge, and are left out." if missed else "")


def stops(scene: Scene) -> dict[str, list[float]]:
    """For each slider, the values that have results when the problem's other settings stay."""
    if not scene.simulations:
        return {}
    identity = _identity(setups(scene)[0])
    found = {}
    for name in ("d", "gamma", "noise", "n_eff", "weight_decay"):
        others = {other: value for other, value in identity.items() if other != name}
        found[name] = scene.stored.values_of(name, "shallow", **others)
    return found


def nearest(scene: Scene) -> Values:
    """The settings of the closest stored run. Moving the point counts for less than changing the problem."""
    setup = setups(scene)[0]
    identity = _identity(setup)
    keys = scene.stored.keys(
        "shallow", **{name: identity[name] for name in ("network", "spectrum", "tolerance", "recipe")}
    )
    if not keys:
        raise ValueError("No simulation is stored for this target yet. Press “Simulate this point”.")
    scales = {"n_eff": 1, "weight_decay": 1, "noise": 10}
    if setup.upload is None:
        scales |= {"d": 20, "gamma": 50}

    def distance(key: Key) -> float:
        moves = (
            scale * math.log((key[name] + 1e-9) / (scene.values[name] + 1e-9))
            for name, scale in scales.items()
        )
        return math.hypot(*moves, 100 * (key["unit_power"] != scene.unit_power))

    closest = min(keys, key=distance)
    return {name: closest[name] for name in (*scales, "unit_power")} | {"simulations": True}


def plan(along: str | None, scene: Scene) -> Plan:
    """The current point, with round values along one axis as far as they are quick to train."""
    point = {"n_eff": scene.n_eff, "weight_decay": scene.weight_decay}
    tasks, commands = [], []
    for setup in setups(scene):
        measurements = scene.measurements if setup.network == "quadratic" else "network"
        own = [Training(setup.problem, measurements=measurements, **point)]
        if along is not None:
            budget = max(_QUICK_SECONDS, own[0].cost().seconds)
            axis = window(setup)[along]
            powers = range(round(math.log10(axis.low)), round(math.log10(axis.high)) + 1)
            for value in (float(f"{factor}e{power}") for power in powers for factor in (1, 3)):
                if value != point[along] and value <= axis.high and (along != "n_eff" or value >= 1):
                    task = Training(setup.problem, measurements=measurements, **point | {along: value})
                    own += [task] * (task.cost().seconds <= budget)
        tasks += own
        commands.append(_command(setup, own, scene.seeds))
    return Plan(tasks, scene.seeds, "\n".join(commands))


def _command(setup: Setup, tasks: list[Training], seeds: int) -> str:
    words = ["phasescope simulate", f"--network {setup.network}"]
    if setup.gamma is None:
        words.append("--spectrum FILE")
    else:
        words += [f"--d {setup.d}", f"--gamma {number_text(setup.gamma)}"]
    words += [f"--noise {number_text(setup.noise)}", *["--unit-power"] * setup.unit_power]
    for name in "n_eff", "weight_decay":
        values = sorted({getattr(task, name) for task in tasks})
        words.append(f"--{name.replace('_', '-')} {','.join(map(number_text, values))}")
    words += [f"--seeds {seeds}", *["--measurements gaussian"] * (tasks[0].measurements == "gaussian")]
    return " ".join(words)
