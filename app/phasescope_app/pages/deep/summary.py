"""Each screen in words, with what is conjecture and what is experiment only."""

from contextlib import suppress
from html import escape

import numpy as np

from phasescope import deep
from phasescope.deep.settings import OPTIMAL
from phasescope_app.charts.palette import resolve
from phasescope_app.charts.ticks import figure_text
from phasescope_app.page import Scene
from phasescope_app.pages.deep import equivalence, quadratic, runs
from phasescope_app.pages.deep.models import FAILURES, LOOKS, at_point, excuse, model, tab

_CONJECTURE = f'<span class="badge" style="background:{resolve("IV")}">Conjecture</span>'
_EXPERIMENT = f'<span class="badge" style="background:{resolve("VIa")}">Experiment only</span>'
_STATUS = {
    "curves": f"{_CONJECTURE} The curves are limits for large sizes, and take the teacher to act like a "
    "noisy linear one. Simulations reach the Bayes error; they cannot show that nothing beats it.",
    "equivalence": f"{_CONJECTURE} This Gaussian equivalence is not proved for deep networks. The "
    "measurements on real networks, with nothing fitted, are evidence for it.",
    "quadratic": f"{_EXPERIMENT} No theory is drawn here: the learning curves hold only while n grows in "
    "proportion to d. Penalties are chosen on held-out training samples.",
}
_NEAR_PEAK = 0.15  # the log ratio of samples to parameters within which a high error is put down to the peak


def summary(scene: Scene) -> str:
    shown = tab(scene)
    try:
        sentence = {"curves": _curves, "equivalence": _equivalence, "quadratic": _quadratic}[shown](scene)
    except FAILURES as failure:
        sentence = f"Nothing can be drawn: {escape(str(failure))}."
    return f'<p>{sentence}</p><p class="caution">{_STATUS[shown]}</p>'


def _curves(scene: Scene) -> str:
    bayes, *methods = deep.METHODS[scene.task]
    least = at_point(scene, bayes).error
    verdicts: dict[str, list[str]] = {}
    excuses = []
    for method in methods:
        try:
            verdicts.setdefault(_verdict(scene, method, least), []).append(LOOKS[method].name.lower())
        except FAILURES as failure:
            excuses.append(escape(excuse(scene, method, failure)))
    at = "At their best λ" if scene.weight_decay == OPTIMAL else f"At λ = {figure_text(scene.weight_decay)}"
    clauses = [
        f"{' and '.join(names)} {'are' if names[1:] or names[0].endswith('s') else 'is'} {verdict}"
        for verdict, names in verdicts.items()
    ]
    compared = [f"{at}, {'; '.join(clauses)}."] if clauses else []
    return " ".join([f"The least possible error here is <b>{figure_text(least)}</b>.", *compared, *excuses])


def _verdict(scene: Scene, method: str, least: float) -> str:
    error = at_point(scene, method).error
    if error <= least * (1 + 1e-11):
        return "<b>Bayes-optimal</b>"
    parameters = scene.width_ratio if method == "random_features" else 1
    peaked = error > 1.5 * at_point(scene, method, weight_decay=OPTIMAL).error
    near = scene.alpha > 0 and abs(np.log(scene.alpha / parameters)) < _NEAR_PEAK
    return f"<b>{figure_text(error - least, 2)}</b> worse{' (double descent)' * bool(near and peaked)}"


def _equivalence(scene: Scene) -> str:
    teacher = model(scene).teacher
    return (
        f"With n of order d, this teacher acts like a linear one with "
        f"signal <b>{figure_text(teacher.signal)}</b> and noise <b>{figure_text(teacher.epsilon_r)}</b>: "
        f"{teacher.epsilon_r / teacher.output_variance:.0%} of its output's variance cannot be learned."
    )


def _quadratic(scene: Scene) -> str:
    result = quadratic.measured(scene)
    if result is None:
        return "Can a trained network beat ridge and the kernel, given of order d² samples?"
    square = quadratic.task(scene).d ** 2
    lead = dict(zip(result.samples / square, result.kernel / result.network, strict=True))
    most = max(lead)
    return (
        f"With enough samples a network learns the teacher's features: the kernel's error is "
        f"<b>{figure_text(lead[1], 2)}</b> times the network's at n = d², and "
        f"<b>{figure_text(lead[most], 2)}</b> times at n = {most:g}d²."
    )


def stored_note(scene: Scene) -> str:
    """What is stored for the screen in view."""
    with suppress(ValueError):
        if tab(scene) != "curves":
            result = (equivalence if tab(scene) == "equivalence" else quadratic).measured(scene)
            if result:
                return f"Stored for these settings: {result.trials} trial{'s' * (result.trials > 1)}."
        elif not scene.simulations:
            return ""
        elif missed := runs.unconverged(scene):
            return f"{missed} stored points did not converge, and are left out."
        elif runs.any_on_show(scene):
            return "Open markers are methods trained on real deep teachers, at exactly these settings."
    return "Nothing is stored for exactly these settings."
