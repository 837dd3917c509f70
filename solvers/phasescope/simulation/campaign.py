"""Run many seeds of many tasks: only those not yet stored, each saved as it finishes."""

import os
import warnings
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import psutil

from phasescope.settings import Number
from phasescope.simulation import executors
from phasescope.simulation.executors import Batch
from phasescope.simulation.storage import archive
from phasescope.simulation.storage.blocks import key_digest
from phasescope.simulation.store import Store, StoreError, StoreWarning
from phasescope.simulation.task import Key, Record, Task
from phasescope.simulation.workers import IDLE_BYTES, WorkerLost, batch_size

__all__ = ["SEEDS", "WORKERS", "WorkerLost", "run_campaign", "write_archive"]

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

Plan = Sequence[tuple[Task, int]]
Progress = Callable[[int, int], object]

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
    """Seeds 0 … seeds − 1 of each task. The results do not depend on where they were run.

    `workers` is the most local processes to use; `scheduler` is the address, or a Client, of a Dask
    cluster to use instead. `progress(done, total)` counts seeds, the stored ones included.

    A task that fails does not stop the others: its error is raised once they are stored. If the store
    cannot be written, a StoreWarning says so and the results are still returned.
    """
    seeds = SEEDS.check(seeds)
    return _run([(task, seeds) for task in tasks], store or Store(), workers, scheduler, progress)


def write_archive(
    plan: Plan,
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
    work = Store(work_folder or Store().folder / "work" / Path(path).stem, archives=())
    merged: dict[str, tuple[Key, dict[int, Record]]] = {}
    for (task, _), records in zip(plan, _run(plan, work, workers, None, progress), strict=True):
        key = task.key()
        merged.setdefault(key_digest(key), (key, {}))[1].update(enumerate(records))
    archive.write(path, merged.values())
    if work_folder is None:
        work.clear()


def _run(
    plan: Plan, store: Store, workers: int | None, scheduler: Any, progress: Progress | None
) -> list[list[Record]]:
    workers = _cores() if workers is None else WORKERS.check(workers)
    digests = [key_digest(task.key()) for task, _ in plan]
    results: dict[str, dict[int, Record]] = {}
    wanted: dict[str, int] = {}
    batches: deque[Batch] = deque()
    for digest, (task, seeds) in zip(digests, plan, strict=True):
        if digest not in results:
            results[digest], wanted[digest] = store.load(task.key()), 0
        missing = [seed for seed in range(wanted[digest], seeds) if seed not in results[digest]]
        wanted[digest] = max(wanted[digest], seeds)
        size = batch_size(task.cost().seconds) if missing else 1
        batches += (Batch(digest, task, missing[at : at + size]) for at in range(0, len(missing), size))

    total = sum(wanted.values())
    done = total - sum(len(batch.seeds) for batch in batches)
    report = progress or (lambda done, total: None)
    report(done, total)
    failure: Exception | None = None
    saver = _Saver(store)
    with closing(_outcomes(batches, workers, scheduler)) as outcomes:
        for batch, outcome in outcomes:
            if isinstance(outcome, Exception):
                failure = failure or outcome
                others = [other for other in batches if other.digest != batch.digest]
                batches.clear()
                batches += others
                continue
            results[batch.digest].update(outcome)
            saver.save(batch.task.key(), outcome)
            if rest := batch.seeds[len(outcome) :]:
                batches.appendleft(batch._replace(seeds=rest))
            done += len(outcome)
            report(done, total)
    saver.finish()
    if failure:
        raise failure
    return [
        [results[digest][seed] for seed in range(seeds)]
        for digest, (_, seeds) in zip(digests, plan, strict=True)
    ]


class _Saver:
    """Saves results, and holds on to those that the store refuses until it takes them again."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._unsaved: list[tuple[Key, dict[int, Record]]] = []

    def save(self, key: Key, records: dict[int, Record]) -> None:
        self._unsaved.append((key, records))
        try:
            self._flush()
        except StoreError as error:
            if len(self._unsaved) == 1:
                warnings.warn(f"{error}. The run goes on, in memory", StoreWarning, stacklevel=4)

    def _flush(self) -> None:
        while self._unsaved:
            self._store.save_many(*self._unsaved[-1])
            self._unsaved.pop()

    def finish(self) -> None:
        with suppress(StoreError):
            self._flush()
        if lost := sum(len(records) for _, records in self._unsaved):
            message = f"{lost} finished seeds could not be stored, and will run again next time"
            warnings.warn(message, StoreWarning, stacklevel=4)


def _outcomes(batches: deque[Batch], workers: int, scheduler: Any) -> executors.Outcomes:
    if not batches:
        return executors.in_process(batches)
    if scheduler is not None:
        return executors.on_cluster(batches, scheduler)
    costs = {digest: task.cost() for digest, task in {batch.digest: batch.task for batch in batches}.items()}
    seconds = sum(costs[batch.digest].seconds * len(batch.seeds) for batch in batches)
    memory = IDLE_BYTES + max(cost.memory_bytes for cost in costs.values())
    count = min(workers, len(batches), int(0.8 * _free_memory() / memory))
    if count <= 1 or seconds - seconds / count < _START_SECONDS:
        return executors.in_process(batches)
    return executors.in_workers(batches, count)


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
