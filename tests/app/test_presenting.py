"""What a presentation shows, and a lecture given with a remote control."""

import pytest

from phasescope.simulation.store import Store
from phasescope_app.dashboard.session import Session
from phasescope_app.jobs import JobQueue, Limits
from phasescope_app.pages import PAGES
from phasescope_app.site import Site
from phasescope_app.stored import Stored

FOCUSED = """() => {
    let element = document.activeElement
    while (element.shadowRoot?.activeElement) element = element.shadowRoot.activeElement
    return element.tagName == "BUTTON" && element.textContent
}"""


@pytest.fixture
def lecture():
    """Opens a link, and gives a function that types values or turns the step and returns the frame."""
    queue = JobQueue(Store(), Limits(follow_seconds=0))
    site = Site(PAGES, Stored(Store()), queue)

    def open_link(link):
        session = Session(site, PAGES["shallow"])
        session.answer([{"kind": "link", "text": link}])

        def do(turn=0, tick=(), **typed):
            events = [{"kind": "type", "name": name, "text": str(value)} for name, value in typed.items()]
            events += [{"kind": "toggle", "name": name, "option": option} for name, option in tick]
            return session.answer(
                [*events, {"kind": "turn", "direction": turn} if turn else {"kind": "refresh"}]
            ).frame

        do.session = session
        return do

    yield open_link
    queue.shutdown()


@pytest.mark.parametrize(
    ("link", "plots", "sweep"),
    [
        ("page=deep", "learning_curves error_decay", "alpha"),
        ("page=deep&decay_axis=linear", "learning_curves error_decay_linear", "alpha"),
        ("page=deep&enlarged=bayes_gap", "bayes_gap", "alpha"),
        (
            "page=deep&tab=equivalence&covariance_view=eigenvalues",
            "layer_variance covariance_eigenvalues",
            "depth",
        ),
        ("tab=training&d=20", "risk_time values_time", "moment"),
    ],
)
def test_present_shows_what_was_on_screen(lecture, link, plots, sweep):
    frame = lecture(link)(present=True)
    assert list(frame.charts) == plots.split()
    assert frame.values["sweep"] == sweep
    assert sweep in frame.values["controls"]
    assert not frame.unused & set(frame.values["controls"])
    assert list(lecture(f"{link}&{frame.link}")().charts) == plots.split()


def test_chosen_plots_follow_the_task_and_the_tab(lecture):
    do = lecture("page=deep&present=true&plots=learning_curves,feature_map")
    assert list(do(task="classification").charts) == ["learning_curves", "best_decay"]
    chart = do(tick=[("plots", "feature_map")]).charts["feature_map"]
    assert chart.empty
    assert "regression" in chart.note
    do(present=False, tab="quadratic")
    assert list(do(present=True).charts) == ["quadratic_samples"]


def test_a_turn_keeps_the_lecturers_choices(lecture):
    do = lecture("present=true&lesson=double-descent&step=2")
    do(sweep="noise", tick=[("controls", "gamma"), ("plots", "risk_decay")])
    for _ in range(2):
        frame = do(turn=1)
        assert (frame.values["sweep"], frame.values["plots"]) == ("noise", ("spectrum", "risk_decay"))
        assert "gamma" in frame.values["controls"]
    assert frame.values["weight_decay"] == 0.3
    assert lecture(frame.link)().values == frame.values
    frame = do(turn=1)  # this step names other plots
    assert (frame.values["sweep"], frame.values["plots"]) == ("noise", ("risk_samples", "diagram"))
    assert do(lesson="phases").values["sweep"] == "n_eff"


def test_play_moves_only_what_the_plots_use(lecture):
    do = lecture("page=deep&present=true&lesson=linear-models&step=2")
    assert do().values["sweep"] == "depth"
    assert do(sweep="alpha").values["sweep"] == "depth"
    assert "do not depend on" in do.session.messages["sweep"]
    assert do(turn=1).values["sweep"] == "alpha"
    alpha = do(step=5).values["alpha"]  # its plot uses no slider
    assert (
        do.session.answer([{"kind": "slide", "name": "alpha", "position": 0.1}]).frame.values["alpha"]
        == alpha
    )


@pytest.mark.parametrize("page", PAGES)
def test_the_weight_decay_slider_reaches_zero(lecture, page):
    session = lecture(f"page={page}").session
    frame = session.answer([{"kind": "slide", "name": "weight_decay", "position": 0}]).frame
    assert frame.values["weight_decay"] == 0
    assert frame.sliders["weight_decay"].step(0.0, 1) > 0


def test_a_lecture_on_a_small_projector(visit):
    visitor = visit("deep", size=(1024, 768))
    page, faults = visitor.page, []

    def check(name, good):
        if not good:
            faults.append(name)

    def fits():
        wide = "all => all.every(each => each.scrollWidth <= each.clientWidth + 1)"
        return page.locator("html, .page, .main:visible, .header").evaluate_all(wide)

    check("the page fits", fits())
    decay = visitor.control("weight_decay")
    check("optimal is said once", decay.locator("#field").input_value() == "")

    for menu in ".lessons", ".plot-learning_curves .export":
        page.locator(f"{menu} button").click()
        page.locator(f"{menu} .bk-Menu").wait_for()
        page.keyboard.press("Escape")
        check(f"Escape closes {menu}", not page.locator(".bk-Menu:visible").count())

    field = visitor.control("alpha").locator("#field")
    field.click()
    field.fill("")
    page.keyboard.insert_text(f"1.{'0' * 45}e-1")
    visitor.key("Enter")
    check("a long value is read whole", visitor.values["alpha"] == "0.1")
    check("a long value ends in dots", field.evaluate("e => getComputedStyle(e).textOverflow") == "ellipsis")

    for name, label in ("theme", "Light"), ("present", "Exit"):
        page.locator(f".for-{name} button").focus()
        visitor.key("Enter")
        check(f"{label} keeps the focus", page.evaluate(FOCUSED) == label)
    visitor.choose(".lessons", "When a linear model")
    page.wait_for_function("phasescope.model.status.lesson != 'none'")
    visitor.settle()
    check("the presentation fits", fits())

    def remote_works():
        sweep = page.evaluate("phasescope.model.status.sweep")
        page.keyboard.press("Space")
        page.wait_for_function("phasescope.gate.held")
        page.keyboard.press("Space")
        page.wait_for_function("!phasescope.gate.held")
        assert visitor.settle().key("PageDown").link["step"] == "2"
        assert "step" not in visitor.key("ArrowLeft").link
        assert page.evaluate("phasescope.model.status.sweep") == sweep

    play = page.locator(".for-sweep select")
    play.click()
    with visitor.answered():
        page.keyboard.press("End")
        page.keyboard.press("Home")
        page.keyboard.press("ArrowDown")
        page.keyboard.press("Enter")
    assert visitor.link["sweep"] == "weight_decay"
    remote_works()
    visitor.set("alpha", 3)
    remote_works()
    page.click(".choose button")
    visitor.click(".for-controls input >> nth=4")
    remote_works()
    assert not faults, faults
