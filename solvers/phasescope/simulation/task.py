"""What the store, the campaigns and the job queue need to know about a simulation."""

from dataclasses import dataclass
from typing import Any, Protocol

from numpy.typing import NDArray

Key = dict[str, Any]
Layout = dict[str, tuple[int, ...]]
"""The shape of each array in a record."""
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
