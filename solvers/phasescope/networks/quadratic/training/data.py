"""The quadratic network's training data."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np

from phasescope.networks.quadratic.training.sizes import DATA_BYTES
from phasescope.networks.sampling import Singles, generator
from phasescope.settings import Floats

STREAM_NUMBERS = 2**16  # inputs that one random stream draws; changing it would change the data
_STREAMS = 3  # in one block, which then fits a core's cache


class Blocks(ABC):
    """n samples in d dimensions, as blocks of (inputs, labels) that can be gone through many times."""

    n: int
    d: int
    cache_bytes: float = DATA_BYTES

    @abstractmethod
    def __iter__(self) -> Iterator[tuple[np.ndarray, Floats]]: ...

    def whole(self) -> tuple[np.ndarray, Floats]:
        """All inputs, shape (n, d), and all labels."""
        inputs, labels = zip(*self, strict=True)
        return np.concatenate(inputs), np.concatenate(labels)


class OneBlock(Blocks):
    def __init__(self, inputs: Floats, labels: Floats) -> None:
        self.n, self.d = inputs.shape
        self._block = np.ascontiguousarray(inputs), labels

    def __iter__(self) -> Iterator[tuple[Floats, Floats]]:
        yield self._block


class Samples(Blocks):
    """The samples of one seed.

    Each block has its own random streams. The first `cache_bytes` stay in memory, and the rest are drawn
    again on each pass. Inputs are single-precision numbers, so both precisions see exactly the same data.
    """

    def __init__(self, values: Floats, noise: float, n: int, seed: int, cache_bytes: float = DATA_BYTES):
        self.n, self.d, self.cache_bytes = n, values.size, cache_bytes
        self._values, self._noise, self._seed = values, noise, seed
        self._stream_rows = max(512, STREAM_NUMBERS // self.d)
        self._rows = _STREAMS * self._stream_rows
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

    def _draw(self, index: int, rows: int) -> tuple[Singles, Floats]:
        from phasescope.networks.normals import fill_normal  # stored results need no Numba

        inputs, labels = np.empty((rows, self.d), np.float32), np.empty(rows)
        for stream, start in enumerate(range(0, rows, self._stream_rows), _STREAMS * index):
            rng, part = generator(self._seed, self.d, self.n, stream), slice(start, start + self._stream_rows)
            fill_normal(rng, inputs[part])
            squares = np.square(inputs[part], dtype=np.float64)
            outputs = (squares @ self._values - self._values.sum()) / math.sqrt(self.d)
            labels[part] = outputs + math.sqrt(self._noise) * rng.standard_normal(outputs.size)
        return inputs, labels
