"""The `phasescope` command line that stands for some settings, quoted for a POSIX shell."""

import shlex
from collections.abc import Iterable, Mapping
from typing import Any

from phasescope.settings import Flag, Setting


def flag(name: str) -> str:
    """The option that stands for a setting's name."""
    return "--" + name.replace("_", "-")


def command_line(
    words: Iterable[str], settings: Iterable[Setting], values: Mapping[str, Any], output: str | None = None
) -> str:
    """`phasescope`, the `words`, an option for each of the `values` in their order, and `-o output`.

    A value is written as its declaration among `settings` writes it, or else as plain text, which suits a
    file's name. A list gives several values of one setting, and None is left out.

    >>> from phasescope.evolution.settings import N_EFF, UNIT_POWER
    >>> values = {"n_eff": [1.0, 1e6], "unit_power": True, "spectrum": "my target.csv"}
    >>> command_line(["sweep"], [N_EFF, UNIT_POWER], values)
    "phasescope sweep --n-eff 1,1e6 --unit-power --spectrum 'my target.csv'"
    """
    declared = {setting.name: setting for setting in settings}
    line = ["phasescope", *words]
    for name, value in values.items():
        setting = declared.get(name)
        if value is None:
            continue
        if isinstance(setting, Flag) or isinstance(value, bool):
            line.append(flag(name if value else f"no_{name}"))
        else:
            text = setting.text if setting else str
            line += [flag(name), ",".join(map(text, value)) if isinstance(value, list) else text(value)]
    return shlex.join(line if output is None else [*line, "-o", output])
