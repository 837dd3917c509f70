"""What all visitors of a server process share."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from phasescope.settings import Choice, Flag, Number, Setting
from phasescope_app.jobs import JobQueue
from phasescope_app.lessons import Lesson, load_lessons
from phasescope_app.page import Page
from phasescope_app.settings import Several
from phasescope_app.stored import Stored

THEME = Choice(
    name="theme",
    label="Theme",
    help="The colours of the page.",
    default="light",
    options={"light": "Light", "dark": "Dark"},
)
PRESENT = Flag(name="present", label="Present", help="Large type, with only the chosen plots and controls.")
STEP = Number(
    name="step", label="Step", help="The step of the lesson.", default=1, low=1, high=999, whole=True
)


def display_settings(page: Page) -> dict[str, Setting]:
    """The settings that decide how a page is shown, and not what its plots hold."""
    labels = {control.name: control.label for control in page.controls(Setting)}
    sliders = {control.name: control.label for control in page.controls(Number)}
    views = {view.name: view.title for view in page.views}
    settings = (
        THEME,
        PRESENT,
        Choice(
            name="enlarged",
            label="Enlarged plot",
            help="The plot that fills the page.",
            default="none",
            options={"none": "None", **views},
        ),
        Several(
            name="plots",
            label="Plots",
            help="The one or two plots that are presented. With none, they are the first two on screen.",
            default=(),
            options=views,
            most=2,
        ),
        Several(
            name="controls",
            label="Controls",
            help="The controls that are presented.",
            default=tuple(dict.fromkeys((page.sweep, "weight_decay"))),
            options=labels,
        ),
        Choice(
            name="sweep",
            label="Play",
            help="The setting that the play button and the arrow keys move.",
            default=page.sweep,
            options=sliders,
        ),
    )
    return {setting.name: setting for setting in settings}


def lessons_of(pages: Mapping[str, Page]) -> dict[str, Lesson]:
    return load_lessons({name: page.settings | display_settings(page) for name, page in pages.items()})


@dataclass(frozen=True, eq=False)
class Site:
    pages: dict[str, Page]
    stored: Stored
    queue: JobQueue

    def __post_init__(self) -> None:
        self.stored.unsaved = Stored(self.queue.unsaved)

    @cached_property
    def lessons(self) -> dict[str, Lesson]:
        return lessons_of(self.pages)

    def settings(self, page: Page) -> dict[str, Setting]:
        """Everything that a link to the page can hold."""
        titles = {name: lesson.title for name, lesson in self.lessons.items() if lesson.page == page.name}
        lesson = Choice(
            name="lesson",
            label="Lesson",
            help="The lesson that is open.",
            default="none",
            options={"none": "None", **titles},
        )
        return {"lesson": lesson, "step": STEP} | page.settings | display_settings(page)
