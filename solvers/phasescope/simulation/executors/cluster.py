"""Batches on a Dask cluster. Dask itself reruns what a lost worker held."""

import queue
import time
import warnings
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any

from phasescope.settings import Refusal
from phasescope.simulation.executors.batch import POLL_SECONDS, Batch, Outcome, WorkerLost, run_batch
from phasescope.simulation.storage.blocks import key_digest
from phasescope.simulation.task import Record

_CONNECT_SECONDS = 10
_MOST_BATCHES = 10_000
_SILENCE_SECONDS = 3.0  # without a result, before the scheduler is asked whether it has workers
_REMINDER_SECONDS = 600.0
_LOST = "lost the Dask scheduler. Finished seeds are stored; run again to resume"


class ClusterWarning(UserWarning):
    """A campaign is waiting for a Dask cluster that has no workers."""


class Cluster:
    """`scheduler` is an address or a distributed.Client."""

    def __init__(self, scheduler: Any) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise Refusal("scheduler needs Dask: pip install 'phasescope[dask]'") from None
        self._borrowed = isinstance(scheduler, Client)
        self._client = scheduler
        if not self._borrowed:
            try:
                self._client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
            except OSError as error:
                raise ConnectionError(f"no Dask scheduler answers at {scheduler}") from error
        self._futures: dict[Batch, Any] = {}
        self._ended: queue.SimpleQueue[Batch] = queue.SimpleQueue()
        self._next_look = time.monotonic() + _SILENCE_SECONDS

    def has_room(self) -> bool:
        return len(self._futures) < _MOST_BATCHES

    def start(self, batch: Batch) -> None:
        future = self._futures[batch] = self._client.submit(_Call(batch), pure=False)
        future.add_done_callback(lambda _: self._ended.put(batch))

    def collect(self) -> list[tuple[Batch, Outcome]]:
        from distributed import KilledWorker

        try:
            batch = self._ended.get(timeout=POLL_SECONDS)
        except queue.Empty:
            self._look_for_workers()
            return []
        if batch not in self._futures:
            return []
        try:
            outcome = self._futures[batch].result()
        except CancelledError as error:
            raise ConnectionError(_LOST) from error
        except KilledWorker:
            outcome = WorkerLost("Dask workers died repeatedly on one seed, perhaps for lack of memory")
        except Exception as error:
            outcome = error
        self.stop(batch)
        self._next_look = time.monotonic() + _SILENCE_SECONDS
        return [(batch, outcome)]

    def stop(self, batch: Batch) -> None:
        self._futures.pop(batch).release()

    def close(self) -> None:
        for batch in list(self._futures):
            self.stop(batch)
        if not self._borrowed:
            self._client.close()

    def _look_for_workers(self) -> None:
        if time.monotonic() < self._next_look:
            return
        self._next_look = time.monotonic() + _SILENCE_SECONDS
        with suppress(OSError):  # a lost scheduler cancels the futures, and is reported then
            if self._client.status == "running" and not self._client.nthreads():
                self._next_look += _REMINDER_SECONDS
                warnings.warn(
                    f"the Dask scheduler at {self._client.scheduler.address} has no workers "
                    f"({time.strftime('%H:%M')}). The campaign waits for one; finished seeds are stored",
                    ClusterWarning,
                    stacklevel=2,
                )


class _Call:
    """Hides a batch from Dask, which takes apart the tuples and dataclasses among a call's arguments."""

    __name__ = "phasescope"

    def __init__(self, batch: Batch) -> None:
        self.batch = batch

    def __call__(self) -> dict[int, Record]:
        if key_digest(self.batch.task.key()) != self.batch.digest:
            raise ValueError("the Dask workers have a release of phasescope that would give other results")
        return run_batch(self.batch.task, self.batch.seeds)
