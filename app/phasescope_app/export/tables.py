"""Tables as CSV, JSON and aligned text. A table maps names to arrays of one length; NaN is missing."""

import csv
import io
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import repeat
from typing import Any

import numpy as np
import orjson
from numpy.typing import ArrayLike, NDArray

from phasescope.settings import Floats

Columns = dict[str, NDArray[Any]]

_BLOCK = 20_000  # rows are written in blocks, so that their text never fills memory
# Where a formula could start: at a cell's beginning, or wherever a spreadsheet may split the cell.
_FORMULA = re.compile(r"(^|[;\t\n])(?=[=+\-@\t])")


def table_of(columns: Mapping[str, ArrayLike]) -> Columns:
    """Columns broadcast together and flattened."""
    arrays = np.broadcast_arrays(*columns.values())
    return {name: array.ravel() for name, array in zip(columns, arrays, strict=True)}


def length(table: Columns) -> int:
    return len(next(iter(table.values()), ()))


def joined(tables: Sequence[Columns]) -> Columns:
    """The rows of several tables. A table that lacks a column has missing values in it."""
    names: list[str] = []
    for layout in dict.fromkeys(map(tuple, tables)):
        for at, name in enumerate(layout):  # a new column goes before the next one that is known
            if name not in names:
                following = next((later for later in layout[at:] if later in names), None)
                names.insert(names.index(following) if following else len(names), name)
    columns = {}
    for name in names:
        texts = {table[name].dtype.kind in "UO" for table in tables if name in table}
        missing = "" if texts == {True} else np.nan
        parts = [table[name] if name in table else np.full(length(table), missing) for table in tables]
        columns[name] = np.concatenate(parts, dtype=object if len(texts) > 1 else None)
    return columns


def csv_blocks(table: Columns) -> Iterator[str]:
    """CSV with every digit. Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    yield ",".join(map(_csv_cell, table)) + "\n"
    for block in _blocks(table):
        columns = (_cells(column, _csv_cell, _exact_digits) for column in block.values())
        yield "\n".join(map(",".join, zip(*columns, strict=True))) + "\n"


def _csv_cell(value: Any) -> str:
    if value in ("", None) or value != value:
        return ""
    if isinstance(value, str):
        value = _FORMULA.sub(r"\1'", value.replace("\r\n", "\n").replace("\r", "\n"))
    line = io.StringIO()
    csv.writer(line, lineterminator="\n").writerow([value])
    return line.getvalue()[:-1]


def json_blocks(table: Columns) -> Iterator[str]:
    """A list with one object for each row."""
    yield "["
    for number, block in enumerate(_blocks(table)):
        yield ("," * bool(number)) + "\n" + json_objects(block)
    yield "\n]\n"


def json_objects(table: Columns) -> str:
    """An object for each row. A missing number is null. JSON has no infinity, so that is "Infinity"."""
    parts: list[Iterable[str]] = []
    for name, column in table.items():
        parts += (
            repeat(("," if parts else "{") + _json_cell(name) + ":"),
            _cells(column, _json_cell, _exact_digits),
        )
    return "},\n".join(map("".join, zip(*parts, strict=False))) + "}"


def _json_cell(value: Any) -> str:
    return orjson.dumps({math.inf: "Infinity", -math.inf: "-Infinity"}.get(value, value)).decode()


def text_blocks(table: Columns) -> Iterator[str]:
    """Aligned columns, under a heading that is repeated for each block of a long table."""
    for block in _blocks(table):
        columns = [[name, *_cells(column, cell_text, _six_digits)] for name, column in block.items()]
        row = "  ".join(
            f"%{'-' * (column.dtype.kind in 'UO')}{max(map(len, cells))}s"
            for column, cells in zip(block.values(), columns, strict=True)
        )
        yield "\n".join([(row % cells).rstrip() for cells in zip(*columns, strict=True)]) + "\n"


def cell_text(value: Any) -> str:
    """A value for people to read."""
    if isinstance(value, float):
        return "-" if math.isnan(value) else f"{value:.6g}"
    return str(value).lower() if isinstance(value, bool) else str(value) or "-"


def _cells(column: NDArray[Any], cell: Callable[[Any], str], digits: Callable[[Floats], str]) -> list[str]:
    """`cell` of each value, with few calls of it: `digits` writes finite numbers at once, between commas."""
    if column.dtype.kind == "O":
        return list(map(cell, column))
    if column.size > 1 and (column == column[0]).all():
        return _cells(column[:1], cell, digits) * column.size
    if column.dtype.kind != "f":
        values = column.tolist()
        return list(map({value: cell(value) for value in set(values)}.__getitem__, values))
    cells = digits(np.ascontiguousarray(column, float)).split(",")
    for value, found in (math.nan, np.isnan), (math.inf, np.isposinf), (-math.inf, np.isneginf):
        text = cell(value)
        for at in np.flatnonzero(found(column)).tolist():
            cells[at] = text
    return cells


def _exact_digits(numbers: Floats) -> str:
    """orjson finds the shortest exact digits ten times as fast as `repr`."""
    return orjson.dumps(numbers, option=orjson.OPT_SERIALIZE_NUMPY).decode()[1:-1]


def _six_digits(numbers: Floats) -> str:
    return (",%.6g" * numbers.size % tuple(numbers.tolist()))[1:]


def _blocks(table: Columns) -> Iterator[Columns]:
    for start in range(0, length(table), _BLOCK):
        yield {name: column[start : start + _BLOCK] for name, column in table.items()}
