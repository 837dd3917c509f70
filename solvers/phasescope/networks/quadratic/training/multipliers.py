"""The method of multipliers, for a network that can nearly fit its labels.

There the loss is stiff and the penalty μ is soft, so descent is slow. Instead we descend with a larger
penalty, `level`, on labels with a `shift`. If r′ is the residual of the shifted labels, the shift becomes
(1 − μ/level)·r′. At the fixed point the true residual is (μ/level)·r′, so the gradient of the true objective
vanishes. At μ = 0 that point is an exact fit, and stationary for Tr S among exact fits: the limit λ → 0⁺.

At full width the path does not affect the minimum, so the shifts are extrapolated (Anderson, 1965), and the
method is used for larger penalties too. A narrow network keeps to the plain steps, on which its stored
results depend.
"""

import math

import numpy as np

from phasescope.settings import Floats

_MEMORY = 5  # earlier shifts to extrapolate from
_INNER = 0.04


class Multipliers:
    def __init__(self, penalty: float, level: float, *, full_width: bool) -> None:
        self._penalty, self._full_width = penalty, full_width
        self._slow = 0.8 if full_width else 0.6  # an update that leaves more of the mismatch lowers the level
        self._history: list[tuple[Floats, Floats]] = []  # the plain updates at this level, and their changes
        self.level = level if level > (10 if full_width else 30) * penalty else penalty
        self.shift: Floats | None = None
        self.mismatch = math.inf if self.active else 0.0  # the last change of the shift, relative to r′
        self._to_beat = math.inf

    @property
    def active(self) -> bool:
        return self.level > self._penalty

    @property
    def accuracy(self) -> float:
        """The relative gradient to reach before the next update."""
        return _INNER * min(self.mismatch, 0.2)

    def update(self, shifted: Floats) -> None:
        """Take the next shift and level from r′."""
        residual = shifted if self.shift is None else shifted - self.shift
        multiplier = shifted / self.level
        self.mismatch = float(np.linalg.norm(residual - self._penalty * multiplier) / np.linalg.norm(shifted))
        if self.mismatch > self._slow * self._to_beat:
            self.level, self._to_beat, self._history = self.level / 4, math.inf, []
        else:
            self._to_beat = self.mismatch
        if self.level > max(4 * self._penalty, 1e-3 * np.linalg.norm(residual)):
            self.shift = self._extrapolated((self.level - self._penalty) * multiplier)
        else:  # the labels cannot be fitted, or the penalty is not small
            self.level, self.shift, self.mismatch = self._penalty, None, 0.0

    def _extrapolated(self, plain: Floats) -> Floats:
        """The mix of the last plain updates whose changes best cancel."""
        if not self._full_width or self.shift is None or self._to_beat == math.inf:
            return plain
        self._history = [*self._history[-_MEMORY:], (plain, plain - self.shift)]
        updates, changes = np.diff(self._history, axis=0).transpose(1, 0, 2)
        return plain - np.linalg.lstsq(changes.T, plain - self.shift)[0] @ updates
