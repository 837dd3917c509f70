"""What the store, the campaigns and the job queue need to know about a simulation."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Protocol

from numpy.typing import NDArray

Key = dict[str, Any]
Layout = dict[str, tuple[int | None, ...]]
"""The shape of each array in a record. None is a length that may vary, but is the same in all of them."""
Record = dict[str, NDArray[Any]]
"""One seed's result: named numeric arrays, with scalars as arrays of no dimension."""


@dataclass(frozen=True)
class Cost:
    """An estimate for one seed on one core."""

    seconds: float
    memory_bytes: float


class Task(Protocol):
    """One experiment, to be repeated over seeds 0, 1, 2, … It can be sent to another process."""

    def key(self) -> Key:
        """Everything but the seed that determines the result, as flat JSON values.

        It holds "kind", the name of the experiment, and "recipe", a number that rises whenever
        the same settings and seed would give another result.
        """

    def cost(self) -> Cost: ...

    def run(self, seed: int) -> Record:
        """Run one seed. The result depends on the key and the seed alone."""


Watcher = Callable[[float, Callable[[], Record]], object]
watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)
"""Whoever runs a task may set this, to be given its previews."""


def preview(fraction: float, record: Callable[[], Record]) -> None:
    """Called by a long seed as it goes: how far it has come, and how to build its record so far."""
    if watch := watcher.get():
        watch(fraction, record)
