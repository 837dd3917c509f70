"""The settings behind a measured learning curve, and where the curve goes next."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import least_squares
from scipy.special import chdtrc

from phasescope.evolution.points import request
from phasescope.evolution.problem import Problem
from phasescope.evolution.settings import N_EFF, NOISE, RISK, TUNABLE_DECAY, WEIGHT_DECAY
from phasescope.evolution.tuning import least_risks
from phasescope.fitting.fit import ENDS, GAMMAS, REJECT_BELOW, UNITS, Fit
from phasescope.fitting.posterior import DRAWS, explore
from phasescope.networks import Network
from phasescope.results import FloatOrArray, plain
from phasescope.settings import Flag, Floats, Number, Refusal

SCALE = Number(
    name="scale",
    label="Target's scale",
    help="The target's i-th value is this times √d · i^(−γ).",
    default=1.0,
    low=1e-12,
    high=1e12,
    log=True,
)
NOISE_FLOOR = Flag(
    name="noise_floor",
    label="With the noise floor",
    help="The points are mean squared errors on noisy test labels, and not excess risks.",
)
MOST_POINTS = 500
_ERROR = replace(RISK, name="error", above=False)
_THINNING = 10  # the band needs a curve for each draw, so it takes one in this many

# Relative errors of a point.
_THEORY = 0.01  # of the theory itself
_FEW_SAMPLES = 0.06  # of the theory at the network's `reliable_from`, and in proportion to 1/n_eff
_MOST_THEORY = 0.3
_UNSTATED = 0.03  # the least that a point without an error bar is taken to have, and
_MOST_UNSTATED = 0.1  # the most


@dataclass(frozen=True)
class _Curve:
    """The theory's curve for the settings (ln γ, ln Δ, ln λ, ln scale). Δ and λ are those at scale 1."""

    base: Problem
    weight_decay: float | str | None
    scale: float | None
    width: float
    noise_floor: bool

    @property
    def free(self) -> list[bool]:
        return [True, True, self.weight_decay is None, self.scale is None]

    def settings(self, fitted: Floats) -> tuple[float, float, Any, float]:
        """γ, Δ, λ and the scale, from the logarithms of those that are free."""
        gamma, noise, *others = np.exp(fitted).tolist()
        scale = self.scale or others.pop()
        decay = self.weight_decay
        decay = others[0] if decay is None else decay if isinstance(decay, str) else decay / scale
        return min(gamma, GAMMAS[1]), min(noise, NOISE.high), decay, scale

    def log_risk(self, fitted: Floats, n_eff: Floats) -> Floats:
        gamma, noise, decay, scale = self.settings(fitted)
        problem = self.base.replace(gamma=gamma, noise=noise)
        risk = least_risks(problem, n_eff, None if isinstance(decay, str) else decay, np.array(self.width))
        measured = problem.model.kappa * risk + noise if self.noise_floor else risk
        return np.log(measured.clip(1e-100, 1e100) * scale**2)


@dataclass(frozen=True, repr=False, eq=False)
class CurveFit(Fit):
    """A fitted learning curve. If it is not `adequate`, its numbers only describe the closest curve.

    Attributes
    ----------
    misfit
        The root mean square of ln(measured/fitted).
    """

    misfit: float
    _curve: _Curve = field(repr=False)
    _best: Floats = field(repr=False)
    _others: Floats = field(repr=False)

    def predict(self, n_eff: ArrayLike) -> FloatOrArray:
        """The fitted curve, within the measured range or beyond. It has the noise floor if the points do."""
        given = N_EFF.check_array(n_eff)
        return plain(np.exp(self._curve.log_risk(self._best, given.ravel())).reshape(given.shape))

    def band(self, n_eff: ArrayLike) -> tuple[FloatOrArray, FloatOrArray]:
        """The low and the high end of the 90 % interval of `predict`."""
        given, middle = N_EFF.check_array(n_eff), self.predict(n_eff)
        low, high = np.quantile([self._curve.log_risk(each, given.ravel()) for each in self._others], ENDS, 0)
        low, high = np.exp([low, high]).reshape(2, *given.shape)
        return plain(np.minimum(low, middle)), plain(np.maximum(high, middle))


