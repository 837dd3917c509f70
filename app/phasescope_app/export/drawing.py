"""Figures for a paper, drawn by Matplotlib without pyplot."""

import io
import math
import textwrap
import threading
from importlib.metadata import version
from string import ascii_lowercase
from typing import Any

import matplotlib.figure
import matplotlib.style
import matplotlib.text
import matplotlib.ticker
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Polygon
from matplotlib.textpath import text_to_path
from matplotlib.transforms import offset_copy

from phasescope_app.charts.chart import Area, Chart, ColourBar, Label, Line, Mark, Markers
from phasescope_app.charts.layers import DASHES
from phasescope_app.charts.palette import resolve
from phasescope_app.charts.ticks import ticks
from phasescope_app.export.figure import Figure

_POINTS_PER_PIXEL = 0.72
_PANEL_INCHES = {1: (5.0, 3.3), 2: (3.9, 2.9), 3: (3.0, 2.35)}  # by the number of columns
_MOST_VECTORS = 20_000  # a longer series, such as a user's points, becomes an image within the file
_LEGEND_SIZE = 8
_LEGEND_LINE, _NOTE_LINE = 0.18, 0.125  # inches
_MARKERS = {"circle": "o", "square": "s", "diamond": "d", "triangle": "^"}
STYLE = {
    "font.size": 8.5,
    "axes.titlesize": 8.5,
    "axes.linewidth": 0.6,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
    "legend.fontsize": _LEGEND_SIZE,
    "lines.scale_dashes": False,
    "lines.solid_joinstyle": "round",
    "agg.path.chunksize": 10_000,
    "pdf.fonttype": 42,  # embedded TrueType, since journals refuse Type 3
    "svg.fonttype": "path",
    "svg.hashsalt": "phasescope",  # the same figure gives the same bytes
}

# Matplotlib's settings, fonts and formula parser belong to the whole process.
_DRAWING = threading.Lock()


def render(figure: Figure, form: str) -> bytes:
    """The figure as "svg", "pdf" or "png", always on white, with its settings in the metadata."""
    maker = f"phasescope {version('phasescope')}"
    metadata: dict[str, dict[str, Any]] = {
        "svg": {"Creator": maker, "Description": figure.description(), "Date": None},
        "pdf": {"Creator": maker, "Subject": figure.description(), "CreationDate": None},
        "png": {"Software": maker, "Description": figure.description()},
    }
    file = io.BytesIO()
    with _DRAWING, matplotlib.style.context(["default", STYLE]):
        layout(figure).savefig(file, format=form, dpi=300, metadata={"Title": figure.title, **metadata[form]})
    return file.getvalue()


def layout(figure: Figure) -> matplotlib.figure.Figure:
    """The plots in a grid, with their legends below them. Plots of one view share one legend."""
    charts = [plot.still for plot in figure.plots]
    columns = min(figure.columns, len(charts))
    rows = math.ceil(len(charts) / columns)
    width, height = _PANEL_INCHES.get(columns, _PANEL_INCHES[3])
    shared = len({plot.view.name for plot in figure.plots}) == 1
    legends = [chart.legend for chart in charts]
    if shared:
        legends = [list({mark.name: mark for legend in legends for mark in legend}.values())]
    across = [_legend_columns(legend, width * (columns if shared else 1)) for legend in legends]
    lines = max(math.ceil(len(legend) / count) for legend, count in zip(legends, across, strict=True))
    notes = [textwrap.wrap(chart.caption, round(16 * width)) for chart in charts]
    height += _NOTE_LINE * max(map(len, notes)) + _LEGEND_LINE * lines / (rows if shared else 1)
    sheet = matplotlib.figure.Figure((width * columns, height * rows), layout="constrained")
    for at, (plot, chart, note) in enumerate(zip(figure.plots, charts, notes, strict=True)):
        axes = sheet.add_subplot(rows, columns, at + 1)
        _draw(axes, chart, "\n".join(note))
        if len(charts) > 1:
            axes.set_title(_typeset(f"({ascii_lowercase[at]}) {plot.title}"), loc="left")
        if not shared and legends[at]:
            below = offset_copy(axes.transAxes, sheet, y=-0.42 - _NOTE_LINE * len(note))
            place = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "bbox_transform": below}
            axes.legend(**_legend(legends[at], across[at]) | place)
    if shared and legends[0]:
        sheet.legend(**_legend(legends[0], across[0]), loc="outside lower center")
    return sheet


