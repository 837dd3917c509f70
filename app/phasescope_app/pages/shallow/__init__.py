"""The front page: the eight phases of diagonal and quadratic networks."""

from functools import partial

from phasescope.evolution.settings import GAMMA, N_EFF, NOISE, UNIT_POWER, WEIGHT_DECAY, D
from phasescope.networks import NETWORKS
from phasescope.settings import Number
from phasescope.simulation.settings import MEASUREMENTS, SEEDS
from phasescope_app.page import Button, Experiment, Group, Page, Remark, Scene, View
from phasescope_app.pages.shallow import curves, diagram, own_data, simulations, spectra, summary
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
    axis = axes(setups(scene)[0]).get(setting.name)
    return None if axis is None else (axis.low, axis.high)


def _unused(scene: Scene) -> list[str]:
    models = [setup.model for setup in setups(scene)]
    unused = [name for name, need in _NEEDS.items() if not any(model.has(need) for model in models)]
    if setups(scene)[0].upload is not None:
        unused += [*POWER_LAW, "sizes"]
    if not any(model.measurements[1:] for model in models):
        unused.append("measurements")
    return unused if scene.pins else [*unused, "unpin"]


def _curve_view(name: str, title: str, along: str) -> View:
    return View(name, title, partial(curves.draw, along), moves=(along,), read=partial(curves.read, along))


SHALLOW = Page(
    name="shallow",
    path="",
    title="Shallow networks",
    groups=(
        Group("", (own.NETWORK, N_EFF, WEIGHT_DECAY, own.WIDTH, GAMMA, NOISE, D, UNIT_POWER)),
        Group(
            "Add to the curves",
            (own.BAYES, own.OPTIMAL, own.RIDGE, own.PRUNED, own.SLOPE, own.PARTS),
            open=True,
        ),
        Group(
            "Trained networks",
            (
                Experiment("simulate_point", "Simulate this point", partial(simulations.plan, None)),
                Experiment("simulate_curve", "Simulate this curve", partial(simulations.plan, "n_eff")),
                Button("nearest", "Go to the nearest simulation", simulations.nearest),
                Remark("stored_here", simulations.status),
            ),
            open=True,
        ),
        Group("Simulation options", (own.SIMULATIONS, MEASUREMENTS, SEEDS)),
        Group("Compare", (*pin_buttons(own.PINS), own.SIZES)),
        Group(
            "Your own data",
            (
                own_data.SPECTRUM,
                Remark("spectrum_fit", own_data.SPECTRUM.remark),
                own_data.POINTS,
                Remark("points_scale", own_data.POINTS.remark),
            ),
        ),
    ),
    views=(
        View(
            "diagram",
            "Phase diagram",
            diagram.draw,
            moves=("n_eff", "weight_decay"),
            read=diagram.read,
            options=(own.BORDERS, own.OPTIMAL_LINE, own.COLOUR),
        ),
        _curve_view("risk_samples", "Risk against samples", "n_eff"),
        _curve_view("risk_decay", "Risk against weight decay", "weight_decay"),
        View(
            "spectrum",
            "Learned spectrum",
            spectra.density,
            options=(own.SPECTRUM_VIEW,),
            shown=lambda scene: scene.spectrum_view == "density",
        ),
        View(
            "ranks",
            "Learned values by rank",
            spectra.ranks,
            options=(own.SPECTRUM_VIEW,),
            shown=lambda scene: scene.spectrum_view == "ranks",
        ),
    ),
    summary=summary.summary,
    pins=own.PINS,
    sweep="n_eff",
    costly=("d", "gamma", "noise", "width"),
    warm=tuple({"network": name} for name in NETWORKS),
    span=_span,
    stops=simulations.stops,
    unused=_unused,
    region=lambda scene: tuple(solution(scene, setup).phase for setup in setups(scene)),
)
