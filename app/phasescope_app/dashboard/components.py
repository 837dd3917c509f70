"""The two parts of the page that Panel does not have, and shorthands for those that it has."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import panel as pn
import param
from bokeh.document import Document
from bokeh.models import CustomJS
from panel.custom import JSComponent

from phasescope_app.templates import web_file

_EVERY_BOX = ".scroll-button { display: none !important }"  # unseen, it would still take a cell of a grid

REPORT = """
const options = {detail: {...detail, event: cb_obj}, bubbles: true, composed: true}
Bokeh.index.find_one(figure ?? cb_obj.origin).el.dispatchEvent(new CustomEvent("phasescope", options))
"""
"""JavaScript that hands one of Bokeh's events, with a `detail`, to the `Script` of the page around it."""


class GatedSlider(JSComponent):
    """A slider with a field for typing. It reports through the page's `Script`, and so through its gate.

    Panel's own sliders wait 50 ms before they report, and then report every move, even to a server that has
    fallen behind.
    """

    setting = param.Dict(doc="The name, label, help and words of the setting.")
    shown = param.Dict(
        doc="Its value as text, the positions of its handle and its stops, and if it is unused."
    )

    _esm = web_file("slider.js")


class Script(JSComponent):
    """The page's script: the gate, the keys, the address bar, the clipboard, and files in both directions."""

    options = param.Dict(doc="Whether the page fills the window, and whether its server has /health.")
    status = param.Dict(doc="The number of the last request that has been answered, and what the keys need.")

    _esm = web_file("painting.js") + web_file("page.js")

    def __init__(self, receive: Callable[[dict[str, Any]], None], **parameters: Any) -> None:
        super().__init__(**parameters)
        self._receive = receive

    # Panel documents these two methods as the way for a custom component to exchange messages.

    def _handle_msg(self, data: Any) -> None:
        self._receive(data)

    def tell(self, **message: Any) -> None:
        self._send_msg(message)


def report_js(figure: Any, **detail: Any) -> CustomJS:
    return CustomJS(args={"figure": figure, "detail": detail}, code=REPORT, module=False)


def styled(sheet: str, classes: str) -> dict[str, Any]:
    """The arguments that give a component a style sheet, and the CSS classes by which the sheets know it."""
    sheets = [web_file(f"{sheet}.css")]
    return {
        "stylesheets": sheets,
        "css_classes": classes.split(),
        "margin": 0,
        "align": "auto",
        "width": None,
    }


def box(classes: str, *objects: Any, sheet: str = "layout", **parameters: Any) -> pn.Column:
    options = styled(sheet, classes)
    options["stylesheets"][0] += _EVERY_BOX
    return pn.Column(*objects, **options, **parameters)


def text(classes: str, html: str = "", **parameters: Any) -> pn.pane.HTML:
    return pn.pane.HTML(html, disable_math=True, **styled("text", classes), **parameters)


def button(classes: str, label: str, act: Callable[[], object], **parameters: Any) -> pn.widgets.Button:
    return pn.widgets.Button(
        label=label, on_click=lambda event: act(), **styled("widgets", classes), **parameters
    )


def menu(
    classes: str, label: str, items: dict[str, str], act: Callable[[str], None]
) -> pn.widgets.MenuButton:
    """`items` maps the values that `act` gets to their labels."""
    pairs = [(title, value) for value, title in items.items()]
    widget = pn.widgets.MenuButton(label=label, items=pairs, **styled("widgets", f"menu {classes}"))
    widget.on_click(lambda event: act(event.new))
    return widget


def update(component: Any, **values: Any) -> None:
    """Set those parameters that differ. Most do not, and this is far quicker than `param.update`."""
    changes = {name: value for name, value in values.items() if getattr(component, name) != value}
    if changes:
        component.param.update(changes)


def flag(component: Any, name: str, on: bool) -> None:
    """Give a component a CSS class, or take it away."""
    update(component, css_classes=[each for each in component.css_classes if each != name] + [name] * on)


def restyle(component: Any, styles: dict[str, str]) -> None:
    update(component, styles=component.styles | styles)


def reveal(component: Any, shown: bool) -> Any:
    """Show or hide a component. Its `visible` would have Bokeh lay out the whole page again, each time."""
    if shown != revealed(component):
        restyle(component, {"display": "" if shown else "none"})
    return component


def revealed(component: Any) -> bool:
    return component.styles.get("display") != "none"


def adding_models(document: Document | None, adding: bool = True) -> AbstractContextManager[None]:
    """Bokeh walks through the whole document whenever it gains a model. In this block it does so once."""
    return document.models.freeze() if document is not None and adding else nullcontext()


def arrange(layout: pn.Column, objects: list[Any]) -> None:
    if [id(each) for each in layout.objects] != [id(each) for each in objects]:
        layout.objects = objects
