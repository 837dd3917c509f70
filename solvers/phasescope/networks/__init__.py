"""The networks. Each has a folder of its own, and the rest of the library knows it only as a `Network`."""

from phasescope.networks.diagonal import DIAGONAL
from phasescope.networks.network import Network
from phasescope.networks.quadratic import QUADRATIC

__all__ = ["NETWORKS", "Network"]

NETWORKS: dict[str, Network] = {network.name: network for network in (QUADRATIC, DIAGONAL)}
"""The networks that can be asked for by name. The first is the default."""
