"""One visitor's simulation jobs."""

from collections.abc import Callable
from typing import Any

from phasescope_app.jobs import Job, JobQueue, Refused, duration
from phasescope_app.page import Experiment, Scene


class Simulations:
    """`notify` is called, from any thread, whenever a job has news."""

    def __init__(self, queue: JobQueue, visitor: str, notify: Callable[[], None]) -> None:
        self._queue = queue
        self._visitor = visitor
        self._notify = notify
        self._jobs: list[Job] = []

    def estimate(self, experiment: Experiment, scene: Scene) -> str:
        try:
            plan = experiment.plan(scene)
        except ValueError:
            return "not possible"  # pressing the button gives the reason
        seconds = self._queue.estimate(plan.tasks, plan.seeds)
        if seconds > 100 * self._queue.limits.job_seconds:
            return "too large"
        return f"about {duration(max(seconds, 1))}" if seconds else "done"

    def start(self, experiment: Experiment, scene: Scene) -> None:
        plan = experiment.plan(scene)
        try:
            job = self._queue.submit(self._visitor, plan.tasks, plan.seeds, self._notify)
        except Refused as refusal:
            raise ValueError(f"{str(refusal).rstrip('.')}. To run it yourself:\n{plan.command}") from None
        self._jobs = [*self._active(), job]

    def cancel(self) -> None:
        for job in self._active():
            job.cancel()

    def close(self) -> None:
        self._queue.close_visitor(self._visitor)

    def status(self) -> dict[str, Any]:
        """The jobs since the last idle moment, as one progress bar and one line."""
        active = self._active()
        done, total = sum(job.done for job in self._jobs), sum(job.total for job in self._jobs)
        lines = [job.message for job in self._jobs if job.message]
        if any(job.state == "running" for job in active):
            left = duration(max(sum(job.remaining for job in active), 1))
            lines.insert(0, f"{done} of {total} runs, about {left} left.")
        elif active:
            lines.insert(0, "Waiting for a worker…")
        elif self._jobs and not lines:
            lines = [f"Finished {done} of {total} runs." if total else "These runs are already stored."]
        return {
            "running": bool(active),
            "fraction": done / max(total, 1),
            "text": " ".join(dict.fromkeys(lines)),
        }

    def _active(self) -> list[Job]:
        return [job for job in self._jobs if job.active]
