"""`phasescope figure`."""

import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import numpy as np

from phasescope.grids import parse_values, refuse_others, warn_of_no_effect
from phasescope.output import whole_file
from phasescope.settings import Refusal, Setting, quote
from phasescope_app.cli.options import File, Text, given_options, parse_one
from phasescope_app.cli.output import check_writable, progress, tell
from phasescope_app.cli.sections import Sectioned, Typed
from phasescope_app.command_line import flag
from phasescope_app.export.compose import compose, page_of, read_settings
from phasescope_app.export.figure import FORMS, GIF, Figure, plot_settings
from phasescope_app.export.presets import PRESETS
from phasescope_app.page import Page, Upload, Values
from phasescope_app.pages import PAGES

if TYPE_CHECKING:
    from phasescope_app.export.slider import Sweep

_STEPS = {1: 41, 2: 15}  # along each slider, by the number of sliders
_UNSEEN = ("settings",)  # the fields of a chart that only repeat what it was drawn from
_ENDINGS = [f".{form}" for form in (*FORMS, GIF, "html")]


def _options(page: Page) -> list[Setting]:
    options = list(plot_settings(page).values())
    for upload in page.controls(Upload):
        options.append(File(name=upload.name, label=upload.label, help=f"{upload.label}. {upload.help}"))
        for name, label in upload.keywords.items():
            options.append(Text(name=name, label=label, help=f"{label}, if {flag(upload.name)} asks for it."))
    return options


def _list(context: click.Context) -> None:
    formatter = context.make_formatter()
    for page in PAGES.values():
        with formatter.section(f"{page.title}: views"):
            formatter.write_dl([(view.name, view.title) for view in page.views])
        with formatter.section(f"{page.title}: presets"):
            own = {name: each for name, each in PRESETS.items() if each.page == page.name}
            formatter.write_dl([(name, f"{each.title}. {each.note}") for name, each in own.items()])
    click.echo(formatter.getvalue(), nl=False)


@click.command(cls=Sectioned, sections={page.title: _options(page) for page in PAGES.values()})
@click.argument("names", nargs=-1, metavar="NAME...")
@click.option(
    "-o",
    "--output",
    "paths",
    type=Path,
    multiple=True,
    metavar="FILE",
    help=f"The file to write: {', '.join(_ENDINGS)}. Repeat it for several. [default NAME.pdf]",
)
@click.option(
    "--sweep",
    "sweep",
    multiple=True,
    metavar="SETTING[=VALUES]",
    help=f"The slider of an .html file: a setting, over {_STEPS[1]} steps of its slider, or with a list or a "
    f"range, as in gamma=0.6:2:15. Give it twice for two sliders, of {_STEPS[2]} steps each.",
)
@click.option("--list", "listing", is_flag=True, help="List the names, and stop.")
def figure(
    names: tuple[str, ...], paths: tuple[Path, ...], sweep: tuple[str, ...], listing: bool, typed: Typed
) -> None:
    """Write a plot of the dashboard, or one of the papers' figures, with the stored simulations on it.

    NAME is a view or a preset (see --list). Several views of one page make a figure of several panels.
    An .html file has one or two sliders, and works with no server and no network.

    \b
    Examples:
      phasescope figure risk_samples --gamma 2 --ridge -o risk.pdf -o risk.csv
      phasescope figure diagram --colour risk --spectrum target.csv -o diagram.svg
      phasescope figure shallow_fig3 -o fig3.pdf
      phasescope figure risk_samples spectrum --sweep weight_decay -o lecture.html
    """
    if listing and (names or paths or sweep or typed):
        raise click.UsageError("--list takes no name and no other option")
    if listing:
        return _list(click.get_current_context())
    if not names:
        raise click.UsageError("name a figure; `phasescope figure --list` prints the names")
    names = tuple(name.lower().replace("-", "_") for name in names)
    page = page_of(names)
    refuse_others(typed, [setting.name for setting in _options(page)], f"{names[0]} ({page.title.lower()})")
    paths = paths or (Path(f"{'_'.join(names)}.{'html' if sweep else 'pdf'}"),)
    for path in paths:
        if path.suffix.lower() not in _ENDINGS:
            raise click.UsageError(f"--output must end in one of {', '.join(_ENDINGS)}; got {path}")
        check_writable(path)
    if sweep and not any(path.suffix.lower() == ".html" for path in paths):
        raise click.UsageError("--sweep makes a slider, so --output must end in .html")
    if len(sweep) not in (0, *_STEPS):
        raise click.UsageError(f"--sweep can be given once or twice; got it {len(sweep)} times")
    given = {
        name: parse_one(page.settings[name], text) if name in page.settings else text
        for name, text in typed.items()
    }
    values, files = read_settings(page, given)
    drawn = compose(names, values, files)
    if empty := [plot.view.name for plot in drawn.plots if plot.chart.empty]:
        message = (
            f"there is nothing to show in {', '.join(empty)} with these settings. "
            "If a simulation is missing, run `phasescope simulate` first"
        )
        if len(empty) == len(drawn.plots) and not sweep:
            raise click.ClickException(message)
        warnings.warn(message, stacklevel=1)
    forms = {path: path.suffix.lower()[1:] for path in paths}
    contents = {  # all are made before any is written
        path: _slider_page(names, values, files, drawn, sweep) if form == "html" else drawn.file(form)
        for path, form in forms.items()
    }
    # An option may matter in any frame of a slider, so only a still figure is drawn again without it.
    idle = set() if "html" in forms.values() else _idle(drawn, names, values, files)
    for name in sorted(typed.keys() & (drawn.unused() | idle)):
        warn_of_no_effect(name, "this figure")
    for path, content in contents.items():
        with whole_file(path) as file:
            file.write(content)
        click.echo(f"Wrote {path}.")
    for remark in filter(None, [*drawn.sources(), drawn.note]):
        tell(remark)


