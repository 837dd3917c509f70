"""From the arguments of a public call to checked points: the columns (n_eff, λ, width) of one array."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from phasescope.evolution.problem import Problem
from phasescope.evolution.settings import FULL, N_EFF, OPTIMAL, TUNABLE_DECAY, WIDTH
from phasescope.settings import Floats, Refusal, quote


class Request(NamedTuple):
    """Checked points, the shape that they broadcast to, and which of their rows are still to be tuned."""

    points: Floats
    shape: tuple[int, ...]
    best_decay: bool
    best_width: bool


def check_problem(problem: Any) -> None:
    if not isinstance(problem, Problem):
        raise Refusal(f"problem must be a Problem; got {quote(problem)}")


def request(
    problem: Problem, n_eff: ArrayLike, weight_decay: ArrayLike | str, width: ArrayLike | str | None = None
) -> Request:
    """Full width is d. Where "optimal" was asked for, λ is 0 and the width is full until they are tuned."""
    check_problem(problem)
    best_decay = isinstance(weight_decay, str) and TUNABLE_DECAY.check(weight_decay) == OPTIMAL
    word = FULL if width is None else WIDTH.check(width) if isinstance(width, str) else None
    if word != FULL:
        problem.model.require("width")
    rows = (
        N_EFF.check_array(n_eff),
        0.0 if best_decay else TUNABLE_DECAY.check_array(weight_decay),
        float(problem.d) if word else WIDTH.check_array(width),  # type: ignore[arg-type]
    )
    points, shape = stacked(rows, "n_eff, weight_decay and width")
    return Request(points, shape, best_decay, word == OPTIMAL)


def stacked(rows: tuple[Floats | float, ...], names: str) -> tuple[Floats, tuple[int, ...]]:
    """Arrays that broadcast, as the rows of a new one, and the shape that they broadcast to."""
    try:
        shape = np.broadcast(*rows).shape
    except ValueError:
        shapes = ", ".join(str(np.shape(row)) for row in rows)
        raise Refusal(f"{names} must have shapes that broadcast; got {shapes}") from None
    points = np.empty((len(rows), *shape))
    for index, row in enumerate(rows):
        points[index] = row
    return points.reshape(len(rows), -1), shape
