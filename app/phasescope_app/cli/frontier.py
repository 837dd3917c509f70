"""`phasescope frontier`."""

import click

from phasescope.evolution.sweeps import FRONTIER_AT, frontiers
from phasescope.grids import SYNTAX, names
from phasescope_app.cli import papers
from phasescope_app.cli.output import Output, output_options
from phasescope_app.cli.sections import Sectioned, Typed
from phasescope_app.cli.theory import tabulate


@click.command(cls=Sectioned, sections={"Settings": (*FRONTIER_AT, *papers.PROBLEM_OPTIONS)}, epilog=SYNTAX)
@output_options
def frontier(typed: Typed, output: Output) -> None:
    """The split of a budget n·p·d between samples n and hidden units p that gives the least risk.

    \b
    Examples:
      phasescope frontier --compute 1e7
      phasescope frontier --compute 1e5:1e10:6 --gamma 1,2 --csv
      phasescope frontier --compute 1e8 --weight-decay 0.1
    """
    output.table(tabulate(frontiers(*papers.read_problem(typed)), typed), names(papers.PROBLEM_OPTIONS))
