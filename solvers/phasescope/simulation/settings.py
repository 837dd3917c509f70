"""The settings of a simulation."""

from phasescope.settings import Choice, Number
from phasescope.simulation.campaign import SEEDS

__all__ = ["MEASUREMENTS", "SEEDS", "TOLERANCE"]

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
