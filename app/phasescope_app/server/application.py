"""The Tornado application: Panel's pages, websockets and authentication, and no other route."""

import asyncio
import ipaddress
import re
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

from bokeh.application.handlers import FunctionHandler
from bokeh.server.auth_provider import NullAuth
from bokeh.server.server import BaseServer
from bokeh.server.tornado import BokehTornado
from panel.auth import BasicAuthProvider
from panel.io.application import Application
from tornado.httpserver import HTTPServer
from tornado.ioloop import IOLoop

from phasescope_app.server import handlers
from phasescope_app.server.health import Health
from phasescope_app.server.login import Login, signing_key
from phasescope_app.server.options import Options
from phasescope_app.server.pages import open_page, static_files
from phasescope_app.site import Site

_MAX_MESSAGE = 4_000_000  # the longest link fits; files come in smaller chunks
_MAX_BODY = 10_000  # the only form is the login's
_PING_SECONDS = 30  # finds the pages of laptops that went to sleep, and keeps proxies from closing the rest


def host_pattern(options: Options, addresses: list[str]) -> str:
    """The names that a server on these addresses answers to.

    Any web site can point a name of its own at 127.0.0.1, and so reach a private server from the
    user's browser as if it were the same origin. It cannot do that with an address, or with localhost.
    """
    private = all(ipaddress.ip_address(address).is_loopback for address in addresses)
    if "*" in options.names or not (private or options.names):
        return ".*"
    names = [re.escape(name.partition(":")[0]) for name in (*options.names, options.address.lower())]
    return rf"(?:(?:.+\.)?localhost|\d+\.\d+\.\d+\.\d+|\[[\da-f:.]+\]|{'|'.join(filter(None, names))})$"


def _routes(application: BokehTornado, options: Options, health: Health) -> list[Any]:
    prefix = options.prefix
    routes: list[tuple[str, type, dict[str, Any]]] = [
        ("/health", handlers.HealthCheck, {"health": health}),  # for the image, which cannot know the prefix
        (f"{prefix}/health", handlers.HealthCheck, {"health": health}),
        *((f"{prefix}/{address}", handlers.Static, {"address": address}) for address in static_files()),
    ]
    if options.password:
        routes.append((f"{prefix}/login", Login, {"turn": asyncio.Lock()}))
    for path, context in application.applications.items():
        page = prefix + path
        other = prefix if path == "/" else f"{page}/"
        websocket = f"{page.rstrip('/')}/ws"
        shared = {"application_context": context, "bokeh_websocket_path": websocket}
        routes += [
            (page, handlers.PageHandler, shared),
            (websocket, handlers.Socket, shared),
            (other, handlers.Redirect, {"path": page}),
        ]
    routes.append(("/", handlers.Redirect, {"path": f"{prefix}/"}))
    return [*((re.escape(path), *rest) for path, *rest in routes), (".*", handlers.Refusal, {"status": 404})]


@asynccontextmanager
async def running(site: Site, options: Options, sockets: list[socket.socket]) -> AsyncIterator[None]:
    """Serve on these sockets until the block ends."""
    application = BokehTornado(
        {
            f"/{page.path}": Application(FunctionHandler(partial(open_page, site, page)))
            for page in site.pages.values()
        },
        prefix=options.prefix,
        auth_provider=BasicAuthProvider() if options.password else NullAuth(),
        cookie_secret=signing_key(options, "cookies"),
        secret_key=signing_key(options, "sessions"),
        sign_sessions=True,
        include_headers=[],  # a session's token is in the page, so it must not hold the cookies
        include_cookies=[],
        websocket_max_message_size_bytes=_MAX_MESSAGE,
        websocket_ping_interval=_PING_SECONDS,
        keep_alive_milliseconds=0,
        check_unused_sessions_milliseconds=1000,
        compress_response=True,
        log_function=lambda handler: None,  # links are the visitors' own business; faults log themselves
        options=options,
        websockets=set(),  # those that are open
    )
    # These come before Bokeh's and Panel's own routes, and match everything, so those are never reached.
    routes = _routes(application, options, Health(site))
    application.add_handlers(host_pattern(options, [each.getsockname()[0] for each in sockets]), routes)
    application.add_handlers(".*", [(".*", handlers.Refusal, {"status": 421})])
    http = HTTPServer(application, xheaders=True, max_body_size=_MAX_BODY, idle_connection_timeout=75)
    http.add_sockets(sockets)
    server = BaseServer(IOLoop.current(), application, http)
    server.start()
    try:
        yield
    finally:
        for websocket in list(application.settings["websockets"]):
            websocket.close(1001, "the server is stopping")
        server.stop()
        await http.close_all_connections()
        site.queue.shutdown()
