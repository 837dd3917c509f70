"""A visitor's Bokeh document: the page's HTML, and one channel that carries requests and frames."""

from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any

from bokeh.core.properties import Int, String
from bokeh.document import Document
from bokeh.events import Event
from bokeh.model import DataModel
from bokeh.models import CustomJS

from phasescope_app.live.markup import page_template
from phasescope_app.live.session import Session
from phasescope_app.page import Page
from phasescope_app.site import Site

# The kernels release the GIL, so frames are drawn side by side while the event loop stays free.
DRAWING = ThreadPoolExecutor(max_workers=4, thread_name_prefix="frames")


class Channel(DataModel):
    """The browser sets `request`, and the server answers in `frame`. A rise of `news` invites a request."""

    request = String(default="")
    frame = String(default="")
    news = Int(default=0)


class Connection:
    """Joins a session to its document."""

    def __init__(self, site: Site, page: Page, document: Document) -> None:
        self.session = Session(site, page, self.notify)
        self._document: Document | None = document
        self._channel = Channel()
        self._answered = 0
        self._busy = False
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
        self._later(self._announce)

    def _later(self, callback: Any) -> None:
        if (document := self._document) is not None:
            document.add_next_tick_callback(callback)

    def _announce(self) -> None:
        self._channel.news += 1

    def _receive(self, attr: str, old: str, new: str) -> None:
        if new and not self._busy:
            self._busy = True
            answer = DRAWING.submit(self.session.answer, new)
            answer.add_done_callback(lambda done: self._later(partial(self._send, done)))

    def _send(self, answer: Future[str]) -> None:
        self._busy = False
        self._answered += 1
        # The count makes each frame differ from the last, since Bokeh sends only changes.
        self._channel.frame = f"[{self._answered},{answer.result()}]"

    def _close(self, event: Event) -> None:
        self._document = None
        self.session.simulations.close()
