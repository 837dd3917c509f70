"""The dashboard's plots, for notebooks and scripts."""

from __future__ import annotations

import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from phasescope.output import whole_file
from phasescope.settings import Refusal
from phasescope_app.export.compose import compose, page_of, read_settings
from phasescope_app.export.figure import Figure
from phasescope_app.page import Upload

if TYPE_CHECKING:
    import holoviews as hv
    import matplotlib.figure
    import pandas as pd
    from matplotlib.axes import Axes

Name = str | Sequence[str]


def _figure(name: Name, settings: dict[str, Any]) -> Figure:
    names: list[Any] = list(name) if isinstance(name, list | tuple) else [name]
    drawn = compose(names, *read_settings(page_of(names), settings))
    for unused in sorted(settings.keys() & drawn.unused()):
        warnings.warn(f"{unused} has no effect on this figure", stacklevel=3)
    return drawn


def plot(name: Name, /, **settings: Any) -> hv.Overlay | hv.Layout:
    """A plot of the dashboard as a HoloViews object, with the stored simulations on it.

    Parameters
    ----------
    name : str or list of str
        A view, such as "risk_samples", or a paper's figure, such as "shallow_fig3". A list of views makes
        several panels. `phasescope figure --list` prints the names.
    **settings
        Those of the page's link, as values or as text. `problem` takes a `Problem`. `spectrum` and `points`
        take a path, an array or a data frame, and keywords such as `points_risk` choose their columns.

    Returns
    -------
    holoviews.Overlay or holoviews.Layout
        An overlay has one labelled element for each series. Several panels make a layout.

    Examples
    --------
    >>> len(plot("risk_decay", gamma=2).Curve.Quadratic_network)
    200
    """
    from phasescope_app.charts.overlay import overlay_of

    return overlay_of(_figure(name, settings))


def figure(
    name: Name, /, ax: Axes | Sequence[Axes] | None = None, **settings: Any
) -> matplotlib.figure.Figure:
    """A plot of the dashboard as a Matplotlib figure, in the style of the current rcParams.

    Parameters
    ----------
    name, **settings
        As for `plot`.
    ax : matplotlib.axes.Axes or a sequence of them, optional
        Where to draw: one for each panel. By default pyplot makes a new figure.

    Returns
    -------
    matplotlib.figure.Figure
        Each series in the legend is an artist with that label.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> ax = Figure().subplots()
    >>> _ = figure("risk_samples", ax=ax, gamma=1.7)
    >>> ax.get_legend_handles_labels()[1]
    ['Quadratic network', 'Bayes']
    """
    from phasescope_app.export import drawing

    drawn = _figure(name, settings)
    if ax is None:
        import matplotlib.pyplot as plt

        sheet = plt.figure(layout="constrained")
        return drawing.layout(
            drawn.panels, drawn.columns, one_legend=drawn.one_view, lead=drawn.lead, sheet=sheet
        )
    places = np.ravel(np.asarray(ax, object))
    if len(places) != len(drawn.plots):
        raise Refusal(f"ax must hold {len(drawn.plots)} axes, one for each panel; got {len(places)}")
    for axes, (_, chart) in zip(places, drawn.panels, strict=True):
        drawing.draw(axes, chart, axes.bbox.width / axes.figure.dpi)
        if chart.legend:
            axes.legend()
    return places[0].figure.figure  # the whole figure, also from within a subfigure


def table(name: Name, /, **settings: Any) -> pd.DataFrame:
    """A plot's numbers, as its CSV file has them.

    Parameters
    ----------
    name, **settings
        As for `plot`.

    Returns
    -------
    pandas.DataFrame
        A row for each point. `attrs["sources"]` says what was read from each file.

    Examples
    --------
    >>> table("risk_samples", gamma=1.7).series.unique().tolist()
    ['Quadratic network', 'Bayes']
    """
    import pandas as pd

    drawn = _figure(name, settings)
    frame = pd.DataFrame(drawn.table())
    frame.attrs["sources"] = drawn.sources()
    return frame


def save(name: Name, path: str | os.PathLike[str], /, **settings: Any) -> None:
    """Write a plot to a file, whole or not at all. A file that the plot was read from is never replaced.

    Parameters
    ----------
    name, **settings
        As for `plot`.
    path : str or path
        It ends in .svg, .pdf, .png or .csv; or, for a plot of the Training tab, in .gif.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save("spectrum", f"{folder}/spectrum.csv", n_eff=30)
    """
    drawn = _figure(name, settings)
    sources = (settings.get(upload.name) for upload in drawn.page.controls(Upload))
    inputs = [source for source in sources if isinstance(source, str | os.PathLike)]
    content = drawn.file(Path(path).suffix.lower().removeprefix("."))
    with whole_file(path, inputs) as file:
        file.write(content)
