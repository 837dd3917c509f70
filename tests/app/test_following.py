"""Trained points that follow the sliders: briefly, in memory, and behind every job that was asked for."""

import base64

import numpy as np
import psutil
import pytest

import phasescope as ps
from browser import Server
from phasescope.simulation.shallow import Training
from phasescope.simulation.store import Store
from phasescope_app.dashboard.session import Session
from phasescope_app.jobs import JobQueue, Limits, private
from phasescope_app.jobs.following import Follower
from phasescope_app.pages import PAGES
from phasescope_app.server.health import examine
from phasescope_app.site import Site
from phasescope_app.stored import Stored
from toy_tasks import Toy, expected, wait_for

PAGE, SMALL = PAGES["shallow"], "d=12&gamma=1.23&n_eff=7&seeds=2"


@pytest.fixture
def open_site(monkeypatch):
    monkeypatch.setattr("phasescope_app.jobs.queue._NICE", 0)
    queues = []

    def open_site(**limits):
        queues.append(
            JobQueue(store := Store(archives=()), Limits(**{"workers": 1, "follow_seconds": 60} | limits))
        )
        return Site(PAGES, Stored(store), queues[-1])

    yield open_site
    for queue in queues:
        queue.shutdown()


def ask(session, kind, dragging=False, **details):
    return session.answer([{"kind": kind, **details}], dragging).frame


def trained(session):
    series = ask(session, "refresh").charts["risk_samples"].series
    return {
        x: y
        for mark in series
        if mark.name.startswith("Trained")
        for x, y in zip(mark.x, mark.y, strict=True)
    }


def test_points_come_by_themselves_and_are_stored_only_on_request(open_site):
    site = open_site()
    session = Session(site, PAGE)
    ask(session, "link", text=SMALL)
    wait_for(lambda: "2 seeds" in ask(session, "refresh").texts["stored_here"] and len(trained(session)) > 4)
    assert "Not stored" in ask(session, "refresh").texts["stored_here"]
    assert not Store(archives=()).keys("shallow")
    assert not ask(session, "refresh").sliders["gamma"].stops
    assert not session.simulations.jobs()

    ask(session, "simulate", name="simulate_point")
    assert [job.active for job in session.simulations.jobs()] == [False]  # nothing had to run again
    assert [key["n_eff"] for key in Store(archives=()).keys("shallow")] == [7]
    assert "Not stored" not in ask(session, "refresh").texts["stored_here"]
    fresh = ps.simulate(
        ps.Problem("quadratic", 12, 1.23), 7, 0.1, seeds=2, store=Store(site.queue.store.folder / "x")
    )
    assert trained(session)[7] == pytest.approx(fresh.risk, rel=1e-4)


def test_the_current_point_comes_first_and_then_the_nearest(open_site):
    session = Session(open_site(follow_seconds=0), PAGE)
    ask(session, "link", text="n_eff=40&weight_decay=0.02")
    places = [(task.n_eff, task.weight_decay) for task in PAGE.nearby(session.scene)]
    assert places[:5] == [(40, 0.02), (30, 0.02), (100, 0.02), (10, 0.02), (300, 0.02)]
    assert (40, 0.01) in places
    assert [task.units for task in PAGE.nearby(session.scene.but(tab="width", width=8))][:3] == [8, 7, 10]
    assert not PAGE.nearby(session.scene.but(tab="training"))


@pytest.mark.parametrize(
    ("limits", "link"), [({"follow_seconds": 0}, ""), ({"jobs": 0}, ""), ({}, "&follow=false")]
)
def test_the_administrator_or_the_visitor_can_turn_it_off(open_site, limits, link):
    site = open_site(**limits)
    ask(Session(site, PAGE), "link", text=SMALL + link)
    assert not site.queue._jobs()


def test_the_health_check_starts_no_worker(open_site):
    site = open_site()
    examine(site)
    assert site.queue._warming is None


