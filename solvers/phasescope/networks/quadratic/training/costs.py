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
    aspect, variance = 4 * n / d**2, problem.noise + 2 * problem.power
    strength = weight_decay / (aspect * (float(problem.values[0]) + 2 * math.sqrt(variance / aspect)))
    rank = min(0.8 * math.sqrt(n), 0.85 * d) / (1 + 20 * strength)  # S vanishes at a strength of about 1
    steps = _steps(problem, n, weight_decay * d / 2 / math.sqrt(n * variance)) if strength < 1.2 else 0.0
    if width < d:
        load = min(freedom(d, width) / n, 1.0)  # the steps slow down as the network comes to fit its labels
        steps = 25 + 25 * math.log(width) + 600 * load**2 if width < rank else steps + 20
        rank = min(rank, width)
    if measurements == "gaussian":
        return _gaussian(d, n, steps)
    if width >= d and n + 1 < d:  # it is trained in the span of the inputs
        inner = _network(n + 1, n, rank, steps, width)
        return Cost(inner.seconds + d**2 * (1e-8 + 3e-11 * d), inner.memory_bytes + 16 * n * d + 50 * d**2)
    return _network(d, n, rank, steps, width)


def _steps(problem: Problem, n: int, penalty: float) -> float:
    """The passes at full width, for a `penalty` μ/‖y‖. Either that or many samples keep them few."""
    d = problem.d
    threshold = (0.28 if problem.noise > 0.01 * problem.power else 0.45) * d**2
    by_samples = 35 / math.log(n / threshold) if n > 1.05 * threshold else 800
    return 8 + min(by_samples, 60 * (10 * d / n) ** 0.3 / math.sqrt(penalty + 1e-9))


def _eigensystem(d: int) -> float:
    return 5e-5 + 3e-8 * d**2 + 1e-10 * d**3


def _network(d: int, n: int, rank: float, steps: float, width: int) -> Cost:
    draw, data_bytes = n * (2.5e-9 * d + 2e-8), n * (4.0 * d + 8)
    image = n * d * (1e-11 * d + 1e-9) + _eigensystem(d)
    if width >= d and streams(d, n) and rank > 0.4 * d:
        one_pass, images = image, 3.0
    else:
        one_pass = 4e-5 + 2.2e-11 * (rank + 12) * d * (n + 2 * d)
        images = 1.0 if rank >= width else 1 + math.sqrt(steps)
    drawn_again = max(0.0, 1 - DATA_BYTES / data_bytes)
    seconds = draw + images * image + steps * (one_pass + drawn_again * draw)
    held = min(data_bytes, DATA_BYTES) + min(4 * n * (rank + 16), HIDDEN_SHARE * DATA_BYTES)
    return Cost(seconds, held + 5e6 + 40 * d * min(n, 1536) + 130 * d**2 + 220 * rank * d)


def _gaussian(d: int, n: int, steps: float) -> Cost:
    entries = freedom(d, d) * min(n, freedom(d, d))
    one_pass = 1e-4 + 3e-8 * d**2 + entries * (3e-10 if entries < 4e6 else 5e-10)
    seconds = 4e-9 * entries + (1 + math.sqrt(steps)) * _eigensystem(d) + steps * one_pass
    return Cost(seconds, 4.2 * entries + 300 * d**2)
