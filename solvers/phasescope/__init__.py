"""The exact theory of how neural networks learn."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    pass

# Each name is imported on first use, so that a script pays only for the solvers that it calls.
_HOMES = {
}


def __getattr__(name: str) -> Any:
    if name == "deep":
        return import_module("phasescope.deep")
    if name not in _HOMES:
        raise AttributeError(f"module 'phasescope' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"phasescope.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__


__all__ = ["deep", *_HOMES]
