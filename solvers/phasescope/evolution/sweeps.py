"""The theory of the shallow networks over a grid of settings."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import phasescope as ps  # its names load on first use, so a sweep imports only the solvers that it calls
from phasescope.evolution.problem import PROBLEM, Problem
from phasescope.evolution.settings import (
    COMPUTE,
    FULL,
    OPTIMAL,
    POINT,
    RISK,
    TUNABLE_DECAY,
    WEIGHT_DECAY,
    WIDTH,
)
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
)
from phasescope.settings import Choice, Setting

ADD = Choice(
    name="add",
    label="More columns",
    help="More columns: the risk of the Bayes-optimal estimator, at the best λ, of ridge and after pruning, "
    "and the three parts of the risk.",
    default=None,
    options={name: name for name in ("bayes", "optimal", "ridge", "pruned", "parts")},
)

# What each question takes besides a problem. The first setting changes fastest along the rows.
SOLVED_AT = tuple(TUNABLE_DECAY if setting is WEIGHT_DECAY else setting for setting in POINT)
NEEDED_AT = (RISK, replace(TUNABLE_DECAY, default=OPTIMAL), WIDTH)
FRONTIER_AT = (COMPUTE, replace(TUNABLE_DECAY, default=OPTIMAL))

OF_A_POWER_LAW = ("d", "gamma")

_BATCH = 4096  # points in one library call: few enough for a progress bar, and for Ctrl-C
_OF_A_WIDTH = ("width", "width_limited", "qualitative")


def solutions(problem: Problem, given: Given) -> Sweep:
    """`solve` at every point, with the columns that `add` names."""
    extras = values_of(ADD, given["add"]) if given.get("add") else []
    rest = {name: given[name] for name in given if name != "add"}
    return _sweep(problem, rest, SOLVED_AT, partial(_solved, extras=extras))


def needs(problem: Problem, given: Given) -> Sweep:
    """`samples_needed` for every goal."""
    return _sweep(problem, given, NEEDED_AT, _needed)


def frontiers(problem: Problem, given: Given) -> Sweep:
    """`frontier` for every budget."""
    return _sweep(problem, given, FRONTIER_AT, _best_split)


def problem_grid(problem: Problem, given: Given) -> Grid:
    """The settings of a problem that can vary. A user's own target has no d or γ to vary."""
    own = {setting.name: getattr(problem, setting.name) for setting in PROBLEM}
    fixed = () if problem.digest is None else OF_A_POWER_LAW
    refuse_others(given, given.keys() - fixed, "a target that is given by its values")
    return read_grid(given, (setting for setting in PROBLEM if setting.name not in fixed), own)


def problem_columns(problem: Problem) -> Block:
    """The columns that identify a problem."""
    columns = {name: value for name, value in problem.settings.items() if value is not None}
    return columns if problem.digest is None else columns | {"tail_exponent": problem.tail_exponent}


def point_grid(given: Given, along: Sequence[Setting]) -> Grid:
    """The grid within a problem. A table has columns about the width only if a width was given."""
    return read_grid(given, (each for each in reversed(along) if each.default != FULL or each.name in given))


def _sweep(base: Problem, given: Given, along: Sequence[Setting], answer: Callable[..., Block]) -> Sweep:
    given = {name: value for name, value in given.items() if value is not None}
    refuse_others(given, names((*PROBLEM, *along)), "the shallow networks")
    problems, within = problem_grid(base, given), point_grid(given, along)

    def compute(_: Grid) -> Iterator[Block]:
        for changes in points(problems):
            problem = base.replace(**changes)
            for batch in batches(within, _BATCH):
                yield problem_columns(problem) | answer(problem, **batch)

    return Sweep([problems | within], compute)


def _fields(result: Any, *fields: str) -> Block:
    return {name: getattr(result, name) for name in fields}


def _solved(problem: Problem, extras: list[str], **point: Any) -> Block:
    solved = ps.solve(problem, **point)
    columns = _fields(solved, *reversed(point), "risk", "phase", "slope", "delta", "cutoff")
    columns |= _fields(solved, *_OF_A_WIDTH) if "width" in point else {}
    # The other columns belong to the same network, so they take any tuned value as it was found.
    found = {
        name: value if isinstance(value, str) and value == FULL else columns[name]
        for name, value in point.items()
    }
    if "bayes" in extras:
        columns["bayes_risk"] = ps.bayes_risk(problem, solved.n_eff)
    if "optimal" in extras:
        tuned = isinstance(point["weight_decay"], str)
        best = solved if tuned else ps.solve(problem, **found | {"weight_decay": OPTIMAL})
        columns |= {"optimal_weight_decay": best.weight_decay, "optimal_risk": best.risk}
    if "ridge" in extras:
        columns["ridge_risk"] = ps.ridge_risk(problem, solved.n_eff, solved.weight_decay)
    if "pruned" in extras:
        columns["pruned_risk"] = ps.pruned_risk(problem, **found)
    if "parts" in extras:
        columns |= _fields(ps.decompose(problem, **found), "underfitting", "overfitting", "approximation")
    return columns


def _needed(problem: Problem, **point: Any) -> Block:
    needed = ps.samples_needed(problem, **point)
    columns = {"goal": point["risk"], "n_eff": needed.n_eff, "n": problem.samples(needed.n_eff)}
    return columns | _fields(needed, "weight_decay", "risk", "phase", *_OF_A_WIDTH * ("width" in point))


def _best_split(problem: Problem, **point: Any) -> Block:
    best = ps.frontier(problem, **point)
    columns = {"compute": best.compute, "n_eff": best.n_eff, "n": problem.samples(best.n_eff)}
    return columns | _fields(best, "width", "weight_decay", "risk", "phase", *_OF_A_WIDTH)
