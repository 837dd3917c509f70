"""The few nodes that stand in for the whole spectrum, as seen from one point of the complex plane."""

import math
from typing import NamedTuple

import numpy as np

from phasescope.numerics.blocks import CENTRE, RADIUS, REACH, SIZE, SKIP, START, STOP, WEIGHTS
from phasescope.numerics.compilation import inner
from phasescope.numerics.lanes import WIDTH, fill, load, store
from phasescope.settings import Floats

# The rows of `Workspace.nodes`: a node's value s, its weight, and (s − origin)/δ.
VALUE, WEIGHT, OFFSET = range(3)

# The entries of `Workspace.state`. The first six describe the nodes: their number, where and with what reach
# they were chosen, how far that point may move, and the first rank that they cover. U and V hold the latest
# boundary point, in units of δ from its origin, as the start of the next search. WIDTH_U and WIDTH_V do
# the same for the point at which a width cuts the spectrum. POWER is Q.
COUNT, AT_REAL, AT_IMAG, AT_REACH, LEEWAY, FIRST, U, V, WIDTH_U, WIDTH_V, POWER = range(11)

# The reach is how far a point must be from a block, in block radii, before the block's Gauss rule replaces
# its values. With OWN, each block uses the reach that is stored with it.
OWN, STRICT, FINE = 0.0, 2.4, 4.0


class Workspace(NamedTuple):
    """What a kernel needs: the target, and scratch space that belongs to one call."""

    values: Floats
    blocks: Floats
    nodes: Floats
    state: Floats


def workspace(values: Floats, blocks: Floats, power: float) -> Workspace:
    state = np.zeros(POWER + 1)
    state[AT_REACH], state[POWER] = -1.0, power
    return Workspace(values, blocks, np.empty((3, values.size + 2 * WIDTH)), state)


@inner
def choose_nodes(work: Workspace, real: float, imag: float, reach: float, first: float) -> bool:
    """Make the nodes good for functions with a singularity at real + i·imag, or anywhere above it.

    They cover the values from index `first` on, and are followed by a vector of zero weights. Returns whether
    they changed.
    """
    values, blocks, nodes, state = work
    moved = abs(real - state[AT_REAL]) + abs(imag - state[AT_IMAG])
    if moved <= state[LEEWAY] and reach == state[AT_REACH] and first == state[FIRST]:
        return False
    count, row, leeway = 0, 0, math.inf
    while row < len(blocks):
        radius, skip = blocks[row, RADIUS], int(blocks[row, SKIP])
        major = reach if reach > 0 else blocks[row, REACH]
        minor_squared = major * major - 1
        far = radius == 0 or major == 1
        if not far:
            x, y = (real - blocks[row, CENTRE]) / (radius * major), imag / radius
            far = y * y >= minor_squared * (1 - x * x)
        if blocks[row, STOP] <= first:
            row = skip
        elif far and blocks[row, START] >= first:
            store(nodes, VALUE, count, load(blocks, row, 0))
            store(nodes, WEIGHT, count, load(blocks, row, WEIGHTS))
            count += int(blocks[row, SIZE])
            if radius > 0 and major > 1:
                leeway = min(leeway, 0.1 * radius * (major - 1))
            row = skip
        else:
            if skip == row + 1:
                for k in range(int(max(blocks[row, START], first)), int(blocks[row, STOP])):
                    nodes[VALUE, count], nodes[WEIGHT, count] = values[k], 1 / values.size
                    count += 1
            row += 1
    store(nodes, VALUE, count, fill(nodes[VALUE, count - 1] if count else 0.0))
    store(nodes, WEIGHT, count, fill(0.0))
    state[COUNT], state[LEEWAY], state[FIRST] = count, leeway, first
    state[AT_REAL], state[AT_IMAG], state[AT_REACH] = real, imag, reach
    return True
