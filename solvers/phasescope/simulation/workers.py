"""Run seeds, here or in a worker process that can be killed alone and never outlives its parent.

A worker is a fresh interpreter: it neither forks its parent's threads nor imports its parent's script.
"""

import ctypes
import json
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import IO, Any

import cloudpickle
import psutil
from threadpoolctl import ThreadpoolController

from phasescope.simulation.storage.blocks import as_record
from phasescope.simulation.task import Record, Task

BATCH_SECONDS = 0.25
"""Cheap seeds are run, sent and saved together for this long."""
IDLE_BYTES = 250e6
"""What a worker holds before it runs anything: Python, NumPy, SciPy and Numba."""

_POLL_SECONDS = 0.05
_PR_SET_PDEATHSIG = 1
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_START = """
import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to handle
import json, os, sys
parent, nice, sys.path[:] = json.loads(sys.argv[1])
if nice and hasattr(os, "nice"): os.nice(nice)
from phasescope.simulation.workers import serve; serve(parent)
"""


class WorkerLost(RuntimeError):
    """A worker process ended in the middle of a seed."""


@cache
def _thread_pools() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (SciPy has its own BLAS, which must be loaded to be limited)

    return ThreadpoolController()


class _OneThread:
    """Holds BLAS to one thread until all users leave: the order of its sums depends on the number."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self._users:
                self._limit = _thread_pools().limit(limits=1)
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._limit.restore_original_limits()


_one_thread = _OneThread()


def batch_size(seconds_per_seed: float) -> int:
    return max(1, int(BATCH_SECONDS / max(seconds_per_seed, BATCH_SECONDS / 1000)))


def run_batch(task: Task, seeds: Sequence[int]) -> dict[int, Record]:
    """Run the first seed, and further ones while time lasts. The caller asks again for the rest."""
    with _one_thread():
        deadline = time.monotonic() + 2 * BATCH_SECONDS
        records = {seeds[0]: as_record(task.run(seeds[0]))}
        with suppress(Exception):  # the seed that failed fails again, and is reported, at the head of a batch
            for seed in seeds[1:]:
                if time.monotonic() > deadline:
                    break
                records[seed] = as_record(task.run(seed))
    return records


class Worker:
    """A process that starts on first use, and again after it was stopped. Use it from one thread only:
    on Linux the process ends with the thread that started it."""

    def __init__(self, *, nice: int = 0) -> None:
        self._nice = nice
        self._process: subprocess.Popen[bytes] | None = None

    def run(self, task: Task, seeds: Sequence[int], check: Callable[[], None]) -> dict[int, Record]:
        """`run_batch` in the process. `check`, called 20 times a second, kills the seed by raising."""
        request = cloudpickle.dumps((task, list(seeds)))
        try:
            reply = self._exchange(request, check)
        except BaseException:
            self.stop()
            raise
        if isinstance(reply, Exception):
            raise reply
        return reply

    def memory(self) -> int:
        """The process's resident bytes."""
        with suppress(psutil.Error):
            return psutil.Process(self._process.pid).memory_info().rss if self._process else 0
        return 0

    def stop(self) -> None:
        process, self._process = self._process, None
        if process and process.stdin:
            process.kill()
            process.wait()
            with suppress(OSError):
                process.stdin.close()

    def _exchange(self, request: bytes, check: Callable[[], None]) -> Any:
        if self._process is None or self._process.poll() is not None:
            self._start()
        assert self._process
        assert self._process.stdin
        with suppress(OSError):  # a process that has just died is noticed below
            _send(self._process.stdin, request)
        while True:
            try:
                reply = self._replies.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                check()
                continue
            if reply is None:
                raise WorkerLost("a worker process was killed, perhaps for lack of memory")
            return pickle.loads(reply)

    def _start(self) -> None:
        self.stop()
        self._process = subprocess.Popen(
            [
                sys.executable,
                "-P",
                "-c",
                _START,
                json.dumps([os.getpid(), self._nice, sys.path], default=str),
            ],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | dict.fromkeys(_THREAD_VARIABLES, "1"),
        )
        self._replies: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        ended = self._replies.put
        _listen(self._process.stdout, self._replies, at_end=lambda: ended(None))


def _send(pipe: IO[bytes], message: bytes) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


def _listen(pipe: Any, messages: queue.SimpleQueue[Any], at_end: Callable[[], None]) -> None:
    def listen() -> None:
        with pipe, suppress(EOFError, OSError, pickle.UnpicklingError):
            while True:
                messages.put(pickle.load(pipe))
        at_end()

    threading.Thread(target=listen, name="phasescope-pipe", daemon=True).start()


def serve(parent: int) -> None:
    """The worker's side: answer requests until the parent is gone."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)  # works even while a kernel holds the GIL
        with suppress(OSError):  # when memory runs out, lose a worker rather than its parent
            Path("/proc/self/oom_score_adj").write_text("1000")
        if os.getppid() != parent:
            return
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a task prints must stay out of the replies
    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    _listen(os.fdopen(os.dup(0), "rb"), requests, at_end=lambda: os._exit(0))
    while True:
        try:
            reply = cloudpickle.dumps(run_batch(*pickle.loads(requests.get())))
        except Exception as error:
            reply = _pickled(error)
        _send(replies, reply)


def _pickled(error: Exception) -> bytes:
    error.add_note("In the worker:\n" + "".join(traceback.format_tb(error.__traceback__)))
    try:
        reply = cloudpickle.dumps(error)
        pickle.loads(reply)
    except Exception:
        reply = pickle.dumps(RuntimeError(f"{type(error).__name__}: {error}"))
    return reply
