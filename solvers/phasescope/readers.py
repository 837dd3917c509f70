"""A user's own target spectrum, or measured risks. Where a file could mean two things, the readers ask."""

import re
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from phasescope.numerics.round_off import cleaned, largest_round_off
from phasescope.settings import Floats, Refusal, quote
from phasescope.tables import MAX_BYTES as MAX_BYTES
from phasescope.tables import Table as Table
from phasescope.tables import read_table as read_table

if TYPE_CHECKING:
    from phasescope import Problem

Column = str | int | None
Rows = NDArray[np.bool_]

# The names that docs/files.md lists, in lower case and without units, spaces or punctuation.
_INDEX = "index|idx|id|i|k|rank|no|row|mode|component|unnamed0"
_VALUE = "(eigen|singular|target)?(value|val)s?|eigs?|eigvals|spectrum|s"
_N = "n|(n|num|numberof)?(train|training)?(samples|examples)|ntrain|(sample|train|dataset)size"
_RISK = "(mean)?((excess|test|val|validation)?(risk|loss|mse)|(test|generali[sz]ation)error)(mean)?"
_ERROR = "y?err|error(bars?)?|std|sd|sem?|(std|standard)(err|error|dev|deviation)|stdev|uncertainty"
_REPEAT = "seed|trial|rep|repeat|fold|phase"  # rows that differ in these belong to one series
# A column with one of these in its name could be meant as well, so the reader asks.
_SIMILAR = {
    "column": "eig|val|singular|spectr|lambda",
    "n": "sample|example|token",
    "risk": "risk|loss|mse|test|val|train.?err",
    "error": r"err|std|dev|sigma|uncert|±|(\b|_)(sd|sem?|ci\d*|var|variance)(\b|_)",
}
_ZERO_AS_HEADER = "the 0 at the top taken as pandas' header (write 0.0 if it is a value)"


class Question(Refusal):
    """A file can be read in several ways. `choices` holds the possible answers for each keyword."""

    def __init__(self, doubt: str, choices: dict[str, tuple[Any, ...]]) -> None:
        super().__init__(doubt, choices)
        self.doubt, self.choices = doubt, choices

    def worded(self, spelling: Callable[[str], str]) -> str:
        """The message, with each keyword spelled as the user must give it, such as an option."""
        asks = [f"{spelling(name)} to one of {_listed(answers)}" for name, answers in self.choices.items()]
        return f"{self.doubt}; set {', and '.join(asks)}"

    def __str__(self) -> str:
        return self.worded(str)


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

    def n_eff(self, problem: "Problem") -> Floats:
        """The points' places on the axis of n_eff."""
        return self.n / problem.samples(1) if self.axis == "n" else self.n

    def describe(self, problem: "Problem | None" = None) -> str:
        """A sentence that says what was read and, given a problem, how n became n_eff."""
        divided = self.axis == "n" and problem is not None and problem.samples(1) != 1
        return (", divided by d" if divided else "" if self.axis else ", taken as n_eff").join(self._sentence)

    description = property(describe)

    def __repr__(self) -> str:
        return f"Points({self.describe()}; slope={self.slope:.4g})"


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
    indices = _named(table, _INDEX) + [0] * bool(table.header[1:] and starts_with_index(table))
    others = [at for at in range(len(table.header)) if at not in indices]
    # Below a line that says "value", another word is more likely a faulty first value than the header.
    suspect = any(table.header) and any(re.fullmatch(_VALUE, line.strip().lower()) for line in table.skipped)
    only = others if len(others) == 1 and not suspect else []
    at = _column(table, "column", column, _named(table, _VALUE) or only, indices)
    if at is None:
        raise Question("it is unclear which column holds the spectrum", {"column": table.columns})
    rows, notes = _series(table, [*indices, at], series)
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
    written = _numbers(table, at, rows, lambda values: values >= -largest_round_off(values), "is negative")
    values = cleaned(written)
    if changed := np.count_nonzero(values != written):
        notes = [*notes, f"{changed:,} of them round-off, taken as 0"]
    if not (values > 0).any():
        raise Refusal("the spectrum has no value above 0")
    source = table.name + (f", {_label(table, at)}" if table.header != ("",) else "")
    return values, f"{values.size:,} values from {source}{_remarks(table, [at, *indices], notes)}"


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
    rows, notes = _series(table, used, series, _named(table, _REPEAT))
    sizes, risks = (_numbers(table, at, rows, lambda values: values > 0, "is not above 0") for at in used[:2])
    errors, bars = None, "no errors"
    if used[2:] and (given := ~np.isnan(table.numbers(used[2])))[rows].any():
        errors = np.full(sizes.size, np.nan)
        errors[given[rows]] = _numbers(
            table, used[2], rows & given, lambda values: values >= 0, "is negative"
        )
        bars = f"errors from {_label(table, used[2])}" + ("" if given[rows].all() else ", where given")
    notes += ["all fitted as one series, though some share an n"] * (np.unique(sizes).size < sizes.size)
    log_n, log_risk = np.log(sizes), np.log(risks)
    if log_n.min() == log_n.max():
        raise Refusal(f"a slope needs two different values of n; there is only {sizes[0]:g}")
    centred = log_n - log_n.mean()
    slope = float(centred @ (log_risk - log_risk.mean()) / (centred @ centred))
    axis = axis or (
        "n_eff" if used[0] in _named(table, "neff") else "n" if used[0] in _named(table, _N) else None
    )
    sentence = (
        f"{sizes.size:,} points from {table.name}: {axis or 'n'} from {_label(table, used[0])}",
        f"; risk from {_label(table, used[1])}; {bars}{_remarks(table, used, notes)}",
    )
    return Points(sizes, risks, errors, axis, slope, float(log_risk.mean() - slope * log_n.mean()), sentence)


