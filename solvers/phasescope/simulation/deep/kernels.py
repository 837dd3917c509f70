"""The kernels K(x, x′) = E ψ(f·x/√d) ψ(f·x′/√d) of infinitely many random features."""

import math

import numpy as np

from phasescope.deep.teacher import Layer
from phasescope.settings import Floats

_ROWS = 32  # few enough for a block's temporary arrays to stay in the processor's cache
_GRID = 0.25 * np.arange(-80, 81)
_MAX_ORDER = 41


def kernel_matrix(layer: Layer, mean: float, inputs: Floats, others: Floats | None = None) -> Floats:
    """K(inputs, others), or K(inputs, inputs), for the activation of `layer` less `mean`.

    Only the ReLU has a mean.
    """
    scale = layer.gain**2 * layer.weight_variance / inputs.shape[1]
    second = inputs if others is None else others
    left, right = (scale * np.einsum("ij,ij->i", rows, rows) for rows in (inputs, second))
    unit = inputs * np.sqrt(scale / left)[:, None]
    matrix = unit @ (unit if others is None else second * np.sqrt(scale / right)[:, None]).T  # cosines

    if layer.activation == "tanh":
        return _tanh_kernel(matrix, left, right, symmetric=others is None)
    if others is None:
        np.fill_diagonal(matrix, 1.0)  # the sign's kernel has an infinite slope there
    for start in range(0, len(matrix), _ROWS):
        rows = slice(start, start + _ROWS)
        matrix[rows] = _closed_form(layer.activation, mean, matrix[rows].clip(-1, 1), left[rows, None], right)
    return matrix


def _closed_form(activation: str, mean: float, cosine: Floats, left: Floats, right: Floats) -> Floats:
    """The kernel for preactivations with variances `left` and `right`, and correlation `cosine`."""
    if activation == "sign":
        return 2 / math.pi * np.arcsin(cosine)
    if activation == "erf":
        return 2 / math.pi * np.arcsin(cosine * np.sqrt(left / (0.5 + left)) * np.sqrt(right / (0.5 + right)))
    left, right = np.sqrt(left), np.sqrt(right)
    if activation == "identity":
        return cosine * left * right
    angular = np.sqrt(1 - cosine**2) + cosine * np.arccos(-cosine)
    return angular * (left / (2 * math.pi)) * right - mean / math.sqrt(2 * math.pi) * (left + right) + mean**2


def _tanh_kernel(cosines: Floats, left: Floats, right: Floats, symmetric: bool) -> Floats:
    """Mehler's series Σ H_j(p) H_j(p′) cʲ over odd j, in place, up to the order at which cʲ < 1e-4."""
    if symmetric:
        np.fill_diagonal(cosines, 0.0)
    largest = min(max(cosines.max(initial=0.1), -cosines.min(initial=0.0)), 0.99)
    order = min(math.ceil(math.log(1e-4) / math.log(largest)), _MAX_ORDER)
    left_terms, diagonal = _tanh_series(left, order)
    right_terms = left_terms if symmetric else _tanh_series(right, order)[0]
    for start in range(0, len(cosines), _ROWS):
        rows = slice(start, start + _ROWS)
        squares = cosines[rows] ** 2
        total = left_terms[-1][rows, None] * right_terms[-1]
        for first, second in zip(left_terms[-2::-1], right_terms[-2::-1], strict=True):
            total *= squares
            total += first[rows, None] * second
        cosines[rows] *= total
    if symmetric:
        np.fill_diagonal(cosines, diagonal)
    return cosines


def _tanh_series(variances: Floats, order: int) -> tuple[list[Floats], Floats]:
    """H_j(p) for odd j ≤ order, and E tanh²(√p ξ). By parts, H_j = √(p/j) E[sech²(√p ξ) He_{j−1}]/√(j−1)!."""
    roots = np.sqrt(variances)
    narrowing = 1 / np.maximum(roots, 1.0)[:, None]
    xi = narrowing * _GRID
    density = 0.25 * narrowing * np.exp(-(xi**2) / 2) / math.sqrt(2 * math.pi)
    squares = np.tanh(roots[:, None] * xi) ** 2
    weights = density * (1 - squares)
    diagonal = np.where(roots > 1, 1 - weights.sum(axis=1), (density * squares).sum(axis=1))
    terms = []
    previous, hermite = np.zeros_like(xi), np.ones_like(xi)
    for j in range(1, order + 1):
        if j % 2:
            terms.append(roots / math.sqrt(j) * np.einsum("ij,ij->i", weights, hermite))
        previous, hermite = hermite, (xi * hermite - math.sqrt(j - 1) * previous) / math.sqrt(j)
    return terms, diagonal
