"""`phasescope sweep`."""

import click

from phasescope.grids import SYNTAX
from phasescope_app.cli import papers, theory
from phasescope_app.cli.output import Output, output_options
from phasescope_app.cli.sections import Sectioned, Typed


@click.command(cls=Sectioned, sections=papers.sections(theory.PAPERS), epilog=SYNTAX)
@output_options
def sweep(typed: Typed, output: Output) -> None:
    """The theory along curves and over grids, with the columns of `phasescope solve`.

    Give any setting as a list, such as 1,3,10, or as a range FIRST:LAST:COUNT.

    \b
    Examples:
      phasescope sweep --n-eff 1:1e6:13 --weight-decay 0.1 --add bayes,ridge
      phasescope sweep --network both --d 100,400 --n-eff 1:1e6:200 --weight-decay optimal -o curves.csv
      phasescope sweep --width 1:100:9,optimal --n-eff 40 --weight-decay 0.01
      phasescope sweep --task regression --alpha 0:7:15
      phasescope sweep --method logistic --weight-decay 0.01:10:7 --depth 1,2,3 --add bayes
    """
    table = theory.tabulate(papers.work(theory.PAPERS, typed), typed)
    output.table(table, papers.setting_columns(theory.PAPERS))
