"""Compiled passes over one block of inputs X, of shape (rows, d).

A factor enters as its transpose, of shape (d, rank), with the columns of zeros that `padded` adds. The
arguments of a compiled pass have one precision, and it works on a few rows of X at a time.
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
    """`room`, filled with the tile of `matrix` that begins at `start`, each row times its scale."""
    for i in range(min(_TILE, len(matrix) - start)):
        row, source, scale = room[i], matrix[start + i], scales[start + i]
        for j in range(source.size):
            row[j] = scale * source[j]
    return room


@kernel
def activate(inputs: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The activations X·columns."""
    hidden = np.zeros((len(inputs), columns.shape[1]), columns.dtype)
    for start in range(0, len(inputs), _TILE):
        add_product(hidden[start:], inputs[start : start + _TILE], columns, WHOLE)
    return hidden


@kernel
def gather(inputs: np.ndarray, weights: np.ndarray, others: np.ndarray, triangular: bool) -> np.ndarray:
    """Xᵀ·diag(weights)·others, padded. If `triangular`, only its upper triangle is right."""
    columns = others.shape[1] + -others.shape[1] % COLUMNS
    total, room = np.zeros((inputs.shape[1], columns), inputs.dtype), np.zeros((_TILE, columns), inputs.dtype)
    for start in range(0, len(inputs), _TILE):
        tile = _scaled(room, others, weights, start)
        add_product(total, inputs[start : start + _TILE].T, tile, UPPER_RESULT if triangular else WHOLE)
    return total


def add_moments(total: Floats, inputs: np.ndarray, weights: np.ndarray) -> None:
    """Add Σ weight·(xxᵀ − I) to the upper triangle of `total`, in the precision of the weights."""
    inputs = inputs.astype(weights.dtype, copy=False)
    total += gather(inputs, weights, inputs, True)[:, : len(total)]
    total.flat[:: len(total) + 1] -= weights.sum(dtype=np.float64)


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
    """The symmetric matrix that has this upper triangle."""
    return np.triu(upper) + np.triu(upper, 1).T
