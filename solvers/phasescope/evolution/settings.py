"""The settings of the shallow networks."""

from phasescope.settings import Choice, Flag, Number

NETWORK = Choice(
    name="network",
    label="Network",
    help="The network that is trained.",
    default="quadratic",
    options={"quadratic": "Quadratic", "diagonal": "Diagonal"},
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
