"""A user's measured risks against the number of samples."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from phasescope.readers.columns import (
    ERROR,
    REPEAT,
    RISK,
    SAMPLES,
    Column,
    Question,
    checked_numbers,
    chosen_column,
    chosen_series,
    column_label,
    named,
    remarks,
    similar,
    starts_with_index,
)
from phasescope.readers.loading import read_table
from phasescope.readers.table import Table
from phasescope.settings import Floats, Refusal, quote

if TYPE_CHECKING:
    from phasescope import Problem


@dataclass(frozen=True, eq=False)
class Points:
    """One series of measured risks, in the file's order.

    `error` is None without error bars, and NaN for a point that has none. `axis` says what `n` counts: "n",
    "n_eff", or None if neither the file nor the user said, and then it is taken as n_eff. `slope` and
    `intercept` give the least-squares line ln risk = intercept + slope · ln n.
    """

    n: Floats
    risk: Floats
    error: Floats | None
    axis: str | None
    slope: float
    intercept: float
    _sentence: tuple[str, str] = ("", "")  # up to the column of n, and after it

    def n_eff(self, problem: Problem) -> Floats:
        """The points' places on the axis of n_eff."""
        return self.n / problem.samples(1) if self.axis == "n" else self.n

    def describe(self, problem: Problem | None = None) -> str:
        """A sentence that says what was read and, given a problem, how n became n_eff."""
        divided = self.axis == "n" and problem is not None and problem.samples(1) != 1
        return (", divided by d" if divided else "" if self.axis else ", taken as n_eff").join(self._sentence)

    description = property(describe)

    def __repr__(self) -> str:
        return f"Points({self.describe()}; slope={self.slope:.4g})"


def read_points(
    path: Any,
    n: Column = None,
    risk: Column = None,
    error: Column = None,
    *,
    axis: str | None = None,
    series: str | None = None,
    transpose: bool | None = None,
) -> Points:
    """Measured risks against the number of samples, with the power law that fits them best.

    An unclear file raises a `Question` that lists the columns, and a bad cell a `ValueError` with its line.

    Parameters
    ----------
    path : path, bytes, pandas frame, array or Table
    n, risk, error : str or int, optional
        A column's name, or its position from 0. Each is needed only where the name is not a documented one,
        or several could be meant. `error="none"` leaves out the error bars.
    axis : {"n", "n_eff"}, optional
        What the column of n counts. The default follows its name.
    series : str, optional
        Of several models in one file, the one to read, such as "model=a", or "all".
    transpose : bool, optional
        Whether n, the risk and the error are the rows of the file, and not its columns.

    Returns
    -------
    Points

    Examples
    --------
    >>> import phasescope as ps
    >>> ps.read_points(b"samples,loss,val_loss\\n100,0.01,0.8\\n400,0.02,0.4", risk="val_loss").description
    "2 points from the table: n from 'samples'; risk from 'val_loss'; no errors; not used: 'loss'"
    """
    if axis not in (None, "n", "n_eff"):
        raise Refusal(f"axis must be 'n' or 'n_eff'; got {quote(axis)}")
    table = read_table(path)
    if min(table.frame.shape) < 2:
        raise Refusal("a slope needs two columns, n and the risk, and two different values of n")
    if (transpose, n, risk) == (None, None, None) and len(table) <= 3 and not any(table.header[1:]):
        first = table.head()
        if _rises(first[0]) or not _rises(row[0] for row in first):
            raise Question("n may be the first column, or else the first row", {"transpose": (False, True)})
    table = table.transposed() if transpose else table
    used = _roles(table, n, risk, error)
    rows, notes = chosen_series(table, used, series, named(table, REPEAT))
    sizes, risks = (
        checked_numbers(table, at, rows, lambda values: values > 0, "is not above 0") for at in used[:2]
    )
    errors, bars = None, "no errors"
    if used[2:] and (given := ~np.isnan(table.numbers(used[2])))[rows].any():
        errors = np.full(sizes.size, np.nan)
        errors[given[rows]] = checked_numbers(
            table, used[2], rows & given, lambda values: values >= 0, "is negative"
        )
        bars = f"errors from {column_label(table, used[2])}" + ("" if given[rows].all() else ", where given")
    notes += ["all fitted as one series, though some share an n"] * (np.unique(sizes).size < sizes.size)
    log_n, log_risk = np.log(sizes), np.log(risks)
    if log_n.min() == log_n.max():
        raise Refusal(f"a slope needs two different values of n; there is only {sizes[0]:g}")
    centred = log_n - log_n.mean()
    slope = float(centred @ (log_risk - log_risk.mean()) / (centred @ centred))
    axis = axis or (
        "n_eff" if used[0] in named(table, "neff") else "n" if used[0] in named(table, SAMPLES) else None
    )
    sentence = (
        f"{sizes.size:,} points from {table.name}: {axis or 'n'} from {column_label(table, used[0])}",
        f"; risk from {column_label(table, used[1])}; {bars}{remarks(table, used, notes)}",
    )
    return Points(sizes, risks, errors, axis, slope, float(log_risk.mean() - slope * log_n.mean()), sentence)


def _roles(table: Table, n: Column, risk: Column, error: Column) -> list[int]:
    """The positions of n, the risk and, if there is one, its error."""
    if (n, risk) == (None, None) and not any(table.header) and (order := _documented_order(table)):
        n, risk = order[:2]
        error = order[2] if error is None and order[2:] else error
    sizes, risks = named(table, SAMPLES), named(table, RISK)
    any_bars = named(table, f"({RISK})?({ERROR})|({ERROR})({RISK})")
    at_n = chosen_column(table, "n", n, named(table, "neff") or sizes, sizes)
    at_risk = chosen_column(table, "risk", risk, risks, [at_n, *any_bars])
    found = {"n": at_n, "risk": at_risk}
    if error != "none":
        own = (
            "" if at_risk is None else re.sub(r"(?<=.)[(\[].*|mean|[\W_]", "", table.header[at_risk].lower())
        )
        bars, taken = named(table, f"({own})?({ERROR})|({ERROR}){own}"), [at_n, at_risk, *risks]
        bars = [at for at in bars if at not in taken]
        if error is not None or bars or similar(table, "error", taken):
            found["error"] = chosen_column(table, "error", error, bars, taken)
    if unclear := [role for role, at in found.items() if at is None]:
        choices = {role: table.columns + ("none",) * (role == "error") for role in unclear}
        raise Question(f"it is unclear which column holds {' and which '.join(unclear)}", choices)
    if len(set(found.values())) < len(found):
        raise Refusal("n, risk and error must be different columns")
    return [at for at in found.values() if at is not None]


def _documented_order(table: Table) -> list[int]:
    """With no header, the columns are n, the risk and perhaps its error, unless they look otherwise."""
    order = list(range(len(table.header)))
    indexed = len(order) > 2 and starts_with_index(table)
    order = order[1:] if indexed and table.numbers(0).real.min() == 0 else order
    # A line that names columns, but too few or too many, was skipped as a title.
    if (
        len(order) > 3
        or (indexed and order[0] == 0)
        or re.search(r"(?i)risk|loss|mse", " ".join(table.skipped))
    ):
        return []
    risk, *error = (table.numbers(at).real for at in order[1:])
    counts_samples = any((each == np.floor(each)).all() and each.max() >= 10 for each in (risk, *error))
    return [] if counts_samples or (error and np.mean(error[0] > risk) > 0.5) else order


def _rises(cells: Iterable[str]) -> bool:
    try:
        return all(a < b for a, b in pairwise(float(cell.replace(",", ".")) for cell in cells))
    except ValueError:
        return False
