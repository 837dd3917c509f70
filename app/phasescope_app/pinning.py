"""Pinning curves, to compare them with other settings."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

from phasescope.settings import Flag, Setting
from phasescope_app.charts.palette import PIN_COLOURS
from phasescope_app.page import Button, Scene, Values
from phasescope_app.settings import Pins

_LONGEST = 56  # letters in the description of a pin


def pin_buttons(pins: Pins) -> tuple[Button, Button]:
    return (
        Button("pin", "Pin these curves", lambda scene: {pins.name: (*scene.pins, pins.pin(scene.values))}),
        Button("unpin", "Clear pins", lambda scene: {pins.name: ()}),
    )


@dataclass(frozen=True)
class Pinned:
    """A pin as a scene. `changes` are its own settings, for the marks that are drawn from it."""

    scene: Scene
    changes: Values
    colour: str
    number: int
    differences: Mapping[str, str]  # in words, by the name of the setting

    def name(self, *more: str, without: Collection[str] = ()) -> str:
        """The name of its series, which tells how it differs from the current settings."""
        told = ", ".join(text for name, text in self.differences.items() if name not in without)
        if len(told) > _LONGEST:  # the number keeps two shortened names apart
            told = f"{told[:_LONGEST]}… ({self.number})"
        told = ", ".join(filter(None, (told, *more)))
        return f"Pinned: {told}" if told else "Pinned"


def pinned(
    scene: Scene, pins: Pins, ignore: Collection[str], overruled: Callable[[Scene], Collection[str]]
) -> list[Pinned]:
    """The pins that give different curves.

    The settings to `ignore` do not change this plot's curves, such as the one on its axis. `overruled` names
    those that have no effect in a scene, such as γ where a file gives the target.
    """
    found: dict[tuple[Any, ...], Pinned] = {}
    for number, (pin, colour) in enumerate(zip(scene.pins, PIN_COLOURS, strict=False), 1):
        changes = {name: value for name, value in pin if name not in ignore}
        own = scene.but(**changes)
        idle, idle_now = overruled(own), overruled(scene)
        differences = {
            setting.name: _told(setting, changes[setting.name])
            for setting in pins.of
            if setting.name in changes.keys() - idle
            and (setting.name in idle_now or changes[setting.name] != scene.values[setting.name])
        }
        found.setdefault(tuple(differences.values()), Pinned(own, changes, colour, number, differences))
    return list(found.values())


def _told(setting: Setting, value: Any) -> str:
    """One setting, by its symbol if its label ends in one."""
    label, last = setting.label.lower().removeprefix("use "), setting.label.split()[-1]
    if isinstance(setting, Flag):
        return label if value else f"no {label}"
    return f"{last if len(last) == 1 or '_' in last else label} = {setting.text(value) or 'none'}"
