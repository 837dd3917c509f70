"""What the two kinds of fit have in common."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phasescope.evolution.problem import Problem
from phasescope.evolution.settings import WIDTH
from phasescope.results import Result
from phasescope.settings import Floats, Refusal, quote

ENDS = (0.05, 0.95)
"""The quantiles that bound an interval."""

REJECT_BELOW = 1e-3
"""The model is not adequate if it gives a misfit as large as the one found less often than this."""

GAMMAS = (0.501, 5.0)
UNITS = replace(WIDTH, words=(), default=None)


@dataclass(frozen=True, repr=False, eq=False)
class Fit(Result):
    """Settings that were fitted to measurements. The target is `scale` · √d · i^(−γ).

    Attributes
    ----------
    adequate, caveat
        Whether the model describes the measurements; and why not, or why to take care, or "".
    gamma, noise, scale, weight_decay
        γ, Δ, the target's scale and λ, in the units of the measurements.
    problem
        The fitted problem, in the units in which the scale is 1. There λ is `weight_decay / scale`, and Δ
        and every risk are those of the measurements over `scale**2`.
    """

    adequate: bool
    gamma: float
    noise: float
    scale: float
    weight_decay: float
    caveat: str = field(repr=False)
    problem: Problem = field(repr=False)
    _draws: Mapping[str, Floats] = field(repr=False)

    def interval(self, name: str) -> tuple[Any, Any]:
        """The 90 % interval of a fitted number, such as "gamma". That of a given number has no width."""
        if name not in self._draws:
            raise Refusal(f"name must be one of {', '.join(self._draws)}; got {quote(name)}")
        low, high = np.quantile(self._draws[name], ENDS).tolist()
        return min(low, getattr(self, name)), max(high, getattr(self, name))

    @property
    def intervals(self) -> dict[str, tuple[Any, Any]]:
        """Every interval, by name."""
        return {name: self.interval(name) for name in self._draws}

    @property
    def settings(self) -> dict[str, Any]:
        return {"network": self.problem.model.name, "d": self.problem.d, "caveat": self.caveat}

    def _hidden(self) -> tuple[str, ...]:
        return tuple(name for name, value in vars(self).items() if value is None)

    def columns(self) -> dict[str, NDArray[Any]]:
        """One row: each field, followed by the ends of its interval."""
        row, intervals = {}, self.intervals
        for name, value in self._shown().items():
            row[name] = value
            row.update(zip((f"{name}_low", f"{name}_high"), intervals.get(name, ()), strict=False))
        return {name: np.array([value]) for name, value in row.items()}

    def __repr__(self) -> str:
        return super().__repr__() + (f"\n{self.caveat}" if self.caveat else "")
