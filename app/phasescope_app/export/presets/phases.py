"""The phase diagram, with each phase's rate and the spectrum at a point deep inside it."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

import numpy as np
from scipy.ndimage import distance_transform_edt

import phasescope as ps
from phasescope_app.charts.ticks import figure_text
from phasescope_app.export.figure import Plot
from phasescope_app.page import Page, Scene, Values
from phasescope_app.pages.shallow.problems import setups

_RESOLUTION = 128


def plots(page: Page, scene: Scene, given: Values) -> Iterator[Plot]:
    problem = setups(scene)[0].problem
    grid = ps.phase_diagram(problem, _RESOLUTION)
    title = f"{problem.model.title} network, d = {problem.d}"
    if (peak := ps.predicted_slope(problem, "peak", along="weight_decay")) is not None:
        title += f". At the peak, R ∝ {_power('λ', peak)}"
    yield Plot.of(page.view("diagram"), scene, title)
    view = page.view("ranks" if scene.spectrum_view == "ranks" else "spectrum")
    for index in np.unique(grid.phase_index):
        depth = distance_transform_edt(np.pad(grid.phase_index == index, 1))[1:-1, 1:-1]
        deepest = np.argwhere(depth == depth.max())
        row, column = deepest[len(deepest) // 2]
        n_eff, decay, phase = float(grid.n_eff[column]), float(grid.weight_decay[row]), ps.PHASES[index]
        plot = Plot.of(view, scene.but(n_eff=n_eff, weight_decay=decay), f"{phase}: {_rate(problem, phase)}")
        place = f"{problem.model.samples_symbol} = {figure_text(n_eff, 2)}, λ = {figure_text(decay, 2)}"
        yield replace(plot, chart=replace(plot.chart, note=place))


def _rate(problem: ps.Problem, phase: str) -> str:
    """The law of the risk deep inside a phase, at fixed d."""
    slope, samples = ps.predicted_slope(problem, phase), problem.model.samples_symbol
    if slope is None:
        return "no power law"
    if slope == 0:
        return "R is constant"
    with_decay = ps.predicted_slope(problem, phase, along="weight_decay")
    return f"R ∝ {_power(f'({samples}/λ)' if with_decay else samples, slope)}"


def _power(base: str, exponent: float) -> str:
    """A power whose exponent is a simple fraction if it can be."""
    fraction = Fraction(exponent).limit_denominator(12)
    text = str(fraction) if abs(fraction - exponent) < 1e-9 else f"{exponent:.2f}"
    return f"{base}^({text.replace('-', '−')})"
