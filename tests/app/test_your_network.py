"""The tab that fits the theory to a visitor's weights or learning curve."""

import base64
import gc
import io
import threading
import weakref

import numpy as np
import pytest
from safetensors.numpy import save

import phasescope as ps
from phasescope.simulation.store import Store
from phasescope_app import table
from phasescope_app.dashboard import uploads
from phasescope_app.dashboard.session import Session
from phasescope_app.export import as_command
from phasescope_app.jobs import JobQueue, Limits
from phasescope_app.pages import PAGES
from phasescope_app.pages.shallow.your_network import curve, weights
from phasescope_app.site import Site
from phasescope_app.stored import Stored
from scenes import assert_sound

PAGE = PAGES["shallow"]


@pytest.fixture
def site(tmp_path):
    queue = JobQueue(store := Store(tmp_path), Limits(follow_seconds=0))
    yield Site(PAGES, Stored(store), queue)
    queue.shutdown()


@pytest.fixture
def session(site):
    yield (session := Session(site, PAGE, {"tab": "yours"}))
    session.close()


def ask(session, kind="refresh", **details):
    """The frame once the event's fit has ended."""
    session.answer([{"kind": kind, **details}])
    uploads.FITTING.submit(int).result()
    frame = session.answer([{"kind": "refresh"}]).frame
    for name, chart in frame.charts.items():
        assert_sound(PAGE.view(name), chart)
    return frame


def upload(session, name, content, file="mine"):
    session.receive(name, file, len(content), 0, base64.b64encode(content).decode())
    return ask(session)


def names(frame, view):
    return [mark.name for mark in frame.charts[view].legend]


def test_the_examples_are_shipped_runs():
    run = ps.simulate(ps.Problem("quadratic", noise=2), 300, 0.1, seeds=4)
    content = weights.UPLOAD.example.content
    np.testing.assert_allclose(ps.read_weights(content), run.eigenvalues[0], atol=1e-4)
    assert f"risk {run.risks[0]:.3g}\n" in content.decode()
    points = ps.read_points(curve.UPLOAD.example.content)
    run = ps.simulate(ps.Problem("quadratic", gamma=1.5), points.n / 100, 0.1, seeds=4)
    np.testing.assert_allclose(points.risk, run.risk, rtol=2e-3)


def test_the_sliders_move_to_the_fit_of_the_weights(session):
    assert {"go_to_weights", "go_to_curve"} <= ask(session).unused
    frame = ask(session, "example", name="weights")
    assert names(frame, "weights_fit") == ["Your network", "Fitted theory", "Fitted target"]
    assert "phase VIa" in frame.summary
    fit = session.scene.files["weights"].content
    moved = ask(session, "press", name="go_to_weights").values
    assert (moved["tab"], moved["n_eff"], moved["noise"]) == ("phases", 300, pytest.approx(2, rel=0.15))
    assert "--weights" not in as_command(PAGE, PAGE.view("risk_samples"), session.scene)
    there = ps.solve(ps.Problem(gamma=moved["gamma"], noise=moved["noise"]), 300, moved["weight_decay"])
    assert there.risk * fit.scale**2 == pytest.approx(fit.risk, rel=1e-3)


def test_a_file_is_asked_for_its_tensor_and_its_samples_and_may_be_rejected(session):
    old = weakref.ref(ask(session, "example", name="weights") and session.scene.files["weights"])
    frame = upload(session, "weights", save({"<b>": np.eye(20, 30), "bias": np.ones(20)}), "<i>")
    gc.collect()
    assert (names(frame, "weights_fit"), old()) == ([], None)  # the example's fit is not this file's
    assert "holds 2 tensors" in session.messages["weights"]
    ask(session, "choose", name="weights", menu="tensor", answer="<b>")
    assert "20 hidden units (rows) by 30 inputs" in session.messages["weights"]
    assert "give n" in session.messages["weights"]
    ask(session, "choose", name="weights", menu="n", answer="many")
    assert "n must be a number" in session.messages["weights"]
    frame = ask(session, "choose", name="weights", menu="n", answer=" 3e3")
    assert session.messages == {}
    assert "No risk is claimed" in frame.summary
    assert "<i>" not in frame.summary
    assert "Fitted theory" not in names(frame, "weights_fit")
    assert "go_to_weights" in frame.unused


