"""Lists and ranges of values, such as "1,3,10" and "1:1e6:200", and the grids that they span."""

import math
import re
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, product
from typing import Any

import numpy as np

from phasescope.settings import Choice, Flag, Floats, Number, Refusal, Setting, quote

Grid = dict[str, list[Any]]
"""The values that each setting takes. The points are all their combinations."""

Given = Mapping[str, Any]
"""For some settings by name: a value, several values, or the text of a list or a range."""

Block = dict[str, Any]
"""Some rows of a table, as columns that broadcast together."""

MAX_POINTS = 2_000_000
SYNTAX = (
    "A setting takes a list (1,3,10), a range (FIRST:LAST:COUNT, such as 1:1e6:200) or both, and the "
    "grid holds every combination. A range is spaced as the setting's slider is, and evenly if it reaches "
    "0; end it with :log or :lin to choose."
)


@dataclass(frozen=True)
class Sweep:
    """Grids, and the function that computes the rows of one, block by block in the order of its points."""

    grids: list[Grid]
    compute: Callable[[Grid], Iterator[Block]]

    def __post_init__(self) -> None:
        check_size(self.size)

    @property
    def size(self) -> int:
        return sum(map(size, self.grids))

    def blocks(self) -> Iterator[Block]:
        return (block for grid in self.grids for block in self.compute(grid))


class Inapplicable(Refusal):
    """Some settings were given that mean nothing for a `subject`."""

    def __init__(self, names: list[str], subject: str) -> None:
        super().__init__(names, subject)
        self.names, self.subject = names, subject

    def worded(self, spelling: Callable[[str], str]) -> str:
        """The message, with each name spelled as the user gave it, such as an option."""
        verb = "do" if self.names[1:] else "does"
        return f"{', '.join(map(spelling, self.names))} {verb} not apply to {self.subject}"

    def __str__(self) -> str:
        return self.worded(str)


class NoEffectWarning(UserWarning):
    """A setting was given that changes nothing with the other settings as they are."""

    def worded(self, spelling: Callable[[str], str]) -> str:
        name, subject = self.args
        return f"{spelling(name)} has no effect on {subject}"

    def __str__(self) -> str:
        return self.worded(str)


def warn_of_no_effect(name: str, subject: str) -> None:
    warnings.warn(NoEffectWarning(name, subject), stacklevel=2)


def refuse_others(given: Iterable[str], allowed: Collection[str], subject: str) -> None:
    if others := [name for name in given if name not in allowed]:
        raise Inapplicable(others, subject)


def names(settings: Iterable[Setting]) -> list[str]:
    return [setting.name for setting in settings]


def read_grid(given: Given, settings: Iterable[Setting], base: Given | None = None) -> Grid:
    """The values of each setting: those given, or else the one in `base`, or else the default."""
    return {
        setting.name: values_of(setting, given[setting.name])
        if setting.name in given
        else [(base or {}).get(setting.name, setting.default)]
        for setting in settings
    }


def values_of(setting: Setting, given: Any) -> list[Any]:
    """The distinct, checked values that a user means by a value, a text or a sequence."""
    if isinstance(given, str):
        return parse_values(setting, given)
    # A tuple can be one value of another kind of setting, such as the layers of a teacher.
    several = np.iterable(given) if isinstance(setting, Number | Choice | Flag) else isinstance(given, list)
    if not several:
        return [setting.check(given)]
    if not 0 < len(given := list(given)) <= MAX_POINTS:
        raise setting.refusal(f"from 1 to {MAX_POINTS:,} values", len(given))
    checked = (setting.parse(each) if isinstance(each, str) else setting.check(each) for each in given)
    return list(dict.fromkeys(checked))


def parse_values(setting: Setting, text: str) -> list[Any]:
    """The distinct values in a text, in order. Only numbers and choices come in lists."""
    if not isinstance(setting, Number | Choice):
        return [setting.parse(text)]
    if re.search(r"\d,0\d", text):
        raise Refusal(f"{setting.name}: a comma separates values; write {quote(text)} without it")
    entries = re.findall(r"[^\s,;]+", re.sub(r"\s*:\s*", ":", text)) or [text]
    values: list[Any] = []
    for entry in entries:
        ranged = isinstance(setting, Number) and ":" in entry
        values += _range(setting, entry) if ranged else [setting.parse(entry)]  # type: ignore[arg-type]
        check_size(len(values))
    return list(dict.fromkeys(values))


def _range(setting: Number, text: str) -> list[Any]:
    parts = re.fullmatch(r"([^:]+):([^:]+):(\d{1,12})(?::(log|lin))?", text.lower())
    if not parts or int(parts[3]) < 2 or {parts[1], parts[2]} & set(setting.words):
        raise setting.refusal("a range FIRST:LAST:COUNT[:log|:lin], with a count of 2 or more", text)
    first, last, count = setting.parse(parts[1]), setting.parse(parts[2]), int(parts[3])
    check_size(count)
    positive = min(first, last) > 0
    if parts[4] == "log" and not positive:
        raise setting.refusal("above 0 at both ends of a log range", text)
    log = parts[4] == "log" if parts[4] else setting.log and positive
    values = (np.geomspace if log else np.linspace)(first, last, count)
    if setting.whole:
        return np.rint(values).astype(int).tolist()
    sizes = values if log else np.full(count, max(abs(first), abs(last)) or 1.0)
    return [first, *np.clip(_rounded(values, sizes), *sorted((first, last)))[1:-1].tolist(), last]


def _rounded(values: Floats, sizes: Floats) -> Floats:
    """To 12 digits of `sizes`, so that a range holds 10 and not 10.000000000000002, and finds stored runs."""
    places = np.minimum(11 - np.floor(np.log10(sizes)), 300)
    up, down = 10 ** np.maximum(places, 0), 10 ** np.maximum(-places, 0)
    return np.rint(values * up / down) * down / up + 0.0


def size(grid: Grid) -> int:
    return math.prod(map(len, grid.values()))


def check_size(points: int, most: int = MAX_POINTS) -> None:
    if points > most:
        raise Refusal(f"a grid can hold at most {most:,} points; this one has {points:,}")


def points(grid: Mapping[str, Sequence[Any]]) -> Iterator[dict[str, Any]]:
    """Every combination, with the last setting changing fastest."""
    return (dict(zip(grid, values, strict=True)) for values in product(*grid.values()))


def batches(grid: Grid, most: int) -> Iterator[dict[str, Any]]:
    """Every combination, in order, as arrays of at most `most` points. A word stands for a whole array."""
    stretches, interrupted = {}, False
    for name in reversed(grid):
        # Once a faster setting is cut into stretches, the slower ones go value by value to keep the order.
        parts = [[value] for value in grid[name]] if interrupted else [grid[name]]
        stretches[name] = [stretch for part in parts for stretch in _stretches(part)]
        interrupted = interrupted or len(stretches[name]) > 1
    for part in points({name: stretches[name] for name in grid}):
        arrays = {name: values for name, values in part.items() if not isinstance(values, str)}
        mesh = [axis.ravel() for axis in np.meshgrid(*arrays.values(), indexing="ij")]
        for start in range(0, mesh[0].size, most):
            yield part | {name: axis[start : start + most] for name, axis in zip(arrays, mesh, strict=True)}


def _stretches(values: list[Any]) -> Iterator[str | Floats]:
    for kind, run in groupby(values, type):
        stretch = list(run)
        yield from stretch if kind is str else [np.array(stretch, float)]
