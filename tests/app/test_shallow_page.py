"""The front page in Chromium: every control is moved, and what is plotted is checked against the library."""

import numpy as np
import pytest

import phasescope as ps
from wire import wait_until

DEFAULT = ps.Problem("quadratic", d=100, gamma=1, noise=0.5)
PLOTS = ("diagram", "risk_samples", "risk_decay", "spectrum")


def problem_of(values):
    numbers = (int(values["d"]), float(values["gamma"]), float(values["noise"]))
    return ps.Problem(values["network"], *numbers, unit_power=values["unit_power"] == "true")


def assert_drawn(visitor, view, name, expected):
    """Frames are sent in single precision, and the flanks of the peak magnify that in x a thousandfold."""
    x, y = visitor.series(view, name)
    assert len(x) >= 200
    np.testing.assert_allclose(y, expected(x), rtol=2e-4)


def assert_follows_the_controls(visitor):
    values = visitor.values
    problem, n_eff, decay = problem_of(values), float(values["n_eff"]), float(values["weight_decay"])
    name = f"{problem.network.capitalize()} network"
    assert_drawn(visitor, "risk_samples", name, lambda x: ps.solve(problem, n_eff=x, weight_decay=decay).risk)
    assert_drawn(visitor, "risk_decay", name, lambda x: ps.solve(problem, n_eff=n_eff, weight_decay=x).risk)
    point = ps.solve(problem, n_eff=n_eff, weight_decay=decay)
    assert visitor.text(".summary .badge") == f"Phase {point.phase}"
    cutoff = visitor.series("spectrum", "Cutoff on the target")[0]
    assert cutoff == pytest.approx([point.cutoff] * 2, rel=1e-6) or (
        "cutoff" in visitor.text(".plot-spectrum .caption")
    )


def test_the_first_screen_fits_and_shows_everything(visit):
    visitor = visit()
    assert_follows_the_controls(visitor)
    for name in PLOTS:
        box = visitor.frame(name)
        assert box["height"] > 200
        assert box["y"] + box["height"] < 768
    assert not visitor.scrolls()
    labels = "return figure.renderers.flatMap(each => each.data_source.get_column('text') ?? [])"
    assert set(visitor.figure("diagram", labels)) - {""} == set(ps.PHASES)
    x, y = visitor.series("risk_samples", "Trained")
    np.testing.assert_allclose(y[x == 100], ps.solve(DEFAULT, n_eff=100, weight_decay=0.1).risk, rtol=0.05)


def test_ticks_are_labelled_with_their_values(visit):
    visitor = visit("?weight_decay=0.01").set("n_eff", 3e9)
    read = """return [figure.below[0], figure.left[0]].map(
        axis => axis.ticker.ticks.map(at => [at, axis.major_label_overrides.get(at)]))"""
    across, up = map(dict, visitor.figure("risk_samples", read))
    assert (across[1e10], across[100], up[0.01]) == ("10¹⁰", "100", "0.01")


def test_a_drag_leaves_no_trail(visit):
    dragged = visit().drag("weight_decay", 0.9)
    fresh = visit(f"?weight_decay={dragged.values['weight_decay']}")
    pixels = "return Bokeh.index.find_one(figure).canvas_view.primary.canvas.toDataURL()"
    assert dragged.figure("risk_samples", pixels) == fresh.figure("risk_samples", pixels)


def test_every_slider_redraws_during_the_drag_and_writes_the_link_on_release(visit):
    visitor = visit()
    entries = visitor.page.evaluate("history.length")
    for name, position in ("n_eff", 0.55), ("weight_decay", 0.3), ("gamma", 0.4), ("noise", 0.6), ("d", 0.5):
        before = visitor.values[name]
        visitor.drag(name, position, release=False)
        assert visitor.values[name] != before
        assert_follows_the_controls(visitor)
        visitor.page.mouse.up()
        assert visitor.settle().link[name] == visitor.values[name]
        assert float(visitor.control(name).locator("[type=range]").input_value()) == pytest.approx(
            position, abs=0.02
        )
    assert visitor.page.evaluate("history.length") == entries
    assert visitor.drag("noise", 0).values["noise"] == "0"
    values = visitor.values
    visitor.page.reload()
    assert visitor.settle().values == values


