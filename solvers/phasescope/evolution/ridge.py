"""The ridge baseline, whose state evolution has a closed solution."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from phasescope.evolution.points import request
from phasescope.evolution.problem import Problem
from phasescope.networks.capabilities import Ridge
from phasescope.results import FloatOrArray, plain


def ridge_risk(problem: Problem, n_eff: ArrayLike, weight_decay: ArrayLike | str) -> FloatOrArray:
    """The risk of a model that learns no features (Defilippis et al., equation 55).

    The penalty is λ‖θ‖²/2 (diagonal), or λ·d·‖S‖²/2 with S unconstrained (quadratic). With c = 1 or 1 + 1/d,
    the denoiser is R = (c·δ² + b²Q)/(1 + b)² and D = κc/(1 + b).

    Parameters
    ----------
    problem, n_eff, weight_decay
        As in `solve`. The optimal λ is cΔ/Q.

    Returns
    -------
    float or array
        With noise and λ = 0 it is `inf` where n equals the number of weights.

    Examples
    --------
    >>> import phasescope as ps
    >>> round(ps.ridge_risk(ps.Problem("diagonal"), n_eff=200, weight_decay=0), 6)
    0.5
    """
    (samples, decay, _), shape, best, _ = request(problem, n_eff, weight_decay)
    ridge: Ridge = problem.model.require("ridge")
    factor, d, noise, power = problem.model.kappa, problem.d, problem.noise, problem.power
    threshold = ridge.unknowns(d) / d ** (problem.model.order - 1)  # one sample for each weight
    c = factor * threshold / d
    if best:
        decay = decay + c * noise / power
    a, full = factor**2 * samples / d, factor * c
    excess = factor**2 * (samples - threshold) / d  # a − κc
    with np.errstate(divide="ignore", invalid="ignore"):
        # b is the positive root of a·b² + (a − κc − λ)·b = λ.
        base = excess - decay
        radical = np.hypot(base, 2 * np.sqrt(a) * np.sqrt(decay))
        b = np.where(base > 0, 2 * decay / (base + radical), (radical - base) / (2 * a))
        kept, lost = 1 / (1 + b), b / (1 + b)
        slack = np.where(b > 0, decay / b, excess) + full * kept * lost  # a − κc/(1 + b)²
        bias = power * lost**2
        risk = bias + c * kept**2 * (noise + factor * bias) / slack
    return plain(np.where(slack > 0, risk, np.inf if noise else 0.0).reshape(shape))
