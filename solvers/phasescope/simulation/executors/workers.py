"""Worker processes, each of which can be killed alone and never outlives its parent.

loky starts them as fresh interpreters, which neither fork their parent's threads nor import its script.
Its pool is not used, because a pool cannot stop one task without losing all the others.
"""

import ctypes
import math
import os
import pickle
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, Pipe, wait
from pathlib import Path

import cloudpickle
import psutil

from phasescope.simulation.executors.batch import (
    POLL_SECONDS,
    Batch,
    Outcome,
    Preview,
    WorkerLost,
    run_batch,
    thread_pools,
)
from phasescope.simulation.task import Record, watcher

IDLE_BYTES = 250e6
"""What a worker holds before it runs anything: Python, NumPy, SciPy and Numba."""

_PREVIEW_SECONDS = 0.08
_PR_SET_PDEATHSIG = 1
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


class OverMemory(RuntimeError):
    """A worker was stopped because it took more memory than it may."""


class Workers:
    """Up to `count` processes, started when needed. A seed whose process dies is tried `attempts` times.

    Use it from one thread only: on Linux a process ends with the thread that started it.
    """

    def __init__(self, count: int, *, attempts: int = 1, nice: int = 0, max_bytes: float = math.inf) -> None:
        self._count, self._attempts, self._nice, self._max_bytes = count, attempts, nice, max_bytes
        self._idle: list[_Worker] = []
        self._busy: dict[Batch, _Worker] = {}

    @property
    def started(self) -> int:
        """How many processes there are now."""
        return len(self._idle) + len(self._busy)

    def has_room(self) -> bool:
        return len(self._busy) < self._count

    def start(self, batch: Batch, attempt: int = 1) -> None:
        request = cloudpickle.dumps((batch.task, batch.seeds if attempt == 1 else batch.seeds[:1]))
        while self._idle and self._idle[-1].pipe.poll():  # an idle worker sends nothing, so it has died
            self._idle.pop().kill()
        worker = self._busy[batch] = self._idle.pop() if self._idle else _Worker(self._nice)
        worker.ask(request, attempt)

    def collect(self) -> list[tuple[Batch, Outcome]]:
        answering = wait([worker.pipe for worker in self._busy.values()], POLL_SECONDS)
        ended = []
        for batch, worker in list(self._busy.items()):
            outcome = self._receive(batch, worker) if worker.pipe in answering else self._watch(batch, worker)
            if outcome is not None:
                ended.append((batch, outcome))
        return ended

    def previews(self) -> dict[Batch, Preview]:
        """What the running batches have sent of their work since the last call."""
        return {batch: worker.previews.pop() for batch, worker in self._busy.items() if worker.previews}

    def pause(self, batches: Collection[Batch]) -> None:
        """Suspend the processes of these batches, and let all the others go on."""
        for batch, worker in self._busy.items():
            worker.pause(batch in batches)

    def stop(self, batch: Batch) -> None:
        self._busy.pop(batch).kill()

    def close(self) -> None:
        """End every process. New ones start if more batches come."""
        for batch in list(self._busy):
            self.stop(batch)
        while self._idle:
            self._idle.pop().kill()

    def _receive(self, batch: Batch, worker: _Worker) -> Outcome | None:
        try:
            outcome = worker.receive()
        except EOFError, OSError:
            self.stop(batch)
            if worker.attempt < self._attempts:
                self.start(batch, worker.attempt + 1)
                return None
            return WorkerLost(
                f"a worker process was killed{f' {worker.attempt} times' * (worker.attempt > 1)} on seed "
                f"{batch.seeds[0]}, perhaps for lack of memory. Finished seeds are stored; try again with "
                "fewer workers"
            )
        if outcome is None:
            return self._watch(batch, worker)
        if worker.memory() > 0.75 * self._max_bytes:  # it would leave too little for the next batch
            self.stop(batch)
        else:
            self._idle.append(self._busy.pop(batch))
        return outcome

    def _watch(self, batch: Batch, worker: _Worker) -> OverMemory | None:
        if self._max_bytes == math.inf or worker.memory() <= self._max_bytes:
            return None
        self.stop(batch)
        return OverMemory(f"a worker took more than {self._max_bytes / 1e6:,.0f} MB")


