"""A figure: one or more drawn plots, with the settings that made them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from phasescope.settings import Refusal, Setting
from phasescope_app.charts.chart import Axis, Chart, Mark, Markers
from phasescope_app.export.tables import Columns, csv_blocks, joined, table_of
from phasescope_app.page import Page, Scene, Upload, Values, View

FORMS = ("svg", "pdf", "png", "csv")
GIF = "gif"  # for the views that play
_PER_TABLE = ("network",)  # in a chart's table, this is a setting of all its rows and no column
# Settings that can vary along a series. Any other column, such as "slope", only shares a setting's name.
_PER_ROW = ("n_eff", "weight_decay", "width", "alpha", "width_ratio")
_FOR_NEW_RUNS = ("follow", "seeds", "measurements")  # a plot shows every stored run, whatever these are


def plot_settings(page: Page) -> dict[str, Setting]:
    """The settings of a page on which a plot can depend."""
    return {
        name: setting
        for name, setting in page.settings.items()
        if name not in _FOR_NEW_RUNS and setting not in page.tabs
    }


def unused_by(page: Page, view: View, scene: Scene) -> set[str]:
    """The controls that have no effect on one plot, whichever tab is open."""
    options = {option.name for each in page.views for option in (*each.options, each.window)}
    own = {option.name for option in (*view.options, view.window)}
    return {*page.unused(_alone(view, scene)), *(options - own)}


def _alone(view: View, scene: Scene) -> Scene:
    return scene.but(present=True, plots=(view.name,))


@dataclass(frozen=True)
class Plot:
    """One panel. Where it joins the curves of several scenes, `scenes` has them by the name of the series."""

    view: View
    scene: Scene
    chart: Chart
    title: str
    scenes: Sequence[tuple[str, Scene]] = ()

    @classmethod
    def of(cls, view: View, scene: Scene, title: str = "") -> Plot:
        return cls(view, scene, view.chart(scene), title or view.title)

    @property
    def alone(self) -> Scene:
        """The scene of a page that presents only this plot, whichever tab was open."""
        return _alone(self.view, self.scene)

    @property
    def still(self) -> Chart:
        """The chart without the marker of the current point, which belongs to the controls."""
        named = tuple(mark for mark in self.chart.cursor if mark.name)
        return replace(self.chart, cursor=named, cursor_note="")


@dataclass(frozen=True)
class Figure:
    """`note` says what is the paper's and what is our choice.

    The plots fill rows of `columns`. In a picture, the first takes `lead` rows and columns.
    """

    title: str
    page: Page
    plots: tuple[Plot, ...]
    columns: int = 2
    note: str = ""
    lead: int = 1

    @property
    def panels(self) -> list[tuple[str, Chart]]:
        """The title and the chart of each plot, as a picture shows them."""
        return [(plot.title, plot.still) for plot in self.plots]

    @property
    def one_view(self) -> bool:
        """Whether all the plots, but for a larger first one, are of one view and can share a legend."""
        return len({plot.view.name for plot in self.plots[self.lead > 1 :]}) == 1

    def file(self, form: str) -> bytes:
        if form == GIF:
            from phasescope_app.export.animation import animation

            return animation(self)
        if form not in FORMS:
            raise Refusal(f"the format must be one of {', '.join((*FORMS, GIF))}; got {form!r}")
        if form == "csv":  # the byte order mark makes Excel read Greek letters
            return "".join(csv_blocks(self.table())).encode("utf-8-sig")
        from phasescope_app.export import drawing  # Matplotlib loads with the first picture

        with drawing.house_style():
            sheet = drawing.layout(self.panels, self.columns, one_legend=self.one_view, lead=self.lead)
            return drawing.picture(sheet, form, self.title, self.description())

    def unused(self) -> set[str]:
        """The controls that have no effect on any of the plots."""
        return set.intersection(*(unused_by(self.page, plot.view, plot.scene) for plot in self.plots))

    def settings(self, plot: Plot, changes: Values | None = None) -> dict[str, Any]:
        """The settings that have an effect on a plot or, with its `changes`, on one series.

        They are numbers, truth values and text. A file in use is given by its name.
        """
        scene = plot.scene.but(**changes or {})
        unused = unused_by(self.page, plot.view, scene)
        settings = {
            name: value if isinstance(value := scene.values[name], int | float) else setting.text(value)
            for name, setting in plot_settings(self.page).items()
            if name not in unused
        }
        for upload in self.page.controls(Upload):
            settings |= {} if upload.switch.name in unused else upload.arguments(scene)
        return settings

    def sources(self) -> list[str]:
        """What was read from each of the user's files."""
        scene = self.plots[0].scene
        uploads = (upload for upload in self.page.controls(Upload) if upload.name in scene.files)
        return [f"{scene.files[each.name].sentence} {each.remark(scene)}".strip() for each in uploads]

    def description(self) -> str:
        """The note, the sources and all the settings, for a file's metadata."""
        lines = [*filter(None, [self.note]), *self.sources()]
        for plot in self.plots:
            for name, scene in plot.scenes or [("", plot.scene)]:
                settings = self.settings(replace(plot, scene=scene))
                listed = ", ".join(f"{key}={value}" for key, value in settings.items() if value != "")
                lines.append(f"{', '.join(filter(None, (plot.title, name)))}: {listed}")
        return "\n".join(lines)

    def table(self) -> Columns:
        """A row for each point, with its own settings in columns whose names start with "setting_"."""
        parts = []
        for plot in self.plots:
            panel = {"panel": plot.title} if self.plots[1:] else {}
            for data, changes in self._data(plot.chart):
                varied = {name: data[name] for name in _PER_ROW if name in data}
                settings = self.settings(plot, changes).items()
                own = {f"setting_{name}": varied.get(name, value) for name, value in settings}
                parts.append(table_of(panel | data | own))
        if not parts:
            raise Refusal(f"this plot has no numbers to write. {self.plots[0].chart.note}".strip())
        return joined(parts)

    def _data(self, chart: Chart) -> Iterator[tuple[Columns, Values]]:
        """Each block of rows, with the settings in which it differs from the plot."""
        for table in chart.tables:
            own = {name: table[name] for name in table if name in _PER_TABLE}
            yield table_of({name: table[name] for name in table if name not in own}), own
        x, y = self.column_names(chart)
        for mark in chart.series:
            table = series_table(mark, x, y)
            drawn = ~np.isnan(table[x])
            if mark.written and drawn.any():
                yield {name: column[drawn] for name, column in table.items()}, mark.settings

    def column_names(self, chart: Chart) -> tuple[str, str]:
        """A name for each axis: that of the setting along it, or else its label in plain letters."""
        labelled = {setting.label: name for name, setting in self.page.settings.items()}

        def name(axis: Axis) -> str:
            label = axis.label.replace("×", "times").replace("√", "sqrt").replace("/", " over ")
            plain = "_".join(re.findall("[a-z0-9]+", label.lower()))
            return axis.column or labelled.get(axis.label.split(",")[0]) or plain

        x, y = name(chart.x), name(chart.y)
        return (x, y) if x and y and x != y else ("x", "y")


def download(page: Page, view: View, scene: Scene, form: str) -> bytes:
    """A view as a file, in one of `FORMS`."""
    return Figure(view.title, page, (Plot.of(view, scene),)).file(form)


def series_table(mark: Mark, x: str, y: str) -> Columns:
    """A series' points, with its error bars and extra columns."""
    columns: dict[str, Any] = {
        "series": mark.name,
        x: np.asarray(mark.x, float),
        y: np.asarray(mark.y, float),
    }
    if isinstance(mark, Markers) and mark.error is not None:
        columns["error_bar"] = np.asarray(mark.error, float)
    return table_of(columns | {name: values for name, values in mark.extra.items() if name not in columns})
