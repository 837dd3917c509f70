"""The Training tab's plots, its live runs and exports, and `phasescope train`."""

import io
import shlex
import threading
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import phasescope as ps
from command_line import attempt, frame, refusal, run
from phasescope.dynamics.descent import Descent
from phasescope.simulation import shipped_training
from phasescope.simulation.store import Store
from phasescope_app import save, table
from phasescope_app.export import as_command
from phasescope_app.export.animation import FRAMES
from phasescope_app.jobs import JobQueue, Limits, Simulations
from phasescope_app.page import Experiment, Plan
from phasescope_app.pages.shallow import SHALLOW, training
from phasescope_app.pages.shallow.own_data import SPECTRUM
from phasescope_app.pages.shallow.training.runs import plan, run_of, task_of
from scenes import assert_sound, scene_at, series

TRAIN = Experiment("train", "Train", plan)


def tab(link="", **more):
    return scene_at(SHALLOW, f"tab=training&{link}", **more)


@pytest.mark.parametrize("network", ["quadratic", "diagonal", "both"])
def test_the_tab_opens_on_a_shipped_run_beside_the_theory(network):
    scene = tab(f"network={network}&moment=2")
    problem = task_of(scene).problem
    assert SHALLOW.views_in(scene) == list(training.VIEWS)
    path, drawn = ps.train(problem, 100, 0.1, time=1000), series(SHALLOW, scene, "risk_time")
    assert Store().index(shipped=False) == []
    assert drawn["Risk (one run)"].y == pytest.approx(path.risk)
    assert drawn["Training error (one run)"].y == pytest.approx(path.train_error)
    assert drawn["Best stop (one run)"].x == [path.time[path.risk.argmin()]]
    assert drawn["Risk at the minimum (theory)"].y[0] == ps.solve(problem, 100, 0.1).risk
    assert drawn["Bayes risk (theory)"].y[0] == ps.bayes_risk(problem, 100)
    cutoff = 0.1 * 100 / 100 / problem.model.kappa**2
    assert drawn["Endless data (theory)"].y == pytest.approx(ps.flow(problem, path.time, cutoff=cutoff).risk)
    dots = series(SHALLOW, scene, "spectrum_time")["Learned (one run)"]
    assert dots.extra["time"] == pytest.approx(2, rel=0.04)
    assert dots.y[:5] == pytest.approx(path.eigenvalues[path.time == dots.extra["time"], :5][0])


def test_a_shipped_run_is_what_training_gives_today():
    tasks = [task for task, _ in shipped_training.plan()]
    assert all(Store().seeds(task.key()) == {0} for task in tasks)
    for task in (tasks[3], tasks[6]):
        assert task.run(0)["risk"] == pytest.approx(Store().load(task.key())[0]["risk"], rel=0.005)


@pytest.mark.parametrize(
    "link",
    [
        "",
        "network=diagonal&moment=1e-9",
        "d=10&n_eff=4&noise=0&weight_decay=0&init=20",
        "d=10&width=2&moment=1e9&gamma=5&init=1e-12",
        "d=10&network=diagonal&n_eff=10&weight_decay=0&time=1e-6&unit_power=true",
        "d=10&weight_decay=1e4&time=10",
        "d=10000&n_eff=1e18&weight_decay=1e15&time=1e12",
        "d=10000&network=diagonal&n_eff=0.01&noise=0",
    ],
)
def test_every_plot_is_sound_and_says_what_each_curve_is(link):
    scene = tab(link)
    if scene.d == 10:
        run(plan(scene).command.removeprefix("phasescope"))
        assert run_of(scene, task_of(scene)) is not None
    for view in training.VIEWS:
        chart = view.chart(scene)
        assert_sound(view, chart)
        assert all(mark.name.endswith(("(theory)", "(one run)", "Target")) for mark in chart.series)
        assert ("No run is stored" in chart.caption) == (scene.d == 10000)
    assert "nan" not in SHALLOW.summary(scene)
    assert SHALLOW.sliders(scene)["moment"].value(1) == "end"


def test_scrubbing_moves_only_the_cursor():
    scene = tab()
    for view in training.VIEWS:
        early, late = (view.chart(scene.but(moment=moment)) for moment in (0.3, 30))
        assert early.marks is late.marks
        assert abs(np.log(early.cursor[-1].y[0] / late.cursor[-1].y[0])) > 1
    assert SHALLOW.land(scene, training.VIEWS[0], 3.01234, 1) == {"moment": 3.01}


def test_the_caption_names_an_error_that_has_left_the_axis():
    link = "d=40&n_eff=10&noise=0&weight_decay=0.001&init=8&time=10000"
    early, late = (training.VIEWS[0].chart(tab(f"{link}&moment={moment}")) for moment in (1, 3000))
    assert early.cursor[-1].y[1] > early.y.low > late.cursor[-1].y[1]
    assert "Below the axis" not in early.caption
    assert late.caption.endswith("Below the axis: training error.")


def test_too_large_a_d_is_refused_in_words():
    assert "d must be at most 10,000" in SHALLOW.summary(tab("d=1e6"))


def test_each_tabs_controls_stay_out_of_the_others():
    first, scene = scene_at(SHALLOW, "init=1&ridge=true"), tab("init=1&ridge=true")
    assert [group.title for group in SHALLOW.groups if group.shown(scene)][:2] == ["", "Training"]
    assert not training.CONTROLS.shown(first)
    assert shlex.split(as_command(SHALLOW, SHALLOW.view("risk_samples"), first))[3:-2] == ["--ridge"]
    assert shlex.split(as_command(SHALLOW, training.VIEWS[0], scene))[3:-2] == ["--init", "1"]