def test_typed_values_and_the_network(visit):
    visitor = visit()
    typed = {"network": "diagonal", "d": 250, "gamma": "1,5", "noise": 2, "n_eff": "3e12", "weight_decay": 7}
    for name, value in (typed | {"unit_power": True}).items():
        assert_follows_the_controls(visitor.set(name, value))
    assert problem_of(visitor.values) == ps.Problem("diagonal", 250, 1.5, 2, unit_power=True)
    visitor.set("network", "both")
    for network in "quadratic", "diagonal":
        problem = ps.Problem(network, 250, 1.5, 2, unit_power=True)
        name = f"{network.capitalize()} network"
        assert_drawn(
            visitor, "risk_samples", name, lambda x, p=problem: ps.solve(p, n_eff=x, weight_decay=7).risk
        )


def test_bad_values_are_explained_as_text_and_the_others_stay(visit):
    visitor = visit("?gamma=²&n_eff=30&d=<img src=x onerror=alert(1)>&network=diagonal")
    assert "gamma must be a number above 0.5 and at most 5; got '²'" in visitor.message
    assert "<img src=x" in visitor.message
    assert visitor.link == {"network": "diagonal", "n_eff": "30"}
    assert "noise must be" in visitor.set("noise", "-1").message
    assert visitor.values["noise"] == "0.5"
    assert "noise must be" not in visitor.set("noise", "1").message


def test_the_switches_add_the_librarys_curves(visit):
    visitor = visit("?weight_decay=0.01")
    at = {"weight_decay": 0.01}
    curves = {
        "Bayes": lambda x: ps.bayes_risk(DEFAULT, n_eff=x),
        "Optimal λ": lambda x: ps.optimal(DEFAULT, n_eff=x).risk,
        "Ridge": lambda x: ps.ridge_risk(DEFAULT, n_eff=x, **at),
        "Pruned": lambda x: ps.pruned_risk(DEFAULT, n_eff=x, **at),
        "Approximation": lambda x: ps.decompose(DEFAULT, n_eff=x, **at).approximation,
    }
    for switch, (name, expected) in zip(
        ("bayes", "optimal", "ridge", "pruned", "parts"), curves.items(), strict=True
    ):
        assert visitor.set(switch, False).series("risk_samples", name).size == 0
        assert_drawn(visitor.set(switch, True), "risk_samples", name, expected)
    x, y = np.log(visitor.set("slope", True).series("risk_samples", "Predicted slope −1"))
    assert np.nanmedian(np.diff(y) / np.diff(x)) == pytest.approx(-1, rel=1e-4)
    larger = ps.Problem("quadratic", d=400)
    visitor.set("sizes", "raw")
    assert_drawn(visitor, "risk_samples", "d = 400", lambda x: ps.solve(larger, n_eff=x, **at).risk)


def test_the_diagram_is_clicked_dragged_hovered_and_recoloured(visit):
    visitor = visit("?simulations=false")
    mouse = visitor.page.mouse
    mouse.move(*visitor.pixel("diagram", 3e3, 1e3))
    visitor.settle()
    phase = ps.solve(DEFAULT, n_eff=3e3, weight_decay=1e3).phase
    assert f"phase {phase}\n" in visitor.page.locator(".bk-Tooltip").get_by_text("n_eff").text_content()
    mouse.down()
    mouse.move(*visitor.pixel("diagram", 5, 0.05), steps=8)
    mouse.up()
    values = visitor.settle().values
    assert [float(values["n_eff"]), float(values["weight_decay"])] == pytest.approx([5, 0.05], rel=0.15)
    assert_follows_the_controls(visitor)
    assert "Real quadratic networks leave the theory" in visitor.text(".plot-risk_samples .caption")
    x, best = visitor.series("diagram", "Best λ")
    assert np.interp(100, x, best) == pytest.approx(ps.optimal(DEFAULT, n_eff=100).weight_decay, rel=0.02)
    assert visitor.set("optimal_line", False).series("diagram", "Best λ").size == 0
    assert visitor.set("borders", True).series("diagram", "Paper's borders").size > 0
    pictures = set()
    for colouring in "risk", "exponent", "bayes", "phase":
        pictures.add(visitor.set("colour", colouring).page.locator(".plot-diagram .figure").screenshot())
    assert len(pictures) == 4


