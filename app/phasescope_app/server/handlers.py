"""The answers to HTTP requests. Errors are a line of plain words, and never a traceback."""

import logging
from http.client import responses
from typing import Any
from urllib.parse import urlsplit

from panel.io.server import DocHandler, WSHandler
from tornado.web import HTTPError, RequestHandler
from tornado.websocket import WebSocketHandler

from phasescope_app.server.health import Health
from phasescope_app.server.pages import static_content
from phasescope_app.templates import TEMPLATES

log = logging.getLogger(__name__)

_EXPLANATIONS = {
    404: "There is no such page.",
    421: "This server does not answer to that name. Its administrator can add the name with --hosts.",
    500: "Something went wrong on the server, and it has been logged.",
    503: "This server has as many pages open as it allows. Try again in a few minutes.",
}


class Plain(RequestHandler):
    """What all of the handlers share."""

    def set_default_headers(self) -> None:
        self.clear_header("Server")
        self.set_header("X-Content-Type-Options", "nosniff")
        self.set_header("Referrer-Policy", "same-origin")

    def write_error(self, status_code: int, **details: Any) -> None:
        page = TEMPLATES.get_template("error.html").render(
            title=responses.get(status_code, "Error"),
            explanation=_EXPLANATIONS.get(status_code, "The server cannot answer this request."),
            home=self.settings["options"].prefix + "/",
        )
        self.finish(page)


class Refusal(Plain):
    def initialize(self, status: int) -> None:
        self._status = status

    def prepare(self) -> None:
        if self._status == 421:
            log.warning("Refused the name %r. If it is this server's, add it to --hosts", self.request.host)
        raise HTTPError(self._status)


class Redirect(Plain):
    """To the same page with or without its last slash, on which its relative links depend."""

    def initialize(self, path: str) -> None:
        self._path = path

    def get(self) -> None:
        self.redirect(f"{self._path}?{self.request.query}" if self.request.query else self._path)


class HealthCheck(Plain):
    def initialize(self, health: Health) -> None:
        self._health = health

    async def get(self) -> None:
        status = await self._health.status()
        self.set_status(200 if status == "ok" else 503)
        self.set_header("Content-Type", "text/plain")
        self.set_header("Cache-Control", "no-store")
        self.write(status + "\n")

    head = get


class Static(Plain):
    """One of Bokeh's or Panel's files: compressed once, and kept by browsers under its version."""

    def initialize(self, address: str) -> None:
        self._address = address

    def get(self) -> None:
        compressed = "gzip" in self.request.headers.get("Accept-Encoding", "")
        if compressed:
            self.set_header("Content-Encoding", "gzip")
        kind = "css" if self._address.endswith(".css") else "javascript"
        self.set_header("Content-Type", f"text/{kind}; charset=utf-8")
        self.set_header("Cache-Control", "public, max-age=31536000, immutable")
        self.write(static_content(self._address, compressed))


def _check_room(handler: Any) -> None:
    contexts = handler.application.applications.values()
    pages = sum(session.connection_count for context in contexts for session in context.sessions)
    if pages >= handler.settings["options"].pages:
        log.warning("Refused a visitor: %d pages are open, the limit set by --pages", pages)
        raise HTTPError(503)


class PageHandler(Plain, DocHandler):
    async def prepare(self) -> None:
        await super(Plain, self).prepare()
        # The page sends its link itself. Bokeh would read it too, and let it choose a session to join.
        self.request.arguments.clear()
        self.request.headers.pop("Bokeh-Session-Id", None)
        _check_room(self)


class Socket(Plain, WSHandler):
    async def prepare(self) -> None:
        _check_room(self)
        await super(Plain, self).prepare()

    def check_origin(self, origin: str) -> bool:
        names = self.settings["options"].names
        if WebSocketHandler.check_origin(self, origin) or urlsplit(origin).netloc.lower() in names:
            return True
        log.warning(
            "Refused a websocket from a page at %r, as this server is %r. A proxy must forward Host",
            origin,
            self.request.host,
        )
        return False

    def open(self, *arguments: str, **keywords: str) -> None:
        self.set_nodelay(True)  # a message goes in three parts, and TCP would hold the later ones for 40 ms
        self.settings["websockets"].add(self)
        super().open(*arguments, **keywords)

    def on_close(self) -> None:
        self.settings["websockets"].discard(self)
        # A page that loses its connection reloads, so nobody will come back for its session.
        if self.connection is not None:
            self.connection.session.request_expiration()
        super().on_close()
