"""The two parts of the page that Panel does not have, and shorthands for those that it has."""

from collections.abc import Callable
from typing import Any

import panel as pn
import param
from bokeh.models import CustomJS
from panel.custom import JSComponent

from phasescope_app.templates import web_file

# Panel's unseen scroll button would take a cell of a grid. See `reveal` for the other.
_EVERY_BOX = ".scroll-button, :host(.hidden) { display: none !important }"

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


def reveal(layout: Any, shown: bool) -> None:
    """Show or hide a box whose `display` is set by a style sheet, which overrides `visible`."""
    flag(layout, "hidden", not shown)


def arrange(layout: pn.Column, objects: list[Any]) -> None:
    if [id(each) for each in layout.objects] != [id(each) for each in objects]:
        layout.objects = objects
