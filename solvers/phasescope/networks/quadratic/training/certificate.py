"""The duality gap of the quadratic network.

The objective is P(S) = ‖r‖² + 2μ·Tr S, with r = y − A(S) and μ = λd/2. For any u with A*u ⪯ μI,

    P(S) − min P ≤ ‖r − u‖² + 2·(μ·Tr S − ⟨S, A*u⟩).

A trainer's u is scaled down until it meets that condition, and the bound is divided by P(S).
"""

import math

import numpy as np

from phasescope.networks.sampling import ROUNDING
from phasescope.numerics.eigen import eigenvalues
from phasescope.settings import Floats

_NEGLIGIBLE = 1e-16  # a penalty, relative to the one at which S vanishes


def norm(array: Floats) -> float:
    """The Euclidean norm of the entries. On small arrays this is several times quicker than NumPy's."""
    return math.sqrt(np.vdot(array, array))


class Certificate:
    """For `rows` labels y, with `power` = ‖y‖². From about μ = `critical` on, the minimum is S = 0."""

    def __init__(
        self, weight_decay: float, tolerance: float, d: int, rows: int, power: float, critical: float
    ) -> None:
        self.tolerance, self.critical = tolerance, critical
        self.penalty = weight_decay * d / 2
        self.limit = self.penalty <= _NEGLIGIBLE * critical  # whether this is λ → 0⁺
        self._injective = rows >= d * (d + 1) // 2
        self._label_norm = math.sqrt(power)

    def misfit(self, loss: float) -> float:
        """‖r‖/‖y‖, for `loss` = ‖r‖²."""
        return math.sqrt(max(loss, 0.0)) / self._label_norm

    def aim(self, wanted: float, trace: float, loss: float) -> float:
        """The μ to train with: `wanted` while that is clearly above the true one, and then just below it.

        The margin costs a quarter of the tolerance. It makes u strictly feasible before the iterations have
        converged, which no scaling can do at μ = 0.
        """
        margin = self.tolerance * min(loss / trace, self.critical) / 8 if trace else 0.0
        if wanted > max(self.penalty, margin):
            return max(wanted, _NEGLIGIBLE * self.critical)
        return self.penalty - margin

    def gap(
        self,
        matrix: Floats,
        image: Floats,
        loss: float,
        pair: tuple[Floats, Floats] | None = None,
        top: float | None = None,
    ) -> float:
        """The gap at S = `matrix`, where ‖r‖² = `loss` and A*u = `image`. `pair` is (r, u); else u = r.

        As λ → 0⁺ the minimum may fall to 0, and the limit is the exact fit of least trace. The gap is then
        the larger of ‖r‖/‖y‖ and the relative duality gap of that trace.

        With a lower bound `top` on the image's largest eigenvalue, the result is only a quick estimate.
        """
        top = float(eigenvalues(image).max()) if top is None else top
        trace, overlap = float(matrix.trace()), float(np.vdot(matrix, image))
        scale = self.penalty / top if top > self.penalty else 1.0
        misfit = self.misfit(loss)
        if pair and norm(pair[0] - pair[1]) <= ROUNDING * self._label_norm:
            # u is the exact residual, for labels that differ by rounding.
            loss, pair = float(pair[1] @ pair[1]), None
        mismatch = norm(pair[0] - scale * pair[1]) ** 2 if pair else (1 - scale) ** 2 * loss
        objective = loss + 2 * self.penalty * trace
        bound = abs(mismatch + 2 * (self.penalty * trace - scale * overlap))
        gap = bound / objective if objective > 0 else math.inf
        if self.limit and self._injective:
            return float(min(gap, misfit))
        if self.limit and trace and top > 0:
            return float(min(gap, max(misfit, 1 - overlap / (top * trace))))
        return float(gap)

    def settled(self, mismatch: float, residual: float) -> bool:
        """Whether ‖r − u‖ is small beside ‖r‖ too. A tiny risk needs that as well as the gap."""
        return mismatch <= max(1e-3 * residual, ROUNDING / 10 * self._label_norm)
