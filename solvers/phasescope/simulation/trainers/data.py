"""Freshly drawn training data. Changing the order or kind of any draw changes the recipe of `Training`."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from phasescope.settings import Floats

Singles = NDArray[np.float32]

BLOCK_NUMBERS = 2**16  # inputs in one block, which then fits a core's cache
KEPT_BYTES = 400e6


def generator(seed: int, d: int, n: int, part: int = 0) -> np.random.Generator:
    """Random numbers that are independent between sizes, and shared between values of γ, Δ and λ."""
    words = (d, n >> 64, n >> 32 & 0xFFFFFFFF, n & 0xFFFFFFFF, part)
    return np.random.Generator(np.random.SFC64(np.random.SeedSequence(seed, spawn_key=words)))


def gaussian_design(rng: np.random.Generator, n: int, unknowns: int) -> Singles:
    """The columns, one to a row, of a standard normal n × unknowns design: (unknowns, min(n, unknowns)).

    For n ≥ unknowns they are the columns of R in design = QR, drawn from their exact law (Bartlett). Qᵀ maps
    white noise to white noise, so least squares on R differs from that on the design only by a constant.
    """
    if n < unknowns:
        return rng.standard_normal((unknowns, n), np.float32)
    columns = np.zeros((unknowns, unknowns), np.float32)
    for index, column in enumerate(columns):
        rng.standard_normal(dtype=np.float32, out=column[:index])
    np.fill_diagonal(columns, np.sqrt(rng.chisquare(float(n) - np.arange(unknowns))))
    return columns


@dataclass(frozen=True)
class Regression:
    """labels = columnsᵀ·target/√d + noise. With as many rows as unknowns, columns[j, i] is 0 for i > j."""

    columns: Singles
    labels: Floats
    target: Floats
    noise: Floats


def draw_regression(values: Floats, noise: float, n: int, seed: int) -> Regression:
    """The data of the diagonal network."""
    d = values.size
    rng = generator(seed, d, n)
    target = values * rng.standard_normal(d)
    errors = math.sqrt(noise) * rng.standard_normal(min(n, d))
    columns = gaussian_design(rng, n, d)
    return Regression(columns, np.einsum("ji,j->i", columns, target / math.sqrt(d)) + errors, target, errors)


class Samples:
    """The data of the quadratic network, as blocks of (inputs, labels) that can be gone through many times.

    Each block has its own random stream. The first `kept_bytes` stay in memory, and the rest are drawn again
    on each pass. Inputs are single-precision numbers, so both precisions see exactly the same data.
    """

    def __init__(self, values: Floats, noise: float, n: int, seed: int, kept_bytes: float = KEPT_BYTES):
        self.n, self.d = n, values.size
        self._values, self._noise, self._seed = values, noise, seed
        self._rows = max(512, BLOCK_NUMBERS // self.d)
        self._room = int(kept_bytes / (self._rows * (4 * self.d + 8)))
        self._kept: list[tuple[Singles, Floats]] = []

    def __iter__(self) -> Iterator[tuple[Singles, Floats]]:
        for index, start in enumerate(range(0, self.n, self._rows)):
            if index < len(self._kept):
                yield self._kept[index]
                continue
            block = self._draw(index, min(self._rows, self.n - start))
            if index < self._room:
                self._kept.append(block)
            yield block

    def whole(self) -> tuple[Singles, Floats]:
        """All inputs, shape (n, d), and all labels."""
        inputs, labels = zip(*self, strict=True)
        return np.concatenate(inputs), np.concatenate(labels)

    def _draw(self, index: int, rows: int) -> tuple[Singles, Floats]:
        rng = generator(self._seed, self.d, self.n, index)
        inputs = rng.standard_normal((rows, self.d), np.float32)
        outputs = (np.square(inputs, dtype=np.float64) @ self._values - self._values.sum()) / math.sqrt(
            self.d
        )
        return inputs, outputs + math.sqrt(self._noise) * rng.standard_normal(rows)
