"""A chart declared in HoloViews: which element draws each mark, and in what style.

`overlay` makes these elements for `plot()`. `live` has HoloViews render each style once, and after that
only hands Bokeh new numbers.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import holoviews as hv

from phasescope_app.charts.chart import Area, Label, Line, Mark, Markers
from phasescope_app.charts.palette import resolve

Style = tuple[tuple[str, Any], ...]

_DASHES = {"solid": (), "dashed": (6, 4), "dotted": (2, 3), "dashdot": (7, 3, 2, 3)}

KINDS = (hv.Polygons, hv.Area, hv.Curve, hv.Scatter, hv.Labels)
"""The kinds of element, in the order in which they are drawn."""


@dataclass(frozen=True)
class Element:
    """Marks that one HoloViews element draws. `style` holds its options for the Bokeh backend.

    `series` names the series that they belong to, if any. Error bars belong to one without being `labelled`.
    """

    kind: type
    style: Style
    series: str
    labelled: bool
    marks: list[Any] = field(default_factory=list, compare=False)


def elements(marks: Iterable[Mark | Label], theme: str = "light", type_scale: float = 1) -> list[Element]:
    """One element for each series, and as few as possible for the decoration, in the order of drawing."""
    found: dict[Element, Element] = {}

    def add(mark: Mark | Label, series: str, labelled: bool) -> None:
        kind, style = _declare(mark, theme, type_scale)
        element = Element(kind, tuple(style.items()), series, labelled)
        found.setdefault(element, element).marks.append(mark)

    for mark in marks:
        name = getattr(mark, "name", "")
        if isinstance(mark, Markers) and (bars := mark.bars()):
            add(bars, name, labelled=False)
        add(mark, name, labelled=bool(name))
    return sorted(found, key=lambda element: KINDS.index(element.kind))


def _declare(mark: Mark | Label, theme: str, type_scale: float) -> tuple[type, dict[str, Any]]:
    colour = resolve(mark.colour, theme)
    match mark:
        case Line():
            dash = _DASHES[mark.dash]
            return hv.Curve, {
                "color": colour,
                "alpha": mark.alpha,
                "line_width": mark.width,
                "line_dash": dash,
            }
        case Markers():
            fill = resolve(mark.fill or mark.colour, theme)
            shape = {"marker": mark.marker, "size": mark.size, "line_width": 1.3}
            return hv.Scatter, {"line_color": colour, "fill_color": fill, "alpha": mark.alpha, **shape}
        case Area(floor=float() | int()) if mark.name:
            return hv.Area, {"color": colour, "fill_alpha": mark.alpha, "line_alpha": 0}
        case Area():
            return hv.Polygons, {"color": "color", "line_alpha": 0}  # each has its own: see `fill_of`
        case Label():
            return hv.Labels, {
                "text_color": colour,
                "text_align": mark.align,
                "text_font_size": f"{mark.size * type_scale:.3g}px",
                "text_font_style": "bold" if mark.bold else "normal",
                "angle": mark.angle,
            }
    raise TypeError(f"there is no element for {mark!r}")


def fill_of(area: Area, theme: str = "light") -> str:
    """An area's colour and opacity as one hex code."""
    return f"{resolve(area.colour, theme)[:7]}{round(255 * area.alpha):02x}"
