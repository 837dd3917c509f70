"""The sizes that choose a method and bound its memory. The cost estimates share them, and need no Numba."""

DATA_BYTES = 400e6  # of samples that stay in memory; the rest are drawn again on each pass
HIDDEN_SHARE = 0.375  # as much again may hold the units' activations; the rest are computed again


def freedom(d: int, rank: int) -> int:
    """The dimension of the symmetric d × d matrices of this rank."""
    return rank * d - rank * (rank - 1) // 2


def streams(d: int, n: int) -> bool:
    """Whether there are so many samples that gradient steps converge quickly, whatever λ."""
    return n > 4 * freedom(d, d)
