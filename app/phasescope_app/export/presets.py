"""The papers' figures, as far as their settings are known, made of the pages' own views."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

import phasescope as ps
from phasescope.deep import presets as deep
from phasescope.settings import Refusal, number_text
from phasescope_app.charts.chart import Axis, Chart, Line, Mark
from phasescope_app.export.figure import Figure, Plot
from phasescope_app.page import Page, Scene, Values, View
from phasescope_app.pages.deep.places import preset_values
from phasescope_app.pages.shallow.problems import axes, own_settings, setups
from phasescope_app.pages.shallow.simulations import stored_keys

_COLOURS = ("ink", "blue", "teal", "orange", "magenta")


@dataclass(frozen=True)
class PaperFigure:
    """`values` replace the page's defaults. `varied` names what the figure itself sets, plot by plot."""

    page: str
    title: str
    note: str
    plots: Callable[[Page, Scene], Iterator[Plot]]
    values: Values = field(default_factory=dict)
    varied: tuple[str, ...] = ()
    columns: int = 3

    def figure(self, page: Page, scene: Scene, given: Values) -> Figure:
        if taken := [name for name in self.varied if name in given]:
            raise Refusal(f"this figure sets {taken[0]} itself; draw a single view to choose it")
        plots = tuple(self.plots(page, scene.but(**{**self.values, **given})))
        changed = f" You have set {', '.join(given)}." if given else ""
        return Figure(self.title, page, plots, self.columns, self.note + changed)


def _overlaid(view: View, title: str, scenes: dict[str, Scene]) -> Plot:
    """The series of several scenes, each in its own colour, over the range of x that they all cover."""
    charts = [view.chart(scene) for scene in scenes.values()]
    x = replace(charts[0].x, low=max(each.x.low for each in charts), high=min(each.x.high for each in charts))
    first = next(iter(scenes.values()))
    marks: list[Mark] = []
    for name, chart, colour in zip(scenes, charts, _COLOURS, strict=False):
        main, *others = chart.series
        assert isinstance(main, Line)
        own = {key: value for key, value in scenes[name].values.items() if value != first.values[key]}
        styled: list[Mark] = [replace(main, name=name, width=1.7)]
        styled += [replace(mark, name=f"{name}, {mark.name}", listed=False) for mark in others]
        marks += [replace(mark, colour=colour, settings={**own, **mark.settings}) for mark in styled]
    keys = {mark.name: mark for chart in charts for mark in chart.series[1:]}
    marks += [mark.key() for mark in keys.values()]
    seen = [np.asarray(mark.y)[np.clip(mark.x, x.low, x.high) == mark.x] for mark in marks]
    chart = Chart(x, Axis.around(charts[0].y.label, *seen), tuple(marks))
    return Plot(view, first, chart.within(first.values[view.window.name]), title, tuple(scenes.items()))


def _networks(scene: Scene) -> list[Scene]:
    return [scene.but(**own_settings(setup)) for setup in setups(scene)]


def _title(scene: Scene) -> str:
    return setups(scene)[0].model.title


def _spectra(page: Page, whole: Scene) -> Iterator[Plot]:
    for scene in _networks(whole):
        d = setups(scene)[0].problem.d
        for label, decay, phases in ("1/d", 1 / d, "Ia IV VIa"), ("√d", math.sqrt(d), "Ib II III"):
            for phase in phases.split():
                n_eff = _within(phase, scene.but(weight_decay=decay))
                title = f"{_title(scene)}, {phase}: λ = {label}, n_eff = {number_text(n_eff)}"
                view = page.view("ranks" if scene.spectrum_view == "ranks" else "spectrum")
                yield Plot.of(view, scene.but(n_eff=n_eff, weight_decay=decay), title)


def _within(phase: str, scene: Scene) -> float:
    """An n_eff in the middle of a phase: one with trained networks if there is any, and else a round one."""
    [setup] = setups(scene)
    axis = axes(setup)["n_eff"]
    stored = {key["n_eff"] for key in stored_keys(scene, setup, ("n_eff",))}
    rounded = {float(f"{value:.1g}") for value in np.geomspace(axis.low, axis.high, 400)}
    for candidates in map(np.array, map(sorted, (stored, rounded))):
        if candidates.size:
            inside = candidates[ps.solve(setup.problem, candidates, scene.weight_decay).phase == phase]
            if inside.size:
                return float(inside[inside.size // 2])
    raise Refusal(f"phase {phase} does not occur at λ = {scene.weight_decay:.3g} with these settings")


def _sizes(page: Page, whole: Scene) -> Iterator[Plot]:
    for scene in _networks(whole):
        for label, decay in ("1/d", lambda d: 1 / d), ("1", lambda d: 1.0), ("√d", math.sqrt):
            scenes = {f"d = {d}": scene.but(d=d, weight_decay=decay(d)) for d in (100, 200, 400, 800)}
            yield _overlaid(page.view("risk_samples"), f"{_title(scene)}, λ = {label}", scenes)


def _decays(page: Page, whole: Scene) -> Iterator[Plot]:
    for scene in _networks(whole):
        symbol = setups(scene)[0].model.samples_symbol
        scenes = {f"{symbol} = {n}": scene.but(n_eff=float(n)) for n in (35, 200, 300, 500, 3000)}
        yield _overlaid(page.view("risk_decay"), _title(scene), scenes)


def _screen(page: Page, scene: Scene) -> Iterator[Plot]:
    return (Plot.of(view, scene) for view in page.views if view.shown(scene))


PRESETS = {
    "shallow_fig2": PaperFigure(
        "shallow",
        "Learned spectra in six phases (Fig. 2)",
        "The paper's: d = 800, with λ = 1/d for Ia, IV and VIa and λ = √d for Ib, II and III. "
        "Our choice: the quadratic network, γ = 0.75 (at γ = 1, λ = √d misses phase III), Δ = 0.5, "
        "and each n_eff, which lies in the middle of its phase.",
        _spectra,
        {"d": 800, "gamma": 0.75},
        ("n_eff", "weight_decay"),
    ),
    "shallow_fig3": PaperFigure(
        "shallow",
        "Risk against samples at four sizes (Fig. 3)",
        "The paper's: d = 100, 200, 400 and 800, λ = 1/d, 1 and √d, and Δ = 0.5. "
        "Our choice: γ = 1 and the range of n_eff.",
        _sizes,
        {"network": "both", "bayes": False},
        ("d", "n_eff", "weight_decay", "sizes", "own_spectrum"),
    ),
    "shallow_fig8": PaperFigure(
        "shallow",
        "Risk against weight decay (Fig. 8)",
        "The paper's: the diagonal network, d = 200, and n = 35, 200, 300, 500 and 3000. "
        "Our choice: γ = 1, Δ = 0.5 and the range of λ.",
        _decays,
        {"network": "diagonal", "d": 200, "bayes": False},
        ("n_eff", "weight_decay", "sizes"),
    ),
}
PRESETS |= {
    name: PaperFigure(
        "deep", each.title, f"{each.note} The plots are the dashboard's.", _screen, preset_values(each), (), 2
    )
    for name, each in deep.PRESETS.items()
}
