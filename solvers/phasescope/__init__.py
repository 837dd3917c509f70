"""The exact theory of how neural networks learn."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from phasescope import deep as deep
    from phasescope.readers import read_points as read_points
    from phasescope.readers import read_spectrum as read_spectrum
    from phasescope.shallow.bayes import bayes_risk as bayes_risk
    from phasescope.shallow.decomposition import Decomposition as Decomposition
    from phasescope.shallow.decomposition import decompose as decompose
    from phasescope.shallow.diagram import PhaseDiagram as PhaseDiagram
    from phasescope.shallow.diagram import phase_diagram as phase_diagram
    from phasescope.shallow.landmarks import interpolation_threshold as interpolation_threshold
    from phasescope.shallow.phases import PHASES as PHASES
    from phasescope.shallow.phases import predicted_slope as predicted_slope
    from phasescope.shallow.problem import Problem as Problem
    from phasescope.shallow.ridge import ridge_risk as ridge_risk
    from phasescope.shallow.solution import Solution as Solution
    from phasescope.shallow.solution import pruned_risk as pruned_risk
    from phasescope.shallow.solution import solve as solve
    from phasescope.shallow.spectra import Spectrum as Spectrum
    from phasescope.shallow.spectra import spectrum as spectrum
    from phasescope.shallow.tuning import optimal as optimal
    from phasescope.shallow.window import asymptotic_borders as asymptotic_borders
    from phasescope.shallow.window import diagram_window as diagram_window
    from phasescope.simulation.shallow import simulate as simulate

# Each name is imported on first use, so that a script pays only for the solvers that it calls.
_HOMES = {
    "Problem": "shallow.problem",
    "solve": "shallow.solution",
    "Solution": "shallow.solution",
    "pruned_risk": "shallow.solution",
    "interpolation_threshold": "shallow.landmarks",
    "optimal": "shallow.tuning",
    "bayes_risk": "shallow.bayes",
    "ridge_risk": "shallow.ridge",
    "decompose": "shallow.decomposition",
    "Decomposition": "shallow.decomposition",
    "spectrum": "shallow.spectra",
    "Spectrum": "shallow.spectra",
    "PHASES": "shallow.phases",
    "predicted_slope": "shallow.phases",
    "asymptotic_borders": "shallow.window",
    "diagram_window": "shallow.window",
    "phase_diagram": "shallow.diagram",
    "PhaseDiagram": "shallow.diagram",
    "simulate": "simulation.shallow",
    "read_spectrum": "readers",
    "read_points": "readers",
}


def __getattr__(name: str) -> Any:
    if name == "deep":
        return import_module("phasescope.deep")
    if name not in _HOMES:
        raise AttributeError(f"module 'phasescope' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"phasescope.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__


__all__ = ["deep", *_HOMES]
