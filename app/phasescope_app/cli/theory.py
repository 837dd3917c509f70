"""The theory over a grid of settings, as a table. `solve` and `sweep` both print it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import phasescope as ps
from phasescope.deep import settings as deep
from phasescope.deep.presets import build
from phasescope_app.cli import papers
from phasescope_app.cli.grids import Grid, batches, points, size
from phasescope_app.cli.sections import Typed
from phasescope_app.export.tables import Table, table_of
from phasescope_app.settings import Several

SHALLOW_EXTRAS = Several(
    name="add",
    label="More columns",
    help="More columns: the risk of the Bayes-optimal estimator, at the best λ, of ridge and after pruning, "
    "and the three parts of the risk.",
    default=(),
    options={name: name for name in ("bayes", "optimal", "ridge", "pruned", "parts")},
)
DEEP_EXTRAS = Several(
    name="add",
    label="More columns",
    help="More columns: the Bayes-optimal error with the gap to it, the best λ with its error, and the "
    "equivalent linear teacher.",
    default=(),
    options={name: name for name in ("bayes", "optimal", "teacher")},
)
SHALLOW = (*papers.SHALLOW, *reversed(papers.SHALLOW_POINT), SHALLOW_EXTRAS)
DEEP = (*papers.STUDENT, *papers.TEACHER, DEEP_EXTRAS)
SECTIONS = {"Shallow networks": SHALLOW, "Deep teacher (--network deep)": DEEP}
SETTING_COLUMNS = (*papers.names((*SHALLOW, *DEEP)), "tail_exponent")

_BATCH = 4096  # points in one library call: few enough for the progress bar, and for Ctrl-C


class Work(NamedTuple):
    """The number of rows, and the tables that hold them, which are computed one by one."""

    rows: int
    tables: Iterator[Table]


def work(typed: Typed) -> Work:
    return _deep(typed) if papers.is_deep(typed, SHALLOW, DEEP) else _shallow(typed)


def _shallow(typed: Typed) -> Work:
    grid = papers.read_grid(typed, papers.SHALLOW_POINT)
    extras = SHALLOW_EXTRAS.parse(typed.get("add", ""))
    tables = (
        table_of(columns | _solved(problem, extras, **batch))
        for problem, columns in papers.problems(typed)
        for batch in batches(grid, _BATCH)
    )
    return Work(size(papers.problem_grid(typed)) * size(grid), tables)


def _solved(problem: ps.Problem, extras: tuple[str, ...], n_eff: Any, weight_decay: Any) -> dict[str, Any]:
    tuned = isinstance(weight_decay, str)
    solved = ps.optimal(problem, n_eff=n_eff) if tuned else ps.solve(problem, n_eff, weight_decay)
    point = {"n_eff": n_eff, "weight_decay": solved.weight_decay}
    columns = point | {name: getattr(solved, name) for name in ("risk", "phase", "slope", "delta", "cutoff")}
    if "bayes" in extras:
        columns["bayes_risk"] = ps.bayes_risk(problem, n_eff=n_eff)
    if "optimal" in extras:
        best = solved if tuned else ps.optimal(problem, n_eff=n_eff)
        columns |= {"optimal_weight_decay": best.weight_decay, "optimal_risk": best.risk}
    if "ridge" in extras:
        columns["ridge_risk"] = ps.ridge_risk(problem, **point)
    if "pruned" in extras:
        columns["pruned_risk"] = ps.pruned_risk(problem, **point)
    if "parts" in extras:
        parts = ps.decompose(problem, **point)
        columns |= {name: getattr(parts, name) for name in ("underfitting", "overfitting", "approximation")}
    return columns


def _deep(typed: Typed) -> Work:
    whole = papers.teacher_grid(typed) | papers.student_grid(typed)
    grids = [papers.for_method(whole, method) for method in whole["method"]]
    extras = DEEP_EXTRAS.parse(typed.get("add", ""))

    def tables() -> Iterator[Table]:
        for grid in grids:
            along: Grid = {
                name: grid[name] for name in ("width_ratio", "weight_decay", "alpha") if name in grid
            }
            for point in points({name: grid[name] for name in grid if name not in along}):
                teacher, features = build(point)
                for batch in batches(along, _BATCH // 8):
                    solved = _predicted(teacher, point["method"], extras, batch | {"features": features})
                    yield table_of(papers.deep_columns(point) | solved)

    return Work(sum(map(size, grids)), tables())


def _predicted(
    teacher: ps.deep.Teacher, method: str, extras: tuple[str, ...], arguments: dict[str, Any]
) -> dict[str, Any]:
    columns: dict[str, Any] = ps.deep.error(teacher, method, **arguments).columns()
    if "bayes" in extras:
        bayes = next(methods[0] for methods in deep.METHODS.values() if method in methods)
        columns["bayes_error"] = ps.deep.error(teacher, bayes, arguments["alpha"]).error
        columns["gap"] = columns["error"] - columns["bayes_error"]
    if "optimal" in extras and method not in deep.BAYES_METHODS:
        tuned = {name: value for name, value in arguments.items() if name != "weight_decay"}
        best = ps.deep.error(teacher, method, **tuned)
        columns |= {"optimal_weight_decay": best.weight_decay, "optimal_error": best.error}
    if "teacher" in extras:
        columns |= {"rho": teacher.rho, "epsilon_r": teacher.epsilon_r}
    return columns
