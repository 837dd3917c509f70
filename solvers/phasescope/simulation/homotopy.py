"""The LASSO by following its solution, which is linear in λ between changes of the support.

It is exact and its cost hardly depends on λ, so it is the method for small weight decay near or below n = d.
The Gram matrix of the support is kept as RᵀR, with R upper triangular, and R is updated at each change.
"""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

from phasescope.settings import Floats

Indices = NDArray[np.int64]

_kernel = njit(cache=True, fastmath={"reassoc", "contract"}, error_model="numpy", nogil=True)


class Path:
    """The solution on its support: `weights[:size]` of the variables `order[:size]`, with `signs[:size]`."""

    def __init__(self, columns: Floats, labels: Floats) -> None:
        d, rows = columns.shape
        self.columns, self.residual = columns, labels.copy()
        self.order, self.size = np.arange(d), 0
        self.weights, self.signs = np.zeros(rows), np.zeros(rows)
        self.factor = np.zeros((rows, rows))

    def descend(self, start: float, stop: float) -> bool:
        """Move from λ = start to λ = stop, in place. False if the path did not get there."""
        correlations = (self.columns @ self.residual)[self.order]
        state = self.residual, correlations, self.order, self.weights, self.signs, self.factor
        self.size, arrived = _descend(self.columns, *state, self.size, start, stop)
        return bool(arrived)


@_kernel
def _dot(left: Floats, right: Floats) -> float:
    total = 0.0
    for i in range(left.size):
        total += left[i] * right[i]
    return total


@_kernel
def _add(total: Floats, scale: float, vector: Floats) -> None:
    for i in range(total.size):
        total[i] += scale * vector[i]


@_kernel
def _solve_transposed(factor: Floats, vector: Floats, size: int) -> None:
    for i in range(size):
        vector[i] /= factor[i, i]
        _add(vector[i + 1 : size], -vector[i], factor[i, i + 1 : size])


@_kernel
def _remove(factor: Floats, half: Floats, position: int, size: int) -> None:
    """Delete a column of R and rotate it back to triangular form, and `half` with it."""
    for i in range(size):
        first = max(position, i - 1)
        row = factor[i, first:size]
        for j in range(row.size - 1):
            row[j] = row[j + 1]
    for i in range(position, size - 1):
        upper, lower = factor[i, i : size - 1], factor[i + 1, i : size - 1]
        radius = math.hypot(upper[0], lower[0])
        cosine, sine = upper[0] / radius, lower[0] / radius
        for j in range(upper.size):
            upper[j], lower[j] = cosine * upper[j] + sine * lower[j], cosine * lower[j] - sine * upper[j]
        half[i], half[i + 1] = cosine * half[i] + sine * half[i + 1], cosine * half[i + 1] - sine * half[i]


@_kernel
def _descend(
    columns: Floats,
    residual: Floats,
    correlations: Floats,
    order: Indices,
    weights: Floats,
    signs: Floats,
    factor: Floats,
    size: int,
    level: float,
    stop: float,
) -> tuple[int, bool]:
    d, rows = columns.shape
    half = signs.copy()  # R⁻ᵀ·signs
    _solve_transposed(factor, half, size)
    velocity, direction, rates, gram = np.zeros(rows), np.zeros(rows), np.zeros(d), np.zeros(rows)
    for _ in range(20 * rows + 100):
        direction[:] = 0.0
        for i in range(size - 1, -1, -1):
            velocity[i] = (half[i] - _dot(factor[i, i + 1 : size], velocity[i + 1 : size])) / factor[i, i]
            _add(direction, velocity[i], columns[order[i]])

        step, event, sign = level - stop, -1, 0.0
        for i in range(size):
            if velocity[i] * signs[i] < 0 and -weights[i] / velocity[i] < step:
                step, event = -weights[i] / velocity[i], i
        for i in range(size, d):
            rates[i] = _dot(columns[order[i]], direction)
            for side in (-1.0, 1.0):
                closing, distance = 1 - side * rates[i], level - side * correlations[i]
                if size < rows and closing > 0 and distance < step * closing:
                    step, event, sign = distance / closing, i, side
        step = max(step, 0.0)

        level -= step
        _add(weights[:size], step, velocity)
        _add(residual, -step, direction)
        _add(correlations[size:], -step, rates[size:])
        if event < 0:
            return size, True
        variable = order[event]
        if event < size:
            _remove(factor, half, event, size)
            size -= 1
            correlations[size] = level * signs[event]
            for i in range(event, size):
                order[i], weights[i], signs[i] = order[i + 1], weights[i + 1], signs[i + 1]
            order[size] = variable
            continue

        for i in range(size):
            gram[i] = _dot(columns[order[i]], columns[variable])
        _solve_transposed(factor, gram, size)
        pivot = _dot(columns[variable], columns[variable]) - _dot(gram[:size], gram)
        if pivot <= 0:
            break
        gram[size] = math.sqrt(pivot)
        for i in range(size + 1):
            factor[i, size] = gram[i]
        half[size] = (sign - _dot(gram[:size], half)) / gram[size]
        order[event], correlations[event] = order[size], correlations[size]
        order[size], weights[size], signs[size] = variable, 0.0, sign
        size += 1
    return size, False
