"""From the name of a view or a preset, and settings by name, to a figure."""

import os
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path
from typing import Any

from phasescope.evolution.problem import PROBLEM, Problem
from phasescope.readers import Question
from phasescope.settings import Refusal, Setting, quote
from phasescope.simulation.store import Store
from phasescope_app.export.figure import Figure, Plot
from phasescope_app.export.presets import PRESETS
from phasescope_app.page import Page, Scene, Upload, Uploaded, Values
from phasescope_app.pages import PAGES
from phasescope_app.pages.shallow import SHALLOW
from phasescope_app.pages.shallow.problems import POWER_LAW
from phasescope_app.stored import Stored

VIEWS = {view.name: page for page in PAGES.values() for view in page.views}
"""The page of each view, by the view's name."""


def page_of(names: Sequence[str]) -> Page:
    """The page that all these views, or this one preset, belong to."""
    pages = VIEWS | {name: PAGES[preset.page] for name, preset in PRESETS.items()}
    for name in names:
        if not isinstance(name, str) or name not in pages:
            raise Refusal(f"there is no figure {quote(name)}; {_suggestion(name, list(pages))}")
        if names[1:] and name in PRESETS:
            raise Refusal(f"{name} is a whole figure, and cannot be joined with others")
    if len({pages[name] for name in names}) != 1:
        raise Refusal(f"a figure takes its plots from one page; got {', '.join(names) or 'none'}")
    return pages[names[0]]


def _suggestion(name: object, known: list[str]) -> str:
    close = get_close_matches(str(name).lower(), known, 1)
    return f"did you mean {close[0]}?" if close else f"choose from {', '.join(known)}"


def checked(settings: Mapping[str, Setting], given: Values, page: str) -> dict[str, Any]:
    """Values by name, each of which may also be text, as in a link."""
    for name in given:
        if name not in settings:
            hint = _suggestion(name, list(settings))
            raise Refusal(f"{quote(name)} is not a setting of the {page} page; {hint}")
    return {
        name: settings[name].parse(value) if isinstance(value, str) else settings[name].check(value)
        for name, value in given.items()
    }


def read_settings(page: Page, given: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Uploaded]]:
    """The checked values, and the files.

    A file is a path, an array or a data frame, and its choices are keywords such as `points_risk`.
    A `problem` stands for its own settings.
    """
    given, files = dict(given), {}
    if page is SHALLOW and "problem" in given:
        given = _problem_settings(given.pop("problem")) | given
    for upload in page.controls(Upload):
        choices = {
            name: given.pop(key)
            for name, key in zip(upload.labels, upload.keywords, strict=True)
            if key in given
        }
        if upload.name in given:
            files[upload.name] = _read(upload, given.pop(upload.name), choices)
            given.setdefault(upload.switch.name, True)
        elif choices:
            raise Refusal(f"{upload.name}_{next(iter(choices))} needs a file; give it as {upload.name}")
    values = checked(page.settings, given, page.name)
    holders = (values, *map(dict, values.get(page.pins.name, ())))
    for upload in page.controls(Upload):
        if upload.name not in files and any(holder.get(upload.switch.name) for holder in holders):
            raise Refusal(f"{upload.switch.name} needs a file; give its path as {upload.name}")
    return values, files


def _read(upload: Upload, source: Any, choices: Values) -> Uploaded:
    """A refusal names the file, and a question the keywords that answer it."""
    name = source if isinstance(source, str | os.PathLike) else upload.name
    try:
        if isinstance(source, Problem):  # as it is, so that its stored runs are found by the same digest
            return Uploaded(source, "the problem", {}, f"{source.d:,} values from the problem.")
        return upload.read(source, choices)
    except Question as question:
        keywords = {f"{upload.name}_{choice}": answers for choice, answers in question.choices.items()}
        raise Question(f"{name}: {question.doubt}", keywords) from None
    except Refusal as error:
        raise Refusal(f"{name}: {error}") from None


def _problem_settings(problem: Any) -> dict[str, Any]:
    if not isinstance(problem, Problem):
        raise Refusal(f"problem must be a Problem; got {quote(problem)}")
    settings = {setting.name: getattr(problem, setting.name) for setting in PROBLEM}
    if problem.own_values is None:
        return settings
    return {name: each for name, each in settings.items() if name not in POWER_LAW} | {"spectrum": problem}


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
