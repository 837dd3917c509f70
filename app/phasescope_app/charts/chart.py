"""A plot as plain data. The page, the downloads and notebooks all draw from this one description."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Axis:
    label: str
    low: float
    high: float
    log: bool = True
    named: tuple[tuple[float, str], ...] = ()  # ticks and their labels, in place of round values

    @classmethod
    def around(cls, label: str, *values: ArrayLike, log: bool = True, span: float = 1e14) -> "Axis":
        """An axis with a margin around the finite values. A log axis reaches `span` below the largest."""
        data = np.concatenate([np.ravel(each) for each in values]).astype(float)
        data = data[np.isfinite(data) & ((data > 0) | (not log))]
        if not data.size:
            return cls(label, 0.1, 10, log)
        if log:
            data = np.log10(np.maximum(data, data.max() / span))
        low, high = data.min(), data.max()
        margin = max(0.07 * (high - low), 0.05 if log else 0.01 * abs(high)) or 1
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

    def drawable(self, values: ArrayLike) -> np.ndarray:
        """Values as floats, with zero on a log axis and infinity moved to beyond the plot."""
        return np.clip(np.atleast_1d(np.asarray(values, float)), self.at(-1.0), self.at(2.0))


@dataclass(frozen=True, eq=False)
class Mark:
    """Something drawn. `colour` is a name from the palette, or a hex code.

    A mark with a `name` is a series: it is written to tables, with its `extra` columns, and it is
    in the legend unless `listed` is off. A mark without one is decoration. NaN leaves a gap.
    """

    x: ArrayLike
    y: ArrayLike
    colour: str = "ink"
    name: str = ""
    listed: bool = field(default=True, kw_only=True)
    alpha: float = field(default=1.0, kw_only=True)
    extra: Mapping[str, ArrayLike] = field(default_factory=dict, kw_only=True)


@dataclass(frozen=True, eq=False)
class Line(Mark):
    dash: str = "solid"  # or "dashed", "dotted", "dashdot"
    width: float = 1.6


@dataclass(frozen=True, eq=False)
class Area(Mark):
    """A filled outline. With a `floor`, (x, y) is a curve, and the fill reaches down to that height."""

    floor: float | None = None

    def outline(self) -> tuple[ArrayLike, ArrayLike]:
        if self.floor is None:
            return self.x, self.y
        x, y = np.asarray(self.x), np.maximum(self.y, self.floor)
        return np.r_[x[0], x, x[-1]], np.r_[self.floor, y, self.floor]


@dataclass(frozen=True, eq=False)
class Points(Mark):
    """Markers. `error` is the half-length of each vertical bar; with a `floor`, each stands on a stem."""

    error: ArrayLike | None = None
    floor: float | None = None
    marker: str = "circle"  # or "square", "diamond", "triangle"
    size: float = 6
    fill: str | None = None  # a colour other than the outline's

    def bars(self) -> Line | None:
        """The error bars or stems, as one line with gaps."""
        x, y = np.atleast_1d(self.x), np.atleast_1d(self.y)
        if self.error is not None:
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
    """Areas are drawn first, then lines, points and labels; each kind in the order given.

    `cursor` holds the lines and points that follow the current point. The page sends and paints
    them apart from the `marks`, which it leaves alone for as long as they are the same object.
    `table` stands in for the series as the chart's data, where they are only outlines of a map.
    """

    x: Axis
    y: Axis
    marks: tuple[Mark | Label, ...]
    cursor: tuple[Line | Points, ...] = ()
    colour_bar: ColourBar | None = None
    note: str = ""
    table: Mapping[str, ArrayLike] | None = None

    @property
    def series(self) -> list[Mark]:
        return [mark for mark in (*self.marks, *self.cursor) if isinstance(mark, Mark) and mark.name]

    @property
    def legend(self) -> list[Mark]:
        """The first listed series of each name."""
        first: dict[str, Mark] = {}
        for mark in self.series:
            if mark.listed:
                first.setdefault(mark.name, mark)
        return list(first.values())


def marker(x: float, y: float) -> Points:
    """The current point, which looks the same in every chart. What lies under it shows through."""
    return Points([x], [y], "#7A1008", size=14, fill="#F0301E88")
