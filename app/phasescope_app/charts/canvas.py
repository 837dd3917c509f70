"""The live plot: declared in HoloViews, rendered once in each process, and then only given data.

A plot is a few empty glyph layers whose look comes from their columns (see `layers`). Plots are
not part of any visitor's Bokeh session, so opening a page builds no models on the server.
"""

from functools import cache
from typing import Any

import holoviews as hv
from bokeh.core.properties import value
from bokeh.embed import json_item
from bokeh.models import ColumnDataSource

from phasescope_app.charts.layers import COLUMNS

_LAYERS = ("areas", "lines", "points", "labels", "cursor_lines", "cursor_points")


@cache
def canvas(x_log: bool, y_log: bool) -> dict[str, Any]:
    """An empty plot with these scales, as Bokeh's embeddable JSON."""
    hv.renderer("bokeh")
    dots = [(1.0, 1.0), (2.0, 1.0), (2.0, 2.0)]
    elements = {
        "areas": hv.Polygons([dots]).opts(line_color=None, backend="bokeh"),
        "lines": hv.Path([dots]).opts(line_join="round", backend="bokeh"),
        "points": hv.Points(dots).opts(line_width=1.3, backend="bokeh"),
        "labels": hv.Labels([(1.0, 1.0, "")]).opts(text_font=value("system-ui"), backend="bokeh"),
    }
    overlay = hv.Overlay([elements[name.removeprefix("cursor_")].clone() for name in _LAYERS]).opts(
        logx=x_log,
        logy=y_log,
        border=2,  # Bokeh only half clears its outermost pixels, so marks there would leave trails
        responsive=True,
        toolbar=None,
        default_tools=[],
        show_legend=False,
        backend="bokeh",
    )
    figure = hv.render(overlay, backend="bokeh")
    for name, renderer in zip(_LAYERS, figure.renderers, strict=True):
        columns = COLUMNS[name.removeprefix("cursor_")]
        renderer.update(
            name=name,
            data_source=ColumnDataSource({column: [] for column in columns}),
            selection_glyph=None,
            nonselection_glyph=None,
            muted_glyph=None,
            # The overlay level has a canvas of its own, so moving the cursor repaints nothing else.
            level="overlay" if name.startswith("cursor_") else "glyph",
        )
        renderer.glyph.update(**{column: {"field": column} for column in columns if column != "name"})
    # The axes are HTML (see `caption`): Bokeh's own measure their labels at every paint, a third of its work.
    figure.update(
        tools=[],
        title=None,
        output_backend="canvas",
        sizing_mode="stretch_both",
        background_fill_color=None,
        border_fill_color=None,
        outline_line_color=None,
        left=[],
        below=[],
        center=[],
    )
    item: dict[str, Any] = dict(json_item(figure))
    item["doc"] = {key: item["doc"][key] for key in ("version", "title", "roots")}  # without unused models
    return item
