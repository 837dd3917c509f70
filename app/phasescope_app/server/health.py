"""Whether this process can serve: its kernels are loaded, its solvers are right and its pages draw."""

import asyncio
import gc
import logging
import math
import threading
import time
from concurrent.futures import Future
from contextlib import suppress

import phasescope as ps
from phasescope.networks import NETWORKS
from phasescope.settings import Flag, Refusal
from phasescope.simulation.runs import Run
from phasescope.simulation.shallow import Training
from phasescope_app.charts.elements import elements
from phasescope_app.charts.glyphs import glyph_of
from phasescope_app.charts.live import TYPE_SCALE, LivePlot
from phasescope_app.dashboard.drawing import DRAWING
from phasescope_app.dashboard.session import Session
from phasescope_app.page import Scene
from phasescope_app.site import Site

log = logging.getLogger(__name__)

_FRESH_SECONDS = 10.0
_PATIENCE_SECONDS = 20.0
_PROGRESS_SECONDS = 5.0


def _examine_solvers() -> None:
    """Solve three points whose answers are known from the tests' independent reference values."""
    diagonal, quadratic = (
        ps.Problem(name, d=100, gamma=1.0, noise=0.5) for name in ("diagonal", "quadratic")
    )
    teacher = ps.deep.Teacher([ps.deep.Layer("tanh", gain=2.0)] * 2)
    answers = {
        "diagonal": (ps.solve(diagonal, n_eff=10, weight_decay=1).risk, 1.173817),
        "quadratic": (ps.solve(quadratic, n_eff=10, weight_decay=1).risk, 0.585865),
        "deep": (ps.deep.error(teacher, "ridge", alpha=2, weight_decay=2).error, 0.311446),
    }
    for name, (found, known) in answers.items():
        if not math.isclose(found, known, rel_tol=1e-5):
            raise RuntimeError(f"the {name} solver gives {found} where the answer is {known}")


def warm(site: Site) -> None:
    """Draw every view with every switch on, so that no visitor waits for a kernel or a glyph."""
    for page in site.pages.values():
        first = Scene(page.defaults, site.stored)
        switches = {flag.name: True for flag in page.controls(Flag)}
        for scene in first, *(first.but(**switches, **changes) for changes in page.warm):
            page.summary(scene)
            for view in page.views:
                with suppress(Refusal):  # a view need not apply to every network
                    chart = view.chart(scene)
                    for element in elements((*chart.marks, *chart.cursor), type_scale=TYPE_SCALE):
                        glyph_of(element.kind, element.style)


def examine(site: Site) -> None:
    """Raise unless the solvers are right and each page's first frame is whole."""
    _examine_solvers()
    for page in site.pages.values():
        scene = Scene(page.defaults, site.stored)
        for view in page.views:  # a session would show a fault as a caption
            chart = view.chart(scene)
            if view.shown(scene):
                LivePlot(chart).show(chart)
        session = Session(site, page, {"follow": False} if page.warm_up else None)  # a check trains nothing
        frame = session.answer([{"kind": "refresh"}]).frame
        session.close()
        if frame is None:
            raise RuntimeError(f"the {page.name} page has no first frame")


def examine_trainers() -> None:
    """Train tiny networks, at points that between them take each of the trainers' methods."""
    for name, model in NETWORKS.items():
        if not model.has("trainer"):
            continue
        problem = ps.Problem(name, d=20, gamma=1.0, noise=0.5)
        tasks = [Training(problem, *point) for point in ((3, 0.3), (15, 1e-9), (100, 0.0), (100, 1.0))]
        tasks += [Training(problem, 30, 0.3, kind) for kind in model.measurements]
        if model.has("width"):
            tasks.append(Training(problem, 30, 0.3, width=3))
        if not all(Run.from_records(task, [task.run(0)]).converged.all() for task in tasks):
            raise RuntimeError(f"the {name} network's training does not converge")


class Health:
    """Warms the site in a thread of its own."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._warm = threading.Event()
        self._warmed_well = False
        self._verdict: Future[bool] | None = None
        self._examined = 0.0
        threading.Thread(target=self._start, name="phasescope-warm", daemon=True).start()

    async def status(self) -> str:
        """One of ok, starting and broken. However often it is asked, it examines once in ten seconds."""
        if not self._warm.is_set():
            return "starting"
        if not self._warmed_well:
            return "broken"
        if self._verdict is None or (
            self._verdict.done() and time.monotonic() > self._examined + _FRESH_SECONDS
        ):
            # It queues with the visitors' frames, so it also fails when those are stuck.
            self._verdict, self._examined = DRAWING.submit(self._examine), time.monotonic()
        done, _ = await asyncio.wait([asyncio.wrap_future(self._verdict)], timeout=_PATIENCE_SECONDS)
        return "ok" if done and done.pop().result() else "broken"

    def _examine(self) -> bool:
        try:
            examine(self._site)
        except Exception:
            log.exception("The health check failed")
            return False
        return True

    def _start(self) -> None:
        began = time.monotonic()
        threading.Thread(target=self._report, args=(began,), daemon=True).start()
        try:
            self._site.queue.prepare()
            warm(self._site)
            examine(self._site)
        except Exception:
            log.exception("The solvers or the pages are broken")
        else:
            self._warmed_well = True
            log.info("Ready after %.1f s", time.monotonic() - began)
        gc.freeze()  # each closed page starts a collection, which need not walk the libraries again
        self._warm.set()

    def _report(self, began: float) -> None:
        while not self._warm.wait(_PROGRESS_SECONDS):
            log.info(
                "Getting ready; a first start compiles the solvers and merges old results: %.0f s",
                time.monotonic() - began,
            )
