"""The target's spectrum, with whatever is computed from its values alone."""

import hashlib
import math
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from phasescope.evolution.settings import D
from phasescope.settings import Floats, quote

LARGEST_VALUE = (1e-12, 1e12)


@dataclass(frozen=True)
class Target:
    """A power law, or the values that a user has `given`. Problems with equal values share one."""

    d: int
    gamma: float | None
    unit_power: bool
    digest: str | None = None
    given: Floats | None = field(default=None, compare=False, repr=False)
    # Tables of mmse and landmarks of the risk curve, by network and noise.
    tables: dict[tuple[str, float, bool], Any] = field(default_factory=dict, compare=False, repr=False)
    landmarks: dict[tuple[str, float], Any] = field(default_factory=dict, compare=False, repr=False)

    @cached_property
    def values(self) -> Floats:
        if self.gamma is None:
            values = np.asarray(self.given)
        else:
            values = np.arange(1.0, self.d + 1)
            values **= -self.gamma
            values *= math.sqrt(self.d)
        if self.unit_power:
            values = values / math.sqrt(_mean_square(values))
        values.flags.writeable = False
        return values

    @cached_property
    def power(self) -> float:
        return _mean_square(self.values)

    @cached_property
    def rank(self) -> int:
        """The number of values that are not zero."""
        return self.d if self.gamma is not None else int(np.count_nonzero(self.values))

    @cached_property
    def blocks(self) -> Floats:
        from phasescope.shallow.blocks import build_blocks  # only solving needs Numba

        return build_blocks(self.values)

    @cached_property
    def tail_exponent(self) -> float:
        if self.gamma is not None:
            return self.gamma
        if self.rank < 2:
            return 0.0
        ranks = np.unique(np.geomspace(1, self.rank, 200).round().astype(int))
        return max(0.0, -float(np.polyfit(np.log(ranks), np.log(self.values[ranks - 1]), 1)[0]))


def _mean_square(values: Floats) -> float:
    return float(np.einsum("i,i", values[::-1], values[::-1])) / values.size  # smallest first, with no copy


# Enough small targets for a class in which everyone has their own; a large one takes up to 20 MB.
_small, _large = (lru_cache(maxsize=size)(lambda target: target) for size in (128, 8))


def shared(target: Target) -> Target:
    """The equal target that was used most recently, which has its preprocessing done."""
    return (_small if target.d <= 20_000 else _large)(target)


def from_values(values: ArrayLike, unit_power: bool) -> Target:
    """The target with these values, in any order."""
    try:
        array = np.asarray(values)
        numbers = array.astype(np.float64) if array.dtype.kind in "iufO" else None
    except (TypeError, ValueError, OverflowError):
        numbers = None
    if numbers is None or numbers.ndim != 1:
        raise ValueError(f"values must be a one-dimensional list of numbers; got {quote(values)}")
    if not D.low <= numbers.size <= D.high:
        raise ValueError(f"values must hold from {D.low:.0f} to {D.high:.0f} numbers; got {numbers.size}")
    bad = ~(np.isfinite(numbers) & (numbers >= 0))
    if bad.any():
        raise ValueError(f"values must be finite and at least 0; got {quote(numbers[bad][0])}")
    given = np.sort(numbers)[::-1] + 0.0  # the sum makes it contiguous, and turns −0 into 0
    low, high = LARGEST_VALUE
    if not low <= given[0] <= high:
        raise ValueError(f"the largest of the values must be from {low:g} to {high:g}; got {quote(given[0])}")
    return shared(Target(given.size, None, unit_power, hashlib.sha256(given.data).hexdigest()[:16], given))
