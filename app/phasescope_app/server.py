"""The Panel server."""

import threading

import panel as pn

from phasescope.simulation.store import Store
from phasescope_app.jobs import JobQueue, Limits
from phasescope_app.live.document import Connection
from phasescope_app.page import Page
from phasescope_app.pages import PAGES
from phasescope_app.site import Site
from phasescope_app.stored import Stored


def serve(port: int = 5006, address: str = "127.0.0.1", prefix: str = "") -> None:
    store = Store()
    site = Site(PAGES, Stored(store), JobQueue(store, Limits()))

    def application(page: Page):  # type: ignore[no-untyped-def]
        def open_page() -> None:
            Connection(site, page, pn.state.curdoc)

        return open_page

    threading.Thread(target=site.warm, daemon=True).start()
    pn.serve(
        {f"/{page.path}": application(page) for page in site.pages.values()},
        port=port,
        address=address,
        prefix=prefix,
        location=False,
        show=False,
        websocket_max_message_size=80_000_000,
    )
