"""The diagonal network's training data."""

import math
from dataclasses import dataclass

import numpy as np

from phasescope.networks.sampling import Singles, gaussian_design, generator
from phasescope.settings import Floats


@dataclass(frozen=True)
class Regression:
    """labels = columnsᵀ·target/√d + noise. With as many rows as unknowns, columns[j, i] is 0 for i > j."""

    columns: Singles
    labels: Floats
    target: Floats
    noise: Floats


def draw_regression(values: Floats, noise: float, n: int, seed: int) -> Regression:
    """The data of the diagonal network."""
    from phasescope.networks.diagonal.training.vectors import combine  # stored results need no Numba

    d = values.size
    rng = generator(seed, d, n)
    target = values * rng.standard_normal(d)
    errors = math.sqrt(noise) * rng.standard_normal(min(n, d))
    columns = gaussian_design(rng, n, d)
    return Regression(columns, combine(columns, target / math.sqrt(d)) + errors, target, errors)


def expand(drawn: Regression, noise: float, n: int, seed: int) -> tuple[Floats, Floats]:
    """Inputs of shape (n, d) and their labels, on which least squares is the same problem as on `drawn`.

    For n ≥ d only the triangular factor R of the inputs was drawn. They are QR for a random orthonormal Q,
    and the labels get fresh noise in the directions that Q does not span.
    """
    factor = drawn.columns.T.astype(np.float64)
    d = factor.shape[1]
    if n < d:
        return factor, drawn.labels
    rng = generator(seed, d, n, part=1)
    basis, triangle = np.linalg.qr(rng.standard_normal((n, d)))
    basis *= np.sign(np.diag(triangle))
    errors = math.sqrt(noise) * rng.standard_normal(n)
    return basis @ factor, errors + basis @ (drawn.labels - basis.T @ errors)
