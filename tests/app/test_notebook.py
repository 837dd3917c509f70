"""The dashboard as a Panel component: from Python, under `panel serve`, and in JupyterLab."""

import doctest
import os
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import nbformat
import panel as pn
import psutil
import pytest
from nbclient import NotebookClient

import phasescope as ps
from browser import Visitor, free_port
from phasescope_app import dashboard
from phasescope_app.dashboard import board as module
from phasescope_app.jobs import Limits
from wire import request, wait_until

EXAMPLE = Path(__file__).parents[2] / "docs" / "example.ipynb"


def test_the_settings_are_checked_parameters():
    board = dashboard("deep", depth=3, height=500)
    assert isinstance(board, pn.viewable.Viewer)
    assert (board.depth, board.param.depth.doc) == (3, ps.deep.settings.DEPTH.help)
    board.alpha = "2,5"
    assert board.alpha == 2.5
    with pytest.raises(ValueError, match="depth must be"):
        board.depth = -1
    assert pn.panel(board).styles["height"] == "500px"
    assert doctest.testmod(module) == (0, 3)


def test_a_lesson_set_from_python_brings_its_settings():
    board, seen = dashboard(gamma=2), []
    board.param.watch(lambda event: seen.append(event.new), "n_eff")
    board.lesson = "phases"
    assert (board.gamma, seen) == (1, [0.3])
    with pytest.raises(ValueError, match="step must be"):
        board.step = 99
    assert board.step == 1


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: dashboard("middle"), "page must be"),
        (lambda: dashboard(gamma=9), "gamma must be"),
        (lambda: dashboard(gama=2), "did you mean gamma"),
        (lambda: dashboard(spectrum="target.csv"), "on the page"),
    ],
)
def test_bad_calls_name_the_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


def test_an_administrator_limits_it_with_the_servers_variables(monkeypatch):
    monkeypatch.delenv("PHASESCOPE_FOLLOW_SECONDS")
    assert dashboard()._site.queue.follows
    monkeypatch.setenv("PHASESCOPE_FOLLOW_SECONDS", "0")
    monkeypatch.setenv("PHASESCOPE_JOB_RUNS", "7")
    monkeypatch.setenv("PHASESCOPE_WORKERS", "")
    queue = dashboard()._site.queue
    assert queue.limits == Limits(follow_seconds=0, job_runs=7)
    assert not queue.follows
    monkeypatch.setenv("PHASESCOPE_WORKERS", "many")
    with pytest.raises(ValueError, match="PHASESCOPE_WORKERS must be a whole number"):
        dashboard()


def test_a_program_ends_quietly_although_its_page_has_news():
    # Python closes its thread pools before it runs these hooks.
    code = (
        "import atexit, panel, phasescope_app\n"
        "board = phasescope_app.dashboard()\n"
        "panel.panel(board)[1]._handle_msg({'events': [], 'count': 0, 'draft': False, 'held': False})\n"
        "atexit.register(board.param.update, gamma=2)\n"
        "atexit.register(board._session.answer, [{'kind': 'example', 'name': 'weights'}])"
    )
    program = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (program.returncode, program.stderr) == (0, "")