def test_both_views_of_the_spectrum(visit):
    visitor = visit("?n_eff=1000&weight_decay=3")
    learned = ps.spectrum(DEFAULT, n_eff=1000, weight_decay=3)
    np.testing.assert_allclose(
        np.sort(visitor.series("spectrum", "Outliers")[0]), np.sort(learned.outliers), 1e-6
    )
    ranks, values = visitor.set("spectrum_view", "ranks").series("ranks", "Learned (approximation)")
    np.testing.assert_allclose(values, learned.ranked(ranks.astype(int)), rtol=1e-6)
    assert visitor.plots() == [*PLOTS[:3], "ranks"]


def estimate(visitor, name):
    return visitor.control(name).locator("button").evaluate("e => getComputedStyle(e, '::after').content")


def test_simulating_from_the_page(visit):
    visitor = visit("?network=diagonal&d=40&gamma=1.1&n_eff=30")
    assert visitor.series("risk_samples", "Trained").size == 0
    assert "about" in estimate(visitor, "simulate_point")
    visitor.set("seeds", 5).press("simulate_point").page.wait_for_selector(".job >> text=Finished 5 of 5")
    run = ps.simulate(ps.Problem("diagonal", 40, 1.1), n_eff=30, weight_decay=0.1, seeds=5)
    np.testing.assert_allclose(
        visitor.settle().series("risk_samples", "Trained").ravel(), [30, run.risk], 1e-6
    )
    visitor.press("simulate_curve").page.wait_for_selector(".job:has-text('curve') >> text=Finished")
    assert estimate(visitor, "simulate_curve") == '"done"'
    assert visitor.settle().series("risk_samples", "Trained").shape[1] > 8


def test_a_job_leaves_the_sliders_live_and_is_cancelled_or_refused(visit):
    visitor = visit("?gamma=1.1&seeds=100").press("simulate_point")
    assert_follows_the_controls(visitor.drag("weight_decay", 0.7))
    visitor.click(".job button").page.wait_for_selector(".job >> text=Cancelled")
    visitor.set("d", 3000).set("n_eff", 1e5).press("simulate_point")
    assert "phasescope simulate --network quadratic --d 3000 --gamma 1.1" in visitor.message


def test_own_spectrum_and_points(visit, tmp_path):
    values = 4 * np.arange(1, 61) ** -1.5
    (tmp_path / "s.csv").write_text(
        "rank;value\r\n" + "".join(f"{i};{v}\r\n".replace(".", ",") for i, v in enumerate(values))
    )
    (tmp_path / "bad.txt").write_text("1\n2\n-3\n" * 5)
    (tmp_path / "points.csv").write_text("n,risk\n600,1\n6000,0.1\n60000,0.01\n")
    visitor = visit().upload("spectrum", tmp_path / "s.csv")
    problem = ps.Problem.from_spectrum("quadratic", values)
    assert (
        "γ = 1.5" in visitor.page.locator(".inside:has(.upload)").get_by_text("γ = 1.5").first.text_content()
    )
    assert "negative" in visitor.upload("spectrum", tmp_path / "bad.txt").message
    assert_drawn(
        visitor,
        "risk_samples",
        "Quadratic network",
        lambda x: ps.solve(problem, n_eff=x, weight_decay=0.1).risk,
    )
    visitor.upload("points", tmp_path / "points.csv")
    np.testing.assert_allclose(
        visitor.series("risk_samples", "My points"), [[10, 100, 1000], [1, 0.1, 0.01]], 1e-6
    )
    assert "Fitted slope −1" in str(visitor.legend("risk_samples"))
    assert_follows_the_controls(visitor.set("own_spectrum", False))


