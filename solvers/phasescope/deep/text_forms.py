"""Settings whose value is a list, with a text form that fits in a link or a command option."""

import math
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from phasescope.settings import Choice, Number, Refusal, Setting, number_text, quote

LayerFields = tuple[str, float, float]
"""A layer's activation, gain and weight variance."""

WeightedSpectrum = tuple[tuple[float, ...], tuple[float, ...]]
"""Distinct values in rising order, and their weights."""

MAX_CHARACTERS = 100_000


def _entries(setting: Setting, text: str) -> list[list[str]]:
    """The entries of a text, each split at its colons."""
    if len(text) > MAX_CHARACTERS:
        raise setting.refusal(f"at most {MAX_CHARACTERS} characters long", text)
    tight = ":".join(part.strip() for part in text.split(":"))
    # In a text with no decimal point, a comma between two digits is a decimal mark.
    separator = r"[\s;,]+" if "." in text else r"[\s;]+|(?<!\d),|,(?!\d)"
    return [entry.split(":") for entry in re.split(separator, tight) if entry]


@dataclass(frozen=True, kw_only=True)
class LayerList(Setting):
    """Layers written as "erf:1:1.5 sign:1:0.8 tanh": activation[:gain[:weight variance]], first layer first.

    The value is a tuple of (activation, gain, weight variance). An omitted number is 1.
    """

    fields: tuple[Choice, Number, Number]
    most: int

    def check(self, value: Any) -> tuple[LayerFields, ...]:
        if isinstance(value, str):
            return self.parse(value)
        if not isinstance(value, list | tuple) or not all(
            isinstance(layer, list | tuple) and len(layer) == 3 for layer in value
        ):
            raise self.refusal("a list of (activation, gain, weight variance)", value)
        if len(value) > self.most:
            raise self.refusal(f"at most {self.most} layers", len(value))
        activation, gain, variance = self.fields
        return tuple((activation.check(a), gain.check(g), variance.check(v)) for a, g, v in value)

    def parse(self, text: str) -> tuple[LayerFields, ...]:
        layers = []
        for number, entry in enumerate(_entries(self, text), start=1):
            if len(entry) > 3:
                raise self.refusal("activation:gain:variance, with spaces between layers", ":".join(entry))
            padded = [*entry, "1", "1"][:3]
            try:
                layers.append([field.parse(part) for field, part in zip(self.fields, padded, strict=True)])
            except ValueError as problem:
                raise Refusal(f"{self.name}, layer {number}: {problem}") from None
        return self.check(layers)

    def text(self, value: Any) -> str:
        return " ".join(
            f"{activation}:{number_text(gain)}:{number_text(variance)}".removesuffix(":1").removesuffix(":1")
            for activation, gain, variance in value
        )


@dataclass(frozen=True, kw_only=True)
class WeightedValues(Setting):
    """A discrete law written as "0.3:0.6 2.5:0.4" (value:weight), or as "0.3 2.5" for equal weights.

    The value is (values, weights), sorted and with equal values merged. None and an empty text
    stand for the default.
    """

    values: Number
    weights: Number
    most: int

    def check(self, value: Any) -> WeightedSpectrum:
        if value is None:
            return self.default
        if isinstance(value, str):
            return self.parse(value)
        try:
            given_values, given_weights = value
        except TypeError, ValueError:
            raise self.refusal("a pair (values, weights)", value) from None
        values, weights = self.values.check_array(given_values), self.weights.check_array(given_weights)
        if values.ndim != 1 or values.shape != weights.shape:
            raise self.refusal("a pair (values, weights) of lists of one length", value)
        if values.size > self.most:
            raise self.refusal(f"at most {self.most} values", values.size)
        total = math.fsum(weights)
        if abs(total - 1) > 1e-6:
            raise Refusal(f"{self.name} must have weights that sum to 1; got a sum of {total:.9g}")
        distinct, places = np.unique(values[weights > 0], return_inverse=True)
        merged = np.bincount(places, weights[weights > 0]).astype(np.float64)
        if abs(total - 1) > 1e-12:  # leaving rounding alone makes a second check change nothing
            merged /= total
        return tuple(distinct.tolist()), tuple(np.minimum(merged, 1.0).tolist())

    def parse(self, text: str) -> WeightedSpectrum:
        entries = _entries(self, text)
        if not entries:
            return self.default
        if len(entries) == 1 and "," in entries[0][0]:
            raise Refusal(
                f"{self.name}: the comma in {quote(text)} is ambiguous; "
                "write a decimal point, or put spaces between values"
            )
        if {len(entry) for entry in entries} not in ({1}, {2}):
            raise self.refusal("value:weight pairs, or values alone, with spaces between them", text)
        values = [self.values.parse(entry[0]) for entry in entries]
        weights = [self.weights.parse(entry[1]) if entry[1:] else 1 / len(entries) for entry in entries]
        return self.check((values, weights))

    def text(self, value: Any) -> str:
        values, weights = value
        if len(values) == 1:
            return number_text(values[0])
        return " ".join(f"{number_text(z)}:{number_text(w)}" for z, w in zip(values, weights, strict=True))
