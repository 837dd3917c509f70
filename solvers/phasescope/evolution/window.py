"""The window of the phase diagram, and the asymptotic borders inside it."""

from __future__ import annotations

import math

import numpy as np

from phasescope.evolution.problem import Problem
from phasescope.evolution.settings import N_EFF, WEIGHT_DECAY
from phasescope.networks.capabilities import Phases
from phasescope.settings import Floats

Window = tuple[tuple[float, float], tuple[float, float]]


def _ends(problem: Problem) -> tuple[float, float]:
    """The largest target value, and the smallest that is not zero."""
    largest = problem.target.at(1)
    return largest, max(problem.target.at(problem.target.rank), 1e-60 * largest)


def _decades(low: float, high: float, least: float, most: float) -> tuple[float, float]:
    """Whole decades around (low, high) within the limits, at least four of them."""
    floor, ceiling = round(math.log10(least)), round(math.log10(most))
    first = min(max(math.floor(math.log10(low) + 1e-9), floor), ceiling - 4)
    last = min(max(math.ceil(math.log10(high) - 1e-9), first + 4), ceiling)
    return float(f"1e{first}"), float(f"1e{last}")


def diagram_window(problem: Problem) -> Window:
    """Whole decades of n_eff and λ that hold all eight phases, if the limits allow.

    The window follows from the borders of Defilippis et al., section 2.1. It is the same for every network,
    and for every Δ up to 10.

    Parameters
    ----------
    problem : Problem

    Returns
    -------
    ((n_low, n_high), (λ_low, λ_high))

    Examples
    --------
    >>> import phasescope as ps
    >>> ps.diagram_window(ps.Problem("quadratic"))
    ((0.1, 1000000.0), (0.0001, 10000.0))
    """
    d, power, noise = problem.d, problem.power, max(1.0, problem.noise / 10)
    largest, smallest = _ends(problem)
    # The largest value leaves the noise near n_eff = Q·d/s₁², and the smallest near Δ·d/s_d².
    last = max(50 * noise * d / smallest**2, 15 * (d / smallest**2) ** 1.2, 30.0 * d)
    samples = _decades(power * d / largest**2 / 10, last, N_EFF.low, N_EFF.high)
    # The bulk goes near λ = √(Δ·n_eff/d), and the smallest value near λ = n_eff·s_d/d.
    low = math.sqrt(min(power, 1.0) * samples[0] / d) / 300
    high = max(10 * samples[1] * smallest / d, 30 * math.sqrt(noise * samples[1] / d), 100 * power / largest)
    return samples, _decades(low, high, 1e-30, WEIGHT_DECAY.high)


def asymptotic_borders(problem: Problem) -> dict[str, tuple[Floats, Floats]]:
    """The borders between the phases as d → ∞, at full width (Defilippis et al., figure 1).

    They hold up to constant factors, so at a finite d they lie beside the borders of `phase_diagram`, and not
    on them.

    Parameters
    ----------
    problem : Problem

    Returns
    -------
    dict
        Lines (n_eff, weight_decay) inside the diagram's window, each named for the phases on its two sides.

    Examples
    --------
    >>> import phasescope as ps
    >>> ps.asymptotic_borders(ps.Problem("quadratic"))["V | VIa"][0].round()
    array([100., 100.])
    """
    phases: Phases = problem.model.require("phases")
    d, gamma, window = problem.d, problem.tail_exponent, diagram_window(problem)
    largest, smallest = _ends(problem)
    tiny, huge = 1e-40, 1e160

    def upright(n_eff: float, top: float) -> list[tuple[float, float]]:
        return [(n_eff, tiny), (n_eff, top)]

    def cut(value: float, n_eff: float) -> list[tuple[float, float]]:
        """Where the cutoff λ·d/n_eff reaches this target value, from this n_eff on."""
        return [(n_eff, n_eff * value / d), (huge, huge * value / d)]

    if problem.noise == 0:
        corner = (float(problem.target.rank), problem.target.rank * smallest / d)
        lines = {
            "I | IV": upright(1.0, largest / d),
            "I | II": cut(largest, 1.0),
            "II | IV": [(1.0, largest / d), corner],
            "II | III": cut(smallest, corner[0]),
            "IV | III": upright(*corner),
        }
    else:
        first, last = d / largest**2, d / smallest**2
        uprights = {"Ia | IV": first, "V | VIa": float(d), "VIa | VIb": max(last, d)}
        if gamma > 0.5 and (crossover := phases.crossover(d, gamma)) is not None:
            uprights["IV | V"] = crossover
        lines = {name: upright(n_eff, math.sqrt(n_eff / d)) for name, n_eff in uprights.items()}
        lines["bulk | no bulk"] = [(n_eff, math.sqrt(n_eff / d)) for n_eff in (tiny, huge)]
        lines |= {"Ib | II": cut(largest, first), "II | III": cut(smallest, last)}
    clipped = {name: _clip(np.array(line), window) for name, line in lines.items()}
    return {name: (line[0], line[1]) for name, line in clipped.items() if line is not None}


def _clip(ends: Floats, window: Window) -> Floats | None:
    """The part inside the window of a line that is straight on log axes, as rows n_eff and λ."""
    (start, stop), limits = np.log(ends), np.array(window)
    with np.errstate(divide="ignore", invalid="ignore"):
        crossings = np.sort((np.log(limits) - start[:, None]) / (stop - start)[:, None])
    enter, leave = max(0.0, crossings[:, 0].max()), min(1.0, crossings[:, 1].min())
    if not enter < leave:
        return None
    line = np.exp(start[:, None] + (stop - start)[:, None] * [enter, leave])
    return np.clip(line, limits[:, :1], limits[:, 1:])
