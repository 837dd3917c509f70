"""The Training tab's plots. Time moves only their cursors, so playing a run redraws little."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

import phasescope as ps
from phasescope.dynamics.descent import Descent
from phasescope.settings import Floats
from phasescope_app.caches import cached
from phasescope_app.charts.chart import Axis, Chart, Line, Mark, Markers
from phasescope_app.page import Scene
from phasescope_app.pages.shallow.problems import own_settings, setups
from phasescope_app.pages.shallow.training.runs import MOMENT, frame_of, run_of, setup_of, shown_task

_COLOURS = ("blue", "orange", "teal", "magenta", "purple")  # of the leading values
_MOST_RANKS = 120
_NO_RUN = "No run is stored for these settings."


def risk(scene: Scene) -> Chart:
    chart, run, at = _still(scene, _risk)
    if run is None:
        return chart
    now = {"risk": run.risk[at], "training error": run.train_error[at]}
    below = " and ".join(name for name, height in now.items() if height < scene.y_axis(chart.y).low)
    chart = replace(chart, cursor_note=f"Below the axis: {below}." * bool(below))
    return _with_cursor(chart, run, at, np.array([*now.values()]))


def values(scene: Scene) -> Chart:
    chart, run, at = _still(scene, _values)
    if run is None:
        return chart
    return _with_cursor(chart, run, at, run.eigenvalues[at, : len(_COLOURS)])


def ranks(scene: Scene) -> Chart:
    chart, run, at = _still(scene, _ranks)
    if run is None:
        return chart
    shown = _some_ranks(run.task)
    shown = shown[run.eigenvalues[at, shown - 1] >= scene.y_axis(chart.y).low]
    style: dict[str, Any] = {"extra": {"time": run.time[at]}, "settings": own_settings(setup_of(scene))}
    dots = Markers(shown, run.eigenvalues[at, shown - 1], "blue", "Learned (one run)", size=5, **style)
    below = int(np.sum(run.eigenvalues[at] < scene.y_axis(chart.y).low))
    note = f"{below:,} of the run's values {'is' if below == 1 else 'are'} below the axis." * bool(below)
    return replace(chart, cursor=(dots,), cursor_note=note)


def _still(scene: Scene, draw: Callable[..., Chart]) -> tuple[Chart, ps.Trajectory | None, int]:
    """A chart without its cursor, the run on it, and the index of the time on show."""
    task = shown_task(scene)
    run = run_of(scene, task)
    return draw(task, run, len(setups(scene)) > 1), run, frame_of(scene, run) if run else 0


def _with_cursor(chart: Chart, run: ps.Trajectory, at: int, heights: Floats) -> Chart:
    """The dots share one style, since each style is a message of its own in every frame."""
    now = run.time[at]
    line = Line([now, now], [chart.y.low, chart.y.high], "ink", width=0.8, alpha=0.5)
    dots = Markers(np.full(heights.size, now), heights, "ink", size=7, fill="paper")
    return replace(chart, cursor=(line, dots))


@cached(32)
def _endless(task: Descent) -> ps.Flow:
    return ps.flow(task.problem, task.times(), task.init, task.cutoff)


@cached(32)
def minimum(task: Descent) -> ps.Solution:
    """The state evolution's prediction for the minimum of the run's objective."""
    return ps.solve(task.problem, task.n_eff, task.weight_decay, task.width)


def _endless_name(task: Descent) -> str:
    return f"Endless data{', full width' * (task.units < task.problem.d)} (theory)"


def _time_axis(task: Descent) -> Axis:
    return Axis(MOMENT.label, task.onset, task.time * 1.15, column="time")


def _chart(task: Descent, x: Axis, y: Axis, marks: list[Mark], named: bool, *notes: str) -> Chart:
    """A chart is `named` if the page's choice holds several networks, so that it must say which it shows."""
    settings = {"network": task.problem.network}
    own = tuple(replace(mark, settings=settings) for mark in marks)
    whose = f"{task.problem.model.title} network." * named
    return Chart(x, y, own, note=" ".join(filter(None, (whose, *notes))))


