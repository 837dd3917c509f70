"""What a page is made of. A page declares its controls and views; the rest of the app is generic."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import Any

from phasescope.settings import Choice, Number, Refusal, Setting
from phasescope.simulation.task import Task
from phasescope_app.charts.chart import Axis, Chart, Window
from phasescope_app.charts.markup import typeset
from phasescope_app.settings import Pins, Zoom
from phasescope_app.sliders import Slider
from phasescope_app.stored import Stored
from phasescope_app.uploads import Upload as Upload
from phasescope_app.uploads import Uploaded as Uploaded

Values = Mapping[str, Any]


@dataclass(frozen=True)
class Scene:
    """Everything that a view may draw from. A setting's value is an attribute: `scene.gamma`.

    `files` holds what the visitor uploaded. A `draft` is drawn during a drag, and may be coarse.
    `window` is that of the view that is being drawn, if the visitor has zoomed it.
    """

    values: Values
    stored: Stored
    files: Mapping[str, Uploaded] = field(default_factory=dict)
    draft: bool = False
    window: Window | None = None

    def __getattr__(self, name: str) -> Any:
        if name not in vars(self).get("values", ()):
            raise AttributeError(name)
        return self.values[name]

    def but(self, **changes: Any) -> Scene:
        return replace(self, values={**self.values, **changes})

    def x_axis(self, whole: Axis) -> Axis:
        """The part of an axis that is in the window."""
        return whole if self.window is None else whole.between(*self.window[:2])

    def y_axis(self, whole: Axis) -> Axis:
        return whole if self.window is None else whole.between(*self.window[2:])


def _always(scene: Scene) -> bool:
    return True


@dataclass(frozen=True)
class View:
    """One plot.

    `log` tells which of its axes (x, y) are logarithmic; its charts must agree. `moves` names the
    settings that a click sets from x and y. `read` gives the text for a pointer at (x, y).
    `options` are shown in the plot's own header. `pick` gives the settings for a click, where they are not
    x and y themselves. The `costly` settings add to the page's while the view is shown. `plays` names
    a setting that moves only the chart's cursor; along it, the view can be saved as a GIF. A crowded server
    leaves a `slow` view out of its drafts.
    """

    name: str
    title: str
    draw: Callable[[Scene], Chart]
    log: tuple[bool, bool] = (True, True)
    moves: tuple[str, ...] = ()
    read: Callable[[Scene, float, float], str] | None = None
    options: tuple[Setting, ...] = ()
    shown: Callable[[Scene], bool] = _always
    pick: Callable[[Scene, float, float], Values] | None = None
    costly: tuple[str, ...] = ()
    plays: str = ""
    slow: bool = False

    @cached_property
    def window(self) -> Zoom:
        return Zoom(
            name=self.name + Zoom.SUFFIX,
            label=f"{self.title}: window",
            help=f"The part of {self.name} that is shown, as x_low,x_high,y_low,y_high.",
            log=self.log,
        )

    def chart(self, scene: Scene) -> Chart:
        """The view's chart, in its window."""
        window = scene.values.get(self.window.name)
        return self.draw(replace(scene, window=window)).within(window)

    def blank(self, note: str) -> Chart:
        """An empty chart, which says why there is nothing to draw."""
        return Chart(Axis("", 1, 10, self.log[0]), Axis("", 1, 10, self.log[1]), (), note=note)


@dataclass(frozen=True)
class Button:
    """A button that changes settings. A Refusal from `press` is shown to the visitor."""

    name: str
    label: str
    press: Callable[[Scene], Values]


@dataclass(frozen=True)
class Plan:
    """Simulations to run, and the command that would run them elsewhere."""

    tasks: Sequence[Task]
    seeds: int | str  # a number, or "auto" for each task's own
    command: str


@dataclass(frozen=True)
class Experiment:
    """A button that starts simulations, and shows how long they would take."""

    name: str
    label: str
    plan: Callable[[Scene], Plan]


@dataclass(frozen=True)
class Remark:
    """Plain text among the controls, which follows the scene."""

    name: str
    write: Callable[[Scene], str]


@dataclass(frozen=True)
class Player:
    """Buttons that play, pause and restart the slider `moves`. Playing starts `experiment` if needed."""

    name: str
    moves: str
    experiment: str


Control = Setting | Button | Experiment | Upload | Remark | Player


