"""The random numbers of the training data. Changing the order or kind of any draw changes stored results."""

import numpy as np
from numpy.typing import NDArray

Singles = NDArray[np.float32]

ROUNDING = 1e-11  # of a residual, relative to the labels


def generator(seed: int, d: int, n: int, part: int = 0, width: int | None = None) -> np.random.Generator:
    """Random numbers that are independent between sizes, and shared between values of γ, Δ and λ.

    The data are drawn with no `width`. With one, these are the starting weights of a narrow network.
    """
    words = (d, n >> 64, n >> 32 & 0xFFFFFFFF, n & 0xFFFFFFFF, part, *([width] if width else []))
    return np.random.Generator(np.random.SFC64(np.random.SeedSequence(seed, spawn_key=words)))


def gaussian_design(rng: np.random.Generator, n: int, unknowns: int) -> Singles:
    """The columns, one to a row, of a standard normal n × unknowns design: (unknowns, min(n, unknowns)).

    For n ≥ unknowns they are the columns of R in design = QR, drawn from their exact law (Bartlett). Qᵀ maps
    white noise to white noise, so least squares on R differs from that on the design only by a constant.
    """
    from phasescope.networks.normals import fill_normal  # stored results need no Numba

    columns = np.zeros((unknowns, min(n, unknowns)), np.float32)
    fill_normal(rng, columns, below_diagonal=n >= unknowns)
    if n >= unknowns:
        np.fill_diagonal(columns, np.sqrt(rng.chisquare(float(n) - np.arange(unknowns))))
    return columns
