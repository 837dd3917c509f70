"""Kinds of setting that only the pages need."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from phasescope.settings import Setting
from phasescope_app.charts.palette import PIN_COLOURS

Pin = tuple[tuple[str, Any], ...]


@dataclass(frozen=True, kw_only=True)
class Several(Setting):
    """From `least` to `most` of the keys of `options`, written with commas between them."""

    options: Mapping[str, str]
    least: int = 0
    most: int | None = None

    def check(self, value: Any) -> tuple[str, ...]:
        most = self.most or len(self.options)
        chosen = tuple(dict.fromkeys(value)) if isinstance(value, list | tuple) else None
        if chosen is None or not self.least <= len(chosen) <= most or not set(chosen) <= set(self.options):
            raise self.refusal(f"{self.least} to {most} of {', '.join(self.options)}", value)
        return chosen

    def parse(self, text: str) -> tuple[str, ...]:
        return self.check(text.lower().replace(",", " ").split())

    def text(self, value: Any) -> str:
        return ",".join(value)


@dataclass(frozen=True, kw_only=True)
class Pins(Setting):
    """Remembered values of the settings `of`, whose curves stay on show for comparison.

    A pin is written as "gamma:2;d:200", leaving out defaults, and "|" stands between pins.
    """

    name: str = "pins"
    label: str = "Pinned curves"
    help: str = "Other settings whose curves are drawn too, such as 'noise:0.1;d:200|noise:2'."
    default: tuple[Pin, ...] = ()
    of: tuple[Setting, ...]

    def pin(self, values: Mapping[str, Any]) -> Pin:
        return tuple((each.name, each.check(values.get(each.name, each.default))) for each in self.of)

    def check(self, value: Any) -> tuple[Pin, ...]:
        if not isinstance(value, list | tuple):
            raise self.refusal("a list of settings", value)
        pins = tuple(dict.fromkeys(self.pin(dict(each)) for each in value))
        if len(pins) > len(PIN_COLOURS):
            raise self.refusal(f"at most {len(PIN_COLOURS)} in number", len(pins))
        return pins

    def parse(self, text: str) -> tuple[Pin, ...]:
        return self.check([self._parse_pin(part) for part in text.split("|") if part.strip()])

    def _parse_pin(self, text: str) -> dict[str, Any]:
        settings = {each.name: each for each in self.of}
        values = {}
        for part in text.split(";"):
            name, _, typed = part.partition(":")
            if name.strip() not in settings:
                raise self.refusal(f"written as name:value, for names among {', '.join(settings)}", part)
            values[name.strip()] = settings[name.strip()].parse(typed)
        return values

    def text(self, value: Any) -> str:
        return "|".join(self._pin_text(dict(pin)) for pin in value)

    def _pin_text(self, pin: dict[str, Any]) -> str:
        written = [each for each in self.of if pin[each.name] != each.default] or self.of[:1]
        return ";".join(f"{each.name}:{each.text(pin[each.name])}" for each in written)
