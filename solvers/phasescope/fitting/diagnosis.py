"""The test risk of a trained network, from the spectrum of its weights alone."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from phasescope.evolution.budgets import samples_needed
from phasescope.evolution.decomposition import decompose
from phasescope.evolution.phases import PHASES
from phasescope.evolution.problem import Problem
from phasescope.evolution.settings import N_EFF, NOISE, WEIGHT_DECAY, D
from phasescope.evolution.solution import Solution, optimal, pruned_risk, solve
from phasescope.evolution.solver.points import denoised
from phasescope.evolution.spectra import spectrum
from phasescope.fitting.fit import ENDS, REJECT_BELOW, UNITS, Fit
from phasescope.fitting.likelihood import LEAST_NOISE, NOISE_SLACK, ZERO, Draws, Likelihood
from phasescope.networks import Network
from phasescope.numerics.round_off import without_round_off
from phasescope.settings import Floats, Number, Refusal, quote

SAMPLES = Number(
    name="n",
    label="Training samples n",
    help="The number of samples that the network was trained on.",
    default=10_000.0,
    low=1,
    high=1e18,
    log=True,
)
INPUTS = replace(D, high=2048, slider=None)

_PARTS = ("underfitting", "overfitting", "approximation")
_FEWEST_VALUES = 3
_RISK_SLACK = 0.01  # how far one network's risk lies from the theory, besides the scatter of its weights


@dataclass(frozen=True, repr=False, eq=False)
class Diagnosis(Fit):
    """What the weights say. Unless it is `adequate`, every fitted number is NaN and `phase` is "".

    Attributes
    ----------
    risk, underfitting, overfitting, approximation
        R and its parts, as in `decompose`. The test error of a quadratic network is 2R + Δ.
    phase
        Its interval is the first and the last of `PHASES` that are likely enough.
    best_weight_decay, best_risk
        The λ with the least risk on as many samples, and that risk.
    pruned_risk
        The risk once the bulk is cut off.
    samples_to_halve
        The n at which the best λ gives half of `risk`; infinite if the network is too narrow for that.
    n, n_eff, width
        The samples, and the hidden units; full width is d.
    tail_exponent, eigenvalues
        Minus the slope of ln value against ln rank, and the d values, descending. These need no model.
    fitted
        The values of the closest model. These and `problem` are given even if it is not adequate, unless
        there are too few eigenvalues to fit.
    """

    risk: float
    underfitting: float
    overfitting: float
    approximation: float
    phase: str
    best_weight_decay: float
    best_risk: float
    pruned_risk: float
    samples_to_halve: float
    n: float
    n_eff: float
    width: int
    tail_exponent: float
    eigenvalues: Floats = field(repr=False)
    fitted: Floats = field(repr=False)

    def interval(self, name: str) -> tuple[Any, Any]:
        if name != "phase":
            return super().interval(name)
        if not self.adequate:
            return "", ""
        ends = [*np.quantile(self._draws[name], ENDS, method="nearest"), PHASES.index(self.phase)]
        return PHASES[int(min(ends))], PHASES[int(max(ends))]


def diagnose(
    weights: ArrayLike,
    n: float,
    weight_decay: float | None = None,
    *,
    width: int | None = None,
    network: str | Network = "quadratic",
) -> Diagnosis:
    """Predict a trained network's test risk from its weights, with no test data.

    The learned spectrum depends on the target, the noise δ and the cutoff b, and so does the risk (Defilippis
    et al., section 2.3). Fitting the one gives the other. The target is taken to be a power law of any scale.

    Parameters
    ----------
    weights : array
        W, of shape (p, d), with S = WᵀW/√(pd); or the d eigenvalues of S, zeros included. d is 10 to 2048.
    n : float
        The number of training samples.
    weight_decay : float, optional
        λ, as in `solve`, if it is known. It narrows the intervals.
    width : int, optional
        p, for eigenvalues. The default is full width.
    network : str or Network

    Returns
    -------
    Diagnosis

    Examples
    --------
    >>> import phasescope as ps
    >>> run = ps.simulate(ps.Problem("quadratic"), n_eff=100, weight_decay=0.1)
    >>> fit = ps.diagnose(run.eigenvalues[0], n=10_000)
    >>> low, high = fit.interval("risk")
    >>> fit.phase, bool(low < run.risks[0] < high)
    ('VIa', True)
    """
    model = Problem(network).model
    values, units = _learned(model, weights, width)
    base, n = Problem(network, d=values.size), SAMPLES.check(n)
    n_eff, top = N_EFF.check(n / base.samples(1)), values[0].item() or 1.0
    decay = None if weight_decay is None else WEIGHT_DECAY.check(weight_decay)
    a = model.kappa**2 * n_eff / base.d
    likelihood = Likelihood(model, values / top, a, units, decay and decay / top)
    given = {"n": n, "n_eff": n_eff, "width": units, "eigenvalues": values}
    given["tail_exponent"] = _tail_exponent(values[: likelihood.alive])
    if likelihood.alive < _FEWEST_VALUES:
        reason = f"A fit needs {_FEWEST_VALUES} eigenvalues above zero; there are {likelihood.alive}."
        return _rejected(reason, problem=base, fitted=np.full(base.d, math.nan), **given)

    rng = np.random.default_rng(0)
    rough = likelihood.draws(rng)
    likelihood = likelihood.sampled_at(np.median(rough.gamma).item(), np.median(rough.delta).item(), rng)
    draws = likelihood.draws(rng, near=rough)
    draws = draws._replace(scale=draws.scale * top)
    problem, point, scale = _central(base, draws, n_eff, units, decay)
    given |= {"problem": problem, "fitted": scale * spectrum(problem, *point).ranked(np.arange(base.d) + 1)}
    if likelihood.chance(draws.misfit.min()) < REJECT_BELOW:
        unless = " with this weight decay" * (decay is not None)
        return _rejected(f"No power-law target{unless} gives this spectrum on {n:,.0f} samples.", **given)
    if np.quantile(draws.delta, ENDS[1]) > math.sqrt(base.d):
        return _rejected("No eigenvalue stands out from the noise, so the target leaves no trace.", **given)

    solution, parts = solve(problem, *point), decompose(problem, *point)
    return Diagnosis(
        adequate=True,
        gamma=problem.tail_exponent,
        noise=problem.noise * scale**2,
        scale=scale,
        weight_decay=point[1] * scale if decay is None else decay,
        caveat=_caveat(solution),
        _draws=_in_given_units(base, draws, n_eff, units, decay, rng),
        phase=solution.phase,
        **{name: getattr(parts, name) * scale**2 for name in ("risk", *_PARTS)},
        **_advice(problem, point, scale, solution.risk),
        **given,
    )


def _learned(model: Network, weights: ArrayLike, width: int | None) -> tuple[Floats, int]:
    """The d learned values in descending order, and the width, which is at most d."""
    reader = model.require("diagnosis")
    try:
        array = np.asarray(weights)
        array = array.astype(np.float64) if array.dtype.kind in "iufOV" else array
    except TypeError, ValueError:
        array = np.array("")
    if array.dtype.kind not in "fc" or array.ndim not in (1, 2) or not array.size:
        raise Refusal(f"weights must be a matrix of numbers, or its eigenvalues; got {quote(weights)}")
    if not (np.abs(array) < 1e50).all():
        raise Refusal(
            f"weights must be finite and below 1e50; got {quote(array[~(np.abs(array) < 1e50)][0])}"
        )
    d, width = INPUTS.check(array.shape[-1]), None if width is None else UNITS.check(width)
    if array.ndim == 1:
        found = np.sort(without_round_off(array))[::-1]
        if found[-1] < 0:
            raise Refusal(f"eigenvalues must be at least 0; got {quote(found[-1])}")
        if width is not None and (found[width:] > ZERO * found[0]).any():
            raise Refusal(f"width must be at least the number of eigenvalues above zero; got {width}")
    elif array.dtype.kind == "c":
        raise Refusal("weights must be real; got complex numbers")
    elif width not in (None, len(array)):
        raise Refusal(f"width must be {len(array)}, the number of rows of weights; got {width}")
    else:
        found, width = reader.learned_values(array), len(array)
    return np.pad(found, (0, d - found.size)), min(width or d, d)


def _tail_exponent(values: Floats) -> float:
    """As that of a target: a straight line through ranks that are evenly spaced in their logarithm."""
    if values.size < 2:
        return math.nan
    padded = np.pad(values / values[0], (0, int(D.low)))
    return Problem.from_spectrum("quadratic", padded).tail_exponent


def _rejected(reason: str, **given: Any) -> Diagnosis:
    fitted = ("gamma", "noise", "scale", "weight_decay", "risk", *_PARTS)
    advice = ("best_weight_decay", "best_risk", "pruned_risk", "samples_to_halve")
    numbers: dict[str, Any] = dict.fromkeys((*fitted, *advice), math.nan)
    draws = dict.fromkeys((*fitted, "phase"), np.array([math.nan]))
    return Diagnosis(adequate=False, caveat=reason, phase="", _draws=draws, **numbers, **given)


def _central(
    base: Problem, draws: Draws, n_eff: float, width: int, decay: float | None
) -> tuple[Problem, tuple[float, float, int], float]:
    """The problem, point and scale that have the median γ, δ, b and scale, or else the given λ."""
    middle = Draws(*np.median(draws, axis=1).tolist())
    problem, kappa = base.replace(gamma=middle.gamma), base.model.kappa
    risk, freedom = denoised(problem, middle.delta, middle.cutoff, width).ravel()
    a = kappa**2 * n_eff / base.d
    noise = np.clip(a * middle.delta**2 - kappa * risk, 0, NOISE.high).item()
    own = max(middle.cutoff * (a - freedom), 0) if decay is None else decay / middle.scale
    return problem.replace(noise=noise), (n_eff, min(own, WEIGHT_DECAY.high), width), middle.scale


def _in_given_units(
    base: Problem, draws: Draws, n_eff: float, width: int, decay: float | None, rng: np.random.Generator
) -> dict[str, Floats]:
    """The draws of each number that has an interval."""
    shares, phases = [], []
    for each in map(Draws._make, np.transpose(draws).tolist()):
        problem = base.replace(gamma=each.gamma, noise=each.noise)
        point = n_eff, min(each.weight_decay, WEIGHT_DECAY.high), width
        parts = decompose(problem, *point)
        shares.append([getattr(parts, name) / max(parts.risk, 1e-300) for name in _PARTS])
        phases.append(PHASES.index(solve(problem, *point).phase))
    # One network's error is a sum of as many squares as it has free parameters, so it scatters about R.
    free = np.maximum(draws.freedom * base.d * base.samples(1) / base.model.kappa**2, 1)
    risk = draws.risk * draws.scale**2 * np.exp(rng.normal(0, np.sqrt(_RISK_SLACK**2 + 2 / free)))
    return {
        "gamma": draws.gamma,
        "noise": draws.noise * draws.scale**2 * np.random.default_rng(1).lognormal(0, NOISE_SLACK, risk.size),
        "scale": draws.scale,
        "weight_decay": draws.weight_decay * draws.scale if decay is None else np.array([decay]),
        "risk": risk,
        **dict(zip(_PARTS, np.transpose(shares) * risk, strict=True)),
        "phase": np.array(phases, float),
    }


def _advice(problem: Problem, point: tuple[float, float, int], scale: float, risk: float) -> dict[str, Any]:
    n_eff, _, width = point
    best = optimal(problem, n_eff, width)
    try:
        needed = problem.samples(samples_needed(problem, risk / 2, width=width).n_eff)
    except Refusal:  # no amount of data is enough
        needed = math.inf
    return {
        "best_weight_decay": best.weight_decay * scale,
        "best_risk": best.risk * scale**2,
        "pruned_risk": pruned_risk(problem, *point) * scale**2,
        "samples_to_halve": needed,
    }


def _caveat(solution: Solution) -> str:
    model, qualitative = solution.problem.model, solution.qualitative
    if solution.delta < 2 * LEAST_NOISE * solution.problem.target.at(1):
        return "The spectrum is a power law to its last digits, so the risk and Δ may be smaller still."
    if solution.n_eff >= model.reliable_from and not qualitative:
        return ""
    where = "On the peak of a narrow network" if qualitative else f"Below n_eff = {model.reliable_from:g}"
    return f"{where}, trained networks leave the theory, so the intervals are too narrow."
