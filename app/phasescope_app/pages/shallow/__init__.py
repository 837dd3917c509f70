"""The front page: the eight phases of diagonal and quadratic networks."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from phasescope.evolution.settings import GAMMA, N_EFF, NOISE, UNIT_POWER, WEIGHT_DECAY, D
from phasescope.networks import NETWORKS
from phasescope.settings import Number
from phasescope.simulation.settings import MEASUREMENTS, SEEDS
from phasescope_app.charts.chart import Chart
from phasescope_app.page import Button, Experiment, Group, Page, Plan, Remark, Scene, View
from phasescope_app.pages.shallow import (
    curves,
    diagram,
    own_data,
    simulations,
    spectra,
    summary,
    training,
    width,
    your_network,
)
from phasescope_app.pages.shallow import settings as own
from phasescope_app.pages.shallow.problems import POWER_LAW, axes, setups, solution
from phasescope_app.pinning import pin_buttons

_NEEDS = {
    "bayes": "bayes",
    "ridge": "ridge",
    "pruned": "pruning",
    "parts": "parts",
    "slope": "phases",
    "width": "width",
}
"""The capability of a network that each control needs."""


def _span(scene: Scene, setting: Number) -> tuple[float, float] | None:
    if setting is training.MOMENT:
        return training.span(scene)
    axis = axes(setups(scene)[0]).get(setting.name)
    return None if axis is None else (axis.low, axis.high)


def _unused(scene: Scene) -> list[str]:
    models = [setup.model for setup in setups(scene)]
    unused = [name for name, need in _NEEDS.items() if not any(model.has(need) for model in models)]
    if setups(scene)[0].upload is not None:
        unused += [*POWER_LAW, "sizes"]
    if not any(model.measurements[1:] for model in models):
        unused.append("measurements")
    views = SHALLOW.views_in(scene)
    unused += your_network.unused(scene, views)
    if all(view in your_network.VIEWS for view in views):  # a fit depends on its file alone
        return [*unused, *(SHALLOW.settings.keys() - your_network.NAMES - {own.TAB.name})]
    if not any(view in training.VIEWS for view in views):
        unused += training.NAMES
    elif all(view in training.VIEWS for view in views):
        unused += [
            control.name for group in SHALLOW.groups if group.shown is _at_rest for control in group.controls
        ]
        unused += [own.PINS.name, own.OWN_POINTS.name]
    return unused if scene.pins else [*unused, "unpin"]


def _curve_view(name: str, title: str, along: str) -> View:
    draw, read = partial(curves.draw, along), partial(curves.read, along)
    return View(name, title, draw, moves=(along,), read=read, shown=_on_first_tab)


def _width_view(name: str, title: str, draw: Callable[[Scene], Chart], **more: Any) -> View:
    return View(name, title, draw, shown=lambda scene: scene.tab == "width", **more)


def _on_first_tab(scene: Scene) -> bool:
    return scene.tab == own.TAB.default


def _of_sliders(scene: Scene) -> bool:
    """Whether the tab draws the network that the sliders describe."""
    return scene.tab != your_network.TAB


def _at_rest(scene: Scene) -> bool:
    """Whether the tab draws the sliders' network once it has finished training."""
    return _of_sliders(scene) and scene.tab != training.TAB


def _stops(scene: Scene) -> Mapping[str, Sequence[float]]:
    return (training.stops if _tab(scene) == training.TAB else simulations.stops)(scene)


def _tab(scene: Scene) -> str:
    """The tab of the first plot in view. A presentation may take its plots from any tab."""
    view = SHALLOW.views_in(scene)[0]
    return next((tab for tab in own.TAB.options if view.shown(scene.but(tab=tab))), own.TAB.default)


def _plan_curve(scene: Scene) -> Plan:
    return simulations.plan("width" if _tab(scene) == "width" else "n_eff", scene)


