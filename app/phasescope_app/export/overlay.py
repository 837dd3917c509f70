"""Figures as ordinary HoloViews objects."""

from dataclasses import replace
from functools import cache
from itertools import groupby
from operator import attrgetter
from typing import Any

import holoviews as hv
import numpy as np

from phasescope_app.charts.chart import Area, Chart, Label, Line, Mark, Points
from phasescope_app.charts.palette import resolve
from phasescope_app.export.figure import Figure, Plot, series_table
from phasescope_app.export.tables import Table, joined, table_of

_ORDER = (Area, Line, Points, Label)


@cache
def _load_extension() -> None:
    """In a notebook, this also sends BokehJS to the browser, from the installed files."""
    chosen = hv.Store.current_backend if hv.Store.loaded_backends() else "bokeh"
    hv.extension("bokeh", logo=False, inline=True)
    hv.Store.set_current_backend(chosen)


def holoviews_object(figure: Figure) -> hv.Overlay | hv.Layout:
    """An overlay for a figure of one plot, and a layout of overlays for more."""
    _load_extension()
    if len(figure.plots) == 1:
        return _overlay(figure, figure.plots[0], width=480, height=340)
    overlays = [_overlay(figure, plot, width=280, height=210) for plot in figure.plots]
    return hv.Layout(overlays).cols(figure.columns).opts(shared_axes=False, backend="bokeh")


def _overlay(figure: Figure, plot: Plot, width: int, height: int) -> hv.Overlay:
    """One labelled element for each series. Decoration has no label."""
    chart = plot.still
    names = figure.column_names(chart)
    x, y = (
        hv.Dimension(name, label=axis.label) for name, axis in zip(names, (chart.x, chart.y), strict=True)
    )
    marks = [*chart.marks, *chart.cursor]
    marks += [bars for mark in marks if isinstance(mark, Points) and (bars := mark.bars())]
    series: dict[tuple[type, str | int], list[Any]] = {}
    for kind in _ORDER:
        of_kind = (mark for mark in marks if isinstance(mark, kind))
        for number, (name, run) in enumerate(groupby(of_kind, lambda mark: getattr(mark, "name", ""))):
            series.setdefault((kind, name or number), []).extend(run)
    elements = []
    for (_, name), group in series.items():
        elements += [_series(group, x, y)] if isinstance(name, str) else _decoration(group, chart, x, y)
    return hv.Overlay(elements).opts(
        title=plot.title,
        logx=chart.x.log,
        logy=chart.y.log,
        xlim=(chart.x.low, chart.x.high),
        ylim=(chart.y.low, chart.y.high),
        xticks=list(chart.x.named) or None,
        yticks=list(chart.y.named) or None,
        frame_width=width,
        frame_height=height,
        legend_position="bottom" if chart.colour_bar else "right",
        shared_axes=False,
        backend="bokeh",
    )


def _series(marks: list[Mark], x: hv.Dimension, y: hv.Dimension) -> hv.Element:
    """The marks of one name, with a gap between the pieces of a line."""
    first = marks[0]
    gap = [] if isinstance(first, Points) else [table_of({x.name: [np.nan], y.name: [np.nan]})]
    pieces: list[Table] = [part for mark in marks for part in (*gap, series_table(mark, x.name, y.name))]
    data = joined(pieces[len(gap) :])
    del data["series"]
    values = [y, *(name for name in data if name not in (x.name, y.name))]
    look = {"color": resolve(first.colour), "alpha": first.alpha, "show_legend": first.listed}
    if isinstance(first, Line):
        curve = hv.Curve(data, x, values, label=first.name)
        return curve.opts(line_dash=first.dash, line_width=first.width, backend="bokeh", **look)
    if isinstance(first, Points):
        return _scatter(first, hv.Scatter(data, x, values, label=first.name)).opts(backend="bokeh", **look)
    assert isinstance(first, Area)
    if first.floor is None:
        area = hv.Polygons([np.column_stack(mark.outline()) for mark in marks], [x, y], label=first.name)  # type: ignore[attr-defined]
    else:
        data |= {
            y.name: np.maximum(data[y.name], first.floor),
            "floor": np.full(len(data[x.name]), first.floor),
        }
        area = hv.Area(data, x, [y, "floor", *values[1:]], label=first.name)
    return area.opts(line_alpha=0, backend="bokeh", **look)


def _scatter(mark: Points, element: hv.Scatter) -> hv.Scatter:
    fill = resolve(mark.fill or mark.colour)
    return element.opts(marker=mark.marker, size=mark.size, fill_color=fill, backend="bokeh")


def _decoration(marks: list[Any], chart: Chart, x: hv.Dimension, y: hv.Dimension) -> list[hv.Element]:
    """Marks of one kind, in as few elements as their looks allow, since each element is slow to draw."""

    def shape(xs: Any, ys: Any, **look: Any) -> dict[str, Any]:
        return {x.name: chart.x.drawable(xs), y.name: chart.y.drawable(ys), **look}

    common = {"show_legend": False, "backend": "bokeh"}
    if isinstance(marks[0], Area):
        bands = list(chart.colour_bar.colours) if chart.colour_bar else []
        colours = bands or list(dict.fromkeys(mark.colour for mark in marks))
        mapped = [mark for mark in marks if mark.colour in colours]
        shapes = [
            shape(*mark.outline(), band=colours.index(mark.colour) + 0.5, opacity=mark.alpha)
            for mark in mapped
        ]
        look: dict[str, Any] = {
            "color": "band",
            "cmap": list(map(resolve, colours)),
            "clim": (0, len(colours)),
        }
        if chart.colour_bar:
            edges = [(at, text) for at, text in enumerate(chart.colour_bar.edges) if text]
            look |= {"colorbar": True, "clabel": chart.colour_bar.label, "cticks": edges}
        polygons = hv.Polygons(shapes, [x, y], ["band", "opacity"])
        others = [mark for mark in marks if mark.colour not in colours]
        rest = _decoration(others, replace(chart, colour_bar=None), x, y) if others else []
        return [polygons.opts(fill_alpha="opacity", line_alpha=0, **look, **common), *rest]
    if isinstance(marks[0], Line):
        return [
            hv.Path([shape(mark.x, mark.y) for mark in run], [x, y]).opts(
                color=resolve(colour), alpha=alpha, line_dash=dash, line_width=width, **common
            )
            for (colour, alpha, dash, width), run in groupby(
                marks, attrgetter("colour", "alpha", "dash", "width")
            )
        ]
    if isinstance(marks[0], Points):
        return [
            _scatter(mark, hv.Scatter(shape(mark.x, mark.y), x, y)).opts(color=resolve(mark.colour), **common)
            for mark in marks
        ]
    looks = groupby(marks, attrgetter("colour", "align", "size", "angle", "bold"))
    return [
        hv.Labels([(mark.x, mark.y, mark.text) for mark in run], [x, y], "text").opts(
            text_color=resolve(colour),
            text_align=align,
            text_font_size=f"{size}px",
            text_font_style="bold" if bold else "normal",
            angle=angle,
            **common,
        )
        for (colour, align, size, angle, bold), run in looks
    ]
