"""Delimited text: title lines, perhaps a header, then rows."""

import csv
import re
from collections import Counter
from contextlib import suppress
from itertools import accumulate, islice, repeat

import numpy as np

from phasescope.settings import quote
from phasescope.tables.table import MAX_CELLS, MAX_COLUMNS, MAX_VALUES, TOO_MANY, Table

_SAMPLE_LINES, _SAMPLE_WIDTH = 200, 4000
_SEPARATORS = ("\t", ";", "|", ",", " ")
_BLANK = ' \t,;|"'
_MISSING = '""'  # how pandas writes a missing value in a lone column

_NUMBER = re.compile(
    r"[+-]?((\d+|\d{1,3}([.,' ]\d{3})+)([.,]\d+|\.)?([ed][+-]?\d+)?|[.,]\d+(e[+-]?\d+)?|nan|inf(inity)?)",
    re.I,
)
_MEANT_AS_NUMBER = re.compile(
    r"\W{0,2}\d[\W\de]*\w?|([a-z]+ )?\d+[.,]\d+( \w+)?|[+-]?(nan|inf(inity)?|∞)|n/?a|null|none|#\S+|[-?]",
    re.I,
)
_FOOTER = re.compile(r"""(Name: .*)?dtype: \w+$|[\s"|,;]*(grand )?(total|sum|mean|average)\b""", re.I)


def read(text: str, commented: str, *, single: bool) -> Table:
    """`commented` is `text` with its comments still in, since NumPy writes a header as one."""
    return _Lines(text, commented[: 10**6].split("\n", 10**4)[:-1]).table(single)


def _split(line: str, separator: str) -> list[str]:
    if '"' in line and len(line) < csv.field_size_limit():
        line = " ".join(line.split()) if separator == " " else line
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return line.replace('"', "").split(None if separator == " " else separator, MAX_VALUES + 2)


def _numeric(cells: list[str]) -> tuple[int, ...]:
    return tuple(at for at, cell in enumerate(cells) if _NUMBER.fullmatch(cell.strip()))


def _filled(line: str) -> bool:
    return bool(line.strip(_BLANK)) or line == _MISSING


