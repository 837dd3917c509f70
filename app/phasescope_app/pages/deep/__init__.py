"""The second page: Bayes-optimal learning of deep random networks, and the methods that compete with it."""

from collections.abc import Callable
from functools import partial
from typing import Any

from phasescope.deep import settings as library
from phasescope_app.charts.chart import Chart
from phasescope_app.page import Button, Experiment, Group, Page, Remark, Scene, View
from phasescope_app.pages.deep import (
    curves,
    equivalence,
    features,
    penalties,
    places,
    plans,
    quadratic,
    summary,
)
from phasescope_app.pages.deep import settings as own
from phasescope_app.pages.deep.models import overruled, tabs
from phasescope_app.pinning import pin_buttons

_LINEAR, _LOG_X, _LOG_Y = (False, False), (True, False), (False, True)
_FEATURES = ("width_ratio", *(setting.name for setting in library.FEATURE_SETTINGS))
_TEACHER = (*(setting.name for setting in library.TEACHER_SETTINGS), "d")
_USED = {
    "curves": (
        *("task", "alpha", "weight_decay", "simulations", "simulate_curves", "simulate_penalties", "pin"),
        *_FEATURES,
        *_TEACHER,
    ),
    "equivalence": ("simulate_equivalence", *_TEACHER),
    "quadratic": ("simulate_quadratic", "quadratic_activation"),
}


def _unused(scene: Scene) -> list[str]:
    """The controls of other tabs, and those that the current choices overrule."""
    unused = set().union(*_USED.values()).difference(*(_USED[name] for name in tabs(scene)))
    unused |= overruled(scene)
    if scene.task == "classification":
        unused.update(_FEATURES)
    return sorted(unused if scene.pins else {*unused, "unpin"})


def _view(
    name: str,
    title: str,
    draw: Callable[[Scene], Chart],
    log: tuple[bool, bool],
    when: Callable[[Scene], bool] = lambda scene: True,
    **more: Any,
) -> View:
    """A view that is shown on its own tab, `when` that holds too."""
    return View(
        name, title, draw, log, shown=lambda scene: name in own.TAB_VIEWS[scene.tab] and when(scene), **more
    )


def _decay_view(name: str, title: str, linear: bool) -> View:
    return _view(
        name,
        title,
        partial(penalties.draw, linear),
        _LINEAR if linear else _LOG_X,
        lambda scene: penalties.is_linear(scene) == linear,
        moves=("weight_decay",),
        read=penalties.read,
        options=(own.DECAY_AXIS,),
    )


def _covariance_view(name: str, title: str, choice: str, log: tuple[bool, bool]) -> View:
    draw = getattr(equivalence, choice)
    return _view(
        name, title, draw, log, lambda scene: scene.covariance_view == choice, options=(own.COVARIANCE_VIEW,)
    )


_VIEWS = (
    _view(
        "learning_curves",
        "Learning curves",
        curves.learning_curves,
        _LINEAR,
        moves=("alpha",),
        read=curves.read_errors,
    ),
    _decay_view("error_decay", "Error against λ", linear=False),
    _decay_view("error_decay_linear", "Error near λ = 0", linear=True),
    _view("bayes_gap", "Gap to Bayes", curves.bayes_gaps, _LOG_Y, moves=("alpha",), read=curves.read_gaps),
    _view(
        "feature_map",
        "Random features",
        features.draw,
        (True, True),
        lambda scene: scene.task == "regression",
        moves=("alpha", "width_ratio"),
        read=features.read,
        options=(own.MAP_DECAY,),
    ),
    _view(
        "best_decay",
        "Best weight decay",
        curves.best_penalties,
        _LOG_Y,
        lambda scene: scene.task == "classification",
        moves=("alpha",),
    ),
    _view("layer_variance", "Signal and noise, layer by layer", equivalence.layers, _LINEAR),
    _covariance_view("covariance", "Layer covariance", "entries", _LINEAR),
    _covariance_view("covariance_eigenvalues", "Layer spectra", "eigenvalues", (True, True)),
    _covariance_view("covariance_discrepancy", "Covariance error", "discrepancy", _LINEAR),
    _view("output_histogram", "Histogram of the output", equivalence.histogram, _LINEAR),
    _view("output_quantiles", "Quantiles of the output", equivalence.quantiles, _LINEAR),
    _view(
        "quadratic_samples",
        "Beyond n of order d",
        quadratic.draw,
        _LOG_Y,
        options=(own.QUADRATIC_ACTIVATION,),
    ),
)

DEEP = Page(
    name="deep",
    path="deep",
    title="Deep networks",
    groups=(
        Group("", (library.TASK, library.ALPHA, library.WEIGHT_DECAY, library.WIDTH_RATIO)),
        Group("Presets", (*places.preset_buttons(), Remark("preset_note", places.preset_note))),
        Group("Teacher", (library.DEPTH, library.ACTIVATION, library.GAIN, library.NOISE), open=True),
        Group(
            "More about the teacher",
            (library.WEIGHT_VARIANCE, library.READOUT_VARIANCE, library.LAYERS, library.INPUT_SPECTRUM),
        ),
        Group("Kernel and random features", library.FEATURE_SETTINGS),
        Group(
            "Simulations",
            (
                Experiment("simulate_curves", "Simulate the curves", plans.curves),
                Experiment("simulate_penalties", "Simulate along λ", plans.penalties),
                Experiment("simulate_equivalence", equivalence.BUTTON, plans.covariances),
                Experiment("simulate_quadratic", quadratic.BUTTON, plans.quadratic_samples),
                Button("nearest", "Go to the nearest simulation", places.nearest),
                Remark("stored_note", summary.stored_note),
            ),
            open=True,
        ),
        Group("Simulation options", (own.SIMULATIONS, library.D, own.TRIALS)),
        Group("Compare", pin_buttons(own.PINS)),
    ),
    views=_VIEWS,
    summary=summary.summary,
    pins=own.PINS,
    sweep="alpha",
    tabs=(own.TAB,),
    costly=("weight_decay", *(setting.name for setting in own.MODEL)),
    warm=({"task": "regression"}, {"task": "classification"}),
    stops=places.stops,
    unused=_unused,
)
