"""Commands that serve both papers.

The papers share names, such as `noise`, with other limits and defaults. So these options arrive as
text, to be read once the paper is known, and the help lists them in a section for each.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import click

from phasescope.settings import Flag, Setting
from phasescope_app.cli.options import describe, flag, metavar

Typed = dict[str, str]
"""The options that were given, as text, by the name of their setting."""


@dataclass(frozen=True, kw_only=True)
class File(Setting):
    """The path of a file."""

    default: None = None


class Sectioned(click.Command):
    """A command whose callback gets the options of its `sections` as one argument, `typed`."""

    def __init__(self, *arguments: Any, sections: Mapping[str, Sequence[Setting]], **more: Any) -> None:
        super().__init__(*arguments, **more)
        self.sections = sections
        self._settings = {setting.name: setting for section in sections.values() for setting in section}
        for name, setting in self._settings.items():
            # Repeats are collected, so that none is silently dropped.
            kind: dict[str, Any] = {"default": None} if isinstance(setting, Flag) else {"multiple": True}
            self.params.append(click.Option([_spelling(setting, "/"), name], hidden=True, **kind))

    def invoke(self, ctx: click.Context) -> Any:
        typed = {}
        for name, setting in self._settings.items():
            given = ctx.params.pop(name)
            if isinstance(given, bool):
                typed[name] = setting.text(given)
            elif given and len(set(given)) > 1:
                raise click.UsageError(f"{flag(name)} is given more than once")
            elif given:
                typed[name] = given[0]
        ctx.params["typed"] = typed
        return super().invoke(ctx)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        super().format_options(ctx, formatter)
        for title, settings in self.sections.items():
            with formatter.section(title):
                formatter.write_dl([(_usage(setting), describe(setting)) for setting in settings])


def _spelling(setting: Setting, between: str) -> str:
    name = flag(setting.name)
    return f"{name}{between}--no-{name[2:]}" if isinstance(setting, Flag) else name


def _usage(setting: Setting) -> str:
    if isinstance(setting, Flag):
        return _spelling(setting, " / ") if setting.default else flag(setting.name)
    return f"{flag(setting.name)} {'FILE' if isinstance(setting, File) else metavar(setting)}"


def refuse_others(typed: Typed, allowed: Collection[str], subject: str) -> None:
    """Raise an error for the options that mean nothing for `subject`."""
    if others := [flag(name) for name in typed if name not in allowed]:
        verb = "do" if others[1:] else "does"
        raise click.UsageError(f"{', '.join(others)} {verb} not apply to {subject}; see --help")