def _legend_columns(legend: list[Mark], inches: float) -> int:
    """The fewest columns that give the fewest lines within a width."""
    font = FontProperties(size=_LEGEND_SIZE)
    names = (" ".join(mark.name.split()) for mark in legend)
    texts = [text_to_path.get_text_width_height_descent(name, font, False)[0] for name in names]
    widths = np.array(texts) + 3.7 * _LEGEND_SIZE  # with the swatch and the gaps
    for count in range(len(legend), 1, -1):
        stacks = np.array_split(widths, count)
        if sum(stack.max() for stack in stacks) <= 0.95 * 72 * inches:
            return math.ceil(len(legend) / len(stacks[0]))
    return 1


def _legend(legend: list[Mark], columns: int) -> dict[str, Any]:
    return {
        "handles": [_swatch(mark) for mark in legend],
        "labels": [_typeset(textwrap.fill(mark.name, 64)) for mark in legend],
        "ncols": columns,
        "frameon": False,
        "columnspacing": 1.2,
        "handletextpad": 0.5,
    }


def _typeset(text: str) -> str:
    return text.replace("$", r"\$").replace("n_eff", r"$n_\mathrm{eff}$")


def _draw(axes: Axes, chart: Chart, note: str) -> None:
    for axis, side in (chart.x, "x"), (chart.y, "y"):
        axes.set(**{f"{side}scale": "log" if axis.log else "linear", f"{side}lim": (axis.low, axis.high)})
        drawn, labelled = getattr(axes, f"{side}axis"), ticks(axis)
        drawn.set_major_locator(matplotlib.ticker.FixedLocator(list(labelled)))
        drawn.set_major_formatter(matplotlib.ticker.FixedFormatter(list(labelled.values())))
        drawn.set_minor_locator(matplotlib.ticker.NullLocator())
        drawn.set_label_text(_typeset(axis.label))
    axes.spines[:].set_zorder(5)
    for mark in (*chart.marks, *chart.cursor):
        axes.add_artist(artist := _artist(mark, chart))
        artist.set_in_layout(False)
        if isinstance(mark, Markers) and (bars := mark.bars()):
            axes.add_artist(_artist(bars, chart)).set_in_layout(False)
    if chart.colour_bar:
        _colour_bar(axes, chart.colour_bar)
    if note:
        place: dict[str, Any] = {
            "xycoords": axes.xaxis.label,
            "xytext": (0, -3),
            "textcoords": "offset points",
        }
        axes.annotate(
            _typeset(note), (0.5, 0), ha="center", va="top", size=7, color=resolve("muted"), **place
        )


def _artist(mark: Mark | Label, chart: Chart) -> Artist:
    if isinstance(mark, Label):
        return matplotlib.text.Text(
            mark.x,
            mark.y,
            _typeset(mark.text),
            color=resolve(mark.colour),
            ha=mark.align,
            verticalalignment="center_baseline",
            fontsize=mark.size * _POINTS_PER_PIXEL,
            fontweight="bold" if mark.bold else "normal",
            rotation=mark.angle,
            rotation_mode="anchor",
            zorder=4,
        )
    x, y = mark.outline() if isinstance(mark, Area) else (mark.x, mark.y)
    x, y = chart.x.drawable(x), chart.y.drawable(y)
    if isinstance(mark, Area):
        return Polygon(np.c_[x, y][~np.isnan(x + y)], **_look(mark))
    return Line2D(x, y, rasterized=len(x) > _MOST_VECTORS, **_look(mark))


def _swatch(mark: Mark) -> Artist:
    if isinstance(mark, Area):
        return Patch(**_look(mark))
    return Line2D([], [], **_look(mark))


def _look(mark: Mark) -> dict[str, Any]:
    colour = resolve(mark.colour)
    if isinstance(mark, Line):
        dashes = [length * _POINTS_PER_PIXEL for length in DASHES[mark.dash]]
        style = {"linewidth": mark.width * _POINTS_PER_PIXEL, "linestyle": (0, dashes) if dashes else "-"}
        return {"color": colour, "alpha": mark.alpha, "zorder": 2, **style}
    if isinstance(mark, Markers):
        return {
            "linestyle": "none",
            "marker": _MARKERS[mark.marker],
            "markersize": mark.size * _POINTS_PER_PIXEL,
            "markeredgewidth": 0.8,
            "markeredgecolor": colour,
            "markerfacecolor": resolve(mark.fill or mark.colour),
            "alpha": mark.alpha,
            "zorder": 3,
        }
    return {"facecolor": colour, "alpha": mark.alpha, "linewidth": 0, "zorder": 1}


def _colour_bar(axes: Axes, bar: ColourBar) -> None:
    bands = ScalarMappable(Normalize(0, len(bar.colours)), ListedColormap(list(map(resolve, bar.colours))))
    drawn = axes.figure.colorbar(bands, ax=axes, label=_typeset(bar.label), aspect=28, pad=0.02)
    edges = {at: text for at, text in enumerate(bar.edges) if text}
    drawn.set_ticks(list(edges), labels=list(edges.values()))
