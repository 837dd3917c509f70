"""`phasescope fit`."""

from dataclasses import replace
from typing import Any

import click
import numpy as np

from phasescope.evolution.problem import Problem
from phasescope.evolution.settings import N_EFF, NETWORK, OPTIMAL, TUNABLE_DECAY, UNIT_POWER, D
from phasescope.fitting.curves import MOST_POINTS, NOISE_FLOOR, SCALE, fit_curve
from phasescope.fitting.fit import UNITS
from phasescope.fitting.wording import about_curve
from phasescope.grids import check_size, parse_values
from phasescope.readers import Question, read_points
from phasescope.settings import Flag
from phasescope_app.cli.options import Text, given_options, option, options
from phasescope_app.cli.output import Output, input_file, output_options, tell
from phasescope_app.export.tables import table_of

_FITTED = "fit"
_CHOICES = {
    "n": "The column of the samples, by name or position.",
    "risk": "The column of the risk.",
    "error": "The column of its standard error, or none.",
    "axis": "What the samples are counted as: n or n_eff.",
    "series": "The series to read, such as model=a.",
}


@click.command()
@input_file
@option(NETWORK)
@option(replace(D, default=None), required=True)
@options(
    replace(TUNABLE_DECAY, default=_FITTED, words=(OPTIMAL, _FITTED), help="The λ of all the points."),
    replace(SCALE, words=(_FITTED,)),
    NOISE_FLOOR,
    replace(UNITS, help="The number of hidden units of a narrow quadratic network."),
    UNIT_POWER,
    Text(
        name="predict", label="Predict", help="Print the curve and its band at these n_eff, such as 1e3,1e4."
    ),
    *(Text(name=f"points_{name}", label=name, help=text) for name, text in _CHOICES.items()),
    Flag(name="points_transpose", label="Transpose", help="Whether n and the risk are the file's rows."),
)
@output_options
def fit(file: str, network: str, d: int, predict: str | None, output: Output, **given: Any) -> None:
    """Fit γ and Δ to a measured learning curve, with 90 % intervals, and extrapolate it.

    FILE holds the samples, the risk and perhaps its error.

    \b
    Examples:
      phasescope fit curve.csv --d 100 --weight-decay 0.1
      phasescope fit curve.csv --d 100 --network diagonal --scale fit --noise-floor --json
      phasescope fit curve.csv --d 100 --weight-decay 0.1 --predict 1e3:1e5:5
    """
    choices = {name: given.pop(f"points_{name}") for name in (*_CHOICES, "transpose")}
    choices["transpose"] = choices["transpose"] if given_options("points_transpose") else None
    try:
        points = read_points(file, **choices)
    except Question as question:
        asked = {f"points_{name}": answers for name, answers in question.choices.items()}
        raise Question(question.doubt, asked) from None
    further = np.array([] if predict is None else parse_values(replace(N_EFF, name="predict"), predict))
    check_size(further.size, MOST_POINTS)
    problem = Problem(network, d)
    settings: Any = {name: None if value == _FITTED else value for name, value in given.items()}
    found = fit_curve(network, d, points.n_eff(problem), points.risk, error=points.error, **settings)
    tell(f"Read {points.describe(problem)}.\n{about_curve(found)}")
    if predict is None:
        output.row(table_of(found.columns() | found.settings))
        return
    low, high = found.band(further)
    curve = {"n_eff": further, "risk": found.predict(further), "risk_low": low, "risk_high": high}
    output.table(table_of(curve | {"adequate": found.adequate}))
