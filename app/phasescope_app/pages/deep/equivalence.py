"""The equivalent noisy linear teacher, layer by layer, and the measurements that test it."""

from collections.abc import Callable, Iterator
from functools import wraps

import numpy as np

from phasescope.simulation.deep import CannotSimulate, Equivalence, EquivalenceTask
from phasescope_app.caches import cached_by_scene
from phasescope_app.charts.chart import Area, Axis, Chart, Label, Line, Mark, Markers
from phasescope_app.charts.ticks import figure_text
from phasescope_app.page import Scene
from phasescope_app.pages.deep.models import model

BUTTON = "Check equivalence"
_LAYER_COLOURS = ("blue", "orange", "teal", "purple")
_MOST_LABELLED = 12  # bars


def task(scene: Scene) -> EquivalenceTask:
    """Raises ValueError where the check cannot be run."""
    return EquivalenceTask(model(scene).teacher, scene.d)


def measured(scene: Scene) -> Equivalence | None:
    return scene.stored.result(task(scene), Equivalence.from_records)


def invitation(x: Axis, y: Axis, button: str) -> Chart:
    """An empty plot that says what to press."""
    lines = ("Not simulated for these settings.", f"Press “{button}”,", "or “Go to the nearest simulation”.")
    labels = (
        Label(x.at(0.5), y.at(0.6 - 0.1 * row), text, "muted", size=13) for row, text in enumerate(lines)
    )
    return Chart(x, y, tuple(labels))


def _layer_axis(label: str, first: int, last: int, names: dict[int, str]) -> Axis:
    """Whole-numbered ticks, kept clear of those that have `names`."""
    step = next(step for step in (1, 2, 5, 10, 20, 50, 100, 200) if last <= 9 * step)
    numbers = (at for at in range(0, last + 1, step) if all(abs(at - named) >= step for named in names))
    ticks = {at: str(at) for at in numbers if at >= first} | names
    return Axis(label, first - 0.6, last + 0.6, log=False, named=tuple(sorted(ticks.items())))


@cached_by_scene()
def layers(scene: Scene) -> Chart:
    """Stacked bars: the variance of a unit, split into the part that is linear in the input and the rest."""
    teacher = model(scene).teacher
    signal = np.array([teacher.input_variance, *(stage.signal for stage in teacher.stages), teacher.signal])
    noise = np.array([0.0, *(stage.noise for stage in teacher.stages), teacher.epsilon_r])
    total, places = signal + noise, np.arange(len(signal))
    x = _layer_axis("Layer", 0, len(places) - 1, {0: "Input", len(places) - 1: "Output"})
    y = Axis("Variance of a unit", 0, 1.14 * float(total.max()), log=False)
    labelled = len(places) <= _MOST_LABELLED
    half = 0.32 if labelled else 0.5
    edges = np.add.outer(places, [-half, -half, half, half]).ravel()
    marks: list[Mark | Label] = [
        Area(edges, np.outer(heights, [0, 1, 1, 0]).ravel(), colour, name, floor=0, written=False)
        for heights, colour, name in (
            (total, "#EE9966", "Noise: the rest"),
            (signal, "#5599CC", "Signal: linear in the input"),
        )
    ]
    if labelled:
        marks += [
            Label(float(at), float(top) + 0.05 * y.high, f"{part / top:.0%}")
            for at, part, top in zip(places, signal, total, strict=True)
        ]
    note = "Above each bar: the signal's share." * labelled
    return Chart(x, y, tuple(marks), note=note, tables=({"layer": places, "signal": signal, "noise": noise},))


Drawing = Callable[[Equivalence, Axis, Axis], Chart]


def _check(x: Axis, y: Axis, *, by_layer: bool = False) -> Callable[[Drawing], Callable[[Scene], Chart]]:
    """Make a view from a drawing of the stored measurements. Without them, these axes hold an invitation."""

    def decorate(draw: Drawing) -> Callable[[Scene], Chart]:
        @cached_by_scene()
        @wraps(draw)
        def view(scene: Scene) -> Chart:
            if by_layer and not model(scene).teacher.layers:
                return Chart(x, y, (), note="A linear teacher has no hidden layer to measure.")
            try:
                result = measured(scene)
            except CannotSimulate as error:
                return Chart(x, y, (), note=str(error))
            return draw(result, x, y) if result else invitation(x, y, BUTTON)

        return view

    return decorate


