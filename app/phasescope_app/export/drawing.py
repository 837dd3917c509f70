"""Charts in Matplotlib. Sizes, fonts and the paper's colour follow rcParams; files use `house_style`."""

import io
import math
import re
import textwrap
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from string import ascii_lowercase
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib import rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize, to_rgb
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Polygon
from matplotlib.textpath import text_to_path
from matplotlib.transforms import offset_copy

from phasescope_app.charts.chart import Area, Chart, ColourBar, Label, Line, Mark, Markers
from phasescope_app.charts.palette import resolve
from phasescope_app.charts.ticks import ticks

Panel = tuple[str, Chart]  # a title and its chart

_POINTS_PER_PIXEL = 0.72
_PANEL_INCHES = {1: (5.0, 3.3), 2: (3.9, 2.9), 3: (3.0, 2.35), 4: (2.5, 1.95)}  # by the number of columns
_MOST_VECTORS = 20_000  # a longer series, such as a user's points, becomes an image within the file
_MARKERS = {"circle": "o", "square": "s", "diamond": "d", "triangle": "^"}
_STYLE = {
    "font.size": 8.5,
    "axes.titlesize": 8.5,
    "axes.linewidth": 0.6,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "legend.columnspacing": 1.2,
    "legend.handletextpad": 0.5,
    "lines.scale_dashes": False,
    "lines.dashed_pattern": (4.3, 2.9),
    "lines.dotted_pattern": (1.4, 2.2),
    "lines.dashdot_pattern": (5, 2.2, 1.4, 2.2),
    "lines.solid_joinstyle": "round",
    "lines.solid_capstyle": "butt",
    "agg.path.chunksize": 10_000,
    "pdf.fonttype": 42,  # embedded TrueType, since journals refuse Type 3
    "svg.fonttype": "path",
    "svg.hashsalt": "phasescope",  # the same figure gives the same bytes
}

# Matplotlib's settings, fonts and formula parser belong to the whole process.
_DRAWING = threading.Lock()


@contextmanager
def house_style() -> Iterator[None]:
    """The style of every exported file, whatever the user's rcParams are. One thread draws at a time."""
    with _DRAWING, matplotlib.style.context(["default", _STYLE]):
        yield


def picture(sheet: Figure, form: str, title: str, description: str) -> bytes:
    """A figure as "svg", "pdf" or "png", with the description in its metadata."""
    maker = f"phasescope {version('phasescope')}"
    metadata: dict[str, dict[str, Any]] = {
        "svg": {"Creator": maker, "Description": description, "Date": None},
        "pdf": {"Creator": maker, "Subject": description, "CreationDate": None},
        "png": {"Software": maker, "Description": description},
    }
    file = io.BytesIO()
    sheet.savefig(file, format=form, dpi=300, metadata={"Title": title, **metadata[form]})
    return file.getvalue()


def layout(
    panels: Sequence[Panel], columns: int, *, one_legend: bool, lead: int = 1, sheet: Figure | None = None
) -> Figure:
    """The panels in a grid, with their legends below them. The first takes `lead` rows and columns.

    If a `sheet` is given, its size is that of one panel, and its ticks stay Matplotlib's own, so that they
    follow a change of the limits.
    """
    cells = len(panels) - 1 + lead**2
    columns = min(columns, cells)
    rows = max(lead, math.ceil(cells / columns))
    fresh = sheet is None
    width, height = _PANEL_INCHES[min(columns, 4)] if sheet is None else sheet.get_size_inches()
    legends = [chart.legend for _, chart in panels]
    if one_legend:
        legends = [list({mark.name: mark for legend in legends for mark in legend}.values())]
    across = [_legend_columns(legend, width * (columns if one_legend else 0.9)) for legend in legends]
    lines = max(math.ceil(len(legend) / count) for legend, count in zip(legends, across, strict=True))
    inch = rcParams["font.size"] / 72
    notes = [len(_caption(chart, width)) for _, chart in panels]
    if sheet is None:
        sheet = Figure(layout="constrained")
        height += inch * (1.06 * max(notes) + 1.52 * lines / (rows if one_legend else 1))
    sheet.set_size_inches(width * columns, height * rows)
    grid = sheet.add_gridspec(rows, columns)
    places = [grid[:lead, :lead], *(grid[cell] for cell in np.ndindex(rows, columns) if max(cell) >= lead)]
    for at, (title, chart) in enumerate(panels):
        axes = sheet.add_subplot(places[at])
        draw(axes, chart, width * (1 if at else lead), round_ticks=fresh)
        if len(panels) > 1:
            axes.set_title(_typeset(f"({ascii_lowercase[at]}) {title}"), loc="left")
        if not one_legend and legends[at]:
            below = offset_copy(axes.transAxes, sheet, y=-inch * (3.6 + 1.06 * notes[at]))
            place = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "bbox_transform": below}
            axes.legend(**_legend(legends[at], across[at]) | place)
    if one_legend and legends[0]:
        sheet.legend(**_legend(legends[0], across[0]), loc="outside lower center")
    return sheet


def _legend_columns(legend: list[Mark], inches: float) -> int:
    """The fewest columns that give the fewest lines within a width."""
    font = FontProperties(size=rcParams["legend.fontsize"])
    names = (" ".join(mark.name.split()) for mark in legend)
    texts = [text_to_path.get_text_width_height_descent(name, font, False)[0] for name in names]
    gaps = (
        rcParams["legend.handlelength"] + rcParams["legend.handletextpad"] + rcParams["legend.columnspacing"]
    )
    widths = np.array(texts) + gaps * font.get_size_in_points()
    for count in range(len(legend), 1, -1):
        stacks = np.array_split(widths, count)
        if sum(stack.max() for stack in stacks) <= 0.95 * 72 * inches:
            return math.ceil(len(legend) / len(stacks[0]))
    return 1


