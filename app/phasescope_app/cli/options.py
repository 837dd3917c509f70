"""Command options, made from the declarations of settings."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import click
from click.core import ParameterSource

from phasescope.settings import Choice, Flag, Number, Refusal, Setting
from phasescope_app.command_line import flag
from phasescope_app.settings import Several


@dataclass(frozen=True, kw_only=True)
class Text(Setting):
    """An option that is passed on as it was typed."""

    default: None = None

    def parse(self, text: str) -> str:
        return text


@dataclass(frozen=True, kw_only=True)
class File(Text):
    """The path of an input, which no output of the command may replace."""


def given_options(*names: str) -> list[str]:
    """Those of the running command's options that are on its command line."""
    context = click.get_current_context()
    return [name for name in names if context.get_parameter_source(name) == ParameterSource.COMMANDLINE]


def parse_one(setting: Setting, text: str) -> Any:
    """One value. In other commands a comma separates values, so here it is not read as a decimal mark."""
    if isinstance(setting, Number) and "," in text:
        raise setting.refusal("one number, written with a decimal point and no commas", text)
    return setting.parse(text)


class _Parsed(click.ParamType):
    """Text read by a setting's own `parse`, so that limits and messages are the library's."""

    name = "text"

    def __init__(self, setting: Setting) -> None:
        self.setting = setting

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if value is self.setting.default or not isinstance(value, str):
            return value
        try:
            return parse_one(self.setting, value)
        except ValueError as error:
            if param and ctx and ctx.get_parameter_source(self.setting.name) == ParameterSource.ENVIRONMENT:
                raise Refusal(f"{param.envvar}: {error}") from None
            raise


def metavar(setting: Setting) -> str:
    if isinstance(setting, File):
        return "FILE"
    if isinstance(setting, Number):
        return "|".join(["N" if setting.whole else "X", *setting.words])
    return "NAME" if isinstance(setting, Choice) else "NAMES" if isinstance(setting, Several) else "TEXT"


def describe(setting: Setting) -> str:
    """A setting's help, with what it accepts and its default."""
    facts = []
    if isinstance(setting, Number):
        facts.append(setting.limit.removeprefix("a number ").removeprefix("a whole number "))
    elif isinstance(setting, Choice | Several):
        facts.append(", ".join(setting.options))
    default = setting.default
    if isinstance(setting, Flag):
        facts += ["on by default"] if default else []
    elif isinstance(setting, Number) and isinstance(default, tuple):
        facts.append("default " + ",".join(map(setting.text, default)))
    elif default is not None and (text := setting.text(default)):
        facts.append(f"default {text}")
    return f"{setting.help} [{'; '.join(facts)}]" if facts else setting.help


def option[Decorated: Callable[..., Any]](
    setting: Setting, envvar: str | None = None, **more: Any
) -> Callable[[Decorated], Decorated]:
    """A decorator that gives a command this setting, checked, as the argument `setting.name`.

    The variable `envvar` of the environment stands in for a missing option. `more` goes to `click.option`.
    """
    name = flag(setting.name)
    common: dict[str, Any] = {
        "default": setting.default,
        "help": describe(setting),
        "envvar": envvar,
        "show_envvar": True,
    }
    if more.get("required"):  # click would take even None as a default
        del common["default"]
    if isinstance(setting, Flag):
        return click.option(f"{name}/--no-{name[2:]}", setting.name, **common | more)
    typed: dict[str, Any] = {"type": _Parsed(setting), "metavar": metavar(setting)}
    return click.option(name, setting.name, **common | typed | more)


def options[Decorated: Callable[..., Any]](
    *settings: Setting, prefix: str | None = None
) -> Callable[[Decorated], Decorated]:
    """`option` for several settings. With the prefix "PHASESCOPE", `port` reads PHASESCOPE_PORT."""

    def decorate(command: Decorated) -> Decorated:
        for setting in reversed(settings):
            command = option(setting, prefix and f"{prefix}_{setting.name.upper()}")(command)
        return command

    return decorate


def _use_lessons(context: click.Context, parameter: click.Parameter, folder: str | None) -> None:
    if folder:
        os.environ["PHASESCOPE_LESSONS"] = folder


lessons_option = click.option(
    "--lessons",
    type=click.Path(exists=True, file_okay=False),
    metavar="FOLDER",
    envvar="PHASESCOPE_LESSONS",
    show_envvar=True,
    callback=_use_lessons,
    expose_value=False,
    help="A folder of your own lessons, as TOML files.",
)