def fit_curve(
    network: str | Network,
    d: int,
    n_eff: ArrayLike,
    risk: ArrayLike,
    weight_decay: float | str | None = None,
    error: ArrayLike | None = None,
    *,
    scale: float | None = 1.0,
    noise_floor: bool = False,
    width: int | None = None,
    unit_power: bool = False,
) -> CurveFit:
    """Fit the target's decay γ and the label noise Δ to risks that were measured at several sample sizes.

    It is least squares on ln R. That has false minima, so the whole range of the settings is searched first.

    Parameters
    ----------
    network, d, unit_power
        As in `Problem`.
    n_eff, risk : array
        The points: more than there are settings to fit, and at most 500.
    weight_decay : float, "optimal" or None
        The λ that all points were trained with; "optimal" if it was tuned for each; None to fit it.
    error : float or array, optional
        The standard error of each risk; NaN where it is not known.
    scale : float or None
        The factor on the target's values; None to fit it.
    noise_floor : bool
        Whether `risk` holds the mean squared error on noisy test labels, κR + Δ, and not R.
    width : int, optional
        As in `solve`.

    Returns
    -------
    CurveFit

    Examples
    --------
    >>> import phasescope as ps
    >>> n_eff = [30, 50, 100, 300, 1000]
    >>> run = ps.simulate(ps.Problem("quadratic", gamma=1, noise=0.5), n_eff, weight_decay=0.1)
    >>> fit = ps.fit_curve("quadratic", 100, n_eff, run.risk, weight_decay=0.1, error=run.error)
    >>> fit.adequate, round(fit.gamma, 1), round(fit.predict(10_000), 4)
    (True, 1.0, 0.0013)
    """
    base = Problem(network, d, unit_power=unit_power)
    curve = _Curve(
        base,
        None if weight_decay is None else TUNABLE_DECAY.check(weight_decay),
        None if scale is None else SCALE.check(scale),
        request(base, 1, 0, None if width is None else UNITS.check(width)).points[2].item(),
        NOISE_FLOOR.check(noise_floor),
    )
    sizes, logs, errors = _checked(n_eff, risk, error, sum(curve.free))
    theory = np.clip(_FEW_SAMPLES * base.model.reliable_from / sizes, _THEORY, _MOST_THEORY)
    spread = np.hypot(np.nan_to_num(errors, nan=_UNSTATED), theory)

    def residuals(fitted: Floats) -> Floats:
        return (curve.log_risk(fitted, sizes) - logs) / spread

    def descend(start: Floats) -> Any:
        return least_squares(residuals, start, bounds=box, diff_step=1e-5, ftol=1e-5, max_nfev=30)

    rng, box = np.random.default_rng(0), _box(curve, sizes, logs)
    minima = sorted(map(descend, _starts(curve, box, sizes, logs, spread, rng)), key=lambda each: each.cost)
    best, spare = minima[0], sizes.size - box.shape[1]
    # Points that scatter more than their errors say widen the intervals in proportion.
    excess = max(1.0, 2 * best.cost / spare)
    flat = np.diag(16 / np.ptp(box, axis=0) ** 2)
    starts = [(each.x, np.linalg.inv(each.jac.T @ each.jac / excess + flat)) for each in minima]
    starts = [start for start, each in zip(starts, minima, strict=True) if each.cost < best.cost + 5 * excess]

    def weigh(points: Floats) -> tuple[Floats, Floats]:
        return np.array([-np.sum(residuals(point) ** 2) / (2 * excess) for point in points]), points

    others = explore(weigh, box, starts, (7, 10), 300 // best.x.size, rng, _THINNING * DRAWS)
    # Where many settings fit equally well, one in their middle extrapolates better than one at an edge.
    middle = descend(np.median(others, axis=0))
    best = middle if middle.cost < best.cost + 0.01 else best
    misses = best.fun * spread
    allowed = np.hypot(np.nan_to_num(errors, nan=_MOST_UNSTATED), theory)
    adequate = bool(chdtrc(spare, np.sum((misses / allowed) ** 2)) >= REJECT_BELOW)
    gamma, noise, _, _ = curve.settings(best.x)
    draws = [_in_given_units(curve, each) for each in others]
    return CurveFit(
        adequate=adequate,
        **_in_given_units(curve, best.x),
        caveat=_caveat(base.model, adequate, sizes, misses),
        problem=base.replace(gamma=gamma, noise=noise),
        _draws={
            name: np.array([draw[name] for draw in draws])
            for name, value in draws[0].items()
            if not isinstance(value, str)
        },
        misfit=math.sqrt(np.mean(misses**2)),
        _curve=curve,
        _best=best.x,
        _others=others[::_THINNING],
    )


def _checked(n_eff: ArrayLike, risk: ArrayLike, error: Any, free: int) -> tuple[Floats, Floats, Floats]:
    """n_eff, ln R and the relative errors, which are NaN where there are none."""
    sizes, risks = N_EFF.check_array(n_eff), RISK.check_array(risk)
    if sizes.ndim != 1 or risks.shape != sizes.shape or np.shape(error) not in ((), sizes.shape):
        shapes = ", ".join(str(np.shape(each)) for each in (sizes, risks, error) if each is not None)
        raise Refusal(f"n_eff, risk and any error must be lists of one length; got the shapes {shapes}")
    if sizes.size > MOST_POINTS:
        raise Refusal(f"a fit takes at most {MOST_POINTS} points; got {sizes.size:,}")
    if (count := np.unique(sizes).size) <= free:
        raise Refusal(f"fitting {free} settings needs {free + 1} different values of n_eff; got {count}")
    errors, given = np.full(sizes.size, np.nan), np.broadcast_to(error, sizes.shape)
    if error is not None:
        known = given == given  # all but NaN
        errors[known] = _ERROR.check_array(given[known])
    order = np.lexsort((risks, sizes))
    return sizes[order], np.log(risks[order]), (errors / risks)[order]


def _box(curve: _Curve, sizes: Floats, logs: Floats) -> Floats:
    """The range of each free setting. λ goes from where it has no effect to where nothing is learned."""
    most_decay = min(10 * (sizes.max() + 100), WEIGHT_DECAY.high)
    scales = math.exp(logs.max() / 2) * np.array([1e-3, 1e4])
    return np.log([GAMMAS, (1e-7, NOISE.high), (1e-5, most_decay), scales])[curve.free].T


def _starts(
    curve: _Curve, box: Floats, sizes: Floats, logs: Floats, spread: Floats, rng: np.random.Generator
) -> list[Floats]:
    """The best few of many points that cover the box, kept apart so that they lie in different valleys."""
    count, extent = 100 * box.shape[1], np.ptp(box, axis=0)
    shares = rng.permuted(np.tile((np.arange(count) + 0.5) / count, (extent.size, 1)), axis=1).T
    points, costs = box[0] + shares * extent, []
    for point in points:
        misses = curve.log_risk(point, sizes) - logs
        if curve.scale is None:  # the scale mostly shifts the curve, so its best value is known
            shift = np.average(misses, weights=spread**-2)
            point[-1] = np.clip(point[-1] - shift / 2, *box[:, -1])
            misses = curve.log_risk(point, sizes) - logs if curve.weight_decay else misses - shift
        costs.append(np.sum((misses / spread) ** 2))
    chosen: list[Floats] = []
    for point in points[np.argsort(costs)]:
        if len(chosen) < 6 and all(np.abs((point - other) / extent).max() > 0.12 for other in chosen):
            chosen.append(point)
    return chosen


def _in_given_units(curve: _Curve, fitted: Floats) -> dict[str, Any]:
    gamma, noise, decay, scale = curve.settings(fitted)
    decay = decay * scale if curve.weight_decay is None else curve.weight_decay
    return {"gamma": gamma, "noise": noise * scale**2, "scale": scale, "weight_decay": decay}


def _caveat(model: Network, adequate: bool, sizes: Floats, misses: Floats) -> str:
    if not adequate:
        worst = np.abs(misses).argmax()
        return (
            "No curve of the model comes as close to the points as their errors allow. The closest is off by "
            f"a factor {math.exp(abs(misses[worst])):.3g} at {model.samples_symbol} = {sizes[worst]:g}."
        )
    if sizes.min() < model.reliable_from:
        return f"Points below n_eff = {model.reliable_from:g} count less, as the theory is rough there."
    return ""
