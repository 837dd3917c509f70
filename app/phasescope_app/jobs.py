"""The simulations that visitors ask for: a bounded, fair queue in front of a few worker processes."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass, field, fields
from typing import Any, Literal, NamedTuple

from phasescope.settings import Number
from phasescope.simulation.campaign import SEEDS
from phasescope.simulation.storage.blocks import key_digest
from phasescope.simulation.store import Store, StoreError
from phasescope.simulation.task import Cost, Key, Record, Task
from phasescope.simulation.workers import IDLE_BYTES, Worker, WorkerLost

log = logging.getLogger(__name__)

State = Literal["queued", "running", "finished", "cancelled", "failed"]

_NICE = 19
_IDLE_SECONDS = 300.0  # then a worker gives its memory back


def _limit(label: str, help: str, default: int, low: int, high: float) -> Any:
    return field(default=default, metadata={"label": label, "help": help, "low": low, "high": high})


@dataclass(frozen=True, kw_only=True)
class Limits:
    """What one server process gives to simulations. The defaults suit two cores and a class of thirty."""

    workers: int = _limit("Workers", "Low-priority processes that run simulations.", 2, 1, 256)
    jobs: int = _limit("Jobs", "Jobs waiting or running, in all; 0 turns simulations off.", 40, 0, 1e4)
    jobs_per_visitor: int = _limit("Jobs per visitor", "Jobs waiting or running for one page.", 2, 1, 100)
    job_runs: int = _limit("Job size", "Points times seeds in one job.", 5000, 1, 1e6)
    job_seconds: int = _limit(
        "Job estimate", "Refuse a job estimated at more seconds than this.", 600, 1, 1e7
    )
    timeout: int = _limit("Time limit", "Stop a job once workers have spent this many seconds.", 1800, 1, 1e7)
    memory_mb: int = _limit("Memory", "Megabytes of memory for each worker.", 1500, 300, 1e7)
    disk_mb: int = _limit("Disk", "Megabytes of disk for the result store.", 2000, 1, 1e9)

    def __post_init__(self) -> None:
        for setting in LIMITS:
            object.__setattr__(self, setting.name, setting.check(getattr(self, setting.name)))


LIMITS = tuple(
    Number(name=limit.name, default=limit.default, whole=True, **limit.metadata) for limit in fields(Limits)
)
"""The fields of Limits as settings, for the options of a command."""


class Refused(ValueError):
    """A job was not accepted. The message is fit to show to a visitor."""


class _Stopped(Exception):
    """A job ran into a limit."""


class _Run(NamedTuple):
    digest: str
    seed: int
    task: Task
    cost: Cost


def duration(seconds: float) -> str:
    for unit, length in (("days", 86400), ("hours", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{seconds:.0f} s"


class Job:
    """One request. `done` and `total` count seeds, the stored ones included; `message` is for the visitor."""

    def __init__(
        self, queue: "JobQueue", visitor: Hashable, runs: list[_Run], total: int, notify: Callable[[], object]
    ) -> None:
        self.visitor = visitor
        self.total = total
        self.done = total - len(runs)
        self.state: State = "queued" if runs else "finished"
        self.message = ""
        self._queue = queue
        self._notify = notify
        self._waiting = deque(runs)
        self._started: dict[tuple[str, int], float] = {}
        self._spent = 0.0
        self._estimate_left = sum(run.cost.seconds for run in runs)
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
        elapsed = time.monotonic() - self._began if self._estimate_done else 0.0
        prior = 0.1 * self._estimate_left + 1e-9
        return max(0.0, self._estimate_left * (elapsed + prior) / (self._estimate_done + prior))

    def cancel(self) -> None:
        """Stop the job, and any seed of it that is running. Finished seeds stay in the store."""
        self._queue._end(self, "cancelled", "Cancelled.")

    def _tell(self) -> None:
        try:
            self._notify()
        except Exception:
            log.exception("Could not report a job's progress")


class JobQueue:
    """Runs jobs into `store`, which it holds to the disk limit. Every method is thread-safe.

    Visitors take turns seed by seed. Within a job, every point gets its first seed before any gets
    its second. A seed that several visitors want is run once.
    """

    def __init__(self, store: Store, limits: Limits | None = None) -> None:
        self.store = store
        self.limits = limits or Limits()
        store.max_bytes = min(store.max_bytes or float("inf"), self.limits.disk_mb * 1e6)
        self._changed = threading.Condition()
        self._turns: dict[Hashable, list[Job]] = {}  # whoever has waited longest comes first
        self._running: dict[tuple[str, int], Job] = {}
        self._threads: list[threading.Thread] = []
        self._closed = False
        self._saving = threading.Lock()
        self._unsaved: list[tuple[Key, int, Record]] = []

    def estimate(self, tasks: Sequence[Task], seeds: int) -> float:
        """Seconds on one core for the seeds that are not stored yet."""
        seeds = SEEDS.check(seeds)
        return sum(
            task.cost().seconds * (seeds - sum(seed < seeds for seed in self.store.seeds(task.key())))
            for task in _distinct(tasks).values()
        )

    def submit(
        self, visitor: Hashable, tasks: Sequence[Task], seeds: int, notify: Callable[[], object]
    ) -> Job:
        """Queue the missing seeds, or raise Refused. `notify` is called from any thread as the job moves.

        If nothing is missing, the job comes back finished and `notify` is never called.
        """
        seeds, distinct = SEEDS.check(seeds), _distinct(tasks)
        total = len(distinct) * seeds
        if total > self.limits.job_runs:
            raise Refused(f"This job has {total:,} runs, and this server allows {self.limits.job_runs:,}.")
        try:
            self._save()
        except StoreError as error:
            raise Refused(f"The server cannot store results: {error.reason}.") from None
        damaged = [fault for task in distinct.values() for fault in self.store.damaged(task.key())]
        runs = []
        for digest, task in distinct.items():
            stored, cost = self.store.seeds(task.key()), task.cost()
            runs += [_Run(digest, seed, task, cost) for seed in range(seeds) if seed not in stored]
        job = Job(self, visitor, sorted(runs, key=lambda run: run.seed), total, notify)
        if runs:
            for fault in damaged:
                log.warning("%s", fault)
                job.message = "Some stored results were damaged, so they are run again."
            self._check_size(runs)
            self._enqueue(job)
        return job

    def close_visitor(self, visitor: Hashable) -> None:
        """Cancel the jobs of a page that has closed, without notifying it."""
        with self._changed:
            for job in list(self._turns.get(visitor, [])):
                job._notify = lambda: None
                job.cancel()

    def shutdown(self) -> None:
        """Cancel every job, and wait for the workers to end."""
        with self._changed:
            self._closed = True
            jobs = [job for own in self._turns.values() for job in own]
            self._changed.notify_all()
        for job in jobs:
            self._end(job, "cancelled", "The server is stopping.")
        for thread in self._threads:
            thread.join()
        with suppress(StoreError):
            self._save()

    def _check_size(self, runs: list[_Run]) -> None:
        seconds = sum(run.cost.seconds for run in runs)
        if not seconds <= self.limits.job_seconds:
            allowed = duration(self.limits.job_seconds)
            raise Refused(f"This job would take about {duration(seconds)}, and this server allows {allowed}.")
        needed = (IDLE_BYTES + max(run.cost.memory_bytes for run in runs)) / 1e6
        if not needed <= self.limits.memory_mb:
            allowed = f"{self.limits.memory_mb:,} MB"
            raise Refused(
                f"This job needs about {needed:,.0f} MB of memory, and this server allows {allowed}."
            )

    def _enqueue(self, job: Job) -> None:
        with self._changed:
            if self._closed or not self.limits.jobs:
                raise Refused("This server is not running simulations.")
            if len(self._turns.get(job.visitor, [])) >= self.limits.jobs_per_visitor:
                allowed = self.limits.jobs_per_visitor
                raise Refused(f"Each page may have {allowed} of its jobs under way. Wait, or cancel one.")
            if sum(map(len, self._turns.values())) >= self.limits.jobs:
                raise Refused("The server's queue is full. Try again in a few minutes.")
            self._turns.setdefault(job.visitor, []).append(job)
            while len(self._threads) < self.limits.workers:
                self._threads.append(threading.Thread(target=self._work, name="phasescope-jobs", daemon=True))
                self._threads[-1].start()
            self._changed.notify_all()

    def _end(self, job: Job, state: State, message: str) -> None:
        with self._changed:
            if not job.active:
                return
            if state != "finished" and job.done:
                message += f" Finished seeds are kept ({job.done} of {job.total})."
            job.message, job.state = message, state
            job._waiting.clear()
            self._turns[job.visitor].remove(job)
            if not self._turns[job.visitor]:
                del self._turns[job.visitor]
        job._tell()

    def _take(self) -> tuple[Job, _Run] | None:
        """The next seed of the visitor who holds the fewest workers and has waited longest."""
        busy = [job.visitor for job in self._running.values()]
        for visitor in sorted(self._turns, key=busy.count):
            for job in self._turns[visitor]:
                for position, run in enumerate(job._waiting):
                    if run[:2] not in self._running:
                        del job._waiting[position]
                        self._turns[visitor] = self._turns.pop(visitor)
                        self._running[run[:2]] = job
                        job._started[run[:2]] = time.monotonic()
                        job.state, job._began = "running", job._began or time.monotonic()
                        return job, run
        return None

    def _work(self) -> None:
        worker = Worker(nice=_NICE)
        while not self._closed:
            with self._changed:
                taken = self._changed.wait_for(lambda: self._closed or self._take(), _IDLE_SECONDS)
            if isinstance(taken, tuple):
                self._serve(worker, *taken)
            if not isinstance(taken, tuple) or worker.memory() > 0.75e6 * self.limits.memory_mb:
                worker.stop()
        worker.stop()

    def _serve(self, worker: Worker, job: Job, run: _Run) -> None:
        if not job._spent:
            job._tell()  # it has left the queue
        failure = self._attempt(worker, job, run)
        if failure:
            self._end(job, "failed", failure)
        with self._changed:
            del self._running[run[:2]]
            job._spent += time.monotonic() - job._started.pop(run[:2])
            if job.active:
                job.done += 1
                job._estimate_left -= run.cost.seconds
                job._estimate_done += run.cost.seconds
            self._changed.notify_all()
        if job.done == job.total:
            self._end(job, "finished", job.message)
        elif job.active:
            job._tell()

    def _attempt(self, worker: Worker, job: Job, run: _Run) -> str:
        """Run and store one seed. Returns what to tell the visitor if that failed."""
        try:
            self._check(worker, job)
            key = run.task.key()
            if run.seed not in self.store.seeds(key):
                records = worker.run(run.task, [run.seed], lambda: self._check(worker, job))
                self._save((key, run.seed, records[run.seed]))
        except CancelledError:
            return "Cancelled."
        except _Stopped as stop:
            log.warning("%s", stop)
            return str(stop)
        except WorkerLost as error:
            log.warning("A job failed: %s", error)
            return "The simulation's process was killed, perhaps for lack of memory. Start it again to go on."
        except StoreError as error:
            log.error("A job failed: %s", error)
            return f"The server cannot store results: {error.reason}."
        except Exception:
            log.exception("A simulation failed")
            return "The simulation failed. The server's log has the details."
        return ""

    def _check(self, worker: Worker, job: Job) -> None:
        with self._changed:
            if not job.active:
                raise CancelledError
            spent = job._spent + sum(time.monotonic() - start for start in job._started.values())
        if spent > self.limits.timeout:
            raise _Stopped(f"Stopped at this server's time limit of {duration(self.limits.timeout)}.")
        if worker.memory() > self.limits.memory_mb * 1e6:
            raise _Stopped(f"Stopped at this server's memory limit of {self.limits.memory_mb:,} MB.")

    def _save(self, *finished: tuple[Key, int, Record]) -> None:
        """Store finished seeds. Any that the store refuses are held, and offered again by the next call."""
        if finished or self._unsaved:
            with self._saving:
                self._unsaved += finished
                while self._unsaved:
                    self.store.save(*self._unsaved[-1])
                    self._unsaved.pop()


def _distinct(tasks: Sequence[Task]) -> dict[str, Task]:
    return {key_digest(task.key()): task for task in tasks}
