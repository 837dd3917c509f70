"""The code that reproduces a plot."""

import json
from typing import Any

from phasescope.settings import Setting
from phasescope_app.command_line import command_line
from phasescope_app.export.figure import plot_settings, unused_by
from phasescope_app.page import Page, Scene, Upload, View

_LINE = 88


def changes(page: Page, view: View, scene: Scene) -> dict[str, Any]:
    """The plot's settings that differ from the defaults, then each uploaded file in use with its choices."""
    unused = unused_by(page, view, scene)
    values = {name: scene.values[name] for name in plot_settings(page) if name not in unused}
    implied = page.defaults
    files: dict[str, Any] = {}
    for upload in page.controls(Upload):
        for holder in scene, *(scene.but(**dict(pin)) for pin in scene.pins):
            if upload.switch.name not in unused and (arguments := upload.arguments(holder)):
                files |= arguments
                implied[upload.switch.name] = True
    return {name: value for name, value in values.items() if value != implied[name]} | files


def as_python(page: Page, view: View, scene: Scene) -> str:
    """A script that makes the plot, its numbers and a PDF file."""
    items = [
        f'"{name}": {literal(page.settings.get(name), value)}'
        for name, value in changes(page, view, scene).items()
    ]
    settings = f"settings = {{{', '.join(items)}}}"
    if len(settings) > _LINE:
        settings = "\n".join(["settings = {", *(f"    {item}," for item in items), "}"])
    rest = ", **settings" if items else ""
    lines = [
        "from phasescope_app import plot, save, table",
        "",
        *[settings] * bool(items),
        f'numbers = table("{view.name}"{rest})  # a pandas data frame',
        f'save("{view.name}", "{view.name}.pdf"{rest})',
        f'plot("{view.name}"{rest})  # a HoloViews overlay',
    ]
    return "\n".join(lines) + "\n"


def literal(setting: Setting | None, value: Any) -> str:
    if isinstance(value, bool):
        return repr(value)
    text = value if setting is None else setting.text(value)
    return text if isinstance(value, int | float) else json.dumps(text, ensure_ascii=False)


def as_command(page: Page, view: View, scene: Scene) -> str:
    """A shell command that writes the plot as a PDF file."""
    return command_line(
        ["figure", view.name], page.settings.values(), changes(page, view, scene), f"{view.name}.pdf"
    )
