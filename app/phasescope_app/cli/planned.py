"""What `simulate` needs to know about a task, whichever paper it belongs to."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from phasescope.grids import Block
from phasescope.simulation.task import Record, Task

MAX_TASKS = 100_000


class Planned(NamedTuple):
    """A task, the function that makes `rows` of its records, and the number of `seeds` that it usually needs.

    `doubts` names the columns that count doubtful seeds, and says what is wrong with those.
    """

    task: Task
    rows: Callable[[list[Record]], Block]
    doubts: Mapping[str, str]
    seeds: int