def test_the_example_notebook_runs(tmp_path):
    notebook = nbformat.read(EXAMPLE, 4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []
    shown = [output.data for output in outputs if output.output_type == "execute_result"]
    assert sum("application/vnd.holoviews_exec.v0+json" in data for data in shown) >= 2
    assert any("Phase diagram" in data.get("text/html", "") for data in shown)


@contextmanager
def running(folder, *command, port, **env):
    """A Python module that serves on loopback. Yields its process.

    Its pages train, in frames that a visitor would take for answers. So tests that click set `follow=False`.
    """
    env["PHASESCOPE_FOLLOW_SECONDS"] = "60"  # on a busy machine, a worker takes many seconds to start

    def answers():
        assert process.poll() is None, (folder / "log").read_text()
        with suppress(OSError):
            return request(f"http://127.0.0.1:{port}/nothing")

    with (folder / "log").open("w") as log:
        process = subprocess.Popen(
            [sys.executable, "-m", *command], cwd=folder, env=os.environ | env, stdout=log, stderr=log
        )
    try:
        wait_until(answers, 120)
        yield process
    finally:
        process.terminate()
        process.wait(60)
    assert "Traceback" not in (folder / "log").read_text()


def assert_shows(visitor, gamma, n_eff):
    def drawn():
        x, y = visitor.series("risk_decay", "Quadratic network")
        return y == pytest.approx(ps.solve(ps.Problem("quadratic", gamma=gamma), n_eff, x).risk, rel=2e-4)

    wait_until(drawn)
    wait_until(lambda: float(visitor.control("gamma").locator("#field").input_value()) == gamma)


def assert_trains(visitor):
    """No shipped run has d = 12, so these points were trained for the page."""
    wait_until(lambda: visitor.values["d"] == "12" and visitor.series("risk_samples", "Trained").size)


def test_panel_serves_it(tmp_path, visit):
    script = "from phasescope_app import dashboard\ndashboard(gamma=1.5, follow=False).servable()"
    (tmp_path / "mine.py").write_text(script)
    port = free_port()
    command = ("panel", "serve", "mine.py", "--address", "127.0.0.1", "--port", str(port))
    with running(tmp_path, *command, "--allow-websocket-origin", f"127.0.0.1:{port}", port=port):
        visitor = visit("mine?n_eff=30", url=f"http://127.0.0.1:{port}/")
        assert_shows(visitor, 1.5, 30)
        assert not visitor.scrolls()
        assert visitor.set("gamma", 1).link == {"n_eff": "30", "gamma": "1"}
        visitor.click(".tab-deep button").set("depth", 3).page.reload()
        assert visitor.settle().link == {"page": "deep", "depth": "3"}
        visitor.open("mine?gamma=1.23&d=12&follow=true")
        assert_trains(visitor)


def test_a_script_shows_it(tmp_path, chromium):
    port = free_port()
    options = f"port={port}, address='127.0.0.1', websocket_origin='127.0.0.1:{port}', open=False"
    (tmp_path / "mine.py").write_text(f"from phasescope_app import dashboard\ndashboard().show({options})")
    with running(tmp_path, "mine", port=port):
        visitor = Visitor(chromium, f"http://127.0.0.1:{port}/")
        assert_shows(visitor.open().set("gamma", 2), 2, 100)
        assert_shows(visitor.open("?gamma=2").set("n_eff", 30), 2, 30)
        visitor.close()
    assert visitor.faults == []


def test_it_runs_in_jupyterlab_over_the_kernels_channel(tmp_path, chromium):
    cells = [
        "from phasescope_app import dashboard\nboard = dashboard(gamma=1.5, height=640, follow=False)\nboard",
        "board.gamma = 2",
        "print('read back:', board.n_eff, board.ridge, board.own_points)",
        "board.param.update(d=12, n_eff=100, follow=True);",
    ]
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python", "language": "python"}}
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)), metadata=kernel)
    nbformat.write(notebook, tmp_path / "mine.ipynb")
    (tmp_path / "points.csv").write_text("n_eff,risk\n10,1\n100,0.1\n1000,0.01\n")
    port, token = free_port(), os.urandom(16).hex()
    options = [f"--port={port}", "--ip=127.0.0.1", "--no-browser", "--allow-root", "--expose-app-in-browser"]
    options += ["--LabApp.news_url=None", "--LabApp.extension_manager=readonly"]
    options += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    own = {f"JUPYTER_{name}_DIR": str(tmp_path / name) for name in ("CONFIG", "DATA", "RUNTIME")}
    with running(tmp_path, "jupyterlab", *options, port=port, JUPYTER_TOKEN=token, **own) as lab:
        visitor = Visitor(chromium, f"http://127.0.0.1:{port}/", size=(1700, 1300))
        page = visitor.page
        page.goto(f"{visitor.url}lab/tree/mine.ipynb?token={token}")
        page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus == 'idle'"
        )

        def run(cell):
            page.evaluate("cell => { jupyterapp.shell.currentWidget.content.activeCellIndex = cell }", cell)
            page.evaluate("jupyterapp.commands.execute('notebook:run-cell')")

        run(0)
        page.wait_for_selector(".plot-spectrum .bk-Legend")
        page.wait_for_selector(".for-gamma #field")
        page.locator(".phasescope").evaluate("root => { window.phasescope = root }")
        assert_shows(visitor, 1.5, 100)
        run(1)
        assert_shows(visitor, 2, 100)
        n_eff = float(visitor.drag("n_eff", 0.7).values["n_eff"])
        assert_shows(visitor, 2, n_eff)
        assert visitor.set("ridge", True).series("risk_samples", "Ridge").size
        visitor.upload("points", tmp_path / "points.csv")
        wait_until(lambda: visitor.series("risk_samples", "My points").size == 6)
        assert visitor.download("diagram", "pdf").startswith(b"%PDF")
        run(2)
        page.wait_for_selector(f"text=read back: {n_eff} True True")
        run(3)
        assert_trains(visitor)
        assert not page.locator("text=Traceback").count()
        (process,) = psutil.Process(lab.pid).children()
        listening = {each.laddr.port for each in process.net_connections() if each.status == "LISTEN"}
        assert len(listening) <= 6  # the kernel's own five channels, and the pipe for its output
        visitor.close()
    # Outside its own server, Panel asks a CDN for a few style sheets, which the page does without.
    assert [fault for fault in visitor.faults if ".css" not in fault] == []
