"""The ridge baseline, whose state evolution has a closed solution."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from phasescope.evolution.settings import WEIGHT_DECAY
from phasescope.results import plain
from phasescope.shallow.evolution import checked_points, kappa
from phasescope.shallow.problem import Problem

_DECAY = replace(WEIGHT_DECAY, words=("optimal",))


def ridge_risk(problem: Problem, n_eff: ArrayLike, weight_decay: ArrayLike | str) -> Any:
    """The risk with the penalty λ‖θ‖²/2 (diagonal), or λ·d·‖S‖²/2 and S unconstrained (quadratic).

    With c = 1 (diagonal) or 1 + 1/d (quadratic), the denoiser is R = (c·δ² + b²Q)/(1 + b)², D = κc/(1 + b).
    `weight_decay="optimal"` takes the best λ, which is cΔ/Q. With noise and λ = 0 the risk is `inf` where n
    equals the number of parameters.
    """
    factor, d, noise, power = kappa(problem), problem.d, problem.noise, problem.power
    c = 1 + (factor - 1) / d
    best = isinstance(weight_decay, str) and _DECAY.check(weight_decay) == "optimal"
    (samples, decay), shape = checked_points(n_eff, 0.0 if best else weight_decay)
    if best:
        decay = decay + c * noise / power
    a, full = factor**2 * samples / d, factor * c
    excess = (factor**2 * samples - factor * (d + factor - 1)) / d  # a − κc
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
