"""Simulations of deep random networks. One seed is one trial, with a new teacher and new data.

Each experiment has a task, a result that `from_records(task, records)` builds from whichever seeds
are at hand, a helper that lists the standard tasks for given settings, and a function that runs it
through the store:

    experiment             task             result            standard tasks                function
    errors of a method     CurveTask        Simulation        curve_tasks, penalty_tasks    simulate
    Gaussian equivalence   EquivalenceTask  Equivalence       equivalence_tasks             equivalence
    of order d² samples    QuadraticTask    QuadraticSamples  quadratic_tasks               quadratic_samples

`Simulation.gap_to(bayes)` is the paired gap between two methods.
"""

from phasescope.simulation.deep.covariance import Equivalence, EquivalenceTask, equivalence
from phasescope.simulation.deep.curves import CurveTask
from phasescope.simulation.deep.quadratic import QuadraticSamples, QuadraticTask, quadratic_samples
from phasescope.simulation.deep.standard import (
    ALPHAS,
    curve_tasks,
    equivalence_tasks,
    penalty_tasks,
    quadratic_tasks,
)
from phasescope.simulation.deep.summary import Gap, Simulation, simulate
from phasescope.simulation.deep.trials import CannotSimulate

__all__ = [
    "ALPHAS",
    "CannotSimulate",
    "CurveTask",
    "Equivalence",
    "EquivalenceTask",
    "Gap",
    "QuadraticSamples",
    "QuadraticTask",
    "Simulation",
    "curve_tasks",
    "equivalence",
    "equivalence_tasks",
    "penalty_tasks",
    "quadratic_samples",
    "quadratic_tasks",
    "simulate",
]
