"""Settings worth going to: the presets, and wherever simulations are stored."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

from phasescope import deep
from phasescope.deep import settings as library
from phasescope.settings import Refusal
from phasescope.simulation.deep import CurveTask, EquivalenceTask
from phasescope_app.page import Button, Scene, Values
from phasescope_app.pages.deep.models import ALIKE, tab
from phasescope_app.pages.deep.runs import coordinates
from phasescope_app.pages.deep.settings import COVARIANCE_VIEW, DECAY_AXIS, MAP_DECAY, SIMULATIONS
from phasescope_app.stored import Key, Stored, derived

_TEACHER = {setting.name for setting in library.TEACHER_SETTINGS}
_SLIDERS = ("gain", "weight_variance", "readout_variance", "noise", "feature_gain", "feature_variance")
_STOPS = (*_SLIDERS, "width_ratio", "weight_decay", "alpha", "d")
_UNLIKE = 3.0  # the distance between two different words or lists; that between numbers is their log ratio


def preset_values(preset: deep.Preset) -> dict[str, Any]:
    """What a preset sets: everything that its plots and its shipped simulations depend on. Pins stay."""
    display = (library.D, SIMULATIONS, DECAY_AXIS, MAP_DECAY, COVARIANCE_VIEW)
    return _model_values(preset) | {setting.name: setting.default for setting in display}


def _model_values(preset: deep.Preset) -> dict[str, Any]:
    values = preset.values | {"tab": preset.experiment}
    del values["method"]  # the page draws all of them
    return values


def preset_buttons() -> Iterator[Button]:
    for name, preset in deep.PRESETS.items():
        yield Button(name, preset.title, partial(lambda chosen, scene: preset_values(chosen), preset))


def preset_note(scene: Scene) -> str:
    """The note of the preset whose settings these are, if any."""
    for preset in deep.PRESETS.values():
        if all(
            scene.values[name] == value for name, value in _model_values(preset).items() if name != "alpha"
        ):
            return f"{preset.title}. {preset.note}"
    return ""


class Place(NamedTuple):
    """The settings that a stored run fixes. `method` is None for a check of the equivalence."""

    method: str | None
    values: dict[str, Any]

    def distance(self, values: Values, *, teacher: bool) -> float:
        """How far the teacher's settings, or else the others, are from `values`."""
        own = ((name, value) for name, value in self.values.items() if (name in _TEACHER) == teacher)
        return sum(_distance(value, values[name]) for name, value in own)


def _distance(first: Any, second: Any) -> float:
    if isinstance(first, int | float) and isinstance(second, int | float):
        return abs(math.asinh(50 * first) - math.asinh(50 * second))
    return _UNLIKE * (first != second)


def _places(scene: Scene) -> list[Place]:
    return _read_places(scene.stored, tab(scene) == "equivalence")


@derived(maxsize=4)
def _read_places(stored: Stored, equivalence: bool) -> list[Place]:
    """The runs that the page can show: those of the current recipe, and of the standard sizes but for d."""
    linear = deep.Teacher([])
    probe = (EquivalenceTask(linear) if equivalence else CurveTask(linear, "ridge", 1)).key()
    fixed = {name: probe[name] for name in ("kind", "recipe", "inputs", "test_samples") if name in probe}
    return [
        Place(key.get("method"), _key_values(key))
        for key in stored.keys(**fixed)
        if equivalence or key["teacher_width"] == round(library.TEACHER_WIDTH_RATIO.default * key["d"])
    ]


def _key_values(key: Key) -> dict[str, Any]:
    """A key as settings. Those that vary within the run, or that have no effect on it, are left out."""
    values = {name: key[name] for name in ("readout_variance", "noise", "d")}
    values["input_spectrum"] = library.INPUT_SPECTRUM.parse(key["input_spectrum"])
    layers = library.LAYERS.parse(key["layers"])
    if len(set(layers)) > 1:
        values["layers"] = layers
    else:
        values |= {"layers": (), "depth": len(layers)} | _layer_values(ALIKE[1:], layers)
    if "method" in key:
        values["task"] = next(task for task, methods in deep.METHODS.items() if key["method"] in methods)
    names = tuple(setting.name for setting in library.FEATURE_SETTINGS)
    values |= _layer_values(names, library.LAYERS.parse(key.get("features", "")))
    for name in "alpha", "weight_decay", "width_ratio":
        if len(texts := set(key.get(name, "").split())) == 1:
            [text] = texts
            values[name] = text if text == library.OPTIMAL else float(coordinates(text)[0])
    return values


def _layer_values(names: tuple[str, ...], layers: tuple[Any, ...]) -> dict[str, Any]:
    """The activation, gain and variance of alike layers, under these names. The sign ignores its scale."""
    fields = layers[0] if layers else ()
    return dict(zip(names, fields[:1] if "sign" in fields else fields, strict=False))


def stops(scene: Scene) -> dict[str, list[float]]:
    """For each slider, the values that have results when the other settings stay."""
    found: dict[str, set[float]] = {name: set() for name in _STOPS}
    for place in _places(scene):
        others = [name for name, value in place.values.items() if value != scene.values[name]]
        for name in others or place.values:
            if len(others) <= 1 and name in found and place.values[name] != library.OPTIMAL:
                found[name].add(place.values[name])
    return {name: sorted(values) for name, values in found.items()}


def nearest(scene: Scene) -> Values:
    """The settings of the closest stored teacher, and for it those that put most simulations on show."""
    if tab(scene) == "quadratic":
        keys = scene.stored.keys("deep_quadratic")
        stored = [key["activation"] for key in keys]
        if stored:
            own = scene.quadratic_activation
            return {"quadratic_activation": own if own in stored else stored[0]}
    methods = (None, *deep.METHODS[scene.task])
    places = [place for place in _places(scene) if place.method in methods and tab(scene) != "quadratic"]
    if not places:
        raise Refusal("No such simulation is stored yet. Start one with the buttons under “Simulations”.")

    def rank(place: Place) -> tuple[float, ...]:
        return (
            place.distance(scene.values, teacher=True),
            "alpha" in place.values,  # whole learning curves come first
            -methods.index(place.method),  # the last method depends on every setting
            place.distance(scene.values, teacher=False),
        )

    values = {**scene.values, **min(places, key=rank).values}
    along_decay = [
        place.values["alpha"]
        for place in places
        if "alpha" in place.values
        and all(value == values[name] for name, value in place.values.items() if name != "alpha")
    ]
    values["alpha"] = min(
        along_decay, key=lambda alpha: abs(alpha - values["alpha"]), default=values["alpha"]
    )
    return {name: value for name, value in values.items() if value != scene.values[name]} | {
        "simulations": True
    }
