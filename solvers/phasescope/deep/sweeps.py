"""The theory of the deep teacher over a grid of settings."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from phasescope import deep
from phasescope.deep import settings
from phasescope.deep.presets import build
from phasescope.grids import (
    Block,
    Given,
    Grid,
    Sweep,
    batches,
    names,
    points,
    read_grid,
    refuse_others,
    values_of,
    warn_of_no_effect,
)
from phasescope.settings import Choice, Refusal

ADD = Choice(
    name="add",
    label="More columns",
    help="More columns: the Bayes-optimal error with the gap to it, the best λ with its error, and the "
    "equivalent linear teacher.",
    default=None,
    options={name: name for name in ("bayes", "optimal", "teacher")},
)
TASK = replace(settings.TASK, help="Use every method of this task, in place of one method.", default=None)
TEACHER = settings.TEACHER_SETTINGS
STUDENT = (
    settings.METHOD,
    TASK,
    settings.ALPHA,
    settings.WEIGHT_DECAY,
    settings.WIDTH_RATIO,
    *settings.FEATURE_SETTINGS,
)

_BATCH = 512
_ALIKE = ("depth", "activation", "gain", "weight_variance")  # they describe a teacher whose layers are alike
_ALONG = ("width_ratio", "weight_decay", "alpha")  # `error` takes these as arrays


def predictions(base: Given, given: Given) -> Sweep:
    """`error` at every point, with one grid for each method. `base` holds a preset's settings."""
    refuse_others(given, names((*TEACHER, *STUDENT, ADD)), "the deep teacher")
    extras = values_of(ADD, given["add"]) if given.get("add") else []
    whole = teacher_grid(base, given) | student_grid(base, given)
    if "optimal" in extras and not any(_has(method, "weight_decay") for method in whole["method"]):
        warn_of_no_effect("add", f"{', '.join(whole['method'])} with 'optimal', as it has no λ")
    for name in _ALONG:  # these come last, so that they change fastest
        whole[name] = whole.pop(name)
    return Sweep([for_method(whole, method) for method in whole["method"]], partial(_blocks, extras))


def teacher_grid(base: Given, given: Given) -> Grid:
    grid = read_grid(given, TEACHER, base)
    if all(grid["layers"]):
        refuse_others(given, given.keys() - _ALIKE, "a teacher that is given by its layers")
    return grid


def student_grid(base: Given, given: Given) -> Grid:
    """The students' settings. A task stands for all of its methods, unless `method` picks among them."""
    grid = read_grid(given, STUDENT, base)
    tasks = grid.pop("task")
    if "task" in given:
        methods = [method for task in tasks for method in settings.METHODS[task]]
        if "method" not in given:
            grid["method"] = methods
        elif others := [method for method in grid["method"] if method not in methods]:
            raise Refusal(f"{others[0]} is not a method of {' or '.join(tasks)}")
    for name in given:
        if not any(_has(method, name) for method in grid["method"]):
            warn_of_no_effect(name, ", ".join(grid["method"]))
    return grid


def for_method(grid: Grid, method: str) -> Grid:
    """A grid for one method, without the settings that it does not have."""
    return {name: values for name, values in grid.items() if _has(method, name)} | {"method": [method]}


def _has(method: str, name: str) -> bool:
    if name == "weight_decay":
        return method not in settings.BAYES_METHODS
    if name == "width_ratio":
        return method == "random_features"
    return name not in names(settings.FEATURE_SETTINGS) or method in settings.FEATURE_METHODS


def point_columns(point: Given) -> Block:
    """The columns that identify a teacher and a student."""
    columns = {
        name: point[name] for name in point if name not in (_ALIKE if point["layers"] else ("layers",))
    }
    for setting in settings.LAYERS, settings.INPUT_SPECTRUM:
        if setting.name in columns:
            columns[setting.name] = setting.text(point[setting.name])
    return columns


def _blocks(extras: list[str], grid: Grid) -> Iterator[Block]:
    along = {name: grid[name] for name in grid if name in _ALONG}
    for point in points({name: grid[name] for name in grid if name not in along}):
        teacher, features = build(point)
        for batch in batches(along, _BATCH):
            yield point_columns(point) | _predicted(
                teacher, point["method"], extras, features=features, **batch
            )


def _predicted(teacher: deep.Teacher, method: str, extras: list[str], **arguments: Any) -> Block:
    columns: Block = deep.error(teacher, method, **arguments).columns()
    if "bayes" in extras:
        bayes = next(methods[0] for methods in settings.METHODS.values() if method in methods)
        columns["bayes_error"] = deep.error(teacher, bayes, arguments["alpha"]).error
        columns["gap"] = columns["error"] - columns["bayes_error"]
    if "optimal" in extras and _has(method, "weight_decay"):
        best = deep.error(
            teacher, method, **{name: arguments[name] for name in arguments.keys() - {"weight_decay"}}
        )
        columns |= {"optimal_weight_decay": best.weight_decay, "optimal_error": best.error}
    if "teacher" in extras:
        columns |= {"rho": teacher.rho, "epsilon_r": teacher.epsilon_r}
    return columns
