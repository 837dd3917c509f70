"""The phase diagram over (n_eff, λ)."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.ndimage import distance_transform_edt

import phasescope as ps
from phasescope_app.charts.chart import Area, Axis, Chart, ColourBar, Label, Line, Mark, Markers
from phasescope_app.charts.contours import DIVERGING, contour_map, simplified
from phasescope_app.charts.ticks import figure_text
from phasescope_app.memory import cached, remembered
from phasescope_app.page import Scene
from phasescope_app.pages.shallow.problems import Setup, setups, solution, window
from phasescope_app.pages.shallow.simulations import stored_keys

FULL, COARSE = 128, 36
_NAME: dict[str, Any] = {"colour": "black", "size": 13, "bold": True}


@cached(4)  # few, as each keeps its target's d values alive; the charts are cached apart
def _grid(setup: Setup, draft: bool) -> ps.PhaseDiagram:
    grid = ps.phase_diagram(setup.problem, resolution=COARSE if draft else FULL)
    x, y = window(setup).values()
    regions = {
        phase: [simplified(each, x, y) for each in outlines] for phase, outlines in grid.regions.items()
    }
    return replace(grid, regions=regions)


def draw(scene: Scene) -> Chart:
    return _background(scene).within(scene.window).with_point(scene.n_eff, scene.weight_decay, crosshair=True)


def read(scene: Scene, n_eff: float, weight_decay: float) -> str:
    """The values at a point, solved there and not looked up in the grid."""
    lines = [f"n_eff {figure_text(n_eff)}, λ {figure_text(weight_decay)}"]
    for setup in setups(scene):
        point = solution(setup, n_eff, weight_decay)
        bayes = ps.bayes_risk(setup.problem, n_eff=n_eff)
        lines += [
            f"{setup.title}: phase {point.phase}",
            f"risk {figure_text(point.risk)}, Bayes {figure_text(bayes)}",
            f"exponent {figure_text(round(point.slope, 2))}",
        ]
    return "\n".join(lines)


@remembered(without=("n_eff", "weight_decay"))
def _background(scene: Scene) -> Chart:
    shown = tuple(setups(scene))
    chart = (_map if scene.draft else _finished_map)(
        shown, scene.draft, scene.colour, scene.borders, scene.optimal_line
    )
    if not (scene.simulations and (keys := stored_keys(scene, shown[0]))):
        return chart
    samples, decays = np.transpose(sorted({(key["n_eff"], key["weight_decay"]) for key in keys}))
    dots = Markers(samples, decays, "black", "Simulated", size=1.2, alpha=0.4)
    return replace(chart, marks=(*chart.marks, dots))


def _map(shown: tuple[Setup, ...], draft: bool, colouring: str, borders: bool, optimal_line: bool) -> Chart:
    first, *others = shown
    grid = _grid(first, draft)
    x, y = window(first).values()
    areas, bar = _colours(grid, colouring, draft, x, y)
    marks: list[Mark | Label] = [*areas, *_outlines(grid, "white" if bar is None else "black", width=0.8)]
    for other in others:
        name = f"{other.title} borders"
        marks += _outlines(_grid(other, draft), "#6A3D9A", name=name, dash="dotted", width=1.1)
    if borders:
        lines = ps.asymptotic_borders(first.problem).values()
        marks += [Line(*line, "black", "Paper's borders", "dashdot", 1) for line in lines]
    if optimal_line:
        best = np.where(grid.optimal_weight_decay <= y.high, grid.optimal_weight_decay, np.nan)
        marks.append(Line(grid.n_eff, best, "black", "Best λ", "dashed", 1.3))
    if first.noise > 0 and x.low < grid.threshold < x.high:
        marks.append(_peak(grid, y))
    marks += _labels(grid, x, y)
    note = f"Colours: {first.network}." if others else ""
    return Chart(x, y, tuple(marks), colour_bar=bar, note=note, table=None if draft else grid.columns())


_finished_map = cached(64)(_map)  # it outlasts new results in the store, and changes to the other plots


def _colours(
    grid: ps.PhaseDiagram, colouring: str, draft: bool, x: Axis, y: Axis
) -> tuple[list[Area], ColourBar | None]:
    if colouring == "phase":
        regions = [(phase, outline) for phase, outlines in grid.regions.items() for outline in outlines]
        regions.sort(key=lambda region: -np.prod(np.ptp(np.log(region[1]), axis=0)))  # islands go on top
        return [Area(outline[:, 0], outline[:, 1], phase) for phase, outline in regions], None
    if colouring == "exponent":
        return contour_map(x, y, grid.slope, np.linspace(-2, 2, 17), "Exponent in n_eff", DIVERGING)
    if colouring == "bayes":
        bayes = ps.bayes_risk(grid.problem, grid.n_eff, rough=draft)
        with np.errstate(divide="ignore", invalid="ignore"):
            ratio = np.where(grid.risk == bayes, 1, grid.risk / bayes)
        return contour_map(x, y, ratio, np.geomspace(1, 100, 17), "Risk ÷ Bayes risk")
    exponents = np.log10(grid.risk[np.isfinite(grid.risk) & (grid.risk > 0)])
    top = math.ceil(exponents.max())
    decades = min(top - math.floor(exponents.min()), 16)
    shades = 24 // decades
    levels = np.logspace(top - decades, top, decades * shades + 1)
    return contour_map(x, y, grid.risk, levels, "Risk", every=shades * math.ceil(decades / 4))


def _peak(grid: ps.PhaseDiagram, y: Axis) -> Line:
    """The interpolation threshold, up to the largest λ at which the risk still rises towards it."""
    top = max((outline[:, 1].max() for outline in grid.regions["V"]), default=None)
    name = "Interpolation threshold" if top is None else "Interpolation peak"
    return Line([grid.threshold] * 2, [y.low, top or y.at(0.1)], "#B3260A", name, width=2)


def _outlines(
    grid: ps.PhaseDiagram, colour: str, *, width: float, name: str = "", dash: str = "solid"
) -> list[Line]:
    """The borders between the phases, without the stretches that only follow the diagram's edge."""
    corners = np.array([grid.n_eff[[0, -1]], grid.weight_decay[[0, -1]]]).T
    lines = []
    for outlines in grid.regions.values():
        for outline in outlines:
            on_edge = np.abs(outline[:, None] / corners - 1) < 1e-9
            gaps = np.flatnonzero((on_edge[:-1] & on_edge[1:]).any(axis=(1, 2))) + 1
            samples, decays = np.insert(outline, gaps, np.nan, axis=0).T
            lines.append(Line(samples, decays, colour, name, dash, width))
    return lines


