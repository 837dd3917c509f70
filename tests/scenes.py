"""Scenes from links, and what must hold of every chart."""

import math
from itertools import combinations, product
from urllib.parse import parse_qsl

import numpy as np
from matplotlib.colors import to_rgb

from phasescope.simulation.store import Store
from phasescope_app.charts.chart import Area, Line, Markers
from phasescope_app.charts.palette import resolve
from phasescope_app.charts.ticks import ticks
from phasescope_app.page import Button, Scene
from phasescope_app.stored import Stored


def scene_at(page, link="", store=None, files=None):
    values = {name: page.settings[name].parse(text) for name, text in parse_qsl(link)}
    return Scene(page.defaults | values, Stored(store or Store()), files or {})


def press(page, scene, name):
    [button] = (button for button in page.controls(Button) if button.name == name)
    return scene.but(**button.press(scene))


def series(page, scene, view):
    return {mark.name: mark for mark in page.view(view).chart(scene).series}


def look_alike(first, second, theme):
    """Whether two series have one shape, a similar weight, and colours that are hard to tell apart."""
    if type(first) is not type(second):
        return False
    if isinstance(first, Line) and (first.dash != second.dash or abs(first.width - second.width) > 1.5):
        return False
    if isinstance(first, Markers) and first.marker != second.marker:
        return False
    colours = (to_rgb(resolve(mark.colour, theme)) for mark in (first, second))
    return math.dist(*colours) < 0.2


def assert_sound(view, chart):
    """The axes can be drawn, no two series look alike, and whatever is off the plot is owned up to."""
    assert (chart.x.log, chart.y.log) == view.log
    for axis in chart.x, chart.y:
        assert -math.inf < axis.low < axis.high < math.inf
        assert ticks(axis)
    assert chart.marks or chart.caption
    pairs = product(combinations(chart.legend, 2), ("light", "dark"))
    assert [
        (one.name, other.name, theme) for (one, other), theme in pairs if look_alike(one, other, theme)
    ] == []
    if chart.zoomed:
        return
    listed = {mark.name for mark in chart.legend}
    for mark in chart.series:
        assert not mark.listed or mark.name in listed or mark.name in chart.caption
        x, y = np.asarray(mark.x, float), np.asarray(mark.y, float)
        inside = (chart.x.low <= x) & (x <= chart.x.high) & (chart.y.low <= y) & (y <= chart.y.high)
        if isinstance(mark, Markers) and not inside.all():
            assert "Off the plot" in chart.caption
        if mark in chart.legend and x.size > 2 and not isinstance(mark, Area):
            assert np.nanmin(y) <= chart.y.high
            assert np.nanmax(y) >= chart.y.low
