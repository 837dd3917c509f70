"""Kernels that are compiled by Numba and kept on disk."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from numba import njit


@cache
def _edition(folder: Path) -> str:
    sources = b"".join(path.read_bytes() for path in sorted(folder.glob("*.py")))
    return hashlib.sha256(sources).hexdigest()[:8]


def on_disk(**options: Any) -> Callable[..., Any]:
    """A decorator for a serial kernel that releases the GIL, with these further options of `njit`.

    Numba checks only a kernel's own file for changes, and would go on using the old code of the kernels that
    it calls after an upgrade. It files a kernel by its qualified name, so that gets a hash of the folder.
    """

    def decorate(function: Any) -> Any:
        function.__qualname__ += "_" + _edition(Path(function.__code__.co_filename).parent)
        return njit(cache=True, nogil=True, error_model="numpy", **options)(function)

    return decorate
