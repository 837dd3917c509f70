"""A grid of values as filled contours, which stay sharp at any size and in any format."""

import math
from typing import Any

import contourpy
import numpy as np
from bokeh.palettes import BuRd, Iridescent, interp_palette
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter

from phasescope.settings import Floats
from phasescope_app.charts.chart import Area, Axis, ColourBar
from phasescope_app.charts.ticks import figure_text

# The dark ends are left out, so that black lines and labels can be read on top.
SEQUENTIAL = Iridescent[23][:19]
DIVERGING = BuRd[9][1:-1]
_BAR_LETTERS = 26  # how many letters fit along a colour bar


def contour_map(
    x: Axis,
    y: Axis,
    grid: Floats,
    levels: NDArray[np.floating],
    label: str,
    palette: tuple[str, ...] = SEQUENTIAL,
    every: int = 0,
    nodes: tuple[Floats, Floats] | None = None,
) -> tuple[list[Area], ColourBar]:
    """Bands between `levels` of `grid[row, column]`, whose `nodes` by default lie evenly along both axes.

    The first and last bands also hold the values beyond the levels, which the colour bar marks with ≤ and ≥.
    It names at most one level in `every`, or else five in all. Positive levels are on a log scale.
    """
    scale = np.log if levels[0] > 0 else np.positive
    heights = scale(levels)
    beyond = heights[-1] - heights[0]
    with np.errstate(divide="ignore"):
        surface = np.clip(scale(grid), heights[0] - beyond, heights[-1] + beyond)
    contours = _contours(surface, x, y, nodes)
    colours = tuple(interp_palette(palette, len(levels) - 1))
    # Each band is painted over all of the one below it, which leaves no seam between them.
    bands = zip([-np.inf, *heights[1:-1]], colours, strict=True)
    areas = [Area(*_above(contours, height, x, y), colour) for height, colour in bands]
    areas = [area for area in areas if np.size(area.x)]
    texts = [figure_text(level, 2 if heights[-1] - heights[0] > 0.5 else 3) for level in levels]
    texts[0] = "≤ " * bool(np.any(grid < levels[0])) + texts[0]
    texts[-1] = "≥ " * bool(np.any(grid > levels[-1])) + texts[-1]
    return areas, ColourBar(label, colours, _legible(texts, every or max(1, len(colours) // 4)))


def outline_of(inside: NDArray[np.bool_], x: Axis, y: Axis) -> tuple[Floats, Floats]:
    """The outline of the nodes that are `inside`, without the steps of the grid. There must be some."""
    smooth = 0.1 * inside + 0.9 * gaussian_filter(inside.astype(float), 0.8, mode="nearest")
    return _above(_contours(smooth, x, y), min(0.5, 0.99 * smooth.max()), x, y)


def _contours(surface: Floats, x: Axis, y: Axis, nodes: tuple[Floats, Floats] | None = None) -> Any:
    across, up = nodes or (x.nodes(surface.shape[1]), y.nodes(surface.shape[0]))
    return contourpy.contour_generator(
        x.fractions(across), y.fractions(up), surface, fill_type="ChunkCombinedOffset"
    )


def _above(contours: Any, height: float, x: Axis, y: Axis) -> tuple[Floats, Floats]:
    """The x and y of one outline around all that is above a height. They are empty if nothing is."""
    (points,), (offsets,) = contours.filled(height, np.inf)
    if points is None:
        return np.zeros(0), np.zeros(0)
    # A return to the start after each ring joins islands and holes by bridges of no width.
    outline = np.insert(points, offsets[1:].astype(int), points[0], axis=0)
    return x.at(outline[:, 0]), y.at(outline[:, 1])


def risk_levels(risk: Floats, *, whole_decades: bool = True) -> tuple[Floats, int]:
    """Levels for a map of risks, and which of them to name. A map within one decade has its own range."""
    exponents = np.log10(risk[np.isfinite(risk) & (risk > 0)])
    low, high = (exponents.min(), exponents.max()) if exponents.size else (-1.0, 0.0)
    if high - low < 1 or not whole_decades:
        return np.logspace(max(low, high - 16), max(high, low + 0.01), 17), 4
    top = math.ceil(high)
    decades = min(top - math.floor(low), 16)
    shades = 24 // decades
    return np.logspace(top - decades, top, decades * shades + 1), shades * math.ceil(decades / 4)


def _legible(texts: list[str], every: int) -> tuple[str, ...]:
    """Both ends of a colour bar, and one text in `every` between them as far as there is room."""
    last = len(texts) - 1

    def apart(first: int, second: int) -> bool:
        room = _BAR_LETTERS * (second - first) / last
        return texts[first] != texts[second] and room >= 1 + (len(texts[first]) + len(texts[second])) / 2

    shown = [0]
    for index in range(every, last, every):
        if apart(shown[-1], index) and apart(index, last):
            shown.append(index)
    return tuple(text if index in (*shown, last) else "" for index, text in enumerate(texts))


def simplified(outline: Floats, x: Axis, y: Axis) -> Floats:
    """An outline on log axes, without the vertices that bend it by less than half a pixel or so."""
    places = np.log(outline) / np.log([x.high / x.low, y.high / y.low]) @ [1, 1j]
    left = np.arange(len(outline))
    for _ in range(5):  # each pass looks at every other vertex, between two that stay
        before, here, after = places[left[:-2:2]], places[left[1:-1:2]], places[left[2::2]]
        chord, arm = after - before, here - before
        along = np.clip((arm * chord.conj()).real / (np.abs(chord) ** 2 + 1e-30), 0, 1)
        left = np.delete(left, 2 * np.flatnonzero(np.abs(arm - along * chord) < 7e-4) + 1)
    return outline[left]
