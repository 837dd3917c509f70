"""A visitor's Bokeh document: the page's HTML, and one channel that carries requests and frames."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import orjson
from bokeh.core.properties import Int, String
from bokeh.document import Document
from bokeh.events import Event
from bokeh.model import DataModel
from bokeh.models import CustomJS

from phasescope_app.live.markup import page_template
from phasescope_app.live.session import Session
from phasescope_app.memory import forget
from phasescope_app.page import Page
from phasescope_app.site import Site

# The kernels release the GIL, so frames are drawn side by side while the event loop stays free.
DRAWING = ThreadPoolExecutor(max_workers=4, thread_name_prefix="frames")

_DRAFT_SECONDS = 1.0  # on a busy server, a drag's frames yield for this long to those that will stay in view
_NEWS_MILLISECONDS = 300
_MAX_REQUESTS = 2  # one from a drag, and the release that overtakes it

_lock = threading.Lock()
_due: dict["Connection", float] = {}


def _draw_next() -> None:
    with _lock:
        connection = min(_due, key=_due.__getitem__)
        del _due[connection]
        requests, connection.requests = connection.requests, []
    connection.draw(requests)


class Channel(DataModel):
    """The browser sets `request`, and the server answers in `frame`. A rise of `news` invites a request.

    A frame is `[count, content]`, where `count` is that of the last request that it answers.
    """

    request = String(default="")
    frame = String(default="")
    news = Int(default=0)


class Connection:
    """Joins a session to its document. Requests that wait for a thread together get one frame."""

    def __init__(self, site: Site, page: Page, document: Document) -> None:
        self.session = Session(site, page, self.notify)
        self.requests: list[dict[str, Any]] = []
        self._document: Document | None = document
        self._channel: Any = Channel()  # its properties hold plain values
        self._busy = False
        self._has_news = False
        self._stamp: bytes | None = None
        self._channel.on_change("request", self._receive)
        document.add_root(self._channel)
        document.title = f"{page.title} · phasescope"
        document.template = page_template(site, page)
        # The page shows its own notice, and reloads from its link when the server is back.
        document.config.update(reconnect_session=False, notify_connection_status=False, notifications=None)
        ready = CustomJS(args={"channel": self._channel}, code="phasescope.connect(channel)")
        document.js_on_event("document_ready", ready)
        document.js_on_event("connection_lost", CustomJS(code="phasescope.lost()"))
        document.on_event("connection_lost", self._close)

    def notify(self) -> None:
        """Invite a request, from any thread. News that comes in quick succession is told once."""
        if not self._has_news and (document := self._document) is not None:
            self._has_news = True
            self._later(lambda: document.add_timeout_callback(self._announce, _NEWS_MILLISECONDS))

    def draw(self, requests: list[dict[str, Any]]) -> None:
        if self._document is None:
            return
        merged = requests[-1] | {"events": [event for request in requests for event in request["events"]]}
        # A drag shows the store as it was before, or each seed of anyone's job would redraw every plot.
        stored = self.session.site.stored
        if not merged["draft"]:
            self._stamp = stored.stamp()
        with stored.as_of(self._stamp if merged["draft"] else None):
            frame = self.session.answer(orjson.dumps(merged).decode())
        if self._document is None:  # the page closed meanwhile, and this request may have started a job
            self._release()
        self._later(partial(self._send, f"[{merged['count']},{frame}]"))

    def _later(self, callback: Callable[[], Any]) -> None:
        if (document := self._document) is not None:
            document.add_next_tick_callback(callback)

    def _announce(self) -> None:
        self._has_news = False
        self._channel.news += 1

    def _receive(self, attr: str, old: str, new: str) -> None:
        asked = orjson.loads(new)
        request = {
            "count": int(asked["count"]),
            "events": list(asked["events"]),
            "draft": asked["draft"],
            "held": asked["held"],
        }
        with _lock:
            if len(self.requests) < _MAX_REQUESTS:
                self.requests.append(request)
            if self in _due and not request["held"]:
                _due[self] = min(_due[self], time.monotonic())
        self._ask_for_thread()

    def _ask_for_thread(self) -> None:
        with _lock:
            if self.requests and not self._busy:
                self._busy = True
                _due[self] = time.monotonic() + (_DRAFT_SECONDS if self.requests[-1]["held"] else 0)
                DRAWING.submit(_draw_next)

    def _send(self, frame: str) -> None:
        self._busy = False
        self._channel.frame = frame
        self._ask_for_thread()

    def _close(self, event: Event) -> None:
        self._document = None
        self._release()

    def _release(self) -> None:
        self.session.simulations.close()
        if self.session.scene.files:
            forget()
