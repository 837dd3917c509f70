"""A batch of seeds, what an executor must do with it, and the executor that runs it in this process."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from typing import Protocol

from threadpoolctl import ThreadpoolController

from phasescope.simulation.storage.blocks import as_record
from phasescope.simulation.task import Record, Task

BATCH_SECONDS = 0.25
"""Cheap seeds are run, sent and saved together for this long."""
POLL_SECONDS = 0.05


@dataclass(frozen=True, eq=False)
class Batch:
    digest: str
    task: Task
    seeds: Sequence[int]


Outcome = dict[int, Record] | Exception
"""The records of a batch's first seeds, or the reason why there are none."""


@dataclass(frozen=True)
class Preview:
    """The record of a seed that is still running, and the share of its work that is done."""

    fraction: float
    record: Record


class Executor(Protocol):
    def has_room(self) -> bool: ...

    def start(self, batch: Batch) -> None: ...

    def collect(self) -> list[tuple[Batch, Outcome]]:
        """The batches that have ended. It waits a moment if there are none."""

    def stop(self, batch: Batch) -> None:
        """Give up a batch that has started. It will not be collected."""

    def close(self) -> None: ...


class WorkerLost(RuntimeError):
    """A worker process ended in the middle of a seed."""


class InProcess:
    """Runs a batch when it is collected."""

    def __init__(self) -> None:
        self._batch: Batch | None = None

    def has_room(self) -> bool:
        return self._batch is None

    def start(self, batch: Batch) -> None:
        self._batch = batch

    def collect(self) -> list[tuple[Batch, Outcome]]:
        batch, self._batch = self._batch, None
        if batch is None:
            return []
        try:
            return [(batch, run_batch(batch.task, batch.seeds))]
        except Exception as error:
            return [(batch, error)]

    def stop(self, batch: Batch) -> None:
        self.close()

    def close(self) -> None:
        self._batch = None


def batch_size(seconds_per_seed: float) -> int:
    return max(1, int(BATCH_SECONDS / max(seconds_per_seed, BATCH_SECONDS / 1000)))


def run_batch(task: Task, seeds: Sequence[int]) -> dict[int, Record]:
    """Run the first seed, and further ones while time lasts. The caller asks again for the rest."""
    with _one_thread():
        deadline = time.monotonic() + 2 * BATCH_SECONDS
        records = {seeds[0]: as_record(task.run(seeds[0]))}
        with suppress(Exception):  # a seed that fails here is asked for again, comes first, and is reported
            for seed in seeds[1:]:
                if time.monotonic() > deadline:
                    break
                records[seed] = as_record(task.run(seed))
    return records


@cache
def thread_pools() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (SciPy has its own BLAS, which must be loaded to be limited)

    return ThreadpoolController()


class _OneThread:
    """Holds BLAS to one thread while any batch runs. With more, its sums would be rounded differently."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self._users:
                self._limit = thread_pools().limit(limits=1)
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._limit.restore_original_limits()


_one_thread = _OneThread()
