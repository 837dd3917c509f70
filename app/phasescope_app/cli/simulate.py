"""`phasescope simulate`."""

import warnings
from collections import Counter
from collections.abc import Sequence
from typing import Any

import click

from phasescope.grids import SYNTAX, warn_of_no_effect
from phasescope.settings import Refusal
from phasescope.simulation.campaign import WORKERS, run_campaign
from phasescope.simulation.settings import AUTO, SEEDS
from phasescope.simulation.shallow import Training
from phasescope.simulation.store import Store
from phasescope.simulation.task import Record, Task
from phasescope_app.cli import experiments, papers, trainings
from phasescope_app.cli.options import given_options, options
from phasescope_app.cli.output import Output, output_options, progress, tell
from phasescope_app.cli.planned import Planned
from phasescope_app.cli.sections import Sectioned, Typed
from phasescope_app.export.tables import Columns, joined, length, table_of
from phasescope_app.jobs import duration

MAX_RUNS = 10_000_000
PAPERS = (trainings.PAPER, experiments.PAPER)


@click.command(cls=Sectioned, sections=papers.sections(PAPERS) | trainings.FIGURES, epilog=SYNTAX)
@options(SEEDS, WORKERS)
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster, such as tcp://head:8786.")
@click.option("--dry-run", is_flag=True, help="Only estimate the time and memory.")
@output_options
def simulate(
    typed: Typed, seeds: int | str, workers: int | None, scheduler: str | None, dry_run: bool, output: Output
) -> None:
    """Train real networks on fresh data, and print their errors beside the theory's.

    Each seed is stored as it finishes, and appears on the dashboard. Stored seeds are not run again, so
    repeating a command resumes it. Settings take lists and ranges, as in `phasescope sweep`.

    \b
    Examples:
      phasescope simulate --network diagonal --d 200 --n-eff 10:1000:5 --weight-decay 0.1 --seeds 20
      phasescope simulate --d 30 --n-eff 1,3,10 --measurements network,gaussian
      phasescope simulate --d 30 --n-eff 30 --width 2,5,full
      phasescope simulate --d 400 --n-eff 1:1e4:9 --dry-run
      phasescope simulate --preset shallow_fig8 --gamma 0.75
      phasescope simulate --method ridge,kernel --alpha 1,2,4 --d 100
      phasescope simulate --experiment equivalence --depth 3 --d 100 --inputs 1e4
    """
    if workers and scheduler:
        raise click.UsageError("--workers does not apply with --scheduler, whose cluster has its own")
    planned = plan(typed, seeds)
    tasks, runs = [each.task for each in planned], sum(each.seeds for each in planned)
    if runs > MAX_RUNS:
        raise Refusal(f"a campaign can hold at most {MAX_RUNS:,} runs; this one has {runs:,}")
    store = Store()
    missing = [
        each.seeds - sum(seed < each.seeds for seed in store.seeds(each.task.key())) for each in planned
    ]
    for task, count in zip(tasks, missing, strict=True):
        if count and isinstance(task, Training):
            task.check_size(local=not (scheduler or dry_run))
    (click.echo if dry_run else tell)(f"Runs: {runs - sum(missing):,} stored, {estimate(tasks, missing)}")
    if dry_run:
        for name in given_options("workers", "scheduler", "json", "csv", "output"):
            warn_of_no_effect(name, "a dry run")
        return
    try:
        results = _run(planned, store=store, workers=workers, scheduler=scheduler)
    except KeyboardInterrupt:
        tell("Finished seeds are stored. Run the same command again to resume.")
        raise
    tables = [table_of(each.rows(records)) for each, records in zip(planned, results, strict=True)]
    output.table(joined(tables), papers.setting_columns(PAPERS))
    _warn_of_doubts(planned, tables)


def plan(typed: Typed, seeds: int | str) -> list[Planned]:
    """The tasks that the options describe, each with its number of seeds."""
    planned = trainings.figure_plan(typed) if trainings.names_a_figure(typed) else papers.work(PAPERS, typed)
    return [each if seeds == AUTO else each._replace(seeds=int(seeds)) for each in planned]


def _run(planned: Sequence[Planned], **where: Any) -> list[list[Record]]:
    """The records of each task. Tasks with the same number of seeds run as one campaign."""
    results: dict[int, list[Record]] = {}
    total, before = sum(each.seeds for each in planned), 0
    with progress("runs") as report:

        def advance(done: int, _: int) -> None:
            report(before + done, total)

        for seeds in dict.fromkeys(each.seeds for each in planned):
            tasks = {at: each.task for at, each in enumerate(planned) if each.seeds == seeds}
            records = run_campaign(list(tasks.values()), seeds, progress=advance, **where)
            results.update(zip(tasks, records, strict=True))
            before += seeds * len(tasks)
    return [results[at] for at in range(len(planned))]


def _warn_of_doubts(planned: Sequence[Planned], tables: Sequence[Columns]) -> None:
    runs, doubtful = 0, Counter[str]()
    for each, table in zip(planned, tables, strict=True):
        runs += each.seeds * length(table)
        doubtful.update({text: int(table[name].sum()) for name, text in each.doubts.items() if name in table})
    for text, count in (+doubtful).items():
        warnings.warn(f"{count} of {runs} runs {text}", stacklevel=1)


def estimate(tasks: Sequence[Task], counts: Sequence[int]) -> str:
    """What it takes to run each task so many times."""
    costs = [(task.cost(), count) for task, count in zip(tasks, counts, strict=True) if count]
    if not costs:
        return "none to do."
    seconds = max(1, sum(cost.seconds * count for cost, count in costs))
    megabytes = max(1, *(cost.memory_bytes / 1e6 for cost, _ in costs))
    return f"{sum(counts):,} to do. About {duration(seconds)} on one core, and {megabytes:,.0f} MB for a run."
