"""What the browser is sent: of all that the page shows, the parts that differ from the last frame."""

from html import escape
from typing import Any

from phasescope_app.charts.caption import legend, tick_marks, typeset
from phasescope_app.charts.chart import Axis, Chart
from phasescope_app.charts.layers import cursor_layers, mark_layers
from phasescope_app.lessons import Lesson
from phasescope_app.live.simulating import Simulations
from phasescope_app.live.state import State
from phasescope_app.page import Experiment, Page, Remark, Scene, Upload, View
from phasescope_app.sliders import sliders


def plot_update(
    chart: Chart, theme: str, last: Chart | None = None, presenting: bool = False
) -> dict[str, Any]:
    """What turns a live plot that shows `last` into one that shows `chart`."""
    x, y = chart.x, chart.y
    if last is None or (last.x, last.y) != (x, y):
        axes = {"x": {"start": x.low, "end": x.high}, "y": {"start": y.low, "end": y.high}}
        return {"axes": axes, "layers": mark_layers(chart, theme, presenting) | cursor_layers(chart, theme)}
    layers = {} if chart.marks is last.marks else mark_layers(chart, theme, presenting)
    return {"layers": layers | (cursor_layers(chart, theme) if chart.cursor or last.cursor else {})}


def captions(name: str, chart: Chart, theme: str) -> dict[str, str]:
    """The HTML around a plot, by the id of its element."""
    return {
        f"{name}-legend": legend(chart, theme),
        f"{name}-x": typeset(chart.x.label),
        f"{name}-y": typeset(chart.y.label),
        f"{name}-x-ticks": tick_marks(chart.x),
        f"{name}-y-ticks": tick_marks(chart.y),
    }


class Framer:
    """Remembers what one browser shows."""

    def __init__(self, page: Page, state: State, simulations: Simulations) -> None:
        self._page = page
        self._state = state
        self._simulations = simulations
        self._look: tuple[str, bool] | None = None
        self.forget()

    def forget(self) -> None:
        """Make the next frame a whole one."""
        self._charts: dict[str, Chart] = {}
        self._html: dict[str, str] = {}

    def frame(self, scene: Scene, dragging: bool) -> dict[str, Any]:
        page = self._page
        if scene.present:
            views = [page.view(name) for name in scene.plots]
        else:
            views = [view for view in page.views if view.shown(scene)]
        html = {"summary": page.summary(scene), "lesson-text": self._lesson(scene)}
        html |= {remark.name: typeset(remark.write(scene)) for remark in page.controls(Remark)}
        if self._look != (look := (scene.theme, scene.present)):
            self._look, self._charts = look, {}
        plots = {}
        for view in views:
            chart = _draw(view, scene)
            plots[view.name] = plot_update(chart, scene.theme, self._charts.get(view.name), scene.present)
            html |= captions(view.name, chart, scene.theme)
            self._charts[view.name] = chart
        frame = self._controls(scene) | {"plots": plots, "job": self._simulations.status()}
        if not dragging:
            frame["link"] = self._state.link()
            for experiment in page.controls(Experiment):
                html[f"{experiment.name}-estimate"] = self._simulations.estimate(experiment, scene)
        frame["html"] = {name: text for name, text in html.items() if self._html.get(name) != text}
        self._html |= html
        return frame

    def _controls(self, scene: Scene) -> dict[str, Any]:
        page, values = self._page, scene.values
        empty = [upload.switch.name for upload in page.controls(Upload) if upload.name not in scene.files]
        return {
            "values": {name: setting.text(values[name]) for name, setting in self._state.settings.items()},
            "sliders": {
                name: {
                    "position": slider.position(values[name]),
                    "stops": [round(slider.position(stop) or 0, 3) for stop in slider.stops],
                }
                for name, slider in sliders(page, scene).items()
            },
            "unused": [*page.unused(scene), *empty],
        }

    def _lesson(self, scene: Scene) -> str:
        return "" if scene.lesson == "none" else _step_html(self._state.lessons[scene.lesson], scene.step)


def _step_html(lesson: Lesson, number: int) -> str:
    step, count = lesson.steps[number - 1], len(lesson.steps)
    place = f"{escape(lesson.title)}, step {number} of {count}"
    ends = "first " * (number == 1) + "last" * (number == count)
    heading = f'<h2 class="{ends}">{typeset(step.title)} <small>{place}</small></h2>'
    question = f'<div class="question"><b>Try it.</b> {lesson.question}</div>' if number == count else ""
    return heading + step.html + question


def _draw(view: View, scene: Scene) -> Chart:
    """A view's chart. Where the library refuses, an empty one that says why: never a stale picture."""
    try:
        return view.draw(scene)
    except (ValueError, ArithmeticError, RuntimeError) as error:
        return Chart(Axis("", 1, 10, view.log[0]), Axis("", 1, 10, view.log[1]), (), note=str(error))
