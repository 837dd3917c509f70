"""Which column means what. Where that is in doubt, the user is asked."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phasescope.numerics.round_off import largest_round_off
from phasescope.readers.table import Table
from phasescope.settings import Floats, Refusal, quote

Column = str | int | None

Rows = NDArray[np.bool_]


# The names that docs/files.md lists, in lower case and without units, spaces or punctuation.
INDEX = "index|idx|id|i|k|rank|no|row|mode|component|unnamed0"

VALUE = "(eigen|singular|target)?(value|val)s?|eigs?|eigvals|spectrum|s"

SAMPLES = "n|(n|num|numberof)?(train|training)?(samples|examples)|ntrain|(sample|train|dataset)size"

RISK = "(mean)?((excess|test|val|validation)?(risk|loss|mse)|(test|generali[sz]ation)error)(mean)?"

ERROR = "y?err|error(bars?)?|std|sd|sem?|(std|standard)(err|error|dev|deviation)|stdev|uncertainty"

REPEAT = "seed|trial|rep|repeat|fold|phase"  # rows that differ in these belong to one series

# A column with one of these in its name could be meant as well, so the reader asks.
_SIMILAR = {
    "column": "eig|val|singular|spectr|lambda",
    "n": "sample|example|token",
    "risk": "risk|loss|mse|test|val|train.?err",
    "error": r"err|std|dev|sigma|uncert|±|(\b|_)(sd|sem?|ci\d*|var|variance)(\b|_)",
}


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


def chosen_column(
    table: Table, role: str, choice: Column, documented: list[int], taken: Sequence[int | None]
) -> int | None:
    """The user's choice; or else the one column with a documented name, if no other has a similar one."""
    if choice is None:
        return (
            documented[0]
            if len(documented) == 1 == len({*documented, *similar(table, role, taken)})
            else None
        )
    names, typed = table.columns, str(choice).strip()
    for spelling in str, str.casefold:
        if spelling(typed) in (spelled := list(map(spelling, names))):
            return spelled.index(spelling(typed))
    if typed not in map(str, range(len(names))):
        raise Question(f"there is no column {quote(choice)}", {role: names})
    return int(typed)


def named(table: Table, pattern: str) -> list[int]:
    """The columns whose whole name fits. Brackets hold units or settings, unless their words say more."""
    ignored = (
        rf"(?<=.)[(\[](?!.*(train|log|ln\b|thousand|million|param|[%×]|\b[km]\b|{_SIMILAR['error']})).*|[\W_]"
    )
    return [
        at for at, name in enumerate(table.header) if re.fullmatch(pattern, re.sub(ignored, "", name.lower()))
    ]


def similar(table: Table, role: str, taken: Sequence[int | None]) -> list[int]:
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


def chosen_series(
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


def checked_numbers(
    table: Table, at: int, rows: Rows, good: Callable[[Floats], Rows], problem: str
) -> Floats:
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


def column_label(table: Table, at: int) -> str:
    return quote(table.columns[at]) if table.header[at] else table.columns[at]


def remarks(table: Table, used: list[int], notes: list[str]) -> str:
    unused = [name for at, name in enumerate(table.columns) if at not in used]
    lists = {"not used": unused, "lines skipped": table.skipped}
    return "".join(
        f"; {note}"
        for note in notes + [f"{kind}: {_listed(each, 3)}" for kind, each in lists.items() if each]
    )


def _listed(items: Sequence[Any], most: int = 30) -> str:
    return ", ".join(map(quote, items[:most])) + (f" and {len(items) - most} more" if items[most:] else "")
