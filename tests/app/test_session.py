"""The page's logic, through the requests that a browser sends."""

import base64
import json
from urllib.parse import urlencode

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import phasescope as ps
from phasescope.simulation.store import Store
from phasescope_app.jobs import JobQueue
from phasescope_app.live.session import FAULT, Session
from phasescope_app.pages import PAGES
from phasescope_app.site import Site
from phasescope_app.sliders import sliders
from phasescope_app.stored import Stored

PAGE = PAGES["shallow"]
quick = settings(max_examples=40, suppress_health_check=[HealthCheck.too_slow])


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("store"))
    queue = JobQueue(store)
    yield Site(PAGES, Stored(store), queue)
    queue.shutdown()


def ask(session, kind, draft=False, **details):
    return json.loads(session.answer(json.dumps({"events": [{"kind": kind, **details}], "draft": draft})))


def opened(site, link="", page=PAGE):
    session = Session(site, page)
    assert ask(session, "link", text=link)["messages"] == []
    return session


def series(session, view):
    return {mark.name: mark for mark in PAGE.view(view).draw(session.scene).series}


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
    frame = ask(session, "link", text=urlencode(values), draft=True)
    assert frame["messages"] == []
    assert "nan" not in frame["html"]["summary"]
    for name, update in frame["plots"].items():
        assert any(update["layers"][layer]["name"] for layer in ("lines", "points")), frame["html"][
            f"{name}-legend"
        ]
    again = Session(site, PAGE).state
    assert again.follow(session.state.link()) == []
    assert again.values() == session.state.values()
    assert {name: again.values()[name] for name in values} == values


@pytest.mark.parametrize("page", PAGES.values(), ids=PAGES)
@settings(max_examples=300)
@given(data=st.data())
def test_a_bad_value_in_a_link_spares_the_others(site, page, data):
    state = Session(site, page).state
    name = data.draw(st.sampled_from(sorted(set(state.settings) - {"noise"})))
    text = data.draw(
        st.text() | st.sampled_from(["nan", "inf", "1e999", "1,000", "²", "<img src=x>", "d:1;|"])
    )
    messages = state.follow(urlencode({name: text, "noise": "0,25"}))
    assert state.noise == 0.25
    assert len(messages) <= 1
    if messages:
        assert state.values()[name] == state.settings[name].default


def test_long_and_misspelt_links_are_explained(site):
    state = Session(site, PAGE).state
    assert state.follow("gama=2&N-Eff=30") == ["the link's 'gama' is not a setting"]
    assert state.n_eff == 30
    assert "at most 8000 characters" in state.follow("d=" + "1" * 10_000)[0]


@pytest.mark.parametrize("name", ["n_eff", "weight_decay"])
def test_moving_the_point_neither_solves_nor_sends_the_diagram(site, monkeypatch, name):
    session = opened(site, "gamma=1.23")
    monkeypatch.setattr(ps, "phase_diagram", None)
    for draft in True, False:
        frame = ask(session, "slide", name=name, position=0.3 + 0.2 * draft, draft=draft)
        assert set(frame["plots"]["diagram"]["layers"]) == {"cursor_lines", "cursor_points"}


def test_the_diagram_is_coarse_during_a_drag_and_full_after_it(site, monkeypatch):
    session = opened(site)
    resolutions, solve = [], ps.phase_diagram

    def spy(problem, resolution):
        resolutions.append(resolution)
        return solve(problem, resolution=resolution)

    monkeypatch.setattr(ps, "phase_diagram", spy)
    assert "link" not in ask(session, "slide", name="gamma", position=0.77, draft=True)
    assert ask(session, "refresh")["link"] == "gamma=2.44"
    assert resolutions[0] < 64 <= 128 <= resolutions[1]


def test_sliders_land_on_stored_runs_and_keys_never_stick(site):
    for slider in sliders(PAGE, opened(site).scene).values():
        for stop in slider.stops:
            if slider.axis.clip(stop) == stop:
                assert slider.value(slider.position(stop) + 1e-4) == stop
        values = [slider.value(0)]
        while (moved := slider.step(values[-1], 1)) != values[-1]:
            values.append(moved)
        assert values == sorted(values)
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


def test_an_upload_stays_with_its_visitor(site):
    mine, theirs = opened(site), Session(site, PAGE)
    values = np.linspace(3, 0.1, 40)
    frame = ask(
        mine, "upload", name="spectrum", content=base64.b64encode(str(values.tolist()).encode()).decode()
    )
    curve = series(mine, "risk_samples")["Quadratic network"]
    expected = ps.solve(ps.Problem.from_spectrum("quadratic", values), n_eff=curve.x, weight_decay=0.1)
    np.testing.assert_allclose(curve.y, expected.risk)
    other = ask(theirs, "link", text=frame["link"])
    assert "does not carry files" in other["messages"][0]
    assert series(theirs, "ranks")["Target, learned"].y[0] == 10


@pytest.mark.parametrize("request_text", ["", "[]", '{"events": [{"kind": "init__"}], "draft": false}'])
def test_a_broken_request_gets_an_answer_without_a_traceback(site, request_text):
    session = opened(site)
    assert json.loads(session.answer(request_text)) == {"messages": [FAULT]}
    assert "axes" in ask(session, "refresh")["plots"]["diagram"]


def upload(session, values):
    content = base64.b64encode("\n".join(map(str, values)).encode()).decode()
    return ask(session, "upload", name="spectrum", content=content)


def test_a_pin_does_not_outlive_its_file(site):
    session = opened(site)
    ask(session, "press", name="pin")
    upload(session, np.linspace(3, 0.1, 40))
    link = ask(session, "press", name="pin")["link"]
    assert len(session.scene.pins) == 2
    other = Session(site, PAGE)
    assert (
        "does not carry files"
        in ask(other, "link", text=link.replace("own_spectrum=true", ""))["messages"][0]
    )
    assert "pinned curves are gone" in upload(session, np.ones(20))["messages"][0]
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
    html = ask(session, "link", text="network=diagonal&n_eff=100&weight_decay=0")["html"]
    assert "infinite" in html["summary"]
    assert "exponent" not in html["summary"]
    assert "infinite" in html["spectrum-legend"]
    assert PAGE.view("spectrum").draw(session.scene).x.high < 1e9
    assert "interpolation peak" in ask(session, "type", name="weight_decay", text="0.001")["html"]["summary"]


def test_a_marker_is_at_its_value_or_says_that_it_is_not(site):
    far = PAGE.view("risk_samples").draw(opened(site, "n_eff=1e18").scene)
    assert far.cursor[-1].y[0] == pytest.approx(0.5 * 101 / 4e18, rel=1e-3, abs=0)
    assert "beyond the edge" in PAGE.view("risk_decay").draw(opened(site, "weight_decay=0").scene).caption
