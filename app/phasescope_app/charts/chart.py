"""A plot as plain data. The page, the downloads and notebooks all draw from this one description."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from phasescope.settings import Number

Window = tuple[float, float, float, float]
"""The part of a plot that is in view: (x_low, x_high, y_low, y_high)."""

AXIS_LIMIT = 1e75
"""No axis reaches beyond this, or below its inverse if it is logarithmic, so that drawing never overflows."""

BEYOND = "The point lies beyond the edge."


@dataclass(frozen=True)
class Axis:
    label: str
    low: float
    high: float
    log: bool = True
    named: tuple[tuple[float, str], ...] = ()  # ticks and their labels, in place of round values
    column: str = ""  # the name of its column in tables, if that does not follow from the label

    @classmethod
    def around(
        cls, label: str, *values: ArrayLike, log: bool = True, span: float = 1e14, margin: float = 1
    ) -> Axis:
        """An axis around the finite values. A log axis reaches `span` below the largest of them."""
        data = np.concatenate([np.ravel(each) for each in values]).astype(float)
        data = data[np.isfinite(data) & ((data > 0) | (not log))]
        if not data.size:
            return cls(label, 0.1, 10, log)
        reach = AXIS_LIMIT**0.75  # this leaves room for the margins
        data = np.clip(data, 1 / reach if log else -reach, reach)
        if log:
            data = np.log10(np.maximum(data, data.max() / span))
        low, high = data.min(), data.max()
        margin *= max(0.07 * (high - low), 0.05 if log else 0.01 * abs(high)) or 1
        low, high = float(low - margin), float(high + margin)
        return cls(label, 10**low, 10**high) if log else cls(label, low, high, log)

    def at(self, fraction: Any) -> Any:
        """The value that lies this far along the axis; an array gives an array."""
        if self.log:
            return self.low * (self.high / self.low) ** fraction
        return self.low + (self.high - self.low) * fraction

    def fraction(self, value: float) -> float:
        """How far along the axis a value lies, held to its ends."""
        value = self.clip(value)
        if self.log:
            return math.log(value / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low)

    def clip(self, value: float) -> float:
        return min(max(value, self.low), self.high)

    def holds(self, values: Any) -> Any:
        """Whether a value lies on the axis; an array gives an array."""
        return (self.low <= values) & (values <= self.high)

    def between(self, low: float, high: float) -> Axis:
        return replace(self, low=low, high=high)

    def covering(self, *values: ArrayLike) -> Axis:
        """A log axis, widened by whole decades to hold the positive values."""
        data = np.concatenate([[self.low, self.high], *map(np.ravel, values)])
        data = np.clip(data[data > 0], 1 / AXIS_LIMIT, AXIS_LIMIT)
        low = self.low if data.min() == self.low else float(f"1e{math.floor(math.log10(data.min()))}")
        high = self.high if data.max() == self.high else float(f"1e{math.ceil(math.log10(data.max()))}")
        return self.between(low, high)

    def admitted(self, setting: Number) -> Axis:
        """The part of the axis that lies within a setting's limits."""
        low, high = max(self.low, setting.low), min(self.high, setting.high)
        if low >= high:
            raise setting.refusal(setting.limit, self.low)
        return self.between(low, high)

    def nodes(self, count: int) -> np.ndarray:
        """Evenly placed values, from end to end."""
        return (np.geomspace if self.log else np.linspace)(self.low, self.high, count)

    def rounded(self, value: float) -> float:
        """A value with no more digits than a hand on this axis can mean."""
        if not self.log:
            return round(value, 2 - math.floor(math.log10(self.high - self.low)))
        digits = max(3, 1 - math.floor(math.log10(math.log(self.high / self.low) / 300)))
        return float(f"{value:.{digits}g}")

    def fractions(self, values: ArrayLike) -> np.ndarray:
        """How far along the axis values are drawn: from 0 to 1 for those that lie on it."""
        scale = np.log if self.log else np.positive
        return (scale(self.drawable(values)) - scale(self.low)) / (scale(self.high) - scale(self.low))

    def drawable(self, values: ArrayLike) -> np.ndarray:
        """Values as floats, with zero on a log axis and infinity moved to beyond the plot."""
        return np.clip(np.atleast_1d(np.asarray(values, float)), self.at(-1.0), self.at(2.0))


