"""The `phasescope` command. Each subcommand is a module, imported only when it is called."""

import atexit
import codecs
import gc
import io
import os
import sys
import unicodedata
import warnings
from collections import Counter
from collections.abc import Sequence
from importlib import import_module
from typing import Any

import click

COMMANDS = {
    "serve": "Serve the dashboard.",
    "solve": "The theory at one point.",
    "sweep": "The theory along curves and over grids.",
    "samples-needed": "How much data a risk needs, and at which weight decay.",
    "frontier": "The best split of a budget between samples and width.",
    "simulate": "Train real networks, and compare them with the theory.",
    "diagnose": "Predict a trained network's risk from its weights.",
    "fit": "Fit the theory to a learning curve, and extrapolate it.",
    "train": "Train one network, and print its errors over time.",
    "figure": "Write a plot as SVG, PDF, PNG, CSV, GIF or an HTML page with sliders.",
    "lesson": "Write a lesson as an offline page or a notebook, or all of them as a site.",
    "cache": "List, check, export, import or remove the stored simulations.",
}

_SYMBOLS = {
    "λ": "lambda",
    "√": "sqrt ",
    "−": "-",
    "⁻": "^-",
    "≈": "~",
    "≤": "<=",
    "≥": ">=",
    "‖": "||",
    "·": "*",
    "→": "->",
    "∞": "infinity",
}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            ctx.fail(f"there is no command {cmd_name!r}; choose from {', '.join(COMMANDS)}")
        name = cmd_name.replace("-", "_")
        return getattr(import_module(f"{__name__}.{name}"), name)

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        name, command, rest = super().resolve_command(ctx, args)
        if command is not None:
            _refuse_repeats(command, rest, ctx)
        return name, command, rest

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))


def _refuse_repeats(command: click.Command, arguments: list[str], parent: click.Context) -> None:
    """Of an option that is given twice, click would keep the last value and drop the first in silence."""
    context = click.Context(command, parent, resilient_parsing=True)
    _, rest, order = command.make_parser(context).parse_args(list(arguments))
    for parameter, count in Counter(order).items():
        plain_flag = getattr(parameter, "is_flag", False) and not parameter.secondary_opts
        if count > 1 and not parameter.multiple and not plain_flag:
            raise click.UsageError(f"{max(parameter.opts, key=len)} is given more than once")
    if isinstance(command, click.Group) and rest and (inner := command.get_command(context, rest[0])):
        _refuse_repeats(inner, rest[1:], context)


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
        _spell_out_symbols()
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
        except click.Abort, KeyboardInterrupt:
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
    if sys.argv[1:2] in (["solve"], ["sweep"], ["samples-needed"], ["frontier"], ["figure"], ["lesson"]):
        gc.set_threshold(200_000)


def _spell_out_symbols() -> None:
    """A pipe on Windows has an encoding such as cp1252, in which printing γ would raise an error."""

    def spelled(error: Any) -> tuple[str, int]:
        symbol = error.object[error.start]
        name = unicodedata.name(symbol, "")
        plain = unicodedata.normalize("NFKD", symbol).encode("ascii", "ignore").decode()
        if name.startswith("GREEK"):
            plain = name.split()[-1].capitalize() if symbol.isupper() else name.split()[-1].lower()
        elif name.startswith("SUPERSCRIPT") and plain:
            plain = (
                "^" * (not unicodedata.name(error.object[error.start - 1], "").startswith("SUPER")) + plain
            )
        return _SYMBOLS.get(symbol, plain or "?"), error.start + 1

    codecs.register_error("spelled", spelled)
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="spelled")


def _say(kind: str, message: object) -> None:
    if hasattr(message, "worded"):  # it names settings, which are options here
        from phasescope_app.command_line import flag

        message = message.worded(flag)
    click.echo(f"phasescope: {kind}: {' '.join(str(message).split())}", err=True)


def _fail(message: object, status: int) -> int:
    _say("error", message)
    return status


def _show_warning(message: Warning | str, *details: Any, **more: Any) -> None:
    _say("warning", message)
