"""One display of a dashboard, in a browser's tab or under a notebook's cell.

The browser keeps one request in flight, and merges what happens meanwhile. A drawing thread answers it, and
the answer is put on show in the thread that owns the document. So the latest value always wins, and a busy
server has no queue of stale moves to work through.
"""

import asyncio
import base64
import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from html import escape
from typing import Any

import panel as pn
from bokeh.document import Document
from panel.io.notebook import block_comm

from phasescope_app.dashboard import drawing
from phasescope_app.dashboard.body import Body
from phasescope_app.dashboard.components import (
    Script,
    adding_models,
    arrange,
    box,
    button,
    reveal,
    revealed,
    text,
    update,
)
from phasescope_app.dashboard.frames import Frame
from phasescope_app.dashboard.header import Header, Sheet
from phasescope_app.dashboard.session import Answer, Event, Session
from phasescope_app.page import Page, Player

log = logging.getLogger(__name__)

_NOTEBOOK_HEIGHT = 800
_NEWS_SECONDS = 0.3
_SHOWING_SECONDS = 5.0
_MAX_EVENTS = 200  # waiting at once; the page's own script never comes near it
_WAITING = "Starting the solvers. The first start compiles them, which takes up to a minute…"


@dataclass
class _Request:
    """`count` numbers the browser's requests. A `draft` is part of a drag, which may still be `held`."""

    events: list[Event] = field(default_factory=list)
    count: int = 0
    draft: bool = False
    held: bool = False


def served_document() -> Document | None:
    """That of the visitor whom a server is attending to. A notebook or a script has none."""
    document = pn.state.curdoc
    return document if document is not None and document.session_context else None