class _Worker:
    """The parent's side of one process, whose first message is its process id.

    A request is held back until then, since a large one would block the parent while the worker starts.
    """

    def __init__(self, nice: int) -> None:
        from loky.backend.process import LokyProcess

        self.pipe, theirs = Pipe()
        environment = dict.fromkeys(_THREAD_VARIABLES, "1")
        self._process = LokyProcess(target=_serve, args=(theirs, os.getpid()), env=environment, daemon=True)
        with theirs, _safe_path():
            self._process.start()
        self._pid: int | None = None
        self._paused = False
        if nice:
            with suppress(psutil.Error):
                psutil.Process(self._process.pid).nice(getattr(psutil, "IDLE_PRIORITY_CLASS", nice))

    def ask(self, request: bytes, attempt: int) -> None:
        self._request, self.attempt = request, attempt
        self.previews: list[Preview] = []  # at most the latest
        if self._pid is not None:
            self._send()

    def receive(self) -> Outcome | None:
        self.pause(False)  # it may have stopped in the middle of its reply
        reply = self.pipe.recv()
        if isinstance(reply, Preview):
            self.previews = [reply]
            return None
        if self._pid is not None:
            return reply
        self._pid = reply
        self._send()
        return None

    def pause(self, paused: bool) -> None:
        if paused != self._paused:
            self._paused = paused
            with suppress(psutil.Error):
                self._real_process().suspend() if paused else self._real_process().resume()

    def memory(self) -> int:
        """Resident bytes."""
        with suppress(psutil.Error):
            return self._real_process().memory_info().rss
        return 0

    def kill(self) -> None:
        if self._process.is_alive():
            with suppress(psutil.Error):
                self._real_process().kill()
        self._process.join()
        self.pipe.close()

    def _real_process(self) -> psutil.Process:
        """On Windows, the process that a parent starts can be a launcher of the real one."""
        return psutil.Process(self._pid or self._process.pid)

    def _send(self) -> None:
        request, self._request = self._request, b""  # it may hold a visitor's upload
        with suppress(OSError):  # a process that has just died is noticed when its reply is due
            self.pipe.send_bytes(request)


@contextmanager
def _safe_path() -> Iterator[None]:
    """Keep a user's random.py in the current folder from replacing Python's own in the processes started."""
    was_set = "PYTHONSAFEPATH" in os.environ
    os.environ.setdefault("PYTHONSAFEPATH", "1")
    try:
        yield
    finally:
        if not was_set:
            os.environ.pop("PYTHONSAFEPATH", None)


def _serve(pipe: Connection, parent: int) -> None:
    """The worker's side. One thread both reads and imports: on Windows, importing NumPy or SciPy hangs while
    another thread waits on a pipe (github.com/numpy/numpy/issues/24290)."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to handle
    _end_with(parent)
    with suppress(OSError):
        os.dup2(2, 1)  # what a task prints must stay out of a command's table
    thread_pools()
    with suppress(EOFError, OSError):
        pipe.send(os.getpid())
        while True:
            request = pipe.recv_bytes()
            watcher.set(_preview_sender(pipe))
            try:
                reply = pickle.dumps(run_batch(*pickle.loads(request)))
            except Exception as error:
                reply = _pickled(error)
            pipe.send_bytes(reply)


def _preview_sender(pipe: Connection) -> Callable[[float, Callable[[], Record]], None]:
    due = 0.0

    def send(fraction: float, record: Callable[[], Record]) -> None:
        nonlocal due
        if time.monotonic() >= due:
            pipe.send(Preview(fraction, record()))
            due = time.monotonic() + _PREVIEW_SECONDS

    return send


def _end_with(parent: int) -> None:
    def follow() -> None:
        with suppress(psutil.Error):
            psutil.Process(parent).wait()
        os._exit(0)

    if sys.platform != "linux":
        threading.Thread(target=follow, daemon=True).start()
        return
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)  # works even while a kernel holds the GIL
    with suppress(OSError):  # when memory runs out, lose a worker rather than its parent
        Path("/proc/self/oom_score_adj").write_text("1000")
    if os.getppid() != parent:
        os._exit(0)


def _pickled(error: Exception) -> bytes:
    error.add_note("In the worker:\n" + "".join(traceback.format_tb(error.__traceback__)))
    try:
        reply = cloudpickle.dumps(error)
        pickle.loads(reply)
    except Exception:
        reply = pickle.dumps(RuntimeError(f"{type(error).__name__}: {error}"))
    return reply
