"""The Bokeh glyph with which HoloViews draws an element.

Having HoloViews render even one element takes longer than a whole frame may. So it renders each style once
for each process, and figures copy the glyph's properties.
"""

import threading
from functools import cache, lru_cache
from typing import Any

import holoviews as hv
from bokeh.core.properties import value
from bokeh.document import Document
from bokeh.models.glyph import Glyph
from holoviews.plotting.bokeh import BokehRenderer

from phasescope_app.charts.elements import Element, Style

FONT = "system-ui"

Properties = dict[str, Any]

_RENDERING = threading.Lock()  # HoloViews keeps its options in one table for the whole process


@lru_cache(maxsize=1024)
def glyph_of(kind: type, style: Style) -> tuple[type, Properties]:
    """A glyph's class and all of its properties. Styles that differ only in colour share a rendering."""
    stand_ins = {
        name: f"#00000{number}"
        for number, (name, colour) in enumerate(style)
        if name.endswith("color") and colour.startswith("#")
    }
    colours = {stand_ins[name]: colour for name, colour in style if name in stand_ins}
    glyph, properties = _rendered(kind, tuple((dict(style) | stand_ins).items()))
    return glyph, {
        name: colours.get(each, each) if isinstance(each, str) else each for name, each in properties.items()
    }


def new_glyph(element: Element) -> Any:
    glyph, properties = glyph_of(element.kind, element.style)
    return glyph(**differences(_defaults(glyph), properties), syncable=False)


def differences(old: Properties, new: Properties) -> Properties:
    return {name: wanted for name, wanted in new.items() if old[name] != wanted}


@lru_cache(maxsize=1024)
def _rendered(kind: type, style: Style) -> tuple[type, Properties]:
    sample: Any = {"x": [1.0, 2.0, 2.0], "y": [1.0, 1.0, 2.0]}
    if kind is hv.Polygons:
        element = kind([sample | {"color": colour} for colour in ("#000000", "#ffffff")], vdims="color")
    elif kind is hv.Labels:
        element = kind(sample | {"text": ["a", "b", "c"]}, vdims="text")
    else:
        element = kind(sample)
    with _RENDERING:
        styled = element.opts(backend="bokeh", **dict(style))
        glyph = BokehRenderer.instance().get_plot(styled, doc=Document()).state.renderers[0].glyph
    font = {"text_font": value(FONT)} if kind is hv.Labels else {}
    # The defaults too, because these properties replace another style's when a renderer is used again.
    own = set(glyph.properties()) - set(Glyph.properties())
    return type(glyph), {name: getattr(glyph, name) for name in sorted(own)} | font


@cache
def _defaults(glyph: type) -> Properties:
    plain = glyph()
    return {name: getattr(plain, name) for name in plain.properties()}
