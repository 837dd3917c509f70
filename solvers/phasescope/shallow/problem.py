"""A learning problem: a network, a target and the noise on the labels."""

from dataclasses import dataclass, field
from typing import Any

from numpy.typing import ArrayLike

from phasescope.evolution.settings import GAMMA, N_EFF, NETWORK, NOISE, UNIT_POWER, D
from phasescope.results import plain
from phasescope.settings import Floats
from phasescope.shallow.target import Target, from_values, shared


@dataclass(frozen=True, init=False, repr=False)
class Problem:
    """A `network` ("diagonal" or "quadratic") that learns the target s_i = √d · i^(−γ), i = 1…d.

    `noise` is the variance Δ of the noise on the labels. With `unit_power` the target is scaled to a mean
    square of 1. Problems are immutable, and equal when their settings are.
    """

    network: str
    d: int
    gamma: float | None
    noise: float
    unit_power: bool
    digest: str | None
    target: Target = field(compare=False)

    def __init__(
        self,
        network: str,
        d: int = D.default,
        gamma: float = GAMMA.default,
        noise: float = NOISE.default,
        unit_power: bool = UNIT_POWER.default,
    ) -> None:
        self._fill(
            network, shared(Target(D.check(d), GAMMA.check(gamma), UNIT_POWER.check(unit_power))), noise
        )

    def _fill(self, network: str, target: Target, noise: float) -> "Problem":
        vars(self).update(
            network=NETWORK.check(network),
            d=target.d,
            gamma=target.gamma,
            noise=NOISE.check(noise),
            unit_power=target.unit_power,
            digest=target.digest,
            target=target,
        )
        return self

    @classmethod
    def from_spectrum(
        cls,
        network: str,
        values: ArrayLike,
        noise: float = NOISE.default,
        unit_power: bool = UNIT_POWER.default,
    ) -> "Problem":
        """The problem whose target has these non-negative `values` s_i, in any order; d is their number."""
        return cls.__new__(cls)._fill(network, from_values(values, UNIT_POWER.check(unit_power)), noise)

    def replace(self, *, network: str | None = None, noise: float | None = None) -> "Problem":
        """The same target with another network or noise. Its preprocessing is shared."""
        return Problem.__new__(Problem)._fill(
            self.network if network is None else network, self.target, self.noise if noise is None else noise
        )

    @property
    def values(self) -> Floats:
        """The target's values s_i, in descending order; read-only."""
        return self.target.values

    @property
    def power(self) -> float:
        """Q, the mean of s²: the risk of predicting zero."""
        return self.target.power

    @property
    def tail_exponent(self) -> float:
        """γ. For a user's spectrum, minus the slope of ln s against ln rank over its non-zero values."""
        return self.target.tail_exponent

    def samples(self, n_eff: ArrayLike) -> Any:
        """The number of samples n, not rounded: n_eff (diagonal) or n_eff · d (quadratic)."""
        return plain(N_EFF.check_array(n_eff) * (self.d if self.network == "quadratic" else 1))

    def __reduce__(self) -> tuple[Any, ...]:
        if self.gamma is None:
            return Problem.from_spectrum, (self.network, self.target.given, self.noise, self.unit_power)
        return Problem, (self.network, self.d, self.gamma, self.noise, self.unit_power)

    def __repr__(self) -> str:
        rest = f"noise={self.noise!r}, unit_power={self.unit_power}"
        if self.gamma is None:
            return f"Problem.from_spectrum({self.network!r}, <{self.d} values, {self.digest}>, {rest})"
        return f"Problem({self.network!r}, d={self.d}, gamma={self.gamma!r}, {rest})"