def _legend(legend: list[Mark], columns: int) -> dict[str, Any]:
    swatches = [
        Patch(**_style(mark)) if isinstance(mark, Area) else Line2D([], [], **_style(mark)) for mark in legend
    ]
    return {"handles": swatches, "labels": list(map(_entry, legend)), "ncols": columns}


def _entry(mark: Mark) -> str:
    return _typeset(textwrap.fill(mark.name, 64))


def _typeset(text: str) -> str:
    """Text stays as it is, but for the symbol n_eff and for exponents such as ^(−1/2)."""
    text = text.replace("$", r"\$").replace("n_eff", r"$n_\mathrm{eff}$")
    text = re.sub(r"(?<=\{eff\})\$\^\(([−\d./]+)\)", r"^{\,\1}$", text)
    return re.sub(r"\^\(([−\d./]+)\)", r"$^{\1}$", text)


def _caption(chart: Chart, inches: float) -> list[str]:
    return textwrap.wrap(chart.caption, max(20, round(136 * inches / rcParams["font.size"])))


def draw(axes: Axes, chart: Chart, inches: float, *, round_ticks: bool = False) -> None:
    """Draw a chart on axes that are this wide. Each series in the legend labels one artist."""
    for axis, side in (chart.x, "x"), (chart.y, "y"):
        axes.set(**{f"{side}scale": "log" if axis.log else "linear", f"{side}lim": (axis.low, axis.high)})
        drawn = getattr(axes, f"{side}axis")
        drawn.set_label_text(_typeset(axis.label))
        if round_ticks or axis.named:
            labelled = {value: text for value, text in ticks(axis).items() if axis.holds(value)}
            drawn.set_ticks(list(labelled), list(labelled.values()))
            drawn.minorticks_off()
    axes.spines[:].set_zorder(5)
    for mark in (*chart.marks, *chart.cursor):
        artist = add_mark(axes, mark, chart)
        if isinstance(mark, Mark) and mark in chart.legend:
            artist.set_label(_entry(mark))
        if isinstance(mark, Markers) and (bars := mark.bars()):
            add_mark(axes, bars, chart)
    if chart.colour_bar:
        _colour_bar(axes, chart.colour_bar)
    if lines := _caption(chart, inches):
        place: dict[str, Any] = {
            "xycoords": axes.xaxis.label,
            "xytext": (0, -3),
            "textcoords": "offset points",
        }
        text = _typeset("\n".join(lines))
        axes.annotate(text, (0.5, 0), ha="center", va="top", size="small", color=_colour("muted"), **place)


def add_mark(axes: Axes, mark: Mark | Label, chart: Chart) -> Artist:
    artist: Artist
    if isinstance(mark, Label):
        artist = axes.text(
            mark.x,
            mark.y,
            _typeset(mark.text),
            color=_colour(mark.colour),
            ha=mark.align,
            va="center_baseline",
            fontsize=mark.size * _POINTS_PER_PIXEL * rcParams["font.size"] / 8.5,
            fontweight="bold" if mark.bold else "normal",
            rotation=mark.angle,
            rotation_mode="anchor",
            clip_on=True,
            zorder=4,
        )
    else:
        x, y = mark.outline() if isinstance(mark, Area) else (mark.x, mark.y)
        x, y = chart.x.drawable(x), chart.y.drawable(y)
        if isinstance(mark, Area):
            artist = axes.add_artist(Polygon(np.c_[x, y][~np.isnan(x + y)], **_style(mark)))
        else:
            artist = axes.add_line(Line2D(x, y, rasterized=len(x) > _MOST_VECTORS, **_style(mark)))
    artist.set_in_layout(False)
    return artist


def _colour(name: str) -> str:
    """A named colour, in the shade that suits the background of the axes."""
    paper = rcParams["axes.facecolor"]
    return resolve(name, "dark" if paper != "none" and sum(to_rgb(paper)) < 1.5 else "light")


def _style(mark: Mark) -> dict[str, Any]:
    colour = _colour(mark.colour)
    if isinstance(mark, Line):
        width = mark.width * _POINTS_PER_PIXEL * rcParams["lines.linewidth"] / 1.5
        return {"color": colour, "alpha": mark.alpha, "linewidth": width, "linestyle": mark.dash, "zorder": 2}
    if isinstance(mark, Markers):
        return {
            "linestyle": "none",
            "marker": _MARKERS[mark.marker],
            "markersize": mark.size * _POINTS_PER_PIXEL * rcParams["lines.markersize"] / 6,
            "markeredgewidth": 0.8,
            "markeredgecolor": colour,
            "markerfacecolor": _colour(mark.fill or mark.colour),
            "alpha": mark.alpha,
            "zorder": 3,
        }
    return {"facecolor": colour, "alpha": mark.alpha, "linewidth": 0, "zorder": 1}


def _colour_bar(axes: Axes, bar: ColourBar) -> None:
    bands = ScalarMappable(Normalize(0, len(bar.colours)), ListedColormap(list(map(resolve, bar.colours))))
    drawn = axes.figure.colorbar(bands, ax=axes, label=_typeset(bar.label), aspect=28, pad=0.02)
    edges = {at: text for at, text in enumerate(bar.edges) if text}
    drawn.set_ticks(list(edges), labels=list(edges.values()))
