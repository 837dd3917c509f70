"""A root search that its caller drives, because a cached kernel cannot take a function as an argument."""

import math
from typing import Any, NamedTuple

from phasescope.numerics.compilation import on_disk

kernel = on_disk()
"""For functions that Python calls."""
_NO_WRAPPERS: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
helper = on_disk(**_NO_WRAPPERS)
"""For functions that only kernels call, which compile sooner without a wrapper."""

MAX_STEPS = 200


class Search(NamedTuple):
    """The state of a search for the x at which a function turns from negative to positive."""

    x: float  # where the function is wanted next
    step: float  # the step that led to x; 0 at the start
    value: float  # the function before that step
    slope: float  # the latest secant slope
    low: float
    high: float
    allowance: float  # the longest next step


@helper
def begin(x: float, slope: float) -> Search:
    """A search from `x`, with a guess of the function's slope."""
    return Search(x, 0.0, 0.0, slope, -math.inf, math.inf, 1.0)


@helper
def advance(search: Search, value: float) -> Search:
    """Take the function's value at `search.x`, and choose the next point.

    Secant steps are used while they make progress. Otherwise the search strides out until it has
    a bracket, and then bisects.
    """
    x = search.x
    low, high = (x, search.high) if value < 0 else (search.low, x)
    slope = search.slope if search.step == 0 else (value - search.value) / search.step
    step = -value / slope
    trusted = slope > 0 and abs(step) <= search.allowance and low <= x + step <= high
    if math.isinf(high - low):
        allowance = search.allowance
        if not trusted:
            step = allowance if value < 0 else -allowance
            allowance *= 2
        elif search.step == 0 and abs(step) < 1e-5:  # a guessed slope cannot certify a root
            step = 1e-5 if value < 0 else -1e-5
        elif search.step != 0 and abs(step) > 0.5 * abs(search.step):  # the function is flattening out
            step = math.copysign(max(abs(step), 2 * abs(search.step)), step)
            allowance = max(allowance, abs(step))
    else:
        if not trusted:
            step = 0.5 * (low + high) - x
        allowance = 0.5 * max(abs(step), abs(search.step))
    return Search(x + step, step, value, slope, low, high, allowance)
