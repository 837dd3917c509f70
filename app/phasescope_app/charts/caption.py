"""The words around a live plot, as HTML: its ticks, legend and colour bar."""

from functools import lru_cache
from html import escape

from phasescope_app.charts.chart import Area, Axis, Chart, ColourBar, Line, Mark, Points
from phasescope_app.charts.layers import DASHES
from phasescope_app.charts.palette import resolve
from phasescope_app.charts.ticks import ticks

_SHAPES = {
    "circle": '<circle cx="10" cy="5" r="3.2"/>',
    "square": '<path d="M7 2h6v6H7z"/>',
    "diamond": '<path d="M10 1l3 4-3 4-3-4z"/>',
    "triangle": '<path d="M10 1.5l4 7H6z"/>',
}


def typeset(text: str) -> str:
    """Plain text as HTML, with the subscript of n_eff set low."""
    return escape(text).replace("n_eff", "n<sub>eff</sub>")


@lru_cache(maxsize=256)
def tick_marks(axis: Axis) -> str:
    return "".join(
        f'<span style="--at:{axis.fraction(value):.2%}">{escape(text)}</span>'
        for value, text in ticks(axis).items()
        if axis.clip(value) == value
    )


def legend(chart: Chart, theme: str) -> str:
    entries = [_colour_bar(chart.colour_bar)] if chart.colour_bar else []
    entries += [f"<span>{_swatch(mark, theme)}{typeset(mark.name)}</span>" for mark in chart.legend]
    if chart.note:
        entries.append(f"<em>{typeset(chart.note)}</em>")
    return "".join(entries)


def _swatch(mark: Mark, theme: str) -> str:
    colour = resolve(mark.colour, theme)
    match mark:
        case Line():
            dashes = " ".join(map(str, DASHES[mark.dash]))
            shape = f'<path d="M0 5h20" stroke-width="{mark.width}" stroke-dasharray="{dashes}"/>'
        case Points():
            shape = f'<g fill="{resolve(mark.fill or mark.colour, theme)}">{_SHAPES[mark.marker]}</g>'
        case Area():
            shape = f'<path d="M3 0h14v10H3z" stroke="none" fill="{colour}"/>'
    # Lines that ignore the theme are drawn on a map's light colours, so their swatch gets such a ground too.
    ground = ' class="on-map"' if colour == resolve(mark.colour) and not isinstance(mark, Area) else ""
    return f'<svg viewBox="0 0 20 10" stroke="{colour}"{ground}><g opacity="{mark.alpha}">{shape}</g></svg>'


def _colour_bar(bar: ColourBar) -> str:
    bands = "".join(f'<i style="background:{colour}"></i>' for colour in bar.colours)
    edges = "".join(
        f'<b style="left:{index / len(bar.colours):.1%}">{escape(text)}</b>'
        for index, text in enumerate(bar.edges)
        if text
    )
    return f'<span><span>{typeset(bar.label)}</span><span class="colour-bar">{bands}{edges}</span></span>'
