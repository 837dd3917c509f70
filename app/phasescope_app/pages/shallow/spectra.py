"""The spectrum of the learned weights: as a density, and as value against rank."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

import phasescope as ps
from phasescope.settings import Floats
from phasescope_app.charts.chart import Area, Axis, Chart, Label, Line, Mark, Markers
from phasescope_app.charts.ticks import figure_text, ticks
from phasescope_app.export.tables import joined, table_of
from phasescope_app.memory import remembered
from phasescope_app.page import Scene
from phasescope_app.pages.shallow.curves import PARTS
from phasescope_app.pages.shallow.problems import Setup, current, setups
from phasescope_app.pages.shallow.simulations import current_spectra

UNDERFIT, OVERFIT, LEARNED = PARTS.values()
_MOST_MARKS = 150  # beyond this many, outliers and target values are thinned out evenly in log rank
_BINS = 160
_BARS = 40
_GUTTER = 0.1  # the share of the axis, at its left end, that stands for zero
_INFINITE = "At the peak with λ = 0 the weights are infinite."


def _spectrum(setup: Setup, n_eff: float, weight_decay: float) -> ps.Spectrum:
    return ps.spectrum(setup.problem, n_eff=n_eff, weight_decay=weight_decay)


def _thinned(count: int) -> np.ndarray:
    """Ranks from 1 to `count`: all of them, or a spread."""
    if count <= _MOST_MARKS:
        return np.arange(1, count + 1)
    return np.unique(np.geomspace(1, count, _MOST_MARKS).round().astype(int))


def _value_axis(setup: Setup, learned: ps.Spectrum) -> Axis:
    """It holds the target and what is learned, and changes only when the noise outgrows the target."""
    values = setup.problem.values
    smallest = values[-1] or values[np.count_nonzero(values) - 1]
    if values[-1] == 0 and learned.bulk_edge > 0:  # the noise on the target's zeros lies below all the rest
        smallest = min(smallest, learned.bulk_edge / 4)
    high = 2 * np.clip(learned.ranked([1])[0], values[0], values[0] * 1e6)
    name = "Eigenvalue of S" if setup.network == "quadratic" else "Weight |θ|"
    return Axis(name, float(max(smallest / 5, values[0] * 1e-12)), float(high))


@remembered()
def density(scene: Scene) -> Chart:
    first, *others = setups(scene)
    learned = _spectrum(first, scene.n_eff, scene.weight_decay)
    values = _value_axis(first, learned)
    x = Axis(values.label, values.at(-_GUTTER / (1 - _GUTTER)), values.high)
    x = replace(x, named=((x.at(_GUTTER / 2), "0"), *ticks(values).items()))
    y = Axis("Values per decade", 0.3, 12.0 * first.d)
    floor = y.at(0.07)  # the target's values lie below it
    marks: list[Mark | Label] = [
        *_zero_bar(first, learned, x, y, floor),
        *_bulk(first, learned, values, floor),
        *_outliers(learned, floor),
        *_target_rug(first, learned, y),
    ]
    if values.clip(learned.cutoff) == learned.cutoff:
        marks.append(Line([learned.cutoff] * 2, [y.low, y.high], "muted", "Cutoff", "dashed", 1.2))
    rows = _rows(first, learned)
    for other in others:
        theirs = _spectrum(other, scene.n_eff, scene.weight_decay)
        places, heights = _per_decade(other, theirs, values)
        marks.append(
            Line(places, np.where(heights > floor, heights, np.nan), "purple", other.title, width=1.4)
        )
        rows += _rows(other, theirs)
    edges = np.geomspace(values.low, values.high, _BARS + 1)
    for trained, look in current_spectra(scene, first):
        shares = np.histogram(trained, edges)[0] / trained.size
        heights = np.maximum(first.d * shares / np.log10(edges[1] / edges[0]), floor)
        marks.append(Line(np.repeat(edges, 2)[1:-1], np.repeat(heights, 2), look.colour, look.name, width=1))
        rows.append({"series": look.name, "value": edges[:-1], "bin_end": edges[1:], "share": shares})
    hidden = values.clip(learned.cutoff) != learned.cutoff
    note = f"The cutoff is {figure_text(learned.cutoff)}." if hidden else ""
    note = _INFINITE if math.isinf(current(scene, first).risk) else note
    return Chart(x, y, tuple(marks), note=note, table=joined([table_of(row) for row in rows]))


def _rows(setup: Setup, learned: ps.Spectrum) -> list[dict[str, Any]]:
    """The spectrum's own numbers, in place of the heights at which its parts are drawn."""
    ranks = _thinned(setup.d)
    parts: dict[str, dict[str, Any]] = {
        "zero": {"value": 0.0, "share": learned.zero_mass},
        "density": {"value": learned.x, "density": learned.density},
        "outlier": {"value": learned.outliers, "share": 1 / setup.d},
        "cutoff": {"value": learned.cutoff},
        "bulk edge": {"value": learned.bulk_edge},
        "target": {"value": setup.problem.values[ranks - 1], "rank": ranks},
    }
    return [
        {"series": f"{setup.title} {name}", **part} for name, part in parts.items() if np.size(part["value"])
    ]