_CURVES = {"phases": ("n_eff", "weight_decay"), "width": ("width",)}
"""The settings along which a tab draws trained networks."""

_SUMMARIES = {
    "phases": summary.summary,
    "width": summary.of_width,
    training.TAB: training.summary,
    your_network.TAB: your_network.summary,
}
"""The line in words for each tab."""

SHALLOW: Page = Page(
    name="shallow",
    path="",
    title="Shallow networks",
    groups=(
        Group(
            "", (own.NETWORK, N_EFF, WEIGHT_DECAY, own.WIDTH, GAMMA, NOISE, D, UNIT_POWER), shown=_of_sliders
        ),
        training.CONTROLS,
        Group(
            "Add to the curves",
            (own.BAYES, own.OPTIMAL, own.RIDGE, own.PRUNED, own.SLOPE, own.PARTS),
            open=True,
            shown=_at_rest,
        ),
        Group(
            "Trained networks",
            (
                Experiment("simulate_point", "Simulate this point", partial(simulations.plan, None)),
                Experiment("simulate_curve", "Simulate this curve", _plan_curve),
                Button("nearest", "Go to the nearest simulation", simulations.nearest),
                Remark("stored_here", simulations.status),
            ),
            open=True,
            shown=_at_rest,
        ),
        Group("Simulation options", (own.SIMULATIONS, own.FOLLOW, MEASUREMENTS, SEEDS), shown=_at_rest),
        Group("Compare", (*pin_buttons(own.PINS), own.SIZES), shown=_at_rest),
        Group(
            "Your own data",
            (
                own_data.SPECTRUM,
                Remark("spectrum_fit", own_data.SPECTRUM.remark),
                own_data.POINTS,
                Remark("points_scale", own_data.POINTS.remark),
            ),
            shown=_of_sliders,
        ),
        *your_network.GROUPS,
    ),
    views=(
        View(
            "diagram",
            "Phase diagram",
            diagram.draw,
            moves=("n_eff", "weight_decay"),
            read=diagram.read,
            options=(own.BORDERS, own.OPTIMAL_LINE, own.COLOUR),
            shown=_on_first_tab,
            slow=True,
        ),
        _curve_view("risk_samples", "Risk against samples", "n_eff"),
        _curve_view("risk_decay", "Risk against weight decay", "weight_decay"),
        View(
            "spectrum",
            "Learned spectrum",
            spectra.density,
            options=(own.SPECTRUM_VIEW,),
            shown=lambda scene: _on_first_tab(scene) and scene.spectrum_view == "density",
        ),
        View(
            "ranks",
            "Learned values by rank",
            spectra.ranks,
            options=(own.SPECTRUM_VIEW,),
            shown=lambda scene: _on_first_tab(scene) and scene.spectrum_view == "ranks",
        ),
        _width_view("risk_width", "Risk against width", width.risk, moves=("width",), read=width.read_risk),
        _width_view(
            "width_map",
            "Samples and width",
            width.risk_map,
            moves=("n_eff", "width"),
            read=width.read_map,
            costly=("weight_decay",),
            slow=True,
        ),
        _width_view(
            "risk_compute",
            "Risk against compute",
            width.compute,
            moves=("n_eff", "width"),
            read=width.read_compute,
            pick=width.best_split,
            costly=("weight_decay",),
        ),
        *training.VIEWS,
        *your_network.VIEWS,
    ),
    summary=lambda scene: _SUMMARIES[_tab(scene)](scene),
    pins=own.PINS,
    sweep="n_eff",
    tabs=(own.TAB,),
    costly=("d", "gamma", "noise", "width"),
    warm=tuple({"network": name} for name in NETWORKS),
    span=_span,
    stops=_stops,
    unused=_unused,
    nearby=lambda scene: simulations.nearby(scene, _CURVES.get(_tab(scene), ())),
    warm_up=simulations.WARM_UP,
    region=lambda scene: tuple(solution(scene, setup).phase for setup in setups(scene)),
)
