"""The public names of `simulation.deep`, which `lazy_loader` can only take from a module of this package."""

from phasescope.simulation.deep import (
    Equivalence,
    Gap,
    QuadraticSamples,
    Simulation,
    equivalence,
    quadratic_samples,
    simulate,
)

__all__ = [
    "Equivalence",
    "Gap",
    "QuadraticSamples",
    "Simulation",
    "equivalence",
    "quadratic_samples",
    "simulate",
]
