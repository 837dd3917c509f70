"""Each lesson's claims against the solvers, and a lecturer's own files."""

import re
from functools import cache

import numpy as np
import pytest

import phasescope as ps
from phasescope.simulation.store import Store
from phasescope_app.export.lesson_page import scene_at
from phasescope_app.lessons import load_lessons
from phasescope_app.page import Scene
from phasescope_app.pages import PAGES
from phasescope_app.pages.shallow.training.runs import frame_of, run_of, task_of
from phasescope_app.site import display_settings
from phasescope_app.stored import Stored

SETTINGS = {name: page.settings | display_settings(page) for name, page in PAGES.items()}
LESSONS = load_lessons(SETTINGS)
STEPS = {
    f"{name}-{number}": (lesson, step)
    for name, lesson in LESSONS.items()
    for number, step in (*enumerate(lesson.steps, 1), ("exercise", lesson.exercise))
}


def over_time(name, values):
    """A quantity of the run at the step's moment. Only an exercise's run is not shipped."""
    scene = Scene(values, shipped())
    task = task_of(scene)
    run = run_of(scene, task) or ps.train(task.problem, task.n_eff, task.weight_decay, task.time, task.init)
    at = frame_of(scene, run)
    shares = run.eigenvalues[at] / run.target
    learned = np.cumprod(np.abs(shares - 1) < 0.1).sum()
    return {
        "run_risk": run.risk[at],
        "run_train_error": run.train_error[at],
        "run_learned": learned,
        "run_next_share": shares[min(learned, shares.size - 1)],
        "run_fifth_share": shares[4],
        "last_risk": run.risk[-1],
        "best_risk": run.best_risk,
        "best_time": run.best_time,
        "endless_risk": ps.flow(run.task.problem, run.time[at], run.task.init, run.cutoff).risk,
    }[name]


def shallow(name, values):
    if name.startswith(("run_", "last_", "endless_")) or name in ("best_risk", "best_time"):
        return over_time(name, values)
    problem = ps.Problem(
        values["network"], values["d"], values["gamma"], values["noise"], values["unit_power"]
    )
    point = {"n_eff": values["n_eff"], "weight_decay": values["weight_decay"], "width": values["width"]}
    solution = ps.solve(problem, **point)
    compute = problem.samples(solution.n_eff) * solution.width * problem.d
    curve = np.geomspace(*ps.diagram_window(problem)[0], 400)

    def by_width():
        return ps.solve(problem, **point | {"width": np.arange(1, problem.d + 1)}).risk

    def peak():
        rise = by_width() / np.minimum.accumulate(by_width())
        return np.argmax(rise >= 0.999 * rise.max())

    quantities = {
        "peak_width": lambda: 1 + peak(),
        "second_descent": lambda: by_width()[peak()] / by_width()[-1],
        "frontier_width": lambda: ps.frontier(problem, compute, point["weight_decay"]).width,
        "power": lambda: problem.power,
        "threshold": lambda: ps.interpolation_threshold(problem, point["width"]),
        "bayes": lambda: ps.bayes_risk(problem, point["n_eff"]),
        "optimal": lambda: ps.optimal(problem, point["n_eff"]).risk,
        "ridge": lambda: ps.ridge_risk(problem, point["n_eff"], point["weight_decay"]),
        "pruned": lambda: ps.pruned_risk(problem, **point),
        "overfitting": lambda: ps.decompose(problem, **point).overfitting / solution.risk,
        "underfitting": lambda: ps.decompose(problem, **point).underfitting / solution.risk,
        "zero_mass": lambda: ps.spectrum(problem, **point).zero_mass,
        "outliers": lambda: len(ps.spectrum(problem, **point).outliers),
        "steepest_rise": lambda: ps.solve(problem, curve, point["weight_decay"]).slope.max(),
        "best_width": lambda: 1 + by_width().argmin(),
        "rise_with_width": lambda: np.max(by_width() / np.minimum.accumulate(by_width())),
        "trained": lambda: ps.simulate(problem, **point).risk,
        "compute": lambda: compute,
        "frontier_risk": lambda: ps.frontier(problem, compute, point["weight_decay"]).risk,
    }
    return quantities[name]() if name in quantities else getattr(solution, name)


def deep(name, values):
    teacher, _ = ps.deep.build(values)
    if name == "noise_share":
        return teacher.epsilon_r / (teacher.rho + teacher.epsilon_r)
    if name.startswith("trained_"):
        return getattr(
            ps.deep.quadratic_samples(values["quadratic_activation"]), name.removeprefix("trained_")
        )[-1]
    error = ps.deep.error(teacher, name.removesuffix("_gap"), values["alpha"], values["weight_decay"]).error
    return error - deep("bayes_classification", values) if name.endswith("_gap") else error


@cache
def shipped():
    return Stored(Store())


@pytest.mark.parametrize(("lesson", "step"), STEPS.values(), ids=STEPS)
def test_a_steps_claims_hold(lesson, step):
    values = PAGES[lesson.page].defaults | step.values
    measure = {"shallow": shallow, "deep": deep}[lesson.page]
    assert step.claims
    for claim in step.claims:
        network = claim.get("network", values.get("network"))
        for each in ("quadratic", "diagonal") if network == "both" else (network,):
            here = values | {"network": each} | claim.get("where", {})
            if "phase" in claim:
                assert measure("phase", here) == claim["phase"]
            else:
                scale = measure(claim["over"], here | claim.get("at", {})) if "over" in claim else 1
                low, high = claim["between"]
                assert low <= measure(claim["of"], here) / scale <= high, claim


