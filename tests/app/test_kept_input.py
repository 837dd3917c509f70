"""Nothing that a visitor does is lost, in Chromium: not to a swipe, a small window, a tab or a reload."""

import numpy as np
import pytest

import phasescope as ps
from wire import request, wait_until

ALL_ON = "?network=both&optimal=true&ridge=true&pruned=true&slope=true&parts=true&sizes=raw&borders=true"
PHONE = {"has_touch": True, "is_mobile": True}


def swipe(visitor, x, y, down):
    touch = visitor.context.new_cdp_session(visitor.page)
    for step in range(13):
        point = {"x": x + step / 3, "y": y + down * step / 12}
        touch.send(
            "Input.dispatchTouchEvent",
            {"type": "touchMove" if step else "touchStart", "touchPoints": [point]},
        )
        visitor.page.wait_for_timeout(16)
    visitor.page.wait_for_timeout(150)  # so that the page does not fly on
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    visitor.settle()


def test_on_a_phone_a_swipe_scrolls_and_only_a_tap_moves_the_point(visit):
    visitor = visit("?n_eff=25&weight_decay=0.003", size=(390, 800), **PHONE)
    assert visitor.page.locator(".page").evaluate("e => e.scrollWidth") == 390
    top = visitor.frame("diagram")["y"]
    swipe(visitor, *visitor.pixel("diagram", 70, 0.05), -90)
    assert visitor.frame("diagram")["y"] < top - 40
    slider = visitor.control("gamma").locator("[type=range]").bounding_box()
    swipe(visitor, slider["x"] + 0.8 * slider["width"], slider["y"] + 8, 120)
    assert visitor.link == {"n_eff": "25", "weight_decay": "0.003"}
    slider = visitor.control("gamma").locator("[type=range]").bounding_box()
    with visitor.answered():
        visitor.page.touchscreen.tap(slider["x"] + 0.8 * slider["width"], slider["y"] + 8)
    assert float(visitor.link["gamma"]) > 2
    with visitor.answered():
        visitor.page.touchscreen.tap(*visitor.pixel("diagram", 1e4, 10))
    assert float(visitor.values["n_eff"]) == pytest.approx(1e4, rel=0.3)
    visitor.page.locator(".plot-spectrum").scroll_into_view_if_needed()
    assert 0 <= visitor.control("n_eff").bounding_box()["y"] < 100


def test_a_phone_held_sideways_shows_a_whole_plot_beside_the_sliders(visit):
    visitor = visit(size=(844, 390), **PHONE)
    for box in visitor.frame("diagram"), visitor.control("weight_decay").bounding_box():
        assert 0 < box["y"] < box["y"] + box["height"] < 390
    assert visitor.frame("diagram")["height"] >= 150


def test_no_window_squeezes_a_plot_or_cuts_off_a_menu(visit):
    visitor = visit(ALL_ON, size=(900, 700))
    for width, height in (900, 700), (1280, 720), (1120, 600), (390, 800):
        visitor.page.set_viewport_size({"width": width, "height": height})
        visitor.page.wait_for_timeout(500)
        for view in visitor.settle().plots():
            assert visitor.frame(view)["height"] >= 150, (view, width)
        for menu in ".plot-diagram .export", ".plot-spectrum .export", ".lessons":
            visitor.page.click(f"{menu} button")
            box = visitor.page.locator(f"{menu} .bk-Menu").bounding_box()
            assert 0 <= box["x"] < box["x"] + box["width"] <= width, (menu, width)
            visitor.page.locator(f"{menu} .bk-item").last.click(trial=True)
            visitor.page.keyboard.press("Escape")
            assert not visitor.page.locator(".bk-Menu:visible").count()


def test_each_page_keeps_its_settings_pins_and_files(visit, tmp_path):
    np.savetxt(tmp_path / "mine.txt", np.linspace(3, 0.1, 20))
    visitor = visit("?noise=2").upload("spectrum", tmp_path / "mine.txt").press("pin").set("noise", 1)
    link, legend = visitor.link, visitor.legend("risk_samples")
    assert visitor.click(".tab-shallow button").link == link
    visitor.click(".tab-deep button").set("depth", 3)
    assert visitor.page.url == f"{visitor.url}deep?depth=3"
    assert visitor.page.title().startswith("Deep")
    assert visitor.click(".tab-shallow button").link == link
    assert visitor.legend("risk_samples") == legend
    assert visitor.click(".tab-deep button").link == {"depth": "3"}


def test_a_message_stays_until_it_is_corrected_or_dismissed(visit):
    visitor = visit("?utm_source=course&fbclid=1")
    assert visitor.message == ""
    visitor.control("gamma").locator("#field").fill("7")
    assert "gamma must be" in visitor.set("ridge", True).drag("n_eff", 0.7).message
    assert "noise must be" in visitor.set("noise", "x").message
    assert "gamma" not in visitor.set("gamma", 2).message
    assert visitor.click(".dismiss button").message == ""


