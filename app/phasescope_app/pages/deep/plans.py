"""The simulations that the page can start, each with the command that runs the same tasks."""

from collections.abc import Sequence
from typing import Any

from phasescope.deep import settings as library
from phasescope.settings import Refusal, Setting
from phasescope.simulation.deep import CurveTask, curve_tasks, penalty_tasks
from phasescope_app.command_line import command_line
from phasescope_app.page import Plan, Scene
from phasescope_app.pages.deep import equivalence, quadratic
from phasescope_app.pages.deep.models import ALIKE


def curves(scene: Scene) -> Plan:
    """Each method that admits the current λ, along the number of samples."""
    return _plan(scene, "curves", curve_tasks(scene.values), library.WEIGHT_DECAY)


def penalties(scene: Scene) -> Plan:
    """Each method along λ, at the current number of samples."""
    return _plan(scene, "penalties", penalty_tasks(scene.values), library.ALPHA)


def covariances(scene: Scene) -> Plan:
    command = _command(scene, "equivalence", (*_teacher(scene), library.D))
    return Plan([equivalence.task(scene)], scene.seeds, command)


def quadratic_samples(scene: Scene) -> Plan:
    command = _command(scene, "quadratic", [library.QUADRATIC_ACTIVATION])
    return Plan([quadratic.task(scene)], scene.seeds, command)


def _plan(scene: Scene, experiment: str, standard: list[CurveTask], held: Setting) -> Plan:
    if not standard:
        raise Refusal("These settings are too large to simulate. Try fewer samples, layers or eigenvalues.")
    tasks = [_resized(task, scene.d) for task in standard]
    methods = [task.method for task in tasks]
    settings = [*_teacher(scene), library.D]
    if set(methods) - set(library.BAYES_METHODS):
        settings.append(held)
    if set(methods) & set(library.FEATURE_METHODS):
        settings += library.FEATURE_SETTINGS
    if "random_features" in methods:
        settings.append(library.WIDTH_RATIO)
    return Plan(tasks, scene.seeds, _command(scene, experiment, settings, method=methods))


def _resized(task: CurveTask, d: int) -> CurveTask:
    weight_decay = library.OPTIMAL if task.weight_decay is None else task.weight_decay
    return CurveTask(
        task.teacher, task.method, task.alpha, weight_decay, task.features, task.width_ratio, d=d
    )


def _teacher(scene: Scene) -> list[Setting]:
    return [setting for setting in library.TEACHER_SETTINGS if not (scene.layers and setting.name in ALIKE)]


def _command(scene: Scene, experiment: str, settings: Sequence[Setting], **more: Any) -> str:
    """The command, with those of the settings that differ from their defaults."""
    changed = {
        each.name: scene.values[each.name] for each in settings if scene.values[each.name] != each.default
    }
    values = {"network": "deep", "experiment": experiment, **changed, "seeds": scene.seeds, **more}
    return command_line(["simulate"], settings, values)