def _idle(drawn: Figure, names: tuple[str, ...], values: Values, files: Values) -> set[str]:
    """The settings and files without which the figure would be the same, though they are not the defaults."""
    idle = set()
    switches = {upload.switch.name: upload.name for upload in drawn.page.controls(Upload)}
    for name in values:
        with suppress(Refusal):  # then the figure needs it
            other = compose(names, {key: values[key] for key in values if key != name}, files)
            changed = other.plots[0].scene.values[name] != values[name]
            if changed and _same(other.panels, drawn.panels):
                idle |= {name, switches.get(name, name)}
    return idle | {name for switch, name in switches.items() if not values.get(switch)}


def _same(first: Any, second: Any) -> bool:
    """Whether two charts, or two of their parts, look alike."""
    if is_dataclass(first) and type(first) is type(second):
        parts = [each.name for each in fields(first) if each.name not in _UNSEEN]
        return all(_same(getattr(first, name), getattr(second, name)) for name in parts)
    if isinstance(first, Mapping) and isinstance(second, Mapping):
        return _same(list(first.items()), list(second.items()))
    if isinstance(first, list | tuple) and isinstance(second, list | tuple):
        return len(first) == len(second) and all(map(_same, first, second, strict=True))
    first, second = np.asarray(first), np.asarray(second)
    return np.array_equal(first, second, equal_nan=first.dtype.kind == second.dtype.kind == "f")


def _sweep(drawn: Figure, text: str, steps: int) -> Sweep:
    from phasescope_app.export.slider import Sweep

    page, scene = drawn.page, drawn.plots[0].alone
    name, _, listed = text.partition("=")
    name = name.strip().lower().lstrip("-").replace("-", "_")
    tracks = {name: track for name, track in page.sliders(scene).items() if name in plot_settings(page)}
    if name not in tracks:
        raise click.UsageError(f"--sweep must be one of {', '.join(tracks)}; got {quote(name)}")
    if name in drawn.unused():
        raise click.UsageError(f"--sweep {name} has no effect on this figure")
    track, own = tracks[name], scene.values[name]
    if not listed:
        return Sweep.along(track, own, steps)
    values = parse_values(track.setting, listed)
    if given_options(name) and own not in values:
        raise click.UsageError(f"{flag(name)} sets the slider's start, so --sweep must list its value")
    return Sweep(track.setting, values, values.index(own) if own in values else 0)


def _slider_page(
    names: tuple[str, ...], values: Values, files: Values, drawn: Figure, texts: tuple[str, ...]
) -> bytes:
    from phasescope_app.export.slider import slider_page

    texts = texts or (drawn.page.sweep,)
    sweeps = [_sweep(drawn, text, _STEPS[len(texts)]) for text in texts]
    if len({sweep.setting.name for sweep in sweeps}) < len(sweeps):
        raise click.UsageError(f"--sweep names {sweeps[0].setting.name} twice")
    with progress("frames") as report:
        return slider_page(lambda moved: compose(names, {**values, **moved}, files), sweeps, report).encode()
