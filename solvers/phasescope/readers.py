"""Read a user's own target spectrum, or measured risks, from CSV, text or .npy."""

import io
import json
import math
import os
import re
from dataclasses import dataclass
from tokenize import TokenError
from typing import Literal

import numpy as np
from numpy.lib import format as npy

from phasescope import tables
from phasescope.settings import Floats, number_text, quote
from phasescope.tables import MAX_VALUES, TOO_MANY, Table

MAX_BYTES = 50 * 10**6

Source = str | os.PathLike[str] | bytes

# Column names, in lower case, without units, spaces or punctuation.
_INDEX = "index|idx|id|i|k|rank|no|nr|row|mode|component|unnamed0"
_VALUE = "(eigen|singular|target)?(value|val)s?|eigs?|spectrum|s|si"
_N_EFF = "neff|neffective|effective(n|samples|samplesize)"
_N = "n|(n|num|numberof)?(train|training)?(samples?|examples|points)|ntrain|(sample|train|dataset)size"
_RISK = "(mean|avg)?(excess|test)?(risk|mse|loss)(mean)?|r|mean|(test|generali[sz]ation|gen|excess)err(or)?"
_ERROR = "(risk|r|y|mse|loss)?(err|error(bars?)?|stderr|standarderror|sem?|std|std?dev|sd|uncertainty)"


@dataclass(frozen=True, eq=False)
class Points:
    """Measured risks, in the file's order.

    `axis` is how the file names its sample size: "n_eff", "n", or None if it does not say. `slope` and
    `intercept` give the least-squares line ln risk = intercept + slope · ln n.
    """

    n: Floats
    risk: Floats
    error: Floats | None
    axis: Literal["n_eff", "n"] | None
    slope: float
    intercept: float

    def __repr__(self) -> str:
        span = f"{self.axis or 'n'} from {self.n.min():g} to {self.n.max():g}"
        errors = "" if self.error is None else ", with errors"
        return f"Points({self.n.size} risks{errors}, {span}, slope={self.slope:.4g})"


def read_spectrum(source: Source) -> Floats:
    """The values in a file's one column or row, in the file's order. An index beside them is ignored.

    `source` is a path or a file's bytes. A ValueError names any fault and its line.
    """
    table = _table(source, single=True)
    columns = list(range(len(table.columns)))
    if len(columns) > 1:
        columns = _named(table, _VALUE) or [column for column in columns if not _is_index(table, column)]
    if len(columns) != 1:
        raise ValueError(_unclear(table, "which holds the spectrum; keep one, or name it value"))
    if len(table.columns) == 1 and (_named(table, "index|rank") or table.other_names) and _is_index(table, 0):
        raise ValueError(
            f"{table.place(0, 0)}: the only column of numbers is an index; the values are missing"
        )
    values = _checked(table, columns[0], "a spectrum's values", zero=True)
    if len(table.columns) == 1 and not table.names[0]:
        values = _without_numeric_header(table, values)
    if values.size > MAX_VALUES:
        raise ValueError(TOO_MANY)
    if not values.any():
        raise ValueError("the spectrum has no value above 0")
    return values


def read_points(source: Source) -> Points:
    """Sample sizes, risks and, if given, their errors: by the columns' names, or else in that order.

    `source` is a path or a file's bytes. A ValueError names any fault and its line.
    """
    table = _table(source, single=False)
    n_column, risk_column, error_column = _roles(table)
    n = _checked(table, n_column, "n", zero=False)
    risk = _checked(table, risk_column, "a risk", zero=False)
    error = None if error_column is None else _checked(table, error_column, "an error", zero=True)
    if n.size > MAX_VALUES:
        raise ValueError(TOO_MANY)
    log_n, log_risk = np.log(n), np.log(risk)
    if log_n.min() == log_n.max():
        raise ValueError(f"a slope needs two different values of n; the file has only {number_text(n[0])}")
    centred = log_n - log_n.mean()
    slope = float(centred @ (log_risk - log_risk.mean()) / (centred @ centred))
    axis: Literal["n_eff", "n"] | None = (
        "n_eff" if n_column in _named(table, _N_EFF) else "n" if n_column in _named(table, _N) else None
    )
    return Points(n, risk, error, axis, slope, float(log_risk.mean() - slope * log_n.mean()))


