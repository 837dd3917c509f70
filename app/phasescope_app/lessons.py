"""Guided lessons, read from TOML files: the shipped ones, and a lecturer's own."""

import os
import re
import tomllib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any

from markdown_it import MarkdownIt

from phasescope.settings import Refusal, Setting
from phasescope_app.charts.markup import typeset

# Raw HTML and images are off: a lesson's text stays text, and loads nothing.
_MARKDOWN = MarkdownIt("commonmark", {"html": False}).disable("image")
_ADDRESS = re.compile(r"(\S*(?:://|[?&]\w+=)\S*)")


@dataclass(frozen=True)
class Step:
    """`values` are the settings of this step on top of those of the steps before it."""

    title: str
    html: str
    values: Mapping[str, Any]
    claims: tuple[Mapping[str, Any], ...]


@dataclass(frozen=True)
class Lesson:
    """The `exercise` holds the question, and the settings from which an exported lesson starts it."""

    title: str
    page: str
    steps: tuple[Step, ...]
    exercise: Step


def load_lessons(settings: Mapping[str, Mapping[str, Setting]]) -> dict[str, Lesson]:
    """The lessons by name, from the package and then from the folder that PHASESCOPE_LESSONS names.

    `settings` holds each page's settings. A lesson's name is that of its file, less any leading
    number, which only sets the order. Files that differ only in that number keep it.
    """
    folders: list[Traversable] = [files("phasescope_assets") / "lessons"]
    if own := os.environ.get("PHASESCOPE_LESSONS"):
        if not Path(own).is_dir():
            raise Refusal(f"PHASESCOPE_LESSONS must name a folder; got {own!r}")
        folders.append(Path(own))
    lessons = {}
    for folder in folders:
        for name, file in _named(folder).items():
            try:
                lessons[name] = _read(tomllib.loads(file.read_text(encoding="utf-8-sig")), settings)
            except ValueError as error:
                raise Refusal(f"lesson {file.name}: {error}") from None
    return lessons


def _named(folder: Traversable) -> dict[str, Traversable]:
    """A folder's lesson files in order, by the names of their lessons."""
    found = [
        (file.name.lower().removesuffix(".toml"), file)
        for file in sorted(folder.iterdir(), key=_place)
        if file.name.lower().endswith(".toml") and not file.name.startswith(".")
    ]
    short = {stem: stem.lstrip("0123456789-_ ") or stem for stem, _ in found}
    uses = Counter([*short.values(), "none"])  # in a link, "none" means no lesson
    named: dict[str, Traversable] = {}
    for stem, file in found:
        name = short[stem] if uses[short[stem]] == 1 else stem
        if name in named or name == "none":
            owner = named[name].name if name in named else "the page"
            raise Refusal(f"lesson {file.name}: {owner} already uses the name {name!r}; rename the file")
        named[name] = file
    return named


def _place(file: Traversable) -> tuple[float, str]:
    """By the leading number, so that 10 follows 9. Files without one come last."""
    digits = file.name.removesuffix(file.name.lstrip("0123456789"))
    return float(digits or "inf"), file.name


def _read(table: dict[str, Any], pages: Mapping[str, Mapping[str, Setting]]) -> Lesson:
    _expect(table, {"title": str, "question": str, "step": list}, {"page": str, "exercise": dict})
    page = table.get("page", next(iter(pages))).lower()
    if page not in pages:
        raise Refusal(f"page must be one of {', '.join(pages)}; got {page!r}")
    if not table["step"]:
        raise Refusal("it needs at least one [[step]]")
    steps: list[Step] = []
    parts: list[tuple[str, Any, dict[str, str]]]  # the place, its table, and words given elsewhere
    parts = [(f"step {number}", step, {}) for number, step in enumerate(table["step"], 1)]
    parts.append(("exercise", table.get("exercise", {}), {"title": "Try it", "text": table["question"]}))
    for place, step, words in parts:
        try:
            _expect(step, {} if words else {"title": str, "text": str}, {"set": dict, "claim": list})
            values = dict(steps[-1].values if steps else {})
            for name, value in step.get("set", {}).items():
                if name not in pages[page]:
                    raise Refusal(f"the {page} page has no setting {name!r}")
                setting = pages[page][name]
                values[name] = setting.parse(value) if isinstance(value, str) else setting.check(value)
        except ValueError as error:
            raise Refusal(f"{place}: {error}") from None
        title, text = ((words or step)[key] for key in ("title", "text"))
        steps.append(Step(title, _MARKDOWN.render(text), values, tuple(step.get("claim", ()))))
    return Lesson(table["title"], page, tuple(steps[:-1]), steps[-1])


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


def _text(renderer: Any, tokens: Sequence[Any], at: int, *others: Any) -> str:
    """Only running text is typeset: not code, a link's target, or an address that is written out."""
    pieces = _ADDRESS.split(tokens[at].content)
    return "".join((escape if number % 2 else typeset)(piece) for number, piece in enumerate(pieces))


_MARKDOWN.add_render_rule("text", _text)
