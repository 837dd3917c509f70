"""Zooming, panning, hiding a series and enlarging a plot, in Chromium."""

import csv
import io

import numpy as np
import pytest

import phasescope as ps
from wire import wait_until

DEFAULT = ps.Problem("quadratic", d=100, gamma=1, noise=0.5)


def tool(visitor, view, title):
    return visitor.page.locator(f".plot-{view} [title='{title}']")


def sweep(visitor, view, start, end):
    start, end = visitor.pixel(view, *start), visitor.pixel(view, *end)
    with visitor.answered():
        visitor.page.mouse.move(*start)
        visitor.page.mouse.down()
        visitor.page.mouse.move(*end, steps=5)
        visitor.page.mouse.up()


def linked_window(visitor, view):
    return [float(edge) for edge in visitor.link[f"{view}_window"].split(",")]


def test_a_zoom_is_solved_again_and_goes_into_the_link_and_the_exports(visit):
    visitor = visit("?weight_decay=0.001")
    whole = visitor.window("risk_samples")
    tool(visitor, "risk_samples", "Zoom to a box").click()
    sweep(visitor, "risk_samples", (10, 0.1), (100, 10))
    window = linked_window(visitor, "risk_samples")
    assert window == pytest.approx([10, 100, 0.1, 10], rel=0.1)
    assert visitor.window("risk_samples") == window
    assert visitor.values["n_eff"] == "100"
    x, y = visitor.series("risk_samples", "Quadratic network")
    assert np.count_nonzero((x > 10) & (x < 100)) > 150
    assert y == pytest.approx(ps.solve(DEFAULT, x, 0.001).risk, rel=2e-4)
    rows = csv.DictReader(io.StringIO(visitor.download("risk_samples", "csv").decode("utf-8-sig")))
    exported = [float(row["n_eff"]) for row in rows if row["series"] == "Quadratic network"]
    assert [min(exported), max(exported)] == pytest.approx(window[:2])

    visitor.page.reload()
    assert visitor.settle().window("risk_samples") == window
    tool(visitor, "risk_samples", "Pan").click()
    sweep(visitor, "risk_samples", (60, 1), (30, 1))
    assert linked_window(visitor, "risk_samples")[0] == pytest.approx(2 * window[0], rel=0.05)
    visitor.click(".plot-risk_samples [title='Show the whole plot']")
    assert visitor.link == {"weight_decay": "0.001"}
    assert visitor.window("risk_samples") == whole


def test_the_wheel_zooms_the_diagram_and_a_click_lands_in_the_new_window(visit):
    visitor = visit("?simulations=false")
    tool(visitor, "diagram", "Zoom with the wheel").click()
    visitor.page.mouse.move(*visitor.pixel("diagram", 25, 0.01))
    for _ in range(5):
        visitor.page.mouse.wheel(0, -300)
    wait_until(lambda: "diagram_window" in visitor.settle().link)
    left, right, bottom, top = linked_window(visitor, "diagram")
    assert 0.5 < left < 25 < right < 1e5
    n_eff = left**0.3 * right**0.7
    with visitor.answered():
        visitor.page.mouse.click(*visitor.pixel("diagram", n_eff, (bottom * top) ** 0.5))
    assert float(visitor.values["n_eff"]) == pytest.approx(n_eff, rel=0.05)


def test_a_click_in_the_legend_hides_a_series_until_the_next(visit):
    visitor = visit()
    hidden = (
        "return [...new Set(figure.renderers.filter(each => !each.visible).map(each => each.name))].sort()"
    )
    for name in "Trained", "Bayes":
        visitor.page.locator(".plot-risk_samples .bk-Legend").get_by_text(name, exact=True).click()
    assert visitor.figure("risk_samples", hidden) == ["Bayes", "Trained"]
    visitor.set("ridge", True).set("bayes", False).set("bayes", True)
    assert visitor.figure("risk_samples", hidden) == ["Bayes", "Trained"]
    assert visitor.figure(
        "risk_samples",
        "return figure.renderers.filter(each => each.name == 'Trained').every(each => !each.visible)",
    )
    visitor.page.locator(".plot-risk_samples .bk-Legend").get_by_text("Trained", exact=True).click()
    assert visitor.set("noise", 1).figure("risk_samples", hidden) == ["Bayes"]


def test_any_plot_can_be_enlarged(visit):
    visitor = visit().click(".plot-spectrum [title=Enlarge]")
    assert (visitor.plots(), visitor.link) == (["spectrum"], {"enlarged": "spectrum"})
    assert visitor.frame("spectrum")["width"] > 950
    assert visitor.frame("spectrum")["height"] > 520
    assert visitor.set("spectrum_view", "ranks").plots() == ["ranks"]
    assert len(visitor.click(".plot-ranks [title=Shrink]").plots()) == 4
    assert not visitor.scrolls()
    assert len(visitor.click(".plot-diagram [title=Enlarge]").key("Escape").plots()) == 4


def test_painting_rewrites_no_style_sheet(visit):
    """The page's script reaches into Bokeh for this, so it must be checked with each version."""
    repaint = """
    const plot = Bokeh.index.find_one(figure)
    const watcher = new MutationObserver(() => {})
    const everything = {childList: true, subtree: true}
    for (const each of plot.renderer_views.values()) watcher.observe(each.shadow_el, everything)
    figure.y_range.end *= 1.01
    plot.paint()
    return watcher.takeRecords().filter(change => change.target.localName == "style").length"""
    assert visit().figure("risk_decay", repaint) == 0
