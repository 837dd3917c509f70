"""`phasescope lesson`: the offline page, the site and the notebook."""

import json
import re

import nbformat
import pytest
from nbclient import NotebookClient

import phasescope as ps
from browser import Visitor
from command_line import refusal, run
from phasescope_app.cli import lesson as command
from phasescope_app.export import lesson_page, slider
from phasescope_app.export.lesson_notebook import lesson_notebook
from phasescope_app.pages import PAGES
from phasescope_app.site import lessons_of

LESSONS = lessons_of(PAGES)
OWN = """title = "Mine </title><b>{{ 1 + 1 }}"
question = "Why?"
[[step]]
title = "<i>One</i>"
text = "</section><script>window.ran = 1</script> ![x](x.png)\\n\\n    a\\n\\n    ![y](y.png)"
set = { plots = "risk_samples", d = 30, gamma = 2, sweep = "noise" }
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, tmp_path_factory, monkeypatch, cache):
    monkeypatch.chdir(tmp_path)
    # One store for this file, so that each exercise's run is trained once.
    monkeypatch.setenv("PHASESCOPE_CACHE", str(tmp_path_factory.getbasetemp() / "exercises"))
    monkeypatch.setenv("PHASESCOPE_LESSONS", "")  # --lessons sets it, and this puts it back
    (tmp_path / "own").mkdir()
    (tmp_path / "own" / "my lesson #1.toml").write_text(OWN)
    return tmp_path


def test_the_site_has_every_lesson(folder, monkeypatch):
    """Making Bokeh's models takes most of the time, so that is done only for a view's first step."""
    patches, seen = slider._patches, set()

    def once_for_each_view(figures, pool):
        new = {plot.view.name for plot in figures[0].plots} - seen
        seen.update(new)
        return patches(figures, pool) if new else ({}, [[]] * len(figures))

    monkeypatch.setattr(slider, "_patches", once_for_each_view)
    run("lesson --all --lessons own --frames 2 -o site")
    assert len(list((folder / "site").iterdir())) == 2 * (len(LESSONS) + 1) + 1


def test_the_site_works_from_a_folder_with_no_network(chromium, folder, monkeypatch):
    opened = ("double-descent", "grokking", "my lesson #1")
    monkeypatch.setattr(command, "lessons_of", lambda pages: {key: lessons_of(pages)[key] for key in opened})
    run("lesson --all --lessons own --frames 2 -o site")
    index = (folder / "site" / "index.html").as_uri()
    visitor = Visitor(chromium, index, offline=True)
    page = visitor.page

    def open_lesson(title):
        page.goto(index)
        page.get_by_role("link", name=title).click()
        page.wait_for_selector("section:visible output:not(:empty)")

    def shows(text, problem, weight_decay):
        page.locator("section:visible output").get_by_text(text, exact=True).wait_for()
        x, y = visitor.series("plot0", "Quadratic network")
        assert y == pytest.approx(ps.solve(problem, x, weight_decay).risk, rel=1e-3, abs=1e-5)

    open_lesson("Double descent")
    shows("10", ps.Problem("quadratic"), 0.001)
    for _ in range(3):
        page.keyboard.press("PageDown")
    assert page.inner_text("section:visible .step h2").startswith("Weight decay flattens the peak")
    shows("0.3", ps.Problem("quadratic"), 0.3)
    page.press("section:visible input", "End")
    shows("10000", ps.Problem("quadratic"), 1e4)
    page.click("#next")
    page.click("#next")
    page.reload()
    assert "Lower Δ to 0" in page.inner_text("section:visible .step")
    assert page.is_disabled("#next")
    page.press("section:visible input", "Home")
    shows("0", ps.Problem("quadratic", noise=0), 0.001)
    page.keyboard.press("Space")
    page.locator("section:visible output").get_by_text("0.5", exact=True).wait_for()

    open_lesson("Grokking")
    page.goto(f"{page.url}#5")  # the exercise's run is not shipped, so the command trained it
    page.wait_for_selector("section:visible:has-text('Try it') output:not(:empty)")
    assert visitor.series("plot0", "Risk (one run)")[1].min() > 10 * ps.Problem("quadratic", 40).power

    open_lesson("Mine </title><b>{{ 1 + 1 }}")
    shows("0.5", ps.Problem("quadratic", 30, 2), 0.1)
    assert "<i>One</i>" in page.inner_text("section:visible .step")
    assert "<script>window.ran = 1</script>" in page.inner_text("section:visible .step")
    assert page.evaluate("[window.ran, document.images.length]") == [None, 0]
    assert visitor.faults == []
    visitor.close()


def test_a_notebook_runs_and_ends_in_the_exercise(folder):
    run("lesson Double-Descent -o lesson.ipynb")
    notebook = nbformat.read(folder / "lesson.ipynb", 4)
    nbformat.validate(notebook)
    del notebook.cells[2:-2]  # the next test runs the steps' cells, with no kernel
    *_, question, exercise = NotebookClient(notebook).execute().cells
    assert "Lower Δ to 0" in question.source
    printed, picture = exercise.outputs
    assert f"risk {ps.solve(ps.Problem('quadratic'), 29, 0.001).risk:.3g}" in printed.text
    assert "image/png" in picture.data


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("lesson", LESSONS.values(), ids=LESSONS)
def test_each_cell_has_the_settings_of_its_step(lesson):
    from phasescope_app.notebook import _figure

    page, drawn = PAGES[lesson.page], []
    cells = [cell["source"] for cell in json.loads(lesson_notebook(lesson))["cells"][3::2]]
    for step, cell in zip((*lesson.steps, lesson.exercise), cells, strict=True):
        exec(cell, {"ps": ps, "figure": lambda names, **settings: drawn.append(_figure(names, settings))})
        scene = lesson_page.scene_at(page, step)
        assert tuple(plot.view.name for plot in drawn[-1].plots) == scene.plots
        for plot in drawn[-1].plots:
            assert all(plot.scene.values[name] == scene.values[name] for name in drawn[-1].settings(plot))


def test_a_notebooks_text_stays_text(folder):
    run("lesson 'my lesson #1' --lessons own -o mine.ipynb")
    cells = nbformat.read(folder / "mine.ipynb", 4).cells
    text = "".join(cell.source for cell in cells if cell.cell_type == "markdown")
    assert not re.search("<script|<img|<i>|<b>|\n\n", text)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "one of a lesson's name"),
        ("phases --all", "one of a lesson's name"),
        ("phase", "choose from phases, "),
        ("phases -o out.pdf", ".html or .ipynb"),
        ("phases -o nowhere/out.html", "there is no folder"),
        ("--all -o out.html", "must be a folder"),
        ("'my lesson #1' --lessons own --frames 2 -o out.html", "the limit is 0.5 MB"),
    ],
)
def test_refusals(folder, monkeypatch, line, message):
    monkeypatch.setattr(lesson_page, "MAX_BYTES", 500_000)
    assert message in refusal(f"lesson {line}")
    assert [path.name for path in folder.glob("out*")] == []
