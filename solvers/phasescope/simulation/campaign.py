"""Run many seeds of many tasks: only those not yet stored, each saved as it finishes."""

import multiprocessing
import os
import warnings
from collections import deque
from collections.abc import Callable, Hashable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import psutil

from phasescope.settings import Number
from phasescope.simulation.executors.batch import Batch, Executor, InProcess, WorkerLost, batch_size
from phasescope.simulation.executors.cluster import Cluster, ClusterWarning
from phasescope.simulation.executors.workers import IDLE_BYTES, Workers
from phasescope.simulation.scheduler import Saver, Scheduler
from phasescope.simulation.storage import archive
from phasescope.simulation.storage.blocks import key_digest
from phasescope.simulation.store import Store, StoreError, StoreWarning
from phasescope.simulation.task import Key, Record, Task

__all__ = ["SEEDS", "WORKERS", "ClusterWarning", "WorkerLost", "run_campaign", "write_archive"]

SEEDS = Number(
    name="seeds",
    label="Seeds",
    help="Independent runs at each point.",
    default=8,
    low=1,
    high=1e6,
    whole=True,
)
WORKERS = Number(
    name="workers",
    label="Workers",
    help="The most processes to use. The default is one for each core, as far as memory allows.",
    default=None,
    low=1,
    high=1024,
    whole=True,
)

Wanted = Sequence[tuple[Task, int]]
"""Tasks, each with its number of seeds."""
Progress = Callable[[int, int], object]

_ATTEMPTS = 3
_START_SECONDS = 2.0  # to start a worker and load its compiled kernels


def run_campaign(
    tasks: Sequence[Task],
    seeds: int,
    *,
    store: Store | None = None,
    workers: int | None = None,
    scheduler: Any = None,
    progress: Progress | None = None,
) -> list[list[Record]]:
    """Run seeds 0 … seeds − 1 of each task, but for those already stored, and store each as it finishes.

    The results do not depend on where they were run. A task that fails does not stop the others: its error
    is raised once they are stored. If the store cannot be written, a StoreWarning says so and the results
    are still returned.

    Parameters
    ----------
    tasks : sequence of Task
        Objects with `key()`, `cost()` and `run(seed)`.
    seeds : int
        The number of seeds of each task.
    store : Store, optional
        Where results are found and saved. The default is the user's cache folder.
    workers : int, optional
        The most local processes to use. The default is one for each core, as far as memory allows.
    scheduler : str or distributed.Client, optional
        A Dask cluster to use instead. While it has no workers, a ClusterWarning says so.
    progress : callable, optional
        Called as `progress(done, total)`, which count seeds, the stored ones included.

    Returns
    -------
    list of lists of records
        For each task, the named arrays of each seed.

    Examples
    --------
    >>> from phasescope.simulation.deep import QuadraticTask
    >>> task = QuadraticTask(samples=[20], d=5, teacher_width=5, student_width=5, epochs=1)
    >>> [records] = run_campaign([task], seeds=2)
    >>> len(records), records[0]["ridge"].shape
    (2, (1,))
    """
    seeds = SEEDS.check(seeds)
    return _run([(task, seeds) for task in tasks], store or Store(), workers, scheduler, progress)


def write_archive(
    plan: Wanted,
    path: str | os.PathLike[str],
    *,
    workers: int | None = None,
    progress: Progress | None = None,
    work_folder: str | os.PathLike[str] | None = None,
) -> None:
    """Run a plan of (task, seeds), in order and ignoring the shipped results, and write it as an archive.

    Finished seeds wait in `work_folder`, so that an interrupted or extended plan resumes. The default,
    "work" in the cache folder, is emptied of them once the archive is written.
    """
    plan = [(task, SEEDS.check(seeds)) for task, seeds in plan]
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    archive.check_replaceable(path)
    work = Store(work_folder or Store().folder / "work" / Path(path).stem, archives=())
    merged: dict[str, tuple[Key, dict[int, Record]]] = {}
    for (task, _), records in zip(plan, _run(plan, work, workers, None, progress), strict=True):
        key = task.key()
        merged.setdefault(key_digest(key), (key, {}))[1].update(enumerate(records))
    archive.write(path, merged.values())
    if work_folder is None:
        work.clear()


