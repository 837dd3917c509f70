"""The part of the diagonal network's risk that comes from the target values that are not learned."""

import numpy as np

from phasescope.evolution.target import Target
from phasescope.numerics.blocks import count_above
from phasescope.numerics.compilation import kernel
from phasescope.numerics.lanes import WIDTH, fill, load, root, total
from phasescope.numerics.nodes import COUNT, FINE, VALUE, WEIGHT, Workspace, choose_nodes
from phasescope.numerics.special import error_functions
from phasescope.settings import Floats


def unlearned_errors(target: Target, delta: Floats, cutoff: Floats, floor: Floats) -> Floats:
    errors = np.empty((2, delta.size))
    _errors(target.workspace(), delta, cutoff, errors)
    return errors


@kernel
def _errors(work: Workspace, deltas: Floats, cutoffs: Floats, out: Floats) -> None:
    """The error of the values up to max(b, δ) when their weight is zero, and when it is not."""
    for i in range(deltas.size):
        delta, b = deltas[i], cutoffs[i] / deltas[i]
        choose_nodes(work, 0.0, delta, FINE, float(count_above(work.values, max(cutoffs[i], delta))))
        under = over = fill(0.0)
        for j in range(0, int(work.state[COUNT]), WIDTH):
            s, weight = load(work.nodes, VALUE, j) / delta, load(work.nodes, WEIGHT, j)
            variance = s * s + 1.0
            share, x = s * s / variance, b / root(2.0 * variance)
            erf, erfc, slope, inside = error_functions(x)
            under += weight * share * (erf + s * s * inside)
            over += weight * ((erfc + x * slope) / variance - 2.0 * x * slope + (b * b + share) * erfc)
        out[0, i], out[1, i] = total(under) * delta * delta, total(over) * delta * delta
