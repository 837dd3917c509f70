"""The stored simulations that belong to a scene. A point is drawn only for exactly its settings."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from phasescope import deep
from phasescope.deep.settings import BAYES_METHODS, OPTIMAL
from phasescope.simulation.deep import CannotSimulate, CurveTask, Simulation
from phasescope_app.page import Scene
from phasescope_app.pages.deep.models import Model, model
from phasescope_app.stored import Stored, derived

COORDINATES = ("alpha", "weight_decay", "width_ratio")


class Estimate(NamedTuple):
    """A mean over trials at one place along an axis, with its standard error."""

    place: float
    mean: float
    error: float
    trials: int


def coordinates(text: str) -> Any:
    """The numbers that a key holds as text, or the word "optimal"."""
    return text if text == OPTIMAL else np.array(text.split(), dtype=float)


def errors(scene: Scene, method: str, along: str) -> list[Estimate]:
    """The simulated errors along "alpha" or "weight_decay", at the scene's other settings."""
    return _best(
        Estimate(getattr(run, along)[at], run.error[at], run.standard_error[at], run.trials)
        for run in _runs(scene, method)
        for at in _matching(scene, run, along)
    )


def gaps(scene: Scene, method: str) -> list[Estimate]:
    """The paired gaps to the Bayes-optimal method along α, where both were run on the same samples."""
    return _best(
        Estimate(run.alpha[at], gap.gap[at], gap.standard_error[at], gap.trials)
        for run, bayes in _pairs(scene, method)
        for gap in [run.gap_to(bayes)]
        for at in _matching(scene, run, "alpha")
        if bayes.converged[at]
    )


def caption(scene: Scene, estimates: Iterable[Estimate]) -> str:
    """What the markers stand for; empty if there are none."""
    counts = sorted({estimate.trials for estimate in estimates})
    if not counts:
        return ""
    trials = f"{counts[0]}–{counts[-1]}" if counts[1:] else counts[0]
    return f"Open markers: {trials} trial{'s' * (counts[-1] > 1)} at d = {scene.d}, ± 1 standard error."


def any_on_show(scene: Scene) -> bool:
    methods = deep.METHODS[scene.task]
    return any(errors(scene, method, along) for method in methods for along in ("alpha", "weight_decay"))


def unconverged(scene: Scene) -> int:
    """How many stored points of this teacher are left out, because a fit did not converge."""
    return sum(int((~run.converged).sum()) for each in deep.METHODS[scene.task] for run in _runs(scene, each))


def _best(estimates: Iterable[Estimate]) -> list[Estimate]:
    """In order of place. Where runs overlap they share their seeds, so the one with most trials counts."""
    by_place = {each.place: each for each in sorted(estimates, key=lambda each: each.trials)}
    return sorted(by_place.values())


def _pairs(scene: Scene, method: str) -> Iterator[tuple[Simulation, Simulation]]:
    for bayes in _runs(scene, deep.METHODS[scene.task][0]):
        for run in _runs(scene, method):
            if np.array_equal(run.alpha, bayes.alpha) and set(run.seeds) & set(bayes.seeds):
                yield run, bayes


def _matching(scene: Scene, run: Simulation, along: str) -> list[int]:
    """The run's converged points whose other coordinates are the scene's."""
    task, chosen = run.task, run.converged.copy()
    if task.width_ratio is not None:
        chosen &= task.width_ratio == scene.width_ratio
    if along == "weight_decay":
        chosen &= (task.alpha == scene.alpha) & (task.weight_decay is not None)
    elif task.method not in BAYES_METHODS:
        chosen &= (OPTIMAL if task.weight_decay is None else task.weight_decay) == scene.weight_decay
    return np.flatnonzero(chosen).tolist()


def _runs(scene: Scene, method: str) -> list[Simulation]:
    if not scene.simulations:
        return []
    return _find(scene.stored, model(scene), method, scene.d)


@derived(maxsize=64)
def _find(stored: Stored, chosen: Model, method: str, d: int) -> list[Simulation]:
    """Every stored run of a method on this teacher, whatever its points."""

    def task(alpha: Any, weight_decay: Any = OPTIMAL, width_ratio: Any = 1.0) -> CurveTask:
        return CurveTask(chosen.teacher, method, alpha, weight_decay, chosen.features, width_ratio, d=d)

    try:
        fixed = {name: value for name, value in task(0.0).key().items() if name not in COORDINATES}
    except CannotSimulate:
        return []
    return [
        Simulation.from_records(
            task(**{name: coordinates(key[name]) for name in key.keys() - fixed}), records
        )
        for key in stored.keys(**fixed)
        if (records := stored.records(key))  # by seed, which a paired gap needs
    ]
