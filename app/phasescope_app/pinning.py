"""Pinning curves, to compare them with other settings."""

from collections.abc import Iterator

from phasescope_app.charts.palette import PIN_COLOURS
from phasescope_app.page import Button, Scene
from phasescope_app.settings import Pins


def pin_buttons(pins: Pins) -> tuple[Button, Button]:
    return (
        Button("pin", "Pin these curves", lambda scene: {pins.name: (*scene.pins, pins.pin(scene.values))}),
        Button("unpin", "Clear pins", lambda scene: {pins.name: ()}),
    )


def pinned(scene: Scene, pins: Pins, *, ignore: tuple[str, ...]) -> Iterator[tuple[Scene, str, str]]:
    """Each pin as a scene, with its colour and a name that tells how it differs from the current one.

    The settings to `ignore` are those that do not change the curve, such as the one on its axis.
    """
    for pin, colour in zip(scene.pins, PIN_COLOURS, strict=False):
        values = dict(pin)
        differences = [
            f"{each.label.split()[-1] if _ends_in_symbol(each.label) else each.label.lower()}"
            f" = {each.text(values[each.name])}"
            for each in pins.of
            if each.name not in ignore and values[each.name] != scene.values[each.name]
        ]
        yield scene.but(**values), colour, "Pinned" + (": " if differences else "") + ", ".join(differences)


def _ends_in_symbol(label: str) -> bool:
    last = label.split()[-1]
    return len(last) == 1 or "_" in last
