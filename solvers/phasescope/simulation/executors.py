"""Three places to run a campaign's batches: this process, worker processes and a Dask cluster.

Each takes batches from the left of a queue, which may grow meanwhile, and yields their outcomes.
"""

import queue
import threading
from collections import deque
from collections.abc import Generator
from concurrent.futures import CancelledError
from contextlib import ExitStack
from typing import Any, NamedTuple

from phasescope.simulation.storage.blocks import key_digest
from phasescope.simulation.task import Record, Task
from phasescope.simulation.workers import Worker, WorkerLost, run_batch

_ATTEMPTS = 3
_CONNECT_SECONDS = 10


class Batch(NamedTuple):
    digest: str
    task: Task
    seeds: list[int]


Outcome = tuple[Batch, dict[int, Record] | Exception]
Outcomes = Generator[Outcome, None, None]


def in_process(batches: deque[Batch]) -> Outcomes:
    while batches:
        batch = batches.popleft()
        try:
            yield batch, run_batch(batch.task, batch.seeds)
        except Exception as error:
            yield batch, error


def in_workers(batches: deque[Batch], count: int) -> Outcomes:
    orders: queue.SimpleQueue[Batch | None] = queue.SimpleQueue()
    outcomes: queue.SimpleQueue[Outcome] = queue.SimpleQueue()
    stopping = threading.Event()

    def check() -> None:
        if stopping.is_set():
            raise CancelledError

    def attempt(worker: Worker, batch: Batch) -> dict[int, Record]:
        for number in range(_ATTEMPTS):
            try:
                return worker.run(batch.task, batch.seeds[:1] if number else batch.seeds, check)
            except WorkerLost:
                check()
        raise WorkerLost(
            f"a worker process was killed {_ATTEMPTS} times on seed {batch.seeds[0]}, perhaps for lack of "
            "memory. Finished seeds are stored; try again with fewer workers"
        )

    def supervise() -> None:
        worker = Worker()
        while (batch := orders.get()) and not stopping.is_set():
            try:
                outcomes.put((batch, attempt(worker, batch)))
            except Exception as error:
                outcomes.put((batch, error))
        worker.stop()

    threads = [threading.Thread(target=supervise, daemon=True) for _ in range(count)]
    for thread in threads:
        thread.start()
    try:
        running = 0
        while batches or running:
            while batches and running <= count:  # one spare, so that no worker waits for a save
                orders.put(batches.popleft())
                running += 1
            yield outcomes.get()
            running -= 1
    finally:
        stopping.set()
        for _ in threads:
            orders.put(None)
        for thread in threads:
            thread.join()


def _run_remotely(batch: Batch) -> dict[int, Record]:
    if key_digest(batch.task.key()) != batch.digest:
        raise ValueError("the Dask workers have a release of phasescope that would give other results")
    return run_batch(batch.task, batch.seeds)


def on_cluster(batches: deque[Batch], scheduler: Any) -> Outcomes:
    """`scheduler` is an address or a distributed.Client. Dask itself reruns what a lost worker held."""
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError:
        raise ValueError("scheduler needs Dask: pip install 'phasescope[dask]'") from None

    with ExitStack() as stack:
        client = scheduler
        if not isinstance(scheduler, Client):
            try:
                client = stack.enter_context(
                    Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
                )
            except OSError as error:
                raise ConnectionError(f"no Dask scheduler answers at {scheduler}") from error
        running: dict[Any, Batch] = {}
        finished = as_completed(loop=client.loop)
        try:
            while batches or running:
                while batches and len(running) < 10_000:
                    batch = batches.popleft()
                    future = client.submit(_Call(batch), pure=False)
                    running[future] = batch
                    finished.add(future)
                future = next(finished)
                try:
                    outcome = future.result()
                except CancelledError as error:
                    raise ConnectionError(
                        "lost the Dask scheduler. Finished seeds are stored; run again to resume"
                    ) from error
                except KilledWorker:
                    outcome = WorkerLost(
                        "Dask workers died repeatedly on one seed, perhaps for lack of memory"
                    )
                except Exception as error:
                    outcome = error
                future.release()
                yield running.pop(future), outcome
        finally:
            for future in running:
                future.release()


class _Call:
    """Hides a batch from Dask, which takes apart the tuples and dataclasses among a call's arguments."""

    __name__ = "phasescope"

    def __init__(self, batch: Batch) -> None:
        self.batch = batch

    def __call__(self) -> dict[int, Record]:
        return _run_remotely(self.batch)
