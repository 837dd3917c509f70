"""Caches that every frame and visitor with the same settings shares."""

import threading
from collections.abc import Callable
from dataclasses import replace
from functools import partial, wraps
from typing import Any, cast

import cachetools

from phasescope_app.page import Scene
from phasescope_app.settings import Zoom
from phasescope_app.stored import Derived

_CACHES: list[cachetools.Cache[Any, Any]] = []
_LOCK = threading.RLock()


def _new_cache(size: int) -> cachetools.Cache[Any, Any]:
    _CACHES.append(cache := cachetools.LRUCache[Any, Any](size))
    return cache


def cached[Function: Callable[..., Any]](size: int) -> Callable[[Function], Function]:
    """Cache a function that does not read the result store. Its arguments may hold a visitor's file."""
    return cast(Callable[[Function], Function], cachetools.cached(_new_cache(size), lock=_LOCK))


def clear() -> None:
    """Empty the caches, so that they hold no file of a page that has closed."""
    with _LOCK:
        for cache in _CACHES:
            cache.clear()


def cached_by_scene[Drawn](
    *, without: tuple[str, ...] = ()
) -> Callable[[Callable[[Scene], Drawn]], Callable[[Scene], Drawn]]:
    """Cache a function of a scene, until a stored result that it has read changes.

    The settings named, and the windows of the views, are left out of the cache's key. They are also taken out
    of the scene that the function sees, so that it cannot come to depend on them.
    """

    def decorate(draw: Callable[[Scene], Drawn]) -> Callable[[Scene], Drawn]:
        # Drafts have their own cache, so that a long drag does not push out the finished charts.
        drafts, finished = _new_cache(16), _new_cache(64)

        @wraps(draw)
        def look_up(scene: Scene) -> Drawn:
            values = {
                name: value
                for name, value in scene.values.items()
                if name not in without and not name.endswith(Zoom.SUFFIX)
            }
            key = (*values.items(), *scene.files.items(), scene.window, scene.stored)
            with _LOCK:
                cache = drafts if scene.draft and key not in finished else finished
                entry = cache.setdefault(key, Derived(partial(draw, replace(scene, values=values))))
            return entry.get()

        return look_up

    return decorate
