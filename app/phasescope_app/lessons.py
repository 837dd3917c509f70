"""Guided lessons, read from TOML files: the shipped ones, and a lecturer's own."""

import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any

from markdown_it import MarkdownIt

from phasescope.settings import Refusal, Setting

# Raw HTML and images are off: a lesson's text stays text, and loads nothing.
_MARKDOWN = MarkdownIt("commonmark", {"html": False}).disable("image")


@dataclass(frozen=True)
class Step:
    """`values` are the settings of this step on top of those of the steps before it."""

    title: str
    html: str
    values: Mapping[str, Any]
    claims: tuple[Mapping[str, Any], ...]


@dataclass(frozen=True)
class Lesson:
    title: str
    page: str
    steps: tuple[Step, ...]
    question: str


def load_lessons(settings: Mapping[str, Mapping[str, Setting]]) -> dict[str, Lesson]:
    """The lessons by name, from the package and then from the folder that PHASESCOPE_LESSONS names.

    `settings` holds each page's settings. A lesson's name is that of its file, less any leading
    number, which only sets the order.
    """
    folders: list[Traversable] = [files("phasescope_assets") / "lessons"]
    if own := os.environ.get("PHASESCOPE_LESSONS"):
        if not Path(own).is_dir():
            raise Refusal(f"PHASESCOPE_LESSONS must name a folder; got {own!r}")
        folders.append(Path(own))
    lessons = {}
    for folder in folders:
        for file in sorted(folder.iterdir(), key=_place):
            name = file.name.lower()
            if name.endswith(".toml") and not name.startswith("."):
                name = name.removesuffix(".toml")
                try:
                    lesson = _read(tomllib.loads(file.read_text(encoding="utf-8-sig")), settings)
                except ValueError as error:
                    raise Refusal(f"lesson {file.name}: {error}") from None
                lessons[name.lstrip("0123456789-_ ") or name] = lesson
    return lessons


def _place(file: Traversable) -> tuple[float, str]:
    """By the leading number, so that 10 follows 9. Files without one come last."""
    digits = file.name.removesuffix(file.name.lstrip("0123456789"))
    return float(digits or "inf"), file.name


def _read(table: dict[str, Any], pages: Mapping[str, Mapping[str, Setting]]) -> Lesson:
    _expect(table, {"title": str, "question": str, "step": list}, {"page": str})
    page = table.get("page", next(iter(pages))).lower()
    if page not in pages:
        raise Refusal(f"page must be one of {', '.join(pages)}; got {page!r}")
    if not table["step"]:
        raise Refusal("it needs at least one [[step]]")
    steps, values = [], {}
    for number, step in enumerate(table["step"], 1):
        try:
            _expect(step, {"title": str, "text": str}, {"set": dict, "claim": list})
            for name, value in step.get("set", {}).items():
                if name not in pages[page]:
                    raise Refusal(f"the {page} page has no setting {name!r}")
                setting = pages[page][name]
                values[name] = setting.parse(value) if isinstance(value, str) else setting.check(value)
        except ValueError as error:
            raise Refusal(f"step {number}: {error}") from None
        steps.append(Step(step["title"], _html(step["text"]), dict(values), tuple(step.get("claim", ()))))
    return Lesson(table["title"], page, tuple(steps), _html(table["question"]))


def _expect(table: Any, required: dict[str, type], optional: dict[str, type]) -> None:
    kinds = required | optional
    if not isinstance(table, dict):
        raise Refusal(f"expected a table with {', '.join(required)}")
    for key, value in table.items():
        if key not in kinds:
            raise Refusal(f"unknown key {key!r}; the keys are {', '.join(kinds)}")
        if not isinstance(value, kinds[key]):
            form: dict[type, str] = {
                str: "text in quotes",
                list: f"written as [[{key}]] tables",
                dict: "a table",
            }
            raise Refusal(f"{key} must be {form[kinds[key]]}")
    if missing := [key for key in required if key not in table]:
        raise Refusal(f"{missing[0]} is missing")


def _html(text: str) -> str:
    return _MARKDOWN.render(text).replace("n_eff", "n<sub>eff</sub>")
