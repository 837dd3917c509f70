"""Who is waiting for which jobs. A visitor outlives a page, so that a reload finds its jobs again."""

import threading
import time
from collections.abc import Callable

from cachetools import TTLCache

from phasescope_app.jobs.job import Job
from phasescope_app.jobs.limits import duration

ABSENCE_SECONDS = 60.0
"""How long a visitor's jobs go on with no page open."""


class Visitor:
    """`pages` holds the function that notifies each open page. A copied browser tab has the same visitor."""

    def __init__(self) -> None:
        self.jobs: list[Job] = []
        self.pages: dict[object, Callable[[], object]] = {}

    def notify(self) -> None:
        for notify in list(self.pages.values()):
            notify()


class Visitors:
    """Visitors by the token that their browser tab keeps."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._present: dict[str, Visitor] = {}
        self._absent: TTLCache[str, Visitor] = TTLCache(10_000, ttl=3600)  # they may return for the outcome
        self._deadlines: dict[Visitor, float] = {}

    def arrive(self, token: str, page: object, notify: Callable[[], object]) -> Visitor:
        with self._lock:
            visitor = self._present.get(token) or self._absent.pop(token, None) or Visitor()
            self._present[token] = visitor
            self._deadlines.pop(visitor, None)
            visitor.pages[page] = notify
        return visitor

    def leave(self, token: str, page: object) -> None:
        with self._lock:
            visitor = self._present[token]
            del visitor.pages[page]
            if visitor.pages:
                return
            del self._present[token]
            if visitor.jobs:
                self._absent[token] = visitor
            if any(job.active for job in visitor.jobs):
                self._deadlines[visitor] = time.monotonic() + ABSENCE_SECONDS

    def cancel_abandoned(self) -> None:
        with self._lock:
            late = [visitor for visitor, deadline in self._deadlines.items() if deadline < time.monotonic()]
            for visitor in late:
                del self._deadlines[visitor]
        for job in (job for visitor in late for job in visitor.jobs):
            job.cancel(f"Stopped, because the page was closed for more than {duration(ABSENCE_SECONDS)}.")