class _Lines:
    def __init__(self, text: str, top: list[str]) -> None:
        self.all = text.split("\n")
        self.top = top
        self.lines = [line for line in self.all if line.strip(_BLANK) or line == _MISSING]
        while self.lines[1:] and _FOOTER.match(self.lines[-1]):
            self.lines.pop()
        if len(self.lines) > MAX_VALUES + _SAMPLE_LINES:
            raise ValueError(TOO_MANY)
        self.sample = [line[:_SAMPLE_WIDTH] for line in self.lines[:_SAMPLE_LINES]]

    def number(self, index: int) -> int:
        """The line of the file that holds `self.lines[index]`."""
        return next(islice((at for at, line in enumerate(self.all, 1) if _filled(line)), index, None))

    def table(self, single: bool) -> Table:
        separator, numeric = self._dialect()
        start = self._start(separator, numeric)
        rows = self.lines[start:]
        width = len(_split(rows[0][:_SAMPLE_WIDTH], separator))
        names = self._names(start, separator, width)
        if single and separator == "," and not names and self._decimal_commas(start):
            separator, numeric, width = "\t", (0,), 1
            names = self._names(start, separator, width)
        if len(rows) <= 3 and self._lies_across(rows, separator, numeric, names):
            return self._across(start, separator)
        if width > MAX_COLUMNS:
            raise ValueError(f"the file holds a matrix of {len(rows)} rows and over {MAX_COLUMNS} columns")

        def place(column: int, row: int) -> str:
            return f"line {self.number(start + row)}"

        if len(rows) > _SAMPLE_LINES and 1 < width == len(numeric) <= MAX_CELLS / len(rows):
            with suppress(ValueError):  # a long table of plain numbers is read twice as fast by NumPy
                array = np.loadtxt(rows, delimiter=separator.strip(" ") or None, comments=None)
                return Table((names + [""] * width)[:width], list(array.T), place)
        columns = self._columns(start, separator, max(width, len(names), numeric[-1] + 1))
        names += [""] * (len(columns) - len(names))
        first_rows = [[cells[row] for cells in columns] for row in range(min(len(rows), _SAMPLE_LINES))]
        kept = sorted({at for cells in first_rows for at in _numeric(cells)})
        others = [name for at, name in enumerate(names) if name and at not in kept]
        return Table([names[at] for at in kept], [columns[at] for at in kept], place, others)

    def _dialect(self) -> tuple[str, tuple[int, ...]]:
        """The separator under which most lines have numbers in the same places, and those places."""
        best, found = (0, 0), None
        for separator in _SEPARATORS:
            rows = [_split(line, separator) for line in self.sample]
            places = list(map(_numeric, rows))
            counts = Counter(places)
            for numeric, cells in zip(places, rows, strict=True):
                words = sum(bool(cell.strip()) for cell in cells) - len(numeric)
                score = (counts[numeric], len(numeric) - words)
                if numeric and (found is None or score > best):
                    best, found = score, (separator, numeric)
        if found is None:
            last = len(self.sample) - 1
            example = f"; line {self.number(last)} is {quote(self.sample[last])}" if self.lines else ""
            raise ValueError(f"the file holds no column of numbers{example}")
        return found

    def _start(self, separator: str, numeric: tuple[int, ...]) -> int:
        """The first row. A faulty one must be refused later, not taken for a title here."""
        rows = [_split(line, separator) for line in self.sample]
        start = next(at for at, cells in enumerate(rows) if set(_numeric(cells)) >= set(numeric))
        for at, cells in enumerate(rows[:start]):
            words = [cell.strip() for cell in cells if cell.strip()]
            if words and len(_numeric(words)) == len(words) and cells[0].strip():
                return at
        while start and rows[start - 1][numeric[0] :]:
            cells = [cell.strip() for cell in rows[start - 1]]
            title = separator == " " and len(cells) != len(rows[start])
            units = len(cells) > 1 and not any(map(str.isdigit, self.sample[start - 1]))
            faulty = _MEANT_AS_NUMBER.fullmatch(cells[numeric[0]]) or self.lines[start - 1] == _MISSING
            if title or units or not faulty:
                break
            start -= 1
        return start

    def _names(self, start: int, separator: str, width: int) -> list[str]:
        """The header above a row, or nothing. Above the header may be titles, and below it units."""
        first_row = [cell.strip() for cell in _split(self.lines[start][:_SAMPLE_WIDTH], separator)]
        filled = len(first_row) - next(at for at, cell in enumerate([*reversed(first_row), "?"]) if cell)
        for line in reversed(self.top[: self.number(start) - 1]):
            bare = line[:_SAMPLE_WIDTH].lstrip("#%/ ")
            if re.search(r"[=:] *\d", bare):
                continue
            loose = [re.split(r"[,;\s]+", bare.strip())] if bare != line else []
            for cells in (_split(bare, separator), *loose):
                names = [cell.strip() for cell in cells]
                if len(names) == width - 1 and separator != "," and width > 1 and first_row[0] in ("0", "1"):
                    names = ["", *names]  # R and pandas leave the index unnamed
                named = sum(map(bool, names))
                if len(names) >= filled and named >= max(1, filled - 1) and not any(names[width + 1 :]):
                    units = all(not name or name[0] in "([-" for name in names)
                    if not units and (names[filled - 1] or filled == 1):
                        return names
        return []

    def _decimal_commas(self, start: int) -> bool:
        rows = self.sample[start:]
        if not all(re.fullmatch(r" *-?\d+(,\d+)?([eE][+-]?\d+)? *", row) for row in rows):
            return False
        wholes = [row.partition(",")[0].strip() for row in rows]
        if len(rows) > 1 and any(wholes == [str(at + first) for at in range(len(rows))] for first in (0, 1)):
            raise ValueError(
                f"line {self.number(start)}: {quote(rows[0])} may be an index and a value, or have a "
                "decimal comma; add a header such as index,value or use decimal points"
            )
        return True

    @staticmethod
    def _lies_across(rows: list[str], separator: str, numeric: tuple[int, ...], names: list[str]) -> bool:
        """Whether a few rows are each a series, rather than a very short table."""
        if names:
            return len(rows) == 1 and len(names) > 2
        first = [cell.strip() for cell in _split(rows[0][:_SAMPLE_WIDTH], separator)]
        labelled = bool(first[0]) and numeric[0] > 0 and len(numeric) > 1
        return len(rows) == 1 or labelled or len(numeric) > 4 or first[:3] == ["0", "1", "2"]

    def _across(self, start: int, separator: str) -> Table:
        """Each row is a series, perhaps after its name."""
        names, series = [], []
        for line in self.lines[start:]:
            cells = _split(line.strip(" \t,;|"), separator)
            named = not _MEANT_AS_NUMBER.fullmatch(cells[0].strip()[:_SAMPLE_WIDTH])
            names.append(cells.pop(0).strip() if named else "")
            series.append(cells)
            if len(cells) != len(series[0]):
                number = self.number(start + len(series) - 1)
                raise ValueError(f"line {number} has {len(cells)} values, not {len(series[0])}")
        return Table(names, series, lambda row, at: f"line {self.number(start + row)}, value {at + 1}")

    def _columns(self, start: int, separator: str, width: int) -> list[list[str]]:
        rows = self.lines[start:]
        joined = separator.join(rows)
        cells: list[str]
        if '"' in joined:
            if joined.count(" ") > MAX_CELLS:
                raise ValueError(TOO_MANY)
            cells, widths = [], []
            for row in map(_split, rows, repeat(separator)):
                cells += row
                widths.append(len(row))
        elif separator == " ":
            cells = joined.split(None, MAX_CELLS)
            widths = [len(row.split(None, MAX_COLUMNS)) for row in rows]
        elif joined.count(separator) == len(rows) - 1 and width == 1:
            return [rows]
        else:
            cells, widths = joined.split(separator), [row.count(separator) + 1 for row in rows]
        if max(len(cells), width * len(rows)) > MAX_CELLS:
            raise ValueError(TOO_MANY)
        if widths.count(width) == len(widths):
            return [cells[at::width] for at in range(width)]
        padded: list[str] = []
        for index, (end, count) in enumerate(zip(accumulate(widths), widths, strict=True)):
            row = cells[end - count : end]
            if "".join(row[width:]).strip():
                raise ValueError(f"line {self.number(start + index)} has {count} columns, not {width}")
            padded += row[:width] + [""] * (width - count)
        return [padded[at::width] for at in range(width)]
