"""Compiled passes over one block of inputs X, of shape (rows, d).

A factor enters as its transpose, of shape (d, rank), with the columns of zeros that `padded` adds. A pass
works on a few rows of X at a time. Those that take double precision widen the rows as they go.
"""

import math

import numpy as np

from phasescope.networks.quadratic.training.products import (
    COLUMNS,
    UPPER_RESULT,
    UPPER_RIGHT,
    WHOLE,
    add_product,
    kernel,
)
from phasescope.networks.sampling import Singles
from phasescope.numerics.compilation import reducing
from phasescope.numerics.loops import add, dot
from phasescope.settings import Floats

_TILE = 96  # rows
_NO = np.bool_(False)  # Numba would compile anew for a plain constant


@reducing
def _scale_rows(room: np.ndarray, matrix: np.ndarray, scales: np.ndarray) -> None:
    for i in range(len(matrix)):
        for j in range(matrix.shape[1]):
            room[i, j] = scales[i] * matrix[i, j]


@kernel
def activate(inputs: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The activations X·columns."""
    hidden = np.zeros((len(inputs), columns.shape[1]), columns.dtype)
    for start in range(0, len(inputs), _TILE):
        add_product(hidden[start:], np.asarray(inputs[start : start + _TILE], hidden.dtype), columns, WHOLE)
    return hidden


@kernel
def gather(inputs: np.ndarray, weights: np.ndarray, others: np.ndarray, triangular: bool) -> np.ndarray:
    """Xᵀ·diag(weights)·others, padded. If `triangular`, only its upper triangle is right."""
    columns = others.shape[1] + -others.shape[1] % COLUMNS
    total = np.zeros((inputs.shape[1], columns), weights.dtype)
    room = np.zeros((_TILE, columns), weights.dtype)
    for start in range(0, len(inputs), _TILE):
        _scale_rows(room, others[start : start + _TILE], weights[start:])
        tile = np.asarray(inputs[start : start + _TILE], total.dtype)
        add_product(total, tile.T, room, UPPER_RESULT if triangular else WHOLE)
    return total


@kernel
def add_pull(
    total: np.ndarray, inputs: np.ndarray, weights: np.ndarray, hidden: np.ndarray, columns: np.ndarray
) -> None:
    """Add Σ weight·(xxᵀ − I)·columns to `total`, given the activations X·columns."""
    gathered, mass = gather(inputs, weights, hidden, _NO), 0.0
    for weight in weights:
        mass += weight
    add(total.ravel(), 1.0, gathered.ravel())
    add(total.ravel(), -mass, columns.ravel())


@kernel
def overlaps(inputs: Singles, columns: Singles, others: Singles, triangular: bool) -> Singles:
    """The product of each row of X·columns with that row of `others`. A triangular `columns` is upper."""
    result, room = np.empty(len(inputs), np.float32), np.zeros((_TILE, columns.shape[1]), columns.dtype)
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

    Adds the change of (A*r)·Fᵀ to `total`, and returns the change of ‖r‖² less its term of first order.
    """
    rows, d = inputs.shape
    power, overlap = dot(step.ravel(), step.ravel()), dot(step.ravel(), anchor.ravel())
    room, gathered = np.zeros((_TILE, step.shape[1]), step.dtype), np.zeros((d, step.shape[1]), step.dtype)
    scale, rise, residuals, changes = np.float32(1 / math.sqrt(d)), 0.0, 0.0, 0.0
    for start in range(0, rows, _TILE):
        tile = inputs[start : start + _TILE]
        room.fill(0)
        add_product(room, tile, step, WHOLE)
        sums = _respond(room[: len(tile)], hidden[start:], residual[start:], power, overlap, scale)
        rise, residuals, changes = rise + sums[0], residuals + sums[1], changes + sums[2]
        add_product(gathered, tile.T, room, WHOLE)
    for i in range(d):
        for j in range(step.shape[1]):
            total[i, j] += (gathered[i, j] + changes * anchor[i, j] - residuals * step[i, j]) * scale
    return rise


@reducing
def _respond(
    moved: Singles, hidden: Singles, residual: Singles, power: float, overlap: float, scale: float
) -> tuple[float, float, float]:
    """Turn the activations' change into that of residual·activations.

    Returns the sums over these samples of the loss's change, the new residual and the output's change.
    """
    rise, residuals, changes = 0.0, 0.0, 0.0
    for i in range(len(moved)):
        square, cross = -power, -overlap
        for j in range(moved.shape[1]):
            square, cross = square + moved[i, j] * moved[i, j], cross + moved[i, j] * hidden[i, j]
        change = (cross + cross + square) * scale
        new = residual[i] - change
        rise += change * change - residual[i] * square * (scale + scale)
        residuals, changes = residuals + new, changes + change
        for j in range(moved.shape[1]):
            moved[i, j] = moved[i, j] * new - hidden[i, j] * change
    return rise, residuals, changes


def add_moments(total: Floats, inputs: np.ndarray, weights: np.ndarray) -> None:
    """Add Σ weight·(xxᵀ − I) to the upper triangle of `total`."""
    total += gather(inputs, weights, inputs, True)[:, : len(total)]
    total.ravel()[:: len(total) + 1] -= weights.sum(dtype=np.float64)


def symmetric(upper: Floats) -> Floats:
    """The symmetric matrix that has this upper triangle."""
    return np.where(np.tri(len(upper), dtype=bool), upper.T, upper)
