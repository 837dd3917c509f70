"""The simulations of deep random networks that come with the package."""

from phasescope.deep.presets import PRESETS
from phasescope.simulation.deep import curve_tasks, equivalence_tasks, penalty_tasks, quadratic_tasks
from phasescope.simulation.task import Task

_CURVE_SEEDS = {"main_regression": 30, "main_classification": 100}  # the logistic gap of 1e-4 needs many
_SEEDS = 10
_EQUIVALENCE_SEEDS = 3
_DEEPEST = {"depth": 9}  # the paper shows the output's histogram at depths 3 and 9


def plan() -> list[tuple[Task, int]]:
    """Each standard task of each preset, once, and the deepest check of equivalence, with their seeds."""
    wanted: list[tuple[Task, int]] = [(task, _EQUIVALENCE_SEEDS) for task in equivalence_tasks(_DEEPEST)]
    for name, preset in PRESETS.items():
        values = preset.values
        wanted += [(task, _CURVE_SEEDS.get(name, _SEEDS)) for task in curve_tasks(values)]
        wanted += [(task, _SEEDS) for task in penalty_tasks(values)]
        wanted += [(task, _SEEDS) for task in quadratic_tasks(values)]
        wanted += [(task, _EQUIVALENCE_SEEDS) for task in equivalence_tasks(values)]
    distinct: dict[str, tuple[Task, int]] = {}
    for task, seeds in sorted(wanted, key=lambda entry: entry[1]):
        distinct[repr(task.key())] = task, seeds
    return list(distinct.values())
