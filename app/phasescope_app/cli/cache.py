"""`phasescope cache`."""

import sys
from importlib import import_module, resources
from pathlib import Path
from typing import Any

import click
import numpy as np

from phasescope.grids import warn_of_no_effect
from phasescope.simulation.campaign import WORKERS, write_archive
from phasescope.simulation.storage.blocks import key_digest
from phasescope.simulation.store import Store
from phasescope_app.cli.options import option
from phasescope_app.cli.output import Output, check_writable, output_options, progress, tell
from phasescope_app.export.tables import Columns, joined, table_of, text_blocks

ARCHIVES = ("shallow", "training", "figures", "deep")
_ID_LENGTH = 10
_LONGEST = 28  # characters of a list of values in the readable table


@click.group(invoke_without_command=True)
@click.pass_context
def cache(context: click.Context) -> None:
    """Look after the stored simulations. On its own, it lists them.

    They are kept in your cache folder, or in the folder that PHASESCOPE_CACHE names.

    \b
    Examples:
      phasescope cache list --shipped --csv
      phasescope cache export runs.zip
      phasescope cache import runs.zip
      phasescope cache remove --damaged
    """
    if context.invoked_subcommand is None:
        _list(False, Output("text", None))


@cache.command("list")
@click.option("--shipped", is_flag=True, help="Also list the results that come with the package.")
@output_options
def list_results(shipped: bool, output: Output) -> None:
    """List the stored results, with the number of seeds of each."""
    _list(shipped, output)


def _list(shipped: bool, output: Output) -> None:
    store = Store()
    index = store.index(shipped=shipped)
    kinds: dict[str, list[dict[str, Any]]] = {}
    for key, seeds in sorted(index, key=lambda entry: _order(entry[0])):
        row = {name: value for name, value in key.items() if value is not None} | {"seeds": seeds}
        row["id"] = key_digest(key)[:_ID_LENGTH]
        kinds.setdefault(str(key.get("kind")), []).append(row)
    if output.form != "text" or output.path:
        rows = [row for rows in kinds.values() for row in rows]
        output.table(_table(rows) if rows else {"kind": np.zeros(0), "seeds": np.zeros(0)})
    else:
        for kind, rows in kinds.items():
            short = [{name: _shortened(row[name]) for name in row if name != "kind"} for row in rows]
            click.echo("".join([f"{kind}\n", *text_blocks(_table(short))]))
    total = f"{len(index):,} results with {sum(seeds for _, seeds in index):,} seeds"
    tell(f"{total}{', shipped ones included' * shipped}. {store.folder} holds {store.size() / 1e6:.1f} MB.")


def _order(key: dict[str, Any]) -> list[tuple[float, str]]:
    """By the problem first, and then by the point."""
    values = [key[name] for name in sorted(key, key=lambda name: (name in ("weight_decay", "n_eff"), name))]
    return [(value, "") if isinstance(value, int | float) else (0, str(value)) for value in values]


def _table(rows: list[dict[str, Any]]) -> Columns:
    return joined([table_of(row) for row in rows])


def _shortened(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    text = value if value.isprintable() else repr(value)  # an imported key is not ours
    return text if len(text) <= _LONGEST else text[: _LONGEST - 3] + "..."


@cache.command("export")
@click.argument("file", type=Path)
def export_results(file: Path) -> None:
    """Write your results, without the shipped ones, to a zip FILE."""
    check_writable(file)
    store = Store()
    if not store.entries():
        raise click.ClickException(f"there is nothing to export: {store.folder} holds no results")
    click.echo(f"Wrote {store.export(file):,} seeds to {file}.")


@cache.command("import")
@click.argument("files", nargs=-1, required=True, type=Path)
def import_results(files: tuple[Path, ...]) -> None:
    """Add the results in exported FILES. A file with any fault adds nothing."""
    store = Store()
    for file in files:
        click.echo(f"Added {store.import_archive(file):,} seeds from {file}.")


@cache.command()
@click.argument("ids", nargs=-1)
@click.option("--damaged", is_flag=True, help="Remove what `cache check` reports, and keep every sound seed.")
def remove(ids: tuple[str, ...], damaged: bool) -> None:
    """Delete single results. `cache list` shows their IDS."""
    if not ids and not damaged:
        raise click.UsageError("give the id of a result, or --damaged")
    store = Store()
    for digest in dict.fromkeys([_digest(store, given) for given in ids]):
        click.echo(f"Deleted the {store.remove(digest):,} seeds of {digest[:_ID_LENGTH]}.")
    if damaged:
        click.echo(f"Deleted {store.remove_damaged():,} damaged files.")


def _digest(store: Store, given: str) -> str:
    if len(given) < _ID_LENGTH:
        raise click.UsageError(f"an id has at least {_ID_LENGTH} characters; got {given!r}")
    found = [digest for digest in store.entries() if digest.startswith(given.lower())]
    if len(found) > 1:
        raise click.UsageError(f"{given} could mean {' or '.join(found)}")
    if not found:
        raise click.ClickException(
            f"{store.folder} holds no result {given!r}; shipped results cannot be removed"
        )
    return found[0]


@cache.command()
@click.option("-y", "--yes", is_flag=True, help="Do not ask first.")
def clear(yes: bool) -> None:
    """Delete your results. The shipped ones stay."""
    store = Store()
    seeds = sum(count for _, count in store.index(shipped=False))
    what = f"{seeds:,} seeds in {store.folder}"
    if not yes and not sys.stdin.isatty():
        raise click.UsageError(f"add --yes to delete the {what}")
    if yes or click.confirm(f"Delete the {what}?"):
        store.clear()
        click.echo(f"Deleted the {what}.")


@cache.command()
def check() -> None:
    """Read every result, and report any damage. The exit status is 1 if there is some."""
    faults = Store().damaged()
    click.echo("\n".join(faults) or "No damage found.")
    if faults:
        raise click.ClickException(
            f"entries that cannot be read: {len(faults)}; see `cache remove --damaged`"
        )


@cache.command()
@click.argument("archives", nargs=-1, type=click.Choice(ARCHIVES, case_sensitive=False))
@click.option("--folder", type=Path, metavar="FOLDER", help="Write here, and not into the package.")
@option(WORKERS)
@click.option("--dry-run", is_flag=True, help="Only estimate the time and memory.")
def regenerate(archives: tuple[str, ...], folder: Path | None, workers: int | None, dry_run: bool) -> None:
    """Run all the shipped simulations anew, and rewrite their archives.

    Repeating an interrupted command resumes it.
    """
    from phasescope_app.cli.simulate import estimate

    if dry_run and workers is not None:
        warn_of_no_effect("workers", "a dry run")
    folder = folder or Path(str(resources.files("phasescope_assets"))) / "simulations"
    for name in archives or ARCHIVES:
        path = folder / f"{name}.zip"
        plan = import_module(f"phasescope.simulation.shipped_{name}").plan()
        click.echo(f"Runs for {path.name}: {estimate(*zip(*plan, strict=True))}")
        if not dry_run:
            folder.mkdir(parents=True, exist_ok=True)
            check_writable(path)
            with progress("runs") as report:
                write_archive(plan, path, workers=workers, progress=report)
            click.echo(f"Wrote {path}, {path.stat().st_size / 1e6:.1f} MB.")
