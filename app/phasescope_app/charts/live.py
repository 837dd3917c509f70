"""A Bokeh figure that shows one chart after another, quickly enough to follow a slider.

From one chart to the next, mostly just its sources, ranges and labels change.
"""

from dataclasses import dataclass, field, replace
from typing import Any

from bokeh.core.properties import value
from bokeh.models import (
    AllIndices,
    CDSView,
    ColumnDataSource,
    CustomJS,
    FixedTicker,
    LinearAxis,
    LinearColorMapper,
    LinearScale,
    LogAxis,
    LogScale,
    NoOverlap,
    Plot,
    Range1d,
    Selection,
    UnionRenderers,
)
from bokeh.models.annotations.legends import ColorBar, Legend, LegendItem
from bokeh.models.renderers.glyph_renderer import GlyphRenderer

from phasescope_app.charts.chart import Area, Axis, Chart, ColourBar
from phasescope_app.charts.columns import columns, same_points
from phasescope_app.charts.elements import KINDS, Element, elements
from phasescope_app.charts.glyphs import FONT, Properties, differences, glyph_of, new_glyph
from phasescope_app.charts.palette import resolve
from phasescope_app.charts.ticks import ticks
from phasescope_app.templates import web_file

TYPE_SCALE, _LARGE_TYPE_SCALE = 1.18, 1.55  # of the labels, which are sized for print

# Bokeh draws the whole legend again whenever the data of one of its renderers change, which would double the
# time of a frame. So each entry has a renderer of its own, a key with no points, and the series follow it.
_KEYS = "underlay"
_FOLLOW_KEY = """
const [key] = cb_obj.item.renderers
for (const other of figure.renderers) if (other != key && other.name == key.name) other.visible = !key.visible
"""


@dataclass
class _Slot:
    """A renderer, with its `item` if it is a key. Adding one is slow, so it is emptied and used again.

    The other fields repeat what it was last given, because Bokeh's properties are slow to read.
    """

    renderer: Any
    properties: Properties
    item: Any = None
    element: Element | None = None
    data: dict[str, Any] = field(default_factory=dict)


