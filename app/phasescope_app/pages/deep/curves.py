"""The plots along the number of samples: each method's error, its gap to Bayes, and its best λ."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from phasescope import deep
from phasescope.deep.settings import ALPHA, OPTIMAL
from phasescope.settings import Floats
from phasescope_app.caches import cached, cached_by_scene
from phasescope_app.charts.chart import Axis, Chart, Label, Line, Mark, Markers
from phasescope_app.charts.ticks import figure_text
from phasescope_app.page import Scene
from phasescope_app.pages.deep import runs
from phasescope_app.pages.deep.models import (
    ERROR_LABELS,
    FAILURES,
    STYLES,
    Heights,
    Model,
    at_point,
    excuse,
    model,
    pinned_lines,
    readout,
)

SAMPLES_LABEL = "Samples per dimension, n/d"
_POINTS = 90
_FLANKS = np.geomspace(2e-3, 0.3, 12)
TALLEST = 2.5  # a peak is cut off at this multiple of the error without samples
_ROUNDING = 1e-11  # a gap below this share of the error is zero


def samples_axis(alpha: float) -> Axis:
    """The slider's range, or a round one that holds a typed value. A click in its margin does not count."""
    assert ALPHA.slider
    high, alpha = ALPHA.slider[1], alpha / 1.03
    if alpha > high:
        unit = 10.0 ** math.floor(math.log10(alpha))
        high = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= alpha)
    return Axis(SAMPLES_LABEL, 0, 1.025 * high, log=False)


def learning_curves(scene: Scene) -> Chart:
    return _with_cursor(scene, _learning_curves, lambda method: at_point(scene, method).error)


def bayes_gaps(scene: Scene) -> Chart:
    bayes = deep.METHODS[scene.task][0]
    return _with_cursor(
        scene, _gaps, lambda method: float(_gap(at_point(scene, method), at_point(scene, bayes)))
    )


def best_penalties(scene: Scene) -> Chart:
    return _with_cursor(
        scene, _best_penalties, lambda method: at_point(scene, method, weight_decay=OPTIMAL).weight_decay
    )


def read_errors(scene: Scene, x: float, y: float) -> str:
    return readout(scene, f"{figure_text(x)} samples per dimension", alpha=x)


def read_gaps(scene: Scene, x: float, y: float) -> str:
    bayes, *others = deep.METHODS[scene.task]
    lines = [f"Above Bayes, at {figure_text(x)} samples per dimension"]
    for method in others:
        with suppress(*FAILURES):
            gap = _gap(at_point(scene, method, alpha=x), at_point(scene, bayes, alpha=x))
            lines.append(f"{STYLES[method].name}: {figure_text(float(gap))}")
    return "\n".join(lines)


def cursor(
    scene: Scene, chart: Chart, x: float, height: Callable[[str], float]
) -> tuple[Line | Markers, ...]:
    """A rule at `x`, with a dot where it meets each method's curve."""
    marks: list[Line | Markers] = [Line([x, x], [chart.y.low, chart.y.high], width=0.8, alpha=0.55)]
    for method, size in zip(deep.METHODS[scene.task][1:], (10, 7, 7), strict=False):
        with suppress(*FAILURES):
            marks.append(Markers([x], [height(method)], "paper", size=size, fill=STYLES[method].colour))
    return tuple(marks)


def _with_cursor(scene: Scene, draw: Callable[[Scene], Chart], height: Callable[[str], float]) -> Chart:
    chart = draw(scene.but(axis=scene.x_axis(samples_axis(scene.alpha)))).within(scene.window)
    return replace(chart, cursor=cursor(scene, chart, scene.alpha, height))


def _curve(scene: Scene, method: str) -> deep.Prediction:
    width_ratio = scene.width_ratio if scene.task == "regression" else 1.0
    return _solve(model(scene), method, scene.axis, scene.weight_decay, width_ratio)


@cached(128)
def _solve(
    chosen: Model, method: str, axis: Axis, weight_decay: float | str, width_ratio: float
) -> deep.Prediction:
    """The methods of a scene share one grid. It is fine near 0, and around the peaks at n = d and n = k."""
    low, high = np.clip([axis.low, axis.high], ALPHA.low, ALPHA.high)
    even = low + (high - low) * np.linspace(0, 1, chosen.points(_POINTS, 30)) ** (1 if low else 1.5)
    flanks = np.outer([1, width_ratio], np.r_[1 - _FLANKS, 1, 1 + _FLANKS])
    alpha = np.union1d(even, flanks[(low < flanks) & (flanks < high)])
    return chosen.predict(method, alpha, weight_decay, width_ratio)


def _curves(scene: Scene) -> tuple[dict[str, deep.Prediction], list[str]]:
    """The curve of each method that has one, and why the others have none."""
    model(scene)  # a refused teacher is no single method's failure
    curves, notes = {}, []
    for method in deep.METHODS[scene.task]:
        try:
            curves[method] = _curve(scene, method)
        except FAILURES as failure:
            notes.append(excuse(scene, method, failure))
    return curves, notes


