"""What is known about narrow quadratic networks beyond their denoiser (Girardin et al., arXiv 2606.28242)."""

import numpy as np
from numpy.typing import NDArray

from phasescope.evolution.problem import Problem
from phasescope.networks.quadratic.denoiser import EigenvalueThreshold
from phasescope.networks.quadratic.roots import root_bounds as root_bounds
from phasescope.settings import Floats

# On the peak of a very narrow network, the usual form of the 1/d term leaves the equations with no root.
FALLBACK = EigenvalueThreshold(consistent=True)

_PEAK_REACH = 1.75  # the peak covers this factor in n_eff on either side of the threshold
_FEW_SAMPLES = 30


def compute_slope(problem: Problem) -> float | None:
    """A width p leaves a risk p^(1−2γ). Balance that against the best rate in n_eff, at a cost n_eff·p."""
    gamma = problem.tail_exponent
    if gamma <= 0.5:
        return None
    return (1 - 2 * gamma) / (2 * gamma + 1 if problem.noise else 2)


def on_peak(n_eff: Floats, threshold: Floats) -> NDArray[np.bool_]:
    """There, two starts on the same data end in different minima, and the theory can be 3 times too high."""
    return (n_eff < _FEW_SAMPLES) & (n_eff < _PEAK_REACH * threshold) & (threshold < _PEAK_REACH * n_eff)
