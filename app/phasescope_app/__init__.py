"""The dashboard, its server and the command line. The names here are for notebooks and scripts."""

import sys
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from phasescope_app.dashboard.board import dashboard
    from phasescope_app.notebook import figure, plot, save, table

__all__ = ["dashboard", "figure", "plot", "save", "table"]


def __getattr__(name: str) -> Any:
    """They are imported on first use, so that a command starts without the pages."""
    if name not in __all__:
        raise AttributeError(f"module 'phasescope_app' has no attribute {name!r}")
    home = "dashboard.board" if name == "dashboard" else "notebook"
    return getattr(import_module(f"phasescope_app.{home}"), name)


def __dir__() -> list[str]:
    return __all__


class _Package(ModuleType):
    def __setattr__(self, name: str, value: Any) -> None:
        """Importing the folder `dashboard` must not replace the function of that name."""
        if name != "dashboard" or not isinstance(value, ModuleType):
            super().__setattr__(name, value)


sys.modules[__name__].__class__ = _Package
