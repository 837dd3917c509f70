"""The old name of `caches.clear`."""

from phasescope_app.caches import clear as forget

__all__ = ["forget"]
