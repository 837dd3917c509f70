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
from phasescope_app.pages.deep.models import FAILURES, STYLES, at_point, excuse, model, tab

_CONJECTURE = f'<span class="badge" style="background:{resolve("IV")}">Conjecture</span>'
_EXPERIMENT = f'<span class="badge" style="background:{resolve("VIa")}">Experiment only</span>'
_NEAR_PEAK = 0.15  # the log ratio of samples to parameters within which a high error is put down to the peak


def summary(scene: Scene) -> str:
    """One paragraph, short enough for two lines, so that the plots below it hold still."""
    write = {"curves": _curves, "equivalence": _equivalence, "quadratic": _quadratic}[tab(scene)]
    try:
        return f"<p>{write(scene)}</p>"
    except FAILURES as failure:
        return f"<p>Nothing can be drawn: {escape(str(failure))}.</p>"


def _curves(scene: Scene) -> str:
    bayes, *methods = deep.METHODS[scene.task]
    least = at_point(scene, bayes).error
    verdicts: dict[str, list[str]] = {}
    excuses = []
    for method in methods:
        try:
            verdicts.setdefault(_verdict(scene, method, least), []).append(STYLES[method].name.lower())
        except FAILURES as failure:
            excuses.append(escape(excuse(scene, method, failure)))
    at = "At their best λ" if scene.weight_decay == OPTIMAL else f"At λ = {figure_text(scene.weight_decay)}"
    clauses = [
        f"{' and '.join(names)} {'are' if names[1:] or names[0].endswith('s') else 'is'} {verdict}"
        for verdict, names in verdicts.items()
    ]
    compared = [f"{at}, {'; '.join(clauses)}."] if clauses else []
    opening = (
        f"{_CONJECTURE} No method can get below the Bayes error, here <b>{figure_text(least)}</b>; "
        "simulations reach it, but cannot prove that."
    )
    return " ".join([opening, *compared, *excuses])


def _verdict(scene: Scene, method: str, least: float) -> str:
    error = at_point(scene, method).error
    if error <= least * (1 + 1e-11):
        return "<b>Bayes-optimal</b>"
    parameters = scene.width_ratio if method == "random_features" else 1
    peaked = error > 1.5 * at_point(scene, method, weight_decay=OPTIMAL).error
    near = scene.alpha > 0 and abs(np.log(scene.alpha / parameters)) < _NEAR_PEAK
    return f"<b>{figure_text(error - least, 2)}</b> above it{' (double descent)' * bool(near and peaked)}"


def _equivalence(scene: Scene) -> str:
    teacher = model(scene).teacher
    return (
        f"{_CONJECTURE} While n is of order d, this teacher acts like a linear one with signal "
        f"<b>{figure_text(teacher.signal)}</b> and Gaussian noise <b>{figure_text(teacher.epsilon_r)}</b>, "
        f"so {teacher.epsilon_r / teacher.output_variance:.0%} of its variance cannot be learned. "
        "The measurements on real networks, with nothing fitted, are evidence for this and no proof."
    )


def _quadratic(scene: Scene) -> str:
    opening = f"{_EXPERIMENT} No theory here covers n of order d², where a network can learn the features."
    result = quadratic.measured(scene)
    if result is None:
        return opening
    square = quadratic.task(scene).d ** 2
    first, last = (
        f"<b>{figure_text(result.network[at], 2)}</b> (kernel: {figure_text(result.kernel[at], 2)})"
        for at in (np.searchsorted(result.samples, square), -1)
    )
    return (
        f"{opening} Its median error is {first} at n&nbsp;=&nbsp;d², and {last} at "
        f"n&nbsp;=&nbsp;{result.samples[-1] / square:g}d². Penalties are chosen on held-out training samples."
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
            return "Open markers come from real teachers, at exactly these settings."
    return "Nothing is stored for exactly these settings."
