"""Runs that follow the sliders: a few seconds of training whenever a page comes to rest."""

import math
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from phasescope.simulation.executors.batch import Batch
from phasescope.simulation.task import Task
from phasescope_app.jobs.job import Job, Wanted, wanted_runs
from phasescope_app.jobs.private import PrivateStore

if TYPE_CHECKING:
    from phasescope_app.jobs.queue import JobQueue

_GRACE_SECONDS = 5.0  # for the seeds that are running when the time is up; a killed worker must start anew
_SHARE_FOR_FIRST, _SHARE_FOR_OTHERS = 0.5, 0.25  # of the time, which one seed of a point may take
_FIRST_POINT_LEAD = 4  # the first point gets this many seeds for each one of the others


class BackgroundJob(Job):
    """A job that nobody asked for. It gets only the workers that no other job wants, and ends in time."""

    background = True
    _deadline = _allowance = math.inf

    def run_for(self, seconds: float) -> None:
        """Start no seed after this long."""
        self._deadline = min(self._deadline, time.monotonic() + seconds)
        self.check_time()

    def check_time(self) -> None:
        with self._scheduler.lock:
            if time.monotonic() >= self._deadline:
                self.waiting.clear()
                self._allowance = min(self._allowance, self.spent + _GRACE_SECONDS)
                if self.spent > self._allowance or self not in self._scheduler.running.values():
                    self.cancel()


class Follower:
    """One page's background job. `notify` is called from any thread when it has a new result."""

    def __init__(self, queue: JobQueue, notify: Callable[[], object]) -> None:
        self._queue, self._notify = queue, notify
        self._job: BackgroundJob | None = None

    def follow(self, tasks: Sequence[Task], seeds: int | str, store: PrivateStore) -> None:
        """Stop the last runs, and start those of these tasks that are cheap. The first matters most."""
        self.stop()
        limits = self._queue.limits
        shares = (_SHARE_FOR_FIRST, *[_SHARE_FOR_OTHERS] * len(tasks))
        cheap = [
            task
            for task, share in zip(tasks, shares, strict=False)
            if (cost := task.cost()).seconds <= share * limits.follow_seconds
            and limits.has_memory_for(cost.memory_bytes)
        ]
        if not cheap:
            return
        wanted = wanted_runs(cheap, seeds)
        job = self._job = self._queue.background_job(self, wanted, self._notify, store)
        job.waiting = deque(sorted(job.waiting, key=lambda batch: _turn(batch, wanted)))
        self._queue.add_background(job)
        job.run_for(limits.follow_seconds + self._queue.start_seconds)

    def stop(self) -> None:
        if self._job is not None:
            self._job.run_for(0)
            self._job = None


def _turn(batch: Batch, wanted: Wanted) -> float:
    """The first point gets two seeds at once, for its error bar. Then all points take turns."""
    seed = batch.seeds[0]
    return (seed - 1) / _FIRST_POINT_LEAD if batch.digest == next(iter(wanted)) else seed