@dataclass(frozen=True, eq=False)
class Mark:
    """Something drawn. `colour` is a name from the palette, or a hex code.

    A mark with a `name` is a series: it is written to tables, with its `extra` columns, and it is
    in the legend unless `listed` is off. A mark without one is decoration. NaN leaves a gap.
    `settings` are those in which the series differs from the scene, such as a pinned curve's γ.
    `written` is off for a series whose numbers are in its chart's `tables`, as its outline would mislead.
    """

    x: ArrayLike
    y: ArrayLike
    colour: str = "ink"
    name: str = ""
    listed: bool = field(default=True, kw_only=True)
    written: bool = field(default=True, kw_only=True)
    alpha: float = field(default=1.0, kw_only=True)
    extra: Mapping[str, ArrayLike] = field(default_factory=dict, kw_only=True)
    settings: Mapping[str, Any] = field(default_factory=dict, kw_only=True)

    def inside(self, x: Axis, y: Axis) -> np.ndarray:
        """Which of the mark's points lie on both axes."""
        return np.atleast_1d(x.holds(np.asarray(self.x)) & y.holds(np.asarray(self.y)))

    def visible(self, x: Axis, y: Axis) -> bool:
        return bool(self.inside(x, y).any())

    def key(self) -> Mark:
        """A grey series with no points, which explains this kind of line or marker in the legend."""
        bare = replace(self, error=None) if isinstance(self, Markers) else self
        return replace(bare, x=np.zeros(0), y=np.zeros(0), colour="muted", extra={}, listed=True)


@dataclass(frozen=True, eq=False)
class Line(Mark):
    dash: str = "solid"  # or "dashed", "dotted", "dashdot"
    width: float = 1.6

    def visible(self, x: Axis, y: Axis) -> bool:
        """A segment may cross the plot with both of its ends outside."""
        return super().visible(x, y) or bool(np.size(self.cut(x, y).x))

    def cut(self, x: Axis, y: Axis) -> Line:
        """The parts of the line that lie on both axes."""
        if self.inside(x, y).all():
            return self
        places = np.array([x.fractions(self.x), y.fractions(self.y)])
        starts, steps = places[:, :-1], np.diff(places)
        with np.errstate(divide="ignore", invalid="ignore"):
            crossings = np.array([(edge - starts) / steps for edge in (0, 1)])
        enters = np.maximum(crossings.min(axis=0).max(axis=0), 0)
        leaves = np.minimum(crossings.max(axis=0).min(axis=0), 1)
        kept = enters < leaves
        shares = np.c_[enters, leaves, np.full(kept.size, np.nan)][kept]  # a gap follows each segment
        across, up = (starts[:, kept, None] + steps[:, kept, None] * shares).reshape(2, -1)
        return replace(self, x=x.at(across), y=y.at(up), extra={})


@dataclass(frozen=True, eq=False)
class Area(Mark):
    """A filled outline. With a `floor`, (x, y) is a curve, and the fill reaches down to that height."""

    floor: float | None = None

    def outline(self) -> tuple[ArrayLike, ArrayLike]:
        if self.floor is None:
            return self.x, self.y
        x, y = np.asarray(self.x), np.maximum(self.y, self.floor)
        return np.r_[x[0], x, x[-1]], np.r_[self.floor, y, self.floor]

    def visible(self, x: Axis, y: Axis) -> bool:
        """Judged by the box around the outline, since the plot may lie wholly inside the area."""
        sides = zip((x, y), map(np.asarray, self.outline()), strict=True)
        return all(np.nanmin(side) < axis.high and np.nanmax(side) > axis.low for axis, side in sides)


