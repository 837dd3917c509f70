"""A real server, and a visitor to it in Chromium."""

import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import numpy as np

# The page's script leaves its gate and its last status on `window.phasescope`.
_IDLE = "window.phasescope?.model.status.frames && phasescope.gate.idle && !phasescope.zooming"
_FRAMES = "phasescope.model.status.frames"
_FIGURE = """
const models = [...Bokeh.documents.at(-1).all_models]
const figure = models.find(model => model.name == view && model.renderers)
"""
_SERIES = """
const named = figure.renderers.filter(each => each.name == name && each.level != 'underlay')
const drawn = named.filter(each => each.data_source.get_length())
const markers = drawn.filter(each => each.glyph.type == "Scatter")  // without their error bars
return (markers.length ? markers : drawn).map(({data_source: source}) => ["x", "y"].map(
    axis => [...source.get_column(axis) ?? source.get_column(axis + "s").flat(2).flatMap(ring => [...ring])]))
"""
_PIXEL = """
const {frame, canvas_view} = Bokeh.index.find_one(figure)
const corner = canvas_view.el.getBoundingClientRect()
return [corner.left + frame.x_scale.compute(x), corner.top + frame.y_scale.compute(y)]
"""


def find_chromium():
    """The headless shell is Chromium without its window, and opens a page in half the time."""
    found = map(shutil.which, ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"))
    return os.environ.get("CHROMIUM") or next(filter(None, found), None)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Server:
    """`phasescope serve` on loopback, with its own store and log in `folder`."""

    def __init__(self, folder, *options, port=None, prefix="", env=None):
        self.port = port or free_port()
        self.url = f"http://127.0.0.1:{self.port}{prefix}/"
        self.log = Path(folder) / "server.log"
        self.cache = Path(folder) / "cache"
        self.command = [sys.executable, "-m", "phasescope_app", "serve", "--port", str(self.port), *options]
        self.command += ["--prefix", prefix] if prefix else []
        self.env = {**os.environ, "PHASESCOPE_CACHE": str(self.cache), **(env or {})}

    def __enter__(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(self.command, env=self.env, stdout=log, stderr=log)
        deadline = time.monotonic() + 240
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                urllib.request.urlopen(self.url + "health", timeout=60).close()
                return self
            except OSError:
                time.sleep(0.1)
        self.process.kill()
        raise AssertionError(f"the server did not start:\n{self.log.read_text()}")

    def __exit__(self, *error):
        self.process.terminate()
        self.process.wait(30)


class Visitor:
    def __init__(self, browser, url, size=(1366, 768), **options):
        self.url = url
        self.faults = []
        self.context = browser.new_context(viewport={"width": size[0], "height": size[1]}, **options)
        self.context.set_default_timeout(90_000)
        self.context.on("request", self._note_foreign)
        self.page = self.context.new_page()
        self.page.on("pageerror", lambda error: self.faults.append(error.stack or error.message))

    def _note_foreign(self, request):
        if urlsplit(request.url).netloc not in ("", urlsplit(self.url).netloc):
            self.faults.append(f"request to another host: {request.url}")

    def open(self, link=""):
        self.page.goto(self.url + link)
        return self.settle()

    def close(self):
        self.context.close()

    def settle(self):
        """Wait until the answer to everything that the script has sent is painted."""
        self.page.wait_for_function(_IDLE)
        self.page.wait_for_selector(".card:visible .bk-CartesianFrame")
        self._next_paint()
        return self

    def _next_paint(self):
        self.page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")

    @contextmanager
    def answered(self):
        """Wait for the answer to what the block does."""
        frames = self.page.evaluate(_FRAMES)
        yield
        self.page.wait_for_function(f"{_FRAMES} > {frames}")
        self.settle()

    def _settings(self):
        from phasescope_app.pages import PAGES

        return PAGES[self.page.evaluate("phasescope.model.status.page")].settings

    @property
    def link(self):
        address = urlsplit(self.page.evaluate("location.href"))
        return dict(parse_qsl(address.query or address.fragment))

    @property
    def values(self):
        """The page's settings as text: those that the sliders show, and else those of the link."""
        read = """all => all.map(
            each => [each.className.match(/for-(\\w+)/)[1],
                each.shadowRoot.querySelector('#field').value
                || each.shadowRoot.querySelector('[aria-pressed=true]')?.textContent])"""
        self.page.wait_for_selector(".number:visible #field")
        defaults = {name: setting.text(setting.default) for name, setting in self._settings().items()}
        return defaults | self.link | dict(self.page.locator(".number:visible").evaluate_all(read))

    @property
    def message(self):
        return self.text(".message") if self.page.is_visible(".messages") else ""

    def text(self, selector):
        """The text of a pane, which lies in its shadow root."""
        read = """e => [...e.shadowRoot?.querySelectorAll(':host > div') ?? [e]]
            .map(each => each.textContent).join('')"""
        return self.page.locator(selector).last.evaluate(read).strip()

    def control(self, name):
        """The widget of a setting, a button or a file, with its group unfolded."""
        found = self.page.locator(f".for-{name}:visible")
        for group in self.page.locator(".group:not(.first):visible").all():
            if found.count():
                break
            if not group.locator(".open").count():
                group.locator(".heading button").click()
                group.locator(".inside button, .inside input").first.wait_for()
        return found.first

    def set(self, name, value):
        """Type, tick or choose a value, in whatever control the setting has."""
        control = self.control(name)
        if self.values[name] == str(value).lower():
            return self
        kinds = control.get_attribute("class").split()
        with self.answered():
            if "flag" in kinds:
                control.locator("input").set_checked(value)
            elif "segments" in kinds:
                control.get_by_role("button", name=self._settings()[name].options[value], exact=True).click()
            elif "choice" in kinds:
                control.locator("select").select_option(label=self._settings()[name].options[value])
            else:
                control.locator("input[type=text]").fill(str(value))
                control.locator("input[type=text]").press("Enter")
        return self

    def click(self, selector):
        with self.answered():
            self.page.locator(selector).locator("visible=true").first.click()
        return self

    def press(self, name):
        self.control(name)
        return self.click(f".for-{name} button")

    def key(self, key):
        with self.answered():
            self.page.keyboard.press(key)
        return self

    def choose(self, menu, item):
        self.page.locator(menu).locator("button").locator("visible=true").click()
        self.page.locator(menu).get_by_text(item).locator("visible=true").click()

    def upload(self, name, path):
        button = self.control(name).locator("button")
        with self.page.expect_file_chooser() as chooser:
            button.click()
        with self.answered():
            chooser.value.set_files(path)
        self.page.wait_for_function("!phasescope.model.status.reading")
        return self.settle()

    def download(self, view, form):
        with self.page.expect_download() as download:
            self.choose(f".plot-{view} .export", f"Download {form.upper()}")
        return download.value.path().read_bytes()

    def drag(self, name, to, release=True):
        """Drag a slider's handle to a position from 0 to 1."""
        slider = self.control(name).locator("[type=range]")
        slider.scroll_into_view_if_needed()
        box = slider.bounding_box()
        start, end = (box["x"] + 8 + at * (box["width"] - 16) for at in (float(slider.input_value()), to))
        middle = box["y"] + box["height"] / 2
        self.page.mouse.move(start, middle)
        self.page.mouse.down()
        self.page.mouse.move(end, middle, steps=12)
        if not release:
            self._next_paint()  # Chromium hands the page a mouse's moves once for each frame
            self.page.wait_for_function("!phasescope.gate.inFlight && !phasescope.gate.waiting.size")
            return self
        self.page.mouse.up()
        return self.settle()

    def figure(self, view, script, **names):
        """What a script returns, in which `figure` is the view's Bokeh figure."""
        names["view"] = view
        return self.page.evaluate(f"({{{', '.join(names)}}}) => {{{_FIGURE};{script}}}", names)

    def plots(self):
        """The names of the plots on show, in order."""
        read = """all => all.sort((a, b) => a.offsetTop - b.offsetTop || a.offsetLeft - b.offsetLeft)
            .map(each => each.className.match(/plot-(\\w+)/)[1])"""
        return self.page.locator(".card:visible").evaluate_all(read)

    def frame(self, view):
        """The box inside a plot's axes."""
        return self.page.locator(f".plot-{view} .bk-CartesianFrame").first.bounding_box()

    def scrolls(self):
        """Whether the page or its plots scroll."""
        more = """all => all.some(
            each => each.scrollHeight > each.clientHeight + 1 || each.scrollWidth > each.clientWidth + 1)"""
        return self.page.locator("html, .page, .main:visible").evaluate_all(more)

    def pixel(self, view, x, y):
        return self.figure(view, _PIXEL, x=x, y=y)

    def window(self, view):
        return self.figure(
            view, "return [figure.x_range, figure.y_range].flatMap(each => [each.start, each.end])"
        )

    def legend(self, view):
        return self.page.locator(f".plot-{view} .bk-Legend .bk-label:visible").all_text_contents()

    def series(self, view, name):
        """The (x, y) arrays that Bokeh holds for a named series; empty if it is not drawn."""
        pieces = self.figure(view, _SERIES, name=name)
        return np.concatenate([np.array(piece, float) for piece in pieces] or [np.empty((2, 0))], axis=1)