def test_a_click_stays_in_the_phase_that_the_hover_names(visit):
    visitor = visit("?network=diagonal&diagram_window=10,1000,1e-4,1")
    with visitor.answered():
        visitor.page.mouse.click(*visitor.pixel("diagram", 97, 0.002))
    assert visitor.text(".summary .badge") == "Phase V"


def test_jobs_are_cancelled_one_by_one_started_once_and_outlive_a_reload(visit):
    visitor = visit("?gamma=1.15&d=40&seeds=500")
    with visitor.answered():
        visitor.control("simulate_point").locator("button").dblclick()
    rows = visitor.set("gamma", 1.16).page.locator(".job")
    assert (rows.count(), visitor.message) == (1, "")
    visitor.press("simulate_point").page.reload()
    visitor.settle()
    assert visitor.page.locator(".job .cancel:visible").count() == 2
    visitor.click(".job .cancel button").page.wait_for_selector(".job >> text=Cancelled")
    assert visitor.page.locator(".job .cancel:visible").count() == 1
    visitor.click(".job .cancel button")


def test_exports_asked_for_together_all_arrive(visit):
    visitor, names = visit(), []
    visitor.page.on("download", lambda download: names.append(download.suggested_filename))
    visitor.page.evaluate(
        """() => {
            const views = [...Bokeh.index.all_views()]
            const menus = views.filter(view => view.model.css_classes?.includes("export"))
            for (const [menu, item] of [[0, 2], [1, 0], [1, 1]]) menus[menu].menu.model.items[item].action()
        }"""
    )
    wait_until(lambda: visitor.settle() and len(names) == 3)
    assert sorted(names) == ["diagram.pdf", "risk_samples.csv", "risk_samples.svg"]


def test_a_long_link_works_and_refused_text_stays_to_be_corrected(visit):
    typed = " ".join(map(repr, np.random.default_rng(0).uniform(0.5, 2, 300).tolist()))
    visitor = visit("deep?depth=3").set("input_spectrum", typed + " x")
    assert "input_spectrum" in visitor.message
    assert visitor.control("input_spectrum").locator("input").input_value() == typed + " x"
    visitor.set("input_spectrum", typed).press("pin").set("gain", 1)
    address, curve = visitor.page.url, visitor.series("learning_curves", "Ridge")
    assert len(address) > 10_000
    assert len(address.partition("#")[0]) < 2000  # all that a proxy sees
    assert request(address.partition("#")[0]).status == 200
    shared = visit(address.removeprefix(visitor.url))
    assert (shared.message, shared.link) == ("", visitor.link)
    assert shared.series("learning_curves", "Ridge") == pytest.approx(curve)


def test_an_upload_shows_its_rows_and_offers_other_columns(visit, tmp_path):
    (tmp_path / "<b>.csv").write_text("n,risk,<i>other\n600,1,3\n6000,0.1,2\n60000,0.01,1\n")
    visitor = visit().upload("points", tmp_path / "<b>.csv")
    assert visitor.page.locator(".points-preview th").all_text_contents() == ["n", "risk", "<i>other"]
    assert "<b>.csv" in visitor.text(".points-preview")
    assert visitor.series("risk_samples", "My points") == pytest.approx(
        np.array([[6, 60, 600], [1, 0.1, 0.01]])
    )
    for menu, answer in ("risk", "<i>other"), ("axis", "n_eff"):
        before = visitor.text(".points-preview")
        visitor.page.locator(f".menus .for-{menu} select").select_option(answer)
        wait_until(lambda before=before: visitor.text(".points-preview") != before)
    expected = [[600, 6000, 60000], [3, 2, 1]]
    wait_until(lambda: visitor.series("risk_samples", "My points").tolist() == expected, 30)


def test_a_remote_control_works_whatever_was_touched_last(visit):
    visitor = visit("?present=true&controls=n_eff,gamma,ridge,sizes")
    touches = (
        lambda: visitor.drag("gamma", 0.5),
        lambda: visitor.set("gamma", 2),
        lambda: visitor.set("ridge", True),
        lambda: visitor.control("sizes").locator("select").focus(),
        lambda: visitor.click(".for-theme button"),
    )
    for touch in touches:
        touch()
        for key in "PageDown", "ArrowRight":
            before = visitor.values
            after = visitor.key(key).values
            assert float(after.pop("n_eff")) > float(before.pop("n_eff"))
            assert after == before
    visitor.page.keyboard.press("Space")
    wait_until(lambda: float(visitor.values["n_eff"]) > 5000)
    visitor.page.keyboard.press("Space")
    assert visitor.settle().link["theme"] == "dark"
    problem = ps.Problem("quadratic", gamma=2)
    x, y = visitor.series("risk_samples", "Quadratic network")
    assert y == pytest.approx(ps.solve(problem, x, 0.1).risk, rel=2e-4)
