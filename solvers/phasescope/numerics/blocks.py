"""The target's values as a tree of blocks, each with a Gauss rule of at most eight nodes.

A mean over the spectrum of a function that is analytic away from one point needs the values near that point,
and only the rules of the blocks further off. That is O(log d) nodes, for any spectrum.
"""

import math

import numpy as np
from numpy.typing import NDArray

from phasescope.numerics.compilation import inner, kernel, reducing
from phasescope.numerics.lanes import WIDTH
from phasescope.settings import Floats

# A block is one row: its nodes, its weights, and then these. Rows are in depth-first order, so a block's
# first child is the next row, and SKIP is the first row that is not inside it.
WEIGHTS = WIDTH
CENTRE, RADIUS, REACH, SIZE, START, STOP, SKIP = range(2 * WIDTH, 2 * WIDTH + 7)

# A rule's error is ρ^(−16) for a singularity on the ellipse with foci at the block's ends and a semi-major
# axis of (ρ + 1/ρ)/2 radii. That axis is the block's reach.
_RHO = 4.0
_LARGEST_LEAF = 512


def _even_rule(count: float) -> Floats:
    """The Gauss rule of `count` evenly spaced points that tile (−1, 1), as rows of nodes and weights."""
    k = np.arange(1, WIDTH)
    beside = k * np.sqrt((1 - (k / count) ** 2) / (4 * k * k - 1))
    nodes, vectors = np.linalg.eigh(np.diag(beside, 1), UPLO="U")
    return np.array([nodes, vectors[0] ** 2])


# From this many points on, that rule is a cubic in (_MANY/count)², to rounding. These are its coefficients.
_MANY = 64
_SHARES = np.array([0.01, 0.25, 0.7, 1])
_EVEN_RULE = np.polyfit(_SHARES, [_even_rule(_MANY / share**0.5).ravel() for share in _SHARES], 3)


def build_blocks(values: Floats, gamma: float | None = None) -> Floats:
    """The tree of these descending values. If they are a power law, its exponent `gamma` saves most work."""
    spans = np.empty((2 * values.size, 2), np.int64)
    count = _split(values, spans, np.empty((4096, 2), np.int64))
    blocks = np.zeros((count, SKIP + 1))
    blocks[:, START : STOP + 1] = spans[:count]
    _fill_rules(values, gamma or 0.0, blocks, np.empty((7, _LARGEST_LEAF)))
    blocks[:, REACH] = _reach(values, *spans[:count].T)
    return blocks


