"""The settings of the shallow networks."""

from dataclasses import dataclass, replace
from typing import Any

from phasescope.networks import NETWORKS, Network
from phasescope.settings import Choice, Flag, Number

OPTIMAL, FULL = "optimal", "full"


@dataclass(frozen=True, kw_only=True)
class _NetworkChoice(Choice):
    """The name of a built-in network, or a user's own `Network`."""

    def check(self, value: Any) -> Any:
        if not isinstance(value, Network):
            return super().check(value)
        if NETWORKS.get(value.name, value) is not value:  # it would take the built-in one's stored results
            raise self.refusal("given a name that no built-in network has", value.name)
        return value.name if value.name in NETWORKS else value


NETWORK = _NetworkChoice(
    name="network",
    label="Network",
    help="The network that is trained.",
    default=next(iter(NETWORKS)),
    options={name: network.title for name, network in NETWORKS.items()},
)
D = Number(
    name="d",
    label="Dimension d",
    help="The number of inputs.",
    default=100,
    low=10,
    high=1e6,
    whole=True,
    slider=(10, 1e6),
    log=True,
)
GAMMA = Number(
    name="gamma",
    label="Target decay γ",
    help="The target's i-th value is √d · i^(−γ).",
    default=1.0,
    low=0.5,
    high=5,
    above=True,
    slider=(0.55, 3),
)
NOISE = Number(
    name="noise",
    label="Label noise Δ",
    help="The variance of the noise on the training labels.",
    default=0.5,
    low=0,
    high=1e4,
    slider=(1e-4, 10),
    log=True,
)
UNIT_POWER = Flag(name="unit_power", label="Unit power", help="Scale the target to a mean square of 1.")
N_EFF = Number(
    name="n_eff",
    label="Samples n_eff",
    help="The number of samples n for the diagonal network, and n/d for the quadratic one.",
    default=100.0,
    low=1e-2,
    high=1e18,
    log=True,
)
WEIGHT_DECAY = Number(
    name="weight_decay",
    label="Weight decay λ",
    help="The strength of the penalty on the weights; 0 means the limit from above.",
    default=0.1,
    low=0,
    high=1e15,
    log=True,
)
TUNABLE_DECAY = replace(WEIGHT_DECAY, words=(OPTIMAL,))
WIDTH = Number(
    name="width",
    label="Width p",
    help="The number of hidden units of the quadratic network. From d on, it is at full width.",
    default=FULL,
    low=1,
    high=1e9,
    whole=True,
    log=True,
    words=(FULL, OPTIMAL),
)

POINT = (N_EFF, WEIGHT_DECAY, WIDTH)
"""The settings that place a point within a problem."""

RISK = Number(
    name="risk", label="Risk", help="The risk to reach.", default=0.01, low=0, high=1e30, above=True, log=True
)
COMPUTE = Number(
    name="compute",
    label="Compute n·p·d",
    help="The budget: samples times hidden units times inputs.",
    default=1e8,
    low=1,
    high=1e36,
    log=True,
)