def _roles(table: Table, n: Column, risk: Column, error: Column) -> list[int]:
    """The positions of n, the risk and, if there is one, its error."""
    if (n, risk) == (None, None) and not any(table.header) and (order := _documented_order(table)):
        n, risk = order[:2]
        error = order[2] if error is None and order[2:] else error
    sizes, risks = _named(table, _N), _named(table, _RISK)
    any_bars = _named(table, f"({_RISK})?({_ERROR})|({_ERROR})({_RISK})")
    at_n = _column(table, "n", n, _named(table, "neff") or sizes, sizes)
    at_risk = _column(table, "risk", risk, risks, [at_n, *any_bars])
    found = {"n": at_n, "risk": at_risk}
    if error != "none":
        own = (
            "" if at_risk is None else re.sub(r"(?<=.)[(\[].*|mean|[\W_]", "", table.header[at_risk].lower())
        )
        bars, taken = _named(table, f"({own})?({_ERROR})|({_ERROR}){own}"), [at_n, at_risk, *risks]
        bars = [at for at in bars if at not in taken]
        if error is not None or bars or _similar(table, "error", taken):
            found["error"] = _column(table, "error", error, bars, taken)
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


def _column(
    table: Table, role: str, choice: Column, documented: list[int], taken: Sequence[int | None]
) -> int | None:
    """The user's choice; or else the one column with a documented name, if no other has a similar one."""
    if choice is None:
        return (
            documented[0]
            if len(documented) == 1 == len({*documented, *_similar(table, role, taken)})
            else None
        )
    names, typed = table.columns, str(choice).strip()
    for spelling in str, str.casefold:
        if spelling(typed) in (spelled := list(map(spelling, names))):
            return spelled.index(spelling(typed))
    if typed not in map(str, range(len(names))):
        raise Question(f"there is no column {quote(choice)}", {role: names})
    return int(typed)


