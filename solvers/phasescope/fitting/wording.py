"""A fit in plain sentences, for the commands and the page."""

import math

from phasescope.fitting.curves import CurveFit
from phasescope.fitting.diagnosis import Diagnosis
from phasescope.fitting.fit import Fit

_WORTH_SAYING = 0.95  # a change must lower the risk to this share
_UNDETERMINED = 5  # the ratio of an interval's ends

_CAUSES = {
    "underfitting": "parts of the target that it has not learned",
    "overfitting": "noise that it has learned",
    "approximation": "errors in the parts that it has learned",
}


def about_weights(fit: Diagnosis) -> str:
    """What the weights say: the risk, its main cause, and the settings."""
    if not fit.adequate:
        tail = f" The tail exponent is {fit.tail_exponent:.2f}." * math.isfinite(fit.tail_exponent)
        return f"{fit.caveat} No risk is claimed.{tail}"
    first, last = fit.interval("phase")
    cause = max(_CAUSES, key=lambda name: getattr(fit, name))
    return (
        f"Judged by its weights alone, this network's risk on new data is {_estimate(fit, 'risk')}. "
        f"It is in phase {fit.phase}{f' (perhaps {first} to {last})' * (first != last)}, and the largest "
        f"share of the risk comes from {_CAUSES[cause]}. {_settings(fit)} {fit.caveat}"
    ).strip()


def advice(fit: Diagnosis) -> str:
    """What would lower the risk, if the fit is right."""
    if not fit.adequate:
        return ""
    tuned = (
        f"A weight decay of {_text(fit.best_weight_decay)} would lower the risk to {_text(fit.best_risk)}."
    )
    pruned = f"Pruning the bulk would lower it to {_text(fit.pruned_risk)}."
    halved = f"Halving it takes {_text(fit.samples_to_halve)} samples, at the best weight decay."
    return " ".join(
        (
            tuned if fit.best_risk < _WORTH_SAYING * fit.risk else "No weight decay gives a much lower risk.",
            pruned if fit.pruned_risk < _WORTH_SAYING * fit.risk else "Pruning would gain little or nothing.",
            halved if fit.samples_to_halve < math.inf else "At this width, no amount of data would halve it.",
        )
    )


def about_curve(fit: CurveFit) -> str:
    """What the curve says, or why it says nothing."""
    if not fit.adequate:
        return f"{fit.caveat} Do not rely on its settings or its extrapolation."
    return f"The theory describes these points. {_settings(fit)} {fit.caveat}".strip()


def _settings(fit: Fit) -> str:
    low, high = fit.interval("noise")
    noise = f"The label noise is Δ = {_estimate(fit, 'noise')}."
    if high > _UNDETERMINED * low:
        noise = f"The label noise Δ is not determined: anything from {_text(low)} to {_text(high)} fits."
    return f"The target decays with γ = {_estimate(fit, 'gamma')}. {noise}"


def _estimate(fit: Fit, name: str) -> str:
    low, high = fit.interval(name)
    return f"{_text(getattr(fit, name))} (90 % interval: {_text(low)} to {_text(high)})"


def _text(value: float) -> str:
    return f"{float(f'{value:.3g}'):,.0f}" if 100 <= value < 1e9 else f"{value:.3g}"
