"""The page's baseline: four such plots as a tuned HoloViews DynamicMap page, with data that costs nothing.

It uses the fastest form of that design that we know: one Pipe for each plot, fixed ranges, and all
four updates under one frozen hold. `benchmarks/page.py` starts it.
"""

import sys

import holoviews as hv
import numpy as np
import panel as pn
from holoviews.streams import Pipe

hv.extension("bokeh")
X = np.geomspace(1, 1e6, 200)
PHASES = np.add.outer(np.arange(128) // 32, np.arange(128) // 32).astype(np.float32)
SIZE = {"width": 520, "height": 300, "apply_ranges": False, "toolbar": None}


def diagram(data):
    point = hv.Points([(0.1 * data, 0.0)]).opts(size=10, color="white")
    return hv.Image(PHASES).opts(**SIZE) * hv.Curve([(-0.5, -0.3), (0.5, 0.3)]) * point


def risk(data):
    curves = hv.Curve((X, X ** (-0.2 * data))).opts(logx=True, logy=True, **SIZE) * hv.Curve((X, 0.5 / X))
    return curves * hv.Scatter([(100, 100 ** (-0.2 * data))]).opts(size=10)


def spectrum(data):
    x = np.linspace(0, 2, 200)
    return (
        hv.Area((x, np.exp(-data * x))).opts(**SIZE)
        * hv.Spikes(data / np.arange(1, 20))
        * hv.VLine(0.1 * data)
    )


def page():
    pipes = [Pipe(data=1.0) for _ in range(4)]
    slider = pn.widgets.FloatSlider(start=1, end=3, step=0.001, value=1)
    echo = pn.widgets.StaticText(value="1")

    def move(event):
        with pn.io.hold(freeze=True):
            for pipe in pipes:
                pipe.send(event.new)
            echo.value = f"{event.new:g}"

    slider.param.watch(move, "value")
    maps = [
        hv.DynamicMap(draw, streams=[pipe])
        for draw, pipe in zip((diagram, risk, risk, spectrum), pipes, strict=True)
    ]
    return pn.Column(
        slider, echo, pn.GridBox(*(pn.pane.HoloViews(each, linked_axes=False) for each in maps), ncols=2)
    )


if __name__ == "__main__":
    pn.serve(page, port=int(sys.argv[1]), address="127.0.0.1", show=False, verbose=False, location=False)
