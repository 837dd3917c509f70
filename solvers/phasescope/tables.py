"""A user's file, frame or array as a `Table`. Which column means what is for `readers` to decide."""

import csv
import io
import json
import os
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.lib import NumpyVersion
from numpy.typing import NDArray

from phasescope.settings import Refusal, quote

MAX_BYTES, MAX_ROWS, MAX_COLUMNS, MAX_CELLS = 50 * 10**6, 10**6, 5000, 8 * 10**6
_TOO_MANY = f"the file holds more than {MAX_ROWS:,} values, {MAX_COLUMNS:,} columns or {MAX_CELLS:,} cells"
# Before 3.1, pandas could miss a float's last bit, which would change a spectrum's key in the store.
_EXACT_DIGITS = {"float_precision": "round_trip"} if NumpyVersion(pd.__version__) < "3.1.0" else {}

_GROUPED = r"[1-9]\d{0,2}(?:[%s'’ \xa0\u202f]\d{3})+"  # a whole number with thousands marks
_REAL = rf"[+−-]?(?:(?:{_GROUPED % '.,'}|\d+)(?:[.,]\d+|\.)?|[.,]\d+)(?:e[+−-]?\d+)?"
_NUMBER = re.compile(rf"{_REAL}|\(?{_REAL}[+-][\d.e+-]+[ij]\)?", re.I)
_MISSING = re.compile(r"nan|#?n/?a|null|none|[-–]|", re.I)
# A cell such as 1.2.3, "about 3.5" or #DIV/0!, which must be reported and not taken for a header.
_MEANT_AS_NUMBER = re.compile(
    r"\W{0,2}\d[\W\de]*\w?|(\w+[ (])?\d+[.,]\d+( \w+|\))?|#\S+[!?]|#n/a|-?inf|n/?an?|", re.I
)
_COLOUR = r"(?i:[\da-f]{6,8}|(?=\d*[a-f])[\da-f]{3})[,;\t ]"
# Comments, but not #DIV/0! or the colour #aa33cc; Markdown's rules and fences; Excel's hint at the separator.
_COMMENT = re.compile(rf'\s*(#(?!N/A|[A-Z/0]+[!?]|{_COLOUR})|%|//|```|[-=|:+ ]{{3,}}$|"?sep=)')
# A row of units such as "-,(a.u.)"; an array as NumPy, R or pandas prints it; a spreadsheet's last row.
_UNITS = re.compile(r"[\s,;-]*([(\[][^()\[\]\d]*[)\]][\s,;-]*)+$|-([,;\t]-)+$")
_PRINTOUT = re.compile(r"\[\s*-?\d+\.|^\s*\[\d+,|^\s*\[\d+\] +-?\d|^(Name: .*)?dtype: ")
_SUMMARY = re.compile(r'[\s"|,;]*(grand )?(total|sum|mean|average)\b', re.I)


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

    def transposed(self) -> "Table":
        """The table whose columns are these rows. The first column names them if it holds row names."""
        labelled = not _NUMBER.fullmatch(str(self.frame.iat[0, 0])) or self.has_row_names
        frame = self.frame.set_index(self.frame.columns[0]) if labelled else self.frame.reset_index(drop=True)
        return replace(_from_frame(frame.T.reset_index(drop=True)), skipped=self.skipped, name=self.name)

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
        marks = _decimal_marks(text) or _decimal_marks("\n".join(filter(_NUMBER.fullmatch, top)))
        if "," in text and len(marks) != 1:
            row = next(row for row, cell in enumerate(cells) if "," in cell)
            raise self.fault(column, row, "is ambiguous; write it with a decimal point and no commas")
        thousands = "." if marks == "," else ","
        with suppress(ValueError):
            if thousands not in text:
                return np.array([cell.replace(",", ".") for cell in cells] if "," in text else cells, float)
        values, grouped = np.empty(len(cells), complex), re.compile(rf"^{_GROUPED % thousands}(?!\d)")
        for row, cell in enumerate(map(str.strip, cells)):
            plain = grouped.sub(lambda whole: re.sub(r"\D", "", whole[0]), cell).replace("−", "-")
            if plain.startswith("(") and "j" not in plain.lower():  # Python would read it as positive
                raise self.fault(column, row, "may be meant as negative; write it without brackets")
            try:
                values[row] = (
                    np.nan
                    if _MISSING.fullmatch(cell)
                    else complex(re.sub("i$", "j", plain.replace(",", ".")))
                )
            except ValueError:
                raise self.fault(column, row, "is not a number") from None
        return values


