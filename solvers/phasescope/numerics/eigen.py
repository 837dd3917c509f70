"""The eigensystem of a symmetric matrix, for callers that need those of many small ones.

LAPACK's methods are built for large matrices. On small ones the textbook method is quicker: Householder's
reduction to a tridiagonal matrix, then QL steps with implicit shifts (Golub and Van Loan, section 8.3).
"""

import math

import numpy as np

from phasescope.numerics.compilation import inline, inner, kernel, reducing
from phasescope.numerics.lanes import WIDTH, fill, load, store, total
from phasescope.numerics.loops import aligned_zeros
from phasescope.settings import Floats

_SMALL = 200  # rows, up to which LAPACK is slower


def eigensystem(matrix: Floats) -> tuple[Floats, Floats]:
    """The eigenvalues in descending order, and the eigenvectors as rows."""
    if len(matrix) > _SMALL:
        values, columns = np.linalg.eigh(matrix)
        return values[::-1].copy(), columns.T[::-1].copy()
    values, vectors = _small(matrix, len(matrix))
    order = (-values).argsort()
    return values[order], vectors[order, : len(matrix)]


def eigenvalues(matrix: Floats) -> Floats:
    """In no particular order."""
    return np.asarray(np.linalg.eigvalsh(matrix)) if len(matrix) > _SMALL else _small(matrix, 0)[0]


def _small(matrix: Floats, rows: int) -> tuple[Floats, Floats]:
    """The eigenvalues, and all eigenvectors or none, as `rows` says. They are padded with zeros."""
    size, values = len(matrix), np.empty(len(matrix))
    room = aligned_zeros(size + 1 + rows, size + -size % WIDTH, values)
    _decompose(matrix, room[: size + 1], room[size + 1 :], values, np.empty(size))
    return values, room[size + 1 :]


@kernel
def _decompose(matrix: Floats, work: Floats, vectors: Floats, diagonal: Floats, beside: Floats) -> None:
    """`work` has a spare row, and `vectors` starts as zeros. Entry (k, k + 1) is kept in beside[k]."""
    size, scale = len(matrix), 1e-300  # so that no square overflows or underflows
    for i in range(size):
        for j in range(i + 1):
            scale = max(scale, abs(matrix[i, j]))
    for i in range(size):
        for j in range(size):
            work[i, j] = matrix[i, j] * (1 / scale)
    for k in range(size - 1, -1, -1):
        diagonal[k] = work[k, k]
        beside[k - 1] = _reflect(work, k)
    for k in range(len(vectors)):
        vectors[k, k] = 1.0
        _multiply(vectors, work, k)
        for i in range(k):
            overlap = work[size, i]
            for j in range(0, k, WIDTH):
                store(vectors, i, j, load(vectors, i, j) - overlap * load(work, k, j))
    _iterate(vectors, diagonal, beside)
    for i in range(size):
        diagonal[i] *= scale


@inline
def _dot(rows: Floats, i: int, work: Floats, k: int) -> float:
    """Row i of `rows` times row k of `work`, which is 0 from column k on."""
    sums = fill(0.0)
    for j in range(0, k, WIDTH):
        sums += load(rows, i, j) * load(work, k, j)
    return total(sums)


@inner
def _multiply(rows: Floats, work: Floats, k: int) -> None:
    """Put the first k rows of `rows` times row k of `work` in the spare row."""
    for i in range(k):
        work[len(work) - 1, i] = _dot(rows, i, work, k)


@inner
def _reflect(work: Floats, k: int) -> float:
    """Apply the reflection I − vvᵀ that leaves one entry left of the diagonal in row k, and return that.

    Row k becomes v. The last row of `work` is room for the product with v.
    """
    spare = len(work) - 1
    for j in range(k, work.shape[1]):
        work[k, j] = work[spare, j] = 0.0
    length = math.sqrt(_dot(work, k, work, k))
    if length < 1e-100:
        return 0.0
    entry = -math.copysign(length, work[k, k - 1])
    work[k, k - 1] -= entry
    shrink = 1 / math.sqrt(length * abs(work[k, k - 1]))
    for j in range(0, k, WIDTH):
        store(work, k, j, shrink * load(work, k, j))
    _multiply(work, work, k)
    half = _dot(work, spare, work, k) / 2
    for j in range(0, k, WIDTH):
        store(work, spare, j, load(work, spare, j) - half * load(work, k, j))
    for i in range(k):
        first, second = work[k, i], work[spare, i]
        for j in range(0, k, WIDTH):
            store(work, i, j, load(work, i, j) - first * load(work, spare, j) - second * load(work, k, j))
    return entry


@reducing
def _iterate(vectors: Floats, diagonal: Floats, beside: Floats) -> None:
    """Rotate until the tridiagonal matrix is diagonal, and `vectors` with it."""
    size = diagonal.size
    for first in range(size):
        for _ in range(60):  # it takes about two steps
            last = first
            while last < size - 1 and abs(beside[last]) > 2e-16 * (1 + abs(diagonal[last])):
                last += 1
            if last == first:
                break
            ratio = (diagonal[first + 1] - diagonal[first]) / (2 * beside[first])
            shift = diagonal[first] - beside[first] / (ratio + math.copysign(math.sqrt(ratio**2 + 1), ratio))
            pivot, sine, cosine, moved = diagonal[last] - shift, 1.0, 1.0, 0.0
            for i in range(last - 1, first - 1, -1):
                bulge, kept = sine * beside[i], cosine * beside[i]
                radius = math.sqrt(bulge * bulge + pivot * pivot)
                beside[i + 1], sine, cosine = radius, bulge / radius, pivot / radius
                lower = diagonal[i + 1] - moved
                mixed = (diagonal[i] - lower) * sine + 2 * cosine * kept
                moved, pivot = sine * mixed, cosine * mixed - kept
                diagonal[i + 1] = lower + moved
                for j in range(0, len(vectors), WIDTH):
                    one, other = load(vectors, i, j), load(vectors, i + 1, j)
                    store(vectors, i, j, cosine * one - sine * other)
                    store(vectors, i + 1, j, sine * one + cosine * other)
            diagonal[first] -= moved
            beside[first], beside[last] = pivot, 0.0
