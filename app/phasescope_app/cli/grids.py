"""Lists and ranges of values, such as "1,3,10" and "1:1e6:200", and the grids that they span."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, product
from typing import Any

import numpy as np

from phasescope.settings import Choice, Floats, Number, Setting, quote

Grid = dict[str, list[Any]]
"""The values that each setting takes. The points are all their combinations."""

MAX_POINTS = 2_000_000
SYNTAX = (
    "A setting takes a list (1,3,10), a range (FIRST:LAST:COUNT, such as 1:1e6:200) or both, and the "
    "grid holds every combination. A range is spaced as the setting's slider is, and evenly if it reaches "
    "0; end it with :log or :lin to choose."
)


def parse_values(setting: Setting, text: str) -> list[Any]:
    """The distinct values in a text, in order. Only numbers and choices come in lists."""
    if not isinstance(setting, Number | Choice):
        return [setting.parse(text)]
    if re.search(r"\d,0\d", text):
        raise ValueError(f"{setting.name}: a comma separates values; write {quote(text)} without it")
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
        raise ValueError(f"a grid can hold at most {most:,} points; this one has {points:,}")


def points(grid: Mapping[str, Sequence[Any]]) -> Iterator[dict[str, Any]]:
    """Every combination, with the last setting changing fastest."""
    return (dict(zip(grid, values, strict=True)) for values in product(*grid.values()))


def batches(grid: Grid, most: int) -> Iterator[dict[str, Any]]:
    """Every combination, in order, as arrays of at most `most` points. A word stands for a whole array."""
    stretches = {name: list(_stretches(values)) for name, values in grid.items()}
    for part in points(stretches):
        arrays = {name: values for name, values in part.items() if not isinstance(values, str)}
        mesh = [axis.ravel() for axis in np.meshgrid(*arrays.values(), indexing="ij")]
        for start in range(0, mesh[0].size, most):
            yield part | {name: axis[start : start + most] for name, axis in zip(arrays, mesh, strict=True)}


def _stretches(values: list[Any]) -> Iterator[str | Floats]:
    for kind, run in groupby(values, type):
        stretch = list(run)
        yield from stretch if kind is str else [np.array(stretch, float)]
