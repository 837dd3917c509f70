"""The least error that any denoiser of the diagonal network's target can reach."""

import math

import numpy as np

from phasescope.evolution.target import Target
from phasescope.networks.capabilities import LeastError
from phasescope.numerics.compilation import kernel
from phasescope.numerics.lanes import WIDTH, fill, load, total
from phasescope.numerics.nodes import COUNT, FINE, VALUE, WEIGHT, Workspace, choose_nodes
from phasescope.settings import Floats

COSTLY = False


def least_error(target: Target, noiseless: bool, rough: bool) -> LeastError:
    """The best estimate knows the variance s² of each weight."""

    def at(deltas: Floats) -> Floats:
        errors = np.empty(deltas.size)
        _mmse(target.workspace(), deltas, errors)
        return errors

    return LeastError(
        at, target.rank / target.d, top=math.log(target.at(1)) + 9, tolerance=2e-7, narrowest=0.01
    )


@kernel
def _mmse(work: Workspace, deltas: Floats, out: Floats) -> None:
    """mean s²/(s² + δ²)"""
    for i in range(deltas.size):
        choose_nodes(work, 0.0, deltas[i], FINE, 0.0)
        error = fill(0.0)
        for j in range(0, int(work.state[COUNT]), WIDTH):
            s = load(work.nodes, VALUE, j) / deltas[i]
            error += load(work.nodes, WEIGHT, j) * s * s / (s * s + 1.0)
        out[i] = total(error)
