"""The Training tab: one network on its way from the start, beside the theory."""

from collections.abc import Callable
from typing import Any

from phasescope.dynamics.settings import INIT, SEED
from phasescope_app.charts.chart import Chart
from phasescope_app.page import Experiment, Group, Player, Scene, View
from phasescope_app.pages.shallow.training import plots
from phasescope_app.pages.shallow.training.runs import MOMENT, TIME, plan, span, stops
from phasescope_app.pages.shallow.training.words import summary

__all__ = ["CONTROLS", "MOMENT", "NAMES", "TAB", "VIEWS", "span", "stops", "summary"]

TAB = "training"


def _open(scene: Scene) -> bool:
    return scene.tab == TAB


def _view(name: str, title: str, draw: Callable[[Scene], Chart], **more: Any) -> View:
    return View(name, title, draw, shown=_open, plays=MOMENT.name, **more)


_TRAIN = Experiment("train", "Train this network", plan)
CONTROLS = Group(
    "Training",
    (MOMENT, Player("player", MOMENT.name, _TRAIN.name), _TRAIN, INIT, TIME, SEED),
    open=True,
    shown=_open,
    leading=True,
)
NAMES = [control.name for control in CONTROLS.controls]
VIEWS = (
    _view("risk_time", "Risk against time", plots.risk, moves=(MOMENT.name,)),
    _view(
        "values_time", "Leading values against time", plots.values, moves=(MOMENT.name,), log=(True, False)
    ),
    _view("spectrum_time", "Spectrum at this time", plots.ranks),
)
