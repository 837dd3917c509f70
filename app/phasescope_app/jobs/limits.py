"""What a server gives to simulations."""

import os
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

from phasescope.settings import Number, Refusal
from phasescope.simulation.executors.workers import IDLE_BYTES


def _limit(label: str, help: str, default: int, low: int, high: float) -> Any:
    return field(default=default, metadata={"label": label, "help": help, "low": low, "high": high})


@dataclass(frozen=True, kw_only=True)
class Limits:
    """What one server process gives to simulations. The defaults suit two cores and a class of thirty."""

    workers: int = _limit("Workers", "Low-priority processes that run simulations.", 2, 1, 256)
    jobs: int = _limit("Jobs", "Jobs waiting or running, in all; 0 turns simulations off.", 40, 0, 1e4)
    jobs_per_visitor: int = _limit("Jobs per visitor", "Jobs waiting or running for one page.", 2, 1, 100)
    job_runs: int = _limit("Job size", "Points times seeds in one job.", 5000, 1, 1e6)
    job_seconds: int = _limit(
        "Job estimate", "Refuse a job estimated at more seconds than this.", 600, 1, 1e7
    )
    timeout: int = _limit("Time limit", "Stop a job once workers have spent this many seconds.", 1800, 1, 1e7)
    follow_seconds: int = _limit(
        "Following",
        "Seconds of training on idle workers when a page's sliders rest; 0 turns it off.",
        6,
        0,
        60,
    )
    memory_mb: int = _limit("Memory", "Megabytes of memory for each worker.", 1500, 300, 1e7)
    disk_mb: int = _limit("Disk", "Megabytes of disk for the result store.", 2000, 1, 1e9)

    def __post_init__(self) -> None:
        for setting in LIMITS:
            object.__setattr__(self, setting.name, setting.check(getattr(self, setting.name)))

    @classmethod
    def from_environment(cls) -> Self:
        """The limits that the server's variables give, such as PHASESCOPE_JOB_RUNS for `job_runs`."""
        given = {}
        for setting in LIMITS:
            variable = f"PHASESCOPE_{setting.name.upper()}"
            if text := os.environ.get(variable):
                given[setting.name] = replace(setting, name=variable).parse(text)
        return cls(**given)

    def check_runs(self, runs: int) -> None:
        if runs > self.job_runs:
            raise Refusal(f"This job has {runs:,} runs, and this server allows {self.job_runs:,}.")

    def has_memory_for(self, memory_bytes: float) -> bool:
        return IDLE_BYTES + memory_bytes <= self.memory_mb * 1e6

    def check_cost(self, seconds: float, memory_bytes: float) -> None:
        if not seconds <= self.job_seconds:
            allowed = duration(self.job_seconds)
            raise Refusal(f"This job would take about {duration(seconds)}, and this server allows {allowed}.")
        if not self.has_memory_for(memory_bytes):
            needed, allowed = (IDLE_BYTES + memory_bytes) / 1e6, f"{self.memory_mb:,} MB"
            raise Refusal(
                f"This job needs about {needed:,.0f} MB of memory, and this server allows {allowed}."
            )


LIMITS = tuple(
    Number(name=limit.name, default=limit.default, whole=True, **limit.metadata) for limit in fields(Limits)
)
"""The fields of Limits as settings, for the options of a command."""


def duration(seconds: float) -> str:
    for unit, length in (("days", 86400), ("hours", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{seconds:.0f} s"
