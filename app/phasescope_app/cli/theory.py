"""The theory over a grid of settings, as a table. `solve` and `sweep` print it for both papers."""

from phasescope.deep import sweeps as deep
from phasescope.evolution import sweeps as shallow
from phasescope.grids import Sweep
from phasescope_app.cli import papers
from phasescope_app.cli.output import progress
from phasescope_app.cli.sections import Typed
from phasescope_app.export.tables import Columns, joined, length, table_of


def _solutions(typed: Typed) -> Sweep:
    return shallow.solutions(*papers.read_problem(typed))


def _predictions(typed: Typed) -> Sweep:
    return deep.predictions(*papers.read_preset(typed))


PAPERS = (
    papers.shallow_paper((*shallow.SOLVED_AT, shallow.ADD), _solutions),
    papers.deep_paper((*deep.STUDENT, *deep.TEACHER, deep.ADD), _predictions),
)


def tabulate(sweep: Sweep, typed: Typed) -> Columns:
    """All the rows of a sweep, computed under a progress bar."""
    tables, done = [], 0
    with progress("points") as report:
        report(0, sweep.size)
        for block in sweep.blocks():
            tables.append(table_of(block | papers.file_names(typed)))
            done += length(tables[-1])
            report(done, sweep.size)
    return joined(tables)
