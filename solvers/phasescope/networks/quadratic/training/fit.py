"""What a trainer returns."""

from dataclasses import dataclass

from phasescope.settings import Floats


@dataclass(frozen=True)
class MatrixFit:
    """A trained S = vectors · diag(values) · vectorsᵀ, with positive `values`, and its relative duality gap.

    `residual` is the dual point that certifies the gap, unless the data were too many to keep one.
    Training on a factor also gives the relative norm of its gradient, and whether the minimum is isolated.
    """

    values: Floats
    vectors: Floats
    gap: float
    residual: Floats | None = None
    gradient: float | None = None
    unique: bool | None = None

    @property
    def matrix(self) -> Floats:
        return (self.vectors * self.values) @ self.vectors.T
