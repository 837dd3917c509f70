"""How numbers are written in a cell, and what else a cell may be meant as."""

import re

GROUPED = r"[1-9]\d{0,2}(?:[%s'’ \xa0\u202f]\d{3})+"  # a whole number with thousands marks

_REAL = rf"[+−-]?(?:(?:{GROUPED % '.,'}|\d+)(?:[.,]\d+|\.)?|[.,]\d+)(?:e[+−-]?\d+)?"

NUMBER = re.compile(rf"{_REAL}|\(?{_REAL}[+-][\d.e+-]+[ij]\)?", re.I)

MISSING = re.compile(r"nan|#?n/?a|null|none|[-–]|", re.I)

# A cell such as 1.2.3, "about 3.5" or #DIV/0!, which must be reported and not taken for a header.
MEANT_AS_NUMBER = re.compile(
    r"\W{0,2}\d[\W\de]*\w?|(\w+[ (])?\d+[.,]\d+( \w+|\))?|#\S+[!?]|#n/a|-?inf|n/?an?|", re.I
)


def decimal_marks(text: str) -> str:
    """Those of "." and "," that stand somewhere where a thousands mark could not."""
    pattern = r"(?m)^(?! *{0}([.,]\d+)? *$)[^\n{1}]*[{1}]\d"
    return "".join(
        mark for mark in ".," if mark in text and re.search(pattern.format(GROUPED % mark, mark), text)
    )