def _decimal_marks(text: str) -> str:
    """Those of "." and "," that stand somewhere where a thousands mark could not."""
    pattern = r"(?m)^(?! *{0}([.,]\d+)? *$)[^\n{1}]*[{1}]\d"
    return "".join(
        mark for mark in ".," if mark in text and re.search(pattern.format(_GROUPED % mark, mark), text)
    )


def read_table(source: Any, name: str | None = None) -> Table:
    """The columns of a file, before any of them is given a meaning.

    Parameters
    ----------
    source : path, bytes, pandas frame, array or Table
        A file holds delimited text, JSON, .npy or .npz, whatever its name, and at most 50 MB.
    name : str, optional
        What messages call it. The default is the file's name.

    Examples
    --------
    >>> table = read_table(b"n;risk\\n100;0,8\\n400;0,4")
    >>> table.columns, table.head()
    (('n', 'risk'), [['100', '0,8'], ['400', '0,4']])
    """
    if isinstance(source, str | os.PathLike):
        name = name or os.path.basename(source)
        try:
            with open(os.path.expanduser(source), "rb") as file:
                source = file.read(MAX_BYTES + 1)
        except OSError as error:
            raise Refusal(f"cannot read {quote(name)}: {error.strerror}") from None
    try:
        table = source if isinstance(source, Table) else _parse(source)
    except Refusal:
        raise
    except (
        Exception
    ) as error:  # the parsers of NumPy, pandas, zip and CSV raise a dozen kinds for a damaged file
        raise Refusal(f"the file cannot be read as a table: {str(error).strip()[:150]}") from error
    if table.frame.empty or len(table) > MAX_ROWS:
        raise Refusal("the file holds no values" if table.frame.empty else _TOO_MANY)
    return replace(table, name=name) if name else table


def _parse(source: Any) -> Table:
    if not isinstance(source, bytes | bytearray | memoryview):
        return _from_object(source)
    data = bytes(source)
    if len(data) > MAX_BYTES:
        raise Refusal(f"the file is larger than {MAX_BYTES // 10**6} MB")
    if data.startswith(np.lib.format.MAGIC_PREFIX):
        return _from_object(np.load(io.BytesIO(data)))
    if data.startswith(b"PK\x03\x04") and b".npy" in data[:1000]:
        arrays = np.load(io.BytesIO(data))
        if sum(member.file_size for member in arrays.zip.infolist()) > MAX_BYTES:
            raise Refusal(f"unpacked, the file is larger than {MAX_BYTES // 10**6} MB")
        columns = {name: list(array) if array.ndim > 1 else array[()] for name, array in arrays.items()}
        return _from_object(columns if len(arrays) > 1 else arrays[arrays.files[0]])
    text = data.decode(json.detect_encoding(data), errors="replace")
    if "\0" in text:
        raise Refusal("the file is not text; save it as CSV or .npy")
    if text.count("\n") > 3 * MAX_ROWS or sum(map(text.count, "\t;|,")) > MAX_CELLS:
        raise Refusal(_TOO_MANY)
    if text.lstrip().startswith(("[", "{")):
        for document in text, f"[{','.join(filter(str.strip, text.splitlines()))}]":  # JSON, or JSON Lines
            with suppress(json.JSONDecodeError):
                return _from_object(json.loads(document))
    return _from_text(text)


def _from_object(data: Any) -> Table:
    if isinstance(data, dict) and (lists := [each for each in data.values() if isinstance(each, list)]):
        if {"columns", "data"} <= data.keys():  # pandas' orient="split"
            data = pd.DataFrame(data["data"], columns=data["columns"])
        elif len(lists) == 1 and all(isinstance(each, dict) for each in lists[0]):  # records among settings
            data = lists[0]
        else:
            data = {name: str(each) if isinstance(each, dict) else each for name, each in data.items()}
    elif hasattr(data, "__array__") and not isinstance(data, pd.Series | pd.DataFrame):
        data = np.atleast_1d(np.squeeze(data))
        data = data.astype(data.dtype.newbyteorder("="))
    frame = pd.DataFrame(data)
    return _from_frame(frame.reset_index(drop=not any(frame.index.names), allow_duplicates=True))


