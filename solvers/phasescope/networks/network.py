"""What a network is: a denoiser, a few constants, and whichever capabilities it has."""

from __future__ import annotations

import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any

from phasescope.settings import Floats, Number, Refusal, quote

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

CAPABILITIES = {
    "bayes": "Bayes risk",
    "dynamics": "training over time",
    "diagnosis": "diagnosis from its weights",
    "parts": "split of the risk",
    "phases": "phases or interpolation threshold",
    "pruning": "pruned risk",
    "ridge": "ridge baseline",
    "spectrum": "spectrum",
    "trainer": "trainer",
    "width": "width",
}
"""What a network may have, and its name in a message. `capabilities.py` gives the interface of each."""

_KAPPA = Number(
    name="kappa", label="κ", help="The test error over the risk.", default=1, low=0, high=1e3, above=True
)
_import = cache(pkgutil.resolve_name)


def modules(package: str, *capabilities: str) -> dict[str, str]:
    """Capabilities that are each a module of the same name in `package`."""
    return {name: f"{package}.{name}" for name in capabilities}


@dataclass(frozen=True)
class CompiledDenoiser:
    """A denoiser in Numba. `path` names its class (see `denoised.py`), which is imported on first use."""

    path: str

    @property
    def kernel(self) -> Any:
        return _import(self.path)

    def __call__(self, values: ArrayLike, delta: float, cutoff: float) -> tuple[float, float]:
        """(R, D), like any other denoiser, so that a model of one's own can build on this one."""
        from phasescope.evolution.problem import Problem
        from phasescope.evolution.solver.points import denoised

        problem = Problem.from_spectrum(Network(self.path, self), values)
        risk, freedom = denoised(problem, delta, cutoff, problem.d).ravel().tolist()
        return risk, freedom


@dataclass(frozen=True, eq=False, repr=False)
class Network:
    """A model, given by what its training does to a noisy copy of the target.

    The trained weights are distributed like the target plus noise of size δ, shrunk by a cutoff b. The
    denoiser gives the risk R and the degrees of freedom D of that shrinkage. With a = κ²·n_eff/d, the state
    evolution (Defilippis et al., section 2.4) is then

        a·δ² = Δ + κ·R(δ, b)        λ = b·(a − D(δ, b))

    That is enough for `solve`, `optimal`, `samples_needed`, the slopes and the risk's plots.

    Parameters
    ----------
    name : str
        Shown in legends, tables and messages.
    denoiser : callable
        ``denoiser(values, delta, cutoff)`` returns ``(R, D)``. `values` holds the target's d values in
        descending order. It is plain NumPy, and should be smooth: its derivatives are taken numerically.
    kappa : float
        The excess test error over R.
    order : int
        1 if the weights are a vector and 2 if they are a matrix: n = n_eff · d^(order − 1).
    value_label : str
        What the spectrum's axis shows.
    reliable_from : float
        The n_eff below which trained networks are known to leave the theory.
    measurements, seeds
        The kinds of data that its trainer accepts, and the number of seeds that it needs.
    single_minimum : bool
        Whether the risk is known to have only one minimum in λ, which saves `optimal` some checks.
    capabilities : mapping
        For each name in `CAPABILITIES` that the network has, an object with the interface in
        `phasescope.networks.capabilities`, or the name of a module that has it.

    Examples
    --------
    Ridge regression shrinks every weight by 1/(1 + b):

    >>> import numpy as np
    >>> import phasescope as ps
    >>> def ridge(values, delta, cutoff):
    ...     return (delta**2 + cutoff**2 * np.mean(values**2)) / (1 + cutoff) ** 2, 1 / (1 + cutoff)
    >>> round(ps.solve(ps.Problem(ps.Network("ridge", ridge)), n_eff=200, weight_decay=0).risk, 6)
    0.5
    """

    name: str
    denoiser: Callable[[Floats, float, float], tuple[float, float]]
    kappa: float = 1
    _: KW_ONLY
    order: int = 1
    value_label: str = "Learned value"
    reliable_from: float = 0
    measurements: tuple[str, ...] = ("network",)
    seeds: int = 8
    single_minimum: bool = False
    capabilities: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name.strip():
            raise Refusal(f"name must be some text; got {quote(self.name)}")
        if not callable(self.denoiser):
            raise Refusal(
                f"denoiser must be a function of (values, delta, cutoff); got {quote(self.denoiser)}"
            )
        if unknown := set(self.capabilities) - set(CAPABILITIES):
            raise Refusal(f"capabilities must be among {', '.join(CAPABILITIES)}; got {quote(min(unknown))}")
        vars(self)["kappa"] = _KAPPA.check(self.kappa)

    @property
    def title(self) -> str:
        """The name with a capital."""
        return self.name[0].upper() + self.name[1:]

    @property
    def samples_symbol(self) -> str:
        """What to call n_eff: just "n" where the two are equal."""
        return "n" if self.order == 1 else "n_eff"

    def has(self, capability: str) -> bool:
        """Whether the network has this one of `CAPABILITIES`."""
        if capability not in CAPABILITIES:
            raise KeyError(capability)
        return capability in self.capabilities

    def require(self, capability: str) -> Any:
        """The object that provides a capability, or a `Refusal` that names the networks that have it."""
        if not self.has(capability):
            from phasescope.networks import NETWORKS

            others = " or ".join(name for name, network in NETWORKS.items() if network.has(capability))
            lacking = f"the {self.name} network has no {CAPABILITIES[capability]}"
            raise Refusal(f"{lacking}; network must be {others} for that")
        provider = self.capabilities[capability]
        return _import(provider) if isinstance(provider, str) else provider

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"Network({self.name!r}, kappa={self.kappa:g})"
