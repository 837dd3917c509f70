"""Plots as files and as code. Matplotlib and HoloViews load only when a format needs them."""

from phasescope_app.export.code import as_command, as_python
from phasescope_app.export.figure import FORMS, Figure, Plot
from phasescope_app.page import Page, Scene, View

__all__ = ["FORMS", "as_command", "as_python", "download"]


def download(page: Page, view: View, scene: Scene, form: str) -> bytes:
    """A view as a file, where `form` is "csv", "svg", "pdf" or "png"."""
    return Figure(view.title, page, (Plot.of(view, scene),)).file(form)
