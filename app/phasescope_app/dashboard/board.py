"""The dashboard as a Panel Viewer, whose parameters are the settings of its page."""

import threading
from functools import cache
from pathlib import Path
from typing import Any, ClassVar

import panel as pn
import param

from phasescope.settings import Choice, Refusal, Setting
from phasescope.simulation.store import Store
from phasescope_app.dashboard.screen import Screen, served_document
from phasescope_app.dashboard.session import Session
from phasescope_app.export.compose import checked
from phasescope_app.jobs import JobQueue, Limits
from phasescope_app.page import Page, Upload, Values
from phasescope_app.pages import PAGES
from phasescope_app.site import Site
from phasescope_app.stored import Stored

_PAGE = Choice(
    name="page",
    label="Page",
    help="The page to show.",
    default="shallow",
    options={name: page.title for name, page in PAGES.items()},
)


class Declared(param.Parameter):
    """A parameter that takes its default, help and checks from a setting. Text is read as in a link."""

    __slots__ = ["setting"]

    def __init__(self, setting: Setting) -> None:
        self.setting = setting
        super().__init__(default=setting.default, label=setting.label, doc=setting.help, per_instance=False)

    def __set__(self, board: Any, value: Any) -> None:
        super().__set__(
            board, self.setting.parse(value) if isinstance(value, str) else self.setting.check(value)
        )


class Dashboard(pn.viewable.Viewer):
    """One visitor's dashboard. Setting a parameter moves the page, and the page sets the parameters.

    Each page has a subclass with its own parameters; `dashboard` makes an instance. With `whole_site`, the
    server has an address for each page, and the address bar follows the visitor from one to the other.
    """

    _site: ClassVar[Site]
    _page: ClassVar[Page]

    def __init__(self, start: Values, height: int | None = None, whole_site: bool = False) -> None:
        self._session = Session(self._site, self._page, start)
        self._state = self._session.states[self._page]
        super().__init__(**self._state.values)
        self._height, self._whole_site = height, whole_site
        self._following = threading.local()
        if document := served_document():  # a board that was made for one visitor ends with their page
            document.on_session_destroyed(self._close)
        self.param.watch(self._move_page, list(self._state.settings))

    def __panel__(self) -> pn.viewable.Viewable:
        return Screen(self._session, self._follow_page, self._height, self._whole_site).root

    def show(self, title: str | None = None, **options: Any) -> Any:  # type: ignore[override]
        """Start a server, and open the dashboard in a browser. The options are those of `Viewer.show`."""
        # Each visit needs a screen of its own, which `Viewer.show` would not make.
        options.setdefault("show", options.pop("open", True))
        return pn.serve(self.__panel__, title=title or "phasescope", **options)

    def _close(self, context: Any) -> None:
        self._session.close()

    def _move_page(self, *events: param.parameterized.Event) -> None:
        values = self._state.values
        echoes = getattr(self._following, "values", {})
        changes = {
            event.name: event.new
            for event in events
            if event.new != values[event.name] and event.new != echoes.get(event.name, values[event.name])
        }
        if changes:
            try:
                self._state.change(changes)
            finally:
                self._follow_page()
            self._session.notify(at_once=True)

    def _follow_page(self) -> None:
        changes = {name: value for name, value in self._state.values.items() if getattr(self, name) != value}
        if changes:
            self._following.values = changes  # a drawing thread may move on before the watcher sees these
            try:
                self.param.update(changes)
            finally:
                self._following.values = {}


@cache
def board_class(site: Site, page: Page) -> type[Dashboard]:
    parameters = {name: Declared(setting) for name, setting in site.settings(page).items()}
    return type("Dashboard", (Dashboard,), {"_site": site, "_page": page, **parameters})


@cache
def _own_site(folder: Path, limits: Limits) -> Site:
    """What the dashboards of a notebook or a script share."""
    store = Store(folder)
    return Site(PAGES, Stored(store), JobQueue(store, limits))


def dashboard(page: str = _PAGE.default, *, height: int | None = None, **settings: Any) -> Dashboard:
    """The live page, as a Panel component for a notebook or for `panel serve`.

    Parameters
    ----------
    page : {"shallow", "deep"}
    height : int, optional
        In pixels. By default it is 800 in a notebook, and a served page fills the window.
    **settings
        Those of the page's link, as values or as text.

    Returns
    -------
    panel.viewable.Viewer
        Each setting is one of its parameters, and `servable()` serves it.

    Examples
    --------
    >>> board = dashboard(network="diagonal", n_eff=30)
    >>> board.gamma = 2
    >>> board.n_eff, board.gamma
    (30.0, 2.0)
    """
    shown, site = PAGES[_PAGE.check(page)], _own_site(Store().folder, Limits.from_environment())
    if files := [upload.name for upload in shown.controls(Upload) if upload.name in settings]:
        raise Refusal(f"{files[0]} cannot be passed to the dashboard; choose the file on the page")
    board = board_class(site, shown)(checked(site.settings(shown), settings, shown.name), height)
    _load_extension()
    return board


@cache
def _load_extension() -> None:
    """In a notebook, this loads Panel's scripts from the installed files, so that it works offline."""
    if pn.state.curdoc is None:
        pn.extension(inline=True)
