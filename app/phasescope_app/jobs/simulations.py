"""The simulations of one open page: what its buttons start, and what its progress bars show."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from phasescope.settings import Refusal
from phasescope.simulation.task import Task
from phasescope_app.jobs.following import Follower
from phasescope_app.jobs.job import Job, wanted_runs
from phasescope_app.jobs.limits import duration
from phasescope_app.jobs.private import PrivateStore, PrivateStored, is_private
from phasescope_app.jobs.queue import JobQueue
from phasescope_app.jobs.visitors import Visitor
from phasescope_app.stored import Stored

if TYPE_CHECKING:
    from phasescope_app.page import Experiment, Page, Scene, Values

DONE = "done"
"""The estimate of an experiment whose runs are all stored."""


@dataclass(frozen=True)
class JobStatus:
    """One job, as a page shows it."""

    id: int
    label: str
    active: bool
    fraction: float
    text: str


class Simulations:
    """`notify` is called, from any thread, whenever a job has news."""

    def __init__(self, queue: JobQueue, stored: Stored, notify: Callable[[], object]) -> None:
        self._queue = queue
        self._shared = stored
        self._notify = notify
        self._lock = threading.Lock()
        self._private: PrivateStored | None = None
        self._token: str | None = None
        self._closed = False
        self._visitor = Visitor()
        self._visitor.pages[self] = notify
        self._follower = Follower(queue, notify)
        self._followed: tuple[Values, Values] | None = None

    @property
    def stored(self) -> Stored:
        """What the page's views read. Until it has private runs, it shares every cache with other pages."""
        return self._private or self._shared

    def resume(self, token: str) -> None:
        """Take up the jobs of the browser tab that keeps this token, and let them outlive this page."""
        with self._lock:
            if self._closed or self._token is not None or self._visitor.jobs or not token:
                return
            self._token = token[:100]
            self._visitor = self._queue.visitors.arrive(self._token, self, self._notify)
        if self._visitor.jobs:
            self._notify()

    def estimate(self, experiment: Experiment, scene: Scene) -> str:
        """How long an experiment's missing seeds would take on one core."""
        try:
            plan = experiment.plan(scene)
        except Refusal:
            return "not possible"  # pressing the button gives the reason
        seconds = 0.0
        for task, seeds in wanted_runs(plan.tasks, plan.seeds).values():
            if missing := seeds - self.stored.count(task.key(), below=seeds):
                seconds += missing * task.cost().seconds
        if seconds > 100 * self._queue.limits.job_seconds:
            return "too large"
        return f"about {duration(max(seconds, 1))}" if seconds else DONE

    def start(self, experiment: Experiment, scene: Scene) -> None:
        """Queue an experiment, or raise a Refusal. Asking again for runs that are under way does nothing."""
        plan = experiment.plan(scene)
        with self._lock:
            if self._closed:
                return
            visitor, private = self._visitor, self._private_store(plan.tasks)
            self._follower.stop()
            try:
                job = self._queue.submit(visitor, plan.tasks, plan.seeds, visitor.notify, private)
            except Refusal as refusal:
                raise Refusal(f"{str(refusal).rstrip('.')}. To run it yourself:\n{plan.command}") from None
            job.show = (self.stored if private else self._shared).show_preview
            job.label = job.label or experiment.label
            if job not in visitor.jobs:
                visitor.jobs = [*(other for other in visitor.jobs if other.active), job]

    def follow(self, page: Page, scene: Scene, at_rest: bool) -> None:
        """Train near a scene that has come to rest, and stop as soon as it moves."""
        self._queue.give_way(not at_rest)
        if not self._queue.follows or (scene.values, scene.files) == self._followed:
            return
        with self._lock:
            self._follower.stop()
            self._followed = (scene.values, scene.files) if at_rest else None
            if self._closed or page.warm_up is None or not scene.follow:
                return
            self._queue.warm(page.warm_up)
            if at_rest and (tasks := page.nearby(scene)):
                self._follower.follow(tasks, scene.seeds, self._private_store(tasks) or self._queue.unsaved)

    def _private_store(self, tasks: Sequence[Task]) -> PrivateStore | None:
        if not any(map(is_private, tasks)):
            return None
        self._private = self._private or PrivateStored(self._shared)
        return self._private.private

    def cancel(self, job_id: int) -> None:
        for job in self._visitor.jobs:
            if job.id == job_id:
                job.cancel()

    def jobs(self) -> list[JobStatus]:
        """The jobs under way, and those that have ended since the last one was started."""
        return [
            JobStatus(job.id, job.label, job.active, job.fraction, _text(job)) for job in self._visitor.jobs
        ]

    def close(self) -> None:
        """The page has gone, and its private results go with it."""
        with self._lock:
            if self._closed:
                return
            self._closed, self._followed = True, None
            self._follower.stop()
        if self._token is None:  # no page could find these jobs again
            self._visitor.pages.clear()
            for job in self._visitor.jobs:
                job.cancel()
        else:
            self._queue.visitors.leave(self._token, self)
        if self._private:
            for job in self._visitor.jobs:
                if job.store is self._private.private:
                    job.cancel()
                    job.message = "Runs on an uploaded spectrum go with their page. Choose the file again."
            self._private.close()
            self._visitor.notify()


def _text(job: Job) -> str:
    if job.state == "queued":
        progress = "Waiting for a worker…"
    elif job.state == "running":
        progress = f"{job.done} of {job.total} runs, about {duration(max(job.remaining, 1))} left."
    elif job.state == "finished":
        progress = (
            f"Finished {job.done} of {job.total} runs." if job.costs else "These runs are already stored."
        )
    else:
        progress = ""
    return f"{progress} {job.message}".strip()
