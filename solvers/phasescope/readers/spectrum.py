"""A user's own target spectrum."""

import re
import warnings
from typing import Any

import numpy as np

from phasescope.numerics.round_off import cleaned, largest_round_off
from phasescope.readers.columns import (
    INDEX,
    VALUE,
    Column,
    Question,
    checked_numbers,
    chosen_column,
    chosen_series,
    column_label,
    named,
    remarks,
    starts_with_index,
)
from phasescope.readers.loading import read_table
from phasescope.settings import Floats, Refusal

_ZERO_AS_HEADER = "the 0 at the top taken as pandas' header (write 0.0 if it is a value)"


def read_spectrum(path: Any, column: Column = None, *, series: str | None = None) -> Floats:
    """The values of a target spectrum, in the file's order.

    Round-off such as −2e-16 becomes zero. An unclear file raises a `Question` that lists the columns, and a
    bad cell a `ValueError` that names its line.

    Parameters
    ----------
    path : path, bytes, pandas frame, array or Table
    column : str or int, optional
        A column's name, or its position from 0. It is needed only where several could be meant.
    series : str, optional
        Of several spectra below one another, the one to read, such as "model=a", or "all".

    Returns
    -------
    array

    Examples
    --------
    >>> import phasescope as ps
    >>> ps.read_spectrum(b"rank,eigenvalue\\n1,2.5\\n2,0.5")
    array([2.5, 0.5])
    """
    values, sentence = read_target(path, column, series=series)
    if _ZERO_AS_HEADER in sentence:
        warnings.warn(sentence, stacklevel=2)
    return values


def read_target(path: Any, column: Column = None, *, series: str | None = None) -> tuple[Floats, str]:
    """What `read_spectrum` returns, and a sentence that says what was read."""
    table = read_table(path)
    table = table.transposed() if len(table) == 1 and table.header[1:] and column is None else table
    indices = named(table, INDEX) + [0] * bool(table.header[1:] and starts_with_index(table))
    others = [at for at in range(len(table.header)) if at not in indices]
    # Below a line that says "value", another word is more likely a faulty first value than the header.
    suspect = any(table.header) and any(re.fullmatch(VALUE, line.strip().lower()) for line in table.skipped)
    only = others if len(others) == 1 and not suspect else []
    at = chosen_column(table, "column", column, named(table, VALUE) or only, indices)
    if at is None:
        raise Question("it is unclear which column holds the spectrum", {"column": table.columns})
    rows, notes = chosen_series(table, [*indices, at], series)
    cells = table.frame.iloc[:, at].to_numpy()
    # pandas writes a zero among floats as 0.0, so a second bare 0 shows that both are values.
    if (
        table.header == ("",)
        and cells[0] == "0"
        and "0" not in cells[1:]
        and re.search("[.,e]", "".join(cells[:99]))
    ):
        rows[0], notes = False, [_ZERO_AS_HEADER]
    if (
        table.header == ("",)
        and len(cells) > 10
        and cells[0] == str(len(cells) - 1)
        and not cells[1].isdecimal()
    ):
        raise table.fault(at, 0, f"may count the values below it; delete the line, or write {cells[0]}.0")
    written = checked_numbers(
        table, at, rows, lambda values: values >= -largest_round_off(values), "is negative"
    )
    values = cleaned(written)
    if changed := np.count_nonzero(values != written):
        notes = [*notes, f"{changed:,} of them round-off, taken as 0"]
    if not (values > 0).any():
        raise Refusal("the spectrum has no value above 0")
    source = table.name + (f", {column_label(table, at)}" if table.header != ("",) else "")
    return values, f"{values.size:,} values from {source}{remarks(table, [at, *indices], notes)}"