def _scatter(result: Equivalence, predicted: np.ndarray, found: np.ndarray, x: Axis, y: Axis) -> Chart:
    """Measured against predicted values, for up to four layers from the first to the last."""
    rows = np.unique(np.linspace(0, len(result.layer) - 1, len(_LAYER_COLOURS)).round().astype(int))
    span = Axis.around("", predicted[rows], found[rows], log=x.log, span=1e6)
    ends = [span.low, span.high]

    def clouds() -> Iterator[Markers]:
        for row, colour in zip(rows, _LAYER_COLOURS, strict=False):
            yield Markers(predicted[row], found[row], colour, f"Layer {row + 1}", size=2.6, alpha=0.6)

    figures = ", ".join(f"{result.discrepancy[row]:.2%}" for row in rows)
    return Chart(
        Axis(x.label, span.low, span.high, x.log),
        Axis(y.label, span.low, span.high, y.log),
        (Line(ends, ends, "muted", "Equal", "dashed", 1), *clouds()),
        note=f"Squared relative discrepancy: {figures}.",
    )


@_check(
    Axis("Predicted covariance of two units", -0.2, 0.2, log=False),
    Axis("Measured covariance", -0.2, 0.2, log=False),
    by_layer=True,
)
def entries(result: Equivalence, x: Axis, y: Axis) -> Chart:
    """The entries off the diagonal, in units of the layer's variance."""
    units = int(np.sqrt(2 * result.predicted_entries.shape[1]))
    apart = np.not_equal(*np.triu_indices(units))
    return _scatter(result, result.predicted_entries[:, apart], result.measured_entries[:, apart], x, y)


@_check(Axis("Predicted eigenvalue", 0.1, 10), Axis("Measured eigenvalue", 0.1, 10), by_layer=True)
def eigenvalues(result: Equivalence, x: Axis, y: Axis) -> Chart:
    count = result.predicted_eigenvalues.shape[1]
    ranks = np.unique(np.linspace(0, count - 1, 150).round().astype(int))
    return _scatter(
        result, result.predicted_eigenvalues[:, ranks], result.measured_eigenvalues[:, ranks], x, y
    )


@_check(
    _layer_axis("Hidden layer", 1, 3, {}),
    Axis("Squared relative discrepancy", 0, 0.01, log=False),
    by_layer=True,
)
def discrepancy(result: Equivalence, x: Axis, y: Axis) -> Chart:
    layer = result.layer
    marks = (
        Line(layer, result.discrepancy, "blue", width=1),
        Line(layer, result.systematic, "orange", width=1),
        Markers(layer, result.discrepancy, "blue", "Discrepancy", result.standard_error),
        Markers(layer, result.systematic, "orange", "Without sampling noise", marker="square"),
    )
    y = Axis.around(y.label, 0, result.discrepancy, result.systematic, log=False)
    note = "What is left without sampling noise falls as 1/d."
    return Chart(_layer_axis(x.label, 1, len(layer), {}), y, marks, note=note)


@_check(
    Axis("Output ÷ its predicted standard deviation", -4.5, 4.5, log=False),
    Axis("Density", 0, 0.45, log=False),
)
def histogram(result: Equivalence, x: Axis, y: Axis) -> Chart:
    edges = result.bin_edges
    centres = (edges[1:] + edges[:-1]) / 2
    marks = (
        Area(
            np.repeat(edges, 2)[1:-1],
            np.repeat(result.density, 2),
            "blue",
            "Measured",
            floor=0,
            alpha=0.45,
            written=False,
        ),
        Line(centres, result.normal_density, "ink", "Gaussian, with nothing fitted", written=False),
    )
    return Chart(
        x,
        Axis(y.label, 0, max(y.high, 1.08 * float(result.density.max())), log=False),
        marks,
        note=f"The variance is {figure_text(result.variance_ratio, 4)} of the predicted one.",
        tables=({"output": centres, "density": result.density, "normal_density": result.normal_density},),
    )


@_check(Axis("Gaussian quantile", -3.8, 3.8, log=False), Axis("Output quantile", -4, 4, log=False))
def quantiles(result: Equivalence, x: Axis, y: Axis) -> Chart:
    marks = (
        Line([x.low, x.high], [x.low, x.high], "muted", "Equal", "dashed", 1),
        Markers(result.normal_quantiles, result.quantiles, "blue", "Measured", size=4),
    )
    y = Axis.around(y.label, result.quantiles, result.normal_quantiles, log=False)
    return Chart(x, y, marks, note=f"Mean over {result.trials} teacher{'s' * (result.trials > 1)}.")
