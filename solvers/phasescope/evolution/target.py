"""The target's spectrum, with whatever is computed from its values alone."""

from __future__ import annotations

import hashlib
import math
import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary

import numpy as np
from cachetools import LRUCache
from numpy.typing import ArrayLike

from phasescope.evolution.settings import D
from phasescope.numerics.round_off import as_written, without_round_off
from phasescope.results import plain
from phasescope.settings import Floats, Refusal, quote

if TYPE_CHECKING:
    from phasescope.numerics.nodes import Workspace

LARGEST_VALUE = (1e-12, 1e12)

_CACHE_LOCK = threading.Lock()


@dataclass(frozen=True)
class OwnValues:
    """The values that a user gave, checked and in descending order. Two are equal if their digests are."""

    digest: str
    values: Floats = field(compare=False, repr=False)

    @property
    def size(self) -> int:
        return self.values.size

    @classmethod
    def of(cls, values: ArrayLike) -> OwnValues:
        try:
            array = np.asarray(as_written(values))
            numbers = array.astype(np.float64) if array.dtype.kind in "iuO" else array
        except TypeError, ValueError, OverflowError:
            numbers = None
        if numbers is None or numbers.ndim != 1 or numbers.dtype.kind not in "fc":
            raise Refusal(f"values must be a one-dimensional list of numbers; got {quote(values)}")
        if not D.low <= numbers.size <= D.high:
            raise Refusal(f"values must hold from {D.low:.0f} to {D.high:.0f} numbers; got {numbers.size}")
        cleaned = _descending(without_round_off(numbers))
        bad = ~(np.isfinite(cleaned) & (cleaned >= 0))
        if bad.any():
            raise Refusal(f"values must be finite and at least 0; got {quote(cleaned[bad][0])}")
        low, high = LARGEST_VALUE
        if not low <= cleaned[0] <= high:
            raise Refusal(
                f"the largest of the values must be from {low:g} to {high:g}; got {quote(cleaned[0])}"
            )
        # Stored results are found by this digest, so it is that of the values with their round-off.
        return cls(hashlib.sha256(_descending(numbers.real).data).hexdigest()[:16], cleaned)


def _descending(values: Floats) -> Floats:
    return np.sort(values.astype(np.float64))[::-1] + 0.0  # the sum makes it contiguous, and turns −0 into 0


@dataclass(frozen=True)
class Target:
    """A power law, or a user's `own` values. Use `target_for`, so that equal problems share one."""

    d: int
    gamma: float | None
    unit_power: bool
    own: OwnValues | None = None
    _cache: LRUCache[Hashable, Any] = field(default_factory=lambda: LRUCache(4096), compare=False, repr=False)

    @cached_property
    def values(self) -> Floats:
        if self.own is not None:
            values = self.own.values
        else:
            assert self.gamma is not None
            values = np.arange(1.0, self.d + 1)
            values **= -self.gamma
            values *= math.sqrt(self.d)
        if self.unit_power:
            values = values / math.sqrt(_mean_square(values))
        values.flags.writeable = False
        return values

    def at(self, ranks: ArrayLike) -> Any:
        """The values of these ranks, where 1 is the largest."""
        return plain(np.asarray(self.values[np.asarray(ranks, np.intp) - 1]))

    @cached_property
    def power(self) -> float:
        return _mean_square(self.values)

    @cached_property
    def rank(self) -> int:
        """The number of values that are not zero."""
        return self.d if self.own is None else int(np.count_nonzero(self.values))

    @cached_property
    def tail_exponent(self) -> float:
        if self.gamma is not None:
            return self.gamma
        if self.rank < 2:
            return 0.0
        ranks = np.unique(np.geomspace(1, self.rank, 200).round().astype(int))
        return max(0.0, -float(np.polyfit(np.log(ranks), np.log(self.at(ranks)), 1)[0]))

    @cached_property
    def _blocks(self) -> Floats:
        from phasescope.numerics.blocks import build_blocks  # only solving needs Numba

        return build_blocks(self.values, self.gamma)

    def workspace(self) -> Workspace:
        """What a kernel needs for one call on this target."""
        from phasescope.numerics.nodes import workspace

        return workspace(self.values, self._blocks, self.power)

    def cached[Built](self, key: Hashable, build: Callable[[], Built]) -> Built:
        """`build()`, cached for as long as this target is in use. It is for tables and landmarks."""
        with _CACHE_LOCK:
            if key in self._cache:
                return self._cache[key]
        built = build()
        with _CACHE_LOCK:
            return self._cache.setdefault(key, built)


def _mean_square(values: Floats) -> float:
    return float(np.einsum("i,i", values[::-1], values[::-1])) / values.size  # smallest first, with no copy


# Enough small power laws for a class in which everyone has their own; a large one takes up to 20 MB.
_small_laws, _large_laws = (lru_cache(maxsize=size)(Target) for size in (128, 8))
# A user's values must leave memory with the last problem that has them, so they are not in those caches.
_IN_USE: WeakValueDictionary[Hashable, Target] = WeakValueDictionary()


def target_for(d: int, gamma: float | None, unit_power: bool, own: OwnValues | None) -> Target:
    """The target with these settings. One that is in use, or was lately, has its preprocessing done."""
    key = (d, gamma, unit_power, own and own.digest)
    with _CACHE_LOCK:
        if own is not None:
            return _IN_USE.setdefault(key, Target(d, gamma, unit_power, own))
        return _IN_USE.setdefault(key, (_small_laws if d <= 20_000 else _large_laws)(d, gamma, unit_power))
