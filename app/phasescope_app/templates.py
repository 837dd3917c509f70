"""The templates, styles and scripts in the package's `web` folder."""

from functools import cache
from importlib.resources import files

import jinja2
from markupsafe import Markup

from phasescope_app.charts.markup import typeset

TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("phasescope_assets", "web"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=jinja2.StrictUndefined,
)
TEMPLATES.filters["typeset"] = lambda text: Markup(typeset(text))


@cache
def web_file(name: str) -> str:
    return (files("phasescope_assets") / "web" / name).read_text(encoding="utf-8")
