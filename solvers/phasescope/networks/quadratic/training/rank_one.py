"""The real network's measurements, A(S) = (xᵀSx − Tr S)/√d, on blocks of inputs x."""

import math
from collections.abc import Iterator

import numpy as np

from phasescope.networks.quadratic.training import passes
from phasescope.networks.quadratic.training.data import Blocks
from phasescope.networks.quadratic.training.measurements import Frame, Product
from phasescope.networks.quadratic.training.products import padded, reweigh
from phasescope.networks.quadratic.training.sizes import HIDDEN_SHARE
from phasescope.networks.sampling import Singles
from phasescope.settings import Floats

_FEW = 1e6  # inputs, whose blocks are listed once because going through them would take longer than a product


class RankOne:
    def __init__(self, samples: Blocks) -> None:
        self.samples, self.d, self.curvature = samples, samples.d, 2 * samples.n / samples.d

    def __iter__(self) -> Iterator[tuple[np.ndarray, slice]]:
        """The inputs of each block, and their place among the samples."""
        start = 0
        for inputs, _ in self.samples:
            yield inputs, slice(start, start + len(inputs))
            start += len(inputs)

    def adjoint(self, vector: Floats) -> Floats:
        total = np.zeros((self.d, self.d))
        for inputs, place in self:
            passes.add_moments(total, inputs, vector[place])
        return passes.symmetric(total) / math.sqrt(self.d)

    def frame(self, basis: Floats, values: Floats) -> Frame:
        return _Frame(self, basis, values)


class _Frame:
    """It holds the inputs' coordinates along S, so that a product costs 4·n·d·rank."""

    def __init__(self, measurements: RankOne, basis: Floats, values: Floats) -> None:
        self._measurements, self._basis = measurements, basis.astype(np.float32)
        leading = padded(basis[: values.size].T, np.float64)
        self._leading = leading.astype(np.float32)
        self._cache: list[Singles] = []
        room, outputs = HIDDEN_SHARE * measurements.samples.cache_bytes, np.empty(measurements.samples.n)
        for inputs, place in measurements:
            hidden = passes.activate(inputs, leading)
            if (room := room - 4 * hidden.size) > 0:
                self._cache.append(hidden.astype(np.float32))
            outputs[place] = np.square(hidden, out=hidden)[:, : values.size] @ values
        self.outputs = (outputs - values.sum()) / math.sqrt(measurements.d)

    def __iter__(self) -> Iterator[tuple[Singles, Singles, slice]]:
        """The inputs of each block, their coordinates along S, and their place among the samples."""
        for index, (inputs, place) in enumerate(self._measurements):
            singles = inputs.astype(np.float32, copy=False)
            cached = index < len(self._cache)
            yield singles, self._cache[index] if cached else passes.activate(singles, self._leading), place

    def newton(self, weights: Floats) -> tuple[Product, Floats]:
        rank, d = weights.shape
        basis, leading, scaled = self._basis, self._leading, padded(weights.T / d)
        blocks = list(self) if self.outputs.size * d < _FEW else self

        def multiply(vector: Floats) -> Floats:
            single, result = vector.astype(np.float32), np.empty(vector.size)
            pull, columns = np.zeros(leading.shape, np.float32), np.zeros(leading.shape, np.float32)
            for inputs, hidden, place in blocks:
                passes.add_pull(pull, inputs, single[place], hidden, leading)
            reweigh(basis, scaled, pull, columns)
            for inputs, hidden, place in blocks:
                result[place] = passes.overlaps(inputs, columns, hidden, False)
            return result - float(np.vdot(columns, leading))

        diagonal, whole = np.empty(self.outputs.size), padded(basis.T)
        for inputs, _, place in blocks:
            squares = np.square(passes.activate(inputs, whole))
            spread = passes.activate(np.ascontiguousarray(squares[:, :d]), scaled)[:, :rank] - 2 / d
            diagonal[place] = np.vecdot(spread, squares[:, :rank])
        return multiply, np.maximum(diagonal + rank / d, 0)
