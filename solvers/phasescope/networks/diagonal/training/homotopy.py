"""The LASSO by following its solution, which is linear in λ between changes of the support.

It is exact and its cost hardly depends on λ, so it is the method for small weight decay near or below n = d.
The Gram matrix of the support is kept as RᵀR, with R upper triangular, and R is updated at each change.
"""

import math

import numpy as np
from scipy.linalg import cho_solve

from phasescope.networks.diagonal.training.vectors import Indices, column, correlate, kernel
from phasescope.networks.sampling import Singles
from phasescope.numerics.loops import add, dot
from phasescope.settings import Floats


def follow(columns: Singles, labels: Floats, penalty: float, critical: float) -> tuple[Floats, Floats]:
    """The weights and their residual at λ = `penalty`, starting from θ = 0 at λ = `critical`.

    The residual is never recomputed from the labels, so it keeps its digits however small it gets.
    """
    d, rows = columns.shape
    residual, order = labels.copy(), np.arange(d)  # the support is order[:size]
    weights, signs, factor = np.zeros(rows), np.zeros(rows), np.zeros((rows, rows))
    level, size = critical, 0
    while level > penalty:
        stop = max(penalty, 1e-4 * level)  # rounding is cleared after every four decades
        correlations = correlate(columns, residual)[order]
        size, arrived = _descend(
            columns, residual, correlations, order, weights, signs, factor, size, level, stop
        )
        level = stop if arrived else penalty
        chosen, upper = columns[order[:size]].astype(np.float64), np.asfortranarray(factor[:size, :size])
        for _ in range(6):
            excess = chosen @ residual - level * signs[:size]
            if np.all(np.abs(excess) <= 1e-12 * level):
                break
            change = cho_solve((upper, False), excess, check_finite=False)
            weights[:size] += change
            residual -= change @ chosen
    solution = np.zeros(d)
    solution[order[:size]] = weights[:size]
    return solution, residual


@kernel
def _solve_transposed(factor: Floats, vector: Floats, size: int) -> None:
    for i in range(size):
        vector[i] /= factor[i, i]
        add(vector[i + 1 : size], -vector[i], factor[i, i + 1 : size])


@kernel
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


@kernel
def _descend(
    columns: Singles,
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
            velocity[i] = (half[i] - dot(factor[i, i + 1 : size], velocity[i + 1 : size])) / factor[i, i]
            add(direction, velocity[i], column(columns, order[i]))

        step, event, sign = level - stop, -1, 0.0
        for i in range(size):
            if velocity[i] * signs[i] < 0 and -weights[i] / velocity[i] < step:
                step, event = -weights[i] / velocity[i], i
        for i in range(size, d):
            rates[i] = dot(column(columns, order[i]), direction)
            for side in (-1.0, 1.0):
                closing, distance = 1 - side * rates[i], level - side * correlations[i]
                if size < rows and closing > 0 and distance < step * closing:
                    step, event, sign = distance / closing, i, side
        step = max(step, 0.0)

        level -= step
        add(weights[:size], step, velocity)
        add(residual, -step, direction)
        add(correlations[size:], -step, rates[size:])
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

        entering = column(columns, variable).astype(np.float64)
        for i in range(size):
            gram[i] = dot(column(columns, order[i])[: entering.size], entering)
        _solve_transposed(factor, gram, size)
        pivot = dot(entering, entering) - dot(gram[:size], gram)
        if pivot <= 0:
            break
        gram[size] = math.sqrt(pivot)
        for i in range(size + 1):
            factor[i, size] = gram[i]
        half[size] = (sign - dot(gram[:size], half)) / gram[size]
        order[event], correlations[event] = order[size], correlations[size]
        order[size], weights[size], signs[size] = variable, 0.0, sign
        size += 1
    return size, False
