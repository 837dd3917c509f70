"""A figure as a GIF, along the setting that its views play."""

import io
from dataclasses import replace

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image

from phasescope.settings import Refusal
from phasescope_app.charts.chart import Chart
from phasescope_app.charts.ticks import figure_text
from phasescope_app.export import drawing
from phasescope_app.export.figure import Figure

FRAMES = 80
_MILLISECONDS, _LAST_MILLISECONDS = 100, 2000
_DPI = 130


def animation(figure: Figure) -> bytes:
    """Only the cursors move, so all else is drawn once."""
    first = figure.plots[0]
    if not first.view.plays or any(plot.view.plays != first.view.plays for plot in figure.plots):
        playing = ", ".join(view.name for view in figure.page.views if view.plays) or "none on this page"
        raise Refusal(f"a GIF needs plots that play: {playing}")
    slider = figure.page.sliders(first.alone)[first.view.plays]
    values = slider.axis.nodes(FRAMES)
    frames = [
        [plot.view.chart(plot.scene.but(**{slider.setting.name: value})) for plot in figure.plots]
        for value in values
    ]
    if not any(chart.cursor for chart in frames[-1]):
        raise Refusal(f"there is nothing to play. {frames[-1][0].note}".strip())
    panels = [(plot.title, _backdrop(chart)) for plot, chart in zip(figure.plots, frames[-1], strict=True)]
    images = []
    with drawing.house_style():
        sheet = drawing.layout(panels, len(panels), one_legend=False)
        sheet.set_dpi(_DPI)
        canvas, clock = FigureCanvasAgg(sheet), sheet.suptitle(" ")
        canvas.draw()
        backdrop = canvas.copy_from_bbox(sheet.bbox)
        for value, charts in zip(values, frames, strict=True):
            canvas.restore_region(backdrop)
            clock.set_text(f"{slider.setting.label} = {figure_text(value)}")
            sheet.draw_artist(clock)
            for axes, chart in zip(sheet.axes, charts, strict=True):
                for mark in chart.cursor:
                    axes.draw_artist(drawing.add_mark(axes, mark, chart))
            images.append(Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB"))
    # One palette for all frames keeps the colours still, and lets each frame hold only what has changed.
    palette = images[len(images) // 2].quantize(255)
    opening, *rest = (image.quantize(palette=palette, dither=Image.Dither.NONE) for image in images)
    durations = [_MILLISECONDS] * (FRAMES - 1) + [_LAST_MILLISECONDS]
    file = io.BytesIO()
    options = {"duration": durations, "loop": 0, "comment": figure.description(), "optimize": False}
    opening.save(file, "GIF", save_all=True, append_images=rest, **options)
    return file.getvalue()


def _backdrop(chart: Chart) -> Chart:
    """The chart with an empty cursor, which keeps its entries in the legend."""
    keys = (replace(mark, x=[], y=[], extra={}) for mark in chart.cursor if mark.name)
    return replace(chart, cursor=tuple(keys), cursor_note="")
