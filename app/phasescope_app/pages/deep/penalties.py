"""Each method's error against λ: on a log axis, or on a linear one that reaches the kernel's negative λ."""

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np

from phasescope import deep
from phasescope.deep.settings import OPTIMAL, WEIGHT_DECAY
from phasescope_app.caches import cached_by_scene
from phasescope_app.charts.chart import Area, Axis, Chart, Line, Mark, Markers
from phasescope_app.charts.ticks import figure_text
from phasescope_app.page import Scene
from phasescope_app.pages.deep import runs
from phasescope_app.pages.deep.curves import TALLEST, cursor, simulated_points
from phasescope_app.pages.deep.models import (
    ERROR_LABELS,
    FAILURES,
    STYLES,
    Heights,
    at_point,
    model,
    pinned_lines,
    readout,
)

_POINTS = 70
_LEAST_ON_LOG = 1e-9
# How far the errors are shown above those at the right end, where none diverges, on a log and a linear axis.
_HEADROOM = {True: 4.0, False: 1.6}


def is_linear(scene: Scene) -> bool:
    """The automatic axis does not follow λ itself, so that it holds still under a drag on the plot."""
    if scene.decay_axis != "auto":
        return scene.decay_axis == "linear"
    with suppress(*FAILURES):
        return (
            scene.task == "regression" and at_point(scene, "kernel", weight_decay=OPTIMAL).weight_decay <= 0
        )
    return False


def draw(linear: bool, scene: Scene) -> Chart:
    best = [float(point.weight_decay) for point in _optima(scene).values()]
    axis = scene.x_axis(_linear_axis(scene, best) if linear else _log_axis(scene, best))
    chart = _chart(scene.but(axis=axis)).within(scene.window)
    value = scene.weight_decay
    if value == OPTIMAL:
        return chart
    if not math.isclose(axis.clip(value), value, rel_tol=0.01):
        other = "log" if linear and value > 0 else "linear"
        hint = f"; try the {other} axis" * (linear == (value > 0) and not chart.zoomed)
        return replace(chart, cursor_note=f"λ = {figure_text(value)} lies off this axis{hint}.")
    return replace(chart, cursor=cursor(scene, chart, value, lambda method: at_point(scene, method).error))


def read(scene: Scene, x: float, y: float) -> str:
    return readout(scene, f"λ = {figure_text(x)}", weight_decay=x)


@cached_by_scene(without=("weight_decay", "axis"))
def _optima(scene: Scene) -> dict[str, deep.Prediction]:
    model(scene)  # a refused teacher is no single method's failure
    optima = {}
    for method in deep.METHODS[scene.task][1:]:
        with suppress(*FAILURES):
            optima[method] = at_point(scene, method, weight_decay=OPTIMAL)
    return optima


def _log_axis(scene: Scene, best: list[float]) -> Axis:
    """The slider's range, and further decades to hold the optima and a typed value."""
    assert WEIGHT_DECAY.slider
    typed = [] if scene.weight_decay == OPTIMAL else [scene.weight_decay]
    held = [*WEIGHT_DECAY.slider, *(value for value in (*best, *typed) if value >= _LEAST_ON_LOG)]
    # A value in the margin, such as that of a click there, needs no further decade.
    low = math.floor(math.log10(1.26 * min(held)))
    high = math.ceil(math.log10(min(max(held), WEIGHT_DECAY.high) / 1.26))
    return Axis(WEIGHT_DECAY.label, 0.8 * 10.0**low, 1.25 * 10.0**high)


def _linear_axis(scene: Scene, best: list[float]) -> Axis:
    """From just below the least λ that a method admits, to well past the optima."""
    least = min(model(scene).penalties(method).low for method in deep.METHODS[scene.task][1:])
    reach = max(1.5 * max(best, default=0), -2 * least) or 1.0
    high = 1.05 * min(2.0 ** math.ceil(math.log2(reach)), WEIGHT_DECAY.high)
    return Axis(WEIGHT_DECAY.label, least - 0.04 * (high - least), high, log=False)


