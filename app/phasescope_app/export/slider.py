"""A figure at each value of one or two settings, as one HTML file that needs no server and no network."""

import base64
import gzip
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import orjson
from bokeh.core.serialization import Serializer
from bokeh.document import Document
from bokeh.document.events import ColumnDataChangedEvent, ModelChangedEvent
from bokeh.util.paths import static_path
from markupsafe import Markup

from phasescope.settings import Number, Refusal, Setting
from phasescope_app.charts.live import LivePlot
from phasescope_app.charts.markup import typeset
from phasescope_app.export.figure import Figure
from phasescope_app.page import Values
from phasescope_app.sliders import Slider
from phasescope_app.templates import TEMPLATES

MAX_FRAMES = 500


class _Pool:
    """Pieces of JSON by number, each kept once. Most of a plot stays the same from frame to frame."""

    def __init__(self) -> None:
        self.numbers: dict[bytes, int] = {}

    def add(self, piece: Any) -> int:
        return self.numbers.setdefault(_json(piece), len(self.numbers))


def _json(piece: Any) -> bytes:
    """Bokeh's serializer leaves arrays as buffers."""
    return orjson.dumps(piece, default=lambda buffer: buffer.to_base64(), option=orjson.OPT_SERIALIZE_NUMPY)


@dataclass(frozen=True)
class Sweep:
    """A slider, which steps through `values` and opens at `values[start]`."""

    setting: Setting
    values: Sequence[Any]
    start: int = 0

    @classmethod
    def along(cls, track: Slider, own: Any, steps: int) -> Sweep:
        """Even steps along a slider of the page. It opens at the setting's `own` value, which is added."""
        found = {own, *(track.setting.check(track.value(at)) for at in np.linspace(0, 1, steps))}
        values = sorted(found, key=lambda value: (value == track.top, not isinstance(value, str), value))
        return cls(track.setting, values, values.index(own))


@dataclass(frozen=True)
class Recording:
    """What the template needs for one figure with its sliders. `data` holds all its frames."""

    figure: Figure
    sweeps: Sequence[Sweep]
    fixed: str
    data: str


def slider_page(
    figure_at: Callable[[Values], Figure],
    sweeps: Sequence[Sweep],
    progress: Callable[[int, int], object] = lambda done, total: None,
) -> str:
    """The page, whose sliders step through `figure_at({name: value, …})`."""
    return offline_page("sweep.html", recording=record(figure_at, sweeps, progress))


def offline_page(template: str, **contents: Any) -> str:
    bokeh = Markup(Path(static_path(), "js", "bokeh.min.js").read_text(encoding="utf-8"))
    return TEMPLATES.get_template(template).render(bokeh=bokeh, **contents)


def record(
    figure_at: Callable[[Values], Figure],
    sweeps: Sequence[Sweep],
    progress: Callable[[int, int], object] = lambda done, total: None,
) -> Recording:
    """Draw a frame for each combination of the sliders' values. The last slider's change fastest."""
    names, counts = [sweep.setting.name for sweep in sweeps], [len(sweep.values) for sweep in sweeps]
    if math.prod(counts) > MAX_FRAMES or min(counts, default=2) < 2:
        raise Refusal(
            f"a slider takes 2 to {MAX_FRAMES} values, and two take {MAX_FRAMES} pairs; "
            f"got {' × '.join(map(str, counts))} of {' and '.join(names)}"
        )
    figures: list[Figure] = []
    for values in product(*(sweep.values for sweep in sweeps)):
        progress(len(figures), math.prod(counts))
        figures.append(figure_at(dict(zip(names, values, strict=True))))
        if [plot.view for plot in figures[-1].plots] != [plot.view for plot in figures[0].plots]:
            raise Refusal(f"{' or '.join(names)} changes the panels of this figure, so it cannot be swept")
    start = reduce(lambda place, sweep: place * len(sweep.values) + sweep.start, sweeps, 0)
    first, pool = figures[start], _Pool()
    one_scene = all(plot.scene is first.plots[0].scene and not plot.scenes for plot in first.plots)
    document, patches = _patches(figures, pool)
    frames = []
    for figure, patch in zip(figures, patches, strict=True):
        html = {".summary": figure.page.summary_or_refusal(figure.plots[0].alone)} if one_scene else {}
        for number, plot in enumerate(figure.plots):
            html |= {f".title{number}": typeset(plot.title), f".caption{number}": typeset(plot.chart.caption)}
        frames.append({"html": {name: pool.add(text) for name, text in html.items()}, "patch": patch})
    data = {
        "document": document,
        "labels": [list(map(sweep.setting.text, sweep.values)) for sweep in sweeps],
        "frames": frames,
        "pool": [orjson.Fragment(piece) for piece in pool.numbers],
    }
    packed = gzip.compress(_json(data), 4, mtime=0)
    return Recording(
        first, sweeps, _fixed(first, names) if one_scene else "", base64.b64encode(packed).decode()
    )


def _patches(figures: list[Figure], pool: _Pool) -> tuple[Any, list[list[int]]]:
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


def _fixed(figure: Figure, swept: Sequence[str]) -> str:
    """The settings of the model that stay as they are."""
    scene = figure.plots[0].scene
    used = {name: value for plot in figure.plots for name, value in figure.settings(plot).items()}
    settings = {each.name: each for each in (*figure.page.pins.of, *figure.page.controls(Number))}
    return ", ".join(
        setting.label
        if used[setting.name] is True
        else f"{setting.label}: {setting.text(scene.values[setting.name])}"
        for setting in settings.values()
        if setting.name not in swept and used.get(setting.name, "") != "" and used[setting.name] is not False
    )
