"""From a fit to the page's settings."""

from typing import Any

from phasescope.evolution.settings import FULL, WEIGHT_DECAY
from phasescope.fitting.fit import Fit
from phasescope.settings import Refusal
from phasescope_app.charts.ticks import figure_text
from phasescope_app.pages.shallow.settings import OWN_SPECTRUM, TAB


def adequate(fit: Any) -> Any:
    if fit is None or not fit.adequate:
        raise Refusal("There is no adequate fit to move the sliders to.")
    return fit


def settings_at(fit: Fit, n_eff: float, weight_decay: float, width: int | None) -> dict[str, Any]:
    """The first tab, at the fitted problem. `weight_decay` is in the units of the measurements."""
    problem = fit.problem
    numbers = {
        "gamma": problem.tail_exponent,
        "noise": problem.noise,
        "n_eff": n_eff,
        "weight_decay": min(weight_decay / fit.scale, WEIGHT_DECAY.high),
    }
    return {name: float(f"{value:.4g}") for name, value in numbers.items()} | {
        "network": problem.network,
        "d": problem.d,
        "width": width if width and width < problem.d else FULL,
        "unit_power": False,
        OWN_SPECTRUM.name: False,
        TAB.name: TAB.default,
    }


def units(fit: Fit | None) -> str:
    """How the sliders' numbers differ from the fit's."""
    if fit is None or not fit.adequate or abs(fit.scale - 1) < 0.005:
        return ""
    return (
        f"The fitted target is {figure_text(fit.scale)} times the sliders'. So λ is divided by that there, "
        "and Δ and the risk by its square."
    )
