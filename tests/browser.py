"""A real server, and a visitor to it in Chromium."""

import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import numpy as np

_SERIES = """([view, name]) => {
    const found = []
    for (const {data_source: {data}} of plots.get(view).figure.renderers) {
        const rows = [...(data.name ?? []).keys()].filter(row => data.name[row] == name)
        const piece = row => [data.xs, data.ys].map(each => [...[each[row]].flat(2)[0]])
        if (data.xs) found.push(...rows.map(piece))
        else if (rows.length) found.push([rows.map(row => data.x[row]), rows.map(row => data.y[row])])
    }
    return found
}"""
_PIXEL = """([view, x, y]) => {
    const {frame, canvas_view} = plots.get(view).view
    const corner = canvas_view.el.getBoundingClientRect()
    return [corner.left + frame.x_scale.compute(x), corner.top + frame.y_scale.compute(y)]
}"""


def find_chromium():
    found = map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))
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
        self.context.route(lambda address: urlsplit(address).netloc != urlsplit(url).netloc, self._foreign)
        self.page = self.context.new_page()
        self.page.on("pageerror", lambda error: self.faults.append(error.stack or error.message))

    def _foreign(self, route):
        self.faults.append(f"request to another host: {route.request.url}")
        route.abort()

    def open(self, link=""):
        self.page.goto(self.url + link)
        return self.settle()

    def close(self):
        self.context.close()

    def settle(self):
        """Wait until the answer to everything done so far has been painted."""
        self.page.wait_for_function("window.phasescope?.idle")
        self.page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
        return self

    @property
    def values(self):
        return self.page.evaluate("phasescope.values")

    @property
    def link(self):
        return dict(parse_qsl(urlsplit(self.page.evaluate("location.href")).query))

    @property
    def message(self):
        return self.text("#messages div") if self.page.is_visible("#messages") else ""

    def text(self, selector):
        return self.page.text_content(selector)

    def _control(self, selector):
        """The control, with its group unfolded."""
        self.page.locator(selector).first.evaluate("e => { if (e = e.closest('details')) e.open = true }")
        return self.page.locator(selector).locator("visible=true").first

    def set(self, name, value):
        """Type, tick or choose a value, in whatever control the setting has."""
        button = f"[data-type='{name}'][value='{str(value).lower()}']"
        if self.page.locator(button).count():
            self._control(button).click()
            return self.settle()
        control = self._control(f"[data-setting='{name}']")
        if isinstance(value, bool):
            control.set_checked(value)
        elif control.evaluate("e => e.tagName") == "SELECT":
            control.select_option(value)
        else:
            control.fill(str(value))
            control.press("Enter")
        return self.settle()

    def press(self, name, form=None):
        self._control(f"button[name='{name}']" + (f"[value='{form}']" if form else "")).click()
        return self.settle()

    def upload(self, name, path):
        frames = self.page.evaluate("phasescope.frames")
        self._control(f"[data-upload='{name}']").set_input_files(path)
        self.page.wait_for_function(f"phasescope.frames > {frames}")
        return self.settle()

    def download(self, view, form):
        with self.page.expect_download() as download:
            self.press(view, form)
        return download.value.path().read_bytes()

    def drag(self, name, to, release=True):
        """Drag a slider's handle to a position from 0 to 1."""
        slider = self._control(f"[data-slider='{name}']")
        slider.scroll_into_view_if_needed()
        box = slider.bounding_box()
        start, end = (box["x"] + 8 + at * (box["width"] - 16) for at in (float(slider.input_value()), to))
        middle = box["y"] + box["height"] / 2
        self.page.mouse.move(start, middle)
        self.page.mouse.down()
        self.page.mouse.move(end, middle, steps=12)
        if not release:
            self.page.wait_for_function("!phasescope.inFlight && !phasescope.waiting.size")
            return self
        self.page.mouse.up()
        return self.settle()

    def pixel(self, view, x, y):
        return self.page.evaluate(_PIXEL, [view, x, y])

    def series(self, view, name):
        """The (x, y) arrays that Bokeh holds for a named series; empty if it is not drawn."""
        pieces = self.page.evaluate(_SERIES, [view, name])
        return np.concatenate([np.array(piece, float) for piece in pieces] or [np.empty((2, 0))], axis=1)
