"""One plot of the page: its heading, its Bokeh figure with the tools, and its caption."""

from typing import Any

import panel as pn
from bokeh import models
from bokeh.models.renderers.glyph_renderer import GlyphRenderer
from bokeh.models.ui.panes import Pane

from phasescope_app.charts.live import LivePlot
from phasescope_app.charts.markup import typeset
from phasescope_app.dashboard.components import box, menu, report_js, restyle, reveal, text, update
from phasescope_app.dashboard.controls import Controls, Post
from phasescope_app.dashboard.frames import Frame
from phasescope_app.page import View
from phasescope_app.templates import web_file

_GIF = {"gif": "Download GIF"}
_EXPORTS = {
    **{form: f"Download {form.upper()}" for form in ("csv", "svg", "pdf", "png")},
    "python": "Copy as Python",
    "command": "Copy as command",
}
_STALE = "The server is busy, so this plot waits until you let go."
_FAR = 1e30
_EVENTS = ("tap", "doubletap", "pan", "panend", "mousemove", "rangesupdate", "reset")


class PlotCard:
    """`layout` is what the page shows."""

    def __init__(self, view: View, frame: Frame, controls: Controls, post: Post) -> None:
        chart, values = frame.charts[view.name], frame.values
        self._view = view
        self.plot = LivePlot(chart, view.name)
        self._enlarge = models.CustomAction(
            callback=report_js(self.plot.figure, kind="enlarge", name=view.name)
        )
        self._tip = _add_tools(self.plot.figure, self._enlarge, view)
        self._caption = text("caption")
        options = [controls.make(option, compact=True) for option in view.options]
        self._export = menu(
            "export",
            "Export",
            _EXPORTS | (_GIF if view.plays else {}),
            lambda form: post("export", name=view.name, form=form),
        )
        title = text("title", f"<h2>{typeset(view.title)}</h2>")
        heading = box("heading", title, *options, self._export, sheet="card")
        pane = pn.pane.Bokeh(_set_apart(self.plot.figure), margin=0)
        self.layout = box(f"card plot-{view.name}", heading, pane, self._caption, sheet="card")
        self.plot.show(chart, values["theme"], values["present"])  # it is cheaper before it is in a document

    def draw(self, frame: Frame, zoomed: bool) -> None:
        """`zoomed` says that a tool has moved the axes, perhaps to where the chart cannot follow."""
        if chart := frame.charts.get(self._view.name):
            self.plot.prepare(chart, frame.values["theme"], frame.values["present"])
            if zoomed:
                self.plot.show_axes(force=True)

    def show(self, frame: Frame) -> None:
        """All but the chart itself."""
        name, values = self._view.name, frame.values
        chart = frame.charts.get(name)
        reveal(self.layout, chart is not None)
        if chart is None:
            return
        self.plot.make_room(values["present"])
        enlarged = values["enlarged"] != "none" and len(frame.charts) == 1
        self._enlarge.update(
            icon="minimize" if enlarged else "maximize", description="Shrink" if enlarged else "Enlarge"
        )
        stale = name in frame.stale
        update(self._caption, object=_STALE if stale else typeset(chart.caption))
        place = list(frame.charts).index(name)
        alone = place % 2 == 0 and place == len(frame.charts) - 1  # in its row of two
        styles = {"order": str(place), "grid-column": "1 / -1" if alone else "auto"}
        restyle(self.layout, styles | {"--figure-opacity": "0.3" if stale else "1"})
        reveal(self._export, not values["present"])

    def show_tip(self, tip: str) -> None:
        self._tip.data_source.data = {"text": [tip]}


def _set_apart(figure: Any) -> Any:
    """The figure as a layout of its own, in boxes that take no room.

    Otherwise Bokeh lays out the page and every plot again whenever an axis of one of them changes its size.
    """
    unseen: dict[str, Any] = {"styles": {"display": "contents"}, "syncable": False}
    inner = Pane(elements=[figure], stylesheets=[web_file("card.css")], **unseen)
    return models.Column(children=[inner], **unseen)


def _add_tools(figure: Any, enlarge: Any, view: View) -> Any:
    """Returns the unseen rectangle over the whole frame, whose text the hover tool shows.

    No tool is active at first, so that a drag moves the point and a finger scrolls the page.
    """
    left, bottom = (1 / _FAR if log else -_FAR for log in view.log)
    tip = GlyphRenderer(
        glyph=models.Quad(left=left, right=_FAR, bottom=bottom, top=_FAR, fill_color=None, line_color=None),
        data_source=models.ColumnDataSource({"text": [""]}, syncable=False),
        level="overlay",
    )
    hover = models.HoverTool(
        renderers=[tip],
        tooltips='<div style="white-space: pre">@text</div>',
        point_policy="follow_mouse",
        attachment="horizontal",
        show_arrow=False,
        visible=False,
    )
    tools = [
        models.BoxZoomTool(description="Zoom to a box"),
        models.WheelZoomTool(description="Zoom with the wheel"),
        models.PanTool(description="Pan"),
        models.ResetTool(description="Show the whole plot"),
        enlarge,
        hover,
    ]
    toolbar = models.Toolbar(
        tools=tools, logo=None, active_drag=None, active_scroll=None, stylesheets=[web_file("toolbar.css")]
    )
    figure.update(toolbar=toolbar, toolbar_location="right", renderers=[tip], reset_policy="event_only")
    figure.css_classes = ["figure", "phasescope-figure"]
    forward = report_js(figure, kind="plot", moves=bool(view.moves))
    for event in _EVENTS:
        figure.js_on_event(event, forward)
    return tip
