"""The eight phases: which one a solution is in, and the rate that the asymptotic laws give each."""

import math

import numpy as np
from numpy.typing import NDArray

from phasescope.settings import Floats, quote
from phasescope.shallow.blocks import count_above
from phasescope.shallow.evolution import kappa
from phasescope.shallow.fixed_point import CUTOFF, DELTA, LEVEL, SLOPE
from phasescope.shallow.landmarks import landmarks
from phasescope.shallow.lanes import kernel
from phasescope.shallow.problem import Problem

PHASES = ("Ia", "Ib", "II", "III", "IV", "V", "VIa", "VIb")
_IA, _IB, _II, _III, _IV, _V, _VIA, _VIB = range(8)


def classify(
    problem: Problem, points: Floats, out: Floats
) -> tuple[NDArray[np.int64], NDArray[np.int64], Floats]:
    """For each solution in `out`: the index into PHASES, the count K of learned values, the noise's edge."""
    counts, edges = np.empty((2, points.shape[1]), np.int64), np.empty(points.shape[1])
    target, marks = problem.target, landmarks(problem)
    _classify(target.values, target.rank, kappa(problem), problem.noise, *marks, points, out, counts, edges)
    return counts[0], counts[1], edges


@kernel
def _classify(
    values: Floats,
    rank: int,
    kappa: float,
    noise: float,
    visible: float,
    descent: float,
    threshold: float,
    points: Floats,
    out: Floats,
    counts: NDArray[np.int64],
    edges: Floats,
) -> None:
    """The rule of docs/mathematics.md."""
    for i in range(points.shape[1]):
        n_eff, delta = points[0, i], out[DELTA, i]
        clear = count_above(values, delta)
        learned = clear if out[LEVEL, i] <= delta else count_above(values, out[LEVEL, i])
        edge = 2 * delta
        if kappa == 1:
            edge = delta * math.sqrt(max(1.0, 2 * math.log(values.size / min(n_eff, max(1, clear)))))
        if out[CUTOFF, i] > edge:
            phase = _IB if learned == 0 else _III if learned == rank else _II
        elif n_eff < visible:
            phase = _IA
        elif noise == 0:
            phase = _III if clear == rank else _IV
        elif clear == rank and (rank == values.size or n_eff >= threshold):
            phase = _VIB  # a target's zeros leave a bulk, which passes through the peak first
        elif n_eff >= threshold:
            phase = _VIA
        elif out[SLOPE, i] <= 0:
            phase = _IV
        else:  # a rise before the risk has fallen is the end of Ia, and not the approach to the peak
            phase = _IA if n_eff < descent else _V
        counts[0, i], counts[1, i], edges[i] = phase, learned, edge


def predicted_slope(problem: Problem, phase: str) -> float | None:
    """The exponent of R in n_eff at fixed λ, deep inside this phase and at large d.

    It is None where there is no power law: the diagonal network's phase V, where R ≍ 1/ln(d/n); phases V and
    VI without noise, which do not exist; and phases II and IV of a spectrum that decays no faster than γ = ½.
    """
    if phase not in PHASES:
        raise ValueError(f"phase must be one of {', '.join(PHASES)}; got {quote(phase)}")
    gamma, noisy = problem.tail_exponent, problem.noise > 0
    slopes = {"Ia": 0.0, "Ib": 0.0, "III": -2.0}
    if gamma > 0.5:
        slopes |= {"II": 1 / gamma - 2, "IV": 1 / (2 * gamma) - 1 if noisy else 1 - 2 * gamma}
    if noisy:
        slopes |= {"VIa": -1.0, "VIb": -1.0} | ({"V": 0.4} if problem.network == "quadratic" else {})
    return slopes.get(phase)
