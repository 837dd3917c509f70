"""The page's logic, through the events that its widgets and its script send."""

import base64
import gc
import weakref
from dataclasses import replace
from urllib.parse import urlencode

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import phasescope as ps
from phasescope.settings import Refusal
from phasescope.simulation.store import Store
from phasescope_app.charts.live import LivePlot
from phasescope_app.dashboard import uploads
from phasescope_app.dashboard.frames import PLOT_FAULT
from phasescope_app.dashboard.session import FAULT, Session
from phasescope_app.dashboard.state import State
from phasescope_app.jobs import JobQueue, Limits
from phasescope_app.pages import PAGES
from phasescope_app.site import Site
from phasescope_app.stored import Stored

PAGE = PAGES["shallow"]
PLOTS = {}
quick = settings(max_examples=40, suppress_health_check=[HealthCheck.too_slow])


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("store"))
    queue = JobQueue(store, Limits(follow_seconds=0))
    yield Site(PAGES, Stored(store), queue)
    queue.shutdown()


def ask(session, kind, dragging=False, **details):
    return session.answer([{"kind": kind, **details}], dragging).frame


def said(session):
    return " ".join(session.messages.values())


def opened(site, link="", page=PAGE):
    session = Session(site, page)
    ask(session, "link", text=link)
    assert session.messages == {}
    return session


def series(session, view):
    return {mark.name: mark for mark in PAGE.view(view).chart(session.scene).series}


def log_uniform(low, high):
    return st.floats(np.log10(low), np.log10(high)).map(lambda exponent: min(max(10**exponent, low), high))


ANY_SETTINGS = st.fixed_dictionaries(
    {
        "network": st.sampled_from(["quadratic", "diagonal", "both"]),
        "d": log_uniform(10, 1e6).map(round),
        "gamma": st.floats(0.501, 5),
        "noise": st.just(0) | log_uniform(1e-6, 1e4),
        "n_eff": log_uniform(1e-2, 1e18),
        "weight_decay": st.just(0) | log_uniform(1e-12, 1e15),
        "colour": st.sampled_from(["phase", "risk", "exponent", "bayes"]),
        "sizes": st.sampled_from(["off", "d"]),
        "spectrum_view": st.sampled_from(["density", "ranks"]),
    }
    | dict.fromkeys(["unit_power", "optimal", "ridge", "pruned", "slope", "parts", "borders"], st.booleans())
)


@quick
@given(ANY_SETTINGS)
def test_any_settings_draw_every_plot_and_come_back_from_their_link(site, values):
    session = Session(site, PAGE)
    frame = ask(session, "link", text=urlencode(values), dragging=True)
    assert session.messages == {}
    assert "nan" not in frame.summary
    for name, chart in frame.charts.items():
        assert chart.series, chart.caption
        if name not in PLOTS:
            PLOTS[name] = LivePlot(chart)
        PLOTS[name].show(chart)  # whatever it showed before
        listed = [item.label.value for item in PLOTS[name].figure.above[0].items if item.visible]
        assert sorted(listed) == sorted(mark.name for mark in chart.legend)
    again = State(site, PAGE)
    assert again.follow(session.state.link()) == {}
    assert again.values == session.state.values
    assert {name: again.values[name] for name in values} == values


@pytest.mark.parametrize("page", PAGES.values(), ids=PAGES)
@settings(max_examples=300)
@given(data=st.data())
def test_a_bad_value_in_a_link_spares_the_others(site, page, data):
    state = State(site, page)
    name = data.draw(st.sampled_from(sorted(set(state.settings) - {"noise"})))
    text = data.draw(
        st.text() | st.sampled_from(["nan", "inf", "1e999", "1,000", "²", "<img src=x>", "d:1;|"])
    )
    messages = state.follow(urlencode({name: text, "noise": "0,25"}))
    assert state.values["noise"] == 0.25
    assert len(messages) <= 1
    if messages:
        assert state.values[name] == state.settings[name].default


def test_long_and_misspelt_links_are_explained(site):
    state = State(site, PAGE)
    messages = state.follow("gama=2&N-Eff=30&utm_source=x&gclid=1&ref=a")
    assert list(messages.values()) == ["the link's 'gama' is not a setting; did you mean gamma?"]
    assert state.values["n_eff"] == 30
    assert "at most 2,000,000 characters" in state.follow("d=" + "1" * 3_000_000)["link"]


@pytest.mark.parametrize("start", [{}, {"gamma": 1.5}, {"lesson": "phases", "step": 2}])
def test_a_link_leads_back_to_the_same_page_from_wherever_that_starts(site, start):
    state = State(site, PAGE, start)
    for change in (
        {"gamma": 1},
        {"lesson": "phases"},
        {"step": 2},
        {"noise": 2},
        {"step": 3},
        {"lesson": "none"},
    ):
        state.change(change)
        again = State(site, PAGE, start)
        assert again.follow(state.link()) == {}
        assert again.values == state.values


