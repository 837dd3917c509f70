"""A chart's marks as the columns of the few glyph layers that every live plot has."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from phasescope_app.charts.chart import Area, Axis, Chart, Label, Line, Mark, Points
from phasescope_app.charts.palette import resolve

Layer = dict[str, Any]

DASHES = {"solid": [], "dashed": [6, 4], "dotted": [2, 3], "dashdot": [7, 3, 2, 3]}

COLUMNS = {
    "areas": ("xs", "ys", "name", "fill_color", "fill_alpha"),
    "lines": ("xs", "ys", "name", "line_color", "line_alpha", "line_width", "line_dash"),
    "points": ("x", "y", "name", "line_color", "fill_color", "line_alpha", "fill_alpha", "size", "marker"),
    "labels": ("x", "y", "text", "text_color", "text_align", "text_font_size", "text_font_style", "angle"),
}


def mark_layers(chart: Chart, theme: str, presenting: bool = False) -> dict[str, Layer]:
    return _layers(chart, chart.marks, theme, presenting)


def cursor_layers(chart: Chart, theme: str) -> dict[str, Layer]:
    layers = _layers(chart, chart.cursor, theme)
    return {"cursor_lines": layers["lines"], "cursor_points": layers["points"]}


def _layers(
    chart: Chart, marks: Iterable[Mark | Label], theme: str, presenting: bool = False
) -> dict[str, Layer]:
    rows: dict[str, list[tuple[Any, ...]]] = {kind: [] for kind in COLUMNS}
    type_scale = 1.55 if presenting else 1.18

    def place(x: ArrayLike, y: ArrayLike) -> tuple[NDArray[np.floating], NDArray[np.floating]]:
        return _drawable(x, chart.x), _drawable(y, chart.y)

    for mark in marks:
        colour = resolve(mark.colour, theme)
        line = mark.bars() if isinstance(mark, Points) else mark
        if isinstance(line, Line):
            style = (colour, line.alpha, line.width, DASHES[line.dash])
            rows["lines"].append((*place(line.x, line.y), line.name, *style))
        if isinstance(mark, Area):
            rows["areas"].append((*place(*mark.outline()), mark.name, colour, mark.alpha))
        elif isinstance(mark, Points):
            fill = resolve(mark.fill or mark.colour, theme)
            look = (mark.name, colour, fill, mark.alpha, mark.alpha, mark.size)
            xs, ys = place(mark.x, mark.y)
            rows["points"] += [(x, y, *look, mark.marker) for x, y in zip(xs, ys, strict=True)]
        elif isinstance(mark, Label):
            font = (f"{mark.size * type_scale:.3g}px", "bold" if mark.bold else "normal")
            rows["labels"].append(
                (mark.x, mark.y, mark.text, colour, mark.align, *font, math.radians(mark.angle))
            )
    return {
        kind: {name: [row[index] for row in rows[kind]] for index, name in enumerate(names)}
        for kind, names in COLUMNS.items()
    }


def _drawable(values: ArrayLike, axis: Axis) -> NDArray[np.floating]:
    """Single precision where it will do, with zero on a log axis and infinity moved to beyond the plot."""
    clipped = axis.drawable(values)
    single = 1e-15 < abs(axis.high) < 1e15 and axis.high - axis.low > 1e-3 * abs(axis.high)
    return clipped.astype(np.float32) if single else clipped
