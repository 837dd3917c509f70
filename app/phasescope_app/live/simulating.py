"""One visitor's jobs, as one progress bar."""

from typing import Any

from phasescope_app import jobs


class Simulations(jobs.Simulations):
    def cancel(self, job_id: int | None = None) -> None:
        for job in self.jobs():
            super().cancel(job.id)

    def status(self) -> dict[str, Any]:
        shown = self.jobs()
        return {
            "running": any(job.active for job in shown),
            "fraction": sum(job.fraction for job in shown) / max(len(shown), 1),
            "text": " ".join(job.text for job in shown),
        }
