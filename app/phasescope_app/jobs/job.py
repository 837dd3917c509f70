"""One request for simulations: its batches, its progress, and what the visitor is told about it."""

import logging
import time
from collections import deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import count
from typing import Any, Literal

from phasescope.settings import Refusal
from phasescope.simulation.campaign import SEEDS
from phasescope.simulation.executors.batch import Batch, Preview, WorkerLost, batch_size
from phasescope.simulation.executors.workers import OverMemory
from phasescope.simulation.scheduler import Saver, Scheduler
from phasescope.simulation.storage.blocks import key_digest
from phasescope.simulation.store import Store, StoreError
from phasescope.simulation.task import Record, Task
from phasescope_app.jobs.limits import Limits, duration
from phasescope_app.jobs.private import PrivateStore

log = logging.getLogger(__name__)

State = Literal["queued", "running", "finished", "cancelled", "failed"]

Wanted = dict[str, tuple[Task, int]]
"""Tasks by their digests, each with its number of seeds."""

_ids = count(1)


def wanted_runs(tasks: Sequence[Any], seeds: int | str) -> Wanted:
    """`seeds` is a number, or a word such as "auto" that each task's `seeds` method turns into one."""
    return {
        key_digest(task.key()): (task, SEEDS.check(task.seeds(seeds) if isinstance(seeds, str) else seeds))
        for task in tasks
    }


class Job:
    """`done` and `total` count seeds, the stored ones included. `message` is for the visitor.

    `notify` is called from any thread when the job has moved. `show` is given each preview with its
    key's digest, and None once that preview is over.
    """

    background = False

    def __init__(
        self,
        owner: Hashable,
        wanted: Wanted,
        notify: Callable[[], object],
        *,
        store: Store | PrivateStore,
        saver: Saver,
        scheduler: Scheduler[Job],
        limits: Limits,
    ) -> None:
        self.id = next(_ids)
        self.owner = owner
        self.store = store
        self.runs = {digest: seeds for digest, (_, seeds) in wanted.items()}
        self.label = ""
        self.message = ""
        self.show: Callable[[str, Record | None], object] = lambda digest, record: None
        self._under_way: dict[str, float] = {}  # the previews' fractions, by digest
        self.spent = 0.0  # workers' seconds
        self._notify, self._saver, self._scheduler, self._limits = notify, saver, scheduler, limits
        batches = (batch for digest in wanted for batch in _batches(digest, *wanted[digest], store))
        self.waiting = deque(sorted(batches, key=lambda batch: batch.seeds[0]))
        self.costs = {batch.digest: batch.task.cost() for batch in self.waiting}
        self.estimate = sum(self.costs[batch.digest].seconds * len(batch.seeds) for batch in self.waiting)
        self.total = sum(self.runs.values())
        self.done = self.total - sum(len(batch.seeds) for batch in self.waiting)
        self.state: State = "queued" if self.waiting else "finished"
        self._estimate_done = 0.0
        self._began = 0.0

    def __repr__(self) -> str:
        return f"Job({self.state}, {self.done} of {self.total} seeds)"

    @property
    def active(self) -> bool:
        return self.state in ("queued", "running")

    @property
    def remaining(self) -> float:
        """Seconds to go: the estimate, corrected more and more by the pace so far."""
        if not self.active:
            return 0.0
        begun = sum(share * self.costs[digest].seconds for digest, share in self._under_way.items())
        done = self._estimate_done + begun
        left = max(0.0, self.estimate - done)
        elapsed = time.monotonic() - self._began if done else 0.0
        prior = 0.1 * left + 1e-9
        return left * (elapsed + prior) / (done + prior)

    @property
    def fraction(self) -> float:
        return (self.done + sum(self._under_way.values())) / max(self.total, 1)

    def check_time(self) -> None:
        if self.spent > self._limits.timeout:
            self.end("failed", f"Stopped at this server's time limit of {duration(self._limits.timeout)}.")

    def cancel(self, reason: str = "Cancelled.") -> None:
        """Stop the job, and any seed of it that is running. Finished seeds stay in the store."""
        self.end("cancelled", reason)

    def end(self, state: State, message: str) -> None:
        with self._scheduler.lock:
            if not self.active:
                return
            if state != "finished" and self.done:
                message += f" Finished seeds are kept ({self.done} of {self.total})."
            self.message, self.state = message, state
            self._scheduler.remove(self)
            self._drop_previews(*self._under_way)
        self._tell()

    def begin(self, batch: Batch) -> Sequence[int]:
        if self.state == "queued":
            self.state, self._began = "running", time.monotonic()
            self._tell()
        stored = self.store.seeds(batch.task.key())  # another job or process may have run them meanwhile
        missing = [seed for seed in batch.seeds if seed not in stored]
        self._advance(batch, len(batch.seeds) - len(missing))
        return missing

    def preview(self, batch: Batch, preview: Preview) -> None:
        with self._scheduler.lock:
            if not self.active:
                return
            self._under_way = self._under_way | {batch.digest: preview.fraction}
            self.show(batch.digest, preview.record)
        self._tell()

    def _drop_previews(self, *digests: str) -> None:
        with self._scheduler.lock:
            self._under_way = {each: share for each, share in self._under_way.items() if each not in digests}
            for digest in digests:
                self.show(digest, None)

    def accept(self, batch: Batch, records: dict[int, Record]) -> None:
        try:
            self._saver.save((batch.task.key(), records))
        except Exception as error:
            self.fail(batch, error)
        else:
            self._drop_previews(batch.digest)
            self._advance(batch, len(records))

    def fail(self, batch: Batch, error: Exception) -> None:
        match error:
            case OverMemory():
                message = f"Stopped at this server's memory limit of {self._limits.memory_mb:,} MB."
            case WorkerLost():
                message = "The simulation's process was killed, perhaps for lack of memory. Start it again."
            case Refusal():
                message = str(error)
            case StoreError():
                message = f"The server cannot store results: {error.reason}."
            case _:
                log.error("A simulation failed", exc_info=error)
                return self.end("failed", "The simulation failed. The server's log has the details.")
        log.warning("A job failed: %s", error)
        self.end("failed", message)

    def _advance(self, batch: Batch, seeds: int) -> None:
        if not seeds or not self.active:
            return
        self.done += seeds
        self._estimate_done += seeds * self.costs[batch.digest].seconds
        if self.done == self.total:
            self.end("finished", self.message)
        else:
            self._tell()

    def _tell(self) -> None:
        try:
            self._notify()
        except Exception:
            log.exception("Could not report a job's progress")


def _batches(digest: str, task: Task, seeds: int, store: Store | PrivateStore) -> Iterator[Batch]:
    """The missing seeds, in batches of 1, 1, 2, 4, …, so that the whole curve appears early."""
    stored, largest = store.seeds(task.key()), batch_size(task.cost().seconds)
    missing, start = [seed for seed in range(seeds) if seed not in stored], 0
    while start < len(missing):
        size = min(max(start, 1), largest)
        yield Batch(digest, task, missing[start : start + size])
        start += size