class Screen:
    """`root` is what Panel shows. `shown` is called whenever a frame has been put on show."""

    def __init__(
        self, session: Session, shown: Callable[[], None], height: int | None = None, whole_site: bool = False
    ) -> None:
        self._session, self._shown, self._whole_site = session, shown, whole_site
        self._first_page = session.page
        self._document = served_document()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._lock = threading.Lock()
        self._request = _Request()
        self._connected = self._busy = self._has_news = self._closed = False
        self._frames = 0
        self._on_show = threading.Event()
        self._values = session.state.values
        self._header: Header | None = None
        self._bodies: dict[Page, Body] = {}
        self._sheet, self._messages = Sheet(), reveal(box("messages"), False)
        served = self._document is not None
        options = {"served": served, "whole_site": whole_site}
        self._script = Script(self._receive, options=options, status={}, css_classes=["script"], margin=0)
        self._page = box("page", text("waiting", _WAITING))
        size = f"{height or _NOTEBOOK_HEIGHT}px" if height or not served else "100dvh"
        self.root = box(
            f"phasescope {self._values['theme']}",
            self._page,
            self._script,
            sheet="root",
            sizing_mode="stretch_width",
            styles={"height": size},
        )
        session.listeners.append(self._notify)
        if self._document is not None:  # the first frame waits for the browser to send its link
            self._document.on_session_destroyed(self._close)
        else:
            self._show(_Request(), session.answer([{"kind": "refresh"}]))

    # From the browser to a drawing thread

    def post(self, kind: str, **details: Any) -> None:
        """Send an event from one of the widgets."""
        self._ask([{"kind": kind, **details}])

    def _receive(self, message: dict[str, Any]) -> None:
        """A message from the page's script."""
        self._connect()
        if "upload" in message:
            self._script.tell(more=self._session.receive(**message["upload"]))
            self._notify()
        elif "code" in message:
            self._sheet.show_code(str(message["code"]), bool(message["copied"]))
        elif "escape" in message:
            self._escape()
        else:
            events: list[Event] = [dict(event) for event in message["events"]]
            self._ask(events, count=int(message["count"]), draft=message["draft"], held=message["held"])

    def _connect(self) -> None:
        """Frames wait for the browser's first message, and are shown by the event loop that took it.

        A kernel may take messages in another thread than its cells, and whenever Panel takes one, it drops
        the changes that are not yet sent.
        """
        with suppress(RuntimeError):
            self._loop = asyncio.get_running_loop()
        self._document = served_document() or self._document  # it may be made first, and served later
        self._connected = True

    def _escape(self) -> None:
        if revealed(self._sheet.layout):
            self._sheet.close()
        elif self._values["enlarged"] != "none":
            self.post("type", name="enlarged", text="none")
        elif self._values["present"]:
            self.post("type", name="present", text="false")

    def _ask(self, events: list[Event], **gate: Any) -> None:
        """Requests that wait for a thread together get one answer."""
        with self._lock:
            request = self._request
            vars(request).update(gate)
            request.events += events[: _MAX_EVENTS - len(request.events)]
            start = bool(request.events) and self._connected and not self._busy
            self._busy |= start
        if start:
            drawing.schedule(self._draw, dragging=request.held)
        elif not request.held:
            drawing.hurry(self._draw)

    def _notify(self, at_once: bool = False) -> None:
        """Draw again, from any thread. News that comes in quick succession is shown once."""
        if at_once:
            self.post("refresh")
        elif not self._has_news:
            self._has_news = True
            timer = threading.Timer(_NEWS_SECONDS, self._announce)
            timer.daemon = True
            timer.start()

    def _announce(self) -> None:
        self._has_news = False
        self.post("refresh")

    def _draw(self) -> None:
        with self._lock:
            request = self._request
            self._request = _Request([], request.count, request.draft, request.held)
        if self._closed:
            return
        answer = self._session.answer(request.events, request.draft, drawing.crowded())
        show: Callable[[], Any] = partial(self._show, request, answer)
        self._on_show.clear()
        if self._closed:
            return
        if self._document is not None:
            show = partial(self._document.add_next_tick_callback, show)  # which locks the document
        if self._loop is None:
            show()
        elif not self._loop.is_closed():
            # Only the event loop touches a document, as Panel's changes to one are not atomic.
            self._loop.call_soon_threadsafe(show)
        if self._document is not None:
            # Frames that queued for the event loop would grow stale, and leave it no turn for the pings that
            # keep pages connected. So the queue stays before the drawing threads, where requests merge.
            self._on_show.wait(_SHOWING_SECONDS)

    def _close(self, event: Any) -> None:
        self._closed = True
        self._on_show.set()
        self._session.listeners.remove(self._notify)

    # From a drawing thread to the browser

    def _show(self, request: _Request, answer: Answer) -> None:
        """Send all the changes as one message, which also opens the gate."""
        if self._closed:
            return
        together = pn.io.hold(self._document) if self._document is not None else block_comm()
        with together:
            status = dict(self._script.status)
            try:
                status |= self._show_answer(request, answer)
            except Exception:
                log.exception("Could not show a frame")
            self._frames += 1
            self._script.status = status | {"answered": request.count, "frames": self._frames}
        if self._document is None:
            pn.io.push_notebook(self.root)
        self._on_show.set()
        with self._lock:
            self._busy = False
        self._ask([])
        if answer.frame is not None and answer.frame.values != self._values:
            self._values = dict(answer.frame.values)
            for other in self._session.listeners:
                if other != self._notify:
                    other()
        self._shown()

    def _show_answer(self, request: _Request, answer: Answer) -> dict[str, Any]:
        """Returns what the script needs to know."""
        status, body = {}, self._bodies.get(self._session.page)
        if answer.frame is not None:
            with adding_models(self._document, body is None or body.lacks_parts_for(answer.frame)):
                status = self._show_frame(answer.frame)
        for name, tip in answer.tips.items():
            if body and name in body.cards:
                body.cards[name].show_tip(tip)
        for name, content in answer.downloads:
            self._script.tell(download=name, content=base64.b64encode(content).decode())
        if answer.code:
            self._script.tell(code=answer.code)
        self._show_messages(list(dict.fromkeys(self._session.messages.values())))
        if answer.frame is not None:
            zoomed = [str(event.get("name")) for event in request.events if event.get("kind") == "zoom"]
            self._bodies[answer.frame.page].draw(answer.frame, zoomed)
        return status | {"reading": answer.reading}

    def _show_frame(self, frame: Frame) -> dict[str, Any]:
        page, values = frame.page, frame.values
        if self._header is None:
            self._header = Header(
                self._session, self._sheet, self.post, partial(self._script.tell, play=True)
            )
        first = page not in self._bodies
        if first:
            self._bodies[page] = Body(self._session, page, self.post)
        body = self._bodies[page]
        self._header.show(frame, body.controls)
        overtaken = any(event.get("kind") in ("type", "toggle") for event in self._request.events)
        body.show(frame, controls=first or not overtaken)
        for each in self._bodies.values():
            reveal(each.layout, each is body)
        parts = [self._header.layout, *(each.layout for each in self._bodies.values())]
        arrange(self._page, [*parts, self._sheet.layout, self._messages])
        update(self.root, css_classes=["phasescope", values["theme"], *["present"] * values["present"]])
        status = {name: values[name] for name in ("present", "lesson", "step", "sweep", "theme")}
        played = (values["sweep"], *(player.moves for player in page.controls(Player)))
        status |= {
            "page": page.name,
            "tabs": [values[tab.name] for tab in page.tabs],
            "positions": {name: frame.sliders[name].position(values[name]) for name in played},
        }
        return status if frame.link is None else status | self._address(page, frame.link)

    def _address(self, page: Page, link: str) -> dict[str, Any]:
        """Where other pages have no address of their own, the link names the page."""
        if self._whole_site:
            return {"link": link, "path": f"./{page.path}", "title": f"{page.title} · phasescope"}
        named = "" if page is self._first_page else f"page={page.name}"
        return {"link": "&".join(filter(None, (named, link)))}

    def _show_messages(self, messages: list[str]) -> None:
        if messages and not self._messages.objects:
            self._messages.objects = [
                text("message"),
                button("dismiss", "Close", partial(self.post, "dismiss")),
            ]
        if messages:
            update(self._messages[0], object=f'<div role="alert">{escape(chr(10).join(messages))}</div>')
        reveal(self._messages, bool(messages))