def _labels(grid: ps.PhaseDiagram, x: Axis, y: Axis) -> Iterator[Label]:
    """Each phase's name, low in the part where the phase is widest."""
    stride = 2 if len(grid.n_eff) > 64 else 1
    phases = grid.phase_index[::stride, ::stride]
    if grid.regions["V"]:  # a strip that may be narrower than a cell, so its outline places the name
        outline = max(grid.regions["V"], key=len)
        (left, bottom), (right, top) = outline.min(axis=0).tolist(), outline.max(axis=0).tolist()
        across = min((x.fraction(left) + x.fraction(right)) / 2, x.fraction(right) - 0.017)
        yield Label(x.at(across), y.at(max(y.fraction((bottom * top) ** 0.5), 0.05)), "V", **_NAME)
    for index in np.setdiff1d(phases, ps.PHASES.index("V")):
        # A cell is about twice as wide as it is high on the screen.
        depth = distance_transform_edt(np.pad(phases == index, 1), sampling=(1, 2))[1:-1, 1:-1]
        deepest = np.argwhere(depth >= 0.9 * depth.max())
        low_middle = deepest[:, 0].min(), deepest[:, 1].mean()
        row, column = stride * deepest[np.argmin(np.abs(deepest - low_middle).sum(axis=1))]
        across = np.clip(x.fraction(grid.n_eff[column]), 0.03, 0.97)
        up = np.clip(y.fraction(grid.weight_decay[row]), 0.05, 0.95)
        yield Label(float(x.at(across)), float(y.at(up)), ps.PHASES[index], **_NAME)
