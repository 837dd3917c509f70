"""The quadratic network's training data."""

import math
from collections.abc import Iterator

import numpy as np

from phasescope.networks.sampling import Singles, generator
from phasescope.settings import Floats

BLOCK_NUMBERS = 2**16  # inputs in one block, which then fits a core's cache
CACHE_BYTES = 400e6


class Samples:
    """The data of the quadratic network, as blocks of (inputs, labels) that can be gone through many times.

    Each block has its own random stream. The first `cache_bytes` stay in memory, and the rest are drawn again
    on each pass. Inputs are single-precision numbers, so both precisions see exactly the same data.
    """

    def __init__(self, values: Floats, noise: float, n: int, seed: int, cache_bytes: float = CACHE_BYTES):
        self.n, self.d = n, values.size
        self._values, self._noise, self._seed = values, noise, seed
        self._rows = max(512, BLOCK_NUMBERS // self.d)
        self._room = int(cache_bytes / (self._rows * (4 * self.d + 8)))
        self._cache: list[tuple[Singles, Floats]] = []

    def __iter__(self) -> Iterator[tuple[Singles, Floats]]:
        for index, start in enumerate(range(0, self.n, self._rows)):
            if index < len(self._cache):
                yield self._cache[index]
                continue
            block = self._draw(index, min(self._rows, self.n - start))
            if index < self._room:
                self._cache.append(block)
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
