"""From options to simulation tasks, and from their records to rows with the theory beside them."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import phasescope as ps
from phasescope.deep import settings as deep
from phasescope.deep.presets import PRESETS, build
from phasescope.evolution.settings import N_EFF
from phasescope.settings import Choice, Setting
from phasescope.simulation import deep as trials
from phasescope.simulation.settings import MEASUREMENTS, TOLERANCE
from phasescope.simulation.shallow import Run, Training
from phasescope.simulation.task import Record, Task
from phasescope_app.cli import papers
from phasescope_app.cli.grids import Grid, check_size, points, size
from phasescope_app.cli.sections import Typed, refuse_others
from phasescope_app.export.tables import Table, table_of

MAX_TASKS = 100_000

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
_CURVES = (*(_ALPHAS if each is deep.ALPHA else each for each in papers.STUDENT), *papers.TEACHER, *_SIZES)
_EQUIVALENCE = (deep.D, deep.INPUTS)
_QUADRATIC = (
    deep.QUADRATIC_ACTIVATION,
    deep.QUADRATIC_D,
    deep.TEACHER_WIDTH,
    deep.STUDENT_WIDTH,
    deep.EPOCHS,
)

SHALLOW = (*papers.SHALLOW, *reversed(papers.SHALLOW_POINT), MEASUREMENTS, TOLERANCE)
DEEP = (EXPERIMENT, *_CURVES, deep.INPUTS, *_QUADRATIC, deep.SAMPLES)
SECTIONS: dict[str, Sequence[Setting]] = {
    "Shallow networks": SHALLOW,
    "Deep teacher (--network deep)": (EXPERIMENT, *_CURVES),
    "With --experiment equivalence, besides the teacher": _EQUIVALENCE,
    "With --experiment quadratic": (*_QUADRATIC, deep.SAMPLES),
}
SETTING_COLUMNS = (*papers.names((*SHALLOW, *DEEP)), "tail_exponent")


class Planned(NamedTuple):
    """A task, and the function that makes rows of its records."""

    task: Task
    rows: Callable[[list[Record]], Table]


def plan(typed: Typed) -> list[Planned]:
    if not papers.is_deep(typed, SHALLOW, DEEP):
        return list(_trainings(typed))
    preset = PRESETS[papers.PRESET.parse(typed["preset"])] if "preset" in typed else None
    experiment = EXPERIMENT.parse(typed.get("experiment", preset.experiment if preset else "curves"))
    settings, planner = {
        "curves": (_CURVES, _curves),
        "penalties": ([each for each in _CURVES if each is not deep.WEIGHT_DECAY], _penalties),
        "equivalence": ((*papers.TEACHER, *_EQUIVALENCE), _equivalences),
        "quadratic": ((papers.PRESET, *_QUADRATIC, deep.SAMPLES), _quadratics),
    }[experiment]
    refuse_others(typed, ["network", "experiment", *papers.names(settings)], f"--experiment {experiment}")
    return list(planner(typed))


def _trainings(typed: Typed) -> Iterator[Planned]:
    grid = papers.read_grid(typed, (TOLERANCE, MEASUREMENTS, *papers.SHALLOW_POINT))
    networks = papers.problem_grid(typed)
    check_size(size(networks) * size(grid), MAX_TASKS)
    for problem, columns in papers.problems(typed):
        # Beside a quadratic network, the diagonal one is trained on the only measurements that it has.
        beside = problem.network == "diagonal" and "quadratic" in networks["network"]
        for point in points(grid | {"measurements": ["network"]} if beside else grid):
            if point["weight_decay"] == deep.OPTIMAL:
                point["weight_decay"] = ps.optimal(problem, n_eff=point["n_eff"]).weight_decay
            task = Training(problem, **point)
            yield Planned(task, partial(_training_row, task, columns))


def _training_row(task: Training, columns: Mapping[str, Any], records: list[Record]) -> Table:
    run = Run.from_records(task, records)
    theory = ps.solve(task.problem, max(run.n_eff, N_EFF.low), run.weight_decay)
    settings = {name: getattr(task, name) for name in ("measurements", "tolerance", "n_eff", "weight_decay")}
    result = {
        "n": run.samples,
        "phase": theory.phase,
        "theory": theory.risk,
        "risk": run.risk,
        "standard_error": run.error,
        "ratio": run.risk / theory.risk if 0 < theory.risk < np.inf else np.nan,
        "seeds": run.converged.sum(),
        "unconverged": (~run.converged).sum(),
        "worst_gap": run.gaps.max(),
    }
    return table_of({**columns, **settings, **result})


def _students(typed: Typed, along: tuple[str, ...], **defaults: list[Any]) -> Iterator[dict[str, Any]]:
    """Each method's points. The settings `along` keep all their values, since one task takes them at once."""
    whole = papers.teacher_grid(typed) | papers.student_grid(typed) | papers.read_grid(typed, _SIZES)
    whole |= {name: values for name, values in defaults.items() if name not in typed}
    whole |= {name: [whole[name]] for name in along}
    grids: list[Grid] = [papers.for_method(whole, method) for method in whole["method"]]
    check_size(sum(map(size, grids)), MAX_TASKS)
    return (point for grid in grids for point in points(grid))


