"""Columns of numbers from text as people save it. Where two readings are possible, it refuses."""

import re

from phasescope.tables import delimited, pasted
from phasescope.tables.table import MAX_CELLS, MAX_VALUES, TOO_MANY, Table

__all__ = ["MAX_VALUES", "TOO_MANY", "Table", "parse"]

_PLAIN = {"\r\n": "\n", "\r": "\n", "−": "-", "–": "-", "\xa0": " ", "\u202f": " ", "’": "'", "．": "."}
# Neither a spreadsheet's #DIV/0! nor a label such as "run #1" is a comment.
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]{3,6}[!?]|(?<=[a-zA-Z] #)\d).*")
_DECORATION = re.compile(r"(?m)^(?:(?:%|//|```).*|[-=|:+ ]{3,}+$)")


def parse(text: str, *, single: bool) -> Table:
    """`single` says that one column is enough, so that "0,5" on each line may be a number."""
    if "\0" in text:
        raise ValueError("the file is not text; save it as CSV or .npy")
    for typed, plain in _PLAIN.items():
        if typed[0] in text:
            text = text.replace(typed, plain)
    if (
        text.count("\n") > 3 * MAX_VALUES
        or sum(text.count(mark) for mark in "\t;|,#" if mark in text) > MAX_CELLS
    ):
        raise ValueError(TOO_MANY)
    bare = _COMMENT.sub("", text) if "#" in text else text
    if any(mark in text for mark in "%/`") or "---" in text[:10_000] or "===" in text[:10_000]:
        bare = _DECORATION.sub("", bare)
    bare = bare.rstrip("\x1a \n")
    return pasted.read(bare) or delimited.read(bare, text, single=single)
