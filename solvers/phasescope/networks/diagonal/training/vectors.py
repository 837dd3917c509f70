"""Kernels on a design X that is stored in single precision, one column to a row. All sums are in double.

Half the bytes make them about twice as fast as BLAS, and a triangular design halves the work again.
"""

import numpy as np
from numpy.typing import NDArray

from phasescope.networks.sampling import Singles
from phasescope.numerics.compilation import on_disk
from phasescope.settings import Floats

Indices = NDArray[np.int64]

kernel = on_disk(fastmath={"reassoc", "contract"})


@kernel
def dot(left: Floats | Singles, right: Floats | Singles) -> float:
    """Over the length of `left`."""
    total = 0.0
    for i in range(left.size):
        total += np.float64(left[i]) * right[i]
    return total


@kernel
def add(total: Floats, scale: float, vector: Floats | Singles) -> None:
    """total += scale·vector, over the shorter of the two."""
    for i in range(min(total.size, vector.size)):
        total[i] += scale * vector[i]


@kernel
def column(columns: Singles, j: int, triangular: bool) -> Singles:
    """Without most of its trailing zeros. A length of whole vector registers needs no scalar loop."""
    return columns[j, : (j | 31) + 1 if triangular else columns.shape[1]]


@kernel
def correlate(columns: Singles, vector: Floats, triangular: bool) -> Floats:
    """Xᵀ·vector."""
    result = np.empty(len(columns))
    for j in range(len(columns)):
        result[j] = dot(column(columns, j, triangular), vector)
    return result


@kernel
def subtract(labels: Floats, columns: Singles, weights: Floats, triangular: bool) -> Floats:
    """labels − X·weights."""
    result = labels.copy()
    for j in range(len(columns)):
        if weights[j] != 0:
            add(result, -weights[j], column(columns, j, triangular))
    return result


@kernel
def solve(columns: Singles, vector: Floats) -> Floats:
    """X⁻¹·vector, for a triangular design."""
    result = vector.copy()
    for j in range(len(columns) - 1, -1, -1):
        result[j] /= columns[j, j]
        add(result, -result[j], columns[j, :j])
    return result


@kernel
def solve_transposed(columns: Singles, vector: Floats) -> Floats:
    """X⁻ᵀ·vector, for a triangular design."""
    result = np.empty(vector.size)
    for j in range(len(columns)):
        result[j] = (vector[j] - dot(columns[j, :j], result)) / columns[j, j]
    return result
