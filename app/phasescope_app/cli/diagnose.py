"""`phasescope diagnose`."""

from dataclasses import replace

import click

from phasescope.evolution.settings import WEIGHT_DECAY
from phasescope.fitting import diagnosis
from phasescope.fitting.fit import UNITS
from phasescope.fitting.weights import read_weights
from phasescope.fitting.wording import about_weights, advice
from phasescope.settings import Flag
from phasescope_app.cli.options import Text, option, options
from phasescope_app.cli.output import Output, input_file, output_options, tell
from phasescope_app.export.tables import table_of


@click.command()
@input_file
@option(replace(diagnosis.SAMPLES, default=None), required=True)
@options(
    replace(WEIGHT_DECAY, default=None, help="The λ that it was trained with. Without it, λ is fitted."),
    Text(name="tensor", label="Tensor", help="The matrix to read, in a file that holds several."),
    Flag(name="transpose", label="Transpose", help="The file has a row for each input."),
    Text(name="column", label="Column", help="The column of a table that holds the eigenvalues."),
    replace(UNITS, help="For eigenvalues, the number of hidden units. Without it, full width."),
)
@click.option("--spectrum", is_flag=True, help="Print the eigenvalues and the closest model's instead.")
@output_options
def diagnose(
    file: str,
    n: float,
    weight_decay: float | None,
    tensor: str | None,
    transpose: bool,
    column: str | None,
    width: int | None,
    spectrum: bool,
    output: Output,
) -> None:
    """Predict a trained quadratic network's risk from its weights, with 90 % intervals.

    FILE holds the matrix W, with a row for each hidden unit, or the eigenvalues of S = WᵀW/√(pd). It is
    .safetensors, .npy, .npz or CSV. If the model does not describe the spectrum, `adequate` is false and
    there is no risk.

    \b
    Examples:
      phasescope diagnose weights.npy --n 10000
      phasescope diagnose weights.npy --n 10000 --spectrum -o spectrum.csv
      phasescope diagnose model.safetensors --tensor hidden.weight --n 10000 --weight-decay 0.1 --json
    """
    weights = read_weights(file, tensor, transpose=transpose, column=column)
    fit = diagnosis.diagnose(weights, n, weight_decay, width=width)
    tell(f"Read {weights.description}.\n{about_weights(fit)} {advice(fit)}")
    if spectrum:
        ranks = range(1, fit.problem.d + 1)
        output.table(table_of({"rank": ranks, "eigenvalue": fit.eigenvalues, "fitted": fit.fitted}))
    else:
        output.row(table_of(fit.columns() | fit.settings))
