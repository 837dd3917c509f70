"""The risk against n_eff and against λ, through the current point."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np

import phasescope as ps
from phasescope.evolution.settings import N_EFF, WEIGHT_DECAY, D
from phasescope.readers import Points
from phasescope.settings import Floats, number_text
from phasescope_app.charts.chart import Area, Axis, Chart, Label, Line, Mark, Markers
from phasescope_app.charts.ticks import figure_text
from phasescope_app.memory import remembered
from phasescope_app.page import Scene
from phasescope_app.pages.shallow import diagram
from phasescope_app.pages.shallow.problems import (
    Setup,
    along_axis,
    current,
    setups,
    solution,
    threshold,
    window,
)
from phasescope_app.pages.shallow.settings import PINS
from phasescope_app.pages.shallow.simulations import RANK_ONE_LIMIT, risk_points
from phasescope_app.pinning import pinned

POINTS = 200
_MOST_POINTS = 2000
PARTS = {"underfitting": "blue", "overfitting": "red", "approximation": "teal"}
_OTHER = {"n_eff": "weight_decay", "weight_decay": "n_eff"}
_RESCALING = {"off": 0.0, "raw": 0.0, "sqrt_d": 0.5, "d": 1.0}
_CAUTION = f"Real quadratic networks leave the theory below n_eff ≈ {RANK_ONE_LIMIT}."
_SIZE_COLOURS = ("blue", "teal", "orange")


def draw(along: str, scene: Scene) -> Chart:
    """The risk along one setting, "n_eff" or "weight_decay", at the current value of the other."""
    value = scene.values[along]
    axis = window(setups(scene)[0])[along]
    if value > 0 and axis.clip(value) != value:  # a typed value may lie outside the diagram
        low, high = 10.0 ** math.floor(math.log10(value)), 10.0 ** math.ceil(math.log10(value))
        axis = Axis(axis.label, max(min(axis.low, low), 1e-18), max(axis.high, high))
    chart = _curves[along](scene.but(along=along, axis=scene.x_axis(axis)))
    points = {setup: current(scene, setup) for setup in reversed(setups(scene))}
    if scene.slope and value > 0:
        laws = (line for setup, point in points.items() for line in _predicted(along, setup, point, chart))
        chart = replace(chart, cursor=tuple(laws))
    if along == "n_eff" and scene.network != "diagonal" and value < RANK_ONE_LIMIT:
        chart = replace(chart, note=_CAUTION)
    return chart.with_point(value, *(point.risk for point in points.values()))


def read(along: str, scene: Scene, x: float, y: float) -> str:
    return diagram.read(scene, **{along: x, _OTHER[along]: scene.values[_OTHER[along]]})


def _build(scene: Scene) -> Chart:
    along, x = scene.along, scene.axis
    shown = setups(scene)
    first = shown[0]
    main = [
        _curve(scene, setup, colour, f"{setup.title} network", width=2.2)
        for setup, colour in zip(shown, ("ink", "purple"), strict=False)
    ]
    beside = [*_baselines(scene, first), *_sizes(scene, first)]
    for pin, colour, name in pinned(scene, PINS, ignore=(along,)):
        beside += [_curve(pin, setup, colour, name, width=1.5) for setup in setups(pin)]
    points: list[Mark] = (
        [mark for setup in shown for mark in risk_points(scene, setup, along)] if scene.simulations else []
    )
    if along == "n_eff" and scene.own_points and "points" in scene.files:
        points += _own_points(scene.files["points"], first)
    ranged = [mark.y for mark in (*main, *beside, *points)]
    if along == "n_eff" and first.noise > 0:  # this holds the axis still while λ moves
        ranged.append([solution(first, x.high, 0.0).risk, 8 * first.problem.power])
    # With noise the risk falls as 1/n_eff, so a long axis of samples needs as many decades of risk.
    y = Axis.around("Risk", *ranged, span=1e24 if along == "n_eff" and first.noise > 0 else 1e14)
    parts = _parts(scene, first) if scene.parts else []
    if parts:
        y = replace(y, low=y.low / 10)
    y = scene.y_axis(replace(y, high=y.at(1.07)))  # room for the names of the phases
    if along == "n_eff" and _RESCALING[scene.sizes] and first.upload is None:
        x = replace(x, label=f"{x.label} × {'√' * (scene.sizes == 'sqrt_d')}({number_text(first.d)}/d)")
    marks = (*_phase_bands(main[0], x, y), *main, *beside, *parts, *points)
    return Chart(x, y, marks)


_curves = {along: remembered(without=(along,))(_build) for along in _OTHER}


def _places(scene: Scene, setup: Setup, stretch: float = 1) -> tuple[Floats, dict[str, Any]]:
    """The positions along the axis, and the library's arguments there, with n_eff times `stretch`."""
    axis = scene.axis
    x = along_axis(axis, WEIGHT_DECAY if scene.along == "weight_decay" else N_EFF, POINTS)
    if scene.along == "weight_decay":
        n_eff = np.clip(scene.n_eff * stretch, N_EFF.low, N_EFF.high)
        return x, {"n_eff": n_eff, "weight_decay": np.minimum(x, WEIGHT_DECAY.high)}
    # The peak is far narrower than the spacing of the points, so more are put on both of its flanks.
    offsets = np.geomspace(1e-3, 0.25, 8)
    flanks = threshold(setup) / stretch * np.r_[1 - offsets, 1 + offsets]
    x = np.union1d(x, flanks[(axis.low < flanks) & (flanks < axis.high)])
    return x, {"n_eff": np.clip(x * stretch, N_EFF.low, N_EFF.high), "weight_decay": scene.weight_decay}


