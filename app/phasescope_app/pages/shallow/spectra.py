"""The spectrum of the learned weights: as a density, and as value against rank."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

import phasescope as ps
from phasescope.settings import Floats
from phasescope_app.caches import cached_by_scene
from phasescope_app.charts.chart import Area, Axis, Chart, Label, Line, Mark, Markers
from phasescope_app.charts.ticks import figure_text, ticks
from phasescope_app.page import Scene
from phasescope_app.pages.shallow.curves import PARTS
from phasescope_app.pages.shallow.problems import Setup, own_settings, setups, solution, spectrum
from phasescope_app.pages.shallow.simulations import shown_runs

UNDERFIT, OVERFIT, LEARNED = PARTS.values()
_MOST_MARKS = 150  # beyond this many, outliers and target values are thinned out evenly in log rank
_BINS = 160
_BARS = 40
_GUTTER = 0.1  # the share of the axis, at its left end, that stands for zero
_RUG = 0.07  # the share of the height, at the bottom, that holds the target's values
_INFINITE = "At the peak with λ = 0 the weights are infinite."


def bulk_count(learned: ps.Spectrum, d: int) -> float:
    """How many of the d learned values are in the bulk."""
    return d * (learned.cdf(_bulk_edge(learned)) - learned.zero_mass)


def _bulk_edge(learned: ps.Spectrum) -> float:
    """Where no target value is learned, the tail beyond the edge of the noise is noise too."""
    return math.inf if learned.bulk_edge > 0 and not learned.learned else learned.bulk_edge


def zero_share(learned: ps.Spectrum) -> str:
    """The share of zeros, which is only called 100% when nothing is left."""
    return ">99%" if 0.995 <= learned.zero_mass < 1 - 1e-9 else f"{learned.zero_mass:.0%}"


def _thinned(count: int, low: float = 1, high: float = math.inf) -> np.ndarray:
    """The ranks from 1 to `count` that lie between two limits: all of them, or a spread."""
    first, last = max(1, math.ceil(low)), math.floor(min(count, high))
    if last - first < _MOST_MARKS:
        return np.arange(first, last + 1)
    return np.unique(np.geomspace(first, last, _MOST_MARKS).round().astype(int))


def _value_axis(scene: Scene) -> Axis:
    """It holds the target and what is learned, and changes only when the noise outgrows the target."""
    setup = setups(scene)[0]
    target, learned = setup.problem.target, spectrum(scene, setup)
    largest, smallest = target.at(np.array([1, target.rank]))
    if target.rank < target.d and learned.bulk_edge > 0:  # the noise on the target's zeros lies lowest
        smallest = min(smallest, learned.bulk_edge / 4)
    high = 2 * np.clip(max(spectrum(scene, each).ranked(1) for each in setups(scene)), largest, largest * 1e6)
    return Axis(
        setup.model.value_label, float(max(smallest / 5, largest * 1e-40)), float(high), column="value"
    )


def _note(scene: Scene, *sentences: str) -> str:
    first, *others = setups(scene)
    if math.isinf(solution(scene, first).risk):
        return _INFINITE
    whose = f"All but the purple line: {first.model.name}." if others else ""
    return " ".join(filter(None, (whose, *sentences)))


def _of_first(scene: Scene, marks: list[Mark | Label]) -> tuple[Mark | Label, ...]:
    """The marks, of which those with no settings of their own belong to the first network."""
    settings = own_settings(setups(scene)[0])
    return tuple(
        replace(mark, settings=settings) if isinstance(mark, Mark) and not mark.settings else mark
        for mark in marks
    )


@cached_by_scene()
def density(scene: Scene) -> Chart:
    first, *others = setups(scene)
    learned, d = spectrum(scene, first), first.problem.d
    whole = _value_axis(scene)
    gutter = whole.between(whole.at(-_GUTTER / (1 - _GUTTER)), whole.low)
    x = scene.x_axis(whole.between(gutter.low, whole.high))
    values = x.between(min(max(x.low, whole.low), x.at(0.999)), x.high)
    zero = gutter.at(0.5)
    clear = {at: text for at, text in ticks(values).items() if np.ptp(x.fractions([zero, at])) > _GUTTER}
    x = replace(x, named=((zero, "0"), *clear.items()))
    y = scene.y_axis(Axis("Values per decade", 0.3, 12.0 * d))
    floor = y.at(_RUG)
    marks: list[Mark | Label] = [
        *_zero_bar(learned, d, gutter, y),
        *_gap(learned, values, y),
        *_bulk(learned, d, values, floor),
        *_outliers(learned, values, floor),
    ]
    for name, colour, ranks in _target_parts(first, learned, _thinned(d)):
        heights = np.full(len(ranks), y.at(_RUG / 2))
        style: dict[str, Any] = {"marker": "triangle", "size": 4, "extra": {"rank": ranks}}
        marks.append(Markers(first.problem.target.at(ranks), heights, colour, name, **style))
    # The learned values are already shrunk by the cutoff, so it is drawn only among the target's.
    if shown := values.holds(learned.cutoff):
        marks.append(Line([learned.cutoff] * 2, [y.low, floor], "ink", "Cutoff on the target", width=3))
    for other in others:
        places, heights = _per_decade(spectrum(scene, other), d, values)
        heights = np.where(heights > floor, heights, np.nan)
        marks.append(
            Line(places, heights, "purple", other.model.title, width=1.4, settings=own_settings(other))
        )
    tables = [rows for setup in setups(scene) for rows in _rows(setup, spectrum(scene, setup))]
    edges = values.nodes(_BARS + 1)
    for run, trained in shown_runs(scene, first):
        seeds = run.eigenvalues[run.converged]
        shares = np.histogram(seeds, edges)[0] / seeds.size
        heights = np.maximum(d * shares / np.log10(edges[1] / edges[0]), floor)
        steps = np.repeat(edges, 2)[1:-1], np.repeat(heights, 2)
        marks.append(Line(*steps, trained.colour, trained.name, width=1, written=False))
        bins = {"value": edges[:-1], "bin_end": edges[1:], "values_per_decade": heights, "share": shares}
        tables.append({"series": trained.name, **bins, **trained.settings})
    note = _note(scene, "" if shown else f"The cutoff is {figure_text(learned.cutoff)}.")
    return Chart(x, y, _of_first(scene, marks), note=note, tables=tuple(tables))


def _rows(setup: Setup, learned: ps.Spectrum) -> list[dict[str, Any]]:
    """The spectrum's own numbers, beside the heights at which its parts are drawn."""
    ranks = _thinned(setup.problem.d)
    parts: dict[str, dict[str, Any]] = {
        "zero": {"value": 0.0, "share": learned.zero_mass},
        "density": {"value": learned.x, "density": learned.density},
        "outlier": {"value": learned.outliers, "share": 1 / setup.problem.d},
        "cutoff": {"value": learned.cutoff},
        "bulk edge": {"value": learned.bulk_edge},
        "target": {"value": setup.problem.target.at(ranks), "rank": ranks},
    }
    return [
        {"series": f"{setup.model.title} {name}", **part, **own_settings(setup)}
        for name, part in parts.items()
        if np.size(part["value"])
    ]


