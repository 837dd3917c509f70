"""The current point in words."""

import phasescope as ps
from phasescope_app.charts.caption import typeset
from phasescope_app.charts.palette import resolve
from phasescope_app.charts.ticks import figure_text
from phasescope_app.page import Scene
from phasescope_app.pages.shallow.problems import Setup, current, setups

_WHY = {
    "Ia": "Too few samples: even the largest target value is lost in the noise, so little is learned.",
    "Ib": "Weight decay is too strong: the cutoff is above every target value, so the weights vanish.",
    "II": "Weight decay removes the noise, and keeps only the largest {learned} of the {d} target values.",
    "III": "The whole target is learned, and the error that is left is shrinkage by weight decay.",
    "IV": "Benign overfitting: a bulk of noise survives, with {learned} of the {d} target values above it.",
    "V": "Harmful overfitting: near interpolation the bulk of fitted noise grows, so more data does harm.",
    "VIa": "Past interpolation: the bulk of noise shrinks, with {learned} of the {d} target values above it.",
    "VIb": "Every target value stands above the noise, so the weights show the target's heavy tail.",
}


def summary(scene: Scene) -> str:
    shown = setups(scene)
    return "".join(f"<p>{_sentence(scene, setup, named=len(shown) > 1)}</p>" for setup in shown)


def _sentence(scene: Scene, setup: Setup, named: bool) -> str:
    point = current(scene, setup)
    badge = f'<span class="badge" style="background:{resolve(point.phase)}">Phase {point.phase}</span>'
    why = (
        f"{setup.title} network."
        if named
        else _WHY[point.phase].format(learned=f"{point.learned:,}", d=f"{setup.d:,}")
    )
    if point.risk == 0:
        return f"{badge} {why} The risk is <b>0</b>: the target is recovered exactly."
    predicted = ps.predicted_slope(setup.problem, point.phase)
    law = "no power law is predicted" if predicted is None else f"predicted {_exponent(predicted)} as d → ∞"
    return (
        f"{badge} {why} The risk is <b>{figure_text(point.risk)}</b>, "
        f"and its exponent in {typeset('n_eff')} is <b>{_exponent(point.slope)}</b> ({law})."
    )


def _exponent(slope: float) -> str:
    return f"{round(slope, 2) + 0.0:+.2f}".replace("-", "−").replace("+0.00", "0")


def own_spectrum(scene: Scene) -> str:
    target = scene.files.get("spectrum")
    if target is None:
        return ""
    return f"{target.d:,} values, with a fitted tail exponent γ = {figure_text(target.tail_exponent)}."
