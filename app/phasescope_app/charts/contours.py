"""A grid of values as filled contours, which stay sharp at any size and in any format."""

from typing import Any

import contourpy
import numpy as np
from bokeh.palettes import BuRd, Iridescent, interp_palette
from numpy.typing import NDArray

from phasescope.settings import Floats
from phasescope_app.charts.chart import Area, Axis, ColourBar
from phasescope_app.charts.ticks import figure_text

# The dark ends are left out, so that black lines and labels can be read on top.
SEQUENTIAL = Iridescent[23][:19]
DIVERGING = BuRd[9][1:-1]


def contour_map(
    x: Axis,
    y: Axis,
    grid: Floats,
    levels: NDArray[np.floating],
    label: str,
    palette: tuple[str, ...] = SEQUENTIAL,
    every: int = 0,
) -> tuple[list[Area], ColourBar]:
    """Bands between `levels` of `grid[row, column]`, whose nodes lie evenly along both axes, end to end.

    The first and last bands also hold the values beyond the levels. Levels that are all positive
    are taken to be on a log scale. The colour bar names one level in `every`, or else five in all.
    """
    scale = np.log if levels[0] > 0 else np.positive
    heights = scale(levels)
    beyond = heights[-1] - heights[0]
    with np.errstate(divide="ignore"):
        surface = np.clip(scale(grid), heights[0] - beyond, heights[-1] + beyond)
    rows, columns = grid.shape
    contours: Any = contourpy.contour_generator(
        np.linspace(0, 1, columns), np.linspace(0, 1, rows), surface, fill_type="ChunkCombinedOffset"
    )
    colours = tuple(interp_palette(palette, len(levels) - 1))
    areas = []
    # Each band is painted over all of the one below it, which leaves no seam between them.
    for height, colour in zip([-np.inf, *heights[1:-1]], colours, strict=True):
        (points,), (offsets,) = contours.filled(height, np.inf)
        if points is not None:
            # A return to the start after each ring joins islands and holes by bridges of no width.
            outline = np.insert(points, offsets[1:].astype(int), points[0], axis=0)
            areas.append(Area(x.at(outline[:, 0]), y.at(outline[:, 1]), colour))
    every = every or max(1, len(colours) // 4)
    edges = tuple("" if index % every else figure_text(level, 2) for index, level in enumerate(levels))
    return areas, ColourBar(label, colours, edges)


def simplified(outline: Floats, x: Axis, y: Axis) -> Floats:
    """An outline on log axes, without the vertices that bend it by less than half a pixel or so."""
    places = np.log(outline) / np.log([x.high / x.low, y.high / y.low]) @ [1, 1j]
    kept = np.arange(len(outline))
    for _ in range(5):  # each pass looks at every other vertex, between two that stay
        before, here, after = places[kept[:-2:2]], places[kept[1:-1:2]], places[kept[2::2]]
        chord, arm = after - before, here - before
        along = np.clip((arm * chord.conj()).real / (np.abs(chord) ** 2 + 1e-30), 0, 1)
        kept = np.delete(kept, 2 * np.flatnonzero(np.abs(arm - along * chord) < 7e-4) + 1)
    return outline[kept]
