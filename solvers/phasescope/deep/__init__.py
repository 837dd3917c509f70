"""Learning a deep random network: the limiting test errors, and simulations of real networks.

The model is that of Cui, Krzakala and Zdeborová, "Bayes-optimal Learning of Deep Random Networks of
Extensive-width" (ICML 2023). docs/deep-networks.md has the equations.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from phasescope.deep.penalties import PenaltyRange, admissible_range
from phasescope.deep.presets import PRESETS, Preset, build
from phasescope.deep.settings import METHODS
from phasescope.deep.teacher import Layer, Stage, Teacher

if TYPE_CHECKING:
    from phasescope.deep.theory import Prediction as Prediction
    from phasescope.deep.theory import error as error
    from phasescope.simulation.deep import Equivalence as Equivalence
    from phasescope.simulation.deep import Gap as Gap
    from phasescope.simulation.deep import QuadraticSamples as QuadraticSamples
    from phasescope.simulation.deep import Simulation as Simulation
    from phasescope.simulation.deep import equivalence as equivalence
    from phasescope.simulation.deep import quadratic_samples as quadratic_samples
    from phasescope.simulation.deep import simulate as simulate

# These are imported on first use, so that reading the settings loads neither Numba nor SciPy.
_HOMES = {
    "Prediction": "deep.theory",
    "error": "deep.theory",
    "Equivalence": "simulation.deep",
    "Gap": "simulation.deep",
    "QuadraticSamples": "simulation.deep",
    "Simulation": "simulation.deep",
    "equivalence": "simulation.deep",
    "quadratic_samples": "simulation.deep",
    "simulate": "simulation.deep",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'phasescope.deep' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"phasescope.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__


__all__ = [
    "METHODS",
    "PRESETS",
    "Layer",
    "PenaltyRange",
    "Preset",
    "Stage",
    "Teacher",
    "admissible_range",
    "build",
]
__all__ += _HOMES