def _heights(scene: Scene) -> Heights:
    """Each method's errors over the part of the axis that it admits."""
    chosen, axis, curves = model(scene), scene.axis, {}
    fractions = np.linspace(0, 1, chosen.points(_POINTS, 25))
    for method in deep.METHODS[scene.task][1:]:
        allowed = chosen.penalties(method)
        low = max(allowed.low, axis.low)
        # On the linear axis, the points crowd towards the bound, where an error can shoot up.
        x = axis.at(fractions) if axis.log else low + (axis.high - low) * fractions**2
        x = x[allowed.admits(x)]
        with suppress(*FAILURES):
            curves[method] = x, at_point(scene, method, weight_decay=x).error
    return curves


@cached_by_scene(without=("weight_decay",))
def _chart(scene: Scene) -> Chart:
    x, (bayes, *methods) = scene.axis, deep.METHODS[scene.task]
    least = at_point(scene, bayes, weight_decay=OPTIMAL).error
    heights, optima = _heights(scene), _optima(scene)
    lines = [STYLES[method].line(*curve) for method, curve in heights.items()]
    beside = pinned_lines(scene, "weight_decay", _heights)
    stored = {method: runs.errors(scene, method, "weight_decay") for method in methods}
    placed = {method: [run for run in stored[method] if run.place > 0 or not x.log] for method in methods}
    simulated = {method: found for method, found in placed.items() if found}
    points = [simulated_points(method, found) for method, found in simulated.items()]
    diamonds = [_diamond(method, point) for method, point in optima.items() if x.holds(point.weight_decay)]

    everything = np.concatenate([[least], *(np.ravel(mark.y) for mark in (*lines, *beside, *points))])
    ends = [np.ravel(line.y)[-1] for line in (*lines, *beside) if np.size(line.y)]
    tallest = least + _HEADROOM[x.log] * (
        max([least, *ends, *(each.error for each in optima.values())]) - least
    )
    # Trained learners are always in view, unless they sit on a peak that would flatten everything else.
    measured = np.concatenate([[], *(np.ravel(mark.y)[x.holds(np.ravel(mark.x))] for mark in points)])
    measured = measured[measured <= TALLEST * at_point(scene, bayes, alpha=0.0, weight_decay=OPTIMAL).error]
    y = scene.y_axis(
        Axis.around(ERROR_LABELS[scene.task], np.minimum(everything, tallest), measured, log=False)
    )

    notes = ["◆ Best λ."] if diamonds else []
    notes += [f"{STYLES[method].name} did not converge." for method in methods if method not in heights]
    notes += [
        f"{STYLES[method].name}: {figure_text(point.weight_decay)}, off the axis."
        for method, point in optima.items()
        if x.clip(point.weight_decay) != point.weight_decay
    ]
    notes.append(runs.caption(scene, (each for found in simulated.values() for each in found)))
    notes += ["Those at λ ≤ 0 need the linear axis."] * (placed != stored)
    floor = STYLES[bayes].line([x.low, x.high], [least] * 2)
    marks = (*_bounds(scene, x, y), floor, *lines, *beside, *points, *diamonds)
    return Chart(x, y, marks, note=" ".join(notes).strip())


def _diamond(method: str, best: deep.Prediction) -> Markers:
    style = STYLES[method]
    name = f"{style.name}, best λ"
    return Markers(
        [best.weight_decay], [best.error], style.colour, name, marker="diamond", size=13, listed=False
    )


def _bounds(scene: Scene, x: Axis, y: Axis) -> list[Mark]:
    """On the linear axis: a rule at λ = 0, and shade over the λ that no method admits."""
    if x.log:
        return []
    least = min(model(scene).penalties(method).low for method in deep.METHODS[scene.task][1:])
    return [
        Area([x.low, least], [y.high] * 2, "muted", floor=y.low, alpha=0.18),
        Line([0, 0], [y.low, y.high], "muted", dash="dotted", width=1),
    ]
