"""Figures as ordinary HoloViews objects, styled for both the Bokeh and the Matplotlib backend."""

from functools import cache
from typing import Any

import holoviews as hv
import numpy as np

from phasescope_app.charts.chart import Chart, ColourBar
from phasescope_app.charts.elements import Element, elements, fill_of
from phasescope_app.charts.ticks import ticks
from phasescope_app.export.figure import Figure, Plot, series_table
from phasescope_app.export.tables import joined, table_of

_MATPLOTLIB_MARKERS = {"circle": "o", "square": "s", "diamond": "D", "triangle": "^"}
_POINTS_PER_PIXEL = 0.75


@cache
def _load_backends() -> None:
    """In a notebook, this also sends BokehJS to the browser, from the installed files."""
    chosen = hv.Store.current_backend if hv.Store.loaded_backends() else "bokeh"
    hv.extension("bokeh", logo=False, inline=True)
    import holoviews.plotting.mpl  # noqa: F401  (unlike the extension, it leaves pyplot's backend alone)

    hv.Store.set_current_backend(chosen)


def overlay_of(figure: Figure) -> hv.Overlay | hv.Layout:
    """An overlay for a figure of one plot, and a layout of overlays for more."""
    _load_backends()
    if len(figure.plots) == 1:
        return _overlay(figure, figure.plots[0], width=480, height=340)
    overlays = [_overlay(figure, plot, width=280, height=210) for plot in figure.plots]
    layout = hv.Layout(overlays).cols(figure.columns).opts(shared_axes=False, backend="bokeh")
    return layout.opts(shared_axes=False, sublabel_format="", hspace=0.9, vspace=0.35, backend="matplotlib")


def _overlay(figure: Figure, plot: Plot, width: int, height: int) -> hv.Overlay:
    """One labelled element for each series. Decoration has no label."""
    chart = plot.still
    axes = zip(figure.column_names(chart), (chart.x, chart.y), strict=True)
    x, y = (hv.Dimension(name, label=axis.label) for name, axis in axes)
    drawn = []
    for element in elements((*chart.marks, *chart.cursor)):
        listed = element.labelled and any(mark in chart.legend for mark in element.marks)
        made = _make(element, chart, x, y).opts(show_legend=listed, backend="bokeh", **dict(element.style))
        drawn.append(made.opts(show_legend=listed, backend="matplotlib", **_matplotlib_style(element)))
    if chart.colour_bar:
        drawn.append(_colour_bar(chart.colour_bar, chart, x, y))
    if not drawn:  # HoloViews cannot render an overlay of nothing
        drawn.append(hv.Curve([], x, y))
    shared = {
        "logx": chart.x.log,
        "logy": chart.y.log,
        "xlim": (chart.x.low, chart.x.high),
        "ylim": (chart.y.low, chart.y.high),
        "title": plot.title,
        "xticks": list(ticks(chart.x).items()) if chart.x.named else None,
        "yticks": list(ticks(chart.y).items()) if chart.y.named else None,
        "legend_position": "bottom" if chart.colour_bar else "right",
    }
    overlay = hv.Overlay(drawn).opts(aspect=width / height, fig_inches=5, backend="matplotlib", **shared)
    return overlay.opts(frame_width=width, frame_height=height, shared_axes=False, backend="bokeh", **shared)


def _make(element: Element, chart: Chart, x: hv.Dimension, y: hv.Dimension) -> hv.Element:
    """A series holds its own numbers. Decoration is held near the plot, since it may reach to infinity."""
    kind, marks = element.kind, element.marks
    label = element.series if element.labelled else ""

    def near(xs: Any, ys: Any) -> dict[str, Any]:
        return {x.name: chart.x.drawable(xs), y.name: chart.y.drawable(ys)}

    if kind is hv.Labels:
        return kind([(mark.x, mark.y, mark.text) for mark in marks], [x, y], "text")
    if kind is hv.Polygons:
        shapes = [near(*mark.outline()) | {"color": fill_of(mark)} for mark in marks]
        return kind(shapes, [x, y], "color", label=label)
    gap = [] if kind is hv.Scatter else [table_of({x.name: [np.nan], y.name: [np.nan]})]
    tables = [
        series_table(mark, x.name, y.name) if label else table_of(near(mark.x, mark.y)) for mark in marks
    ]
    data = joined([part for table in tables for part in (*gap, table)][len(gap) :])
    data.pop("series", None)
    if kind is hv.Area:
        floor = np.full(len(data[x.name]), marks[0].floor)
        data = {"floor": floor} | data | {y.name: np.maximum(data[y.name], floor)}
    return kind(data, x, [y, *(name for name in data if name not in (x.name, y.name))], label=label)


def _matplotlib_style(element: Element) -> dict[str, Any]:
    """An element's style under Matplotlib's names, and in its units."""
    style = dict(element.style)
    match element.kind:
        case hv.Curve:
            width = style["line_width"]
            dashes = (
                (0, tuple(length / width for length in style["line_dash"])) if style["line_dash"] else "-"
            )
            line = {"linewidth": width * _POINTS_PER_PIXEL, "linestyle": dashes}
            return {"color": style["color"], "alpha": style["alpha"], **line}
        case hv.Scatter:
            shape = {
                "marker": _MATPLOTLIB_MARKERS[style["marker"]],
                "s": (style["size"] * _POINTS_PER_PIXEL) ** 2,
            }
            colours = {"edgecolors": style["line_color"], "facecolors": style["fill_color"]}
            return {"alpha": style["alpha"], "linewidth": 1, **shape, **colours}
        case hv.Area:
            return {"facecolor": style["color"], "alpha": style["fill_alpha"], "linewidth": 0}
        case hv.Polygons:
            return {"facecolor": "color", "linewidth": 0}
    return {
        "color": style["text_color"],
        "horizontalalignment": style["text_align"],
        "size": float(style["text_font_size"].removesuffix("px")) * _POINTS_PER_PIXEL,
        "weight": style["text_font_style"],
        "rotation": style["angle"],
    }


def _colour_bar(bar: ColourBar, chart: Chart, x: hv.Dimension, y: hv.Dimension) -> hv.Points:
    """HoloViews draws a colour bar only for an element, so two points of no size carry it."""
    count = len(bar.colours)
    points = hv.Points([(chart.x.low, chart.y.low, band) for band in (0, count)], [x, y], "band")
    options = {
        "color": "band",
        "cmap": list(bar.colours),
        "clim": (0, count),
        "colorbar": True,
        "clabel": bar.label,
        "show_legend": False,
    }
    edges = [(at, text) for at, text in enumerate(bar.edges) if text]
    points = points.opts(s=0, cbar_ticks=edges, backend="matplotlib", **options)
    return points.opts(size=0, alpha=0, cticks=edges, backend="bokeh", **options)
