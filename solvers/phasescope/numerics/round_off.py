"""Tell the round-off in computed eigenvalues or singular values from values that are small but real."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from phasescope.settings import Floats, Refusal, quote

_SINGLE, _DOUBLE = float(np.finfo(np.float32).eps), float(np.finfo(np.float64).eps)
_CLIFF = math.log(10)


def largest_round_off(values: ArrayLike) -> float:
    """The most that round-off, even in single precision, can add to one of these values."""
    sizes = np.abs(np.asarray(values))
    largest = float(sizes[np.isfinite(sizes)].max(initial=0))
    return largest * _SINGLE * min(2 * math.sqrt(sizes.size), 50)


def without_round_off(values: ArrayLike) -> Floats:
    """The values as floats, in their order, with exact zeros in place of round-off.

    Size alone cannot decide, since a power law may fall to 10⁻³⁰ of its first value. Small values are
    round-off if they lie at the foot of a cliff in the sorted spectrum, or if they are about as small as a
    negative value, which can be nothing else. The result depends only on the real parts, not on their dtype.

    Values that are too negative to be round-off, or not finite, are left for the caller to refuse. An
    imaginary part that is too large to be round-off raises a `Refusal`.
    """
    given = np.asarray(values)
    if given.dtype.kind == "c" and (imaginary := ~(np.abs(given.imag) <= largest_round_off(given))).any():
        raise Refusal(f"values must be real; got {quote(given[imaginary][0])}")
    real = np.array(given.real, np.float64)
    limit = largest_round_off(real)
    if not real.any() or not np.isfinite(real).all() or real.min() < -limit:
        return real
    sizes = np.sort(np.abs(real[real != 0]))[::-1]
    negative = max(0.0, -real.min())
    in_double = 100 * math.sqrt(real.size) * _DOUBLE * sizes[0]
    ceiling = limit if _is_single_precision(sizes) else min(limit, max(in_double, 100 * negative))
    real[np.abs(real) <= max(_foot_of_cliff(sizes, ceiling), min(limit, 4 * negative))] = 0
    return real


def _foot_of_cliff(sizes: Floats, ceiling: float) -> float:
    """The first size up to `ceiling` after a fall ten times that of a neighbouring step; or else 0."""
    steps = -np.diff(np.log(sizes))
    neighbours = np.minimum(np.r_[0, steps][:-1], np.r_[steps, np.inf][1:])
    feet = sizes[1:][(steps - neighbours >= _CLIFF) & (sizes[1:] <= ceiling)]
    return float(feet.max(initial=0))


def _is_single_precision(sizes: Floats) -> bool:
    """Whether the sizes were computed as float32, and since then widened or written as text."""
    sample = sizes[:: max(1, sizes.size // 100)]
    with np.errstate(over="ignore"):
        single = sample.astype(np.float32)
    typed_by_hand = all(float(f"{size:.7g}") == size for size in sample)
    return not typed_by_hand and bool(
        (single == sample).all() or (single.astype(str).astype(float) == sample).all()
    )


class _Cleaned(np.ndarray):
    """Values whose round-off was made zero. Stored results are found by the values as they were `written`."""

    written: Floats | None = None

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        """What is computed from them is a plain array or number."""
        return np.asarray(array)[()]


def cleaned(written: Floats) -> Floats:
    """`without_round_off`, in a form from which `as_written` gets the given values back."""
    values = without_round_off(written)
    if np.array_equal(values, written):
        return values
    marked = values.view(_Cleaned)
    marked.written = written
    return marked


def as_written(values: ArrayLike) -> ArrayLike:
    """What `cleaned` made these values from, if it did and they have not been changed since."""
    written = values.written if isinstance(values, _Cleaned) else None
    return written if written is not None and np.array_equal(without_round_off(written), values) else values