def _curve(scene: Scene, setup: Setup, colour: str, name: str, *, width: float, stretch: float = 1) -> Line:
    x, arguments = _places(scene, setup, stretch)
    solved = ps.solve(setup.problem, **arguments)
    return Line(
        x, solved.risk, colour, name, width=width, extra={"phase": solved.phase, "slope": solved.slope}
    )


def _baselines(scene: Scene, setup: Setup) -> Iterator[Mark]:
    problem = setup.problem
    x, arguments = _places(scene, setup)
    if scene.bayes:
        for each, colour in zip(setups(scene), ("muted", "purple"), strict=False):
            name = "Bayes" if each == setup else f"Bayes, {each.network}"
            bayes = ps.bayes_risk(each.problem, n_eff=arguments["n_eff"], rough=scene.draft)
            yield Line(x, np.broadcast_to(bayes, x.shape), colour, name, "dotted")
    if scene.optimal:
        best = ps.optimal(problem, n_eff=arguments["n_eff"])
        if scene.along == "n_eff":
            yield Line(
                x, best.risk, "orange", "Optimal λ", "dashed", extra={"weight_decay": best.weight_decay}
            )
        else:
            yield Markers([best.weight_decay], [best.risk], "orange", "Optimal λ", marker="diamond", size=11)
    if scene.ridge:
        yield Line(x, ps.ridge_risk(problem, **arguments), "magenta", "Ridge", "dashdot")
    if scene.pruned and setup.network == "quadratic":
        yield Line(x, ps.pruned_risk(problem, **arguments), "cyan", "Pruned", "dashed")


def _parts(scene: Scene, setup: Setup) -> list[Line]:
    x, arguments = _places(scene, setup)
    parts = ps.decompose(setup.problem, **arguments)
    return [
        Line(x, getattr(parts, part), colour, part.capitalize(), width=1.3) for part, colour in PARTS.items()
    ]


def _sizes(scene: Scene, setup: Setup) -> Iterator[Line]:
    """The same curve at 2, 4 and 8 times d, or at such fractions of it near the upper limit."""
    if scene.sizes == "off" or setup.upload is not None:
        return
    ratio = 2 if 8 * setup.d <= D.high else 0.5
    for count, colour in enumerate(_SIZE_COLOURS, 1):
        d = round(setup.d * ratio**count)
        stretch = (d / setup.d) ** _RESCALING[scene.sizes]
        yield _curve(scene, setup._replace(d=d), colour, f"d = {d}", width=1.4, stretch=stretch)


def _own_points(own: Points, setup: Setup) -> list[Mark]:
    """The slope is fitted to all of the points, also where they are too many to draw."""
    per_n_eff = setup.problem.samples(1) if own.axis == "n" else 1
    ends = np.array([own.n.min(), own.n.max()])
    fit = np.exp(own.intercept + own.slope * np.log(ends))
    stride = math.ceil(own.n.size / _MOST_POINTS)
    name = "My points" if stride == 1 else f"My points (1 in {stride})"
    error = None if own.error is None else own.error[::stride]
    return [
        Markers(
            own.n[::stride] / per_n_eff, own.risk[::stride], "olive", name, error, marker="triangle", size=7
        ),
        Line(ends / per_n_eff, fit, "olive", f"Fitted slope {figure_text(own.slope)}", "dashed", 1.2),
    ]


def _predicted(along: str, setup: Setup, point: ps.Solution, chart: Chart) -> list[Line]:
    """The asymptotic power law through the point, where its phase has one."""
    slope = ps.predicted_slope(setup.problem, point.phase)
    if along == "weight_decay":
        if setup.noise > 0 and point.weight_decay < 1 and abs(point.n_eff / threshold(setup) - 1) < 0.03:
            slope = -2 / 3
        elif slope is not None:  # in II and III the risk depends on λ/n_eff, and elsewhere not on λ
            slope = -slope if point.phase in ("II", "III") else 0.0
    if slope is None or chart.y.clip(point.risk) != point.risk:
        return []
    through = getattr(point, along)
    here = chart.x.fraction(through)
    x = chart.x.at(np.clip(np.linspace(here - 0.2, here + 0.2, 41), 0, 1))
    y = point.risk * (x / through) ** slope
    y[(y < chart.y.low) | (y > chart.y.high)] = np.nan
    return [Line(x, y, "ink", f"Predicted slope {figure_text(slope)}", width=7, alpha=0.22)]


def _phase_bands(curve: Line, x: Axis, y: Axis) -> Iterator[Area | Label]:
    """A tinted band behind each phase's stretch of the curve, under a strip in its colour with its name."""
    places = np.asarray(curve.x)
    edges = np.r_[x.low, np.sqrt(places[1:] * places[:-1]), x.high].tolist()
    start = 0
    for phase, run in groupby(np.asarray(curve.extra["phase"]).tolist()):
        end = start + len(list(run))
        left, right = x.fraction(edges[start]), x.fraction(edges[end])
        span = [edges[start], edges[end]]
        yield Area(span, [y.high] * 2, phase, floor=y.low, alpha=0.16)
        yield Area(span, [y.high] * 2, phase, floor=y.at(0.925))
        if right - left > 0.014 * len(phase):
            yield Label(x.at((left + right) / 2), y.at(0.96), phase, "black", size=10, bold=True)
        start = end
