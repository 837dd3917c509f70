"""`phasescope samples-needed`."""

import click

from phasescope.evolution.sweeps import NEEDED_AT, needs
from phasescope.grids import SYNTAX, names
from phasescope_app.cli import papers
from phasescope_app.cli.output import Output, output_options
from phasescope_app.cli.sections import Sectioned, Typed
from phasescope_app.cli.theory import tabulate


@click.command(
    "samples-needed",
    cls=Sectioned,
    sections={"Settings": (*NEEDED_AT, *papers.PROBLEM_OPTIONS)},
    epilog=SYNTAX,
)
@output_options
def samples_needed(typed: Typed, output: Output) -> None:
    """How much data a shallow network needs to reach a risk, and at which weight decay.

    The answer is the least n_eff from which on the risk stays at or below the `goal`. The risk may dip below
    it earlier, and rise again towards the interpolation peak.

    \b
    Examples:
      phasescope samples-needed --risk 0.01
      phasescope samples-needed --risk 0.1,0.01,0.001 --network both --gamma 1.5 --csv
      phasescope samples-needed --risk 0.1 --weight-decay 0.1 --width 30
    """
    output.table(tabulate(needs(*papers.read_problem(typed)), typed), names(papers.PROBLEM_OPTIONS))