def _per_decade(setup: Setup, learned: ps.Spectrum, axis: Axis) -> tuple[Floats, Floats]:
    """How many of the d values lie in a decade around each point, leaving the outliers out."""
    x = np.geomspace(axis.low, axis.high, _BINS)
    own = learned.x[(axis.low < learned.x) & (learned.x < axis.high)]
    x = np.union1d(x, own[:: len(own) // 400 + 1])
    return x, setup.d * np.log(10) * x * np.interp(x, learned.x, learned.density, right=0)


def _bulk_edge(learned: ps.Spectrum) -> float:
    """Where no target value is learned, the tail beyond the edge of the noise is noise too."""
    return math.inf if learned.bulk_edge > 0 and not learned.learned else learned.bulk_edge


def _bulk(setup: Setup, learned: ps.Spectrum, axis: Axis, floor: float) -> Iterator[Area]:
    x, heights = _per_decade(setup, learned, axis)
    edge = axis.clip(_bulk_edge(learned))
    at = np.searchsorted(x, edge)
    x, heights = np.insert(x, at, edge), np.insert(heights, at, np.interp(edge, x, heights))
    for part, colour, name in (
        (slice(at + 1), OVERFIT, "Bulk (overfitting)"),
        (slice(at, None), LEARNED, "Learned (approximation)"),
    ):
        if x[part][0] < x[part][-1] and heights[part].max() > floor:
            yield Area(x[part], heights[part], colour, name, floor=floor, alpha=0.5)


def _outliers(learned: ps.Spectrum, floor: float) -> Iterator[Markers]:
    """Stems as high as the density that their spacing amounts to, so that they continue the bulk."""
    outliers = learned.outliers[learned.outliers > 0]
    if len(outliers):
        spacing = -np.gradient(np.log10(outliers)) if len(outliers) > 1 else np.ones(1)
        shown = _thinned(len(outliers)) - 1
        heights = 1 / np.clip(spacing[shown], 1 / len(outliers) / 10, 1 / 3)
        yield Markers(
            outliers[shown], np.maximum(heights, 2 * floor), LEARNED, "Outliers", floor=floor, size=4
        )


def _zero_bar(setup: Setup, learned: ps.Spectrum, x: Axis, y: Axis, floor: float) -> Iterator[Area | Label]:
    count = setup.d * learned.zero_mass
    span = [x.at(0.22 * _GUTTER), x.at(0.78 * _GUTTER)]
    if count > floor:
        yield Area(span, [count] * 2, UNDERFIT, "Zero (underfitting)", floor=floor, alpha=0.6)
    yield Label(span[0], y.at(y.fraction(max(count, floor)) + 0.05), _share(learned), UNDERFIT, "left")


def _share(learned: ps.Spectrum) -> str:
    """The share of zeros, which is only called 100% when nothing is left."""
    return ">99%" if 0.995 <= learned.zero_mass < 1 - 1e-9 else f"{learned.zero_mass:.0%}"


def _target_rug(setup: Setup, learned: ps.Spectrum, y: Axis) -> Iterator[Markers]:
    for name, colour, ranks in _target_parts(setup, learned):
        values = setup.problem.values[ranks - 1]
        heights = np.full(len(ranks), y.at(0.035))
        yield Markers(values, heights, colour, name, marker="triangle", size=4)


def _target_parts(setup: Setup, learned: ps.Spectrum) -> Iterator[tuple[str, str, np.ndarray]]:
    ranks = _thinned(setup.d)
    ranks = ranks[setup.problem.values[ranks - 1] > 0]
    for name, colour, chosen in (
        ("Target, learned", LEARNED, ranks <= learned.learned),
        ("Target, missed", UNDERFIT, ranks > learned.learned),
    ):
        if chosen.any():
            yield name, colour, ranks[chosen]


@remembered()
def ranks(scene: Scene) -> Chart:
    first, *others = setups(scene)
    learned = _spectrum(first, scene.n_eff, scene.weight_decay)
    x, y = Axis("Rank", 0.85, 1.15 * first.d), _value_axis(first, learned)
    marks: list[Mark | Label] = [
        Markers(
            chosen, first.problem.values[chosen - 1], colour, name, marker="triangle", size=5, fill="paper"
        )
        for name, colour, chosen in _target_parts(first, learned)
    ]
    shown = _thinned(first.d)
    values = learned.ranked(shown)
    for name, colour, chosen in (
        ("Learned (approximation)", LEARNED, values > _bulk_edge(learned)),
        ("Bulk (overfitting)", OVERFIT, (values > 0) & (values <= _bulk_edge(learned))),
    ):
        if chosen.any():
            marks.append(Markers(shown[chosen], values[chosen], colour, name, size=5))
    if y.clip(learned.cutoff) == learned.cutoff:
        marks.append(Line([x.low, x.high], [learned.cutoff] * 2, "muted", "Cutoff", "dashed", 1.2))
    for other in others:
        theirs = _spectrum(other, scene.n_eff, scene.weight_decay).ranked(shown)
        marks.append(Line(shown, theirs, "purple", other.title))
    for trained, look in current_spectra(scene, first):
        sample = trained[:, shown - 1]
        means = sample.mean(axis=0)
        errors = sample.std(axis=0) / np.sqrt(max(len(sample) - 1, 1))
        kept = means > y.low
        marks.append(look.points(shown[kept], means[kept], errors[kept], size=3))
    zeros = f"{_share(learned)} of the values are zero."
    return Chart(x, y, tuple(marks), note=_INFINITE if math.isinf(current(scene, first).risk) else zeros)
