"""The trained networks of the shallow paper's figures that come with the package."""

from phasescope.simulation import shipped_shallow
from phasescope.simulation.figures import DESIGNS
from phasescope.simulation.shallow import Training


def plan() -> list[tuple[Training, int]]:
    """Each task with its number of seeds, but for those that the dashboard's own archive holds."""
    covered = dict(shipped_shallow.plan())
    seeds: dict[Training, int] = {}
    for design in DESIGNS.values():
        for problem in design.problems():
            for task, count in design.runs(problem):
                if count > covered.get(task, 0):
                    seeds[task] = max(count, seeds.get(task, 0))
    return list(seeds.items())
