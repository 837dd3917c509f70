"""Tables as CSV, JSON and aligned text. A table maps names to arrays of one length; NaN is missing."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import orjson
from numpy.typing import ArrayLike, NDArray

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
    import pandas as pd  # here, so that a command that prints text starts without it

    style: dict[str, Any] = {"index": False, "lineterminator": "\n"}
    yield pd.DataFrame(columns=list(map(_as_text, table))).to_csv(**style)
    for block in _blocks(table):
        cells = {name: _cells(column) for name, column in block.items()}
        yield pd.DataFrame(cells, dtype=object).to_csv(header=False, **style)


def _cells(column: NDArray[Any]) -> list[Any]:
    if column.dtype.kind == "f" and not np.isinf(column).any():
        # orjson finds the shortest exact digits ten times as fast as pandas.
        numbers = orjson.dumps(np.ascontiguousarray(column, float), option=orjson.OPT_SERIALIZE_NUMPY)
        return numbers.decode()[1:-1].replace("null", "").split(",")
    values = column.tolist()
    texts = {value: _as_text(value) for value in set(values) if isinstance(value, str)}
    return [texts.get(value, value) for value in values]


def _as_text(text: str) -> str:
    return _FORMULA.sub(r"\1'", text.replace("\r\n", "\n").replace("\r", "\n"))


def records(table: Columns) -> list[dict[str, Any]]:
    """The rows, ready for JSON, which has no infinite numbers: they become "Infinity" and "-Infinity"."""
    columns = []
    for column in table.values():
        columns.append(values := column.tolist())
        for at in np.flatnonzero(np.isinf(column)) if column.dtype.kind == "f" else ():
            values[at] = "Infinity" if values[at] > 0 else "-Infinity"
    return [dict(zip(table, row, strict=True)) for row in zip(*columns, strict=True)]


def json_blocks(table: Columns) -> Iterator[str]:
    """A list with one object for each row. A missing number is null."""
    opening = "{" + orjson.dumps(next(iter(table))).decode() + ":"
    yield "["
    for number, block in enumerate(_blocks(table)):
        yield "," * bool(number) + orjson.dumps(records(block)).decode()[1:-1].replace(
            opening, "\n" + opening
        )
    yield "\n]\n"


def cell_text(value: Any) -> str:
    """A value for people to read."""
    if isinstance(value, float):
        return "-" if math.isnan(value) else f"{value:.6g}"
    return str(value).lower() if isinstance(value, bool) else str(value) or "-"


def text_blocks(table: Columns) -> Iterator[str]:
    """Aligned columns, under a heading that is repeated for each block of a long table."""
    for block in _blocks(table):
        columns = []
        for name, column in block.items():
            cells = [name, *map(cell_text, column.tolist())]
            pad, width = str.ljust if column.dtype.kind in "UO" else str.rjust, max(map(len, cells))
            columns.append([pad(cell, width) for cell in cells])
        yield "".join("  ".join(row).rstrip() + "\n" for row in zip(*columns, strict=True))


def _blocks(table: Columns) -> Iterator[Columns]:
    for start in range(0, length(table), _BLOCK):
        yield {name: column[start : start + _BLOCK] for name, column in table.items()}
