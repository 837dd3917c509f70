"""Where a command's table goes, and its progress bar."""

import io
import sys
import textwrap
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Any

import click
import numpy as np
from numpy.typing import NDArray

from phasescope.output import check_output, whole_file
from phasescope_app.export import tables
from phasescope_app.export.tables import Columns

INPUTS = "phasescope.inputs"
"""The key in click's `Context.meta` of the files that the command reads."""

_FORMS = {".csv": "csv", ".json": "json", ".txt": "text"}


@dataclass(frozen=True)
class Output:
    """`form` is "text", "csv" or "json". Without a `path`, it goes to standard output."""

    form: str
    path: Path | None

    def table(self, table: Columns, settings: Collection[str] = ()) -> None:
        """In text, the `settings` that are the same in every row go in one line above the rest."""
        if self.form != "text":
            self._write((tables.csv_blocks if self.form == "csv" else tables.json_blocks)(table))
            return
        fixed = {name: text for name in table if name in settings and (text := _only_value(table[name]))}
        heading = textwrap.fill(" ".join(f"{name}={text}" for name, text in fixed.items()), 110)
        rest = {name: column for name, column in table.items() if name not in fixed}
        self._write([heading + "\n\n"] * bool(fixed), tables.text_blocks(rest))

    def row(self, table: Columns) -> None:
        """A table of one row: one object in JSON, and a line for each column in text."""
        if self.form == "csv":
            self.table(table)
        elif self.form == "json":
            self._write([tables.json_objects(table), "\n"])
        else:
            width = max(map(len, table))
            self._write(
                f"{name:{width}}  {tables.cell_text(value.item())}\n" for name, value in table.items()
            )

    def _write(self, *parts: Iterable[str]) -> None:
        blocks = (block for part in parts for block in part)
        if self.path is not None:
            with whole_file(self.path) as file:
                file.writelines(block.encode(errors="replace") for block in blocks)
            return
        if self.form != "text" and isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors="replace")  # data is the same on every machine
        sys.stdout.writelines(blocks)


def _only_value(column: NDArray[Any]) -> str:
    """The one value that a column holds wherever it has any, or else an empty text."""
    present = column[~np.isnan(column) if column.dtype.kind == "f" else column != ""]
    return tables.cell_text(present[:1].tolist()[0]) if present.size and (present == present[0]).all() else ""


def check_writable(path: Path) -> None:
    """Refuse a path now, and not after the work is done. None of the command's inputs may be replaced."""
    check_output(path, click.get_current_context().meta.get(INPUTS, ()))


def input_file(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the argument FILE, which its output may not replace."""

    def note(ctx: click.Context, parameter: click.Parameter, path: str) -> str:
        ctx.meta[INPUTS] = [path]
        return path

    return click.argument("file", callback=note)(command)


def output_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command --json, --csv and --output, as the one argument `output`."""

    @click.option("--json", is_flag=True, help="Print JSON, with every digit.")
    @click.option("--csv", is_flag=True, help="Print CSV, with every digit.")
    @click.option("-o", "--output", type=Path, metavar="FILE", help="Write to a .csv, .json or .txt file.")
    @wraps(command)
    def with_output(json: bool, csv: bool, output: Path | None, **others: Any) -> None:
        if json and csv:
            raise click.UsageError("choose one of --json and --csv")
        if output:
            check_writable(output)
        implied = _FORMS.get(output.suffix.lower()) if output else "text"
        form = "json" if json else "csv" if csv else implied
        if form is None:
            raise click.UsageError(f"--output must end in .csv, .json or .txt; got {output}")
        if implied in ("csv", "json") and form != implied:
            raise click.UsageError(f"--{form} does not fit the name {output}")
        command(output=Output(form, output), **others)

    return with_output


# It gives no time to go, as one run can cost a thousand times another.
_BAR = "{l_bar}{bar}| {n_fmt}/{total_fmt} {unit} [{elapsed}]"


def tell(message: str) -> None:
    """A remark for the person, kept apart from the data on standard output."""
    click.echo(message, err=True)


@contextmanager
def progress(unit: str) -> Iterator[Callable[[int, int], None]]:
    """A function of (done, total) that shows a bar once the work proves long; in a log, only seldom."""
    from tqdm import tqdm

    terminal = sys.stderr.isatty()
    pace = (
        {"delay": 1, "mininterval": 0.1} if terminal else {"delay": 5, "mininterval": 15, "maxinterval": 60}
    )
    bars: list[tqdm] = []

    def report(done: int, total: int) -> None:
        if not bars:
            bars.append(
                tqdm(total=total, initial=done, unit=unit, bar_format=_BAR, leave=not terminal, **pace)
            )
        bars[0].update(done - bars[0].n)

    try:
        yield report
    finally:
        for bar in bars:
            bar.close()
