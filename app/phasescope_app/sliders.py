"""Between a slider's position, from 0 to 1, and the value of its setting."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from phasescope.settings import Number
from phasescope_app.charts.chart import Axis

_END = 0.04  # the stretch at an end of the track that stands for 0, or for a word such as "full"
_REACH = 0.014  # how close the hand must come to a stop to land on it
_STEPS = 50  # key presses from one end to the other


@dataclass(frozen=True)
class Slider:
    """`stops` are values that attract the slider.

    With `zero`, a log slider starts at 0. With `top`, its right end stands for that word.
    """

    setting: Number
    axis: Axis
    stops: Sequence[float] = ()
    zero: bool = False
    top: str | None = None

    @property
    def _track(self) -> Axis:
        """The positions between which the axis lies."""
        return Axis("", _END * self.zero, 1 - _END * bool(self.top), log=False)

    def position(self, value: Any) -> float | None:
        """None for a word that has no place on the track, such as "optimal"."""
        if isinstance(value, str):
            return 1.0 if value == self.top else None
        return 0.0 if self.zero and not value else self._track.at(self.axis.fraction(value))

    def value(self, position: float) -> Any:
        if self.zero and position < _END / 2:
            return 0.0
        if self.top and position > 1 - _END / 2:
            return self.top
        return self.land(self.axis.at(self._track.fraction(position)))

    def land(self, value: float) -> float:
        return self.landings(value)[0]

    def landings(self, value: float) -> list[float]:
        """What a hand at `value` may mean, likeliest first: a stop nearby, a round value, or itself."""
        away = {
            stop: abs(self.axis.fraction(stop) - self.axis.fraction(value))
            for stop in self.stops
            if self.axis.holds(stop)
        }
        near = sorted((stop for stop in away if away[stop] <= _REACH), key=away.__getitem__)
        return [*near[:1], self._allowed(self.axis.rounded(value)), self._allowed(value)]

    def _allowed(self, value: float) -> float:
        least = math.nextafter(self.setting.low, math.inf) if self.setting.above else self.setting.low
        value = min(max(value, least), self.setting.high)
        return round(value) if self.setting.whole else value

    def step(self, value: Any, direction: int) -> Any:
        """The next different value in a direction, +1 or −1, or the same one at the end."""
        start = self.position(value)
        if start is None:
            return self.value(0.5)
        for count in range(1, _STEPS + 1):
            moved = self.value(start + direction * count / _STEPS)
            if (self._size(moved) - self._size(value)) * direction > 0:
                return moved
        return value

    def _size(self, value: Any) -> float:
        return math.inf if value == self.top else value