class LivePlot:
    """`figure` is the Bokeh figure, which starts with the axes of `chart` and nothing on them."""

    def __init__(self, chart: Chart, name: str = "") -> None:
        self._legend = Legend(
            location="top_left",
            orientation="horizontal",
            click_policy="hide",
            label_text_font=FONT,
            background_fill_color=None,
            border_line_color=None,
            glyph_height=13,
            label_height=13,
            label_width=0,
            label_standoff=3,
            margin=0,
            stylesheets=[web_file("legend.css")],
        )
        x, y = chart.x, chart.y
        self._axes = _axis(x), _axis(y)
        self.figure: Any = Plot(
            name=name,
            x_range=Range1d(start=x.low, end=x.high),
            y_range=Range1d(start=y.low, end=y.high),
            x_scale=LogScale() if x.log else LinearScale(),
            y_scale=LogScale() if y.log else LinearScale(),
            below=[self._axes[0]],
            left=[self._axes[1]],
            above=[self._legend],
            title=None,
            toolbar_location=None,
            width=None,
            height=None,
            width_policy="max",
            height_policy="max",
            frame_align=False,
            lod_threshold=None,
            border_fill_color=None,
            min_border=2,
            min_border_left=62,
            min_border_right=14,
            stylesheets=[web_file("figure.css")],
        )
        follow = CustomJS(args={"figure": self.figure}, code=_FOLLOW_KEY)
        self._legend.js_on_event("legend_item_click", follow)
        _one_way(self.figure)
        self._slots: dict[tuple[str, type], list[_Slot]] = {
            (level, kind): [] for level in (_KEYS, "glyph", "overlay") for kind in KINDS
        }
        self._attached = 0
        # Each model costs the server time, so all the renderers share these.
        self._selected, self._policy, self._every_row = Selection(), UnionRenderers(), AllIndices()
        self._bar: Any = None
        self._listed: list[Element] = []
        self._entries: list[tuple[Element, str]] = []
        self._ticks: list[tuple[str, dict[float, str]] | None] = [None, None]
        self._hidden: set[str] = set()
        self._chart: Chart | None = None
        self._theme: tuple[str, bool] | None = None

    def show(self, chart: Chart, theme: str = "light", large: bool = False) -> None:
        """Draw a chart, changing no more than differs from the last one. `large` type is for a projector."""
        self.prepare(chart, theme, large)
        self.attach()

    def prepare(self, chart: Chart, theme: str, large: bool) -> None:
        """All of `show`, except that new renderers wait for `attach`."""
        last = self._chart if self._theme == (theme, large) else None
        self._chart, self._theme = chart, (theme, large)
        if last is None or last.colour_bar != chart.colour_bar:
            self._show_colour_bar(chart.colour_bar)
            self._show_theme(theme, large)
        moved = last is None or (last.x, last.y) != (chart.x, chart.y)
        if moved:
            self.show_axes()
        if moved or last is None or last.marks is not chart.marks:
            self._fill(
                "glyph",
                elements(chart.marks, theme, _LARGE_TYPE_SCALE if large else TYPE_SCALE),
                chart,
                theme,
            )
        # The overlay level has a canvas of its own, so moving the current point repaints nothing else.
        # Bokeh does not clip that level to the frame.
        cursor = [mark.cut(chart.x, chart.y) for mark in chart.cursor]
        self._fill("overlay", elements(cursor, theme), chart, theme)
        self._show_legend(chart, theme)

    def make_room(self, large: bool) -> None:
        """Leave room for most ticks' labels, so that the frame stays still as they change."""
        self.figure.min_border_left = 92 if large else 62

    def show_axes(self, force: bool = False) -> None:
        """Put the axes where the chart has them; with `force`, also if a tool has moved them."""
        assert self._chart
        ranges = self.figure.x_range, self.figure.y_range
        for side, (axis, span) in enumerate(zip((self._chart.x, self._chart.y), ranges, strict=True)):
            if force:
                span.update(start=axis.high, end=axis.low)  # so that both ends are sent again
            span.update(start=axis.low, end=axis.high)
            labels = ticks(axis)
            if self._ticks[side] != (axis.label, labels):
                self._ticks[side] = axis.label, labels
                self._axes[side].ticker.ticks = list(labels)
                self._axes[side].update(axis_label=axis.label, major_label_overrides=labels)

    def _renderer(self, glyph: Any, level: Any) -> Any:
        source = ColumnDataSource(selected=self._selected, selection_policy=self._policy, syncable=False)
        unselected: dict[str, Any] = dict.fromkeys(("selection_glyph", "nonselection_glyph", "muted_glyph"))
        view = CDSView(filter=self._every_row)
        return GlyphRenderer(glyph=glyph, data_source=source, view=view, level=level, **unselected)

    @property
    def has_new_renderers(self) -> bool:
        return sum(map(len, self._slots.values())) > self._attached

    def attach(self) -> None:
        """Hand the figure its new renderers."""
        if self.has_new_renderers:
            ours = [slot.renderer for slots in self._slots.values() for slot in slots]
            self._attached = len(ours)
            self.figure.renderers = [*ours, *(each for each in self.figure.renderers if each not in ours)]
            self._legend.items = [key.item for key in self._keys()]

    def _keys(self) -> list[_Slot]:
        return [slot for kind in KINDS for slot in self._slots[_KEYS, kind]]

    def _fill(self, level: str, wanted: list[Element], chart: Chart, theme: str) -> None:
        for kind in KINDS:
            slots, own = self._slots[level, kind], [element for element in wanted if element.kind is kind]
            for number, element in enumerate(own):
                properties = glyph_of(kind, element.style)[1]
                if number == len(slots):
                    slots.append(_Slot(self._renderer(new_glyph(element), level), properties))
                slot = slots[number]
                if slot.properties is not properties:
                    slot.renderer.glyph.update(**differences(slot.properties, properties))
                if slot.element is None or slot.element.series != element.series:
                    slot.renderer.update(name=element.series, visible=True)
                data = columns(element, chart, theme)
                if not same_points(slot.data, data):
                    slot.renderer.data_source.data = data
                slot.element, slot.properties, slot.data = element, properties, data
            for slot in slots[len(own) :]:
                if slot.element:
                    slot.element, slot.data = None, {name: [] for name in slot.data}
                    slot.renderer.data_source.data = slot.data

    def _show_legend(self, chart: Chart, theme: str) -> None:
        was_hiding = bool(self._hidden)
        for key in self._keys():  # a series stays hidden by its name, whichever renderer draws it next
            if key.element and _key_of(key.element) in self._entries:
                (self._hidden.discard if key.renderer.visible else self._hidden.add)(key.element.series)
        wanted = [element for element in elements(chart.legend, theme) if element.labelled]
        entries = list(map(_key_of, wanted))
        if entries != self._entries or was_hiding or self._hidden:
            self._entries = entries
            self._show_entries(wanted, chart, theme)
        # Lines that ignore the theme are drawn on a map's light colours, so their keys get such a ground too.
        on_map = theme == "dark" and any(
            resolve(mark.colour) == resolve(mark.colour, theme) and not isinstance(mark, Area)
            for mark in chart.legend
        )
        self._legend.css_classes = ["on-map"] * on_map

    def _show_entries(self, wanted: list[Element], chart: Chart, theme: str) -> None:
        wanted = [replace(element, marks=[replace(element.marks[0], x=[], y=[])]) for element in wanted]
        if not set(self._entries) <= set(map(_key_of, self._listed)):
            # Entries come and go during a drag. Those that have gone keep their keys, since they may be back.
            styles = {element.style for element in wanted}
            gone = [element for element in self._listed if element.style not in styles]
            self._listed = [*wanted, *gone[:4]]
            self._fill(_KEYS, self._listed, chart, theme)
            for key in self._keys():
                key.item = key.item or LegendItem(renderers=[key.renderer], syncable=False)
                key.item.label = value(key.renderer.name)
        for key in self._keys():
            key.item.visible = key.element in wanted
        hidden = self._hidden & {element.series for element in wanted}
        for slots in self._slots.values():
            for slot in slots:
                if slot.renderer.visible == (slot.renderer.name in hidden):
                    slot.renderer.visible = not slot.renderer.visible

    def _show_colour_bar(self, bar: ColourBar | None) -> None:
        if bar is not None:
            if self._bar is None:
                self._bar = ColorBar(
                    color_mapper=LinearColorMapper(palette=list(bar.colours), low=0),
                    ticker=FixedTicker(),
                    width=9,
                    padding=4,
                    label_standoff=4,
                    title_standoff=3,
                    major_tick_line_color=None,
                    background_fill_color=None,
                    major_label_text_font=FONT,
                    title_text_font=FONT,
                    title_text_font_style="normal",
                )
                self.figure.add_layout(_one_way(self._bar), "right")
            labels = {at: text for at, text in enumerate(bar.edges) if text}
            self._bar.color_mapper.update(palette=list(bar.colours), high=len(bar.colours))
            self._bar.ticker.ticks = list(labels)
            self._bar.update(title=bar.label, major_label_overrides=labels)
        if self._bar is not None:
            self._bar.visible = bar is not None

    def _show_theme(self, theme: str, large: bool) -> None:
        ink, muted = resolve("ink", theme), resolve("muted", theme)
        small, normal = ("17px", "19px") if large else ("11px", "12px")
        numbers = {"major_label_text_color": ink, "major_label_text_font_size": small}
        for axis in self._axes:
            axis.update(axis_label_text_color=ink, axis_label_text_font_size=normal, **numbers)
            axis.major_tick_line_color = muted
        if self._bar is not None:
            self._bar.update(title_text_color=ink, title_text_font_size=small, **numbers)
        paper = resolve("paper", theme)
        self._legend.update(label_text_color=muted, label_text_font_size=small, inactive_fill_color=paper)
        self.figure.update(outline_line_color=muted, background_fill_color=paper)


def _axis(axis: Axis) -> Any:
    kind: Any = LogAxis if axis.log else LinearAxis
    return kind(
        ticker=FixedTicker(),
        major_tick_in=0,
        major_tick_out=4,
        major_label_standoff=3,
        major_label_policy=NoOverlap(min_distance=3),
        major_label_text_font=FONT,
        axis_label_text_font=FONT,
        axis_label_text_font_style="normal",
        axis_label_standoff=3,
        axis_line_color=None,
    )


def _one_way(model: Any) -> Any:
    """Keep the browser from sending a model's changes back, or those of its parts.

    Python knows them all. In a notebook, Panel would echo each one, late and not always in a valid form.
    """
    for each in model.references():
        each.syncable = False
    return model


def _key_of(element: Element) -> tuple[Element, str]:
    """What an entry of the legend shows. A polygon's colour is not part of its style."""
    return element, element.marks[0].colour