@pytest.mark.parametrize("name", ["n_eff", "weight_decay"])
def test_moving_the_point_neither_solves_nor_sends_the_diagram(site, monkeypatch, name):
    session = opened(site, "gamma=1.23")
    marks = ask(session, "refresh").charts["diagram"].marks
    monkeypatch.setattr(ps, "phase_diagram", None)
    for dragging in True, False:
        frame = ask(session, "slide", name=name, position=0.3 + 0.2 * dragging, dragging=dragging)
        assert frame.charts["diagram"].marks is marks


def test_the_diagram_is_coarse_during_a_drag_and_full_after_it(site, monkeypatch):
    session = opened(site)
    resolutions, solve = [], ps.phase_diagram

    def spy(problem, resolution, *more, **ranges):
        resolutions.append(resolution)
        return solve(problem, resolution, *more, **ranges)

    monkeypatch.setattr(ps, "phase_diagram", spy)
    assert ask(session, "slide", name="gamma", position=0.77, dragging=True).link is None
    assert ask(session, "refresh").link == "gamma=2.44"
    assert resolutions[0] < 64 <= 128 <= resolutions[1]


def test_sliders_land_on_stored_runs_and_keys_never_stick(site):
    for slider in PAGE.sliders(opened(site).scene).values():
        for stop in slider.stops:
            if slider.axis.clip(stop) == stop:
                assert slider.value(slider.position(stop) + 1e-4) == stop
        values = [slider.value(0)]
        while (moved := slider.step(values[-1], 1)) != values[-1]:
            values.append(moved)
        assert values == sorted(values, key=slider.position)
        assert slider.position(values[-1]) > 0.98


def test_the_first_screen_has_trained_networks_and_other_settings_have_none(site):
    for view in "risk_samples", "risk_decay", "spectrum", "ranks":
        assert "Trained" in series(opened(site), view)
        for link in "gamma=1.0001", "d=101", "noise=0.51", "unit_power=true", "simulations=false":
            assert "Trained" not in series(opened(site, link), view)
    assert "Trained" not in series(opened(site, "weight_decay=0.11"), "risk_samples")
    assert "Trained" not in series(opened(site, "n_eff=101"), "spectrum")


def test_the_nearest_simulation_has_an_overlay(site):
    session = opened(site, "gamma=1.07&d=120&n_eff=90&weight_decay=0.13")
    ask(session, "press", name="nearest")
    assert session.state.link() == ""


def test_rescaling_by_d_collapses_phase_vi(site):
    link = "weight_decay=0.001&network=diagonal&sizes="
    for sizes, ratio in ("raw", 8), ("d", 1):
        curves = series(opened(site, link + sizes), "risk_samples")
        small, large = (
            np.interp(1e5, curves[name].x, curves[name].y) for name in ("Diagonal network", "d = 800")
        )
        assert large / small == pytest.approx(ratio, rel=0.02)


def test_a_pin_keeps_its_curve(site):
    session = opened(site, "gamma=2")
    before = series(session, "risk_decay")["Quadratic network"]
    ask(session, "press", name="pin")
    ask(session, "type", name="noise", text="2")
    shared = opened(site, session.state.link())
    pinned = series(shared, "risk_decay")["Pinned: Δ = 0.5"]
    np.testing.assert_allclose(pinned.y, before.y)


def upload(session, values, chunk=100):
    content = "\n".join(map(str, values)).encode()
    for offset in range(0, len(content), chunk):
        piece = base64.b64encode(content[offset : offset + chunk]).decode()
        if not session.receive("spectrum", "mine.txt", len(content), offset, piece):
            break
    uploads.READING.submit(int).result()
    return ask(session, "refresh")


def test_an_upload_stays_with_its_visitor(site):
    mine, theirs = opened(site), Session(site, PAGE)
    frame = upload(mine, values := np.linspace(3, 0.1, 40))
    curve = series(mine, "risk_samples")["Quadratic network"]
    expected = ps.solve(ps.Problem.from_spectrum("quadratic", values), n_eff=curve.x, weight_decay=0.1)
    np.testing.assert_allclose(curve.y, expected.risk)
    ask(theirs, "link", text=frame.link)
    assert "does not carry files" in said(theirs)
    assert series(theirs, "ranks")["Target, learned"].y[0] == 10


