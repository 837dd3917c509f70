"""From a scene to the library: its teacher and features, and each method's errors and style."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from phasescope import deep
from phasescope.deep.settings import BAYES_METHODS, OPTIMAL
from phasescope.settings import Floats, Refusal
from phasescope_app.caches import cached
from phasescope_app.charts.chart import Line, Markers
from phasescope_app.charts.ticks import figure_text
from phasescope_app.page import Scene
from phasescope_app.pages.deep.settings import MODEL, PINS, TAB_VIEWS
from phasescope_app.pinning import pinned

Heights = dict[str, tuple[Floats, Floats]]
"""The x and y of a curve for each method."""

FAILURES = (Refusal, ArithmeticError)
"""What the library raises for settings that it refuses, and for a point that does not converge."""

ERROR_LABELS = {"regression": "Mean squared test error", "classification": "Share of wrong test labels"}
ALIKE = ("depth", "activation", "gain", "weight_variance")
"""The settings that a list of unlike layers replaces."""


@dataclass(frozen=True)
class Style:
    """Several methods can share one curve, so their lines and markers are made to show through each other."""

    name: str
    colour: str
    dash: str
    marker: str
    size: float
    width: float = 1.7
    alpha: float = 1.0

    def line(self, x: ArrayLike, y: ArrayLike, **extra: Any) -> Line:
        return Line(x, y, self.colour, self.name, self.dash, self.width, alpha=self.alpha, extra=extra)

    def simulated(self, x: ArrayLike, y: ArrayLike, error: ArrayLike, **extra: Any) -> Markers:
        style: dict[str, Any] = {"marker": self.marker, "size": self.size, "fill": "paper"}
        return Markers(
            x, y, self.colour, f"{self.name}, simulated", error, listed=False, extra=extra, **style
        )


_BAYES = Style("Bayes-optimal", "muted", "solid", "circle", 10, width=5, alpha=0.4)
_RIDGE = Style("Ridge", "blue", "solid", "square", 5.5)
STYLES = {
    "bayes_regression": _BAYES,
    "ridge": _RIDGE,
    "kernel": Style("Kernel ridge", "orange", "dashed", "triangle", 5.5),
    "random_features": Style("Random features", "teal", "dashdot", "circle", 5.5),
    "bayes_classification": _BAYES,
    "ridge_classification": _RIDGE,
    "logistic": Style("Logistic", "orange", "dashed", "triangle", 5.5),
}


class Model(NamedTuple):
    teacher: deep.Teacher
    features: deep.Layer

    def admits(self, method: str, weight_decay: float | str) -> bool:
        return isinstance(weight_decay, str) or weight_decay in self.penalties(method)

    def penalties(self, method: str) -> deep.PenaltyRange:
        return deep.admissible_range(self.teacher, method, self.features)

    def predict(
        self, method: str, alpha: ArrayLike, weight_decay: ArrayLike | str, width_ratio: ArrayLike
    ) -> deep.Prediction:
        weight_decay = OPTIMAL if method in BAYES_METHODS else weight_decay
        width = width_ratio if method == "random_features" else None
        return deep.error(self.teacher, method, alpha, weight_decay, self.features, width)

    def points(self, wanted: int, least: int) -> int:
        """How many points to solve: a long input spectrum makes each one dearer."""
        return max(least, round(wanted / max(1, len(self.teacher.input_spectrum[0]) / 8) ** 0.5))


def tabs(scene: Scene) -> list[str]:
    """The tabs whose plots are in view. A presentation chooses its plots from any of them."""
    if not scene.values.get("present"):
        return [scene.tab]
    return [name for plot in scene.plots for name, views in TAB_VIEWS.items() if plot in views]


def tab(scene: Scene) -> str:
    return tabs(scene)[0]


def model(scene: Scene) -> Model:
    """Raises a Refusal for a teacher whose variance leaves the library's limits."""
    return _model(tuple((setting.name, scene.values[setting.name]) for setting in MODEL))


@cached(64)
def _model(values: tuple[tuple[str, Any], ...]) -> Model:
    return Model(*deep.build(dict(values)))


def at_point(scene: Scene, method: str, **changes: Any) -> deep.Prediction:
    """A method at the current point, with any changes to alpha, weight_decay and width_ratio."""
    moved = scene.but(**changes)
    return model(scene).predict(method, moved.alpha, moved.weight_decay, moved.width_ratio)


def excuse(scene: Scene, method: str, failure: Exception) -> str:
    """Why a method has no result, in few words: usually, the range of λ that it admits."""
    weight_decay = scene.values.get("weight_decay", OPTIMAL)
    if model(scene).admits(method, weight_decay):
        return f"{failure}."
    allowed = model(scene).penalties(method)
    return f"{STYLES[method].name}: λ must be {'>' if allowed.above else '≥'} {figure_text(allowed.low, 4)}."


def overruled(scene: Scene) -> set[str]:
    """The settings of the teacher and the features that the others leave without effect."""
    names = set(ALIKE if scene.layers else ALIKE[1:] if scene.depth == 0 else ())
    if scene.activation == "sign":
        names |= {"gain", "weight_variance"}
    if scene.feature_activation == "sign":
        names |= {"feature_gain", "feature_variance"}
    return names


def pinned_lines(scene: Scene, along: str, heights: Callable[[Scene], Heights]) -> list[Line]:
    """The pins' curves. They keep each method's dashes, and each pin has one entry in the legend."""
    lines = []
    for pin in pinned(scene, PINS, (along,), overruled):
        with suppress(*FAILURES):
            for method, (x, y) in heights(pin.scene).items():
                own: dict[str, Any] = {
                    "extra": {"method": np.full(np.shape(x), method)},
                    "settings": pin.changes,
                }
                lines.append(Line(x, y, pin.colour, pin.name(), STYLES[method].dash, 1.1, **own))
    return lines


def readout(scene: Scene, heading: str, **changes: Any) -> str:
    """The error of every method that has one at a point, for a pointer's tip."""
    lines = [heading]
    for method in deep.METHODS[scene.task]:
        try:
            lines.append(f"{STYLES[method].name}: {figure_text(at_point(scene, method, **changes).error, 4)}")
        except FAILURES as failure:
            lines.append(excuse(scene.but(**changes), method, failure))
    return "\n".join(lines)
