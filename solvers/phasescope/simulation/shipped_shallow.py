"""The trained shallow networks that ship with the package."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

from phasescope.evolution.problem import Problem
from phasescope.evolution.settings import N_EFF, WEIGHT_DECAY
from phasescope.simulation.shallow import Training

Entries = Iterator[tuple[Training, int]]

NEIGHBOURS: list[dict[str, Any]] = [
    *({"gamma": gamma} for gamma in (0.75, 1.5, 2)),
    *({"noise": noise} for noise in (0, 0.1, 1, 2)),
    *({"d": d} for d in (50, 200)),
]


def plan() -> list[tuple[Training, int]]:
    """Each task with its number of seeds. The first screen comes first."""
    seeds: dict[Training, int] = {}
    for task, count in (*_quadratic(), *_diagonal(), *_narrow()):
        seeds[task] = max(count, seeds.get(task, 0))
    return list(seeds.items())


def _steps(low: float, high: float, digits: Sequence[int] = (1, 3)) -> list[float]:
    """The round numbers from low to high that start with one of these digits."""
    numbers = (float(f"{digit}e{exponent}") for exponent in range(-6, 13) for digit in digits)
    return [number for number in numbers if low <= number <= high]


def _grid(
    problem: Problem,
    n_effs: Sequence[float],
    decays: Sequence[float],
    seeds: int,
    measurements: str = "network",
) -> Entries:
    return (
        (Training(problem, n_eff, decay, measurements), seeds) for decay, n_eff in product(decays, n_effs)
    )


def _cross(problem: Problem, n_effs: Sequence[float], decays: Sequence[float], seeds: int) -> Entries:
    """The two curves through the first screen's point."""
    yield from _grid(problem, n_effs, [WEIGHT_DECAY.default], seeds)
    yield from _grid(problem, [N_EFF.default], decays, seeds)


def _quadratic() -> Entries:
    problem, fine = Problem("quadratic"), (1, 2, 3, 5)
    n_effs = [*_steps(0.1, 3000, fine), 7, 15, 25, 29, 35, 40, 70]
    yield from _cross(problem, n_effs, [0, *_steps(1e-4, 3e-3), *_steps(0.01, 300, fine)], 8)
    yield from _grid(problem, [0.1, 0.3, 1, 2, 3, 5, 10], [WEIGHT_DECAY.default], 8, "gaussian")
    yield from _grid(problem, [20, 30], [WEIGHT_DECAY.default], 4, "gaussian")
    yield from _grid(problem, _steps(0.1, 1000), _steps(1e-3, 100), 4)
    yield from _grid(problem, [15, 20, 25, 29, 35, 40, 50], [0, 1e-3, 1e-2], 4)  # the peak
    yield from _grid(problem, [1e4], [0.1, 1, 10, 30, 100], 4)  # phases III and VIb
    for changes in NEIGHBOURS:
        neighbour = Problem("quadratic", **changes)
        yield from _cross(neighbour, [*_steps(0.1, 1000), 20, 50], _steps(0.01, 100, [1]), 4)
    yield from _grid(Problem("quadratic", d=50), _steps(3000, 3e4), [0.1, 100], 4)
    yield from _grid(Problem("quadratic", noise=0), _steps(0.1, 1000), [1e-3, 1e-2, 1], 4)


def _narrow() -> Entries:
    """The risk against the width, at the first screen's point and across a peak; and against the samples."""
    problem, larger = Problem("quadratic"), Problem("quadratic", d=200)
    widths = (2, 3, 5, 7, 10, 15, 20, 30, 50, 70)
    yield from ((Training(problem, N_EFF.default, WEIGHT_DECAY.default, width=p), 8) for p in (1, *widths))
    yield from ((Training(larger, 40, 0.03, width=p), 8) for p in (*widths, larger.d))
    yield from ((Training(larger, 40, 1, width=p), 8) for p in (3, 7, 30, larger.d))
    for width, n_eff in product((1, 3, 10, 30), _steps(10, 3000)):
        yield Training(problem, n_eff, WEIGHT_DECAY.default, width=width), 8


def _diagonal() -> Entries:
    """Its risk varies strongly with the target, which each seed draws anew."""
    problem, fine = Problem("diagonal"), (1, 2, 3, 5)
    peak = [70, 80, 90, 110, 120, 150]
    yield from _cross(problem, [*_steps(1, 1e6, fine), *peak, 1e7, 1e8], _steps(1e-4, 300, fine), 200)
    yield from _grid(problem, _steps(1, 1e6), _steps(1e-3, 1000), 48)
    yield from _grid(problem, [20, 50, *peak, 200], [1e-3, 1e-2], 100)
    for changes in NEIGHBOURS:
        neighbour = Problem("diagonal", **changes)
        yield from _cross(neighbour, [*_steps(1, 1e5), 50, 200, 1e6], _steps(1e-3, 100, [1]), 64)
    yield from _grid(Problem("diagonal", noise=0), _steps(1, 1000), [0, 1e-3, 1e-2, 1], 48)
