"""Delimited text: finding its separator, its header and its first row, so that pandas can read it."""

import csv
import io
import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from phasescope.readers.cells import MEANT_AS_NUMBER, NUMBER
from phasescope.readers.table import MAX_CELLS, MAX_COLUMNS, TOO_MANY, Table, from_frame
from phasescope.settings import Refusal, quote

_COLOUR = r"(?i:[\da-f]{6,8}|(?=\d*[a-f])[\da-f]{3})[,;\t ]"

# Comments, but not #DIV/0! or the colour #aa33cc; Markdown's rules and fences; Excel's hint at the separator.
_COMMENT = re.compile(rf'\s*(#(?!N/A|[A-Z/0]+[!?]|{_COLOUR})|%|//|```|[-=|:+ ]{{3,}}$|"?sep=)')

# A row of units such as "-,(a.u.)"; an array as NumPy, R or pandas prints it; a spreadsheet's last row.
_UNITS = re.compile(r"[\s,;-]*([(\[][^()\[\]\d]*[)\]][\s,;-]*)+$|-([,;\t]-)+$")

_PRINTOUT = re.compile(r"\[\s*-?\d+\.|^\s*\[\d+,|^\s*\[\d+\] +-?\d|^(Name: .*)?dtype: ")

_SUMMARY = re.compile(r'[\s"|,;]*(grand )?(total|sum|mean|average)\b', re.I)


def from_text(text: str) -> Table:
    """Delimited text. Its first lines tell the separator and where the rows start, and pandas reads those."""
    text = re.sub(r"(?<=\d)[ \t]+# [^,;\t\n]*(?=\n|$)", "", text) if " # " in text else text
    every = np.array(["", *text.splitlines()], object)  # indexed by the line's number
    # A file can have a million lines, so those that start with a digit are not examined one by one.
    others = np.flatnonzero(~np.strings.isdigit(every.astype("U1"))).tolist()
    worded = [at for at in others if every[at].strip(" \t,;|\xa0\x1a")]
    comments = [at for at in worded if _COMMENT.match(every[at]) or _UNITS.match(every[at])]
    filled = np.delete(np.arange(every.size), list({*others} - {*worded}))
    lines = np.setdiff1d(filled, comments, assume_unique=True)
    if lines.size > 1 and _SUMMARY.match(every[lines[-1]]) and not _SUMMARY.match(every[lines[-2]]):
        lines = lines[:-1]
    sample = [every[at][:4000] for at in lines[:200]]
    for at, line in zip(lines, sample, strict=False):
        if _PRINTOUT.search(line):
            raise Refusal(f"line {at}: {quote(line)} is a console's printout; save the values as CSV or .npy")
    separator = max("\t;|, ", key=lambda mark: sum(_share_of_numbers(_split(line, mark)) for line in sample))
    start = _first_row([_split(line, separator) for line in sample], separator)
    if start is None:
        example = f"; line {lines[0]} is {quote(sample[0])}" if sample else ""
        raise Refusal(f"the file holds no column of numbers{example}")
    # NumPy writes its header as a comment.
    above = lines[start - 1] if start else max((at for at in filled[:200] if at < lines[0]), default=0)
    if separator == "\t" and _commas_separate(sample[start:], every[above], lines[start]):
        separator = ","
    rows, lines = every[lines[start:]].tolist(), lines[start:]
    width = Counter(len(_split(row[:100_000], separator)) for row in rows[:200]).most_common(1)[0][0]
    header = _header(every[above][:100_000], rows[0], width, separator)
    index = pd.Index(lines, name="line")
    skipped = tuple(
        every[at] for at in np.setdiff1d(filled, index, assume_unique=True) if not header or at != above
    )
    if len(rows) == 1 and not header:  # a lone row may be far too wide for a frame
        cells = _split(rows[0], separator)
        value_first = MEANT_AS_NUMBER.fullmatch(cells[0]) or NUMBER.fullmatch(cells[0])
        name = "" if value_first and not _has_row_name(rows[0], len(cells)) else cells.pop(0)
        return replace(from_frame(pd.DataFrame({name: cells}, dtype=object)), skipped=skipped)
    width = max(len(header), width)
    if width > MAX_COLUMNS or width * len(rows) > MAX_CELLS:
        raise Refusal(TOO_MANY)
    for at, row in zip(lines, rows, strict=True) if separator in text else ():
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
    return sum(bool(NUMBER.fullmatch(cell)) for cell in cells) / max(1, sum(map(bool, cells)))


def _first_row(rows: list[list[str]], separator: str) -> int | None:
    """The first row with numbers where most have them. A faulty one above it counts, to be reported."""
    places = [frozenset(at for at, cell in enumerate(cells) if NUMBER.fullmatch(cell)) for cells in rows]
    if not any(places):
        return None
    usual = Counter(filter(None, reversed(places))).most_common(1)[0][0]  # a tie goes to the last row
    start = next(at for at, own in enumerate(places) if own >= usual)
    while start:
        cells = rows[start - 1]
        fits = separator != " " or len(cells) == len(rows[start])
        filled = [cell for at, cell in enumerate(cells) if at in usual and fits and (cell or not cells[1:])]
        if not any(map(MEANT_AS_NUMBER.fullmatch, [*filled, " ".join(cells)])):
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
