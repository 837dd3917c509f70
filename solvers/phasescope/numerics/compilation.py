"""The decorators that compile functions with Numba, and the cache of compiled code on disk."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from numba import njit
from numba.core.caching import FunctionCache

_PACKAGE = Path(__file__).parents[1]


class _OptionalCache(FunctionCache):
    """Numba's cache, except that a full disk only costs the next process a compilation."""

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, compiled)


@cache
def _shared_sources() -> bytes:
    """The files whose code a kernel in another folder can call: those that use `numerics`."""
    folders = (_PACKAGE / name for name in ("numerics", "networks", "evolution"))
    sources = (path.read_bytes() for folder in folders for path in sorted(folder.rglob("*.py")))
    return b"".join(source for source in sources if b"phasescope.numerics.compilation" in source)


@cache
def _source_hash(folder: Path) -> str:
    neighbours = b"".join(path.read_bytes() for path in sorted(folder.glob("*.py")))
    return hashlib.sha256(_shared_sources() + neighbours).hexdigest()[:8]


def on_disk(**options: Any) -> Callable[..., Any]:
    """A decorator for a serial kernel that releases the GIL, with these further options of `njit`.

    Numba checks only a kernel's own file for changes, so after an upgrade it would go on using the old code
    of the kernels that it calls. It files a kernel under its qualified name, so we add a hash of their
    sources to that name.
    """

    def decorate(function: Any) -> Any:
        function.__qualname__ += "_" + _source_hash(Path(function.__code__.co_filename).parent)
        compiled = njit(nogil=True, error_model="numpy", **options)(function)
        # This is what `cache=True` does. Numba raises if no folder is writable; we then run uncached.
        with suppress(RuntimeError):
            compiled._cache = _OptionalCache(function)
        return compiled

    return decorate


# The solvers' kernels allocate nothing, so they need no reference counts.
_NO_ALLOCATION: dict[str, Any] = {"_nrt": False, "no_cfunc_wrapper": True}
INNER: dict[str, Any] = _NO_ALLOCATION | {"error_model": "numpy", "no_cpython_wrapper": True}

kernel: Callable[..., Any] = on_disk(**_NO_ALLOCATION)
"""For a function that Python calls. It is cached together with the code of all that it calls."""
inner: Callable[..., Any] = njit(**INNER)
"""For a function that only compiled code calls."""
inline: Callable[..., Any] = njit(forceinline=True, **INNER)
"""Like `inner`, for a function that is always inlined."""
reducing: Callable[..., Any] = njit(fastmath={"reassoc", "contract"}, **INNER)
"""Like `inner`, for a function whose sums may be reordered, so that they vectorise."""
