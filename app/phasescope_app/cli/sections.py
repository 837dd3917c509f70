"""Commands that serve both papers.

The papers share names, such as `noise`, with other limits and defaults. So these options arrive as
text, to be read once the paper is known, and the help lists them in a section for each.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import click

from phasescope.settings import Flag, Setting
from phasescope_app.cli.options import File, describe, metavar
from phasescope_app.cli.output import INPUTS
from phasescope_app.command_line import flag

Typed = dict[str, str]
"""The options that were given, as text, by the name of their setting."""


class Sectioned(click.Command):
    """A command whose callback gets the options of its `sections` as one argument, `typed`."""

    def __init__(self, *arguments: Any, sections: Mapping[str, Sequence[Setting]], **more: Any) -> None:
        super().__init__(*arguments, **more)
        self.sections = sections
        self._settings = {setting.name: setting for section in sections.values() for setting in section}
        for name, setting in self._settings.items():
            self.params.append(click.Option([_spelling(setting, "/"), name], hidden=True, default=None))

    def invoke(self, ctx: click.Context) -> Any:
        typed = {}
        for name, setting in self._settings.items():
            if (given := ctx.params.pop(name)) is not None:
                typed[name] = setting.text(given) if isinstance(given, bool) else given
        ctx.params["typed"] = typed
        ctx.meta[INPUTS] = [text for name, text in typed.items() if isinstance(self._settings[name], File)]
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
    return f"{flag(setting.name)} {metavar(setting)}"
