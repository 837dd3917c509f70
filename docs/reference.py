"""Write reference.md from the docstrings: python docs/reference.py"""

import dataclasses
import inspect
import re
from pathlib import Path

import phasescope
import phasescope_app

PATH = Path(__file__).with_suffix(".md")
HEAD = """# Reference

Every public name, with the first paragraph of its docstring. `help()` on a name adds the equations, the
arguments and an example. `python docs/reference.py` writes this page.
"""


def signature(member) -> str:
    """The arguments and their defaults, without their types."""
    full = inspect.signature(member)
    bare = [each.replace(annotation=inspect.Parameter.empty) for each in full.parameters.values()]
    return str(inspect.Signature(bare)).replace("<factory>", "{}")


def members(result) -> str:
    """A result's public fields, properties and methods."""
    fields = [each.name for each in dataclasses.fields(result)]
    others = [
        name + "()" * callable(getattr(result, name))
        for name in dir(result)
        if name not in fields and not isinstance(inspect.getattr_static(result, name), classmethod)
    ]
    shared = ("columns()", "settings", "to_frame()")
    return ", ".join(f"`{name}`" for name in (*fields, *others) if name[0] != "_" and name not in shared)


def summary(member) -> str:
    return re.sub(r"\s+", " ", inspect.getdoc(member).split("\n\n")[0]).replace("|", "\\|")


def section(module) -> str:
    public = {name: getattr(module, name) for name in sorted(module.__all__, key=str.lower)}
    calls, results = (
        ["| call | what it gives |", "|---|---|"],
        ["| class | what it is | members |", "|---|---|---|"],
    )
    for name, member in public.items():
        if inspect.isfunction(member):
            calls.append(f"| `{name}{signature(member)}` | {summary(member)} |")
        elif dataclasses.is_dataclass(member):
            results.append(f"| `{name}` | {summary(member)} | {members(member)} |")
    tables = ("\n".join(rows) for rows in (calls, results) if rows[2:])
    return f"## {module.__name__}\n\n" + "\n\n".join(tables) + "\n"


def page() -> str:
    return "\n".join([HEAD, *map(section, (phasescope, phasescope.deep, phasescope_app))])


if __name__ == "__main__":
    PATH.write_text(page(), encoding="utf-8")
