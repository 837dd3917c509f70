"""How long one seed takes, and how much memory it needs.

Each formula counts the operations of a trainer. The constants are fitted to one core of a recent server, and
leave out compilation.
"""

import math

from phasescope.evolution.problem import Problem
from phasescope.networks.quadratic.training.sizes import DATA_BYTES, HIDDEN_SHARE, freedom, streams
from phasescope.simulation.task import Cost


def estimate(problem: Problem, n: int, weight_decay: float, measurements: str, width: int) -> Cost:
    d = problem.d
    aspect = 4 * n / d**2
    edge = float(problem.values[0]) + 2 * math.sqrt((problem.noise + 2 * problem.power) / aspect)
    strength = weight_decay / (aspect * edge)  # S vanishes at about 1
    if width < d:
        return _narrow(d, n, strength, measurements, width)
    if measurements == "gaussian":
        return _gaussian(d, n, strength)
    return _streamed(d, n, strength) if streams(d, n) else _in_memory(d, n, strength)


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
    drawn_again = max(0.0, 1 - DATA_BYTES / data_bytes)
    seconds = draw + one_pass + passes * (one_pass + drawn_again * draw)
    return Cost(seconds, min(data_bytes, DATA_BYTES) + 3e6 + 15e3 * d + 120 * d**2)


def _gaussian(d: int, n: int, strength: float) -> Cost:
    unknowns = d * (d + 1) // 2
    entries = unknowns * min(n, unknowns)
    products = 1e-7 if n < 10 * unknowns else 3e-8
    iterations = entries * products * (1 if entries < 4e6 else 2) + 40 * _eigensystem(d)
    seconds = 8e-9 * entries + _eigensystem(d) + _effort(strength, 8) * iterations
    return Cost(seconds, 4.2 * entries + 200 * d**2)


def _narrow(d: int, n: int, strength: float, measurements: str, width: int) -> Cost:
    load = min(freedom(d, width) / n, 1.0)  # the steps slow down as the network comes to fit its labels
    steps = 10 + max(_effort(strength, 25), 0.1) * (30 + 25 * math.log(width) + 500 * load**2)
    overhead = 1e-4 + 2e-8 * width * d + 6e-11 * width * d**2 + _eigensystem(d) / 20
    if measurements == "gaussian":
        entries = freedom(d, d) * min(n, freedom(d, d))
        one_pass = 6e-10 * entries + 3e-8 * d**2
        return Cost(8e-9 * entries + steps * (one_pass + overhead), 4.2 * entries + 300 * d**2)
    draw, data_bytes = n * (9e-9 * d + 2e-8), n * (4.0 * d + 8)
    one_pass = n * (4e-11 * d * (width + 6) + 1e-9 * width + 1e-8)
    drawn_again = max(0.0, 1 - DATA_BYTES / data_bytes)
    seconds = (
        draw + 5e-11 * n * d**2 + 3 * _eigensystem(d) + steps * (one_pass + drawn_again * draw + overhead)
    )
    held = min(data_bytes, DATA_BYTES) + min(4.0 * n * (width + 1), HIDDEN_SHARE * DATA_BYTES)
    return Cost(seconds, held + 5e6 + 40e3 * d + 80 * d**2 + 200 * width * d)
