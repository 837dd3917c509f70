"""The simulations that visitors ask for: their limits, the queue that all share, and each page's own part."""

from phasescope_app.jobs.job import Job
from phasescope_app.jobs.limits import LIMITS, Limits, duration
from phasescope_app.jobs.queue import JobQueue
from phasescope_app.jobs.simulations import JobStatus, Simulations

__all__ = ["LIMITS", "Job", "JobQueue", "JobStatus", "Limits", "Simulations", "duration"]
