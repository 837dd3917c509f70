"""The current point in words."""

import math

import phasescope as ps
from phasescope_app.charts.caption import typeset
from phasescope_app.charts.palette import resolve
from phasescope_app.charts.ticks import figure_text
from phasescope_app.page import Scene
from phasescope_app.pages.shallow.problems import Setup, current, setups, threshold

_WHY = {
    "Ia": "Too few samples: even the largest target value is lost in the noise, so little is learned.",
    "Ib": "Weight decay is too strong: the cutoff is above every target value, so little or nothing is kept.",
    "II": "Weight decay removes the noise, and keeps only the largest {learned} of the {d} target values.",
    "III": "The whole target is learned, and the error that is left is shrinkage by weight decay.",
    "IV": "Benign overfitting: a bulk of noise survives, with {learned} of the {d} target values above it.",
    "V": "Harmful overfitting: near interpolation the bulk of fitted noise grows, so more data does harm.",
    "VIa": "Past interpolation: the bulk of noise shrinks, with {learned} of the {d} target values above it.",
    "VIb": "Every target value stands above the noise, so the weights show the target's {shape}.",
}
_AT_PEAK = "The interpolation peak: the network can only just fit the noisy labels, with huge weights."


def summary(scene: Scene) -> str:
    shown = setups(scene)
    return "".join(f"<p>{_sentence(scene, setup, named=len(shown) > 1)}</p>" for setup in shown)


def _sentence(scene: Scene, setup: Setup, named: bool) -> str:
    point = current(scene, setup)
    badge = f'<span class="badge" style="background:{resolve(point.phase)}">Phase {point.phase}</span>'
    name = f"{setup.title} network. " if named else ""
    if point.risk == 0:
        return f"{badge} {name}The risk is <b>0</b>: with exact labels, the target is recovered exactly."
    if math.isinf(point.risk):
        return f"{badge} {name or _AT_PEAK} With no weight decay, the risk is <b>infinite</b> here."
    why = name or _why(setup, point)
    predicted = ps.predicted_slope(setup.problem, point.phase)
    law = "no power law is predicted" if predicted is None else f"predicted {_exponent(predicted)} as d → ∞"
    return (
        f"{badge} {why} The risk is <b>{figure_text(point.risk)}</b>, "
        f"and its exponent in {typeset('n_eff')} is <b>{_exponent(point.slope)}</b> ({law})."
    )


def _why(setup: Setup, point: ps.Solution) -> str:
    on_top = abs(point.n_eff / threshold(setup) - 1) < 0.1 and point.risk > setup.problem.power
    if on_top and setup.noise > 0 and point.phase in ("IV", "VIa"):
        return _AT_PEAK
    shape = "heavy tail" if setup.upload is None else "own shape"
    return _WHY[point.phase].format(learned=f"{point.learned:,}", d=f"{setup.d:,}", shape=shape)


def _exponent(slope: float) -> str:
    if abs(slope) >= 1000:
        return "+" * (slope > 0) + figure_text(slope)
    return f"{round(slope, 2) + 0.0:+.2f}".replace("-", "−").replace("+0.00", "0")


def own_spectrum(scene: Scene) -> str:
    target = scene.files.get("spectrum")
    if target is None:
        return ""
    return f"{target.d:,} values, with a fitted tail exponent γ = {figure_text(target.tail_exponent)}."
