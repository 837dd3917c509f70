"""The Training tab's line in words."""

from html import escape

from phasescope.settings import Refusal
from phasescope_app.charts.ticks import figure_text
from phasescope_app.page import Scene
from phasescope_app.pages.shallow.training.plots import minimum
from phasescope_app.pages.shallow.training.runs import finished, frame_of, run_of, shown_task

_WORTH_STOPPING = 0.98  # the least risk, as a share of the last one


def summary(scene: Scene) -> str:
    try:
        task = shown_task(scene)
    except Refusal as refusal:
        return f"<p>No run can be shown: {escape(str(refusal))}.</p>"
    run, theory = run_of(scene, task), f"<b>{figure_text(minimum(task).risk)}</b>"
    if run is None:
        advice = " Smaller d trains much faster." * (task.cost().seconds > 5 and task.problem.d > 40)
        return (
            f"<p>At the minimum, the theory gives a risk of {theory}. "
            f"Press Play to train a network and watch it on its way.{advice}</p>"
        )
    at = frame_of(scene, run)
    now = (
        f"At τ = {figure_text(run.time[at])} this run's risk is <b>{figure_text(run.risk[at])}</b>"
        f" and its training error <b>{figure_text(run.train_error[at])}</b>."
    )
    if not finished(run):
        stop = f"Training has reached τ = {figure_text(run.time[-1])}."
    elif run.best_risk < _WORTH_STOPPING * run.risk[-1]:
        best, last = figure_text(run.best_risk), figure_text(run.risk[-1])
        stop = (
            f"Stopping at <b>τ = {figure_text(run.best_time, 2)}</b> gives {best}, against {last} at the end."
        )
    else:
        stop = "Stopping early gains less than 2%."
    return f"<p>{now} {stop} At the minimum, the theory gives {theory}.</p>"
