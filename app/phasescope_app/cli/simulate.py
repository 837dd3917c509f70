"""`phasescope simulate`."""

from collections.abc import Sequence

import click

from phasescope.simulation.campaign import SEEDS, WORKERS, run_campaign
from phasescope.simulation.shallow import Training
from phasescope.simulation.store import Store
from phasescope.simulation.task import Task
from phasescope_app.cli import experiments, grids
from phasescope_app.cli.options import options
from phasescope_app.cli.output import Output, output_options, progress, tell
from phasescope_app.cli.sections import Sectioned, Typed
from phasescope_app.export.tables import joined
from phasescope_app.jobs import duration

MAX_RUNS = 10_000_000


@click.command(cls=Sectioned, sections=experiments.SECTIONS, epilog=grids.SYNTAX)
@options(SEEDS, WORKERS)
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster, such as tcp://head:8786.")
@click.option("--dry-run", is_flag=True, help="Only estimate the time and memory.")
@output_options
def simulate(
    typed: Typed, seeds: int, workers: int | None, scheduler: str | None, dry_run: bool, output: Output
) -> None:
    """Train real networks on fresh data, and print their errors beside the theory's.

    Each seed is stored as it finishes, and appears on the dashboard. Stored seeds are not run again, so
    repeating a command resumes it. Settings take lists and ranges, as in `phasescope sweep`.

    \b
    Examples:
      phasescope simulate --network diagonal --d 200 --n-eff 10:1000:5 --weight-decay 0.1 --seeds 20
      phasescope simulate --d 30 --n-eff 1,3,10 --measurements network,gaussian
      phasescope simulate --d 400 --n-eff 1:1e4:9 --dry-run
      phasescope simulate --method ridge,kernel --alpha 1,2,4 --d 100
      phasescope simulate --experiment equivalence --depth 3 --d 100 --inputs 1e4
    """
    if workers and scheduler:
        raise click.UsageError("--workers does not apply with --scheduler, whose cluster has its own")
    planned = experiments.plan(typed)
    if not planned:
        raise click.UsageError("none of these methods has a penalty and can be simulated at these settings")
    tasks = [each.task for each in planned]
    if len(tasks) * seeds > MAX_RUNS:
        raise ValueError(
            f"a campaign can hold at most {MAX_RUNS:,} runs; this one has {len(tasks) * seeds:,}"
        )
    store = Store()
    missing = [seeds - sum(seed < seeds for seed in store.seeds(task.key())) for task in tasks]
    for task, count in zip(tasks, missing, strict=True):
        if count and isinstance(task, Training):
            task.check_size(local=not (scheduler or dry_run))
    stored = len(tasks) * seeds - sum(missing)
    (click.echo if dry_run else tell)(f"Runs: {stored:,} stored, {estimate(tasks, missing)}")
    if dry_run:
        return
    try:
        with progress("runs") as report:
            results = run_campaign(
                tasks, seeds, store=store, workers=workers, scheduler=scheduler, progress=report
            )
    except KeyboardInterrupt:
        tell("Finished seeds are stored. Run the same command again to resume.")
        raise
    table = joined([each.rows(records) for each, records in zip(planned, results, strict=True)])
    output.table(table, experiments.SETTING_COLUMNS)
    experiments.warn_of_unconverged(table)


def estimate(tasks: Sequence[Task], counts: Sequence[int]) -> str:
    """What it takes to run each task so many times."""
    costs = [(task.cost(), count) for task, count in zip(tasks, counts, strict=True) if count]
    if not costs:
        return "none to do."
    seconds = max(1, sum(cost.seconds * count for cost, count in costs))
    megabytes = max(1, *(cost.memory_bytes / 1e6 for cost, _ in costs))
    return f"{sum(counts):,} to do. About {duration(seconds)} on one core, and {megabytes:,.0f} MB for a run."
