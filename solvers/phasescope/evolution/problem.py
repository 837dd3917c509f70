"""A learning problem: a network, a target and the noise on the labels."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

from numpy.typing import ArrayLike

from phasescope.evolution.settings import GAMMA, N_EFF, NETWORK, NOISE, UNIT_POWER, D
from phasescope.evolution.target import OwnValues, Target, target_for
from phasescope.networks import NETWORKS, Network
from phasescope.results import FloatOrArray, plain
from phasescope.settings import Floats, Refusal, check_fields, declared, settings_of


@dataclass(frozen=True, repr=False)
class Problem:
    """A network that learns the target s_i = √d · i^(−γ), i = 1…d, from noisy labels.

    This is the setting of Defilippis et al., equations 2 to 7. Problems are immutable, and equal when their
    settings are. `from_spectrum` takes any other target.

    Parameters
    ----------
    network : "quadratic", "diagonal" or Network
    d : int
        The number of inputs, from 10 to 10⁶.
    gamma : float
        The target's decay γ, above 0.5 and at most 5. It is None for a target that is given by its values.
    noise : float
        The variance Δ of the noise on the labels.
    unit_power : bool
        Whether to scale the target to a mean square of 1.

    Examples
    --------
    >>> import phasescope as ps
    >>> ps.Problem("diagonal", gamma=2).replace(noise=0)
    Problem('diagonal', d=100, gamma=2.0, noise=0.0, unit_power=False)
    """

    network: str | Network = declared(NETWORK)  # noqa: RUF009 (it returns a field)
    d: int = declared(D)
    gamma: float | None = declared(GAMMA)
    noise: float = declared(NOISE)
    unit_power: bool = declared(UNIT_POWER)
    own_values: OwnValues | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        check_fields(self, skip=() if self.own_values is None else ("gamma",))
        if self.own_values is not None and (self.d, self.gamma) != (self.own_values.size, None):
            raise Refusal("d and gamma cannot be set for a target that is given by its values")
        vars(self)["_target"] = target_for(self.d, self.gamma, self.unit_power, self.own_values)

    @classmethod
    def from_spectrum(
        cls,
        network: str | Network,
        values: ArrayLike,
        noise: float = NOISE.default,
        unit_power: bool = UNIT_POWER.default,
    ) -> Problem:
        """The problem whose target has these values s_i, in any order; d is their number.

        They must not be negative. Round-off, such as the −2e-16 of an eigenvalue routine, counts as zero.
        """
        own = OwnValues.of(values)
        return cls(network, own.size, None, noise, unit_power, own_values=own)

    def replace(self, **changes: Any) -> Problem:
        """The same problem with some settings changed. If the target stays, its preprocessing is shared."""
        names = [setting.name for setting in PROBLEM]
        if unknown := changes.keys() - set(names):
            raise Refusal(f"{min(unknown)} is not a setting of a problem; those are {', '.join(names)}")
        return replace(self, **{name: value for name, value in changes.items() if value is not None})

    @property
    def model(self) -> Network:
        """The network as an object, which tells what it can do."""
        return self.network if isinstance(self.network, Network) else NETWORKS[self.network]

    @property
    def settings(self) -> dict[str, Any]:
        """The settings as plain values, by name. "spectrum" is the `digest`."""
        values = {setting.name: getattr(self, setting.name) for setting in PROBLEM}
        return values | {"network": self.model.name, "spectrum": self.digest}

    @property
    def target(self) -> Target:
        return vars(self)["_target"]

    @property
    def digest(self) -> str | None:
        """A hash of the values that were given to `from_spectrum`; None for a power law."""
        return None if self.own_values is None else self.own_values.digest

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

    def samples(self, n_eff: ArrayLike) -> FloatOrArray:
        """The number of samples n, not rounded: n_eff (diagonal) or n_eff · d (quadratic)."""
        return plain(N_EFF.check_array(n_eff) * self.d ** (self.model.order - 1))

    def __getstate__(self) -> dict[str, Any]:
        """A pickle leaves out the target, whose tables can be large, and the other process finds its own."""
        return {name: value for name, value in vars(self).items() if name != "_target"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()

    def __repr__(self) -> str:
        shown = {setting.name: f"{setting.name}={getattr(self, setting.name)!r}" for setting in PROBLEM[1:]}
        if self.own_values is None:
            return f"Problem({self.network!r}, {', '.join(shown.values())})"
        del shown["d"], shown["gamma"]
        values = f"<{self.d} values, {self.digest}>"
        return f"Problem.from_spectrum({self.network!r}, {values}, {', '.join(shown.values())})"


PROBLEM = settings_of(Problem)
"""A problem's settings. Store keys, pins, options and copied commands all follow from this."""
