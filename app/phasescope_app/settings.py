"""Kinds of setting that only the pages need."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from phasescope.settings import Setting, number_text
from phasescope_app.charts.chart import AXIS_LIMIT, Axis, Window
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
class Zoom(Setting):
    """The window of a plot, written as "x_low,x_high,y_low,y_high". None leaves the axes to the plot."""

    SUFFIX: ClassVar[str] = "_window"  # after the name of its view

    default: Window | None = None
    log: tuple[bool, bool]

    def check(self, value: Any) -> Window | None:
        if value is None:
            return None
        try:
            left, right, bottom, top = map(float, value)
        except TypeError, ValueError:
            raise self.refusal("four numbers: x_low, x_high, y_low, y_high", value) from None
        for log, low, high in zip(self.log, (left, bottom), (right, top), strict=True):
            least = 1 / AXIS_LIMIT if log else -AXIS_LIMIT
            if not least <= low < high <= AXIS_LIMIT:
                raise self.refusal(f"two rising pairs, here from {least:g} to {AXIS_LIMIT:g}", (low, high))
            if high - low < max(1e-9 * abs(high), 1 / AXIS_LIMIT):
                raise self.refusal("wider than a billionth of its values", (low, high))
        return left, right, bottom, top

    def parse(self, text: str) -> Window | None:
        return self.check(text.replace("−", "-").replace(",", " ").split() or None)

    def text(self, value: Any) -> str:
        return ",".join(map(number_text, value or ()))

    def rounded(self, value: Any) -> Window | None:
        """A window that a hand has chosen, with few enough digits for a link."""
        window = self.check(value)
        if window is None:
            return None
        x, y = Axis("", *window[:2], self.log[0]), Axis("", *window[2:], self.log[1])
        return x.rounded(x.low), x.rounded(x.high), y.rounded(y.low), y.rounded(y.high)


@dataclass(frozen=True, kw_only=True)
class Pins(Setting):
    """Earlier values of the settings `of`, whose curves stay on show for comparison.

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