def test_a_curve_is_fitted_with_the_answers_given_and_a_script_repeats_it(session, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    n = np.geomspace(10, 1e4, 8)
    errors = 4 * (ps.optimal(ps.Problem("diagonal", 60, 1.4, 0.05), n).risk + 0.05)
    np.savetxt("mine.csv", np.c_[n, errors], delimiter=",", header="n,test_mse")
    upload(session, "curve", (tmp_path / "mine.csv").read_bytes(), "mine.csv")
    answers = {
        "network": "diagonal",
        "measured": "test_error",
        "scale": "fit",
        "weight_decay": "optimal",
        "d": "60",
    }
    for menu, answer in answers.items():
        frame = ask(session, "choose", name="curve", menu=menu, answer=answer)
    assert "target is 2 times" in frame.texts["curve_units"].replace("2.00", "2")
    assert "--curve mine.csv --curve-network diagonal" in as_command(
        PAGE, PAGE.view("curve_fit"), session.scene
    )
    numbers = table(
        "curve_fit", curve="mine.csv", **{f"curve_{name}": each for name, each in answers.items()}
    )
    [drawn] = (mark for mark in frame.charts["curve_fit"].series if mark.name == "Extrapolation")
    assert np.isin(drawn.y, numbers.select_dtypes("float")).all()
    moved = ask(session, "press", name="go_to_curve").values
    assert (moved["network"], moved["d"], moved["n_eff"]) == ("diagonal", 60, 1e4)
    assert (moved["gamma"], moved["noise"]) == pytest.approx((1.4, 0.05), rel=0.01)


def test_a_fit_holds_up_no_frame_and_no_other_upload_and_only_its_last_answers_count(
    site, session, monkeypatch
):
    started, release, calls, diagnose = threading.Event(), threading.Event(), [], ps.diagnose

    def slow(values, n, **known):
        calls.append((n, known["weight_decay"]))
        started.set()
        assert release.wait(60)
        return diagnose(values, n, **known)

    monkeypatch.setattr(ps, "diagnose", slow)
    upload(session, "weights", save({"w": np.zeros((10, 10))}))
    try:
        for menu, answer in ("n", "100"), ("n", "200"), ("weight_decay", "1"):
            assert session.answer(
                [{"kind": "choose", "name": "weights", "menu": menu, "answer": answer}]
            ).frame
            assert started.wait(60)
        other = Session(site, PAGE)
        other.receive("spectrum", "s.txt", 20, 0, base64.b64encode(b"1\n" * 10).decode())
        uploads.READING.submit(int).result()
        assert other.answer([{"kind": "refresh"}]).frame.values["own_spectrum"]
        other.close()
    finally:
        release.set()
    ask(session)
    assert (calls, session.arriving) == ([(100, None), (200, 1)], {})


def test_a_matrix_that_would_take_too_long_is_refused_at_once(session):
    np.save(buffer := io.BytesIO(), np.ones((3, 1025)))
    upload(session, "weights", buffer.getvalue())
    assert "at most 1,024 inputs" in session.messages["weights"]


def test_in_chromium_a_dropped_file_and_an_example_are_fitted_and_move_the_sliders(visit):
    visitor = visit()
    assert not visitor.page.is_visible(".drop-weights")
    visitor.click(".for-tab button:has-text('Your network')")
    assert visitor.plots() == ["weights_fit", "curve_fit"]
    visitor.click(".example-curve button")
    visitor.page.wait_for_selector(".plot-curve_fit .bk-label:has-text('Extrapolation')")

    drop = """(box, text) => {
        const dataTransfer = new DataTransfer()
        dataTransfer.items.add(new File([text], "dropped.csv"))
        box.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, composed: true}))
    }"""
    visitor.page.locator(".drop-weights").evaluate(drop, weights.UPLOAD.example.content.decode())
    samples = visitor.page.locator(".for-weights_n input")
    samples.fill("30000")
    assert "100 eigenvalues from dropped.csv" in visitor.text(".weights-preview")
    samples.press("Enter")
    visitor.page.wait_for_selector(".plot-weights_fit .bk-label:has-text('Fitted theory')")
    assert "risk on new data" in visitor.settle().text(".summary")
    assert (visitor.message, visitor.scrolls()) == ("", False)

    visitor.press("go_to_curve")
    assert visitor.plots()[0] == "diagram"
    assert float(visitor.values["gamma"]) == pytest.approx(1.5, abs=0.3)
    assert visitor.values["n_eff"] == "300"
