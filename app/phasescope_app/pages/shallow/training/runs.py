"""The run that the Training tab shows: its settings, finding it, and planning it."""

from dataclasses import replace

import numpy as np

import phasescope as ps
from phasescope.dynamics import settings as library
from phasescope.dynamics.descent import Descent
from phasescope.evolution.problem import PROBLEM
from phasescope.evolution.settings import POINT, D
from phasescope.settings import Number, settings_of
from phasescope_app.command_line import command_line
from phasescope_app.page import Plan, Scene
from phasescope_app.pages.shallow.own_data import SPECTRUM
from phasescope_app.pages.shallow.problems import Setup, point, setups

MAX_D = 10_000  # beyond it, even the curve for endless data is too slow to follow a hand

END = "end"
TIME = replace(library.TIME, label="Train until", help="The time τ at which the run ends.", default=1000.0)
MOMENT = Number(
    name="moment",
    label="Time τ",
    help="The time of the run that is on show. Moving it trains nothing again.",
    default=END,
    low=0,
    high=TIME.high,
    above=True,
    log=True,
    words=(END,),
)
_OWN = (TIME, library.INIT, library.SEED)


def setup_of(scene: Scene) -> Setup:
    """The tab shows one network. Of several, that is the first."""
    return setups(scene)[0]


def task_of(scene: Scene) -> Descent:
    setup = setup_of(scene)
    own = {setting.name: scene.values[setting.name] for setting in _OWN}
    return Descent(setup.problem, **point(scene, setup), **own)


def shown_task(scene: Scene) -> Descent:
    task = task_of(scene)
    if task.problem.d > MAX_D:
        raise D.refusal(f"at most {MAX_D:,} on the Training tab", task.problem.d)
    return task


def run_of(scene: Scene, task: Descent) -> ps.Trajectory | None:
    """The stored run, or as much of it as a worker has trained."""
    preview = scene.stored.preview(task.key())  # first, because it goes once the run is stored
    stored = scene.stored.result(task, ps.Trajectory.from_records)
    return stored or (ps.Trajectory.from_records(task, [preview]) if preview else None)


def finished(run: ps.Trajectory) -> bool:
    return bool(run.time[-1] == run.task.time)


def frame_of(scene: Scene, run: ps.Trajectory) -> int:
    """The index of the recorded time that is nearest to the slider's."""
    return run.time.size - 1 if scene.moment == END else int(np.abs(np.log(run.time / scene.moment)).argmin())


def span(scene: Scene) -> tuple[float, float]:
    """The range of the time slider."""
    if not setup_of(scene).model.has("dynamics"):
        return scene.time / 100, scene.time
    return task_of(scene).onset, scene.time


def stops(scene: Scene) -> dict[str, list[float]]:
    """For each slider, the values that have a run when the other settings stay."""
    if not setup_of(scene).model.has("dynamics"):
        return {}
    key = task_of(scene).key()
    return {
        name: scene.stored.values_of(name, **{other: key[other] for other in key if other != name})
        for name in ("d", "gamma", "noise", "n_eff", "weight_decay", "init", "time")
    }


def plan(scene: Scene) -> Plan:
    task = shown_task(scene)
    values = {name: value for name, value in setup_of(scene).settings if value is not False}
    values |= SPECTRUM.arguments(scene)
    values |= {setting.name: getattr(task, setting.name) for setting in (*POINT, *_OWN)}
    return Plan([task], 1, command_line(["train"], (*PROBLEM, *settings_of(Descent)), values))