def _from_frame(frame: pd.DataFrame) -> Table:
    if frame.shape[1] > MAX_COLUMNS:
        raise Refusal(_TOO_MANY)
    names = (" ".join(map(str, label)) if isinstance(label, tuple) else str(label) for label in frame.columns)
    header = tuple("" if name.isdecimal() else name.strip() for name in names)
    index = pd.RangeIndex(1, len(frame) + 1, name="value")
    return Table(frame.set_axis(range(len(header)), axis=1).set_axis(index), header)


def _from_text(text: str) -> Table:
    """Delimited text. Its first lines tell the separator and where the rows start, and pandas reads those."""
    every = [
        "",
        *(re.sub(r"(?<=\d)[ \t]+# [^,;\t\n]*(?=\n|$)", "", text) if " # " in text else text).splitlines(),
    ]
    filled = [at for at, line in enumerate(every) if line.strip(" \t,;|\xa0\x1a")]
    lines = [
        at
        for at in filled
        if every[at][0].isdigit() or not (_COMMENT.match(every[at]) or _UNITS.match(every[at]))
    ]
    if lines[1:] and _SUMMARY.match(every[lines[-1]]) and not _SUMMARY.match(every[lines[-2]]):
        lines.pop()
    sample = [every[at][:4000] for at in lines[:200]]
    for at, line in zip(lines, sample, strict=False):
        if _PRINTOUT.search(line):
            raise Refusal(f"line {at}: {quote(line)} is a console's printout; save the values as CSV or .npy")
    separator = max("\t;|, ", key=lambda mark: sum(_share_of_numbers(_split(line, mark)) for line in sample))
    start = _first_row([_split(line, separator) for line in sample], separator)
    if start is None:
        example = f"; line {lines[0]} is {quote(sample[0])}" if lines else ""
        raise Refusal(f"the file holds no column of numbers{example}")
    # NumPy writes its header as a comment.
    above = lines[start - 1] if start else max((at for at in filled[:200] if at < lines[0]), default=0)
    if separator == "\t" and _commas_separate(sample[start:], every[above], lines[start]):
        separator = ","
    rows, lines = [every[at] for at in lines[start:]], lines[start:]
    width = Counter(len(_split(row[:100_000], separator)) for row in rows[:200]).most_common(1)[0][0]
    header = _header(every[above][:100_000], rows[0], width, separator)
    index = pd.Index(np.array(lines), name="line")
    skipped = tuple(
        every[at] for at in np.setdiff1d(filled, index, assume_unique=True) if not header or at != above
    )
    if len(rows) == 1 and not header:  # a lone row may be far too wide for a frame
        cells = _split(rows[0], separator)
        value_first = _MEANT_AS_NUMBER.fullmatch(cells[0]) or _NUMBER.fullmatch(cells[0])
        name = "" if value_first and not _has_row_name(rows[0], len(cells)) else cells.pop(0)
        return replace(_from_frame(pd.DataFrame({name: cells}, dtype=object)), skipped=skipped)
    width = max(len(header), width)
    if width > MAX_COLUMNS or width * len(rows) > MAX_CELLS:
        raise Refusal(_TOO_MANY)
    for at, row in zip(lines, rows, strict=True):
        # With spaces between the cells, nothing shows which of them a short row lacks.
        if separator == " " or row.count(separator) >= width:
            count = len(row.split() if separator == " " and '"' not in row else _split(row, separator))
            if count > width or (count < width and separator == " "):
                raise Refusal(f"line {at} has {count} columns, not {width}: {quote(row)}")
    # Cells stay text, as they were written, unless there are many and only one way to read them as numbers.
    plain = len(rows) > 10**4 and rows[0] != "0" and ('"' if separator == "," else ",") not in text
    frame = pd.read_csv(
        io.BytesIO("\n".join([separator.join("x" * width), *rows]).encode()),
        sep=separator.strip(" ") or r"\s+",
        usecols=range(width),
        index_col=False,
        dtype=None if plain else object,
        low_memory=False,
        na_filter=False,
        skipinitialspace=True,
        **_EXACT_DIGITS,
    )
    return Table(frame.set_axis(index), tuple(header or [""] * width), skipped)


