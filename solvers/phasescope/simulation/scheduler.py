"""The one scheduler behind campaigns and the dashboard's jobs: it decides which seeds run next."""

import threading
from collections import Counter, deque
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from itertools import product
from typing import Protocol

from phasescope.simulation.executors.batch import Batch, Executor, Outcome
from phasescope.simulation.task import Key, Record


class Job(Protocol):
    """Batches to run, and what becomes of their outcomes. The scheduler calls it from one thread."""

    owner: Hashable
    background: bool  # it runs only while no other job has a batch waiting
    waiting: deque[Batch]

    def begin(self, batch: Batch) -> Sequence[int]:
        """A batch is due. Returns those of its seeds that still have to run."""

    def accept(self, batch: Batch, records: dict[int, Record]) -> None: ...

    def fail(self, batch: Batch, error: Exception) -> None: ...


class Scheduler[AnyJob: Job]:
    """Owners take turns batch by batch, and a seed never runs twice at the same time.

    One thread calls `step`; any thread may add and remove jobs. `lock` guards `jobs` and `running`.
    """

    def __init__(self, executor: Executor) -> None:
        self.executor = executor
        self.lock = threading.Condition()
        self.jobs: list[AnyJob] = []
        self.running: dict[Batch, AnyJob] = {}
        self._turns: list[Hashable] = []  # the owner who has waited longest comes first
        self._held: Counter[Hashable] = Counter()  # running batches, by owner
        self._claimed: set[tuple[str, int]] = set()  # seeds that are running, or not yet saved
        self._abandoned: list[Batch] = []

    def add(self, job: AnyJob) -> None:
        with self.lock:
            self.jobs.append(job)
            if job.owner not in self._turns:
                self._turns.append(job.owner)
            self.lock.notify_all()

    def remove(self, job: AnyJob) -> None:
        """Drop a job. The next step stops its running batches."""
        with self.lock:
            self.jobs.remove(job)
            job.waiting.clear()
            self._abandoned += [batch for batch, holder in self.running.items() if holder is job]
            if all(other.owner != job.owner for other in self.jobs):
                self._turns.remove(job.owner)

    def has_work(self) -> bool:
        with self.lock:
            return bool(self.running) or any(job.waiting for job in self.jobs)

    def step(self) -> None:
        """Start what there is room for, wait a moment, and hand finished batches to their jobs."""
        self._start_batches()
        ended = [(self._settle(batch, outcome), batch, outcome) for batch, outcome in self.executor.collect()]
        if ended:
            self._start_batches()  # before the saves, so that no worker waits for the disk
        for job, batch, outcome in ended:
            try:
                if not isinstance(outcome, Exception):
                    job.accept(batch, outcome)
            finally:
                self._claimed.difference_update(_names(batch))

    def _settle(self, batch: Batch, outcome: Outcome) -> AnyJob:
        with self.lock:
            job = self._release(batch)
            rest = [] if isinstance(outcome, Exception) else batch.seeds[len(outcome) :]
            if rest and job in self.jobs:
                job.waiting.appendleft(replace(batch, seeds=rest))
        if isinstance(outcome, Exception):
            job.fail(batch, outcome)
        return job

    def _release(self, batch: Batch) -> AnyJob:
        job = self.running.pop(batch)
        self._held -= Counter([job.owner])
        return job

    def _start_batches(self) -> None:
        while True:
            with self.lock:
                while self._abandoned:
                    if (batch := self._abandoned.pop()) in self.running:
                        self._release(batch)
                        self._claimed.difference_update(_names(batch))
                        self.executor.stop(batch)
                if not self.executor.has_room() or not (due := self._next()):
                    return
                job, batch = due
                if not (seeds := job.begin(batch)):
                    continue
                batch = replace(batch, seeds=seeds)
                self.running[batch] = job
                self._held[job.owner] += 1
                self._claimed.update(_names(batch))
            try:
                self.executor.start(batch)
            except Exception as error:  # the task cannot be pickled, or no process can be started
                self._claimed.difference_update(_names(batch))
                self._settle(batch, error)

    def _next(self) -> tuple[AnyJob, Batch] | None:
        """The next batch of the owner who holds the fewest workers and has waited longest."""
        for background, owner in product((False, True), sorted(self._turns, key=self._held.__getitem__)):
            for job in (job for job in self.jobs if job.owner == owner and job.background == background):
                for position, batch in enumerate(job.waiting):
                    if self._claimed.isdisjoint(_names(batch)):
                        del job.waiting[position]
                        self._turns.remove(owner)
                        self._turns.append(owner)
                        return job, batch
        return None


def _names(batch: Batch) -> Iterable[tuple[str, int]]:
    return ((batch.digest, seed) for seed in batch.seeds)


class Writable(Protocol):
    def save_many(self, key: Key, records: dict[int, Record]) -> None: ...


class Saver:
    """Saves results, and holds on to those that the store refuses until it takes them again."""

    def __init__(self, store: Writable) -> None:
        self._store = store
        self._lock = threading.Lock()
        self._unsaved: list[tuple[Key, dict[int, Record]]] = []

    @property
    def unsaved(self) -> int:
        """The number of seeds that are held."""
        return sum(len(records) for _, records in self._unsaved)

    def save(self, *finished: tuple[Key, dict[int, Record]]) -> None:
        """Store these results and the held ones, or raise StoreError."""
        with self._lock:
            self._unsaved += finished
            while self._unsaved:
                self._store.save_many(*self._unsaved[-1])
                self._unsaved.pop()
