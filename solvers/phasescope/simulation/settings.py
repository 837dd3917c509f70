"""The settings of a simulation."""

from dataclasses import replace

from phasescope.evolution.settings import FULL, WIDTH
from phasescope.settings import Choice, Number
from phasescope.simulation import campaign

AUTO = "auto"

SEEDS = replace(
    campaign.SEEDS,
    help="Independent runs at each point. With auto, each network has its own number.",
    default=AUTO,
    words=(AUTO,),
)
TRAINED_WIDTH = replace(WIDTH, words=(FULL,))
MEASUREMENTS = Choice(
    name="measurements",
    label="Measurements",
    help="Train the real quadratic network, or on the Gaussian matrices that the theory assumes.",
    default="network",
    options={"network": "Real network", "gaussian": "Gaussian matrices"},
)
TOLERANCE = Number(
    name="tolerance",
    label="Duality gap",
    help="The largest relative duality gap at which a seed counts as converged.",
    default=1e-6,
    low=1e-10,
    high=1e-2,
    log=True,
)