@pytest.fixture(scope="module")
def queue(tmp_path_factory):
    queue = JobQueue(Store(tmp_path_factory.mktemp("store")), Limits(follow_seconds=0))
    yield queue
    queue.shutdown()


def watch(queue, scene, until, experiment=TRAIN):
    """Start a run, and note the length of the run on show at each piece of news, until a condition holds."""
    lengths, reached = [], threading.Event()

    def notify():
        shown = run_of(replace(scene, stored=page.stored), task_of(scene))
        lengths.append(0 if shown is None else shown.time.size)
        if page.jobs() and until(page.jobs()[0], lengths):
            reached.set()

    page = Simulations(queue, scene.stored, notify)
    page.start(experiment, scene)
    assert reached.wait(120)
    return page, lengths


def test_a_run_streams_while_it_trains_and_a_cancelled_one_leaves_nothing(queue):
    scene = tab("d=60&time=1e6", store=queue.store)
    page, lengths = watch(queue, scene, lambda job, lengths: len(set(lengths)) > 3)
    [job] = page.jobs()
    assert job.active
    assert 0 < job.fraction < 1
    assert lengths == sorted(lengths)
    assert "Training has reached" in SHALLOW.summary(scene)
    assert "Risk (one run)" in series(SHALLOW, scene, "risk_time")
    page.cancel(job.id)
    assert "Risk (one run)" not in series(SHALLOW, scene, "risk_time")


def test_a_run_on_an_uploaded_target_stays_with_its_page(queue):
    upload = SPECTRUM.read(np.arange(1.0, 11), {})
    scene = tab("own_spectrum=true&time=10", store=queue.store, files={"spectrum": upload})
    shown = []
    scene.stored.show_preview = lambda *preview: shown.append(preview)
    page, _ = watch(queue, scene, lambda job, lengths: not job.active)
    assert run_of(replace(scene, stored=page.stored), task_of(scene)).target[0] == 10
    assert (run_of(scene, task_of(scene)), shown) == (None, [])


def test_a_job_that_diverges_says_so_and_is_not_drawn(queue):
    task = Descent(ps.Problem("quadratic", 10), optimizer="sgd", learning_rate=0.5)
    scene = tab(store=queue.store)
    experiment = replace(TRAIN, plan=lambda scene: Plan([task], 1, ""))
    page, _ = watch(queue, scene, lambda job, lengths: not job.active, experiment)
    assert "diverged at step" in page.jobs()[0].text
    assert run_of(scene, task) is None


def test_a_run_past_the_servers_limits_is_refused_with_its_command(queue):
    scene = tab("d=400", store=queue.store)
    with pytest.raises(ps.Refusal, match=r"(?s)this server allows.*phasescope train .*--d 400"):
        Simulations(queue, scene.stored, lambda: None).start(TRAIN, scene)


def test_the_gif_moves_and_the_table_holds_the_run(tmp_path):
    save("spectrum_time", tmp_path / "run.gif", d=40)
    with Image.open(io.BytesIO((tmp_path / "run.gif").read_bytes())) as gif:
        first = np.array(gif.convert("RGB"), int)
        assert gif.n_frames == FRAMES
        gif.seek(FRAMES - 1)
        moved = np.abs(np.array(gif.convert("RGB"), int) - first).sum(axis=2) > 100
    assert 0.003 < moved[len(moved) // 8 :].mean() < 0.1  # the markers, below the clock
    rows = table("risk_time", d=40).query("series == 'Risk (one run)'")
    assert rows["error"].tolist() == pytest.approx(ps.train(ps.Problem("quadratic", 40), 100, 0.1, 1000).risk)
    assert "a GIF needs plots that play" in refusal(f"figure risk_samples -o {tmp_path}/no.gif")
    assert "No run is stored" in refusal(f"figure risk_time --d 33 -o {tmp_path}/no.gif")


def test_the_command_prints_the_librarys_run(tmp_path):
    options = "--d 12 --n-eff 8 --width 3 --seed 2 --optimizer adam --learning-rate 0.01 --time 50"
    assert "1 to do" in run(f"train {options} --dry-run").out
    rows = frame(f"train {options} --values 2 --weights {tmp_path}/w.npy")
    path = ps.train(
        ps.Problem("quadratic", 12),
        8,
        0.1,
        50,
        width=3,
        seed=2,
        optimizer="adam",
        learning_rate=0.01,
        store=Store(tmp_path / "other"),
    )
    assert list(rows)[-5:] == ["time", "risk", "train_error", "value_1", "value_2"]
    assert rows["risk"].tolist() == pytest.approx(path.risk)
    assert np.load(tmp_path / "w.npy") == pytest.approx(path.weights)
    assert "is stored" in run(f"train {options}").err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--learning-rate 0.1", "--optimizer sgd"),
        ("--d 10 --optimizer sgd --learning-rate 9", "diverged"),
        ("--n-eff 1,2", "one number"),
        ("--network both", "network must be"),
        ("--d 1e6", "too large to train"),
        ("--weights w.txt", "must end in .npy"),
    ],
)
def test_the_command_refuses(options, message):
    status, out, err = attempt(f"train {options}")
    assert (status, out) == (2, "")
    assert message in err
