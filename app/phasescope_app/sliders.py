"""Between a slider's position, from 0 to 1, and the value of its setting."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from phasescope.settings import Number
from phasescope_app.charts.chart import Axis
from phasescope_app.page import Page, Scene

_ZERO = 0.04  # the stretch at the left end of a log slider that stands for 0
_REACH = 0.014  # how close the hand must come to a stop to land on it
_STEPS = 50  # key presses from one end to the other


@dataclass(frozen=True)
class Slider:
    """`stops` are values that attract the slider. With `zero`, a log slider starts at 0."""

    setting: Number
    axis: Axis
    stops: Sequence[float] = ()
    zero: bool = False

    def position(self, value: Any) -> float | None:
        """None for a word, such as "optimal"."""
        if isinstance(value, str):
            return None
        if not self.zero:
            return self.axis.fraction(value)
        return _ZERO + (1 - _ZERO) * self.axis.fraction(value) if value else 0.0

    def value(self, position: float) -> float:
        position = min(max(position, 0), 1)
        if self.zero:
            if position < _ZERO / 2:
                return 0.0
            position = max(position - _ZERO, 0) / (1 - _ZERO)
        return self.land(self.axis.at(position))

    def land(self, value: float) -> float:
        """The stop near a value, or else the value, rounded to no more digits than a hand can mean."""
        here = self.axis.fraction(value)
        inside = [stop for stop in self.stops if self.axis.clip(stop) == stop]
        nearest = min(inside, key=lambda stop: abs(self.axis.fraction(stop) - here), default=None)
        if nearest is not None and abs(self.axis.fraction(nearest) - here) <= _REACH:
            return nearest
        if self.axis.log:
            value = float(f"{value:.3g}")
        else:
            value = round(value, 2 - math.floor(math.log10(self.axis.high - self.axis.low)))
        value = round(value) if self.setting.whole else value
        least = math.nextafter(self.setting.low, math.inf) if self.setting.above else self.setting.low
        return min(max(value, least), self.setting.high)

    def step(self, value: Any, direction: int) -> Any:
        """The next different value in a direction, +1 or −1, or the same one at the end."""
        start = self.position(value)
        if start is None:
            return self.value(0.5)
        for count in range(1, _STEPS + 1):
            moved = self.value(start + direction * count / _STEPS)
            if (moved - value) * direction > 0:
                return moved
        return value


def sliders(page: Page, scene: Scene) -> dict[str, Slider]:
    """The sliders of a page, with the ranges and stops that they have in a scene."""
    stops = page.stops(scene)
    found = {}
    for setting in page.controls(Number):
        low, high = page.span(scene, setting) or setting.slider or (setting.low, setting.high)
        zero = setting.log and setting.slider is not None and setting.low == 0 and not setting.above
        axis = Axis(setting.label, low, high, log=setting.log)
        found[setting.name] = Slider(setting, axis, stops.get(setting.name, ()), zero)
    return found
