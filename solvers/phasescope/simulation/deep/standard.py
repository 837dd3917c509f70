"""The standard tasks for settings given by name, as a preset or the page holds them.

The shipped results use these same lists, so equal settings find them in the store. A list leaves
out what cannot be run: a method that does not admit the λ, and a task that raises CannotSimulate.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from phasescope.deep import settings
from phasescope.deep.penalties import admissible_range
from phasescope.deep.presets import build, complete
from phasescope.settings import Floats
from phasescope.simulation.deep.covariance import EquivalenceTask
from phasescope.simulation.deep.curves import CurveTask
from phasescope.simulation.deep.quadratic import QuadraticTask
from phasescope.simulation.deep.trials import CannotSimulate

ALPHAS = (0.25, 0.5, 0.75, 1.0, 1.5, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0)
PENALTIES = (1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0)
_NEGATIVE_SHARES = (0.75, 0.5, 0.25)  # of the kernel's bound −B; nearer to it, finite sizes are erratic


def curve_tasks(values: Mapping[str, Any]) -> list[CurveTask]:
    """The learning curve over `ALPHAS` of each method of the task, at the given λ. Bayes comes first."""
    penalty = complete(values)["weight_decay"]
    return _tasks(values, ALPHAS, lambda method, low: penalty)


def penalty_tasks(values: Mapping[str, Any]) -> list[CurveTask]:
    """The error against λ, at the given α, of each method of the task that has a penalty.

    The λ are `PENALTIES`, and for the kernel also three negative ones. The given λ plays no part.
    """

    def grid(method: str, low: float) -> Floats | None:
        negative = [float(f"{share * low:.2g}") for share in _NEGATIVE_SHARES if low < 0]
        return None if method in settings.BAYES_METHODS else np.array([*negative, *PENALTIES])

    return _tasks(values, complete(values)["alpha"], grid)


def _tasks(values: Mapping[str, Any], alpha: Any, penalties: Callable[[str, float], Any]) -> list[CurveTask]:
    """A task for each method. `penalties(method, least λ)` gives its λ, or None to leave it out."""
    chosen = complete(values)
    teacher, features = build(chosen)
    tasks = []
    for method in settings.METHODS[chosen["task"]]:
        allowed = admissible_range(teacher, method, features)
        penalty = penalties(method, allowed.low)
        if penalty is not None and (isinstance(penalty, str) or allowed.admits(penalty).all()):
            with suppress(CannotSimulate):
                tasks.append(CurveTask(teacher, method, alpha, penalty, features, chosen["width_ratio"]))
    return tasks


def equivalence_tasks(values: Mapping[str, Any]) -> list[EquivalenceTask]:
    """The check of Gaussian equivalence for the teacher: one task, or none."""
    try:
        return [EquivalenceTask(build(values)[0])]
    except CannotSimulate:
        return []


def quadratic_tasks(values: Mapping[str, Any]) -> list[QuadraticTask]:
    """The experiment with of order d² samples: one task, which depends on `quadratic_activation` alone."""
    return [QuadraticTask(complete(values)["quadratic_activation"])]
