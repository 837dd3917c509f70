"""The risk against n_eff and against λ, through the current point."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np

import phasescope as ps
from phasescope.evolution.settings import FULL, N_EFF, POINT, D
from phasescope.settings import Floats, number_text
from phasescope_app.caches import cached_by_scene
from phasescope_app.charts.chart import Area, Axis, Chart, Label, Line, Mark, Markers
from phasescope_app.charts.ticks import figure_text
from phasescope_app.page import Scene
from phasescope_app.pages.shallow import diagram, own_data, simulations
from phasescope_app.pages.shallow.problems import (
    Setup,
    axes,
    overruled,
    own_settings,
    point,
    setups,
    solution,
    threshold,
    units,
    whole_widths,
    whose,
)
from phasescope_app.pages.shallow.settings import PINS
from phasescope_app.pinning import pinned

POINTS = 200
PARTS = {"underfitting": "blue", "overfitting": "red", "approximation": "teal"}
_SETTINGS = {setting.name: setting for setting in POINT}
_RESCALING = {"off": 0.0, "raw": 0.0, "sqrt_d": 0.5, "d": 1.0}
_SIZE_COLOURS = ("green", "sand", "wine")
_SECOND = "purple"  # everything that belongs to the second network
_ON_PEAK = 0.03  # how near the threshold the peak's own law is drawn, as a share of n_eff


def draw(along: str, scene: Scene) -> Chart:
    """The risk along one setting, "n_eff" or "weight_decay", at the current value of the other."""
    value, shown = scene.values[along], setups(scene)
    chart = _curves[along](scene.but(along=along, axis=axes(shown[0])[along].covering(value)))
    if scene.slope and value > 0:
        laws = (line for setup in shown for line in _predicted(scene, setup, along, chart))
        chart = replace(chart, cursor=tuple(laws))
    for model in (setup.model for setup in shown):
        if along == "n_eff" and value < model.reliable_from:
            caution = f"Real {model.name} networks leave the theory below n_eff ≈ {model.reliable_from:g}."
            chart = replace(chart, note=f"{chart.note} {caution}".strip())
    return chart.with_point(value, *(solution(scene, setup).risk for setup in reversed(shown)))


def read(along: str, scene: Scene, x: float, y: float) -> str:
    return diagram.describe(scene.but(**{along: x}))


def build(scene: Scene) -> Chart:
    """`scene.along` names the setting on the x axis, and `scene.axis` is the least that the axis covers."""
    along, shown = scene.along, setups(scene)
    first = shown[0]
    measured: list[Mark] = [mark for setup in shown for mark in simulations.risk_markers(scene, setup, along)]
    if along == "n_eff":
        measured += own_data.point_marks(scene)
    x = scene.x_axis(scene.axis.covering(*(mark.x for mark in measured)))
    scene = scene.but(axis=x.admitted(_SETTINGS[along]))
    main = [
        _curve(scene, setup, colour, f"{setup.model.title} network", width=2.2)
        for setup, colour in zip(shown, ("ink", _SECOND), strict=False)
    ]
    baselines = [mark for setup in shown for mark in _baselines(scene, setup)]
    compared = [*_sizes(scene, first), *_pins(scene)]
    parts = _parts(scene, first) if scene.parts and first.model.has("parts") else []
    y = scene.y_axis(_risk_axis(scene, [*main, *compared, *measured], baselines, room_below=bool(parts)))
    bands = list(phase_bands(main[0], x, y)) if first.model.has("phases") else []
    series = [*main, *doubtful(main[0]), *baselines, *compared, *parts, *measured]
    if along == "n_eff" and _rescaling(scene):  # the axis is no longer n_eff, so tables need a column for it
        x = replace(x, label=f"{x.label} × {'√' * (scene.sizes == 'sqrt_d')}({first.problem.d}/d)")
        series = [replace(mark, extra={"n_eff": mark.x, **mark.extra}) for mark in series]
    return Chart(x, y, (*bands, *series), note=f"Phases: {first.model.name}." if shown[1:] else "")


_curves = {along: cached_by_scene(without=(along,))(build) for along in ("n_eff", "weight_decay")}


def _risk_axis(scene: Scene, whole: list[Mark], baselines: list[Mark], *, room_below: bool) -> Axis:
    """It covers the `whole` series. A baseline may plunge to 0, so it is followed only for some decades."""
    setup = setups(scene)[0]
    heights: list[Any] = list(map(trusted, whole))
    if scene.along == "n_eff" and setup.problem.noise > 0:  # this holds the axis still while λ moves
        far = solution(scene, setup, n_eff=scene.axis.high, weight_decay=0.0)
        heights.append([far.risk, 8 * setup.problem.power])
    followed = Axis.around("", *heights, *(mark.y for mark in baselines), margin=0)
    y = Axis.around("Risk", *heights, [followed.low, followed.high], span=np.inf)
    return y.between(y.low / 10 if room_below else y.low, y.at(1.07))  # with room for the phases' names


def _places(scene: Scene, setup: Setup, stretch: float = 1) -> tuple[Floats, dict[str, Any]]:
    """The positions along the axis, and the library's arguments there, with n_eff times `stretch`."""
    x = (
        whole_widths(scene.axis, setup.problem.d, scene.draft)
        if scene.along == "width"
        else scene.axis.nodes(POINTS)
    )
    if scene.along != "n_eff":
        return x, point(scene, setup, n_eff=_stretched(scene.n_eff, stretch), **{scene.along: x})
    if setup.model.has("phases"):
        x = with_flanks(x, threshold(scene, setup) / stretch)
    x = x[_stretched(x, stretch) == x * stretch]
    return x, point(scene, setup, n_eff=x * stretch)