def _per_decade(learned: ps.Spectrum, d: int, axis: Axis) -> tuple[Floats, Floats]:
    """How many of the d values lie in a decade around each point, leaving the outliers out."""
    own = learned.x[axis.holds(learned.x)]
    x = np.union1d(axis.nodes(_BINS), own[:: len(own) // 400 + 1])
    return x, d * np.log(10) * x * np.interp(x, learned.x, learned.density, right=0)


def _bulk(learned: ps.Spectrum, d: int, axis: Axis, floor: float) -> Iterator[Area]:
    x, heights = _per_decade(learned, d, axis)
    edge = axis.clip(_bulk_edge(learned))
    at = np.searchsorted(x, edge)
    x, heights = np.insert(x, at, edge), np.insert(heights, at, np.interp(edge, x, heights))
    for part, colour, name in (
        (slice(at + 1), OVERFIT, "Bulk (overfitting)"),
        (slice(at, None), LEARNED, "Learned (approximation)"),
    ):
        if x[part][0] < x[part][-1] and heights[part].max() > floor:
            yield Area(x[part], heights[part], colour, name, floor=floor, alpha=0.5)


def _gap(learned: ps.Spectrum, axis: Axis, y: Axis) -> Iterator[Area]:
    if learned.gap > axis.low:
        span = [axis.low, axis.clip(learned.gap)]
        yield Area(span, [y.high] * 2, "sand", "Gap left by the width", floor=y.at(_RUG), alpha=0.22)


def _outliers(learned: ps.Spectrum, axis: Axis, floor: float) -> Iterator[Markers]:
    """Stems as high as the density that their spacing amounts to, so that they continue the bulk."""
    outliers = learned.outliers[learned.outliers > 0]
    if len(outliers):
        spacing = -np.gradient(np.log10(outliers)) if len(outliers) > 1 else np.ones(1)
        shown = _thinned(len(outliers), low=1 + int(np.sum(outliers > axis.high))) - 1
        heights = 1 / np.clip(spacing[shown], 1 / len(outliers) / 10, 1 / 3)
        if shown.size:
            yield Markers(
                outliers[shown], np.maximum(heights, 2 * floor), LEARNED, "Outliers", floor=floor, size=4
            )


def _zero_bar(learned: ps.Spectrum, d: int, gutter: Axis, y: Axis) -> Iterator[Area | Label]:
    count, floor = d * learned.zero_mass, y.at(_RUG)
    span = [gutter.at(0.22), gutter.at(0.78)]
    if count > floor:
        yield Area(span, [count] * 2, UNDERFIT, "Zero (underfitting)", floor=floor, alpha=0.6, written=False)
    yield Label(span[0], y.at(y.fraction(max(count, floor)) + 0.05), zero_share(learned), UNDERFIT, "left")


def _target_parts(
    setup: Setup, learned: ps.Spectrum, ranks: np.ndarray
) -> Iterator[tuple[str, str, np.ndarray]]:
    ranks = ranks[ranks <= setup.problem.target.rank]
    for name, colour, chosen in (
        ("Target, learned", LEARNED, ranks <= learned.learned),
        ("Target, missed", UNDERFIT, ranks > learned.learned),
    ):
        if chosen.any():
            yield name, colour, ranks[chosen]


@cached_by_scene()
def ranks(scene: Scene) -> Chart:
    first, *others = setups(scene)
    learned, target = spectrum(scene, first), first.problem.target
    x = scene.x_axis(Axis("Rank", 0.85, 1.15 * target.d))
    shown = _thinned(target.d, x.low, x.high)
    marks: list[Mark | Label] = [
        Markers(chosen, target.at(chosen), colour, name, marker="triangle", size=5, fill="paper")
        for name, colour, chosen in _target_parts(first, learned, shown)
    ]
    values = learned.ranked(shown)
    for name, colour, chosen in (
        ("Learned (approximation)", LEARNED, values > _bulk_edge(learned)),
        ("Bulk (overfitting)", OVERFIT, (values > 0) & (values <= _bulk_edge(learned))),
    ):
        if chosen.any():
            marks.append(Markers(shown[chosen], values[chosen], colour, name, size=5))
    # The learned values are already shrunk by the cutoff, so they are compared with a shrunken target.
    if (above := shown[target.at(shown) > learned.cutoff]).size > 1:
        marks.append(
            Line(above, target.at(above) - learned.cutoff, "muted", "Target less the cutoff", "dashed", 1.2)
        )
    for other in others:
        theirs = spectrum(scene, other).ranked(shown)
        marks.append(Line(shown, theirs, "purple", other.model.title, settings=own_settings(other)))
    for run, trained in shown_runs(scene, first):
        sample = run.eigenvalues[run.converged][:, shown - 1]
        means, errors = sample.mean(axis=0), sample.std(axis=0) / np.sqrt(max(len(sample) - 1, 1))
        if (alive := means > 0).any():
            marks.append(trained.markers(shown[alive], means[alive], errors[alive], size=3))
    note = _note(
        scene,
        f"{zero_share(learned)} of the values are zero.",
        f"The cutoff is {figure_text(learned.cutoff)}.",
    )
    return Chart(x, _value_axis(scene), _of_first(scene, marks), note=note)
