"""The figures that set the theory beside trained networks: spectra, and curves of the risk."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from phasescope.simulation.figures import DECAY_RANGE, Design
from phasescope_app.charts.chart import Axis, Chart, Line, Mark
from phasescope_app.charts.ticks import figure_text
from phasescope_app.export.figure import Plot
from phasescope_app.page import Page, Scene, Values, View
from phasescope_app.pages.shallow.problems import own_settings, setups, spectrum

_COLOURS = ("ink", "blue", "teal", "orange", "magenta")
_SPANS = {"risk_decay": (DECAY_RANGE[0] / 2, DECAY_RANGE[1] * 2)}  # by view, where less than all is shown


def spectra(design: Design, page: Page, whole: Scene, given: Values) -> Iterator[Plot]:
    view = page.view("ranks" if whole.spectrum_view == "ranks" else "spectrum")
    for title, scenes in _panels(design, whole, given):
        [scene] = scenes.values()
        plot, [setup] = Plot.of(view, scene, title), setups(scene)
        sizes = f"d = {setup.problem.d}, {setup.model.samples_symbol} = {figure_text(scene.n_eff)}."
        few = scene.n_eff < setup.model.reliable_from and spectrum(scene, setup).zero_mass < 1 - 1e-9
        notes = sizes, plot.chart.note, "With so few samples, real networks leave the theory." * bool(few)
        yield replace(plot, chart=replace(plot.chart, note=" ".join(filter(None, notes))))


def curves(design: Design, view: str, page: Page, whole: Scene, given: Values) -> Iterator[Plot]:
    return (_overlaid(page.view(view), title, scenes) for title, scenes in _panels(design, whole, given))


def _panels(design: Design, whole: Scene, given: Values) -> Iterator[tuple[str, dict[str, Scene]]]:
    """The title of each panel, with the scene of each of its series."""
    for setup in setups(whole):
        scene = whole.but(**own_settings(setup))
        for title, series in design.panels(setup.problem, "d" not in given and setup.upload is None):
            sizes = ({} if setup.upload else {"d": each.problem.d} for each in series)
            yield (
                title,
                {
                    each.name: scene.but(**size, **each.point)
                    for each, size in zip(series, sizes, strict=True)
                },
            )


def _overlaid(view: View, title: str, scenes: dict[str, Scene]) -> Plot:
    """The series of several scenes, each in its own colour, over the range of x that they all cover."""
    charts = [view.chart(scene) for scene in scenes.values()]
    common = max(each.x.low for each in charts), min(each.x.high for each in charts)
    x = charts[0].x.between(*map(charts[0].x.between(*common).clip, _SPANS.get(view.name, common)))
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
