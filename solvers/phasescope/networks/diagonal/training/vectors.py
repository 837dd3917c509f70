"""Kernels on a design X that is stored in single precision, one column to a row. All sums are in double.

Half the bytes make them about twice as fast as BLAS, and a triangular design halves the work again. A design
is triangular if it is square, as `gaussian_design` draws it.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from phasescope.networks.sampling import Singles
from phasescope.numerics.compilation import inline, on_disk
from phasescope.numerics.loops import STRIDE, add, aligned_zeros, dot
from phasescope.settings import Floats

Indices = NDArray[np.int64]

kernel = on_disk(fastmath={"reassoc", "contract"}, no_cfunc_wrapper=True)


@inline
def _height(columns: Singles, j: int) -> int:
    d, rows = columns.shape
    return (j | STRIDE - 1) + 1 if rows == d else rows


@njit(inline="always")  # a call would count references to the slice
def column(columns: Singles, j: int) -> Singles:
    """Without most of its trailing zeros."""
    return columns[j, : _height(columns, j)]


@kernel
def _aligned(vector: Floats) -> Floats:
    copy = aligned_zeros(1, vector.size, vector)[0]
    add(copy, 1.0, vector)
    return copy


@kernel
def correlate(columns: Singles, vector: Floats) -> Floats:
    """Xᵀ·vector."""
    result, vector = np.empty(len(columns)), _aligned(vector)
    for j in range(len(columns)):
        result[j] = dot(column(columns, j), vector)
    return result


@kernel
def subtract(labels: Floats, columns: Singles, weights: Floats) -> Floats:
    """labels − X·weights."""
    result = _aligned(labels)
    for j in range(len(columns) - 1, -1, -1):  # the last pass left the late columns in the cache
        if weights[j] != 0:
            add(result, -weights[j], column(columns, j))
    return result


@on_disk()
def combine(columns: Singles, weights: Floats) -> Floats:
    """X·weights, in an order of rounding that is the same on every processor."""
    result = np.zeros(columns.shape[1])
    for j in range(len(columns)):
        for i in range(min(_height(columns, j), result.size)):
            result[i] += columns[j, i] * weights[j]
    return result


@kernel
def solve(columns: Singles, vector: Floats) -> Floats:
    """X⁻¹·vector, for a triangular design."""
    result, rest = np.empty(vector.size), _aligned(vector)
    for j in range(len(columns) - 1, -1, -1):
        result[j] = rest[j] / columns[j, j]
        add(rest, -result[j], column(columns, j))
    return result


@kernel
def solve_transposed(columns: Singles, vector: Floats) -> Floats:
    """X⁻ᵀ·vector, for a triangular design."""
    result = np.zeros(vector.size)
    for j in range(len(columns)):
        result[j] = (vector[j] - dot(column(columns, j), result)) / columns[j, j]
    return result
