"""The runs of training over time that ship with the package."""

from phasescope.dynamics.descent import Descent
from phasescope.evolution.problem import Problem


def plan() -> list[tuple[Descent, int]]:
    """The Training tab's first view for each network, and the same at d = 40; then its lessons' runs."""
    small = Problem("quadratic", d=40)
    exact = small.replace(noise=0)
    tasks = [
        *(
            Descent(Problem(network, d), time=1000)
            for network in ("quadratic", "diagonal")
            for d in (100, 40)
        ),
        *(Descent(small.replace(noise=0.1), 1000, 0.1, 100, init) for init in (1e-8, 0.3)),
        *(Descent(small.replace(noise=1), 20, decay, 1000, 1e-4) for decay in (0.01, 1)),
        *(Descent(exact, 10, decay, 1e4, init) for decay, init in ((0.01, 8), (0.001, 8), (0.01, 1e-3))),
    ]
    return [(task, 1) for task in tasks]