def _curves(typed: Typed) -> Iterator[Planned]:
    grid = papers.read_grid(typed, (deep.ALPHA, deep.WEIGHT_DECAY))
    at_one_alpha = "alpha" in typed and len(grid["alpha"]) == 1 and deep.OPTIMAL not in grid["weight_decay"]
    along = "weight_decay" if at_one_alpha else "alpha"
    for point in _students(typed, (along,), alpha=list(trials.ALPHAS)):
        yield _curve(point)


def _penalties(typed: Typed) -> Iterator[Planned]:
    if "method" not in typed and "task" not in typed:
        typed = typed | {"task": papers.read_grid(typed, (deep.TASK,))["task"][0]}
    for point in _students(typed, ()):
        task = next(name for name, methods in deep.METHODS.items() if point["method"] in methods)
        for standard in trials.penalty_tasks(point | {"task": task}):
            if standard.method == point["method"]:
                yield _curve(point | {"weight_decay": standard.weight_decay})


def _curve(point: dict[str, Any]) -> Planned:
    along: dict[str, Any] = {
        name: point[name] for name in ("alpha", "weight_decay", "width_ratio") if name in point
    }
    fixed = {name: value for name, value in point.items() if name not in along}
    teacher, features = build(fixed)
    arguments = {"teacher": teacher, "method": point["method"], "features": features, **along}
    task = trials.CurveTask(**arguments, **{each.name: point[each.name] for each in _SIZES})

    def rows(records: list[Record]) -> Table:
        result = trials.Simulation.from_records(task, records)
        theory = ps.deep.error(**arguments).columns()
        theory["theory"] = theory.pop("error")
        measured = {"error": result.error, "standard_error": result.standard_error, "seeds": result.trials}
        measured["unconverged"] = np.sum([~record["converged"].astype(bool) for record in records], axis=0)
        return table_of(papers.deep_columns(fixed) | theory | measured)

    return Planned(task, rows)


def _equivalences(typed: Typed) -> Iterator[Planned]:
    grid = papers.teacher_grid(typed) | papers.read_grid(typed, _EQUIVALENCE)
    check_size(size(grid), MAX_TASKS)
    for point in points(grid):
        task = trials.EquivalenceTask(build(point)[0], point["d"], point["inputs"])
        yield Planned(task, partial(_result_rows, trials.Equivalence, task, papers.deep_columns(point)))


def _quadratics(typed: Typed) -> Iterator[Planned]:
    grid = papers.read_grid(typed, _QUADRATIC)
    check_size(size(grid), MAX_TASKS)
    samples = np.ravel(papers.read_grid(typed, (deep.SAMPLES,))["samples"])
    for point in points(grid):
        sizes = {name: value for name, value in point.items() if name != "quadratic_activation"}
        task = trials.QuadraticTask(point["quadratic_activation"], samples, **sizes)
        yield Planned(task, partial(_result_rows, trials.QuadraticSamples, task, point))


def _result_rows(kind: Any, task: Task, columns: dict[str, Any], records: list[Record]) -> Table:
    result = kind.from_records(task, records).columns()
    result["seeds"] = result.pop("trials")
    return table_of(columns | result)


def warn_of_unconverged(table: Table) -> None:
    missed = table.get("unconverged", np.zeros(0))
    if missed.any():
        fate = (
            "missed the duality gap, and are left out of the means. Raise --tolerance or --weight-decay"
            if "worst_gap" in table
            else "did not converge, so those errors are not to be trusted"
        )
        runs = table["seeds"].sum() + missed.sum() * ("worst_gap" in table)
        warnings.warn(f"{missed.sum()} of {runs} runs {fate}", stacklevel=1)
