"""The numbers of an element, as the columns of a Bokeh data source."""

from typing import Any

import holoviews as hv
import numpy as np
from bokeh.core.serialization import Serializable, Serializer
from numpy.typing import ArrayLike

from phasescope_app.charts.chart import Area, Axis, Chart
from phasescope_app.charts.elements import Element, fill_of

_SHORT = 12  # Bokeh compresses each array, so a shorter one is cheaper as a list


def columns(element: Element, chart: Chart, theme: str = "light") -> dict[str, Any]:
    """The data for an element's glyph, under the names that HoloViews gives them."""
    marks = element.marks
    if element.kind is hv.Labels:
        return {name: [getattr(mark, name) for mark in marks] for name in ("x", "y", "text")}
    # A series with no points gets one that is not drawn, because Bokeh's legend needs a row to show.
    gap = ([np.nan], [np.nan])
    places = [
        gap if not np.size(mark.x) else mark.outline() if isinstance(mark, Area) else (mark.x, mark.y)
        for mark in marks
    ]
    if element.kind is hv.Polygons:
        return {
            "xs": [[[_drawable(x, chart.x)]] for x, _ in places],
            "ys": [[[_drawable(y, chart.y)]] for _, y in places],
            "color": [fill_of(mark, theme) for mark in marks],
        }
    if element.kind is not hv.Scatter:
        places = [part for place in places for part in (gap, place)][1:]
    x, y = (np.hstack(side) for side in zip(*places, strict=True))
    return {"x": _drawable(x, chart.x), "y": _drawable(y, chart.y)}


def _drawable(values: ArrayLike, axis: Axis) -> Any:
    """Single precision where it will do, with zero on a log axis and infinity moved to beyond the plot."""
    clipped = axis.drawable(values)
    if clipped.size <= _SHORT:
        return clipped.tolist()
    single = 1e-15 < abs(axis.high) < 1e15 and axis.high - axis.low > 1e-2 * abs(axis.high)
    return clipped.astype(np.float32 if single and abs(axis.at(-1.0)) > 1e-36 else float).view(_Inline)


class _Inline(np.ndarray, Serializable):
    """An array that travels inside its message. Otherwise each one follows it as two more messages."""

    def to_serializable(self, serializer: Serializer) -> Any:
        return Serializer(deferred=False).encode(np.asarray(self))


def same_points(old: dict[str, Any], new: dict[str, Any]) -> bool:
    """Bokeh would send a line with gaps again, since NaN differs from itself."""
    same = (np.asarray(old[name]).tobytes() == np.asarray(new[name]).tobytes() for name in new)
    return old.keys() == new.keys() == {"x", "y"} and all(same)
