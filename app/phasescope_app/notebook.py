"""The dashboard's plots, and the dashboard itself, for notebooks and scripts.

A `name` is that of a view, such as "risk_samples", or of a preset, such as "shallow_fig3"; a list of views
makes a figure of several panels. `phasescope figure --list` prints the names. The `settings` are those of the
page's link, as values or as text. A file is given by its path: `spectrum="target.csv"`, `points="runs.csv"`.
"""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

from phasescope.settings import Choice
from phasescope_app.export.compose import checked, compose, page_of, read_settings
from phasescope_app.export.figure import Figure
from phasescope_app.page import Upload
from phasescope_app.pages import PAGES

if TYPE_CHECKING:
    import holoviews as hv
    import pandas as pd
    from IPython.display import IFrame

Name = str | Sequence[str]

_PAGE = Choice(
    name="page",
    label="Page",
    help="The page to show.",
    default="shallow",
    options={name: page.title for name, page in PAGES.items()},
)


def _figure(name: Name, settings: dict[str, Any]) -> Figure:
    names: list[Any] = list(name) if isinstance(name, list | tuple) else [name]
    return compose(names, *read_settings(page_of(names), settings))


def plot(name: Name, /, **settings: Any) -> "hv.Overlay | hv.Layout":
    """A plot as a HoloViews overlay, with one labelled element for each series. Several make a layout."""
    from phasescope_app.export.overlay import holoviews_object

    return holoviews_object(_figure(name, settings))


def table(name: Name, /, **settings: Any) -> "pd.DataFrame":
    """A plot's numbers, as its CSV file has them."""
    import pandas as pd

    return pd.DataFrame(_figure(name, settings).table())


def save(name: Name, path: str | os.PathLike[str], /, **settings: Any) -> None:
    """Write a plot to a path that ends in .svg, .pdf, .png or .csv."""
    path = Path(path).expanduser()
    path.write_bytes(_figure(name, settings).file(path.suffix.lower().removeprefix(".")))


@cache
def _address() -> str:
    """That of this process's server, which the first call starts."""
    from phasescope_app.server import background

    return background().url


def dashboard(page: str = _PAGE.default, *, height: int = 800, **settings: Any) -> "IFrame":
    """The live page, in a frame. Its server runs on loopback, in a thread that ends with the process."""
    from IPython.display import IFrame

    from phasescope_app.site import display_settings

    shown = PAGES[_PAGE.check(page)]
    if files := [upload.name for upload in shown.controls(Upload) if upload.name in settings]:
        raise ValueError(f"{files[0]} cannot be passed to the dashboard; choose the file on the page")
    # The lessons are the server's, so the page itself checks these two.
    query: dict[str, str] = {name: str(settings.pop(name)) for name in ("lesson", "step") if name in settings}
    known = shown.settings | display_settings(shown)
    query |= {name: known[name].text(value) for name, value in checked(known, settings, shown.name).items()}
    address = f"{_address().rstrip('/')}/{shown.path}"
    return IFrame(f"{address}?{urlencode(query)}" if query else address, "100%", height)