def test_a_drag_stops_it(open_site):
    site = open_site()
    session = Session(site, PAGE)
    ask(session, "link", text=SMALL)
    (job,) = (job for job in site.queue._jobs() if job.total > 2)
    ask(session, "slide", dragging=True, name="gamma", position=0.7)
    assert not job.waiting
    wait_for(lambda: not site.queue._jobs())
    assert job.done < job.total


def test_a_running_seed_pauses_during_a_drag_unless_a_job_needs_its_worker(open_site, monkeypatch):
    def paused():
        return any(child.status() == psutil.STATUS_STOPPED for child in psutil.Process().children())

    monkeypatch.setattr("phasescope_app.jobs.queue._CALM_SECONDS", 600)
    queue = open_site().queue
    Follower(queue, lambda: None).follow([Toy(0, sleep=0.5, seconds=0.5)], 50, queue.unsaved)
    queue.give_way(True)
    wait_for(paused)
    asked = queue.submit("visitor", [Toy(1)], 2, lambda: None)
    wait_for(lambda: asked.done == 2 and paused())
    queue.give_way(False)
    wait_for(lambda: not paused())


def test_it_ends_when_its_time_is_up_and_skips_what_is_costly(open_site, monkeypatch):
    monkeypatch.setattr("phasescope_app.jobs.following._GRACE_SECONDS", 0.1)
    monkeypatch.setattr("phasescope_app.jobs.queue._START_SECONDS", 0)
    queue = open_site(follow_seconds=1).queue
    Follower(queue, lambda: None).follow(
        [Toy(0, sleep=60, seconds=0.1), Toy(1, seconds=5)], 50, queue.unsaved
    )
    (job,) = queue._jobs()
    assert job.total == 50
    wait_for(lambda: not job.active)
    assert job.done == 0


def test_a_job_that_was_asked_for_goes_first_and_is_not_crowded_out(open_site):
    queue = open_site(jobs=1).queue
    Follower(queue, lambda: None).follow([Toy(0, sleep=0.05, seconds=0.3)], 500, queue.unsaved)
    asked = queue.submit("visitor", [Toy(1, sleep=0.02, seconds=0.3)], 10, lambda: None)
    wait_for(lambda: not asked.active)
    assert asked.done == 10
    assert len(queue.unsaved.own(Toy(0, sleep=0.05, seconds=0.3).key())) <= 5


def test_runs_on_an_upload_stay_with_their_page(open_site):
    site = open_site()
    session, values = Session(site, PAGE), np.linspace(2, 0.1, 12)
    ask(session, "link", text="n_eff=7&seeds=1")
    content = "\n".join(map(str, values)).encode()
    session.receive("spectrum", "mine.csv", len(content), 0, base64.b64encode(content).decode())
    wait_for(lambda: session.scene.own_spectrum and 7 in trained(session))
    key = Training(ps.Problem.from_spectrum("quadratic", values), 7, 0.1).key()
    assert not site.queue.unsaved.seeds(key)


def test_a_full_memory_starts_again(monkeypatch):
    monkeypatch.setattr(private, "MAX_BYTES", 5000)
    memory = private.PrivateStore(Store(archives=()), forgetful=True)
    view = Stored(memory)
    for name in range(20):
        memory.save_many(Toy(name).key(), {0: expected(name, 0)})
        assert Toy(name).key() in view.keys("toy")
        assert len(view.keys("toy")) <= 4


def test_in_the_browser_points_appear_after_a_move(visit, tmp_path):
    with Server(tmp_path, "--follow-seconds", "60") as server:
        visitor = visit("?d=12&seeds=2&follow=false", url=server.url).set("gamma", 1.23)
        assert "Trained" not in visitor.legend("risk_samples")
        visitor.set("follow", True)
        wait_for(lambda: 100 in visitor.series("risk_samples", "Trained")[0])
        assert not Store(server.cache, archives=()).keys("shallow")
        visitor.page.goto("about:blank")
