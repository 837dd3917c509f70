"""What a page is made of. A page declares its controls and views; the rest of the app is generic."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from phasescope.settings import Number, Setting
from phasescope.simulation.task import Task
from phasescope_app.charts.chart import Chart
from phasescope_app.settings import Pins
from phasescope_app.stored import Stored

Values = Mapping[str, Any]


@dataclass(frozen=True)
class Scene:
    """Everything that a view may draw from. A setting's value is an attribute: `scene.gamma`.

    `files` holds what the visitor uploaded. A `draft` is drawn during a drag, and may be coarse.
    """

    values: Values
    stored: Stored
    files: Values = field(default_factory=dict)
    draft: bool = False

    def __getattr__(self, name: str) -> Any:
        if name not in vars(self).get("values", ()):
            raise AttributeError(name)
        return self.values[name]

    def but(self, **changes: Any) -> "Scene":
        return replace(self, values={**self.values, **changes})


def _always(scene: Scene) -> bool:
    return True


@dataclass(frozen=True)
class View:
    """One plot.

    `log` tells which of its axes (x, y) are logarithmic; its charts must agree. `moves` names the
    settings that a click sets from x and y. `read` gives the text for a pointer at (x, y).
    `options` are shown in the plot's own header.
    """

    name: str
    title: str
    draw: Callable[[Scene], Chart]
    log: tuple[bool, bool] = (True, True)
    moves: tuple[str, ...] = ()
    read: Callable[[Scene, float, float], str] | None = None
    options: tuple[Setting, ...] = ()
    shown: Callable[[Scene], bool] = _always


@dataclass(frozen=True)
class Button:
    """A button that changes settings. A ValueError from `press` is shown to the visitor."""

    name: str
    label: str
    press: Callable[[Scene], Values]


@dataclass(frozen=True)
class Plan:
    """Simulations to run, and the command that would run them elsewhere."""

    tasks: Sequence[Task]
    seeds: int
    command: str


@dataclass(frozen=True)
class Experiment:
    """A button that starts simulations, and shows how long they would take."""

    name: str
    label: str
    plan: Callable[[Scene], Plan]


@dataclass(frozen=True)
class Upload:
    """A file chooser. What `read` makes of the file becomes `scene.files[name]`, and sets `switch`."""

    name: str
    label: str
    help: str
    read: Callable[[bytes], Any]
    switch: Setting


@dataclass(frozen=True)
class Remark:
    """Plain text among the controls, which follows the scene."""

    name: str
    write: Callable[[Scene], str]


Control = Setting | Button | Experiment | Upload | Remark


@dataclass(frozen=True)
class Group:
    """Controls under a heading that folds. The group without a title is always in view."""

    title: str
    controls: tuple[Control, ...]
    open: bool = False


@dataclass(frozen=True, eq=False)
class Page:
    """A page, served at `path`.

    `summary` gives the HTML above the plots. `span` gives a slider's range where it is not the
    declared one, and `stops` the values, by setting, on which sliders land because simulations
    exist there. `unused` names the controls that have no effect on a scene. Only while one of the
    `costly` settings is being dragged is the scene a draft. `tabs` are shown above the plots.
    `warm` lists changes to the defaults that between them call every kernel.
    """

    name: str
    path: str
    title: str
    groups: tuple[Group, ...]
    views: tuple[View, ...]
    summary: Callable[[Scene], str]
    pins: Pins
    sweep: str
    tabs: tuple[Setting, ...] = ()
    costly: tuple[str, ...] = ()
    warm: tuple[Values, ...] = ({},)
    span: Callable[[Scene, Number], tuple[float, float] | None] = lambda scene, setting: None
    stops: Callable[[Scene], Mapping[str, Sequence[float]]] = lambda scene: {}
    unused: Callable[[Scene], Sequence[str]] = lambda scene: ()

    def controls(self, kind: type) -> Iterator[Any]:
        """The controls of one kind, in order."""
        return (control for group in self.groups for control in group.controls if isinstance(control, kind))

    @cached_property
    def settings(self) -> dict[str, Setting]:
        """Every setting that affects a plot, by name."""
        options = (option for view in self.views for option in view.options)
        switches = (upload.switch for upload in self.controls(Upload))
        found = (*self.controls(Setting), *self.tabs, *options, *switches, self.pins)
        return {setting.name: setting for setting in found}

    @property
    def defaults(self) -> dict[str, Any]:
        return {name: setting.default for name, setting in self.settings.items()}

    def view(self, name: str) -> View:
        return {view.name: view for view in self.views}[name]
