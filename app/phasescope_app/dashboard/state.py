"""The settings of one open page, and the link that holds them."""

import threading
from collections.abc import Callable
from difflib import get_close_matches
from typing import Any
from urllib.parse import parse_qsl, quote, urlencode

from phasescope.settings import Refusal
from phasescope.settings import quote as quoted
from phasescope_app.page import Page, Values
from phasescope_app.presenting import STAGE
from phasescope_app.site import Site

MAX_TEXT = 100_000
"""The most characters that can be typed into one field."""

_MAX_LINK = 20 * MAX_TEXT  # what browsers allow
_KEPT_BY_LESSONS = ("theme", "present", "lesson", "step")


class State:
    """`values` is replaced as a whole and never changed, so any thread may read it.

    `changed` is called with the names of the settings that a change was given for. `chosen` names what the
    lecturer has picked under Choose and Play, which a lesson's steps leave alone.
    """

    def __init__(self, site: Site, page: Page, start: Values | None = None) -> None:
        self.settings = site.settings(page)
        self.changed: Callable[[Values], None] = lambda changes: None
        self._lessons = site.lessons
        self._lock = threading.Lock()
        self._defaults = {name: setting.default for name, setting in self.settings.items()}
        self.values: dict[str, Any] = self._defaults
        self.chosen: frozenset[str] = frozenset()
        self.change(start or {})
        self._start = self.values

    def change(self, changes: Values) -> None:
        """Apply all of the changes, or none. A new lesson or step brings its own settings with it."""
        changes = {name: self.settings[name].check(value) for name, value in changes.items()}
        chosen = self.chosen
        given = changes.keys() & STAGE
        if changes.keys() & {"lesson", "step"}:
            lesson = changes.get("lesson", self.values["lesson"])
            step = changes.setdefault("step", 1)
            if lesson != "none":
                taught = self._taught(lesson, step)
                if "lesson" in changes:
                    chosen = frozenset()
                elif taught["plots"] != self._taught(lesson, self.values["step"])["plots"]:
                    chosen -= {"plots"}  # this step's text speaks of other plots
                changes = {name: value for name, value in taught.items() if name not in chosen} | changes
        with self._lock:
            self.values = self.values | changes
            self.chosen = (chosen | given) - ({"plots"} if not self.values["plots"] else set())
        self.changed(changes)

    def link(self) -> str:
        """The query string: every value that a newly opened page would not have by itself."""
        values, base = self.values, self._start
        lesson = {name: values[name] for name in ("lesson", "step")}
        if values["lesson"] != "none" and not lesson.items() <= base.items():
            base = base | self._taught(**lesson) | {"lesson": None, "step": 1}
        texts = {
            name: self.settings[name].text(value) for name, value in values.items() if value != base[name]
        }
        return urlencode(texts, safe=",:", quote_via=quote)

    def follow(self, link: str) -> dict[str, str]:
        """Apply each good value in a query string. Returns a message for each of the others, by setting.

        Other sites add names of their own to links, so an unknown name counts only if it looks misspelt.
        """
        if len(link) > _MAX_LINK:
            return {"link": f"a link can hold at most {_MAX_LINK:,} characters; this one has {len(link):,}"}
        pairs = parse_qsl(link.removeprefix("?"), keep_blank_values=True)
        typed = {name.strip().lower().replace("-", "_"): text for name, text in pairs}
        messages = {}
        for name in list(typed.keys() - self.settings.keys())[:20]:
            for meant in get_close_matches(name[:50], self.settings, 1, cutoff=0.8):
                messages[meant] = f"the link's {quoted(name)} is not a setting; did you mean {meant}?"
        for name, setting in self.settings.items():  # the lesson comes first, so the rest overrides it
            if name in typed:
                try:
                    self.change({name: setting.parse(typed[name])})
                except Refusal as refusal:
                    messages[name] = str(refusal)
        return messages

    def _taught(self, lesson: str, step: int) -> dict[str, Any]:
        """The settings of a lesson's step."""
        steps = self._lessons[lesson].steps
        if step > len(steps):
            raise self.settings["step"].refusal(f"from 1 to {len(steps)} in this lesson", step)
        values = self._defaults | dict(steps[step - 1].values)
        return {name: value for name, value in values.items() if name not in _KEPT_BY_LESSONS}
