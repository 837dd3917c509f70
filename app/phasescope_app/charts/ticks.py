"""Where an axis has its ticks, and how numbers are written for people."""

import math

from phasescope_app.charts.chart import Axis

_SUPERSCRIPT = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def figure_text(value: float, digits: int = 3) -> str:
    """A number to a few digits, with a power of ten where it is large or small."""
    if math.isinf(value):
        return "∞" if value > 0 else "−∞"
    rounded = float(f"{value:.{digits}g}") + 0.0
    if rounded == 0 or 1e-2 <= abs(rounded) < 1e4 or math.isnan(value):
        return f"{rounded:.12g}".replace("-", "−")
    mantissa, exponent = f"{rounded:.{digits - 1}e}".split("e")
    factor = "" if float(mantissa) == 1 else f"{float(mantissa):.12g}×".replace("-", "−")
    return f"{factor}10{str(int(exponent)).translate(_SUPERSCRIPT)}"


def ticks(axis: Axis) -> dict[float, str]:
    """Three to eight round values on the axis, with their labels."""
    named = {value: text for value, text in axis.named if axis.holds(value)}
    if len(named) >= min(2, len(axis.named) or 2):
        return named
    values = _log_ticks(axis) if axis.log else []
    if len(values) < 3:
        values = _even_ticks(axis)
    return {value: figure_text(value, 12) for value in values}


def _log_ticks(axis: Axis) -> list[float]:
    first, last = math.floor(math.log10(axis.low)), math.ceil(math.log10(axis.high))
    stride = math.ceil(math.log10(axis.high / axis.low) / 8.01)
    for factors in (1,), (1, 3), (1, 2, 5):
        powers = (power for power in range(first, last + 1) if power % stride == 0)
        values = [float(f"{factor}e{power}") for power in powers for factor in factors]
        values = [value for value in values if axis.low <= value <= axis.high]
        if len(values) >= 3:
            break
    return values


def _even_ticks(axis: Axis) -> list[float]:
    least = (axis.high - axis.low) / 7.5
    unit = 10.0 ** math.floor(math.log10(least))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= least)
    return [step * count for count in range(math.ceil(axis.low / step), math.floor(axis.high / step) + 1)]
