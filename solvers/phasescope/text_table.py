"""Columns of numbers from text as people save it. Where two readings are possible, it refuses."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, islice, repeat

import numpy as np

from phasescope.settings import Floats, quote

MAX_VALUES = 10**6
TOO_MANY = f"the file holds more than {MAX_VALUES:,} values"

_MAX_COLUMNS = 200
_MAX_CELLS = 8 * MAX_VALUES
_SAMPLE_LINES, _SAMPLE_WIDTH = 200, 4000
_SEPARATORS = ("\t", ";", "|", ",", " ")

_NUMBER = re.compile(
    r"[+-]?((\d+|\d{1,3}([.,' ]\d{3})+)([.,]\d+|\.)?([ed][+-]?\d+)?|[.,]\d+(e[+-]?\d+)?|nan|inf(inity)?)",
    re.I,
)
_MEANT_AS_NUMBER = re.compile(r"\W{0,2}\d[\W\de]*\w?|[+-]?(nan|inf\w*|∞)|n/?a|null|none|#\S+|[-?]", re.I)
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]{3,6}[!?]).*|^ *(%|//).*", re.M)  # but not a spreadsheet's #DIV/0!
_LIST_START = re.compile(r"^ *([\w.]+ *= *)?([\w.]*[\[({]\s*){1,4}(?=[+-]?\.?\d|nan|inf)", re.M)
_SCALAR_CALL = re.compile(r"(?:np\.(?:float|int)\d+|tensor)\(([^\[\](),]{1,40})\)")
_INNER_LIST = re.compile(r"[\[({]([^\[\](){}]*)[\])}]")
_LIST_SYNTAX = re.compile(r"\b(dtype|device|shape|grad_fn)=[^\s,)]+|\b[a-zA-Z_.]{1,30}\(")
_GROUPED = r"[+-]?[1-9]\d{0,2}(?:%s\d{3})+"


@dataclass(frozen=True)
class Table:
    """The numeric columns of a file, with their names ("" if none). `place(column, row)` is for messages."""

    names: list[str]
    columns: Sequence[Sequence[str] | Floats]
    place: Callable[[int, int], str]

    def numbers(self, column: int) -> Floats:
        cells = self.columns[column]
        if isinstance(cells, np.ndarray):
            return cells
        if self._comma_is_decimal is None:
            try:
                return np.fromiter(map(float, cells), float, len(cells))
            except ValueError:
                pass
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
        return ["\n".join(cells) for cells in self.columns]  # type: ignore[arg-type]

    @cached_property
    def _comma_is_decimal(self) -> bool | None:
        """None without commas. A mark is decimal if it stands anywhere that a thousands mark could not."""
        if not any("," in text for text in self._texts):
            return None
        comma, point = (
            any(
                mark in text
                and re.search(rf"(?m)^(?! *{_GROUPED % f'[{mark}]'}([.,]\d+)? *$).*\d[{mark}]\d", text)
                for text in self._texts
            )
            or any(re.search(rf"[{other}]\d{{3}}[{mark}]\d", text) for text in self._texts if other in text)
            for mark, other in (",.", ".,")
        )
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
        if any(mark in text for mark in marks):
            grouped = rf"(?m)^ *{_GROUPED % f'[{marks}]'}(?!\d)"
            text = re.sub(grouped, lambda match: re.sub(f"[{marks}]", "", match[0]), text)
        return text.replace(",", ".") if self._comma_is_decimal else text


def parse(text: str, *, single: bool) -> Table:
    """`single` says that one column is enough, so that "0,5" on each line may be a number."""
    if "\0" in text:
        raise ValueError("the file is not text; save it as CSV or .npy")
    for typed, plain in (
        ("\r\n", "\n"),
        ("\r", "\n"),
        ("−", "-"),
        ("\xa0", " "),
        ("\u202f", " "),
        ("’", "'"),
    ):
        text = text.replace(typed, plain)
    if text.count("\n") > 3 * MAX_VALUES or sum(map(text.count, "\t;|,")) > _MAX_CELLS:
        raise ValueError(TOO_MANY)
    top = text[: _SAMPLE_LINES * _SAMPLE_WIDTH].split("\n", _SAMPLE_LINES)[:-1]
    if "#" in text or "%" in text or "/" in text:
        text = _COMMENT.sub("", text)
    text = text.rstrip("\x1a \n")
    start = _LIST_START.search(text, 0, _SAMPLE_WIDTH)
    if start and not re.search(r"(?m)^\W*\d[\W\de]*$", text[: start.start()]):
        listed = _pasted_list(text, start.start())
        if listed:
            return listed
    return _Lines(text, top).table(single)


def _pasted_list(text: str, line_start: int) -> Table | None:
    """A list or an array as Python, NumPy, PyTorch or JSON prints it, flat or nested."""
    before = text.count("\n", 0, line_start)
    body = _SCALAR_CALL.sub(r"\1", text[line_start:]) if "(" in text else text[line_start:]
    if "..." in body:
        line = before + body.count("\n", 0, body.index("...")) + 1
        raise ValueError(f"line {line}: '...' stands for values that were left out; save the array in full")
    body = body.partition(", shape=")[0]
    lists = list(islice(_INNER_LIST.finditer(body), MAX_VALUES + 1))
    if not lists:
        raise ValueError(f"line {before + 1}: the list has no closing bracket")
    outside = _LIST_SYNTAX.sub("", _INNER_LIST.sub("", body[lists[0].start() :]))
    if re.search(r"\w", outside):
        return None  # a title in brackets, say

    def place(row: int, item: int) -> str:
        return f"line {before + body.count(chr(10), 0, lists[row].start()) + 1}"

    def items(inside: str) -> list[str]:
        commas = inside.count(",")
        if ";" in inside or (", " in inside and re.search(r"\d,\d", inside)):
            return inside.replace(";", " ").replace(", ", " ").split()
        return inside.strip().rstrip(",").replace("\n", " ").split("," if commas else None)

    rows = [items(found[1]) for found in lists]
    if len(rows) == 1:

        def flat_place(_: int, item: int) -> str:
            at = lists[0].start()
            for cell in rows[0][: item + 1]:
                at = body.find(cell.strip(), at) + len(cell.strip())
            return f"line {before + body.count(chr(10), 0, at) + 1}, value {item + 1}"

        return _checked([""], rows, flat_place)
    for row, cells in enumerate(rows):
        if len(cells) != len(rows[0]):
            raise ValueError(f"{place(row, 0)}: a list of {len(cells)} values follows one of {len(rows[0])}")
    if len(rows) <= 3 < len(rows[0]):
        return _checked([""] * len(rows), rows, place)
    if len(rows[0]) > _MAX_COLUMNS:
        raise ValueError(f"the file holds a matrix of {len(rows)} by {len(rows[0])} values")
    return _checked(
        [""] * len(rows[0]), list(zip(*rows, strict=True)), lambda column, row: place(row, column)
    )


def _checked(names: list[str], columns: Sequence[Sequence[str]], place: Callable[[int, int], str]) -> Table:
    if columns and len(columns[0]) > MAX_VALUES + 1:  # one may yet turn out to be a header
        raise ValueError(TOO_MANY)
    return Table(names, columns, place)


def _split(line: str, separator: str) -> list[str]:
    if '"' in line and len(line) < csv.field_size_limit():
        line = " ".join(line.split()) if separator == " " else line
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return line.replace('"', "").split(None if separator == " " else separator)


def _numeric(cells: list[str]) -> tuple[int, ...]:
    return tuple(at for at, cell in enumerate(cells) if _NUMBER.fullmatch(cell.strip()))


def _filled(line: str) -> bool:
    return bool(line.strip(' \t,;|"')) or line == '""'  # which is how pandas writes a missing value


class _Lines:
    """Delimited text: title lines, perhaps a header, then rows."""

    def __init__(self, text: str, top: list[str]) -> None:
        self.all = text.split("\n")
        self.top = top  # the first lines with their comments, where NumPy puts a header
        self.lines = list(filter(_filled, self.all))
        if self.lines and re.fullmatch(r"(Name: .*)?dtype: \w+", self.lines[-1]):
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
        if len(rows) <= 3:
            labelled = numeric[0] > 0 and len(numeric) > 1 and bool(_split(rows[0], separator)[0].strip())
            if (len(rows) == 1 and (not names or width > 2)) or (
                not names and (labelled or len(numeric) > 4)
            ):
                return self._across(start, separator)
        if width > _MAX_COLUMNS:
            raise ValueError(f"the file holds a matrix of {len(rows)} rows and over {_MAX_COLUMNS} columns")
        columns = self._columns(start, separator, max(width, len(names), numeric[-1] + 1))
        names += [""] * (len(columns) - len(names))
        first_rows = [[cells[row] for cells in columns] for row in range(min(len(rows), _SAMPLE_LINES))]
        kept = sorted({at for cells in first_rows for at in _numeric(cells)})
        return _checked(
            [names[at] for at in kept],
            [columns[at] for at in kept],
            lambda _, row: f"line {self.number(start + row)}",
        )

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
            example = (
                f"; line {self.number(len(self.sample) - 1)} is {quote(self.sample[-1])}"
                if self.lines
                else ""
            )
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
            if title or not (_MEANT_AS_NUMBER.fullmatch(cells[numeric[0]]) or self.lines[start - 1] == '""'):
                break
            start -= 1
        return start

    def _names(self, start: int, separator: str, width: int) -> list[str]:
        """The header above a row, or nothing. Above the header may be titles, and below it units."""
        headers = []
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
                    units = all(not name or name[0] in "([" for name in names)
                    if not units and (names[filled - 1] or filled == 1):
                        headers.append(names)
        return headers[0] if headers else []

    def _decimal_commas(self, start: int) -> bool:
        rows = self.sample[start:]
        if not all(re.fullmatch(r" *-?\d+(,\d+)?([eE][+-]?\d+)? *", row) for row in rows):
            return False
        wholes = [row.partition(",")[0].strip() for row in rows]
        if len(rows) > 1 and any(wholes == [str(at + first) for at in range(len(rows))] for first in (0, 1)):
            raise ValueError(
                f"line {self.number(start)}: {quote(rows[0])} may be an index and a value, or a number with a "
                "decimal comma; add a header such as index,value or use decimal points"
            )
        return True

    def _across(self, start: int, separator: str) -> Table:
        """Each row is a series, perhaps after its name."""
        names, series = [], []
        for line in self.lines[start:]:
            cells = _split(line.strip(" \t,;|"), separator)
            named = not _MEANT_AS_NUMBER.fullmatch(cells[0].strip()[:_SAMPLE_WIDTH])
            names.append(cells.pop(0).strip() if named else "")
            series.append(cells)
            if len(cells) != len(series[0]):
                line_number = self.number(start + len(series) - 1)
                raise ValueError(
                    f"line {line_number} has {len(cells)} values, and the first has {len(series[0])}"
                )
        return _checked(names, series, lambda row, at: f"line {self.number(start + row)}, value {at + 1}")

    def _columns(self, start: int, separator: str, width: int) -> list[list[str]]:
        rows = self.lines[start:]
        joined = separator.join(rows)
        if '"' in joined:
            cells, widths = [], []
            for row in map(_split, rows, repeat(separator)):
                cells += row
                widths.append(len(row))
        elif separator == " ":
            cells = joined.split(None, _MAX_CELLS)
            widths = [len(row.split(None, _MAX_COLUMNS)) for row in rows]
        elif joined.count(separator) == len(rows) - 1 and width == 1:
            return [rows]
        else:
            cells, widths = joined.split(separator), [row.count(separator) + 1 for row in rows]
        if max(len(cells), width * len(rows)) > _MAX_CELLS:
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
