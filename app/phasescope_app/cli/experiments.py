"""The deep teacher's part of `simulate`: from options to tasks, and from their records to rows."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

import phasescope as ps
from phasescope.deep import settings as deep
from phasescope.deep.presets import build
from phasescope.deep.sweeps import STUDENT, TEACHER, for_method, point_columns, student_grid, teacher_grid
from phasescope.grids import Block, Given, check_size, names, points, read_grid, refuse_others, size
from phasescope.settings import Choice, Refusal
from phasescope.simulation import deep as trials
from phasescope.simulation.campaign import SEEDS
from phasescope.simulation.task import Record, Task
from phasescope_app.cli import papers
from phasescope_app.cli.planned import MAX_TASKS, Planned
from phasescope_app.cli.sections import Typed

EXPERIMENT = Choice(
    name="experiment",
    label="Experiment",
    help="Errors at the given α and λ; errors over the dashboard's values of λ; the check of Gaussian "
    "equivalence; or the experiment with of order d² samples. A preset brings its own.",
    default="curves",
    options={name: name for name in ("curves", "penalties", "equivalence", "quadratic")},
)
_ALPHAS = replace(deep.ALPHA, default=trials.ALPHAS)
_SIZES = (deep.D, deep.TEACHER_WIDTH_RATIO, deep.TEST_SAMPLES)
_CURVES = (*(_ALPHAS if each is deep.ALPHA else each for each in STUDENT), *TEACHER, *_SIZES)
_EQUIVALENCE = (deep.D, deep.INPUTS)
_QUADRATIC = (
    deep.QUADRATIC_ACTIVATION,
    deep.QUADRATIC_D,
    deep.TEACHER_WIDTH,
    deep.STUDENT_WIDTH,
    deep.EPOCHS,
)
_DOUBTS = {"unconverged": "did not converge, so those errors are not to be trusted"}


def _plan(typed: Typed) -> Iterator[Planned]:
    usual = papers.preset_of(typed).experiment
    experiment = EXPERIMENT.parse(typed.get("experiment", usual))
    settings, planner = {
        "curves": (_CURVES, _curves),
        "penalties": ([each for each in _CURVES if each is not deep.WEIGHT_DECAY], _penalties),
        "equivalence": ((*TEACHER, *_EQUIVALENCE), _equivalences),
        "quadratic": ((*_QUADRATIC, deep.SAMPLES), _quadratics),
    }[experiment]
    base, given = papers.read_preset(typed, experiment)
    refuse_others(given, names(settings), f"--experiment {experiment}")
    return planner(base, given)


def _planned(task: Task, rows: Callable[[list[Record]], Block]) -> Planned:
    return Planned(task, rows, _DOUBTS, SEEDS.default)


def _students(base: Given, given: Given, along: tuple[str, ...], **defaults: list[Any]) -> Iterator[Block]:
    """Each method's points. The settings `along` keep all their values, since one task takes them at once."""
    whole = teacher_grid(base, given) | student_grid(base, given) | read_grid(given, _SIZES, base)
    whole |= {name: values for name, values in defaults.items() if name not in given}
    whole |= {name: [whole[name]] for name in along}
    grids = [for_method(whole, method) for method in whole["method"]]
    check_size(sum(map(size, grids)), MAX_TASKS)
    return (point for grid in grids for point in points(grid))


def _curves(base: Given, given: Given) -> Iterator[Planned]:
    grid = read_grid(given, (deep.ALPHA, deep.WEIGHT_DECAY), base)
    at_one_alpha = "alpha" in given and len(grid["alpha"]) == 1 and deep.OPTIMAL not in grid["weight_decay"]
    along = "weight_decay" if at_one_alpha else "alpha"
    return map(_curve, _students(base, given, (along,), alpha=list(trials.ALPHAS)))


def _penalties(base: Given, given: Given) -> Iterator[Planned]:
    if "method" not in given:
        given = {"task": base.get("task", deep.TASK.default), **given}
    planned, left_out = [], set()
    for point in _students(base, given, ()):
        task = next(name for name, methods in deep.METHODS.items() if point["method"] in methods)
        own = [
            each for each in trials.penalty_tasks(point | {"task": task}) if each.method == point["method"]
        ]
        planned += [_curve(point | {"weight_decay": standard.weight_decay}) for standard in own]
        if not own and "method" in given:
            left_out.add(point["method"])
    if not planned:
        raise Refusal("none of these methods has a penalty and can be simulated at these settings")
    for method in sorted(left_out):
        warnings.warn(f"{method} is left out where it has no penalty or cannot be simulated", stacklevel=1)
    return iter(planned)


def _curve(point: Block) -> Planned:
    along: Block = {name: point[name] for name in ("alpha", "weight_decay", "width_ratio") if name in point}
    fixed = {name: value for name, value in point.items() if name not in along}
    teacher, features = build(fixed)
    arguments = {"teacher": teacher, "method": point["method"], "features": features, **along}
    task = trials.CurveTask(**arguments, **{each.name: point[each.name] for each in _SIZES})

    def rows(records: list[Record]) -> Block:
        result = trials.Simulation.from_records(task, records)
        theory = ps.deep.error(**arguments).columns()
        theory["theory"] = theory.pop("error")
        measured = {"error": result.error, "standard_error": result.standard_error, "seeds": result.trials}
        measured["unconverged"] = np.sum([~record["converged"].astype(bool) for record in records], axis=0)
        return point_columns(fixed) | theory | measured

    return _planned(task, rows)


def _equivalences(base: Given, given: Given) -> Iterator[Planned]:
    grid = teacher_grid(base, given) | read_grid(given, _EQUIVALENCE, base)
    check_size(size(grid), MAX_TASKS)
    for point in points(grid):
        task = trials.EquivalenceTask(build(point)[0], point["d"], point["inputs"])
        yield _planned(task, partial(_result_rows, trials.Equivalence, task, point_columns(point)))


def _quadratics(base: Given, given: Given) -> Iterator[Planned]:
    grid = read_grid(given, _QUADRATIC, base)
    check_size(size(grid), MAX_TASKS)
    samples = np.ravel(read_grid(given, (deep.SAMPLES,), base)["samples"])
    for point in points(grid):
        sizes = {name: value for name, value in point.items() if name != "quadratic_activation"}
        task = trials.QuadraticTask(point["quadratic_activation"], samples, **sizes)
        yield _planned(task, partial(_result_rows, trials.QuadraticSamples, task, point))


def _result_rows(kind: Any, task: Task, columns: Block, records: list[Record]) -> Block:
    result = kind.from_records(task, records).columns()
    result["seeds"] = result.pop("trials")
    return columns | result


PAPER = papers.deep_paper(
    (EXPERIMENT, *_CURVES),
    _plan,
    {
        "With --experiment equivalence, besides the teacher": _EQUIVALENCE,
        "With --experiment quadratic": (*_QUADRATIC, deep.SAMPLES),
    },
)
