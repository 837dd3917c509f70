"""The code that reproduces a plot."""

import json
import shlex
from typing import Any

from phasescope.settings import Flag, Setting
from phasescope_app.export.figure import plot_settings
from phasescope_app.page import Page, Scene, Upload, View

_LINE = 88


def changes(page: Page, scene: Scene) -> dict[str, Any]:
    """The settings that differ from the defaults, then a stand-in name for each uploaded file in use."""
    values = {name: scene.values[name] for name in plot_settings(page)}
    implied = page.defaults
    files = {}
    for upload in page.controls(Upload):
        switch = upload.switch.name
        used = values[switch] or any(dict(pin).get(switch) for pin in values[page.pins.name])
        if used and upload.name in scene.files:
            files[upload.name], implied[switch] = f"my_{upload.name}.csv", True
    return {name: value for name, value in values.items() if value != implied[name]} | files


def as_python(page: Page, view: View, scene: Scene) -> str:
    """A script that makes the plot, its numbers and a PDF file."""
    items = [
        f'"{name}": {_literal(page.settings.get(name), value)}'
        for name, value in changes(page, scene).items()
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


def _literal(setting: Setting | None, value: Any) -> str:
    if isinstance(value, bool):
        return repr(value)
    text = value if setting is None else setting.text(value)
    return text if isinstance(value, int | float) else json.dumps(text, ensure_ascii=False)


def as_command(page: Page, view: View, scene: Scene) -> str:
    """A shell command that writes the plot as a PDF file."""
    words = ["phasescope", "figure", view.name]
    for name, value in changes(page, scene).items():
        setting, option = page.settings.get(name), name.replace("_", "-")
        if isinstance(setting, Flag):
            words.append(f"--{option}" if value else f"--no-{option}")
        else:
            words += [f"--{option}", value if setting is None else setting.text(value)]
    return shlex.join([*words, "-o", f"{view.name}.pdf"])
