"""How long one seed takes, and how much memory it needs.

Each formula counts the operations of a trainer. The constants are fitted to one core of a recent server, and
leave out compilation.
"""

import math

from phasescope.shallow.problem import Problem
from phasescope.simulation.task import Cost
from phasescope.simulation.trainers.data import KEPT_BYTES
from phasescope.simulation.trainers.quadratic import streams


def estimate(problem: Problem, n: int, weight_decay: float, measurements: str) -> Cost:
    d = problem.d
    if problem.network == "diagonal":
        return _diagonal(d, n, weight_decay / math.sqrt((problem.noise + problem.power) * n / d))
    aspect = 4 * n / d**2
    edge = float(problem.values[0]) + 2 * math.sqrt((problem.noise + 2 * problem.power) / aspect)
    strength = weight_decay / (aspect * edge)  # S vanishes at about 1
    if measurements == "gaussian":
        return _gaussian(d, n, strength)
    return _streamed(d, n, strength) if streams(d, n) else _in_memory(d, n, strength)


def _diagonal(d: int, n: int, strength: float) -> Cost:
    """`strength` is λ over the typical correlation of a column with the labels."""
    rows = min(n, d)
    draw = 6e-5 + 5e-8 * d + (9e-9 * rows * d if n < d else 1e-6 * d + 5e-9 * d**2)
    closed_form = n >= d and strength < 1e-8
    ease = 1.0 if closed_form else max(strength + 0.3 * max(1 - d / n, 0), 1e-9)
    sweeps = 10 + 7 / ease + 0.15 / ease**2
    homotopy_sweeps = 6 * (rows + 10)
    per_sweep = (1e-10 if rows * d < 2e6 else 2e-10) * d * (rows + 20)
    factor_bytes = 32 * rows**2 if sweeps > homotopy_sweeps / 20 else 0
    return Cost(draw + per_sweep * min(sweeps, homotopy_sweeps), 4.0 * rows * d + 100 * d + factor_bytes)


def _eigensystem(d: int) -> float:
    return 1e-4 + 1.2e-7 * d**2 + 2e-10 * d**3


def _effort(strength: float, relief: float) -> float:
    """The share of the iterations that are left when weight decay lowers the rank."""
    return 1 / (1 + relief * strength) if strength < 1.2 else 0.0


def _in_memory(d: int, n: int, strength: float) -> Cost:
    span = min(d, n + 1)
    one_pass = n * span * (1e-10 * span + 2e-9)
    passes = 40 + 130 * min(1, 4 * n / d**2)
    start = 2e-4 + 1e-8 * n * d + one_pass + _eigensystem(span) / 2 + d**2 * (1e-8 + 3e-11 * d)
    iterations = 50 * (_eigensystem(span) + 1.5e-4) + passes * one_pass
    return Cost(
        start + _effort(strength, 25) * iterations, 44.0 * n * span + 16 * n * d + 100 * span**2 + 50 * d**2
    )


def _streamed(d: int, n: int, strength: float) -> Cost:
    draw, data_bytes = n * (9e-9 * d + 2e-8), n * (4.0 * d + 8)
    one_pass = n * (5e-11 * d**2 + 1e-9 * d + 2e-8) + 1.5 * _eigensystem(d)
    passes = _effort(strength, 4) * (6 + 28 / math.log(2 * n / (d * (d + 1))))
    drawn_again = max(0.0, 1 - KEPT_BYTES / data_bytes)
    seconds = draw + one_pass + passes * (one_pass + drawn_again * draw)
    return Cost(seconds, min(data_bytes, KEPT_BYTES) + 3e6 + 15e3 * d + 120 * d**2)


def _gaussian(d: int, n: int, strength: float) -> Cost:
    unknowns = d * (d + 1) // 2
    entries = unknowns * min(n, unknowns)
    products = 1e-7 if n < 10 * unknowns else 3e-8
    iterations = entries * products * (1 if entries < 4e6 else 2) + 40 * _eigensystem(d)
    seconds = 8e-9 * entries + _eigensystem(d) + _effort(strength, 8) * iterations
    return Cost(seconds, 4.2 * entries + 200 * d**2)
