"""The eight phases: which one a solution is in, and the rate that the asymptotic laws give each."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from phasescope.evolution.landmarks import landmarks
from phasescope.evolution.points import check_problem
from phasescope.evolution.problem import Problem
from phasescope.evolution.solver.fixed_point import CUTOFF, DELTA, FALLBACK, FLOOR, LEVEL, SLOPE
from phasescope.networks.capabilities import Phases, Width
from phasescope.numerics.blocks import count_above
from phasescope.numerics.compilation import kernel
from phasescope.settings import Floats, Refusal, quote

PHASES = ("Ia", "Ib", "II", "III", "IV", "V", "VIa", "VIb")
_IA, _IB, _II, _III, _IV, _V, _VIA, _VIB = range(8)
NO_PHASE = -1


class Classified(NamedTuple):
    """One entry for each solution. See `Solution`."""

    phase: NDArray[np.int64]  # an index into PHASES, or NO_PHASE
    learned: NDArray[np.int64]
    width_limited: NDArray[np.bool_]
    qualitative: NDArray[np.bool_]


def classify(problem: Problem, points: Floats, out: Floats) -> Classified:
    """`out` holds the solutions at `points`, before `take_limit`."""
    target, model, limited = problem.target, problem.model, out[FLOOR] > out[CUTOFF]
    if not model.has("phases"):
        above = target.d - np.searchsorted(target.values[::-1], np.maximum(out[DELTA], out[LEVEL]), "right")
        return Classified(np.full(limited.size, NO_PHASE), above, limited, limited)
    phases: Phases = model.require("phases")
    edges = phases.noise_edge(target, points[0], out[DELTA])
    marks = np.empty((limited.size, 3))
    marks[:] = landmarks(problem, target.d)
    qualitative = limited.copy()
    if limited.any():  # elsewhere the solution is that of full width, and so is its phase
        widths, index = np.unique(points[2, limited], return_inverse=True)
        marks[limited] = np.array([landmarks(problem, width) for width in widths.tolist()])[index]
        narrow: Width = model.require("width")
        qualitative &= narrow.on_peak(points[0], marks[:, 2]) | (out[FALLBACK] > 0)
    counts = np.empty((2, limited.size), np.int64)
    _classify(target.values, target.rank, problem.noise, marks, edges, points, out, counts)
    return Classified(counts[0], counts[1], limited, qualitative)


@kernel
def _classify(
    values: Floats,
    rank: int,
    noise: float,
    marks: Floats,
    edges: Floats,
    points: Floats,
    out: Floats,
    counts: NDArray[np.int64],
) -> None:
    """The rule of docs/mathematics.md. Each row of `marks` holds the `Landmarks` of its point."""
    for i in range(points.shape[1]):
        n_eff, delta = points[0, i], out[DELTA, i]
        clear = count_above(values, delta)
        learned = clear if out[LEVEL, i] <= delta else count_above(values, out[LEVEL, i])
        visible, descent, threshold = marks[i, 0], marks[i, 1], marks[i, 2]
        if out[FLOOR, i] > edges[i]:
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
        counts[0, i], counts[1, i] = phase, learned


def predicted_slope(problem: Problem, phase: str, along: str = "n_eff") -> float | None:
    """The exponent of R deep inside a phase, at large d and full width (Defilippis et al., section 2.1).

    Parameters
    ----------
    problem : Problem
    phase : str
        One of `PHASES`; "peak", for the top of the interpolation peak; or "frontier", for the least risk
        against the compute.
    along : "n_eff" or "weight_decay"
        The setting that moves, while the other is fixed.

    Returns
    -------
    float or None
        None where there is no power law: the diagonal network's phase V, where R ≍ 1/ln(d/n); the peak and
        phases V and VI without noise, which do not exist; and phases II and IV of a spectrum that decays no
        faster than γ = ½.

    Examples
    --------
    >>> import phasescope as ps
    >>> ps.predicted_slope(ps.Problem("quadratic", gamma=1), "IV")
    -0.5
    """
    check_problem(problem)
    if phase not in (*PHASES, "peak", "frontier"):
        raise Refusal(f"phase must be one of {', '.join(PHASES)}, peak, frontier; got {quote(phase)}")
    if along not in ("n_eff", "weight_decay"):
        raise Refusal(f"along must be n_eff or weight_decay; got {quote(along)}")
    if phase == "frontier":
        return problem.model.require("width").compute_slope(problem)
    phases: Phases = problem.model.require("phases")
    gamma, noisy = problem.tail_exponent, problem.noise > 0
    slopes: dict[str, float | None] = {"Ia": 0.0, "Ib": 0.0, "III": -2.0}
    if gamma > 0.5:
        slopes |= {"II": 1 / gamma - 2, "IV": 1 / (2 * gamma) - 1 if noisy else 1 - 2 * gamma}
    if noisy:
        slopes |= {"V": phases.RISING_SLOPE, "VIa": -1.0, "VIb": -1.0}
    slope = slopes.get(phase)
    if along == "n_eff":
        return slope
    if phase == "peak":
        return -2 / 3 if noisy else None
    # In phases II and III the risk depends on λ/n_eff alone, and in the others not on λ at all.
    return None if slope is None else -slope if phase in ("II", "III") else 0.0