def _error_heights(scene: Scene) -> Heights:
    curves = _curves(scene)[0]
    rivals = deep.METHODS[scene.task][1:]
    return {method: (curve.alpha, curve.error) for method, curve in curves.items() if method in rivals}


@cached_by_scene(without=("alpha",))
def _learning_curves(scene: Scene) -> Chart:
    teacher, x = model(scene).teacher, scene.axis
    curves, notes = _curves(scene)
    lines = []
    for method, curve in curves.items():
        extra = {} if curve.weight_decay is None else {"weight_decay": curve.weight_decay}
        lines.append(STYLES[method].line(curve.alpha, curve.error, **extra))
    beside = pinned_lines(scene, "alpha", _error_heights)
    simulated = {method: found for method in curves if (found := runs.errors(scene, method, "alpha"))}
    points = [simulated_points(method, found) for method, found in simulated.items()]

    floor = getattr(teacher, f"{scene.task}_floor")
    heights = np.concatenate([np.ravel(mark.y) for mark in (*lines, *beside, *points)])
    start = max(np.ravel(line.y)[0] for line in (*lines, *beside))
    y = Axis.around(ERROR_LABELS[scene.task], floor, np.minimum(heights, TALLEST * start), log=False)
    y = scene.y_axis(replace(y, low=y.at(-0.04)))
    limit = (
        Line([x.low, x.high], [floor] * 2, "muted", "Floor", "dotted", 1, listed=False),
        Label(x.at(0.015), floor - 0.045 * (y.high - y.low), "Limit as n/d → ∞", "muted", "left", 10),
    )
    notes.append(runs.caption(scene, (each for found in simulated.values() for each in found)))
    return Chart(x, y, (*limit, *lines, *beside, *points), note=" ".join(notes).strip())


def simulated_points(method: str, estimates: list[runs.Estimate]) -> Markers:
    places, means, errors, trials = zip(*estimates, strict=True)
    return STYLES[method].simulated(np.array(places), np.array(means), np.array(errors), trials=trials)


def _gap(curve: deep.Prediction, bayes: deep.Prediction) -> Floats:
    gap = curve.error - bayes.error
    return np.where(gap > _ROUNDING * bayes.error, gap, 0.0)


def _gap_heights(scene: Scene) -> Heights:
    curves = _curves(scene)[0]
    bayes = curves.pop(deep.METHODS[scene.task][0], None)
    if bayes is None:
        return {}
    return {method: (curve.alpha, _gap(curve, bayes)) for method, curve in curves.items()}


def _open_gaps(scene: Scene) -> Heights:
    return {method: curve for method, curve in _gap_heights(scene).items() if curve[1].any()}


@cached_by_scene(without=("alpha",))
def _gaps(scene: Scene) -> Chart:
    heights = _open_gaps(scene)
    lines = [STYLES[method].line(*curve) for method, curve in heights.items()]
    beside = pinned_lines(scene, "alpha", _open_gaps)
    simulated = {method: found for method in heights if (found := runs.gaps(scene, method))}
    points = [simulated_points(method, found) for method, found in simulated.items()]

    # Every gap closes at α = 0 and wherever λ happens to be best, so the axis follows the bulk of each curve.
    tallest = TALLEST * (model(scene).teacher.output_variance if scene.task == "regression" else 1)
    sizes = [np.asarray(mark.y)[np.asarray(mark.y) > 0] for mark in (*lines, *beside, *points)]
    spans = [
        np.quantile(np.minimum(size, tallest), [0.15, 1, 1]) * [0.5, 0.03, 1] for size in sizes if size.size
    ]
    measured = [np.minimum(mark.y, tallest) for mark in points]
    y = Axis.around("Error above Bayes", [], *spans, *measured, span=1e8)

    notes = _curves(scene)[1]
    if closed := [STYLES[method].name.lower() for method in _gap_heights(scene) if method not in heights]:
        notes.append(f"No gap for {' or '.join(closed)}.")
    if simulated:
        below = sum(each.mean <= 0 for found in simulated.values() for each in found)
        notes.append(
            f"Open markers: paired trials{f', of which {below} came out at or below 0' * bool(below)}."
        )
    return Chart(scene.axis, y, (*lines, *beside, *points), note=" ".join(notes))


@cached_by_scene(without=("alpha", "weight_decay"))
def _best_penalties(scene: Scene) -> Chart:
    curves, notes = _curves(scene.but(weight_decay=OPTIMAL))
    lines: list[Mark] = [
        replace(STYLES[method].line(curve.alpha, curve.weight_decay), settings={"weight_decay": OPTIMAL})
        for method, curve in curves.items()
        if curve.weight_decay is not None
    ]
    y = Axis.around(
        "Best weight decay λ", [], *(np.outer(np.ravel(line.y), [0.5, 2]) for line in lines), span=1e8
    )
    if any(np.ravel(line.y).min() <= 0 for line in lines):
        notes.append("A best λ that is not positive lies off this axis.")
    return Chart(scene.axis, y, tuple(lines), note=" ".join(notes))
