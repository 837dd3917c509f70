"""`phasescope solve`."""

import re

import click

from phasescope_app.cli import papers, theory
from phasescope_app.cli.output import Output, output_options
from phasescope_app.cli.sections import Sectioned, Typed
from phasescope_app.export.tables import table_of


@click.command(cls=Sectioned, sections=papers.sections(theory.PAPERS))
@output_options
def solve(typed: Typed, output: Output) -> None:
    """The theory at one point: a shallow network's risk and phase, or a method's error on a deep teacher.

    For the shallow networks, `slope` is d ln risk / d ln n, `delta` is the size of the noise on the learned
    weights, and `cutoff` is the amount by which they are shrunk.

    \b
    Examples:
      phasescope solve --network quadratic --d 100 --gamma 1 --noise 0.5 --n-eff 100 --weight-decay 0.1
      phasescope solve --network diagonal --weight-decay optimal --add bayes,parts --json
      phasescope solve --width optimal --weight-decay 0.01 --n-eff 40
      phasescope solve --method ridge --alpha 2
      phasescope solve --method kernel --layers "erf sign" --weight-decay 0.1 --add bayes
    """
    sweep = papers.work(theory.PAPERS, typed)
    if sweep.size > 1 or any(re.fullmatch(r"[+-]?\d+,\d+", text) for text in typed.values()):
        raise click.UsageError(
            "solve takes one method and one value for each setting, with a point as the decimal mark. "
            "For several, use `phasescope sweep`"
        )
    output.row(table_of(next(sweep.blocks()) | papers.file_names(typed)))
