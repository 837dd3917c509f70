"""Tasks that stand in for training: quick, and able to misbehave on request."""

import os
import signal
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil

from phasescope.simulation.task import Cost


@dataclass(frozen=True)
class Toy:
    """`seconds` is only claimed; `sleep` is spent. Each run leaves a line "name seed pid" in `log`."""

    name: int = 0
    seconds: float = 1e-4
    memory: float = 1e6
    sleep: float = 0.0
    log: Path | None = None
    fault: str = ""
    fault_seed: int = 0

    def key(self):
        return {"kind": "toy", "recipe": 1, "name": self.name}

    def cost(self):
        return Cost(self.seconds, self.memory)

    def run(self, seed):
        first_time = self.log and not any(run[:2] == (self.name, seed) for run in runs(self.log))
        if self.log:
            with self.log.open("a") as log:
                log.write(f"{self.name} {seed} {os.getpid()}\n")
        if seed == self.fault_seed:
            if self.fault == "die" or (self.fault == "die once" and first_time):
                os.kill(os.getpid(), signal.SIGKILL)
            if self.fault == "raise":
                raise ArithmeticError("no luck in /secret/place")
            if self.fault == "hang":
                sum(range(10**11))  # holds the GIL, as a compiled kernel may
            if self.fault == "hog":
                held = np.ones(80 * 10**6)
                time.sleep(30 * held[0])
        time.sleep(self.sleep)
        return expected(self.name, seed)


class OnUpload(Toy):
    def key(self):
        return super().key() | {"spectrum": "0123"}


def expected(name, seed):
    values = np.random.default_rng([name, seed]).normal(size=20)
    return {"risk": np.array(values.var()), "values": values}


def same(first, second):
    return list(first) == list(second) and all(
        isinstance(first[name], np.ndarray)
        and (first[name].dtype, first[name].shape) == (second[name].dtype, second[name].shape)
        and first[name].tobytes() == second[name].tobytes()
        for name in first
    )


def all_right(results, tasks, seeds):
    return [len(records) for records in results] == [seeds] * len(tasks) and all(
        same(record, expected(task.name, seed))
        for task, records in zip(tasks, results, strict=True)
        for seed, record in enumerate(records)
    )


def runs(log):
    """(name, seed, pid) of every run that has started."""
    lines = log.read_text().split("\n")[:-1] if log.exists() else []
    return [tuple(map(int, line.split())) for line in lines]


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)


def gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
