"""Columns of cells, and their reading as numbers."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from phasescope.settings import Floats, quote

MAX_VALUES = 10**6
MAX_COLUMNS = 200
MAX_CELLS = 8 * MAX_VALUES
TOO_MANY = f"the file holds more than {MAX_VALUES:,} values"

Place = Callable[[int, int], str]


def _grouped(marks: str) -> str:
    """The pattern of a whole number with thousands marks."""
    return rf"[+-]?[1-9]\d{{0,2}}(?:[{marks}]\d{{3}})+"


def _is_decimal(mark: str, other: str, text: str) -> bool:
    """Whether a mark stands anywhere that a thousands mark could not."""
    if mark not in text:
        return False
    thousands = rf" *{_grouped(mark)}([{other}]\d+)? *$"
    return bool(re.search(rf"(?m)^(?!{thousands})[^\n{mark}]*[{mark}]\d", text))


@dataclass(frozen=True)
class Table:
    """The numeric columns of a file, with their names ("" if none). `place(column, row)` is for messages."""

    names: list[str]
    columns: Sequence[Sequence[str] | Floats]
    place: Place
    other_names: Sequence[str] = ()  # of the columns that hold no number

    def __post_init__(self) -> None:
        if self.columns and len(self.columns[0]) > MAX_VALUES + 1:  # one may yet turn out to be a header
            raise ValueError(TOO_MANY)

    def numbers(self, column: int) -> Floats:
        cells = self.columns[column]
        if isinstance(cells, np.ndarray):
            return cells
        if self._comma_is_decimal is None:
            with suppress(ValueError):
                return np.fromiter(map(float, cells), float, len(cells))
        values: list[float] = []
        try:
            values.extend(map(float, self._plain(column).split("\n")))
        except ValueError:
            cell = cells[len(values)].strip()
            fault = f"{quote(cell)} is not a number" if cell else "a value is missing"
            raise ValueError(f"{self.place(column, len(values))}: {fault}") from None
        return np.array(values)

    @cached_property
    def _texts(self) -> list[str]:
        return ["\n".join(cells) for cells in self.columns]

    @cached_property
    def _comma_is_decimal(self) -> bool | None:
        """None if there are no commas."""
        if not any("," in text for text in self._texts):
            return None
        comma = any(_is_decimal(",", ".", text) for text in self._texts)
        point = any(_is_decimal(".", ",", text) for text in self._texts)
        if comma != point:
            return comma
        for column, cells in enumerate(self.columns):
            for row, cell in enumerate(cells):
                if "," in cell and (comma or cell.count(",") == 1):
                    whole, decimal = cell.strip().replace(",", ""), cell.strip().replace(",", ".")
                    fault = "has a decimal comma among decimal points" if comma else "is ambiguous"
                    remedy = decimal if comma else f"{whole} or {decimal}"
                    raise ValueError(f"{self.place(column, row)}: {quote(cell)} {fault}; write {remedy[:60]}")
        return False

    def _plain(self, column: int) -> str:
        """A column as Python writes numbers: no thousands marks, and a decimal point."""
        text = self._texts[column].replace("D", "e").replace("d", "e")  # Fortran's exponent
        marks = "'" + ("." if self._comma_is_decimal else ",") + " "
        if marks[1] in text or "'" in text or re.search(r" (?<=\d )\d", text):
            grouped = rf"(?m)^ *{_grouped(marks)}(?!\d)"
            text = re.sub(grouped, lambda match: re.sub(f"[{marks}]", "", match[0]), text)
        return text.replace(",", ".") if self._comma_is_decimal else text
