"""A lesson as a single HTML file that needs no server and no network."""

from collections.abc import Callable, Mapping

from phasescope.settings import Choice, Refusal
from phasescope.simulation.campaign import run_campaign
from phasescope_app.export.compose import scene_of
from phasescope_app.export.figure import Figure, Plot
from phasescope_app.export.slider import Recording, Sweep, offline_page, record
from phasescope_app.lessons import Lesson, Step
from phasescope_app.page import Experiment, Page, Player, Scene, Values, View
from phasescope_app.pages import PAGES
from phasescope_app.presenting import staged
from phasescope_app.site import display_settings
from phasescope_app.templates import TEMPLATES

MAX_BYTES = 15_000_000


def lesson_page(
    lesson: Lesson,
    frames: int,
    index: str = "",
    progress: Callable[[int, int], object] = lambda done, total: None,
) -> str:
    """Each slider has `frames` even positions. `index` is the address of the list of all lessons, if any."""
    page, steps = PAGES[lesson.page], (*lesson.steps, lesson.exercise)
    parts = []
    for done, step in enumerate(steps):
        progress(done, len(steps))
        parts.append((step, _recording(page, scene_at(page, step), frames)))
    before, after = (scene_at(page, step).values for step in steps[-2:])
    prepared = any(before[name] != after[name] for name in page.settings)
    html = offline_page("lesson.html", lesson=lesson, parts=parts, index=index, prepared=prepared)
    if (size := len(html.encode())) > MAX_BYTES:
        raise Refusal(
            f"“{lesson.title}” would take {size / 1e6:.1f} MB, and the limit is {MAX_BYTES / 1e6:g} MB; "
            "use fewer frames or fewer steps"
        )
    return html


def index_page(lessons: Mapping[str, Lesson]) -> str:
    return TEMPLATES.get_template("lessons.html").render(lessons=lessons)


def scene_at(page: Page, step: Step) -> Scene:
    """A step as a presentation shows it."""
    display = {name: setting.default for name, setting in display_settings(page).items()}
    return staged(page, scene_of(page, {**display, **step.values, "present": True}, {}))


def _recording(page: Page, scene: Scene, frames: int) -> Recording:
    views = page.views_in(scene)
    if any(view.plays for view in views):
        _train(page, scene)

    def figure_at(moved: Values) -> Figure:
        here = scene.but(**moved)
        return Figure(page.title, page, tuple(_plot(view, here) for view in views))

    return record(figure_at, _main_slider(page, scene, frames))


def _train(page: Page, scene: Scene) -> None:
    """Run what Play would run on the page, unless it is stored."""
    wanted = {player.experiment for player in page.controls(Player)}
    for experiment in page.controls(Experiment):
        if experiment.name in wanted:
            plan = experiment.plan(scene)
            run_campaign(plan.tasks, int(plan.seeds), workers=1)


def _plot(view: View, scene: Scene) -> Plot:
    """A slider may reach values that a plot refuses. That frame says so, as the page does."""
    try:
        return Plot.of(view, scene)
    except Refusal as refusal:
        return Plot(view, scene, view.blank(str(refusal)), view.title)


def _main_slider(page: Page, scene: Scene, frames: int) -> list[Sweep]:
    """The setting that Play moves. Plots that use no number get a slider through their own options."""
    if scene.sweep not in page.unused(scene):
        return [Sweep.along(page.sliders(scene)[scene.sweep], scene.values[scene.sweep], frames)]
    options = (each for view in page.views_in(scene) for each in view.options if isinstance(each, Choice))
    return [
        Sweep(each, list(each.options), list(each.options).index(scene.values[each.name])) for each in options
    ][:1]
