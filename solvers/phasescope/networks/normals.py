"""NumPy's single-precision normal numbers, drawn several times faster.

Drawing the inputs can take longer than training on them. NumPy calls its generator through a pointer and
branches on a random sign for every number. This is the same ziggurat (Marsaglia and Tsang, 2000) on the same
SFC64 stream, with neither cost. It gives the same numbers, and leaves the generator in the same state.
"""

import math
from typing import Any

import numpy as np
from numba.np.random._constants import fi_float, ki_float, wi_float, ziggurat_nor_inv_r_f, ziggurat_nor_r_f
from numpy.typing import NDArray

from phasescope.networks.sampling import Singles
from phasescope.numerics.compilation import inline, kernel

# The layers of the ziggurat. The low eight bits of a word pick the layer, and the ninth the sign.
_WIDTHS = np.concatenate([wi_float, -wi_float])
_INSIDE, _HEIGHTS = ki_float, fi_float
_TAIL, _TAIL_SCALE = np.float32(ziggurat_nor_r_f), np.float32(ziggurat_nor_inv_r_f)

_State = tuple[Any, ...]  # SFC64's four words, whether half of its last output is unused, and that half


def fill_normal(rng: np.random.Generator, matrix: Singles, *, below_diagonal: bool = False) -> None:
    """Fill the matrix, or its part below the diagonal, as `rng.standard_normal` would row by row.

    `rng` must come from `sampling.generator`.
    """
    state: Any = rng.bit_generator.state
    words = state["state"]["state"]
    spare = _fill(matrix, below_diagonal, words, bool(state["has_uint32"]), np.uint32(state["uinteger"]))
    state["has_uint32"], state["uinteger"] = spare
    rng.bit_generator.state = state


@inline
def _next_word(state: _State) -> tuple[Any, _State]:
    """32 random bits: the low half of an output, and on the next call its high half."""
    a, b, c, count, has_spare, spare = state
    if has_spare:
        return spare, (a, b, c, count, False, spare)
    output = a + b + count
    turned = c << np.uint64(24) | c >> np.uint64(40)
    a, b, c = b ^ b >> np.uint64(11), c + (c << np.uint64(3)), turned + output
    return np.uint32(output), (a, b, c, count + np.uint64(1), True, np.uint32(output >> np.uint64(32)))


@inline
def _next_uniform(state: _State) -> tuple[Any, _State]:
    word, state = _next_word(state)
    return np.float32(word >> 8) * np.float32(2.0**-24), state


@inline
def _candidate(word: Any) -> tuple[Any, bool]:
    """A point in one layer, and whether it surely lies under the density, as 98.5 % of them do."""
    return np.float32(word >> 9) * _WIDTHS[word & 0x1FF], word >> 9 < _INSIDE[word & 0xFF]


@inline
def _next_normal(state: _State) -> tuple[Any, _State]:
    while True:
        word, state = _next_word(state)
        (value, inside), layer = _candidate(word), word & 0xFF
        if inside:
            return value, state
        if layer:
            uniform, state = _next_uniform(state)
            height = (_HEIGHTS[layer - 1] - _HEIGHTS[layer]) * uniform + _HEIGHTS[layer]
            if height < math.exp(-0.5 * value * value):
                return value, state
        while not layer:
            first, state = _next_uniform(state)
            second, state = _next_uniform(state)
            beyond, bound = -_TAIL_SCALE * math.log1p(-first), -math.log1p(-second)
            if bound + bound > beyond * beyond:
                return -(_TAIL + beyond) if word >> 17 & 1 else _TAIL + beyond, state


@kernel
def _fill(
    matrix: Singles, below_diagonal: bool, words: NDArray[np.uint64], has_spare: bool, spare: np.uint32
) -> tuple[bool, np.uint32]:
    state = words[0], words[1], words[2], words[3], has_spare, spare
    for i in range(len(matrix)):
        row, j = matrix[i, : i if below_diagonal else matrix.shape[1]], 0
        while j < row.size:
            while j + 1 < row.size and not state[4]:  # two numbers from one output, with a single branch
                low, later = _next_word(state)
                high, later = _next_word(later)
                row[np.uint64(j)], first_inside = _candidate(low)  # an unsigned index cannot wrap around
                row[np.uint64(j + 1)], second_inside = _candidate(high)
                if not first_inside & second_inside:
                    break
                state, j = later, j + 2
            if j < row.size:
                row[j], state = _next_normal(state)
                j += 1
    words[0], words[1], words[2], words[3] = state[:4]
    return state[4:]
