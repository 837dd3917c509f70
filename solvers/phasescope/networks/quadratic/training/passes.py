"""Compiled passes over one block of inputs X, of shape (rows, d).

A factor enters as its transpose, of shape (d, rank), with the columns of zeros that `padded` adds. Each pass
works in the precision of its other arguments, on a few rows of X at a time.
"""

import math

import numpy as np

from phasescope.networks.quadratic.training.products import (
    COLUMNS,
    UPPER_RESULT,
    UPPER_RIGHT,
    WHOLE,
    add_product,
    dot,
    kernel,
)
from phasescope.networks.sampling import Singles
from phasescope.settings import Floats

_TILE = 96  # rows


@kernel
def _scaled(room: np.ndarray, matrix: np.ndarray, scales: np.ndarray, start: int) -> np.ndarray:
    """The tile of `matrix` that begins at `start`, with each row scaled, in the precision of `room`."""
    tile = room[: min(_TILE, len(matrix) - start)]
    for i in range(len(tile)):
        row, source, scale = tile[i], matrix[start + i], scales[start + i]
        for j in range(source.size):
            row[j] = scale * source[j]
    return tile


@kernel
def activate(inputs: Singles, columns: np.ndarray) -> tuple[np.ndarray, Floats]:
    """The activations X·columns, and the sum of their squares for each input."""
    rows, d = inputs.shape
    hidden, squares = np.zeros((rows, columns.shape[1]), columns.dtype), np.empty(rows)
    room, ones = np.empty((_TILE, d), columns.dtype), np.ones(rows, columns.dtype)
    for start in range(0, rows, _TILE):
        add_product(hidden[start:], _scaled(room, inputs, ones, start), columns, WHOLE)
        for i in range(start, min(start + _TILE, rows)):
            squares[i] = dot(hidden[i], hidden[i])
    return hidden, squares


@kernel
def gather(inputs: Singles, weights: np.ndarray, hidden: np.ndarray) -> np.ndarray:
    """Xᵀ·diag(weights)·hidden."""
    rows, d = inputs.shape
    total, room = np.zeros((d, hidden.shape[1]), hidden.dtype), np.empty((_TILE, d), hidden.dtype)
    for start in range(0, rows, _TILE):
        add_product(total, _scaled(room, inputs, weights, start).T, hidden[start:], WHOLE)
    return total


@kernel
def add_moments(total: Floats, inputs: Singles, weights: np.ndarray) -> None:
    """Add Σ weight·(xxᵀ − I) to the upper triangle of `total`."""
    rows, d = inputs.shape
    upper = np.zeros((d, d + -d % COLUMNS), weights.dtype)
    left, right = np.empty((_TILE, d), weights.dtype), np.zeros((_TILE, upper.shape[1]), weights.dtype)
    ones, trace = np.ones(rows, weights.dtype), 0.0
    for start in range(0, rows, _TILE):
        tile = _scaled(left, inputs, ones, start)
        add_product(upper, tile.T, _scaled(right, inputs, weights, start), UPPER_RESULT)
    for weight in weights:
        trace += weight
    for i in range(d):
        total[i, i] -= trace
        for j in range(i, d):
            total[i, j] += upper[i, j]


@kernel
def overlaps(inputs: Singles, columns: Singles, others: Singles, triangular: bool) -> Singles:
    """The product of each row of X·columns with that row of `others`. A triangular `columns` is upper."""
    result, room = np.empty(len(inputs), np.float32), np.empty((_TILE, columns.shape[1]), np.float32)
    for start in range(0, len(inputs), _TILE):
        tile = inputs[start : start + _TILE]
        room.fill(0)
        add_product(room, tile, columns, UPPER_RIGHT if triangular else WHOLE)
        for i in range(len(tile)):
            result[start + i] = dot(others[start + i], room[i])
    return result


@kernel
def move(
    inputs: Singles, hidden: Singles, residual: Singles, anchor: Singles, step: Singles, total: Floats
) -> float:
    """Go from the factor `anchor`, which has these activations and this residual, to anchor + step.

    Adds the change of √d·(A*r)·Fᵀ to `total`, and returns the change of ‖r‖² less its term of first order.
    """
    rows, d = inputs.shape
    power, overlap = dot(step.ravel(), step.ravel()), dot(step.ravel(), anchor.ravel())
    room, gathered = np.empty((_TILE, step.shape[1]), np.float32), np.zeros_like(step)
    scale, rise, residuals, changes = np.float32(1 / math.sqrt(d)), 0.0, 0.0, 0.0
    for start in range(0, rows, _TILE):
        tile = inputs[start : start + _TILE]
        room.fill(0)
        add_product(room, tile, step, WHOLE)
        for i in range(len(tile)):
            moved, old = room[i], hidden[start + i]
            square = (dot(moved, moved) - power) * scale
            change = (dot(moved, old) - overlap) * (scale + scale) + square  # of the output
            new = residual[start + i] - change
            rise += change * change - 2 * residual[start + i] * square
            residuals, changes = residuals + new, changes + change
            for j in range(moved.size):
                moved[j] = moved[j] * new - old[j] * change
        add_product(gathered, tile.T, room, WHOLE)
    for i in range(d):
        for j in range(step.shape[1]):
            total[i, j] += gathered[i, j] + changes * anchor[i, j] - residuals * step[i, j]
    return rise


def symmetric(upper: Floats) -> Floats:
    """The symmetric matrix that has this upper triangle, which is zero below its diagonal."""
    return upper + np.triu(upper, 1).T
