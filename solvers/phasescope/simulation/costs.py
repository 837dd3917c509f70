"""How long one seed takes, and how much memory it needs."""

from phasescope.shallow.problem import Problem
from phasescope.simulation.quadratic import streams
from phasescope.simulation.task import Cost


def estimate(problem: Problem, n: int, weight_decay: float, measurements: str) -> Cost:
    d = problem.d
    if problem.network == "diagonal":
        rows = min(n, d)
        return Cost(3e-4 + 1e-8 * rows * d + 1e-10 * rows**2 * d, 8.0 * rows * (d + 3 * rows) + 100 * d)
    if measurements == "gaussian":
        entries = d * (d + 1) / 2 * min(n, d * (d + 1) / 2)
        return Cost(0.01 + 1e-7 * entries + 5e-8 * d**3, 4 * entries + 200.0 * d**2)
    if streams(d, n):
        return Cost(0.01 + 1e-9 * n * d**2, min(4.0 * n * d, 4e8) + 200.0 * d**2)
    return Cost(0.02 + 1e-8 * n * d**2 + 5e-8 * d**3, 48.0 * n * d + 200.0 * d**2)
