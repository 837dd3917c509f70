"""Kinds of setting. A declaration gives the library its checks, and the page and commands their controls."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]

_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


class Refusal(ValueError):
    """Input that phasescope does not accept. Its message is written for the user, and may be shown as it is.

    Any other exception is a fault in the program, and belongs in the log.
    """


def quote(value: object) -> str:
    """A value as a message shows it: on one line, and short."""
    text = repr(value.item() if isinstance(value, np.generic) else value).replace("\n", "")
    return text if len(text) <= 40 else text[:39] + "…"


def number_text(value: float) -> str:
    """The shortest text that reads back as exactly this number."""
    for digits in range(6, 18):
        text = f"{value:.{digits}g}"
        if float(text) == value:
            break
    return re.sub(r"e\+?(-?)0*(?=\d)", r"e\1", text)


@dataclass(frozen=True, kw_only=True)
class Setting:
    """A named value. `name` is the keyword, the link parameter and, with dashes, the option."""

    name: str
    label: str
    help: str
    default: Any

    def check(self, value: Any) -> Any:
        """The value in its usual type, or a ValueError that names the setting, its limit and the value."""
        raise NotImplementedError

    def parse(self, text: str) -> Any:
        """Like `check`, for what a person typed."""
        return self.check(text.strip().lower())

    def text(self, value: Any) -> str:
        """The text that `parse` reads back as `value`."""
        return str(value)

    def refusal(self, limit: str, value: object) -> Refusal:
        return Refusal(f"{self.name} must be {limit}; got {quote(value)}")


@dataclass(frozen=True, kw_only=True)
class Number(Setting):
    """A number in [low, high], or in (low, high] when `above` is set.

    `slider` is only the range on show; any accepted value can be typed. `words` are accepted
    in place of a number by `check` and `parse`.
    """

    low: float
    high: float
    above: bool = False
    whole: bool = False
    slider: tuple[float, float] | None = None
    log: bool = False
    words: tuple[str, ...] = ()

    @property
    def limit(self) -> str:
        low, high = number_text(self.low), number_text(self.high)
        span = f"above {low} and at most {high}" if self.above else f"from {low} to {high}"
        return " or ".join([f"a {'whole ' * self.whole}number {span}", *map(repr, self.words)])

    def check_array(self, values: ArrayLike) -> Floats:
        """`values` as floats of the same shape, all within the limits."""
        try:
            given = np.asarray(values)
            array = given.astype(np.float64, copy=False) if given.dtype.kind in "iufO" else None
        except TypeError, ValueError, OverflowError:
            array = None
        if array is None:
            raise self.refusal(self.limit, values)
        good = ((array > self.low) if self.above else (array >= self.low)) & (array <= self.high)
        if self.whole:
            good &= array == np.floor(array)
        if not good.all():
            raise self.refusal(self.limit, given[~good].flat[0])
        return array

    def check(self, value: Any) -> Any:
        if isinstance(value, str) and value in self.words:
            return value
        if type(value) in (int, float) and self.low < value <= self.high and not self.whole:
            return float(value) + 0.0  # the usual case, with no arrays
        array = self.check_array(value)
        if array.ndim:
            raise self.refusal(f"one value, {self.limit}", value)
        return int(array) if self.whole else float(array) + 0.0  # the sum turns −0 into 0

    def parse(self, text: str) -> Any:
        typed = text.strip().lower().replace("−", "-")
        if typed in self.words:
            return typed
        if _THOUSANDS.fullmatch(typed):
            whole, decimal = typed.replace(",", ""), number_text(float(typed.replace(",", ".")))
            raise Refusal(
                f"{self.name}: {quote(text)} is ambiguous; "
                f"write {whole}, or {decimal} if the comma is a decimal mark"
            )
        try:
            value = float(typed.replace(",", "."))
        except ValueError:
            value = math.nan
        try:
            return self.check(value)
        except ValueError:
            raise self.refusal(self.limit, text) from None

    def text(self, value: Any) -> str:
        return value if isinstance(value, str) else number_text(value)


@dataclass(frozen=True, kw_only=True)
class Choice(Setting):
    """One of the keys of `options`, which maps each to its label."""

    options: Mapping[str, str]

    def check(self, value: Any) -> str:
        if not isinstance(value, str) or value not in self.options:
            raise self.refusal("one of " + ", ".join(self.options), value)
        return value


@dataclass(frozen=True, kw_only=True)
class Flag(Setting):
    """On or off."""

    default: bool = False

    def check(self, value: Any) -> bool:
        if not isinstance(value, bool | np.bool_):
            raise self.refusal("true or false", value)
        return bool(value)

    def parse(self, text: str) -> bool:
        word = text.strip().lower()
        if word not in ("true", "1", "yes", "on", "false", "0", "no", "off"):
            raise self.refusal("true or false", text)
        return word in ("true", "1", "yes", "on")

    def text(self, value: Any) -> str:
        return "true" if value else "false"


def declared(setting: Setting) -> Any:
    """A field of a dataclass that takes its default and its checks from a setting of the same name."""
    return field(default=setting.default, metadata={"setting": setting})


@cache
def settings_of(cls: Any) -> tuple[Setting, ...]:
    """The settings of a dataclass's `declared` fields, in order."""
    return tuple(each.metadata["setting"] for each in fields(cls) if "setting" in each.metadata)


def check_fields(instance: Any, skip: tuple[str, ...] = ()) -> None:
    """Replace each `declared` field of a frozen dataclass by its checked value."""
    values = vars(instance)
    for setting in settings_of(instance.__class__):
        if setting.name not in skip:
            values[setting.name] = setting.check(values[setting.name])
