"""A figure at each value of one setting, as a single HTML file that needs no server and no network."""

import base64
import gzip
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import orjson
from bokeh.core.serialization import Serializer
from bokeh.document import Document
from bokeh.document.events import ColumnDataChangedEvent, ModelChangedEvent
from bokeh.util.paths import static_path
from markupsafe import Markup

from phasescope.settings import Refusal, Setting
from phasescope_app.charts.live import LivePlot
from phasescope_app.charts.markup import typeset
from phasescope_app.export.figure import Figure
from phasescope_app.templates import TEMPLATES

MAX_FRAMES = 500


class _Pool:
    """Pieces of JSON by number, each kept once. Most of a plot stays the same from frame to frame."""

    def __init__(self) -> None:
        self.numbers: dict[bytes, int] = {}

    def add(self, piece: Any) -> int:
        return self.numbers.setdefault(orjson.dumps(piece, default=_base64), len(self.numbers))


def _base64(buffer: Any) -> str:
    return buffer.to_base64()


def slider_page(
    figure_at: Callable[[Any], Figure],
    setting: Setting,
    values: Sequence[Any],
    start: int = 0,
    progress: Callable[[int, int], object] = lambda done, total: None,
) -> str:
    """The page, whose slider steps through `figure_at(value)` and opens at `values[start]`."""
    if not 2 <= len(values) <= MAX_FRAMES:
        raise Refusal(f"a slider takes 2 to {MAX_FRAMES} values of {setting.name}; got {len(values)}")
    figures: list[Figure] = []
    for done, value in enumerate(values):
        progress(done, len(values))
        figures.append(figure_at(value))
        if [plot.view for plot in figures[-1].plots] != [plot.view for plot in figures[0].plots]:
            raise Refusal(f"{setting.name} changes the panels of this figure, so it cannot be swept")
    first, pool = figures[start], _Pool()
    one_scene = all(plot.scene is first.plots[0].scene and not plot.scenes for plot in first.plots)
    document, patches = _record(figures, pool)
    frames = []
    for figure, value, patch in zip(figures, values, patches, strict=True):
        html = {"summary": figure.page.summary(figure.plots[0].alone)} if one_scene else {}
        for number, plot in enumerate(figure.plots):
            html |= {f"title{number}": typeset(plot.title), f"caption{number}": typeset(plot.chart.caption)}
        texts = {name: pool.add(text) for name, text in html.items()}
        frames.append({"value": setting.text(value), "html": texts, "patch": patch})
    pieces = [orjson.Fragment(piece) for piece in pool.numbers]
    data = orjson.dumps({"document": document, "frames": frames, "pool": pieces}, default=_base64)
    return TEMPLATES.get_template("sweep.html").render(
        figure=first,
        setting=setting,
        start=start,
        last=len(values) - 1,
        fixed=_fixed(first, setting) if one_scene else "",
        data=base64.b64encode(gzip.compress(data, 4, mtime=0)).decode(),
        bokeh=Markup(Path(static_path(), "js", "bokeh.min.js").read_text(encoding="utf-8")),
    )


def _record(figures: list[Figure], pool: _Pool) -> tuple[Any, list[list[int]]]:
    """A Bokeh document of the plots, and for each figure the patch that shows it, whichever came before."""
    plots = [LivePlot(plot.chart, f"plot{number}") for number, plot in enumerate(figures[0].plots)]

    def show(figure: Figure) -> None:
        for live, plot in zip(plots, figure.plots, strict=True):
            live.show(plot.chart)

    for figure in figures:  # after this, every renderer that any of them needs exists
        show(figure)
    document = Document()
    for live in plots:
        document.add_root(live.figure)
    changing: dict[tuple[Any, str], None] = {}

    def note(event: Any) -> None:
        if isinstance(event, ModelChangedEvent | ColumnDataChangedEvent):
            changing[event.model, event.attr] = None

    document.on_change(note)
    for figure in figures:
        show(figure)
    patches, known = [], set(document.models)
    for figure in figures:
        show(figure)
        serializer = Serializer(references=known, deferred=False)
        changes = (ModelChangedEvent(document, model, name, getattr(model, name)) for model, name in changing)
        patches.append([pool.add(serializer.encode(change)) for change in changes])
    return document.to_json(deferred=False), patches


def _fixed(figure: Figure, swept: Setting) -> str:
    """The settings of the model that stay as they are."""
    scene = figure.plots[0].scene
    used = {name: value for plot in figure.plots for name, value in figure.settings(plot).items()}
    return ", ".join(
        setting.label
        if used[setting.name] is True
        else f"{setting.label}: {setting.text(scene.values[setting.name])}"
        for setting in figure.page.pins.of
        if setting.name != swept.name and used.get(setting.name, "") != "" and used[setting.name] is not False
    )