@cached(32)
def _risk(task: Descent, run: ps.Trajectory | None, named: bool) -> Chart:
    problem, x, endless = task.problem, _time_axis(task), _endless(task)
    across = [x.low, x.high]
    levels = [Line(across, [minimum(task).risk] * 2, "teal", "Risk at the minimum (theory)", "dashdot", 1.3)]
    if problem.model.has("bayes"):
        bayes = ps.bayes_risk(problem, task.n_eff)
        levels.append(Line(across, [bayes] * 2, "muted", "Bayes risk (theory)", "dotted"))
    own: list[Mark] = []
    if run is not None:
        own = [
            Line(run.time, run.risk, "blue", "Risk (one run)", width=2.2),
            Line(run.time, run.train_error, "orange", "Training error (one run)"),
            Markers(
                [run.best_time], [run.best_risk], "red", "Best stop (one run)", marker="diamond", size=11
            ),
        ]
    # With little weight decay the curve for endless data falls without end, so it sets only the top.
    heights = [endless.risk.max(), problem.power / 10, *(mark.y for mark in (*levels, *own))]
    y = Axis.around("Risk, training error", *heights, span=1e7)
    theory = Line(endless.time, endless.risk, "ink", _endless_name(task), "dashed", 1.2)
    return _chart(task, x, replace(y, column="error"), [*levels, theory, *own], named, _caveat(task, run))


def _caveat(task: Descent, run: ps.Trajectory | None) -> str:
    if run is None:
        return _NO_RUN
    if _drawn_target(run):
        return "The theory is an average over random targets, and this run has one of them."
    few = task.n_eff < task.problem.model.reliable_from
    return "With so few samples, real networks can leave the theory." * few


def _drawn_target(run: ps.Trajectory) -> bool:
    return not np.allclose(run.target, run.task.problem.values, atol=0)


@cached(32)
def _values(task: Descent, run: ps.Trajectory | None, named: bool) -> Chart:
    x, endless = _time_axis(task), _endless(task)
    marks: list[Mark] = []

    def add(name: str, times: Floats, columns: Floats, dash: str, width: float) -> None:
        lines = [
            Line(times, column, colour, name, dash, width, listed=False, extra={"rank": rank})
            for rank, (colour, column) in enumerate(zip(_COLOURS, columns.T, strict=False), 1)
        ]
        marks.extend([*lines, lines[0].key()])

    if run is not None:
        add("Learned (one run)", run.time, run.eigenvalues, "solid", 2)
        add("Target", np.array([x.low, x.high]), np.array([run.target] * 2), "dotted", 1.2)
    # The theory is an average over targets, so it does not belong beside a target that was drawn at random.
    if run is None or not _drawn_target(run):
        add(_endless_name(task), endless.time, endless.leading(len(_COLOURS)), "dashed", 1)
    top = max(np.asarray(mark.y).max(initial=1e-60) for mark in marks)
    y = Axis(task.problem.model.value_label, -0.03 * top, 1.06 * top, log=False, column="value")
    return _chart(task, x, y, marks, named, f"The {len(_COLOURS)} largest." if run else _NO_RUN)


def _some_ranks(task: Descent) -> np.ndarray:
    d = task.problem.d
    return (
        np.arange(1, d + 1)
        if d <= _MOST_RANKS
        else np.unique(np.geomspace(1, d, _MOST_RANKS).round().astype(int))
    )


@cached(32)
def _final_values(task: Descent) -> Floats:
    return ps.spectrum(task.problem, task.n_eff, task.weight_decay, task.width).ranked(_some_ranks(task))


@cached(32)
def _ranks(task: Descent, run: ps.Trajectory | None, named: bool) -> Chart:
    problem, shown = task.problem, _some_ranks(task)
    marks: list[Mark] = []
    if problem.model.has("spectrum"):
        marks.append(Line(shown, _final_values(task), "teal", "At the minimum (theory)", "dashdot", 1.3))
    target = (problem.values if run is None else run.target)[shown - 1]
    top = 1.5 * max(target[0], task.init, 0 if run is None else run.eigenvalues.max())
    low = max(min(target[target > 0].min() / 10, task.init / 2), 1e-5 * top)
    y = Axis(problem.model.value_label, float(low), float(top), column="value")
    if run is not None:
        seen = target >= y.low
        marks.append(
            Markers(shown[seen], target[seen], "muted", "Target", marker="triangle", size=5, fill="paper")
        )
    return _chart(task, Axis("Rank", 0.85, 1.15 * problem.d), y, marks, named, "" if run else _NO_RUN)