def _stretched(n_eff: Any, stretch: float) -> Any:
    return np.clip(n_eff * stretch, N_EFF.low, N_EFF.high)


def with_flanks(x: Floats, peak: float) -> Floats:
    """A peak is far narrower than the spacing of a curve's points, so more are put on both of its flanks."""
    offsets = np.geomspace(1e-3, 0.25, 8)
    flanks = peak * np.r_[1 - offsets, 1 + offsets]
    return np.union1d(x, flanks[(x[0] < flanks) & (flanks < x[-1])])


def _curve(scene: Scene, setup: Setup, colour: str, name: str, *, width: float, stretch: float = 1) -> Line:
    x, arguments = _places(scene, setup, stretch)
    solved = ps.solve(setup.problem, **arguments)
    extra = {"phase": solved.phase, "slope": solved.slope} | ({"n_eff": solved.n_eff} if stretch != 1 else {})
    if np.any(solved.width < setup.problem.d):
        extra |= {"width_limited": solved.width_limited, "qualitative": solved.qualitative}
    return Line(x, solved.risk, colour, name, width=width, extra=extra, settings=own_settings(setup))


def _baselines(scene: Scene, setup: Setup) -> Iterator[Mark]:
    problem, model = setup.problem, setup.model
    x, arguments = _places(scene, setup)
    n_eff, first = arguments["n_eff"], setup == setups(scene)[0]

    def line(risk: Any, colour: str, name: str, dash: str, **extra: Any) -> Line:
        style = (colour if first else _SECOND, whose(scene, setup, name), dash)
        return Line(x, np.broadcast_to(risk, x.shape), *style, extra=extra, settings=own_settings(setup))

    if scene.bayes and model.has("bayes"):
        yield line(ps.bayes_risk(problem, n_eff=n_eff, rough=scene.draft), "muted", "Bayes", "dotted")
    if scene.optimal:
        best = ps.optimal(
            problem, **{name: each for name, each in arguments.items() if name != "weight_decay"}
        )
        curve = line(best.risk, "orange", "Optimal λ", "dashed", weight_decay=best.weight_decay)
        if scene.along != "weight_decay":
            yield curve
        else:
            style: dict[str, Any] = {"marker": "diamond", "size": 11, "settings": curve.settings}
            yield Markers([best.weight_decay], [best.risk], curve.colour, curve.name, **style)
    if scene.along != "width" and units(scene, setup) < problem.d:
        wide = line(ps.solve(problem, n_eff, arguments["weight_decay"]).risk, "ink", "Full width", "dashed")
        yield replace(wide, width=1, settings={**wide.settings, "width": FULL})
    if scene.ridge and model.has("ridge"):
        yield line(ps.ridge_risk(problem, n_eff, arguments["weight_decay"]), "magenta", "Ridge", "dashdot")
    if scene.pruned and model.has("pruning"):
        yield line(ps.pruned_risk(problem, **arguments), "cyan", "Pruned", "dashed")


def _parts(scene: Scene, setup: Setup) -> list[Line]:
    x, arguments = _places(scene, setup)
    parts = ps.decompose(setup.problem, **arguments)
    style: dict[str, Any] = {"width": 1.3, "settings": own_settings(setup)}
    return [
        Line(x, getattr(parts, part), colour, whose(scene, setup, part.capitalize()), **style)
        for part, colour in PARTS.items()
    ]