def _split(line: str, separator: str) -> list[str]:
    """The cells of a line, without empty ones at its end."""
    line = " ".join(line.split()) if separator == " " else line.rstrip(separator + " ")
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]


def _has_row_name(row: str, width: int) -> bool:
    """R quotes a row's name, even if it is a number, but not its values."""
    return row[0] == '"' and row.count('"') < 2 * width


def _share_of_numbers(cells: list[str]) -> float:
    return sum(bool(_NUMBER.fullmatch(cell)) for cell in cells) / max(1, sum(map(bool, cells)))


def _first_row(rows: list[list[str]], separator: str) -> int | None:
    """The first row with numbers where most have them. A faulty one above it counts, to be reported."""
    places = [frozenset(at for at, cell in enumerate(cells) if _NUMBER.fullmatch(cell)) for cells in rows]
    if not any(places):
        return None
    usual = Counter(filter(None, reversed(places))).most_common(1)[0][0]  # a tie goes to the last row
    start = next(at for at, own in enumerate(places) if own >= usual)
    while start:
        cells = rows[start - 1]
        fits = separator != " " or len(cells) == len(rows[start])
        filled = [cell for at, cell in enumerate(cells) if at in usual and fits and (cell or not cells[1:])]
        if not any(map(_MEANT_AS_NUMBER.fullmatch, [*filled, " ".join(cells)])):
            break
        start -= 1
    # pandas writes 0, 1, 2, … above columns that have no names. "0,1" above "1,0.5" is a row of values.
    labels = [cell for cell in rows[start] if cell]
    counts = rows[start][1:] and rows[start + 1 :] and labels == list(map(str, range(len(labels))))
    return start + bool(counts and (rows[start][0], rows[start + 1][0]) != ("0", "1"))


def _commas_separate(rows: list[str], above: str, line: int) -> bool:
    """Whether rows such as "1,5" hold two numbers each, and not one with a decimal comma."""
    if not all(re.fullmatch(r"\d+,-?\d+(e[+-]?\d+)?", row.strip(), re.I) for row in rows):
        return False
    # The header has two names, or a row is like 0,1e-05: programs put one digit from 1 to 9 before the mark.
    if re.fullmatch(r"[^,]*,[^, ][^,]*", above) or re.search(r"(?im)^ *(0|\d\d+),[1-9]e", "\n".join(rows)):
        return True
    wholes = [int(row.partition(",")[0]) for row in rows]
    if rows[1:] and wholes[0] <= 1 and (np.diff(wholes) == 1).all():
        raise Refusal(
            f"line {line}: {quote(rows[0])} may be an index and a value, or have a decimal comma; "
            "add a header such as index,value or use decimal points"
        )
    return False


def _header(line: str, row: str, width: int, separator: str) -> list[str]:
    """The names in the line above the rows, or none if it is a title."""
    bare = line.lstrip("#%/ ") if _COMMENT.match(line) else line
    if "sep=" in line or (bare != line and re.match(r"[^(\[]*[:=]", bare)):  # such as "# Date: today"
        return []
    names = _split(bare, separator)
    if bare != line and len(names) != width:  # in a comment, the names often have another separator
        names = re.findall(r"[^,;\s]+(?: \(.*?\))?", bare)
    # R leaves the column of row names out of its header. So does pandas, which indents the header instead.
    if len(names) == width - 1 > 0 and (_has_row_name(row, width) or line[0] == " " != row[0]):
        names = ["", *names]
    if names[1:] and not names[0] and names[1].isdecimal():  # pandas' index, beside columns with no names
        names[0] = "index"
    fits = len(names) == width or (len(names) > width and separator != " " and bare == line)
    return ["" if name.isdecimal() else name for name in names] if fits else []
