"""The shallow networks' part of `simulate`: from options to tasks, and from their records to rows."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

import phasescope as ps
from phasescope.evolution.settings import N_EFF, OPTIMAL
from phasescope.evolution.sweeps import OF_A_POWER_LAW, SOLVED_AT, point_grid, problem_columns, problem_grid
from phasescope.grids import Block, Given, check_size, names, points, refuse_others, size
from phasescope.settings import Choice, Refusal, quote, settings_of
from phasescope.simulation.figures import DESIGNS
from phasescope.simulation.runs import Run
from phasescope.simulation.shallow import Training
from phasescope.simulation.task import Record
from phasescope_app.cli import papers
from phasescope_app.cli.planned import MAX_TASKS, Planned
from phasescope_app.cli.sections import Typed

_HOW = tuple(each for each in settings_of(Training) if each.name not in names(SOLVED_AT))
_SETTINGS = (*SOLVED_AT, *_HOW)
_DOUBTS = {
    "unconverged": "missed the duality gap, and are left out of the means. "
    "Raise --tolerance or --weight-decay",
    "not_unique": "have a minimum that is not unique, so their risk depends on the optimiser",
    "uncertified": "ended at a stationary point that may not be the global minimum",
}


_FIGURE = Choice(
    name="preset",
    label="Preset",
    help="Train every point of this figure. Other options override its settings, as in `phasescope figure`.",
    default=None,
    options={name: design.title for name, design in DESIGNS.items()},
)
FIGURES = {"The shallow paper's figures": (_FIGURE,)}
"""A section of the command's help."""


def _plan(typed: Typed) -> Iterator[Planned]:
    for problem, point in _points(*papers.read_problem(typed)):
        task = Training(problem, **point | _tuned(problem, point))
        yield _planned(task, task.seeds(), point, typed)


def names_a_figure(typed: Typed) -> bool:
    return typed.get("preset", "").strip().lower().startswith("shallow")


def figure_plan(typed: Typed) -> Iterator[Planned]:
    """The points that `phasescope figure` draws for the same preset and options."""
    try:
        name = _FIGURE.parse(typed["preset"].replace("-", "_"))
    except Refusal:
        fault = f"{quote(typed['preset'])} is not a figure with trained networks"
        raise Refusal(f"{fault}; choose from {', '.join(DESIGNS)}") from None
    design, typed = DESIGNS[name], {key: text for key, text in typed.items() if key != "preset"}
    fixed = (*design.varied, *(["spectrum"] if "d" in design.varied else []))
    refuse_others(typed, set(PAPER.names).difference(fixed), name)
    base, given = papers.read_problem(typed)
    own_target = "spectrum" in typed
    values = {key: each for key, each in design.values.items() if not (own_target and key in OF_A_POWER_LAW)}
    for problem, point in _points(base, {"network": list(design.networks), **values, **given}):
        how = {key: each for key, each in point.items() if key not in design.varied}
        for task, seeds in design.runs(problem, any_d=not own_target and "d" not in typed):
            tuned = _tuned(task.problem, how | {"n_eff": task.n_eff, "weight_decay": task.weight_decay})
            yield _planned(replace(task, **how | tuned), seeds, point, typed)


def _points(base: ps.Problem, given: Given) -> Iterator[tuple[ps.Problem, dict[str, Any]]]:
    """Each combination of the settings: a problem, and the other arguments of its task."""
    problems, grid = problem_grid(base, given), point_grid(given, _SETTINGS)
    check_size(size(problems) * size(grid), MAX_TASKS)
    for changes in points(problems):
        problem = base.replace(**changes)
        # Among several networks, one that has none of the chosen measurements is trained on its own kind.
        own = [kind for kind in grid["measurements"] if kind in problem.model.measurements]
        fitting = {"measurements": own or [problem.model.measurements[0]]} if problems["network"][1:] else {}
        yield from ((problem, point) for point in points(grid | fitting))


def _planned(task: Training, seeds: int, point: dict[str, Any], typed: Typed) -> Planned:
    columns = problem_columns(task.problem) | papers.file_names(typed)
    columns |= {name: getattr(task, name) for name in names((*_HOW, *SOLVED_AT)) if name in point}
    return Planned(task, partial(_row, task, columns), _DOUBTS, seeds)


def _tuned(problem: ps.Problem, point: dict[str, Any]) -> dict[str, Any]:
    """The theory's best value of each setting that is "optimal"."""
    tuned = [name for name, value in point.items() if value == OPTIMAL]
    best = tuned and ps.solve(problem, **{name: point[name] for name in names(SOLVED_AT) if name in point})
    return {name: getattr(best, name) for name in tuned}


def _row(task: Training, columns: Block, records: list[Record]) -> Block:
    run = Run.from_records(task, records)
    theory = ps.solve(task.problem, max(float(run.n_eff), N_EFF.low), run.weight_decay, task.width)
    row = columns | {
        "n": run.samples,
        "phase": theory.phase,
        "theory": theory.risk,
        "risk": run.risk,
        "standard_error": run.error,
        "ratio": run.risk / theory.risk if 0 < theory.risk < np.inf else np.nan,
        "seeds": run.converged.sum(),
        "unconverged": (~run.converged).sum(),
        "not_unique": (run.converged & ~run.unique).sum(),
        "worst_gap": run.gaps.max(),
    }
    if "width" in columns:
        row |= {
            "width": run.width,
            "uncertified": (run.converged & ~run.certified).sum(),
            "qualitative": theory.qualitative,
        }
    return row


PAPER = papers.shallow_paper(_SETTINGS, _plan)
