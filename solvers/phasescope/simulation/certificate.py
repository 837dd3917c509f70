"""The duality gap of the quadratic network.

The objective is P(S) = ‖r‖² + 2μ·Tr S, with r = y − A(S) and μ = λd/2. Any u with A*u ⪯ μI bounds its minimum:

    P(S) − min P ≤ ‖r − u‖² + 2·(μ·Tr S − ⟨S, A*u⟩).

A trainer's u is scaled down until it meets that condition, and the bound is divided by P(S).
"""

import math

import numpy as np

from phasescope.settings import Floats

_ROUNDING = 1e-11  # of a residual, relative to the labels
_NEGLIGIBLE = 1e-16  # a penalty, relative to the one at which S vanishes


def largest_eigenvalue(matrix: Floats) -> float:
    return float(np.linalg.eigvalsh(matrix)[-1])


class Certificate:
    """For `rows` labels y, with `power` = ‖y‖² and `image` = A*y."""

    def __init__(self, weight_decay: float, tolerance: float, rows: int, power: float, image: Floats) -> None:
        d = len(image)
        self.tolerance = tolerance
        self.critical = largest_eigenvalue(image)  # from this μ on, S = 0
        self.penalty = weight_decay * d / 2
        self._limit = self.penalty <= _NEGLIGIBLE * self.critical
        self._injective = rows >= d * (d + 1) // 2
        self._label_norm = math.sqrt(power)

    def aim(self, wanted: float, trace: float, loss: float) -> float:
        """The μ to train with: `wanted` while that is clearly larger than the true one, and then just below it.

        The margin costs a quarter of the tolerance. It makes u strictly feasible before the iterations have
        converged, which no scaling can do at μ = 0.
        """
        margin = self.tolerance * min(loss / (8 * trace), self.critical / 8) if trace else 0.0
        return wanted if wanted > max(self.penalty, margin) else self.penalty - margin

    def gap(
        self,
        matrix: Floats,
        image: Floats,
        loss: float,
        residual: Floats | None = None,
        dual: Floats | None = None,
    ) -> float:
        """The relative gap at S = `matrix`, where ‖r‖² = `loss` and A*u = `image`. By default u = r.

        As λ → 0⁺ the minimum may fall to 0, and the limit is the exact fit of least trace. The gap is then the
        larger of ‖r‖/‖y‖ and the relative duality gap of that trace.
        """
        top, trace, overlap = largest_eigenvalue(image), matrix.trace(), np.vdot(matrix, image)
        scale = self.penalty / top if top > self.penalty else 1.0
        if residual is None or dual is None:
            mismatch = (1 - scale) ** 2 * loss
        else:
            mismatch = np.sum((residual - scale * dual) ** 2)
        objective = loss + 2 * self.penalty * trace
        gap = (mismatch + 2 * (self.penalty * trace - scale * overlap)) / objective if objective else 0.0
        if self._limit and trace:
            excess = 0.0 if self._injective else 1 - overlap / (top * trace) if top > 0 else math.inf
            fit = max(math.sqrt(max(loss, 0)) / self._label_norm, excess)
            gap = min(gap, fit)
        return abs(float(gap))

    def settled(self, mismatch: float, residual: float) -> bool:
        """Whether ‖r − u‖ is small beside ‖r‖ too. With no noise and a tiny λ the risk needs it."""
        return self._limit or mismatch <= max(1e-3 * residual, _ROUNDING * self._label_norm)
