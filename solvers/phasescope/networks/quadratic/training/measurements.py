"""The linear map A from a symmetric matrix S to the outputs on the training set, and its Gaussian kind.

For the real network and for Gaussian matrices alike, an output has variance 2‖S‖²/d, so A*A is
about `curvature` = 2n/d times the identity.
"""

import math
from collections.abc import Callable
from typing import Protocol

import numpy as np

from phasescope.networks.sampling import gaussian_design, generator
from phasescope.settings import Floats

Product = Callable[[Floats], Floats]


class Frame(Protocol):
    """A, for matrices written in an orthonormal basis, whose first `rank` vectors span S."""

    outputs: Floats  # A(S), in double precision

    def newton(self, weights: Floats) -> tuple[Product, Floats]:
        """The product v ↦ A(J(A*v)), in single precision, and about its diagonal.

        J multiplies the first rows of a matrix by `weights`, of shape (rank, d), sets the others to
        zero, and takes the symmetric part.
        """


class Measurements(Protocol):
    d: int
    curvature: float

    def adjoint(self, vector: Floats) -> Floats:
        """A*(vector), in double precision."""

    def frame(self, basis: Floats, values: Floats) -> Frame:
        """At the S that has these eigenvalues on the first rows of `basis`."""


class Gaussian:
    """A(S) = Tr[S·G], for matrices G of the Gaussian orthogonal ensemble with off-diagonal variance 1/d.

    `columns` holds one row for each entry of the upper triangle. Past d(d + 1)/2 samples it is the triangular
    factor of `gaussian_design`, so the cost stops growing with n.
    """

    def __init__(self, d: int, n: int, rng: np.random.Generator) -> None:
        self.d, self.n, self.curvature = d, n, 2 * n / d
        self._upper = np.triu_indices(d)
        self._scale = np.where(self._upper[0] == self._upper[1], math.sqrt(2 / d), 2 / math.sqrt(d))
        self.columns = gaussian_design(rng, n, self._scale.size)

    def pack(self, matrix: Floats) -> Floats:
        return (matrix + matrix.T)[self._upper] * (self._scale / 2)

    def unpack(self, entries: Floats) -> Floats:
        matrix = np.zeros((self.d, self.d))
        matrix[self._upper] = entries * (self._scale / 2)
        return matrix + matrix.T

    def forward(self, matrix: Floats) -> Floats:
        return np.einsum("ij,i->j", self.columns, self.pack(matrix))  # widens as it goes, with no copy

    def adjoint(self, vector: Floats) -> Floats:
        return self.unpack(np.einsum("ij,j->i", self.columns, vector))

    def frame(self, basis: Floats, values: Floats) -> Frame:
        return _GaussianFrame(self, basis, values)


class _GaussianFrame:
    def __init__(self, measurements: Gaussian, basis: Floats, values: Floats) -> None:
        self._measurements, self._basis = measurements, basis.T
        leading = basis[: values.size].T
        self.outputs = measurements.forward((leading * values) @ leading.T)

    def newton(self, weights: Floats) -> tuple[Product, Floats]:
        measurements, basis = self._measurements, self._basis
        columns, leading = measurements.columns, basis[:, : len(weights)]

        def product(vector: Floats) -> Floats:
            image = measurements.unpack((columns @ vector.astype(np.float32)).astype(np.float64))
            entries = measurements.pack(leading @ (weights * (leading.T @ image @ basis)) @ basis.T)
            return (entries.astype(np.float32) @ columns).astype(np.float64)

        return product, np.zeros(columns.shape[1])


def draw_gaussian(values: Floats, noise: float, n: int, seed: int) -> tuple[Gaussian, Floats]:
    """Gaussian measurements of diag(values), and their labels."""
    rng = generator(seed, values.size, n)
    measurements = Gaussian(values.size, n, rng)
    outputs = measurements.forward(np.diag(values))
    return measurements, outputs + math.sqrt(noise) * rng.standard_normal(outputs.size)