def _table(source: Source, *, single: bool) -> Table:
    if isinstance(source, bytes | bytearray | memoryview):
        data = bytes(source)
    else:
        try:
            with open(os.path.expanduser(source), "rb") as file:
                data = file.read(MAX_BYTES + 1)
        except OSError as error:
            raise ValueError(f"cannot read {os.fspath(source)[:200]}: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise ValueError(f"the file is larger than {MAX_BYTES // 10**6} MB")
    if data.startswith(npy.MAGIC_PREFIX):
        return _array_table(data)
    return tables.parse(data.decode(json.detect_encoding(data), errors="replace"), single=single)


def _array_table(data: bytes) -> Table:
    file = io.BytesIO(data)
    try:
        read_header = npy.read_array_header_1_0 if npy.read_magic(file)[0] == 1 else npy.read_array_header_2_0
        shape, by_column, dtype = read_header(file)
    except (ValueError, TypeError, SyntaxError, TokenError):
        raise ValueError("the .npy file's header is damaged") from None
    if dtype.kind not in "iuf":
        raise ValueError(f"the .npy file must hold real numbers; got {quote(str(dtype))}")
    sides = [side for side in shape if side != 1] or [1]
    if max(sides) > MAX_VALUES:
        raise ValueError(TOO_MANY)
    if min(sides) < 1 or len(sides) > 2 or (len(sides) == 2 and min(sides) > 4):
        raise ValueError(
            f"the .npy file must hold a row or column for each quantity; got shape {quote(shape)}"
        )
    if len(data) - file.tell() != math.prod(sides) * dtype.itemsize:
        raise ValueError("the .npy file is cut short, or holds more than one array")
    flat = np.frombuffer(data, dtype, offset=file.tell())
    with np.errstate(over="ignore", invalid="ignore"):
        array = flat.astype(float).reshape(sides, order="F" if by_column else "C")
    columns = list(array.T if len(sides) == 2 and sides[1] <= max(sides[0], 3) else np.atleast_2d(array))
    return Table([""] * len(columns), columns, lambda _, row: f"value {row + 1}")


def _named(table: Table, pattern: str) -> list[int]:
    names = (re.sub(r"(?<=.)[(\[].*|[\W_]", "", name.lower()) for name in table.names)
    return [column for column, name in enumerate(names) if re.fullmatch(pattern, name)]


def _is_index(table: Table, column: int) -> bool:
    """Whether a column counts the rows from 0 or 1, in any order, or is named as an index."""
    if column in _named(table, _INDEX) or (column == 0 and not table.names[0] and any(table.names)):
        return True
    start = [str(cell).strip().removesuffix(".0") for cell in table.columns[column][:2]]
    if column and start not in (["0", "1"], ["1", "2"]):
        return False
    values = np.sort(table.numbers(column))
    return values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def _roles(table: Table) -> tuple[int, int, int | None]:
    """The columns of n, the risk and its error."""
    if len(table.columns) < 2:
        raise ValueError("the file needs two columns, n and risk, and at least two rows")
    for column in _named(table, "(log|ln).*"):
        if len(table.columns) == 2:
            raise ValueError(
                f"column {quote(table.names[column])} holds logarithms; give n and risk themselves"
            )
    n, risk, error = _named(table, _N_EFF) or _named(table, _N), _named(table, _RISK), _named(table, _ERROR)
    others = [column for column in range(len(table.columns)) if column not in n + risk + error]
    unclear = ValueError(_unclear(table, "which are n and the risk; name them n (or n_eff), risk and error"))
    if len(table.columns) > 2 and not (n and risk) and 0 in others and _is_index(table, 0):
        if len(table.columns) == 3 and not any(table.names) and table.numbers(0).min() == 1:
            raise unclear  # 1, 2, 3, … may be an index, or n itself
        others.remove(0)
    if not any(table.names) and len(others) in (2, 3):
        return others[0], others[1], others[2] if others[2:] else None
    if not n and others:
        n = [others.pop(0)]
        if risk and others:
            raise unclear
    if not risk and len(others) == 1 and (not error or others < error):
        risk = others
    elif not risk and not others and error[:1] == _named(table, "error")[:1]:
        risk, error = error[:1], error[1:]  # a lone "error" is the test error
    if len(n) != 1 or len(risk) != 1 or len(error) > 1:
        raise unclear
    return n[0], risk[0], error[0] if error else None


def _unclear(table: Table, question: str) -> str:
    names = f" ({', '.join(map(quote, table.names[:6]))})" if any(table.names) else ""
    count = len(table.columns)
    return f"{table.place(0, 0)}: there are {count} series of numbers{names}, and it is unclear {question}"


def _checked(table: Table, column: int, what: str, *, zero: bool) -> Floats:
    values = table.numbers(column)
    good = np.isfinite(values) & ((values >= 0) if zero else (values > 0))
    if not good.all():
        row = int(good.argmin())
        cell = table.columns[column][row]
        limit = "finite" if not np.isfinite(values[row]) else "0 or more, not negative" if zero else "above 0"
        shown = quote(cell.strip() if isinstance(cell, str) else cell)
        raise ValueError(f"{table.place(column, row)}: {what} must be {limit}; got {shown}")
    return values + 0.0  # the sum turns −0 into 0


def _without_numeric_header(table: Table, values: Floats) -> Floats:
    """A lone column may start with pandas's name for it, 0, or with a count of the values."""
    cells = table.columns[0]
    if isinstance(cells, np.ndarray) or len(cells) < 3 or "value" in table.place(0, 0):
        return values
    first, second = cells[0].strip(), cells[1].strip()
    if first == "0" and (np.diff(values[1:]) <= 0).all():
        return values[1:]
    if not second.isdecimal() and (first == "0" or (first == str(len(cells) - 1) and len(cells) > 10)):
        raise ValueError(
            f"{table.place(0, 0)}: {first} may be a header or a value; delete the line, or write {first}.0"
        )
    return values
