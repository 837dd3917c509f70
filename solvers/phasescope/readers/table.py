"""The cells of a user's file, before any column is given a meaning."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from phasescope.readers.cells import GROUPED, MISSING, NUMBER, decimal_marks
from phasescope.settings import Refusal, quote

MAX_BYTES, MAX_ROWS, MAX_COLUMNS, MAX_CELLS = 50 * 10**6, 10**6, 5000, 8 * 10**6

TOO_MANY = f"the file holds more than {MAX_ROWS:,} values, {MAX_COLUMNS:,} columns or {MAX_CELLS:,} cells"


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """The cells of a file, as numbers or as text, in a `frame` whose index tells where each row stood.

    `header` has "" for a column with no name. `skipped` holds the lines that are neither header nor row.
    """

    frame: pd.DataFrame
    header: tuple[str, ...]
    skipped: tuple[str, ...] = ()
    name: str = "the table"

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def columns(self) -> tuple[str, ...]:
        """A distinct name for each column."""
        return tuple(
            name if name and self.header.count(name) == 1 else f"{name} column {at}".strip()
            for at, name in enumerate(self.header)
        )

    @property
    def has_row_names(self) -> bool:
        return any(self.header) and self.header[0] in ("", "index")

    def head(self, rows: int = 5) -> list[list[str]]:
        """The first rows, as text."""
        return self.frame.head(rows).astype(object).map(str).to_numpy().tolist()

    def transposed(self) -> Table:
        """The table whose columns are these rows. The first column names them if it holds row names."""
        labelled = not NUMBER.fullmatch(str(self.frame.iat[0, 0])) or self.has_row_names
        frame = self.frame.set_index(self.frame.columns[0]) if labelled else self.frame.reset_index(drop=True)
        return replace(from_frame(frame.T.reset_index(drop=True)), skipped=self.skipped, name=self.name)

    def fault(self, column: int, row: int, problem: str) -> Refusal:
        place = f"{self.frame.index.name} {self.frame.index[row]}"
        within = f" of {quote(self.columns[column])}" if self.header[1:] else ""
        return Refusal(f"{place}{within}: {quote(self.frame.iat[row, column])} {problem}")

    def numbers(self, column: int) -> NDArray[Any]:
        """A column as real or complex numbers, with NaN for an empty cell."""
        cells = self.frame.iloc[:, column].to_numpy()
        if cells.dtype.kind in "iufc":
            return cells.astype(complex if cells.dtype.kind == "c" else float)
        cells = list(map(str, cells))
        text = "\n".join(cells)
        # "1,250" alone is ambiguous, so the column's other cells decide, or else the other columns.
        top = (cell.strip() for row in self.head(100) for cell in row)
        marks = decimal_marks(text) or decimal_marks("\n".join(filter(NUMBER.fullmatch, top)))
        if "," in text and len(marks) != 1:
            row = next(row for row, cell in enumerate(cells) if "," in cell)
            raise self.fault(column, row, "is ambiguous; write it with a decimal point and no commas")
        thousands = "." if marks == "," else ","
        with suppress(ValueError):
            if thousands not in text:
                return np.array([cell.replace(",", ".") for cell in cells] if "," in text else cells, float)
        values, grouped = np.empty(len(cells), complex), re.compile(rf"^{GROUPED % thousands}(?!\d)")
        for row, cell in enumerate(map(str.strip, cells)):
            plain = grouped.sub(lambda whole: re.sub(r"\D", "", whole[0]), cell).replace("−", "-")
            if plain.startswith("(") and "j" not in plain.lower():  # Python would read it as positive
                raise self.fault(column, row, "may be meant as negative; write it without brackets")
            try:
                values[row] = (
                    np.nan if MISSING.fullmatch(cell) else complex(re.sub("i$", "j", plain.replace(",", ".")))
                )
            except ValueError:
                raise self.fault(column, row, "is not a number") from None
        return values


def from_frame(frame: pd.DataFrame) -> Table:
    if frame.shape[1] > MAX_COLUMNS:
        raise Refusal(TOO_MANY)
    names = (" ".join(map(str, label)) if isinstance(label, tuple) else str(label) for label in frame.columns)
    header = tuple("" if name.isdecimal() else name.strip() for name in names)
    index = pd.RangeIndex(1, len(frame) + 1, name="value")
    return Table(frame.set_axis(range(len(header)), axis=1).set_axis(index), header)
