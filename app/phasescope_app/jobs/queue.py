"""A bounded queue of all visitors' jobs, in front of a few low-priority worker processes."""

import logging
import threading
import time
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress

from phasescope.settings import Refusal
from phasescope.simulation.executors.workers import Workers
from phasescope.simulation.scheduler import Saver, Scheduler
from phasescope.simulation.store import Store, StoreError
from phasescope.simulation.task import Task
from phasescope_app.jobs.job import Job, wanted_runs
from phasescope_app.jobs.limits import Limits, duration
from phasescope_app.jobs.private import PrivateStore
from phasescope_app.jobs.visitors import Visitors

log = logging.getLogger(__name__)

_NICE = 19
_IDLE_SECONDS = 300.0  # then the workers give their memory back


class JobQueue:
    """Runs jobs into `store`, which it holds to the disk limit. Every method is thread-safe.

    Visitors take turns. Within a job, every point gets its first seed before any gets its second.
    A seed that several visitors want is run once.
    """

    def __init__(self, store: Store, limits: Limits | None = None) -> None:
        self.store = store
        self.limits = limits or Limits()
        self.visitors = Visitors()
        store.max_bytes = min(store.max_bytes or float("inf"), self.limits.disk_mb * 1e6)
        self._workers = Workers(self.limits.workers, nice=_NICE, max_bytes=self.limits.memory_mb * 1e6)
        self._scheduler: Scheduler[Job] = Scheduler(self._workers)
        self._saver = Saver(store)
        self._thread = threading.Thread(target=self._work, name="phasescope-jobs", daemon=True)
        self._closed = False

    def prepare(self) -> None:
        """Merge the store's small files and measure it, so that no visitor waits for either."""
        if self.limits.jobs:
            self.store.merge()
            self.store.size()

    def submit(
        self,
        owner: Hashable,
        tasks: Sequence[Task],
        seeds: int | str,
        notify: Callable[[], object],
        private: PrivateStore | None = None,
    ) -> Job:
        """Queue the missing seeds, or raise a Refusal. `notify` is called from any thread as the job moves.

        If the owner already has a job under way for these runs, that job is returned. If nothing is missing,
        the job comes back finished. Results go to `private`, if it is given, and not to the disk.
        """
        wanted = wanted_runs(tasks, seeds)
        self.limits.check_runs(sum(count for _, count in wanted.values()))
        saver = Saver(private) if private else self._saver
        try:
            saver.save()
        except StoreError as error:
            raise Refusal(f"The server cannot store results: {error.reason}.") from None
        damaged = [fault for task, _ in wanted.values() for fault in self.store.damaged(task.key())]
        store = private or self.store
        job = Job(
            owner,
            wanted,
            notify,
            store=store,
            saver=saver,
            scheduler=self._scheduler,
            limits=self.limits,
        )
        if not job.active:
            return job
        for fault in damaged:
            log.warning("%s", fault)
            job.message = "Some stored results were damaged, so they are run again."
        self.limits.check_cost(job.estimate, max(cost.memory_bytes for cost in job.costs.values()))
        return self._enqueue(job)

    def shutdown(self) -> None:
        """Cancel every job, and wait for the workers to end."""
        with self._scheduler.lock:
            self._closed = True
            self._scheduler.lock.notify_all()
        for job in self._jobs():
            job.cancel("The server is stopping.")
        if self._thread.is_alive():
            self._thread.join()
        with suppress(StoreError):
            self._saver.save()

    def _jobs(self) -> list[Job]:
        with self._scheduler.lock:
            return list(self._scheduler.jobs)

    def _enqueue(self, job: Job) -> Job:
        with self._scheduler.lock:
            own = [other for other in self._jobs() if other.owner == job.owner]
            for other in own:
                if other.runs == job.runs and other.store is job.store:
                    return other
            if self._closed or not self.limits.jobs:
                raise Refusal("This server is not running simulations.")
            if len(own) >= self.limits.jobs_per_visitor:
                allowed = self.limits.jobs_per_visitor
                raise Refusal(f"Each page may have {allowed} of its jobs under way. Wait, or cancel one.")
            if len(self._jobs()) >= self.limits.jobs:
                raise Refusal("The server's queue is full. Try again in a few minutes.")
            self._scheduler.add(job)
            if self._thread.ident is None:
                self._thread.start()
        return job

    def _work(self) -> None:
        scheduler = self._scheduler
        while not self._closed:
            with scheduler.lock:
                wanted = scheduler.lock.wait_for(lambda: self._closed or scheduler.has_work(), _IDLE_SECONDS)
            if not wanted:
                scheduler.executor.close()
                continue
            began = time.monotonic()
            try:
                scheduler.step()
                for batch, preview in self._workers.previews().items():
                    scheduler.running[batch].preview(batch, preview)
            except Exception:
                log.exception("The queue of simulations failed")
                for job in self._jobs():
                    job.end("failed", "The simulation failed. The server's log has the details.")
            self._charge(time.monotonic() - began)
            self.visitors.cancel_abandoned()
        scheduler.executor.close()

    def _charge(self, seconds: float) -> None:
        """Count a step's time against each job, once for every worker that it holds."""
        for job in list(self._scheduler.running.values()):
            job.spent += seconds
            if job.spent > self.limits.timeout:
                job.end("failed", f"Stopped at this server's time limit of {duration(self.limits.timeout)}.")
