"""The `phasescope` command. Each subcommand is a module, imported only when it is called."""

import atexit
import gc
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Any

import click

COMMANDS = {
    "serve": "Serve the dashboard.",
    "solve": "The theory at one point.",
    "sweep": "The theory along curves and over grids.",
    "simulate": "Train real networks, and compare them with the theory.",
    "figure": "Write a plot as SVG, PDF, PNG, CSV or an HTML page with a slider.",
    "cache": "List, check, export, import or clear the stored simulations.",
}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            ctx.fail(f"there is no command {cmd_name!r}; choose from {', '.join(COMMANDS)}")
        return getattr(import_module(f"{__name__}.{cmd_name}"), cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))


@click.group(
    cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(package_name="phasescope", message="phasescope %(version)s")
def phasescope() -> None:
    """The exact theory of how neural networks learn.

    Start with `phasescope serve`. Each command has its own --help, with examples.
    """


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status: 2 for bad input, 1 for any other failure."""
    if arguments is None:  # the process is the command's own
        _spare_collections()
    with warnings.catch_warnings():
        warnings.showwarning = _show_warning
        try:
            status = phasescope.main(arguments, "phasescope", standalone_mode=False)
            sys.stdout.flush()
        except click.exceptions.NoArgsIsHelpError as error:
            error.show()
            return error.exit_code
        except click.ClickException as error:
            return _fail(error.format_message(), error.exit_code)
        except (click.Abort, KeyboardInterrupt):
            return _fail("interrupted", 130)
        except BrokenPipeError:  # the reader, such as `head`, has seen enough
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 1
        except ValueError as error:
            return _fail(error, 2)
        except OSError as error:
            return _fail(f"{error.filename}: {error.strerror}" if error.filename else error, 1)
        except MemoryError:
            return _fail("out of memory", 1)
        except Exception as error:
            if os.environ.get("PHASESCOPE_DEBUG"):
                raise
            expected = isinstance(error, RuntimeError | ArithmeticError | ImportError)
            return _fail(error if expected else f"{error!r} (set PHASESCOPE_DEBUG=1 for the traceback)", 1)
    return status or 0


def _spare_collections() -> None:
    """A short command would spend a third of its time searching Numba's modules for garbage."""
    atexit.register(gc.freeze)
    if sys.argv[1:2] in (["solve"], ["sweep"], ["figure"]):
        gc.set_threshold(200_000)


def _say(kind: str, message: object) -> None:
    click.echo(f"phasescope: {kind}: {' '.join(str(message).split())}", err=True)


def _fail(message: object, status: int) -> int:
    _say("error", message)
    return status


def _show_warning(message: Warning | str, *details: Any, **more: Any) -> None:
    _say("warning", message)