def test_downloads_code_equations_and_theme(visit):
    visitor = visit("?gamma=2", permissions=["clipboard-read", "clipboard-write"])
    assert visitor.download("diagram", "pdf").startswith(b"%PDF")
    assert b"Quadratic network" in visitor.download("risk_samples", "csv")
    visitor.choose(".plot-spectrum .export", "Copy as command")
    assert "--gamma 2" in visitor.page.locator(".code pre").text_content()
    assert visitor.page.evaluate("navigator.clipboard.readText()") == visitor.text(".code pre")
    visitor.page.keyboard.press("Escape")
    visitor.page.click(".equations button")
    visitor.page.wait_for_selector("text=State evolution")
    visitor.page.keyboard.press("Escape")
    visitor.page.wait_for_selector(".sheet", state="hidden")
    assert visitor.click(".for-theme button").link == {"gamma": "2", "theme": "dark"}
    colours = "e => [getComputedStyle(e).backgroundColor, getComputedStyle(e).color]"
    assert visitor.page.locator(".phasescope").evaluate(colours)[0] == "rgb(24, 27, 33)"
    for words in ".summary p", ".title h2", ".number label", ".flag .bk-label", ".choice select":
        assert visitor.page.locator(words).first.evaluate(colours)[1] == "rgb(236, 238, 242)"


def test_presenting(visit):
    visitor = visit("?present=true&plots=ranks&controls=gamma,ridge&sweep=gamma")
    page = visitor.page
    assert visitor.plots() == ["ranks"]
    assert page.locator(".number:visible, .flag:visible").count() == 2
    assert page.is_visible(".stage .for-gamma")
    assert page.is_visible(".stage .for-ridge")
    stepped = float(visitor.key("ArrowRight").link["gamma"])
    assert 1 < stepped < 1.1
    page.keyboard.press("Space")
    wait_until(lambda: float(visitor.values["gamma"]) > stepped + 0.1)
    page.keyboard.press("Space")
    assert visitor.settle().link["gamma"] == visitor.values["gamma"]
    page.click(".choose button")
    assert visitor.click(".for-plots >> text=Phase diagram").link["plots"] == "ranks,diagram"
    page.keyboard.press("Escape")
    page.wait_for_selector(".sheet", state="hidden")
    assert visitor.plots() == ["ranks", "diagram"]
    assert visitor.key("Escape").plots() == list(PLOTS)


def test_a_lesson_sets_the_controls_step_by_step(visit):
    visitor = visit("deep?theme=dark")
    with visitor.answered():
        visitor.page.click(".lessons button")
        visitor.page.locator(".lessons .bk-item").first.click()
    seen = [visitor.text(".body:visible .summary .badge")]
    while "Try it" not in visitor.text(".step"):
        seen.append(visitor.click(".next button").text(".body:visible .summary .badge"))
    assert set(seen) == {f"Phase {phase}" for phase in ps.PHASES}
    values = visitor.set("n_eff", 100).values
    assert values["theme"] == "dark"
    visitor.page.reload()
    assert visitor.settle().values == values


def test_the_plots_do_not_bob_during_a_drag(visit):
    visitor = visit("?present=true&plots=spectrum,diagram", size=(900, 700))
    before = visitor.frame("spectrum")["y"]
    visitor.drag("n_eff", 0.9, release=False)
    assert "Bulk" not in str(visitor.legend("spectrum"))
    assert visitor.frame("spectrum")["y"] >= before
    visitor.page.mouse.up()


def test_turning_a_step_stops_the_sweep(visit):
    visitor = visit("?present=true&lesson=phases")
    visitor.page.keyboard.press("Space")
    wait_until(lambda: visitor.values["n_eff"] != "0.3")
    assert visitor.key("PageDown").values["n_eff"] == "10"
