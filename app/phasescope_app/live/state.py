"""The settings of one open page, and the link that holds them."""

from collections.abc import Mapping
from functools import cache
from typing import Any
from urllib.parse import parse_qsl, quote, urlencode

import param

from phasescope.settings import Setting
from phasescope.settings import quote as quoted
from phasescope_app.lessons import Lesson
from phasescope_app.page import Page, Values
from phasescope_app.site import Site

MAX_LINK = 8000
_KEPT_BY_LESSONS = ("theme", "present", "lesson", "step")


class Declared(param.Parameter):
    """A parameter that takes its default, help and checks from a setting."""

    __slots__ = ["setting"]

    def __init__(self, setting: Setting) -> None:
        self.setting = setting
        super().__init__(default=setting.default, label=setting.label, doc=setting.help, per_instance=False)

    def _validate_value(self, value: Any, allow_None: bool) -> None:
        self.setting.check(value)


class State(param.Parameterized):
    """One parameter for each setting. Use `new_state`."""

    settings: Mapping[str, Setting]
    lessons: Mapping[str, Lesson]

    def values(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.settings}

    def change(self, changes: Values) -> None:
        """Apply all of the changes, or none. A new lesson or step brings its own settings with it."""
        changes = {name: self.settings[name].check(value) for name, value in changes.items()}
        if changes.keys() & {"lesson", "step"}:
            lesson = changes.get("lesson", self.values()["lesson"])
            step = changes.setdefault("step", 1)
            if lesson != "none":
                if step > len(steps := self.lessons[lesson].steps):
                    raise self.settings["step"].refusal(f"from 1 to {len(steps)} in this lesson", step)
                base = self._base(lesson, step)
                changes = {name: base[name] for name in base if name not in _KEPT_BY_LESSONS} | changes
        self.param.update(changes)

    def link(self) -> str:
        """The query string: every value that a newly opened page would not have by itself."""
        values = self.values()
        base = self._base(values["lesson"], values["step"])
        texts = {
            name: self.settings[name].text(value) for name, value in values.items() if value != base[name]
        }
        return urlencode(texts, safe=",:", quote_via=quote)

    def follow(self, link: str) -> list[str]:
        """Apply each good value in a query string, and return a message for each of the others."""
        if len(link) > MAX_LINK:
            return [f"a link can hold at most {MAX_LINK} characters; this one has {len(link)}"]
        pairs = parse_qsl(link.removeprefix("?"), keep_blank_values=True)
        typed = {name.strip().lower().replace("-", "_"): text for name, text in pairs}
        messages = [
            f"the link's {quoted(name)} is not a setting" for name in typed if name not in self.settings
        ]
        for name, setting in self.settings.items():  # the lesson comes first, so the rest overrides it
            if name in typed:
                try:
                    self.change({name: setting.parse(typed[name])})
                except ValueError as error:
                    messages.append(str(error))
        return messages

    def _base(self, lesson: str, step: int) -> dict[str, Any]:
        defaults = {name: setting.default for name, setting in self.settings.items()}
        if lesson == "none":
            return defaults
        taught = self.lessons[lesson].steps[step - 1].values
        return defaults | {name: value for name, value in taught.items() if name not in _KEPT_BY_LESSONS}


@cache
def _state_class(site: Site, page: Page) -> type[State]:
    settings = site.settings(page)
    parameters = {name: Declared(setting) for name, setting in settings.items()}
    return type("State", (State,), {"settings": settings, "lessons": site.lessons, **parameters})


def new_state(site: Site, page: Page) -> State:
    return _state_class(site, page)()
