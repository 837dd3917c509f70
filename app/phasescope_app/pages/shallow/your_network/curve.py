"""A measured learning curve, with the theory's fit and its extrapolation."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

import phasescope as ps
from phasescope.evolution.settings import N_EFF, NETWORK, OPTIMAL, TUNABLE_DECAY, D
from phasescope.fitting.fit import UNITS
from phasescope.readers import Points, Table
from phasescope.settings import Choice, Flag, Floats, Refusal
from phasescope_app.charts.chart import Area, Axis, Chart, Line, Mark, Markers
from phasescope_app.page import Scene, Upload
from phasescope_app.pages.shallow.own_data import POINTS, TRANSPOSE
from phasescope_app.pages.shallow.your_network import sliders
from phasescope_app.uploads import Example

_REACH = 30  # the extrapolation goes to this many times the last n

_MEASURED = Choice(
    name="measured",
    label="The points are",
    help="A test error on noisy labels has a floor; the risk has none.",
    default="risk",
    options={"risk": "The risk R", "test_error": "Test error, with the noise floor"},
)
_SCALE = Choice(
    name="scale",
    label="Target's scale",
    help="The factor on the target's values.",
    default="1",
    options={"1": "1, as on the sliders", "fit": "Fit it"},
)


@dataclass(frozen=True, eq=False)
class Fitted:
    """A fit, with all that is drawn of it: `curve` has the rows n_eff, the prediction and its band."""

    fit: ps.CurveFit
    points: Points
    curve: Floats
    width: int | None
    label: str


def _read(table: Table, **choices: Any) -> tuple[Points, str]:
    if "transpose" in choices:
        choices["transpose"] = TRANSPOSE.parse(str(choices["transpose"]))
    points = ps.read_points(table, **choices)
    return points, f"Read {points.description}."


def _fit(points: Points, network: str, d: int | None, measured: str, scale: str, **known: Any) -> Fitted:
    if d is None:
        raise Refusal(f"Read {points.description}. Now give d, the number of inputs.")
    n_eff, floor = points.n_eff(ps.Problem(network, d)), measured == "test_error"
    known |= {"scale": None if scale == "fit" else 1, "noise_floor": floor}
    fit = ps.fit_curve(network, d, n_eff, points.risk, error=points.error, **known)
    last = min(n_eff.max() * (_REACH if fit.adequate else 1), N_EFF.high)
    grid = np.union1d(np.geomspace(n_eff.min(), last, 100), n_eff.max())
    curve = np.array([grid, fit.predict(grid), *fit.band(grid)])
    return Fitted(fit, points, curve, known["width"], "Test error" if floor else "Risk R")


def fit_of(scene: Scene) -> ps.CurveFit | None:
    return file.content.fit if (file := UPLOAD.of(scene)) else None


UPLOAD = Upload(
    "curve",
    "Learning curve (CSV or text)",
    POINTS.help,
    Flag(name="own_curve", label="Show the fit", help="Draw the learning curve and its fit."),
    POINTS.questions,
    POINTS.menus,
    _read,
    lambda scene: sliders.units(fit_of(scene)),
    fit=_fit,
    fields=(
        replace(D, default=None),
        replace(TUNABLE_DECAY, label="Weight decay λ, if known", default=None),
        replace(UNITS, label="Width p, if narrow"),
        NETWORK,
        _MEASURED,
        _SCALE,
    ),
    example=Example("example-curve.csv", {"d": "100", "weight_decay": "0.1"}),
)


def settings(scene: Scene) -> dict[str, Any]:
    """The point is the last one that was measured."""
    fit, fitted = sliders.adequate(fit_of(scene)), scene.files[UPLOAD.name].content
    n_eff, decay = fitted.points.n_eff(fit.problem).max().item(), fit.weight_decay
    if decay == OPTIMAL:
        decay = ps.optimal(fit.problem, n_eff, fitted.width).weight_decay * fit.scale
    return sliders.settings_at(fit, n_eff, decay, fitted.width)


def draw(scene: Scene) -> Chart:
    if (file := UPLOAD.of(scene)) is None:
        note = "Choose a file with a learning curve, or try the example."
        return Chart(Axis(N_EFF.label, 1, 1e4), Axis("Risk R", 1e-3, 1), (), note=note)
    fit, points, (grid, middle, low, high) = file.content.fit, file.content.points, file.content.curve
    n_eff = points.n_eff(fit.problem)
    marks: list[Mark] = [Markers(n_eff, points.risk, "blue", "Your points", points.error, fill="paper")]
    if fit.adequate:
        band = {"low": low, "high": high}
        for name, dash, part in (
            ("Fitted theory", "solid", grid <= n_eff.max()),
            ("Extrapolation", "dashed", grid >= n_eff.max()),
        ):
            ends = {end: values[part] for end, values in band.items()}
            marks.append(Line(grid[part], middle[part], "orange", name, dash, 2, extra=ends))
        outline = np.r_[grid, grid[::-1]], np.r_[low, high[::-1]]
        marks.append(Area(*outline, "orange", "90 % band", alpha=0.22, written=False))
    else:
        marks.append(Line(grid, middle, "red", "Closest model (rejected)", "dotted"))
    divided = points.axis == "n" and fit.problem.samples(1) != 1
    note = f"The file's n is divided by d = {fit.problem.d:,}." * divided
    y = Axis.around(file.content.label, points.risk, np.minimum(middle, 10 * points.risk.max()))
    return Chart(Axis.around(N_EFF.label, grid), y, tuple(marks), note=note)
