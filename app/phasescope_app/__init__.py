"""The dashboard, its server and the command line. The names here are for notebooks and scripts."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from phasescope_app.notebook import dashboard, plot, save, table

__all__ = ["dashboard", "plot", "save", "table"]


def __getattr__(name: str) -> Any:
    """They are imported on first use, so that a command starts without the pages."""
    if name not in __all__:
        raise AttributeError(f"module 'phasescope_app' has no attribute {name!r}")
    return getattr(import_module("phasescope_app.notebook"), name)


def __dir__() -> list[str]:
    return __all__
