"""A figure at each value of one setting, as a single HTML file that needs no server and no network."""

import base64
import gzip
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import orjson
from bokeh.util.paths import static_path
from markupsafe import Markup

from phasescope.settings import Setting
from phasescope_app.charts.caption import typeset
from phasescope_app.export.figure import Figure
from phasescope_app.live.frames import captions, plot_update
from phasescope_app.live.markup import TEMPLATES, canvases

MAX_FRAMES = 500


class _Pool:
    """Pieces of JSON by number, each kept once. Most of a plot stays the same from frame to frame."""

    def __init__(self) -> None:
        self.numbers: dict[bytes, int] = {}

    def add(self, piece: Any) -> int:
        return self.numbers.setdefault(
            orjson.dumps(piece, option=orjson.OPT_SERIALIZE_NUMPY), len(self.numbers)
        )


def slider_page(
    figure_at: Callable[[Any], Figure],
    setting: Setting,
    values: Sequence[Any],
    start: int = 0,
    progress: Callable[[int, int], object] = lambda done, total: None,
) -> str:
    """The page, whose slider steps through `figure_at(value)` and opens at `values[start]`."""
    if not 2 <= len(values) <= MAX_FRAMES:
        raise ValueError(f"a slider takes 2 to {MAX_FRAMES} values of {setting.name}; got {len(values)}")
    first = figure_at(values[start])
    one_scene = all(plot.scene is first.plots[0].scene and not plot.scenes for plot in first.plots)
    pool, frames = _Pool(), []
    for done, value in enumerate(values):
        progress(done, len(values))
        figure = figure_at(value)
        if [plot.view for plot in figure.plots] != [plot.view for plot in first.plots]:
            raise ValueError(f"{setting.name} changes the panels of this figure, so it cannot be swept")
        html = {"summary": figure.page.summary(figure.plots[0].alone)} if one_scene else {}
        plots = {}
        for number, plot in enumerate(figure.plots):
            name, update = f"plot{number}", plot_update(plot.chart, "light")
            html |= captions(name, plot.chart, "light") | {f"{name}-title": typeset(plot.title)}
            plots[name] = {"axes": pool.add(update["axes"]), "layers": _numbered(pool, update["layers"])}
        frames.append({"value": setting.text(value), "html": _numbered(pool, html), "plots": plots})
    views = tuple(replace(plot.view, name=f"plot{number}") for number, plot in enumerate(first.plots))
    data = orjson.dumps({"frames": frames, "pool": [orjson.Fragment(piece) for piece in pool.numbers]})
    return TEMPLATES.get_template("sweep.html").render(
        figure=first,
        views=views,
        setting=setting,
        start=start,
        last=len(values) - 1,
        fixed=_fixed(first, setting) if one_scene else "",
        canvases=canvases(views),
        data=base64.b64encode(gzip.compress(data, 4, mtime=0)).decode(),
        bokeh=Markup(Path(static_path(), "js", "bokeh.min.js").read_text(encoding="utf-8")),
    )


def _numbered(pool: _Pool, pieces: dict[str, Any]) -> dict[str, int]:
    return {name: pool.add(piece) for name, piece in pieces.items()}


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
