"""Named sets of settings, and the teacher and features that a set of settings describes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from phasescope.deep import settings
from phasescope.deep.teacher import Layer, Teacher


@dataclass(frozen=True)
class Preset:
    """`changes` holds the settings that differ from the defaults.

    `experiment` is what the preset is about: "curves", "equivalence" or "quadratic".
    """

    title: str
    note: str
    changes: Mapping[str, Any]
    experiment: str = "curves"

    @property
    def values(self) -> dict[str, Any]:
        """The value of every setting, by name."""
        return {**settings.DEFAULTS, **self.changes}


_COVARIANCE_NOTE = "The check is the paper's. The gain, the widths and the depth are our choice."
_QUADRATIC_NOTE = "The experiment is the paper's. The network's width and its start are our choice."

PRESETS = {
    "main_regression": Preset(
        "Main teacher, regression",
        "The paper's teacher: two hidden layers of tanh(2x), with d = 500 and widths 700.",
        {},
    ),
    "main_classification": Preset(
        "Main teacher, classification",
        "The paper's teacher, with the sign of its output as the label.",
        {"task": "classification", "method": "logistic"},
    ),
    "one_layer": Preset(
        "One hidden layer",
        "The matching kernel is best with no penalty at all. The gain is our choice.",
        {"depth": 1, "method": "kernel"},
    ),
    "negative_penalty": Preset(
        "Negative penalty",
        "Our own example: the sign kernel regularises itself too much, so its best penalty is negative.",
        {"method": "kernel", "feature_activation": "sign", "feature_gain": 1.0},
    ),
    "double_descent": Preset(
        "Double descent",
        "Our own example: with a small penalty, the error peaks where samples equal features.",
        {"method": "random_features", "width_ratio": 1.0, "weight_decay": 0.01, "alpha": 1.0},
    ),
    "covariance_tanh": Preset("Covariance check, tanh", _COVARIANCE_NOTE, {"depth": 3}, "equivalence"),
    "covariance_sign": Preset(
        "Covariance check, sign",
        _COVARIANCE_NOTE,
        {"depth": 3, "activation": "sign", "gain": 1.0},
        "equivalence",
    ),
    "covariance_erf": Preset(
        "Covariance check, erf",
        _COVARIANCE_NOTE,
        {"depth": 3, "activation": "erf", "gain": 1.0},
        "equivalence",
    ),
    "quadratic_relu": Preset("Quadratic samples, ReLU", _QUADRATIC_NOTE, {}, "quadratic"),
    "quadratic_erf": Preset(
        "Quadratic samples, erf", _QUADRATIC_NOTE, {"quadratic_activation": "erf"}, "quadratic"
    ),
}


def complete(values: Mapping[str, Any]) -> dict[str, Any]:
    """Every setting by name, checked, with its default where `values` has none. Other names are left out."""
    return {
        name: setting.check(values[name]) if name in values else setting.default
        for name, setting in settings.SETTINGS.items()
    }


def build(values: Mapping[str, Any]) -> tuple[Teacher, Layer]:
    """The teacher and the student's feature layer, for settings given by name.

    Parameters
    ----------
    values : mapping
        Settings of the deep page, such as a preset's `values`. Those left out take their defaults.

    Returns
    -------
    (Teacher, Layer)

    Examples
    --------
    >>> from phasescope import deep
    >>> len(deep.build({"depth": 3})[0].layers)
    3
    """
    chosen = complete(values)
    alike = [Layer(chosen["activation"], chosen["gain"], chosen["weight_variance"])] * chosen["depth"]
    layers = [Layer(*fields) for fields in chosen["layers"]] or alike
    teacher = Teacher(layers, chosen["readout_variance"], chosen["noise"], chosen["input_spectrum"])
    return teacher, Layer(chosen["feature_activation"], chosen["feature_gain"], chosen["feature_variance"])
