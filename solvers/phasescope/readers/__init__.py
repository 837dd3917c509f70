"""Users' own files. Where a file could mean two things, the readers ask. docs/files.md has the formats."""

from phasescope.readers.columns import Question
from phasescope.readers.loading import read_table
from phasescope.readers.points import Points, read_points
from phasescope.readers.spectrum import read_spectrum, read_target
from phasescope.readers.table import MAX_BYTES, Table

__all__ = [
    "MAX_BYTES",
    "Points",
    "Question",
    "Table",
    "read_points",
    "read_spectrum",
    "read_table",
    "read_target",
]
