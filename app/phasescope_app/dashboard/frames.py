"""All that a page shows for one scene, as plain data. It is worked out in a drawing thread."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from html import escape

from phasescope.settings import Refusal
from phasescope_app.charts.chart import Chart
from phasescope_app.charts.markup import typeset
from phasescope_app.jobs import Simulations
from phasescope_app.lessons import Lesson
from phasescope_app.page import Experiment, Group, Page, Remark, Scene, Upload, Values, View
from phasescope_app.sliders import Slider

log = logging.getLogger(__name__)

PLOT_FAULT = "This plot could not be drawn. The fault has been logged."


@dataclass(frozen=True)
class Frame:
    """`charts` and `groups` are those on show. `texts` are the remarks and the buttons' estimates, by name.

    A frame that is drawn during a drag has no `link` and no estimates. Its `stale` charts are older ones.
    """

    page: Page
    values: Values
    charts: dict[str, Chart]
    groups: tuple[Group, ...]
    summary: str
    texts: dict[str, str]
    sliders: dict[str, Slider]
    unused: frozenset[str]
    link: str | None
    stale: frozenset[str]


def frame_of(
    page: Page, scene: Scene, simulations: Simulations, link: str | None, older: Mapping[str, Chart]
) -> Frame:
    """Slow views take their charts from `older`, if it has them."""
    texts = {remark.name: remark.write(scene) for remark in page.controls(Remark)}
    groups = tuple(group for group in page.groups if group.shown(scene))
    if link is not None:
        buttons = (each for group in groups for each in group.controls if isinstance(each, Experiment))
        texts |= {each.name: simulations.estimate(each, scene) for each in buttons}
    no_file = [upload.switch.name for upload in page.controls(Upload) if upload.name not in scene.files]
    views = views_of(page, scene)[0]
    stale = frozenset(view.name for view in views if view.slow and view.name in older and views[1:])
    charts = {view.name: older[view.name] if view.name in stale else _chart(view, scene) for view in views}
    unused = frozenset((*page.unused(scene), *no_file))
    summary, sliders = page.summary_or_refusal(scene), page.sliders(scene)
    return Frame(page, scene.values, charts, groups, summary, texts, sliders, unused, link, stale)


def views_of(page: Page, scene: Scene) -> tuple[list[View], bool]:
    """The views on show, and whether that is one enlarged view."""
    views = page.views_in(scene)
    if scene.enlarged != "none":
        # One of the enlarged plot's own options may have put another view in its place.
        chosen = page.view(scene.enlarged)
        alike = [view for view in views if any(option in chosen.options for option in view.options)]
        if chosen in views or alike:
            return [chosen if chosen in views else alike[0]], True
    return views, False


def _chart(view: View, scene: Scene) -> Chart:
    """A view's chart, or else an empty one that says why: never a stale picture."""
    try:
        return view.chart(scene)
    except Refusal as refusal:
        return view.blank(str(refusal))
    except Exception:
        log.exception("Could not draw %s", view.name)
        return view.blank(PLOT_FAULT)


def step_html(lesson: Lesson, number: int) -> str:
    step, count = lesson.steps[number - 1], len(lesson.steps)
    heading = (
        f"<h2>{typeset(step.title)} <small>{escape(lesson.title)}, step {number} of {count}</small></h2>"
    )
    question = f'<div class="question"><b>Try it.</b> {lesson.exercise.html}</div>' if number == count else ""
    return heading + step.html + question
