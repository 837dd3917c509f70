"""A page's HTML, made from its declaration once for all visitors."""

from functools import cache
from typing import Any

import bokeh
import jinja2
from markupsafe import Markup

from phasescope.readers import MAX_BYTES
from phasescope_app.charts.caption import typeset
from phasescope_app.charts.kept import kept_canvas
from phasescope_app.page import Page, View
from phasescope_app.site import Site

TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("phasescope_assets", "web"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=jinja2.StrictUndefined,
)
TEMPLATES.policies["json.dumps_kwargs"] = {}  # unsorted, as Bokeh defines each model before it refers to it
TEMPLATES.filters["typeset"] = lambda text: Markup(typeset(text))
TEMPLATES.filters["kind"] = lambda control: [kind.__name__ for kind in type(control).__mro__]

_SESSION_SCRIPT = "<!-- the visitor's session -->"


def scales(view: View) -> str:
    return "-".join("log" if log else "linear" for log in view.log)


def canvases(views: tuple[View, ...]) -> dict[str, Any]:
    """The empty plots that these views need, by the name of their scales."""
    return {scales(view): kept_canvas(*view.log) for view in views}


TEMPLATES.filters["scales"] = scales


@cache
def page_template(site: Site, page: Page) -> jinja2.Template:
    """The page as a template for Bokeh, which adds only the script that opens the visitor's session."""
    html = TEMPLATES.get_template("page.html").render(
        site=site,
        page=page,
        settings=site.settings(page),
        canvases=canvases(page.views),
        bokeh_version=bokeh.__version__,
        max_upload=MAX_BYTES,
        session_script=Markup(_SESSION_SCRIPT),
    )
    before, after = html.split(_SESSION_SCRIPT)
    # The two halves go in as data, so that nothing in them is read as a template again.
    return jinja2.Environment().from_string(
        "{{ before }}{% for doc in docs %}{% for root in doc.roots %}"
        '<div hidden id="{{ root.elementid }}"></div>'
        "{% endfor %}{% endfor %}{{ plot_script }}{{ after }}",
        globals={"before": before, "after": after},
    )