@pytest.mark.parametrize(("lesson", "step"), STEPS.values(), ids=STEPS)
def test_a_step_draws_its_plots(lesson, step):
    page = PAGES[lesson.page]
    scene = Scene(page.defaults | step.values, shipped(), draft=True)
    assert all(view.chart(scene).marks for view in page.views if view.shown(scene))


@pytest.mark.parametrize("lesson", LESSONS.values(), ids=LESSONS)
def test_a_presented_lesson_shows_what_it_speaks_of(lesson):
    page = PAGES[lesson.page]
    for step in (*lesson.steps, lesson.exercise):
        scene = scene_at(page, step)
        if re.search("spectrum|bulk|triangles", step.html):
            assert "spectrum" in scene.plots, step.title
        assert scene.sweep not in page.unused(scene) or scene.plots == ("quadratic_samples",)
    last = scene_at(page, lesson.steps[-1]).values
    for name, symbol in {"gamma": "γ", "noise": "Δ", "d": "d", "weight_decay": "λ"}.items():
        if re.search(rf"\b{symbol}\b", lesson.exercise.html):
            assert name in last["controls"]
    assert "diagram" in last["plots"] or "diagram" not in lesson.exercise.html


OWN = """title = "Mine"
question = "Why?"
[[step]]
title = "One"
text = "<script>alert(1)</script> *so* ![x](http://example.org/x.png)"
set = { gamma = 2, network = "Diagonal" }
[[step]]
title = "Two"
text = "More"
set = { n_eff = "1e3" }
"""


def test_a_lecturers_lesson_is_added_and_its_text_stays_text(tmp_path, monkeypatch):
    (tmp_path / "10-Mine.TOML").write_text(OWN, encoding="utf-8-sig", newline="\r\n")
    monkeypatch.setenv("PHASESCOPE_LESSONS", str(tmp_path))
    lessons = load_lessons(SETTINGS)
    assert list(lessons) == [*LESSONS, "mine"]
    first, second = lessons["mine"].steps
    assert second.values == {"gamma": 2, "network": "diagonal", "n_eff": 1000}
    assert "<em>so</em>" in first.html
    assert "<script" not in first.html
    assert "<img" not in first.html


@pytest.mark.parametrize(
    ("good", "bad", "message"),
    [
        ("gamma = 2", "gamma = 9", "step 1: gamma must be a number above 0.5 and at most 5; got 9"),
        ("gamma = 2", "gama = 2", "step 1: the shallow page has no setting 'gama'"),
        ('text = "More"', 'txet = "More"', "step 2: unknown key 'txet'"),
        ('question = "Why?"', "", "question is missing"),
        ('"Mine"', "Mine", "line 1"),
    ],
)
def test_a_faulty_lesson_is_named_with_its_fault(tmp_path, monkeypatch, good, bad, message):
    (tmp_path / "mine.toml").write_text(OWN.replace(good, bad))
    monkeypatch.setenv("PHASESCOPE_LESSONS", str(tmp_path))
    with pytest.raises(ValueError, match=f"^lesson mine.toml: .*{message}"):
        load_lessons(SETTINGS)


def test_files_that_differ_only_in_their_numbers_are_both_kept(tmp_path, monkeypatch):
    for number in "01", "02":
        (tmp_path / f"{number}-homework.toml").write_text(OWN.replace("Mine", number))
    (tmp_path / "3-none.toml").write_text(OWN)
    monkeypatch.setenv("PHASESCOPE_LESSONS", str(tmp_path))
    own = {name: lesson.title for name, lesson in load_lessons(SETTINGS).items() if name not in LESSONS}
    assert own == {"01-homework": "01", "02-homework": "02", "3-none": "Mine"}
    (tmp_path / "none.toml").write_text(OWN)
    with pytest.raises(ValueError, match=r"none\.toml: .* rename the file"):
        load_lessons(SETTINGS)


def test_links_and_code_are_not_typeset(tmp_path, monkeypatch):
    text = "n_eff [at n_eff](?n_eff=3 'n_eff') <http://a.example/?n_eff=3> /?d=9&n_eff=3 `n_eff`"
    (tmp_path / "mine.toml").write_text(OWN.replace("More", text))
    monkeypatch.setenv("PHASESCOPE_LESSONS", str(tmp_path))
    assert load_lessons(SETTINGS)["mine"].steps[1].html == (
        '<p>n<sub>eff</sub> <a href="?n_eff=3" title="n_eff">at n<sub>eff</sub></a> '
        '<a href="http://a.example/?n_eff=3">http://a.example/?n_eff=3</a> '
        "/?d=9&amp;n_eff=3 <code>n_eff</code></p>\n"
    )


def test_the_first_step_has_no_histogram_that_belies_its_text():
    names = []
    for step in LESSONS["phases"].steps[:2]:
        chart = PAGES["shallow"].view("spectrum").chart(scene_at(PAGES["shallow"], step))
        names.append(" ".join(mark.name for mark in chart.series))
    assert ["Trained" in each for each in names] == [False, True]


@pytest.mark.parametrize("lesson", LESSONS.values(), ids=LESSONS)
def test_an_exercise_lies_within_reach_of_its_slider(lesson):
    page = PAGES[lesson.page]
    scene = scene_at(page, lesson.exercise)
    slider = page.sliders(scene)[scene.sweep]
    for claim in lesson.exercise.claims:
        value = claim.get("where", {}).get(scene.sweep)
        assert value is None or slider.value(0) <= value <= slider.axis.high
