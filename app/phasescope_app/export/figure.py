"""A figure: one or more drawn plots, with the settings that made them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from phasescope.settings import Setting
from phasescope_app.charts.chart import Axis, Chart, Mark, Markers
from phasescope_app.export.tables import Table, csv_blocks, joined, table_of
from phasescope_app.page import Page, Scene, View

FORMS = ("svg", "pdf", "png", "csv")
_FOR_NEW_RUNS = ("seeds", "measurements")  # a plot shows every stored run, whatever these are


def plot_settings(page: Page) -> dict[str, Setting]:
    """The settings of a page on which a plot can depend."""
    return {
        name: setting
        for name, setting in page.settings.items()
        if name not in _FOR_NEW_RUNS and setting not in page.tabs
    }


@dataclass(frozen=True)
class Plot:
    """One panel. Where it joins the curves of several scenes, `scenes` has them by the name of the series."""

    view: View
    scene: Scene
    chart: Chart
    title: str
    scenes: Sequence[tuple[str, Scene]] = ()

    @classmethod
    def of(cls, view: View, scene: Scene, title: str = "") -> "Plot":
        return cls(view, scene, view.chart(scene), title or view.title)

    @property
    def alone(self) -> Scene:
        """The scene of a page that presents only this plot, whichever tab was open."""
        return self.scene.but(present=True, plots=(self.view.name,))

    @property
    def still(self) -> Chart:
        """The chart without the marker of the current point, which belongs to the controls."""
        named = tuple(mark for mark in self.chart.cursor if mark.name)
        return replace(self.chart, cursor=named, cursor_note="")


@dataclass(frozen=True)
class Figure:
    """`note` says what is the paper's and what is our choice. The plots fill rows of `columns`."""

    title: str
    page: Page
    plots: tuple[Plot, ...]
    columns: int = 2
    note: str = ""

    def file(self, form: str) -> bytes:
        if form not in FORMS:
            raise ValueError(f"the format must be one of {', '.join(FORMS)}; got {form!r}")
        if form == "csv":  # the byte order mark makes Excel read Greek letters
            return "".join(csv_blocks(self.table())).encode("utf-8-sig")
        from phasescope_app.export.drawing import render

        return render(self, form)

    def unused(self) -> set[str]:
        """The controls that have no effect on any of the plots."""
        return set.intersection(*(set(self.page.unused(plot.alone)) for plot in self.plots))

    def settings(self, plot: Plot) -> dict[str, Any]:
        """The settings that have an effect on a plot, as numbers, truth values and text."""
        options = {option.name for view in self.page.views for option in (*view.options, view.window)}
        options -= {option.name for option in (*plot.view.options, plot.view.window)}
        skipped = {*self.page.unused(plot.alone), *options}
        return {
            name: value if isinstance(value := plot.scene.values[name], int | float) else setting.text(value)
            for name, setting in plot_settings(self.page).items()
            if name not in skipped
        }

    def description(self) -> str:
        """The note and all the settings, for a file's metadata."""
        lines = [self.note] if self.note else []
        for plot in self.plots:
            for name, scene in plot.scenes or [("", plot.scene)]:
                settings = self.settings(replace(plot, scene=scene))
                listed = ", ".join(f"{key}={value}" for key, value in settings.items() if value != "")
                lines.append(f"{', '.join(filter(None, (plot.title, name)))}: {listed}")
        return "\n".join(lines)

    def table(self) -> Table:
        """A row for each point, with the settings in columns whose names start with "setting_"."""
        parts = []
        for plot in self.plots:
            panel = {"panel": plot.title} if self.plots[1:] else {}
            for data in self._data(plot):
                name = str(data["series"][0]) if "series" in data else ""
                scene = next((each for key, each in plot.scenes if name.split(", ")[0] == key), plot.scene)
                settings = self.settings(replace(plot, scene=scene))
                parts.append(table_of(panel | data | {f"setting_{key}": settings[key] for key in settings}))
        if not parts:
            raise ValueError(f"this plot has no numbers to write. {self.plots[0].chart.note}".strip())
        return joined(parts)

    def _data(self, plot: Plot) -> list[Table]:
        if plot.chart.table is not None:
            return [table_of(plot.chart.table)]
        x, y = self.column_names(plot.chart)
        tables = [series_table(mark, x, y) for mark in plot.chart.series]
        kept = [{name: column[~np.isnan(table[x])] for name, column in table.items()} for table in tables]
        return [table for table in kept if table[x].size]

    def column_names(self, chart: Chart) -> tuple[str, str]:
        """A name for each axis: that of the setting along it, or else its label in plain letters."""
        labelled = {setting.label: name for name, setting in self.page.settings.items()}

        def name(axis: Axis) -> str:
            label = axis.label.replace("×", "times").replace("√", "sqrt").replace("/", " over ")
            return labelled.get(axis.label.split(",")[0]) or "_".join(re.findall("[a-z0-9]+", label.lower()))

        x, y = name(chart.x), name(chart.y)
        return (x, y) if x and y and x != y else ("x", "y")


def series_table(mark: Mark, x: str, y: str) -> Table:
    """A series' points, with its error bars and extra columns."""
    columns: dict[str, Any] = {
        "series": mark.name,
        x: np.asarray(mark.x, float),
        y: np.asarray(mark.y, float),
    }
    if isinstance(mark, Markers) and mark.error is not None:
        columns["error_bar"] = np.asarray(mark.error, float)
    return table_of(columns | {name: values for name, values in mark.extra.items() if name not in columns})