def _named(table: Table, pattern: str) -> list[int]:
    """The columns whose whole name fits. Brackets hold units or settings, unless their words say more."""
    ignored = (
        rf"(?<=.)[(\[](?!.*(train|log|ln\b|thousand|million|param|[%×]|\b[km]\b|{_SIMILAR['error']})).*|[\W_]"
    )
    return [
        at for at, name in enumerate(table.header) if re.fullmatch(pattern, re.sub(ignored, "", name.lower()))
    ]


def _similar(table: Table, role: str, taken: Sequence[int | None]) -> list[int]:
    return [
        at
        for at, name in enumerate(table.header)
        if at not in taken and re.search(_SIMILAR[role], name.lower())
    ]


def starts_with_index(table: Table) -> bool:
    """Whether the first column holds row names, or counts the rows from 0 or 1."""
    if table.has_row_names:
        return True
    try:
        values = np.sort(table.numbers(0).real)
    except Refusal:
        return False
    return values[0] in (0, 1) and np.array_equal(values, values[0] + np.arange(values.size))


def _rises(cells: Iterable[str]) -> bool:
    try:
        return all(a < b for a, b in pairwise(float(cell.replace(",", ".")) for cell in cells))
    except ValueError:
        return False


def _series(
    table: Table, used: list[int], choice: str | None, exempt: Sequence[int] = ()
) -> tuple[Rows, list[str]]:
    """The rows of the chosen series, and a note on them.

    Another column marks several series if it sorts the rows into groups, and either holds a word in every
    row, or its groups share a value in the first of the `used` columns.
    """
    frame, marks = table.frame.set_axis(table.columns, axis=1), []
    for at, name in enumerate(table.columns):
        if (
            at not in (*used, *exempt)
            and frame[name].iat[0].__hash__
            and 1 < frame[name].nunique() < len(frame)
        ):
            groups, along = frame[name].unique(), frame.iloc[:, used[0]]
            pairs = frame.groupby([name, along]).ngroups
            words = all(re.search(r"[^\W\de]", str(group)) for group in groups)
            if pairs > len(groups) and (words or (pairs > along.nunique() and len(groups) <= len(frame) / 2)):
                marks.append([f"{name}={str(cell).strip()}" for cell in frame[name]])
    if choice == "all" or (choice is None and not marks):
        return np.ones(len(frame), bool), ["all series together"] * bool(marks)
    labels = np.array([", ".join(parts) for parts in zip(*marks, strict=True)], object)
    if choice not in labels:
        doubt = "the file holds several series" if choice is None else f"there is no series {quote(choice)}"
        raise Question(doubt, {"series": (*dict.fromkeys(labels), "all")})
    return labels == choice, [f"only {choice}"]


def _numbers(table: Table, at: int, rows: Rows, good: Callable[[Floats], Rows], problem: str) -> Floats:
    """A column's values in these rows. The first one that is not real, finite and `good` is refused."""
    values = table.numbers(at)
    for fine, fault in (
        (np.isfinite(values), "is missing or not finite"),
        (np.abs(values.imag) <= largest_round_off(values), "is not a real number"),
        (good(values.real), problem),
    ):
        if (rows & ~fine).any():
            raise table.fault(at, int((rows & ~fine).argmax()), fault)
    return values.real[rows] + 0.0  # the sum turns −0 into 0


def _label(table: Table, at: int) -> str:
    return quote(table.columns[at]) if table.header[at] else table.columns[at]


def _remarks(table: Table, used: list[int], notes: list[str]) -> str:
    unused = [name for at, name in enumerate(table.columns) if at not in used]
    lists = {"not used": unused, "lines skipped": table.skipped}
    return "".join(
        f"; {note}"
        for note in notes + [f"{kind}: {_listed(each, 3)}" for kind, each in lists.items() if each]
    )


def _listed(items: Sequence[Any], most: int = 30) -> str:
    return ", ".join(map(quote, items[:most])) + (f" and {len(items) - most} more" if items[most:] else "")
