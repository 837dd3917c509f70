"""The Training tab in Chromium."""

import numpy as np
import pytest

import phasescope as ps

RUN = "Risk (one run)"


def moment(visitor):
    return float(visitor.values["moment"])


def wait_for_moment(visitor, above):
    field = visitor.control("moment").locator("#field").element_handle()
    visitor.page.wait_for_function("([field, least]) => Number(field.value) > least", arg=[field, above])


def test_the_tab_opens_on_a_run_that_plays_pauses_scrubs_and_restarts(visit):
    visitor = visit()
    assert not visitor.page.locator(".for-moment:visible").count()
    visitor.set("tab", "training")
    assert visitor.plots() == ["risk_time", "values_time", "spectrum_time"]
    assert not visitor.scrolls()
    assert not visitor.page.locator(".for-simulate_point:visible").count()
    path = ps.train(ps.Problem("quadratic"), 100, 0.1, time=1000)
    assert visitor.series("risk_time", RUN)[1] == pytest.approx(path.risk, rel=1e-5)

    play, restart = (visitor.page.locator(f".for-player .{name} button") for name in ("play", "restart"))
    play.click()
    wait_for_moment(visitor, 0.02)
    play.click()
    paused = moment(visitor.settle())
    visitor.page.wait_for_timeout(300)
    assert 0.02 < paused == moment(visitor) == float(visitor.link["moment"]) < 1000

    visitor.drag("moment", 0.8)
    at = np.abs(np.log(path.time / moment(visitor))).argmin()
    assert visitor.series("spectrum_time", "Learned (one run)")[1, :5] == pytest.approx(
        path.eigenvalues[at, :5], rel=1e-5
    )
    scrubbed = moment(visitor)
    restart.click()
    visitor.page.wait_for_function("phasescope.model.status.positions.moment < 0.5")
    play.click()
    assert moment(visitor.settle()) < scrubbed
    assert not visitor.page.locator(".job:visible").count()


def test_play_trains_a_missing_run_whose_animation_can_then_be_saved(visit):
    visitor = visit("?tab=training&d=12&n_eff=9&time=30")
    assert not visitor.series("risk_time", RUN).size
    visitor.page.locator(".for-player .play button").click()
    visitor.page.locator(".summary").get_by_text("Stopping").wait_for()
    visitor.set("tab", "phases")  # which also ends the playing
    assert visitor.set("tab", "training").series("risk_time", RUN)[1] == pytest.approx(
        ps.train(ps.Problem("quadratic", d=12), 9, 0.1, time=30).risk, rel=1e-5
    )
    assert visitor.download("risk_time", "gif").startswith(b"GIF89a")
