"""A list or an array as Python, NumPy, PyTorch or JSON prints it, flat or nested."""

import re
from itertools import islice

from phasescope.tables.table import MAX_CELLS, MAX_COLUMNS, MAX_VALUES, TOO_MANY, Table

_START = re.compile(r"^ *(\w+ *= *)?([\w.]*[\[({]\s*){1,4}(?=[+-]?\.?\d|nan|inf)", re.M)
_SCALAR_CALL = re.compile(r"(?:np\.(?:float|int)\d+|tensor)\(([^\[\](),]{1,40})\)")
_INNER_LIST = re.compile(r"[\[({]([^\[\](){}]*+)[\])}]")
_SYNTAX = re.compile(r"\b(dtype|device|grad_fn)=[^\s,)]+|\b[a-zA-Z_.]{1,30}\(")


def read(text: str) -> Table | None:
    """The table of a text that is such a list, perhaps under a title."""
    start = _START.search(text, 0, 2000)
    if not start or any(re.fullmatch(r"\W*+\d[\W\de]*", line) for line in text[: start.start()].split("\n")):
        return None
    body = text[start.start() :].partition(", shape=")[0]
    body = _SCALAR_CALL.sub(r"\1", body) if "(" in body else body

    def line(position: int) -> str:
        number = text.count("\n", 0, start.start()) + body.count("\n", 0, position) + 1
        return f"line {number}"

    if "..." in body:
        raise ValueError(
            f"{line(body.index('...'))}: '...' stands for values left out; save the array in full"
        )
    lists = list(islice(_INNER_LIST.finditer(body), MAX_VALUES + 1))
    if len(lists) > MAX_VALUES:
        raise ValueError(TOO_MANY)
    if not lists:
        raise ValueError(f"{line(0)}: the list has no closing bracket")
    between = _INNER_LIST.sub("", body[lists[0].start() :]) if lists[1:] else body[lists[0].end() :]
    if re.search(r"\w", _SYNTAX.sub("", between)):
        return None  # it was only a title in brackets
    rows = [_items(found[1]) for found in lists]
    for found, cells in zip(lists, rows, strict=True):
        if len(cells) != len(rows[0]):
            raise ValueError(f"{line(found.start())}: a list of {len(cells)} follows one of {len(rows[0])}")
    if not rows[0]:
        raise ValueError(f"{line(0)}: the list is empty")

    def place(row: int, item: int) -> str:
        position = lists[row].start()
        for cell in map(str.strip, rows[row][: item + 1]):
            position = max(position, body.find(cell, position, position + len(cell) + 1000) + len(cell))
        return f"{line(position)}, value {item + 1}"

    if len(rows) == 1 or len(rows) <= 3 < len(rows[0]):
        return Table([""] * len(rows), rows, place)
    if len(rows[0]) > MAX_COLUMNS:
        raise ValueError(f"the file holds a matrix of {len(rows)} by {len(rows[0])} values")
    return Table([""] * len(rows[0]), list(zip(*rows, strict=True)), lambda column, row: place(row, column))


def _items(inside: str) -> list[str]:
    if ";" in inside:
        return inside.replace(";", " ").split(None, MAX_CELLS)
    if "," in inside:
        return inside.strip().rstrip(",").replace("\n", " ").split(",")
    return inside.split(None, MAX_CELLS)
