"""`phasescope serve`."""

from typing import Any

import click

from phasescope.grids import warn_of_no_effect
from phasescope_app import server
from phasescope_app.cli.options import lessons_option, options
from phasescope_app.jobs import LIMITS, Limits
from phasescope_app.server.options import SETTINGS


@click.command()
@click.option("--open", "show", is_flag=True, help="Open the page in a browser.")
@click.option(
    "--check", is_flag=True, help="Compile the kernels, try the pages, lessons and store, and exit."
)
@lessons_option
@options(*SETTINGS, *LIMITS, prefix="PHASESCOPE")
def serve(show: bool, check: bool, **values: Any) -> None:
    """Serve the dashboard.

    Set PHASESCOPE_PASSWORD to ask visitors for a password, and PHASESCOPE_COOKIE_SECRET to keep them
    signed in over a restart. PHASESCOPE_CACHE names the folder for simulation results.

    \b
    Examples:
      phasescope serve --open
      phasescope serve --address 0.0.0.0 --processes 2
      phasescope serve --prefix /phasescope --hosts lab.example.org
    """
    if check and show:
        warn_of_no_effect("open", "a check")
    limits = Limits(**{limit.name: values.pop(limit.name) for limit in LIMITS})
    chosen = server.Options(limits=limits, **values)
    if check:
        server.check(chosen)
        click.echo("The solvers, trainers, pages, lessons and store all work.")
    else:
        server.serve(chosen, show=show)