def _run(
    plan: Wanted, store: Store, workers: int | None, scheduler: Any, progress: Progress | None
) -> list[list[Record]]:
    workers = _cores() if workers is None else WORKERS.check(workers)
    campaign = _Campaign(plan, store, progress)
    if campaign.waiting:
        with closing(_executor(campaign.waiting, workers, scheduler)) as executor:
            local: Scheduler[_Campaign] = Scheduler(executor)
            local.add(campaign)
            while local.has_work():
                local.step()
    campaign.finish()
    found = ((campaign.results[key_digest(task.key())], seeds) for task, seeds in plan)
    return [[records[seed] for seed in range(seeds)] for records, seeds in found]


class _Campaign:
    """A campaign as a job of the scheduler. It keeps its results in memory as well as storing them."""

    owner: Hashable = None
    background = False

    def __init__(self, plan: Wanted, store: Store, progress: Progress | None) -> None:
        self.results: dict[str, dict[int, Record]] = {}
        self.waiting: deque[Batch] = deque()
        wanted: dict[str, int] = {}
        for task, seeds in plan:
            digest = key_digest(task.key())
            if digest not in wanted:
                self.results[digest], wanted[digest] = store.load(task.key()), 0
            missing = [seed for seed in range(wanted[digest], seeds) if seed not in self.results[digest]]
            wanted[digest] = max(wanted[digest], seeds)
            size = batch_size(task.cost().seconds) if missing else 1
            self.waiting += (
                Batch(digest, task, missing[at : at + size]) for at in range(0, len(missing), size)
            )
        self._total = sum(wanted.values())
        self._done = self._total - sum(len(batch.seeds) for batch in self.waiting)
        self._saver = Saver(store)
        self._failure: Exception | None = None
        self._report = progress or (lambda done, total: None)
        self._report(self._done, self._total)

    def begin(self, batch: Batch) -> Sequence[int]:
        return batch.seeds

    def accept(self, batch: Batch, records: dict[int, Record]) -> None:
        self.results[batch.digest].update(records)
        warned = bool(self._saver.unsaved)
        try:
            self._saver.save((batch.task.key(), records))
        except StoreError as error:
            if not warned:
                warnings.warn(f"{error}. The run goes on, in memory", StoreWarning, stacklevel=5)
        self._done += len(records)
        self._report(self._done, self._total)

    def fail(self, batch: Batch, error: Exception) -> None:
        self._failure = self._failure or error
        self.waiting = deque(other for other in self.waiting if other.digest != batch.digest)

    def finish(self) -> None:
        with suppress(StoreError):
            self._saver.save()
        if lost := self._saver.unsaved:
            message = f"{lost} finished seeds could not be stored, and will run again next time"
            warnings.warn(message, StoreWarning, stacklevel=4)
        if self._failure:
            raise self._failure


def _executor(batches: deque[Batch], workers: int, scheduler: Any) -> Executor:
    if scheduler is not None:
        return Cluster(scheduler)
    costs = {digest: task.cost() for digest, task in {batch.digest: batch.task for batch in batches}.items()}
    seconds = sum(costs[batch.digest].seconds * len(batch.seeds) for batch in batches)
    memory = IDLE_BYTES + max(cost.memory_bytes for cost in costs.values())
    count = min(workers, len(batches), int(0.8 * _free_memory() / memory))
    in_a_pool = multiprocessing.current_process().daemon  # such a process may start no others
    if count <= 1 or seconds - seconds / count < _START_SECONDS or in_a_pool:
        return InProcess()
    return Workers(count, attempts=_ATTEMPTS)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _free_memory() -> int:
    """Free bytes, within the limit of any container or SLURM job (cgroup v2) around this process."""
    free = psutil.virtual_memory().available
    with suppress(OSError):
        group = Path(Path("/proc/self/cgroup").read_text().rpartition("::")[2].strip().lstrip("/"))
        for level in (group, *group.parents):
            with suppress(OSError, ValueError):  # no limit here
                free = min(free, int(Path("/sys/fs/cgroup", level, "memory.max").read_text()))
    return free
