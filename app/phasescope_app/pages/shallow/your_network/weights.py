"""A trained network's weights, and the spectrum that the theory fits to them."""

from dataclasses import replace
from typing import Any

import numpy as np

import phasescope as ps
from phasescope.evolution.settings import WEIGHT_DECAY
from phasescope.fitting.diagnosis import SAMPLES
from phasescope.fitting.fit import UNITS
from phasescope.fitting.likelihood import ZERO
from phasescope.fitting.weights import Tensors, Weights, open_weights
from phasescope.fitting.wording import advice
from phasescope.settings import Flag, Refusal
from phasescope_app.charts.chart import Axis, Chart, Line, Mark, Markers
from phasescope_app.page import Scene, Upload
from phasescope_app.pages.shallow.your_network import sliders
from phasescope_app.uploads import Example

_TRANSPOSE = Flag(name="weights_transpose", label="Transpose", help="The file has a row for each input.")
_MOST_INPUTS = 1024  # the fit then takes some seconds, during which other fits wait


def _menus(held: Any) -> dict[str, Any]:
    names = tuple(held.readers) if isinstance(held, Tensors) else ()
    matrix = bool(names) or len(held.columns) > 2
    return ({"tensor": names} if names[1:] else {}) | ({"transpose": (False, True)} if matrix else {})


def _read(held: Any, transpose: Any = False, **choices: Any) -> tuple[Weights, str]:
    weights = ps.read_weights(held, transpose=_TRANSPOSE.parse(str(transpose)), **choices)
    return weights, f"Read {weights.description}."


def _fit(weights: Weights, n: float | None, **known: Any) -> ps.Diagnosis:
    if (d := weights.values.shape[-1]) > _MOST_INPUTS:
        raise Refusal(f"A plot takes at most {_MOST_INPUTS:,} inputs, not {d:,}; use `phasescope diagnose`.")
    if n is None:
        raise Refusal(f"Read {weights.description}. Now give n, the number of training samples.")
    return ps.diagnose(weights, n, **known)


def fit_of(scene: Scene) -> ps.Diagnosis | None:
    return file.content if (file := UPLOAD.of(scene)) else None


UPLOAD = Upload(
    "weights",
    "Weights (.safetensors, .npy, CSV)",
    "A quadratic network's matrix W, with a row for each hidden unit, or the eigenvalues of S.",
    Flag(name="own_weights", label="Show the fit", help="Draw the weights' spectrum and its fit."),
    {"tensor": "Tensor", "transpose": "Transpose", "column": "Column of the eigenvalues"},
    _menus,
    _read,
    lambda scene: sliders.units(fit_of(scene)),
    open=open_weights,
    fit=_fit,
    fields=(
        replace(SAMPLES, default=None),
        replace(WEIGHT_DECAY, label="Weight decay λ, if known", default=None),
        replace(UNITS, label="Width p, for eigenvalues"),
    ),
    example=Example("example-eigenvalues.csv", {"n": "30000"}),
)


def settings(scene: Scene) -> dict[str, Any]:
    fit = sliders.adequate(fit_of(scene))
    return sliders.settings_at(fit, fit.n_eff, fit.weight_decay, fit.width)


def draw(scene: Scene) -> Chart:
    """The eigenvalues by rank, under the fit. A model that is not adequate is drawn as just the closest."""
    label = "Eigenvalue of S"
    if (fit := fit_of(scene)) is None:
        note = "Choose a file of weights, drop one on its button, or try the example."
        return Chart(Axis("Rank", 0.85, 115), Axis(label, 0.01, 10), (), note=note)
    values, ranks = fit.eigenvalues, np.arange(1, fit.problem.d + 1)
    alive, fitted = values > ZERO * values[0], fit.fitted > ZERO * values[0]
    marks: list[Mark] = [Markers(ranks[alive], values[alive], "blue", "Your network", size=5, fill="paper")]
    if fit.adequate:
        marks.append(Line(ranks[fitted], fit.fitted[fitted], "orange", "Fitted theory", width=2))
        marks.append(Line(ranks, fit.scale * fit.problem.values, "muted", "Fitted target", "dashed", 1.2))
    elif fitted.any():
        marks.append(Line(ranks[fitted], fit.fitted[fitted], "red", "Closest model (rejected)", "dotted"))
    zeros = int(np.count_nonzero(~alive))
    note = f"{zeros:,} of the {values.size:,} eigenvalues are zero, or nearly so. " * bool(zeros)
    y = Axis.around(label, values[alive], *(np.asarray(mark.y).max(initial=0) for mark in marks))
    return Chart(Axis("Rank", 0.85, 1.15 * values.size), y, tuple(marks), note=(note + advice(fit)).strip())
