"""The tab on which visitors fit the theory to their own weights or learning curve."""

from collections.abc import Sequence
from html import escape

from phasescope.fitting.wording import about_curve, about_weights
from phasescope_app.charts.markup import typeset
from phasescope_app.page import Button, Group, Remark, Scene, View
from phasescope_app.pages.shallow.your_network import curve, weights

TAB = "yours"

_INVITATION = (
    "<p>The spectrum of a network's weights reveals how well it generalises. Choose a file of <b>weights</b> "
    "to predict its risk with no test data, or a <b>learning curve</b> to see where it goes next.</p>"
)


def shown(scene: Scene) -> bool:
    return scene.tab == TAB


def summary(scene: Scene) -> str:
    parts = []
    if file := weights.UPLOAD.of(scene):
        parts.append((file.name, about_weights(file.content)))
    if file := curve.UPLOAD.of(scene):
        parts.append((file.name, about_curve(file.content.fit)))
    return "".join(f"<p><b>{escape(name)}:</b> {typeset(text)}</p>" for name, text in parts) or _INVITATION


def unused(scene: Scene, views: Sequence[View]) -> list[str]:
    """The files that none of these views draws, and the buttons that have no adequate fit to go to."""
    names = []
    for part, view in zip((weights, curve), VIEWS, strict=True):
        fit = part.fit_of(scene)
        names += [part.UPLOAD.switch.name] * (view not in views)
        names += [f"go_to_{part.UPLOAD.name}"] * (fit is None or not fit.adequate)
    return names


GROUPS = tuple(
    Group(
        title,
        (
            Button(f"go_to_{part.UPLOAD.name}", "Move the sliders to this fit", part.settings),
            Remark(f"{part.UPLOAD.name}_units", part.UPLOAD.remark),
            part.UPLOAD,
        ),
        open=True,
        shown=shown,
        leading=True,
    )
    for title, part in (("From the weights", weights), ("From a learning curve", curve))
)
VIEWS = (
    View("weights_fit", "Your weights", weights.draw, shown=shown),
    View("curve_fit", "Your learning curve", curve.draw, shown=shown),
)
NAMES = {weights.UPLOAD.switch.name, curve.UPLOAD.switch.name, *(view.window.name for view in VIEWS)}
"""The settings that have an effect on these views."""