def test_uploads_are_bounded_in_total_and_freed_when_replaced_or_closed(site, monkeypatch):
    monkeypatch.setattr(uploads, "_held", set())
    monkeypatch.setattr(uploads, "MAX_TOTAL", 100)
    first, second = opened(site), opened(site)
    for value in range(1, 6):  # 39 bytes each, and two are held while one replaces the other
        old = first.scene.files and weakref.ref(first.scene.files["spectrum"])
        upload(first, [value] * 20)
        gc.collect()
        assert not (old and old())
    assert first.messages == {}
    upload(second, [1] * 40)
    assert "no room for 'mine.txt'" in said(second)
    first.close()
    assert upload(second, [1] * 40).values["own_spectrum"]
    assert second.messages == {}
    assert not second.receive("spectrum", "huge.npy", 10**9, 0, "")
    assert "larger than the limit of 50 MB" in said(second)


@pytest.mark.parametrize("event", [{}, {"kind": "init__"}, {"kind": "slide", "name": "d", "position": "x"}])
def test_a_broken_event_gets_an_answer_without_a_traceback(site, event, caplog):
    session = opened(site)
    assert session.answer([event]).frame.link == ""
    assert said(session) == FAULT
    assert "Traceback" in caplog.text


def test_only_a_refusal_is_shown_and_any_other_error_is_logged(site, caplog):
    def raising(error):
        def draw(scene):
            if scene.gamma == 2:
                raise error
            return PAGE.summary(scene)

        return draw

    def page_with(**changes):
        page = replace(PAGE, **changes)
        return Session(Site({**PAGES, "shallow": page}, site.stored, site.queue), page)

    for error, caption in (Refusal("Too steep."), "Too steep."), (ValueError("a private detail"), PLOT_FAULT):
        session = page_with(views=(replace(PAGE.views[0], draw=raising(error)), *PAGE.views[1:]))
        assert ask(session, "type", name="gamma", text="2").charts["diagram"].caption == caption
        assert ("a private detail" in caplog.text) == (caption == PLOT_FAULT)
    session = page_with(summary=raising(ValueError("a private detail")))
    assert ask(session, "type", name="gamma", text="2").values["gamma"] == 1
    assert said(session) == FAULT


def test_a_pin_does_not_outlive_its_file(site):
    session = opened(site)
    ask(session, "press", name="pin")
    upload(session, np.linspace(3, 0.1, 40))
    link = ask(session, "press", name="pin").link
    assert len(session.scene.pins) == 2
    other = Session(site, PAGE)
    ask(other, "link", text=link.replace("own_spectrum=true", ""))
    assert "does not carry files" in said(other)
    upload(session, np.ones(20))
    assert "pinned from those are gone" in said(session)
    for each in session, other:
        assert [dict(pin)["own_spectrum"] for pin in each.scene.pins] == [False]


def test_the_noise_on_a_sparse_targets_zeros_is_in_view(site):
    session = opened(site)
    upload(session, [3] + [0] * 19)
    assert "Bulk (overfitting)" in series(session, "spectrum")


def test_nothing_is_coloured_as_learned_where_nothing_is(site):
    drawn = series(opened(site, "n_eff=0.3&weight_decay=0.01"), "spectrum")
    assert "Bulk (overfitting)" in drawn
    assert not {"Learned (approximation)", "Target, learned"} & set(drawn)


def test_the_top_of_the_peak_is_put_in_words(site):
    session = Session(site, PAGE)
    frame = ask(session, "link", text="network=diagonal&n_eff=100&weight_decay=0")
    assert "infinite" in frame.summary
    assert "exponent" not in frame.summary
    assert "infinite" in frame.charts["spectrum"].caption
    assert frame.charts["spectrum"].x.high < 1e9
    assert "interpolation peak" in ask(session, "type", name="weight_decay", text="0.001").summary


def test_a_marker_is_at_its_value_or_says_that_it_is_not(site):
    far = PAGE.view("risk_samples").chart(opened(site, "n_eff=1e18").scene)
    assert far.cursor[-1].y[0] == pytest.approx(0.5 * 101 / 4e18, rel=1e-3, abs=0)
    assert "beyond the edge" in PAGE.view("risk_decay").chart(opened(site, "weight_decay=0").scene).caption


def test_a_crowded_server_leaves_the_diagram_until_the_drag_ends(site):
    session = opened(site)
    before = ask(session, "refresh").charts
    slide = {"kind": "slide", "name": "gamma", "position": 0.7}
    draft = session.answer([slide], dragging=True, crowded=True).frame
    assert draft.stale == {"diagram"}
    assert draft.charts["diagram"] is before["diagram"]
    assert draft.charts["risk_samples"].marks != before["risk_samples"].marks
    final = session.answer([{"kind": "refresh"}], crowded=True).frame
    assert not final.stale
    assert final.charts["diagram"].marks != before["diagram"].marks
