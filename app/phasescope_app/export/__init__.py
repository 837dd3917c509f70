"""Plots as files and as code. The names load on first use, as the commands need only `tables` to start."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__, submod_attrs={"code": ["as_command", "as_python"], "figure": ["FORMS", "download"]}
)
