"""The user's own files: a target spectrum, and measured points."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

import phasescope as ps
from phasescope.readers import Points, Question, Table, read_target
from phasescope.settings import Flag
from phasescope_app.charts.chart import Line, Mark, Markers
from phasescope_app.charts.ticks import figure_text
from phasescope_app.page import Scene, Upload
from phasescope_app.pages.shallow.problems import setups
from phasescope_app.pages.shallow.settings import NETWORK, OWN_POINTS, OWN_SPECTRUM

_MOST_POINTS = 2000
_COLOURS = ("lime", "wine", "sand", "green", "blue", "red")
TRANSPOSE = Flag(name="points_transpose", label="Transpose", help="Read rows as columns.")


def _target(table: Table, **choices: Any) -> tuple[ps.Problem, str]:
    values, sentence = read_target(table, **choices)
    return ps.Problem.from_spectrum(NETWORK.default, values), f"{sentence}."


def _series(table: Table, **choices: Any) -> tuple[dict[str, Points], str]:
    """The points by the name of their series. A file that holds a few models gives one series for each."""
    if isinstance(choices.get("transpose"), str):
        choices["transpose"] = TRANSPOSE.parse(choices["transpose"])
    try:
        found = {"": ps.read_points(table, **choices)}
    except Question as question:
        names = [name for name in question.choices.get("series", ()) if name != "all"]
        if not 0 < len(names) <= len(_COLOURS) or "series" in choices:
            raise
        found = {name: ps.read_points(table, **choices, series=name) for name in names}
    return found, " ".join(f"{points.description}." for points in found.values())


def _tail_exponent(scene: Scene) -> str:
    if (file := scene.files.get(SPECTRUM.name)) is None:
        return ""
    return f"The fitted tail exponent is γ = {figure_text(file.content.tail_exponent)}."


def _scaling(scene: Scene) -> str:
    """How the file's samples are put on the axis, which depends on the network."""
    file = POINTS.of(scene)
    problem = setups(scene)[0].problem
    if file is None or problem.samples(1) == 1 or all(each.axis != "n" for each in file.content.values()):
        return ""
    return f"On the plot, n is divided by d = {problem.d:,}."


SPECTRUM = Upload(
    "spectrum",
    "Target spectrum (CSV, text or .npy)",
    "From 10 to a million values, none of them negative.",
    OWN_SPECTRUM,
    {"column": "Column of the values", "series": "Series"},
    lambda table: {"column": table.columns} if table.columns[1:] else {},
    _target,
    _tail_exponent,
)
POINTS = Upload(
    "points",
    "Measured (n, risk) points",
    "Columns n (or n_eff), risk and, if you have it, its error.",
    OWN_POINTS,
    {
        "n": "Column of the samples",
        "axis": "Samples counted as",
        "risk": "Column of the risk",
        "error": "Column of the error",
        "series": "Series",
        "transpose": "Read rows as columns",
    },
    lambda table: {
        "n": table.columns,
        "axis": ("n", "n_eff"),
        "risk": table.columns,
        "error": (*table.columns, "none"),
    },
    _series,
    _scaling,
)


def point_marks(scene: Scene) -> Iterator[Mark]:
    """Each series with its fitted line. The fit takes all the points, even if only some are drawn."""
    file = POINTS.of(scene)
    for (label, points), colour in zip(file.content.items() if file else (), _COLOURS, strict=False):
        n_eff = points.n_eff(setups(scene)[0].problem)
        stride = math.ceil(n_eff.size / _MOST_POINTS)
        name = ", ".join(filter(None, ("My points", label))) + f" (1 in {stride})" * (stride > 1)
        error = None if points.error is None else points.error[::stride]
        yield Markers(n_eff[::stride], points.risk[::stride], colour, name, error, marker="triangle", size=7)
        ends = [n_eff.argmin(), n_eff.argmax()]
        with np.errstate(over="ignore"):
            fit = np.exp(points.intercept + points.slope * np.log(points.n[ends]))
        name = ", ".join(filter(None, (f"Fitted slope {figure_text(points.slope)}", label)))
        yield Line(n_eff[ends], fit, colour, name, "dotted", 1.4)
