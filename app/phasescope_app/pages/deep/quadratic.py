"""The experiment with of order d² samples, where a trained network leaves ridge and the kernel behind."""

import numpy as np

from phasescope.simulation.deep import QuadraticSamples, QuadraticTask
from phasescope_app.caches import cached_by_scene
from phasescope_app.charts.chart import Area, Axis, Chart, Label, Line, Mark, Markers
from phasescope_app.page import Scene
from phasescope_app.pages.deep.equivalence import invitation
from phasescope_app.pages.deep.models import ERROR_LABELS, STYLES, Style

BUTTON = "Train the network"
STUDENTS = {
    "ridge": STYLES["ridge"],
    "kernel": STYLES["kernel"],
    "network": Style("Trained network", "purple", "solid", "circle", 6),
}


def task(scene: Scene) -> QuadraticTask:
    return QuadraticTask(scene.quadratic_activation)


def measured(scene: Scene) -> QuadraticSamples | None:
    return scene.stored.result(task(scene), QuadraticSamples.from_records)


@cached_by_scene()
def draw(scene: Scene) -> Chart:
    run, result = task(scene), measured(scene)
    x = Axis("Training samples n", 0, 1.04 * max(run.samples), log=False)
    if result is None:
        return invitation(x, Axis(ERROR_LABELS["regression"], 1e-6, 1), BUTTON)
    y = Axis.around(ERROR_LABELS["regression"], *result.errors.values())
    marks: list[Mark | Label] = []
    for factor in range(1, int(x.high / run.d**2) + 1):
        at = factor * run.d**2
        marks.append(Line([at, at], [y.low, y.high], "muted", dash="dotted", width=0.8))
        marks.append(
            Label(at - 0.006 * x.high, y.at(0.025), f"{factor if factor > 1 else ''}d²", "muted", "right")
        )
    samples = result.samples
    for student, style in STUDENTS.items():
        median, (lower, upper) = getattr(result, student), result.quartiles[student]
        trials = np.tile(samples, result.trials), result.errors[student].ravel()
        marks += [
            Area(np.r_[samples, samples[::-1]], np.r_[lower, upper[::-1]], style.colour, alpha=0.15),
            style.line(samples, median, lower_quartile=lower, upper_quartile=upper),
            Markers(*trials, style.colour, f"{style.name}, each trial", size=2.5, alpha=0.45, listed=False),
            Markers(samples, median, style.colour, marker=style.marker, size=8, fill="paper"),
        ]
    note = (
        f"Medians and quartiles over {result.trials} teachers; dots are single trials. d = {run.d}, "
        f"with {run.teacher_width} hidden units in the teacher and {run.student_width} in the network."
    )
    return Chart(x, y, tuple(marks), note=note)
