"""A visitor's document, and the scripts and styles that it needs."""

import gzip
from functools import cache
from pathlib import Path

import bokeh
import panel as pn
from bokeh.document import Document
from bokeh.models import CustomJS
from bokeh.settings import settings as bokeh_settings
from panel.io.state import set_curdoc

from phasescope_app.dashboard.board import board_class
from phasescope_app.page import Page
from phasescope_app.site import Site
from phasescope_app.templates import TEMPLATES

_BOKEH_SCRIPTS = ("bokeh", "bokeh-widgets", "bokeh-tables")
_PANEL = "static/extensions/panel/"


@cache
def static_files() -> dict[str, Path]:
    """All that is served besides the pages, by address. The scripts come first, in the order they are run."""
    scripts, dist = bokeh_settings.bokehjs_path() / "js", Path(pn.__file__).parent / "dist"
    files = {f"static/js/{name}.min.js": scripts / f"{name}.min.js" for name in _BOKEH_SCRIPTS}
    files[_PANEL + "es-module-shims.min.js"] = next(dist.glob("bundled/*/*/dist/es-module-shims.min.js"))
    for path in dist / "panel.min.js", *dist.glob("css/*.css"), *dist.glob("bundled/theme/*.css"):
        files[_PANEL + path.relative_to(dist).as_posix()] = path
    return files


@cache
def static_content(address: str, compressed: bool) -> bytes:
    content = static_files()[address].read_bytes()
    return gzip.compress(content, 6) if compressed else content


def open_page(site: Site, page: Page, document: Document) -> None:
    """Put a new dashboard into a visitor's document."""
    version = f"?v={bokeh.__version__}-{pn.__version__}"
    document.template = TEMPLATES.get_template("page.html")
    document.template_variables.update(
        dist_url=_PANEL, scripts=[address + version for address in static_files() if address.endswith(".js")]
    )
    # The page shows its own notice, and reloads from its link when the server is back.
    document.config.update(reconnect_session=False, notify_connection_status=False, notifications=None)
    document.js_on_event("connection_lost", CustomJS(code="connectionLost()"))
    with set_curdoc(document):
        board = board_class(site, page)({}, whole_site=True)
        board.__panel__().server_doc(document, title=f"{page.title} · phasescope", location=False)
