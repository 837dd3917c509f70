"""A bounded queue of all visitors' jobs, in front of a few low-priority worker processes."""

import atexit
import logging
import threading
import time
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from operator import itemgetter

from phasescope.settings import Refusal
from phasescope.simulation.executors.batch import Batch
from phasescope.simulation.executors.workers import Workers
from phasescope.simulation.scheduler import Saver, Scheduler
from phasescope.simulation.store import Store, StoreError
from phasescope.simulation.task import Key, Record, Task
from phasescope_app.jobs.following import BackgroundJob
from phasescope_app.jobs.job import Job, Wanted, wanted_runs
from phasescope_app.jobs.limits import Limits
from phasescope_app.jobs.private import PrivateStore
from phasescope_app.jobs.visitors import Visitors

log = logging.getLogger(__name__)

_NICE = 19
_IDLE_SECONDS = 300.0  # then the workers give their memory back
_CALM_SECONDS = 1.0  # background runs go on after a drag has paused for this long
_START_SECONDS = 3.0  # for a worker to start and load its kernels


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
        self.unsaved = PrivateStore(store, forgetful=True)  # background runs, for all visitors
        self._warming: Job | None = None
        self._calm_at = 0.0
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
        if not private and self.limits.jobs:  # what has already run in the background need not run again
            with suppress(StoreError):
                saver.save(*filter(itemgetter(1), self._unsaved_runs(wanted)))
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

    def _unsaved_runs(self, wanted: Wanted) -> Iterator[tuple[Key, dict[int, Record]]]:
        for task, seeds in wanted.values():
            key, stored = task.key(), self.store.seeds(task.key())
            held = self.unsaved.own(key).items()
            yield key, {seed: record for seed, record in held if seed < seeds and seed not in stored}

    @property
    def follows(self) -> bool:
        """Whether pages may run background jobs."""
        return bool(self.limits.jobs and self.limits.follow_seconds) and not self._closed

    @property
    def start_seconds(self) -> float:
        """How long it may be before the workers can train."""
        warming = self._warming is not None and self._warming.active
        return _START_SECONDS if warming or self._workers.started < self.limits.workers else 0.0

    def background_job(
        self, owner: Hashable, wanted: Wanted, notify: Callable[[], object], store: PrivateStore
    ) -> BackgroundJob:
        return BackgroundJob(
            owner,
            wanted,
            notify,
            store=store,
            saver=Saver(store),
            scheduler=self._scheduler,
            limits=self.limits,
        )

    def add_background(self, job: BackgroundJob) -> None:
        """Such jobs are short, so they do not count towards the limits on jobs."""
        with self._scheduler.lock:
            if job.active and self.follows:
                self._start(job)
            else:
                job.state = "finished"

    def give_way(self, needed: bool) -> None:
        """Pause all background runs for a moment, or let them go on.

        A low priority is not enough: cores share their caches and circuits, so a busy one slows the others.
        """
        self._calm_at = time.monotonic() + _CALM_SECONDS * needed

    def warm(self, task: Task) -> None:
        """If workers are missing, start them on a trivial task, so that they have loaded its kernels."""
        with self._scheduler.lock:
            if self._workers.started < self.limits.workers and not (self._warming and self._warming.active):
                wanted = wanted_runs([task], self.limits.workers)
                self._warming = job = self.background_job(
                    self, wanted, lambda: None, PrivateStore(self.store)
                )
                self.add_background(job)

    def shutdown(self) -> None:
        """Cancel every job, and wait for the workers to end."""
        atexit.unregister(self.shutdown)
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
            asked = [other for other in self._jobs() if not other.background]
            own = [other for other in asked if other.owner == job.owner]
            for other in own:
                if other.runs == job.runs and other.store is job.store:
                    return other
            if self._closed or not self.limits.jobs:
                raise Refusal("This server is not running simulations.")
            if len(own) >= self.limits.jobs_per_visitor:
                allowed = self.limits.jobs_per_visitor
                raise Refusal(f"Each page may have {allowed} of its jobs under way. Wait, or cancel one.")
            if len(asked) >= self.limits.jobs:
                raise Refusal("The server's queue is full. Try again in a few minutes.")
            self._start(job)
        return job

    def _start(self, job: Job) -> None:
        self._scheduler.add(job)
        if self._thread.ident is None:
            self._thread.start()
            # Otherwise Python's exit would kill the workers, and their jobs would report a failure.
            atexit.register(self.shutdown)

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
                self._workers.pause(self._in_the_way())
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

    def _in_the_way(self) -> list[Batch]:
        """The batches to pause. None are while a job that was asked for is waiting for their workers."""
        if time.monotonic() > self._calm_at or any(job.waiting for job in self._jobs() if not job.background):
            return []
        return [batch for batch, job in self._scheduler.running.items() if job.background]

    def _charge(self, seconds: float) -> None:
        """Count a step's time against each job, once for every worker that runs for it."""
        paused = self._in_the_way()
        for batch, job in list(self._scheduler.running.items()):
            job.spent += seconds * (batch not in paused)
        for job in self._jobs():
            job.check_time()
