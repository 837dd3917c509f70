"""From the name of a view or a preset, and settings by name, to a figure."""

import os
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path
from typing import Any

from phasescope.readers import MAX_BYTES
from phasescope.settings import Setting, quote
from phasescope.simulation.store import Store
from phasescope_app.export.figure import Figure, Plot
from phasescope_app.export.presets import PRESETS
from phasescope_app.page import Page, Scene, Upload, Values
from phasescope_app.pages import PAGES
from phasescope_app.stored import Stored

VIEWS = {view.name: page for page in PAGES.values() for view in page.views}
"""The page of each view, by the view's name."""


def page_of(names: Sequence[str]) -> Page:
    """The page that all these views, or this one preset, belong to."""
    pages = VIEWS | {name: PAGES[preset.page] for name, preset in PRESETS.items()}
    for name in names:
        if not isinstance(name, str) or name not in pages:
            raise ValueError(f"there is no figure {quote(name)}; {_suggestion(name, list(pages))}")
        if names[1:] and name in PRESETS:
            raise ValueError(f"{name} is a whole figure, and cannot be joined with others")
    if len({pages[name] for name in names}) != 1:
        raise ValueError(f"a figure takes its plots from one page; got {', '.join(names) or 'none'}")
    return pages[names[0]]


def _suggestion(name: object, known: list[str]) -> str:
    close = get_close_matches(str(name).lower(), known, 1)
    return f"did you mean {close[0]}?" if close else f"choose from {', '.join(known)}"


def checked(settings: Mapping[str, Setting], given: Values, page: str) -> dict[str, Any]:
    """Values by name, each of which may also be text, as in a link."""
    for name in given:
        if name not in settings:
            hint = _suggestion(name, list(settings))
            raise ValueError(f"{quote(name)} is not a setting of the {page} page; {hint}")
    return {
        name: settings[name].parse(value) if isinstance(value, str) else settings[name].check(value)
        for name, value in given.items()
    }


def read_settings(page: Page, given: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The checked values, and the files, which are given by their paths."""
    uploads = {upload.name: upload for upload in page.controls(Upload)}
    values = checked(page.settings, {name: given[name] for name in given if name not in uploads}, page.name)
    files = {name: _read(upload, given[name]) for name, upload in uploads.items() if name in given}
    values = {uploads[name].switch.name: True for name in files} | values
    for name, upload in uploads.items():
        holders = (values, *map(dict, values.get(page.pins.name, ())))
        if name not in files and any(holder.get(upload.switch.name) for holder in holders):
            raise ValueError(f"{upload.switch.name} needs a file; give its path as {name}")
    return values, files


def _read(upload: Upload, path: Any) -> Any:
    if not isinstance(path, str | os.PathLike):
        raise ValueError(f"{upload.name} must be the path of a file; got {quote(path)}")
    with Path(path).expanduser().open("rb") as file:
        content = file.read(MAX_BYTES + 1)  # enough for the reader to see that it is too large
    try:
        return upload.read(content)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


@lru_cache(maxsize=1)
def _stored(folder: Path) -> Stored:
    return Stored(Store(folder))


def scene_of(page: Page, values: Values, files: Values) -> Scene:
    return Scene(page.defaults | dict(values), _stored(Store().folder), files)


def compose(names: Sequence[str], values: Values, files: Values) -> Figure:
    """The figure of one preset, or of one or more views, with `values` in place of their own settings."""
    page = page_of(names)
    scene = scene_of(page, values, files)
    if names[0] in PRESETS:
        return PRESETS[names[0]].figure(page, scene, values)
    plots = tuple(Plot.of(page.view(name), scene) for name in dict.fromkeys(names))
    return Figure(plots[0].title if len(plots) == 1 else page.title, page, plots)
