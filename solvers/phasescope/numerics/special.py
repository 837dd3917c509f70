"""Special functions on eight lanes. The system's versions take one number at a time."""

import math
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev

from phasescope.numerics.compilation import inline
from phasescope.numerics.lanes import Lanes, if_less, polynomial, root

TWO_OVER_ROOT_PI = 2 / math.sqrt(math.pi)
SERIES_LIMIT = 0.75  # below this x, erf comes from its series
LARGEST_X = 13.0  # erfc(13) = 2e-75 counts as zero

_EXP = tuple((-1 / 256) ** k / math.factorial(k) for k in range(16))
_ERF = tuple(2.0**k / math.prod(range(1, 2 * k + 2, 2)) for k in range(1, 15))
_ATAN = tuple((-1.0) ** k / (2 * k + 1) for k in range(1, 21))

# exp(x²)·erfc(x)·(x + 3) is nearly a polynomial in 1/(x + 3).
_MIDDLE = (1 / (SERIES_LIMIT + 3) + 1 / (LARGEST_X + 3)) / 2
_RADIUS = 1 / (SERIES_LIMIT + 3) - _MIDDLE


def _scaled_erfc(positions: Any) -> Any:
    return np.array(
        [math.exp(x * x) * math.erfc(x) * (x + 3) for x in 1 / (_MIDDLE + _RADIUS * positions) - 3]
    )


_ERFC = tuple(chebyshev.cheb2poly(chebyshev.chebinterpolate(_scaled_erfc, 15)).tolist())


@inline
def error_functions(x: Lanes) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """erf(x), erfc(x), erf′(x) and erf(x) − x·erf′(x) for x ≥ 0, each to a relative error near 1e-13."""
    capped = if_less(x, LARGEST_X, x, LARGEST_X)
    square = capped * capped
    gauss = polynomial(square, _EXP)
    for _ in range(8):
        gauss *= gauss
    gauss = if_less(x, LARGEST_X, gauss, 0.0)
    slope = TWO_OVER_ROOT_PI * gauss
    series = slope * capped * square * polynomial(square, _ERF)
    inverse = 1.0 / (capped + 3.0)
    tail = gauss * inverse * polynomial((inverse - _MIDDLE) * (1 / _RADIUS), _ERFC)
    erf = if_less(x, SERIES_LIMIT, series + slope * capped, 1.0 - tail)
    erfc = if_less(x, SERIES_LIMIT, 1.0 - erf, tail)
    return erf, erfc, slope, if_less(x, SERIES_LIMIT, series, erf - slope * capped)


@inline
def arctan_excess(x: Lanes) -> Lanes:
    """arctan(x) − x for |x| ≤ 1, with no cancellation at small x."""
    scale = 1.0 / (1.0 + root(1.0 + x * x))
    half = x * scale  # the tangent of half the angle, and 2·half − x = −x·half²
    square = half * half
    return square * (2.0 * half * polynomial(square, _ATAN) - x)
