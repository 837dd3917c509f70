"""`phasescope train`."""

from pathlib import Path

import click
import numpy as np

from phasescope.dynamics.descent import OF_STEPS, Descent, trajectory
from phasescope.evolution.problem import PROBLEM
from phasescope.evolution.settings import NETWORK
from phasescope.evolution.sweeps import problem_columns
from phasescope.grids import names, refuse_others
from phasescope.output import whole_file
from phasescope.settings import Number, settings_of
from phasescope.simulation.store import Store
from phasescope.simulation.task import watcher
from phasescope_app.cli import papers
from phasescope_app.cli.options import option, parse_one
from phasescope_app.cli.output import Output, check_writable, output_options, progress, tell
from phasescope_app.cli.sections import Sectioned, Typed
from phasescope_app.cli.simulate import estimate
from phasescope_app.export.tables import table_of

_RUN = settings_of(Descent)
_VALUES = Number(
    name="values",
    label="Values",
    help="How many of the leading eigenvalues get a column.",
    default=3,
    low=0,
    high=1e6,
    whole=True,
)


@click.command(cls=Sectioned, sections={"Problem": (NETWORK, *papers.TARGET), "Run": _RUN})
@option(_VALUES)
@click.option("--weights", type=Path, metavar="FILE", help="Write the last weights to this .npy file.")
@click.option("--dry-run", is_flag=True, help="Only estimate the time and memory.")
@output_options
def train(typed: Typed, values: int, weights: Path | None, dry_run: bool, output: Output) -> None:
    """Train one network from its start, and print its risk, training error and spectrum at log-spaced times.

    The run is stored. One of gradient flow then appears on the dashboard's Training tab.

    \b
    Examples:
      phasescope train --d 40 --n-eff 14 --weight-decay 0.01 --noise 1 --init 1e-4 --time 1000
      phasescope train --network diagonal --optimizer adam --time 5000 -o adam.csv
      phasescope train --d 20 --width 5 --seed 3 --weights w.npy --csv
    """
    if dry_run and (weights or output != Output("text", None)):
        raise click.UsageError("--dry-run writes no table and no weights")
    if weights:
        if weights.suffix.lower() != ".npy":
            raise click.UsageError(f"--weights must end in .npy; got {weights}")
        check_writable(weights)
    base, _ = papers.read_problem(typed)
    of_problem, of_run = (
        {each.name: parse_one(each, typed[each.name]) for each in settings if each.name in typed}
        for settings in (PROBLEM, _RUN)
    )
    task, store = Descent(base.replace(**of_problem), **of_run), Store()
    if not task.batched:
        refuse_others(typed, typed.keys() - names(OF_STEPS), "gradient flow; give --optimizer sgd or adam")
    missing = 0 not in store.seeds(task.key())
    if missing and not dry_run:
        task.check_size()
    (click.echo if dry_run else tell)(f"Runs: {estimate([task], [1])}" if missing else "This run is stored.")
    if dry_run:
        return
    with progress("percent") as report:
        token = watcher.set(lambda fraction, record: report(round(100 * fraction), 100))
        try:
            path = trajectory(task, store)
        finally:
            watcher.reset(token)
    own = {name: value for name, value in task.key().items() if name in names(_RUN) and name != "time"}
    settings = problem_columns(task.problem) | papers.file_names(typed) | own
    leading = {f"value_{rank}": column for rank, column in enumerate(path.eigenvalues.T[:values], 1)}
    output.table(table_of(settings | path.columns() | leading), settings)
    tell(f"The least risk is {path.best_risk:.3g}, at time {path.best_time:.3g}.")
    if weights:
        with whole_file(weights) as file:
            np.save(file, path.weights)
