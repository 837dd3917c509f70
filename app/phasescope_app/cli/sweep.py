"""`phasescope sweep`."""

import click

from phasescope_app.cli import grids, theory
from phasescope_app.cli.output import Output, output_options, progress
from phasescope_app.cli.sections import Sectioned, Typed
from phasescope_app.export.tables import joined, length


@click.command(cls=Sectioned, sections=theory.SECTIONS, epilog=grids.SYNTAX)
@output_options
def sweep(typed: Typed, output: Output) -> None:
    """The theory along curves and over grids, with the columns of `phasescope solve`.

    Give any setting as a list, such as 1,3,10, or as a range FIRST:LAST:COUNT.

    \b
    Examples:
      phasescope sweep --n-eff 1:1e6:13 --weight-decay 0.1 --add bayes,ridge
      phasescope sweep --network both --d 100,400 --n-eff 1:1e6:200 --weight-decay optimal -o curves.csv
      phasescope sweep --task regression --alpha 0:7:15
      phasescope sweep --method logistic --weight-decay 0.01:10:7 --depth 1,2,3 --add bayes
    """
    rows, tables = theory.work(typed)
    grids.check_size(rows)
    finished, done = [], 0
    with progress("points") as report:
        report(0, rows)
        for table in tables:
            finished.append(table)
            done += length(table)
            report(done, rows)
    output.table(joined(finished), theory.SETTING_COLUMNS)
