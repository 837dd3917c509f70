"""One declaration in HoloViews serves the live figure, and `plot()` with either backend."""

import holoviews as hv
import numpy as np
import pytest

from phasescope_app import plot
from phasescope_app.charts.chart import Axis, Chart, Label, Line, Markers
from phasescope_app.charts.live import LivePlot
from phasescope_app.export.compose import compose

CASES = {
    "risk_samples": {"ridge": True, "parts": True},
    "spectrum": {},
    "diagram": {"colour": "risk", "borders": True},
    "learning_curves": {},
}


@pytest.mark.parametrize("name", CASES)
def test_the_live_figure_draws_what_holoviews_draws(name):
    chart = compose([name], CASES[name], {}).plots[0].still
    live = LivePlot(chart)
    live.show(chart)
    ours = [each for each in live.figure.renderers if each.level != "underlay"]
    theirs = hv.render(plot(name, **CASES[name]), backend="bokeh").renderers
    assert len(theirs) - len(ours) == bool(chart.colour_bar)
    for one, other in zip(ours, theirs, strict=False):
        assert type(one.glyph) is type(other.glyph)
        if type(one.glyph).__name__ in ("Line", "Scatter"):
            for look in "line_color", "line_width", "line_dash", "line_alpha":
                assert one.glyph.lookup(look).get_value(one.glyph) == other.glyph.lookup(look).get_value(
                    other.glyph
                )
            heights = chart.y.drawable(other.data_source.data[other.glyph.y])
            np.testing.assert_allclose(one.data_source.data["y"], heights, rtol=1e-6)


@pytest.mark.parametrize("name", CASES)
def test_matplotlib_draws_a_plot_with_its_axes_and_colours(name, caplog):
    chart = compose([name], CASES[name], {}).plots[0].still
    figure = hv.render(plot(name, **CASES[name]), backend="matplotlib")
    figure.canvas.draw()
    axes = figure.axes[0]
    assert (axes.get_xscale() == "log", axes.get_yscale() == "log") == (chart.x.log, chart.y.log)
    assert (*axes.get_xlim(), *axes.get_ylim()) == pytest.approx(
        (chart.x.low, chart.x.high, chart.y.low, chart.y.high)
    )
    assert {text.get_text() for text in axes.get_legend().get_texts()} == {mark.name for mark in chart.legend}
    assert len(figure.axes) == 1 + bool(chart.colour_bar)
    assert caplog.messages == []


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (Markers([2], [2], marker="diamond", size=9, alpha=0.3), Markers([2], [2], size=4)),
        (Line([1, 2], [1, 2], dash="dotted", width=3, alpha=0.3), Line([1, 2], [1, 2], width=1)),
        (Label(2, 2, "a", align="right", angle=30, bold=True), Label(2, 2, "a", align="left")),
    ],
)
def test_a_mark_keeps_nothing_of_the_style_that_was_drawn_before_it(before, after):
    def glyph(*marks):
        charts = [Chart(Axis("x", 1, 10), Axis("y", 1, 10), (mark,)) for mark in marks]
        plot = LivePlot(charts[0])
        for chart in charts:
            plot.show(chart)
        return plot.figure.renderers[0].glyph.properties_with_values()

    assert glyph(before, after) == glyph(after)


@pytest.mark.parametrize(
    ("mark", "drawn"),
    [
        (Line([10, 10], [1, 100]), [(10, 1), (10, 100)]),
        (Line([10, 10], [1e-9, 1e9]), [(10, 1), (10, 100)]),
        (Line([0.1, 1000], [1, 10_000]), [(1, 10), (10, 100)]),
        (Line([200, 200], [1, 100]), []),
        (Markers([10, 10, 100, 200], [0, 5, 100, 5]), [(10, 5), (100, 100)]),
    ],
)
def test_the_cursor_stays_inside_the_frame(mark, drawn):
    chart = Chart(Axis("x", 1, 100), Axis("y", 1, 100), (), cursor=(mark,))
    live = LivePlot(chart)
    live.show(chart)
    (data,) = (each.data_source.data for each in live.figure.renderers if each.level == "overlay")
    points = np.c_[data["x"], data["y"]]
    np.testing.assert_allclose(points[np.isfinite(points).all(axis=1)], np.reshape(drawn, (-1, 2)))
