"""The phase diagram over (n_eff, λ)."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.ndimage import distance_transform_edt

import phasescope as ps
from phasescope.evolution.problem import PROBLEM
from phasescope.evolution.settings import FULL, N_EFF, WEIGHT_DECAY
from phasescope_app.caches import cached, cached_by_scene
from phasescope_app.charts.chart import Area, Axis, Chart, ColourBar, Label, Line, Mark, Markers
from phasescope_app.charts.contours import DIVERGING, contour_map, outline_of, risk_levels, simplified
from phasescope_app.charts.ticks import figure_text
from phasescope_app.page import Scene
from phasescope_app.pages.shallow.problems import Setup, axes, own_settings, setups, solution, whose, width_of
from phasescope_app.pages.shallow.settings import OWN_SPECTRUM
from phasescope_app.pages.shallow.simulations import stored_keys

FINE, COARSE = 128, 24
_NAME: dict[str, Any] = {"colour": "black", "size": 13, "bold": True}
_AXES = (N_EFF.name, WEIGHT_DECAY.name)


def draw(scene: Scene) -> Chart:
    return _background(scene).with_point(scene.n_eff, scene.weight_decay, crosshair=True)


def read(scene: Scene, n_eff: float, weight_decay: float) -> str:
    return describe(scene.but(n_eff=n_eff, weight_decay=weight_decay))


def describe(scene: Scene) -> str:
    """The values at a scene's point, solved there and not looked up in a grid."""
    width = f", p {scene.width}" * any(width_of(scene, setup) != FULL for setup in setups(scene))
    lines = [f"n_eff {figure_text(scene.n_eff)}, λ {figure_text(scene.weight_decay)}{width}"]
    for setup in setups(scene):
        here, model = solution(scene, setup), setup.model
        bayes = (
            f", Bayes {figure_text(ps.bayes_risk(setup.problem, n_eff=scene.n_eff))}"
            if model.has("bayes")
            else ""
        )
        lines += [
            f"{model.title}: phase {here.phase}" if here.phase else model.title,
            f"risk {figure_text(here.risk)}{bayes}",
            f"exponent {figure_text(round(here.slope, 2))}",
            *["the width binds"] * bool(here.width_limited),
            *["the theory is only qualitative here"] * bool(here.qualitative),
        ]
    return "\n".join(lines)


@cached_by_scene(without=_AXES)
def _background(scene: Scene) -> Chart:
    chart = _map(only_the_problem(scene, "width", "colour", "borders", "optimal_line"))
    return with_stored_runs(chart, scene, setups(scene)[0], *_AXES)


def only_the_problem(scene: Scene, *more: str) -> Scene:
    """A scene with no settings but the problem's and those named. A map of it outlasts other changes."""
    names = (*(setting.name for setting in (*PROBLEM, OWN_SPECTRUM)), *more)
    return replace(scene, values={name: scene.values[name] for name in names})


def with_stored_runs(chart: Chart, scene: Scene, setup: Setup, across: str, up: str) -> Chart:
    """A map over two settings, with a dot wherever trained networks are stored."""
    keys = stored_keys(scene, setup, (across, up)) if scene.simulations else []
    # A key at full width holds no width, and λ = 0 has no place on a log axis.
    places = sorted({(key[across], key.get(up, setup.problem.d)) for key in keys if key.get(up) != 0})
    if not places:
        return chart
    style: dict[str, Any] = {"size": 1.2, "alpha": 0.4, "settings": own_settings(setup)}
    x, y = np.transpose(places)
    dots = Markers(x, y, "black", whose(scene, setup, "Simulated"), **style)
    return replace(chart, marks=(*chart.marks, dots))


@cached(4)  # few, as each holds its target's values; the charts are cached apart
def _grid(setup: Setup, width: int | str, x: Axis, y: Axis, draft: bool) -> ps.PhaseDiagram:
    ranges: dict[str, Any] = {"n_eff": (x.low, x.high), "weight_decay": (y.low, y.high)}
    grid = ps.phase_diagram(setup.problem, COARSE if draft else FINE, width, **ranges)
    regions = {
        phase: [simplified(each, x, y) for each in outlines] for phase, outlines in grid.regions.items()
    }
    return replace(grid, regions=regions)


@cached_by_scene()
def _map(scene: Scene) -> Chart:
    first, *others = setups(scene)
    frame = scene.x_axis(axes(first)["n_eff"]), scene.y_axis(axes(first)["weight_decay"])
    x, y = frame[0].admitted(N_EFF), frame[1].admitted(WEIGHT_DECAY)
    grid, phased = _grid(first, width_of(scene, first), x, y, scene.draft), first.model.has("phases")
    colouring = "risk" if scene.colour == "phase" and not phased else scene.colour
    areas, bar = _colours(grid, colouring, scene.draft, x, y)
    marks: list[Mark | Label] = [*areas, *_outlines(grid, "white" if bar is None else "black", width=0.8)]
    if grid.width_limited.any():
        region = outline_of(grid.width_limited, x, y)
        marks.append(Area(*region, "black", whose(scene, first, "Width binds"), alpha=0.2, written=False))
    for other in others:
        name = f"{other.model.title} borders"
        lines = _outlines(
            _grid(other, width_of(scene, other), x, y, scene.draft),
            "violet",
            name=name,
            dash="dotted",
            width=1.1,
        )
        marks += [replace(line, settings=own_settings(other)) for line in lines]
    for line in _lines(scene, grid, x, y):
        marks.append(replace(line, name=whose(scene, first, line.name), settings=own_settings(first)))
    if phased:
        marks += _labels(grid, x, y)
    note = f"Colours: {first.model.name}." if others else ""
    tables = () if scene.draft else ({"series": "Map", **grid.columns(), **own_settings(first)},)
    return Chart(*frame, tuple(marks), colour_bar=bar, note=note, tables=tables)


def _lines(scene: Scene, grid: ps.PhaseDiagram, x: Axis, y: Axis) -> Iterator[Line]:
    if scene.borders:
        for line in ps.asymptotic_borders(grid.problem).values():
            yield Line(*line, "black", "Paper's borders", "dashdot", 1)
    if scene.optimal_line:
        best = np.where(grid.optimal_weight_decay <= y.at(2.0), grid.optimal_weight_decay, np.nan)
        yield Line(grid.n_eff, best, "black", "Best λ", "dashed", 1.3)
    if grid.problem.noise > 0 and x.low < grid.threshold < x.high:
        yield _peak(grid, y)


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
    levels, every = risk_levels(grid.risk)
    return contour_map(x, y, grid.risk, levels, "Risk", every=every)


def _peak(grid: ps.PhaseDiagram, y: Axis) -> Line:
    """The interpolation threshold, up to the largest λ at which the risk still rises towards it."""
    top = max((outline[:, 1].max() for outline in grid.regions.get("V", ())), default=None)
    name = "Interpolation threshold" if top is None else "Interpolation peak"
    return Line([grid.threshold] * 2, [y.low, top or y.at(0.1)], "peak", name, width=2)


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
