"""The Width tab: the risk against the width, the map over samples and width, and the risk against compute."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

import phasescope as ps
from phasescope.evolution.settings import COMPUTE, N_EFF, OPTIMAL, WIDTH
from phasescope.settings import Floats
from phasescope_app.caches import cached_by_scene
from phasescope_app.charts.chart import Axis, Chart, Line, Mark, Markers
from phasescope_app.charts.contours import contour_map, risk_levels
from phasescope_app.charts.ticks import figure_text
from phasescope_app.page import Scene, Values
from phasescope_app.pages.shallow import curves, diagram, simulations
from phasescope_app.pages.shallow.problems import axes, own_settings, setups, solution, units, whole_widths

_WIDTH_COLOURS = ("wine", "sand", "green", "blue", "purple", "magenta", "slate")
_PROMINENT = 1.02  # a peak stands this far above the lowest risk on each side of it
_FIT_FROM, _FIT_UP_TO = 3, 0.2  # the envelope's slope is fitted from this best width up to this share of d


def narrowable(scene: Scene) -> Scene:
    """The scene with only the network that has a width. Without one, it is refused."""
    shown = setups(scene)
    setup = next((each for each in shown if each.model.has("width")), shown[0])
    setup.model.require("width")
    return scene.but(**own_settings(setup))


def _width_axis(scene: Scene) -> Axis:
    """With a margin, so that the markers at p = 1 and at full width are whole."""
    return Axis(WIDTH.label, 0.85, 1.15 * setups(scene)[0].problem.d)


def _whole(scene: Scene, width: float) -> int:
    return min(max(round(width), 1), setups(scene)[0].problem.d)


def best_width(scene: Scene) -> ps.Solution:
    return solution(scene, setups(scene)[0], width=OPTIMAL)


# The risk against the width


def risk(whole: Scene) -> Chart:
    scene = narrowable(whole)
    [setup] = setups(scene)
    chart = _risk(scene.but(along="width", axis=_width_axis(scene)))
    return chart.with_point(units(scene, setup), solution(scene, setup).risk)


def read_risk(scene: Scene, width: float, y: float) -> str:
    return diagram.describe(narrowable(scene).but(width=_whole(scene, width)))


@cached_by_scene(without=("width",))
def _risk(scene: Scene) -> Chart:
    chart, best = curves.build(scene), best_width(scene)
    style: dict[str, Any] = {"marker": "diamond", "size": 11}
    marks = [Markers([best.width], [best.risk], "teal", f"Best width, p = {best.width:,}", **style)]
    curve = next(mark for mark in chart.series if "phase" in mark.extra)
    widths, risks = np.asarray(curve.x), np.asarray(curve.y)
    valleys = np.maximum(np.minimum.accumulate(risks), np.minimum.accumulate(risks[::-1])[::-1])
    if (risks > _PROMINENT * valleys).any():
        top = np.argmax(np.where(risks > _PROMINENT * valleys, risks, 0))
        around = widths[top] if scene.draft else np.linspace(widths[top - 1], widths[top + 1], 9).round()
        [setup] = setups(scene)
        near = ps.solve(setup.problem, scene.n_eff, scene.weight_decay, np.unique(around))
        width, height = np.ravel(near.width)[np.argmax(near.risk)], np.max(near.risk)
        marks.append(
            Markers([width], [height], "red", f"Peak, near p = {width:,}", marker="triangle", size=9)
        )
    return replace(chart, marks=(*chart.marks, *marks))


# The map over samples and width


def risk_map(whole: Scene) -> Chart:
    scene = narrowable(whole)
    [setup] = setups(scene)
    samples = axes(setup)[
        "n_eff"
    ]  # in its last decades the risk no longer changes with n_eff at any narrow width
    chart = _map_with_runs(
        scene.but(axis=samples.between(samples.low, samples.high / 100).covering(scene.n_eff))
    )
    return chart.with_point(scene.n_eff, units(scene, setup), crosshair=True)


def read_map(scene: Scene, n_eff: float, width: float) -> str:
    return diagram.describe(narrowable(scene).but(n_eff=n_eff, width=_whole(scene, width)))


@cached_by_scene(without=("n_eff", "width"))
def _map_with_runs(scene: Scene) -> Chart:
    chart = _map(diagram.only_the_problem(scene, "weight_decay", "axis"))
    return diagram.with_stored_runs(chart, scene, setups(scene)[0], "n_eff", "width")


@cached_by_scene()
def _map(scene: Scene) -> Chart:
    [setup] = setups(scene)
    problem, count = setup.problem, diagram.COARSE if scene.draft else diagram.FINE
    x, y = scene.x_axis(scene.axis), scene.y_axis(axes(setup)["width"])
    n_eff, widths = x.admitted(N_EFF).nodes(count), whole_widths(y, problem.d, scene.draft)
    grid = ps.solve(problem, n_eff, scene.weight_decay, widths[:, None])
    # The lowest risks fill only a sliver at full width, and the highest only the ridge.
    levels, every = risk_levels(np.quantile(grid.risk, [0.02, 0.99], method="nearest"), whole_decades=False)
    label = f"Risk at λ = {figure_text(scene.weight_decay)}"
    areas, bar = contour_map(x, y, np.asarray(grid.risk), levels, label, every=every, nodes=(n_eff, widths))
    if scene.draft:  # the best of the grid's widths will do
        best = widths[np.argmin(grid.risk, axis=0)]
    else:
        best = np.asarray(ps.solve(problem, n_eff, scene.weight_decay, OPTIMAL).width)
    jumps = 1 + np.flatnonzero(np.abs(np.diff(np.log(best))) > np.log(2.5))  # to the other side of the peak
    places = np.insert(np.array([n_eff, best]), jumps, np.nan, axis=1)
    lines = [Line(places[0], places[1], "black", "Best width", "dashed", 1.3)]
    if problem.noise > 0:
        name = "Interpolation threshold"
        lines.append(Line(ps.interpolation_threshold(problem, widths), widths, "peak", name, width=2))
    doubt = (
        "With few samples, the theory is only qualitative on the ridge." if np.any(grid.qualitative) else ""
    )
    tables = () if scene.draft else ({"series": "Map", **grid.columns(), "width": np.ravel(grid.width)},)
    return Chart(x, y, (*areas, *lines), colour_bar=bar, note=doubt, tables=tables)


# The risk against compute


def compute(whole: Scene) -> Chart:
    scene = narrowable(whole)
    [setup] = setups(scene)
    samples, spent = axes(setup)["n_eff"], _cost(scene, scene.n_eff, units(scene, setup))
    axis = Axis(
        COMPUTE.label, _cost(scene, 10 * samples.low, 1), _cost(scene, samples.high, 1), column="compute"
    )
    return _compute(scene.but(axis=axis.covering(spent))).with_point(spent, solution(scene, setup).risk)


def read_compute(scene: Scene, budget: float, y: float) -> str:
    split = best_split(scene, budget, y)
    return f"The best split of {figure_text(budget)}:\n{diagram.describe(narrowable(scene).but(**split))}"


def best_split(scene: Scene, budget: float, y: float) -> Values:
    """The samples and the width that make the most of a budget, at the current λ."""
    problem = setups(narrowable(scene))[0].problem
    best = ps.frontier(problem, _affordable(scene).clip(budget), scene.weight_decay)
    return {"n_eff": float(f"{best.n_eff:.3g}"), "width": best.width}


def _cost(scene: Scene, n_eff: Any, width: Any) -> Any:
    problem = setups(scene)[0].problem
    return n_eff * problem.samples(1) * width * problem.d


def _affordable(scene: Scene) -> Axis:
    """The budgets that the limits of n_eff allow, less a margin for rounding."""
    return Axis("", _cost(scene, 1.001 * N_EFF.low, 1), _cost(scene, N_EFF.high, 1))


@cached_by_scene(without=("n_eff", "width"))
def _compute(scene: Scene) -> Chart:
    [setup] = setups(scene)
    problem, x, limits = setup.problem, scene.x_axis(scene.axis), _affordable(scene)
    inside = x.admitted(replace(COMPUTE, low=limits.low, high=limits.high))
    marks: list[Mark] = []
    for width, colour in zip(_some_widths(problem.d), _WIDTH_COLOURS, strict=False):
        marks += _one_width(scene.but(width=width), inside, colour)
    budgets = inside.nodes(16 if scene.draft else 80)
    best = ps.frontier(problem, budgets, scene.weight_decay)
    envelopes = [_envelope(best, "ink", "Envelope", "solid")]
    if scene.optimal:
        envelopes.append(
            _envelope(ps.frontier(problem, budgets), "orange", "Envelope at the optimal λ", "dashed")
        )
    y = Axis.around("Risk", *map(curves.trusted, (*envelopes, *marks)), span=np.inf)
    slopes, note = _slopes(best)
    keys = {mark.marker: mark for mark in marks if isinstance(mark, Markers)}.values()
    marks += [replace(mark.key(), name=mark.name.partition(", ")[2]) for mark in keys]
    halos = [halo for mark in marks if isinstance(mark, Line) for halo in curves.doubtful(mark)]
    return Chart(x, y, (*envelopes, *slopes, *marks, *halos), note=note)


def _some_widths(d: int) -> list[int]:
    """Round widths, and the full one."""
    rounded = [
        width for width in (factor * 10**power for power in range(7) for factor in (1, 3)) if 2 * width <= d
    ]
    return [*rounded[:: 1 if len(rounded) < len(_WIDTH_COLOURS) else 2], d]


def _one_width(scene: Scene, axis: Axis, colour: str) -> Iterator[Mark]:
    [setup] = setups(scene)
    price, own = _cost(scene, 1, scene.width), {"width": scene.width}
    n_eff = curves.with_flanks(
        axis.nodes(120) / price, float(ps.interpolation_threshold(setup.problem, scene.width))
    )
    if (n_eff := n_eff[n_eff >= N_EFF.low]).size:
        solved = ps.solve(setup.problem, n_eff, scene.weight_decay, scene.width)
        name = f"p = {scene.width:,}" + " (full)" * (scene.width == setup.problem.d)
        extra = {"n_eff": n_eff, "qualitative": solved.qualitative}
        yield Line(n_eff * price, solved.risk, colour, name, width=1.2, extra=extra, settings=own)
        for mark in simulations.risk_markers(scene, setup, "n_eff"):
            places = np.asarray(mark.x) * price
            if axis.holds(places).any():
                shown = {"x": places, "colour": colour, "name": f"{name}, {mark.name}", "size": 4.5}
                yield replace(
                    mark, **shown, listed=False, extra={"n_eff": mark.x, **mark.extra}, settings=own
                )


def _envelope(best: ps.Frontier, colour: str, name: str, dash: str) -> Line:
    extra = {name: getattr(best, name) for name in ("n_eff", "width", "weight_decay")}
    return Line(best.compute, best.risk, colour, name, dash, 2.4, extra=extra)


def _slopes(best: ps.Frontier) -> tuple[list[Line], str]:
    """The predicted law beside the envelope, and their slopes in words.

    The law needs a width that is neither tiny nor close to d, so the fit leaves the envelope's ends out.
    """
    widths, risks = np.asarray(best.width), np.asarray(best.risk)
    fitted = (widths >= _FIT_FROM) & (widths <= _FIT_UP_TO * best.problem.d) & (risks > 0)
    if fitted.sum() < 3:
        return [], ""
    budgets: Floats = np.asarray(best.compute)[fitted]
    logs = np.log(budgets), np.log(risks[fitted])
    span = f"{widths[fitted].min():,} to {widths[fitted].max():,}"
    note = (
        f"Where the best width is {span}, the envelope's slope is {figure_text(np.polyfit(*logs, 1)[0], 2)}"
    )
    predicted = ps.predicted_slope(best.problem, "frontier")
    if predicted is None:
        return [], f"{note}."
    law = np.exp(logs[1].mean() + predicted * (logs[0] - logs[0].mean()))
    line = Line(budgets, law, "ink", f"Predicted slope {figure_text(predicted, 2)}", width=7, alpha=0.22)
    return [line], f"{note}; {figure_text(predicted, 2)} is predicted as d → ∞."