@dataclass(frozen=True, eq=False)
class Markers(Mark):
    """Markers. `error` is the half-length of each vertical bar; with a `floor`, each stands on a stem."""

    error: ArrayLike | None = None
    floor: float | None = None
    marker: str = "circle"  # or "square", "diamond", "triangle"
    size: float = 6
    fill: str | None = None  # a colour other than the outline's

    def cut(self, x: Axis, y: Axis) -> Markers:
        """The markers, with a gap for each that does not lie on both axes."""
        return replace(self, y=np.where(self.inside(x, y), self.y, np.nan))

    def bars(self) -> Line | None:
        """The error bars or stems, as one line with gaps."""
        x, y = np.atleast_1d(self.x), np.atleast_1d(self.y)
        if self.error is not None:
            with np.errstate(over="ignore"):
                low, high = y - self.error, y + self.error
        elif self.floor is not None:
            low, high = np.full(y.shape, self.floor), y
        else:
            return None
        gap = np.full(x.shape, np.nan)
        return Line(np.c_[x, x, gap].ravel(), np.c_[low, high, gap].ravel(), self.colour, width=1.1)


@dataclass(frozen=True, eq=False)
class Label:
    """Text, centred vertically on a point. `angle` is in degrees."""

    x: float
    y: float
    text: str
    colour: str = "ink"
    align: str = "center"  # or "left", "right"
    size: float = 11
    angle: float = 0
    bold: bool = False


@dataclass(frozen=True)
class ColourBar:
    """Bands of colour from left to right, and the text at each of their len(colours) + 1 edges."""

    label: str
    colours: tuple[str, ...]
    edges: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Chart:
    """Areas are drawn first, then lines, markers and labels; each kind in the order given.

    `cursor` holds the lines and markers that follow the current point, and `cursor_note` what there is to
    say about them. The page leaves the `marks` alone for as long as they are the same object.
    `tables` hold the numbers that no series has, such as the grid under a map's outlines.
    """

    x: Axis
    y: Axis
    marks: tuple[Mark | Label, ...]
    cursor: tuple[Line | Markers, ...] = ()
    colour_bar: ColourBar | None = None
    note: str = ""
    cursor_note: str = ""
    tables: tuple[Mapping[str, Any], ...] = ()
    zoomed: bool = False

    @property
    def series(self) -> list[Mark]:
        return [mark for mark in (*self.marks, *self.cursor) if isinstance(mark, Mark) and mark.name]

    @property
    def empty(self) -> bool:
        return not self.series and not self.tables

    @cached_property
    def legend(self) -> list[Mark]:
        """The first visible listed series of each name. A series with no points is only there as a key."""
        first: dict[str, Mark] = {}
        for mark in self.series:
            wanted = mark.listed and mark.name not in first
            if wanted and (not np.size(mark.x) or mark.visible(self.x, self.y)):
                first[mark.name] = mark
        return list(first.values())

    @cached_property
    def caption(self) -> str:
        """All the words under the plot."""
        return " ".join(filter(None, (self.note, self._off_plot(), self.cursor_note)))

    def _off_plot(self) -> str:
        """Names what the axes leave out, unless the reader has chosen them."""
        if self.zoomed:
            return ""
        shown = {mark.name for mark in self.legend}
        lost = list(
            dict.fromkeys(mark.name for mark in self.series if mark.listed and mark.name not in shown)
        )
        markers = (mark for mark in self.series if isinstance(mark, Markers) and mark.name not in lost)
        if outside := sum(np.count_nonzero(~mark.inside(self.x, self.y)) for mark in markers):
            lost.append(f"{outside:,} marker{'s' * int(outside > 1)}")
        return f"Off the plot: {'; '.join(lost)}." if lost else ""

    def within(self, window: Window | None) -> Chart:
        if window is None:
            return self
        return replace(self, x=self.x.between(*window[:2]), y=self.y.between(*window[2:]), zoomed=True)

    def with_point(self, x: float, *ys: float, crosshair: bool = False) -> Chart:
        """The chart with the current point, which waits at the edge if it lies beyond."""
        cursor: list[Line | Markers] = []
        across = self.x.clip(x)
        for up in map(self.y.clip, ys):
            if crosshair:
                cursor.append(Line([self.x.low, self.x.high], [up, up], "black", width=0.7, alpha=0.4))
                cursor.append(Line([across] * 2, [self.y.low, self.y.high], "black", width=0.7, alpha=0.4))
            cursor.append(Markers([across], [up], "#7A1008", size=14, fill="#F0301E88"))
        inside = self.x.holds(x) and all(map(self.y.holds, ys))
        return replace(self, cursor=(*self.cursor, *cursor), cursor_note="" if inside else BEYOND)