@dataclass(frozen=True)
class Group:
    """Controls under a heading that folds. The group without a title never folds.

    On a phone, groups come below the plots, except those that are `leading`.
    """

    title: str
    controls: tuple[Control, ...]
    open: bool = False
    shown: Callable[[Scene], bool] = _always
    leading: bool = False


@dataclass(frozen=True, eq=False)
class Page:
    """A page, served at `path`.

    `summary` gives the HTML above the plots. `span` gives a slider's range where it is not the
    declared one, and `stops` the values, by setting, on which sliders land because simulations
    exist there. `unused` names the controls that have no effect on a scene. Only while one of the
    `costly` settings is being dragged is the scene a draft. `tabs` are shown above the plots.
    `warm` lists changes to the defaults that between them call every kernel. `region` names the
    part of a diagram, such as the phase, that a scene lies in.

    A page whose trained points follow the sliders has the settings `follow` and `seeds`. `nearby` gives the
    runs that are worth having at a scene, the most wanted first, and `warm_up` is a trivial run of that kind.
    """

    name: str
    path: str
    title: str
    groups: tuple[Group, ...]
    views: tuple[View, ...]
    summary: Callable[[Scene], str]
    pins: Pins
    sweep: str
    tabs: tuple[Choice, ...] = ()
    costly: tuple[str, ...] = ()
    warm: tuple[Values, ...] = ({},)
    span: Callable[[Scene, Number], tuple[float, float] | None] = lambda scene, setting: None
    stops: Callable[[Scene], Mapping[str, Sequence[float]]] = lambda scene: {}
    unused: Callable[[Scene], Sequence[str]] = lambda scene: ()
    region: Callable[[Scene], Hashable] = lambda scene: None
    nearby: Callable[[Scene], Sequence[Task]] = lambda scene: ()
    warm_up: Task | None = None

    def controls(self, kind: type) -> Iterator[Any]:
        """The controls of one kind, in order."""
        return (control for group in self.groups for control in group.controls if isinstance(control, kind))

    @cached_property
    def settings(self) -> dict[str, Setting]:
        """Every setting that affects a plot, by name."""
        options = (option for view in self.views for option in view.options)
        switches = (upload.switch for upload in self.controls(Upload))
        windows = (view.window for view in self.views)
        found = (*self.controls(Setting), *self.tabs, *options, *switches, self.pins, *windows)
        return {setting.name: setting for setting in found}

    @property
    def defaults(self) -> dict[str, Any]:
        return {name: setting.default for name, setting in self.settings.items()}

    def view(self, name: str) -> View:
        return {view.name: view for view in self.views}[name]

    def summary_or_refusal(self, scene: Scene) -> str:
        try:
            return self.summary(scene)
        except Refusal as refusal:
            return f"<p>{typeset(str(refusal))}</p>"

    def views_in(self, scene: Scene) -> list[View]:
        """The views on screen. A presentation chooses its own, from any tab."""
        if scene.values.get("present"):
            return [self.view(name) for name in scene.plots]
        return [view for view in self.views if view.shown(scene)]

    def costly_in(self, scene: Scene) -> set[str]:
        """The settings whose drag makes this scene a draft."""
        return {*self.costly, *(name for view in self.views_in(scene) for name in view.costly)}

    def sliders(self, scene: Scene) -> dict[str, Slider]:
        """The page's sliders, with the ranges and stops that they have in a scene."""
        stops = self.stops(scene)
        found = {}
        for setting in self.controls(Number):
            low, high = self.span(scene, setting) or setting.slider or (setting.low, setting.high)
            zero = setting.log and (setting.low < 0 or (setting.low == 0 and not setting.above))
            axis = Axis(setting.label, low, high, log=setting.log)
            top = next((word for word in ("full", "end") if word in setting.words), None)
            found[setting.name] = Slider(setting, axis, stops.get(setting.name, ()), zero, top)
        return found

    def land(self, scene: Scene, view: View, x: float, y: float) -> dict[str, Any]:
        """The settings that a click at (x, y) sets.

        They move to a stored run nearby, or else to round values, but never into another region.
        """
        if view.pick:
            return dict(view.pick(scene, x, y))
        chart, sliders = view.chart(scene), self.sliders(scene)
        landings = [
            replace(sliders[name], axis=axis).landings(value)
            for name, axis, value in zip(view.moves, (chart.x, chart.y), (x, y), strict=False)
        ]
        places = [dict(zip(view.moves, place, strict=True)) for place in product(*landings)]
        region = self.region(scene.but(**places[-1]))
        return next(place for place in places if self.region(scene.but(**place)) == region)