def _rescaling(scene: Scene) -> float:
    """The power of d by which the n_eff of other sizes is rescaled."""
    return _RESCALING[scene.sizes] if setups(scene)[0].upload is None else 0.0


def _stretch(scene: Scene, other: Setup) -> float:
    return (other.problem.d / setups(scene)[0].problem.d) ** _rescaling(scene)


def _moved_samples(scene: Scene, stretch: float) -> list[str]:
    """Against λ or the width, no axis shows the rescaling, so a rescaled curve names its own n_eff."""
    if scene.along == "n_eff" or stretch == 1:
        return []
    return [f"n_eff = {number_text(float(f'{_stretched(scene.n_eff, stretch):.4g}'))}"]


def _sizes(scene: Scene, setup: Setup) -> Iterator[Line]:
    """The same curve at 2, 4 and 8 times d, or at such fractions of it near the upper limit."""
    if scene.sizes == "off" or setup.upload is not None:
        return
    ratio = 2 if 8 * scene.d <= D.high else 0.5
    for count, colour in enumerate(_SIZE_COLOURS, 1):
        resized = scene.but(d=round(scene.d * ratio**count))
        other = setups(resized)[0]
        stretch = _stretch(scene, other)
        name = whose(scene, setup, ", ".join([f"d = {resized.d}", *_moved_samples(scene, stretch)]))
        line = _curve(resized, other, colour, name, width=1.5, stretch=stretch)
        yield replace(line, dash="dashdot", settings={**line.settings, "d": resized.d})


def _pins(scene: Scene) -> Iterator[Line]:
    """A pin of both networks has one colour, and the second network is dashed."""
    for pin in pinned(scene, PINS, (scene.along,), overruled):
        for setup, dash in zip(setups(pin.scene), ("solid", "dashed"), strict=False):
            if scene.along == "width" and not setup.model.has("width"):
                continue
            stretch = _stretch(scene, setup)
            moved = _moved_samples(pin.scene, stretch)
            named = bool(setups(scene)[1:] or setups(pin.scene)[1:])
            name = pin.name(
                *moved, *[setup.model.name] * named, without=["n_eff"] * len(moved) + ["network"] * named
            )
            line = _curve(pin.scene, setup, pin.colour, name, width=1.5, stretch=stretch)
            yield replace(line, dash=dash, settings={**pin.changes, **line.settings})


def _predicted(scene: Scene, setup: Setup, along: str, chart: Chart) -> Iterator[Line]:
    """The asymptotic power law through the point, where its phase has one."""
    if not setup.model.has("phases"):
        return
    here, through = solution(scene, setup), scene.values[along]
    near_threshold = abs(here.n_eff / threshold(scene, setup) - 1) < _ON_PEAK
    on_peak = along == "weight_decay" and near_threshold and setup.problem.noise > 0 and through < 1
    slope = ps.predicted_slope(setup.problem, "peak" if on_peak else here.phase, along=along)
    if slope is None or here.width_limited or not (chart.y.holds(here.risk) and chart.x.holds(through)):
        return
    x = chart.x.at(np.clip(chart.x.fraction(through) + np.linspace(-0.2, 0.2, 41), 0, 1))
    y = here.risk * (x / through) ** slope
    y[~chart.y.holds(y)] = np.nan
    colour = "ink" if setup == setups(scene)[0] else _SECOND
    name = whose(scene, setup, f"Predicted slope {figure_text(slope)}")
    yield Line(x, y, colour, name, width=7, alpha=0.22, settings=own_settings(setup))


def trusted(mark: Mark) -> Floats:
    """The risks that an axis should cover. Where they are only qualitative, the tallest spikes are cut."""
    risks, unsure = np.broadcast_arrays(mark.y, mark.extra.get("qualitative", False))
    return risks if unsure.all() else np.minimum(risks, 10 * float(risks[~unsure].max()))


def doubtful(curve: Line) -> Iterator[Line]:
    """A halo on the stretch of a curve where the theory is only qualitative."""
    if np.any(unsure := curve.extra.get("qualitative", False)):
        heights = np.where(
            np.convolve(np.asarray(unsure, int), [1, 1, 1])[1:-1], curve.y, np.nan
        )  # one point is a stretch too
        yield Line(curve.x, heights, "red", "Theory only qualitative", width=8, alpha=0.22, written=False)


def phase_bands(curve: Line, x: Axis, y: Axis) -> Iterator[Area | Label]:
    """A tinted band behind each phase's stretch of the curve, under a strip in its colour with its name."""
    places = np.asarray(curve.x)
    edges = np.r_[places[0], np.sqrt(places[1:] * places[:-1]), places[-1]].tolist()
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