def _reach(values: Floats, start: NDArray[np.int64], stop: NDArray[np.int64]) -> Floats:
    """The reach that the quadratic denoiser needs.

    Its sums have only a kink at the cutoff. A block's error there is in proportion to its share of the values
    on either side and to its share of their range, so a slight block may come closer, and one that is slight
    enough need never be opened.
    """
    depth = np.minimum(start, values.size - stop)
    high, low = values[start], values[stop - 1]
    spread = np.minimum(values[start - depth // 2] - low, high - values[stop - 1 + depth // 2])
    share = (stop - start) / (depth + stop - start) * (high - low) / np.maximum(spread, 1e-300)
    rho = np.where(share < 2e-6, 1.0, _RHO * share ** (1 / 16))
    return (rho + 1 / rho) / 2


@inner
def count_above(values: Floats, level: float) -> int:
    """How many of the descending values exceed `level`."""
    low, high = 0, values.size
    while low < high:
        middle = (low + high) // 2
        if values[middle] > level:
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def _split(values: Floats, spans: NDArray[np.int64], stack: NDArray[np.int64]) -> int:
    """Halve the range of values again and again. Writes each block's span, and returns their count."""
    stack[0, 0], stack[0, 1] = 0, values.size
    count, waiting = 0, 1
    while waiting:
        waiting -= 1
        start, stop = stack[waiting, 0], stack[waiting, 1]
        spans[count, 0], spans[count, 1] = start, stop
        count += 1
        high, low = values[start], values[stop - 1]
        leaf = max(WIDTH, min(_LARGEST_LEAF, min(start, values.size - stop) // 128))
        if stop - start > leaf and high > low:
            middle = (high + low) / 2
            cut = count_above(values, middle if middle < high else low)
            stack[waiting, 0], stack[waiting, 1] = cut, stop
            stack[waiting + 1, 0], stack[waiting + 1, 1] = start, cut
            waiting += 2
    return count


@kernel
def _fill_rules(values: Floats, gamma: float, blocks: Floats, scratch: Floats) -> None:
    """Give each block its rule: a leaf's from its values, and any other's from its two children's rules."""
    nodes, weights = scratch[0], scratch[1]
    for row in range(len(blocks) - 1, -1, -1):
        block = blocks[row]
        start, stop = int(block[START]), int(block[STOP])
        high, low = values[start], values[stop - 1]
        block[CENTRE], block[RADIUS], block[SKIP] = (high + low) / 2, (high - low) / 2, row + 1
        count, has_children = 0, row + 1 < len(blocks) and blocks[row + 1, START] == start
        if gamma > 0 and stop - start >= _MANY and high < 1.05 * low:
            if has_children:
                block[SKIP] = blocks[int(blocks[row + 1, SKIP]), SKIP]
            _power_law_rule(values, gamma, start, stop, block)
            continue
        if has_children:
            for _ in range(2):
                child = blocks[int(block[SKIP])]
                for k in range(int(child[SIZE])):
                    nodes[count], weights[count] = child[k], child[WEIGHTS + k]
                    count += 1
                block[SKIP] = child[SKIP]
        elif high == low:
            nodes[0], weights[0], count = high, (stop - start) / values.size, 1
        else:
            count = stop - start
            for k in range(count):
                nodes[k], weights[k] = values[start + k], 1 / values.size
        if count > WIDTH:
            count = _gauss_rule(scratch, count, low, high)
        else:
            block[RADIUS] = 0.0  # the rule is exact
        block[SIZE] = count
        for k in range(count):
            block[k], block[WEIGHTS + k] = nodes[k], weights[k]


@inner
def _power_law_rule(values: Floats, gamma: float, start: int, stop: int, block: Floats) -> None:
    """Over a short stretch a power law is nearly linear in the rank, so a Gauss rule in the rank serves."""
    count = stop - start
    share = (_MANY / count) ** 2
    for k in range(2 * WIDTH):
        block[k] = 0.0
        for power in range(len(_EVEN_RULE)):
            block[k] = block[k] * share + _EVEN_RULE[power, k]
    for k in range(WIDTH):
        block[k] = values[0] * ((start + stop + 1 + count * block[k]) / 2) ** -gamma
        block[WEIGHTS + k] *= count / values.size
    block[SIZE] = WIDTH


@reducing
def _gauss_rule(scratch: Floats, count: int, low: float, high: float) -> int:
    """Replace the measure in the first two rows by its Gauss rule (Lanczos, then Golub–Welsch)."""
    nodes, weights, current, previous = scratch[0], scratch[1], scratch[2], scratch[3]
    diagonal, beside, first = scratch[4], scratch[5], scratch[6]
    mass = 0.0
    for j in range(count):
        nodes[j] = (nodes[j] - low) / (high - low)
        current[j], previous[j] = 1.0, 0.0
        mass += weights[j]
    size, coupling = 0, 1.0
    while size < WIDTH and coupling > 1e-9:  # with few distinct values the recurrence ends early
        mean = 0.0
        for j in range(count):
            mean += weights[j] * nodes[j] * current[j] * current[j]
        mean /= mass
        norm = 0.0
        for j in range(count):
            following = (nodes[j] - mean) * current[j] - coupling * previous[j]
            norm += weights[j] * following * following
            previous[j] = following
        coupling = math.sqrt(norm / mass)
        scale = 1 / coupling
        for j in range(count):
            current[j], previous[j] = previous[j] * scale, current[j]
        diagonal[size], beside[size], first[size] = mean, coupling, size == 0
        size += 1
    _diagonalise(diagonal, beside, first, size)
    for k in range(size):
        nodes[k] = low + (high - low) * min(max(diagonal[k], 0.0), 1.0)
        weights[k] = mass * first[k] * first[k]
    return size


@inner
def _diagonalise(diagonal: Floats, beside: Floats, first: Floats, size: int) -> None:
    """Implicit QR steps on a tridiagonal matrix of norm about 1, tracking each eigenvector's first entry."""
    last = size - 1
    while last > 0:
        top = last
        while top > 0 and abs(beside[top - 1]) > 1e-13:
            top -= 1
        if top == last:
            last -= 1
            continue
        half, corner = (diagonal[last - 1] - diagonal[last]) / 2, beside[last - 1] ** 2
        shift = diagonal[last] - corner / (half + math.copysign(math.sqrt(half * half + corner), half))
        x, bulge = diagonal[top] - shift, beside[top]
        for k in range(top, last):
            length = math.sqrt(x * x + bulge * bulge)
            cos, sin = x / length, bulge / length
            if k > top:
                beside[k - 1] = length
            mixed = (diagonal[k + 1] - diagonal[k]) * sin + 2 * cos * beside[k]
            diagonal[k] += sin * mixed
            diagonal[k + 1] -= sin * mixed
            x = beside[k] = cos * mixed - beside[k]
            bulge = sin * beside[k + 1]
            beside[k + 1] *= cos
            first[k], first[k + 1] = cos * first[k] + sin * first[k + 1], cos * first[k + 1] - sin * first[k]
