"""Charts that are drawn once, and shared by every frame and visitor with the same settings."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import lru_cache, wraps
from typing import TypeVar

from phasescope_app.page import Scene

Drawn = TypeVar("Drawn")

_CLEARERS: list[Callable[[], None]] = []


def cached(size: int) -> Callable[[Callable[..., Drawn]], Callable[..., Drawn]]:
    """An `lru_cache` for a function whose arguments may hold a visitor's file."""

    def decorate(function: Callable[..., Drawn]) -> Callable[..., Drawn]:
        wrapped = lru_cache(maxsize=size)(function)
        _CLEARERS.append(wrapped.cache_clear)
        return wrapped

    return decorate


def forget() -> None:
    """Empty the caches, which would keep a closed page's files alive."""
    for clear in _CLEARERS:
        clear()


@dataclass(frozen=True)
class _Question:
    key: Hashable
    scene: Scene = field(compare=False)  # it keeps the files alive, so their ids stay theirs


def remembered(
    *, without: tuple[str, ...] = ()
) -> Callable[[Callable[[Scene], Drawn]], Callable[[Scene], Drawn]]:
    """Cache a function of a scene on everything in it but the settings named.

    Those are also taken out of the scene that the function sees, so it cannot come to depend on them.
    """

    def decorate(draw: Callable[[Scene], Drawn]) -> Callable[[Scene], Drawn]:
        def answer(question: _Question) -> Drawn:
            return draw(question.scene)

        # Apart, so that the many drafts of a drag do not push out the finished charts.
        caches = {True: cached(16)(answer), False: cached(64)(answer)}

        @wraps(draw)
        def recall(scene: Scene) -> Drawn:
            values = {
                name: value
                for name, value in scene.values.items()
                if name not in without and not name.endswith("_window")
            }
            files = tuple((name, id(file)) for name, file in scene.files.items())
            key = (tuple(values.items()), files, scene.window, scene.stored, scene.stored.stamp())
            return caches[scene.draft](_Question(key, replace(scene, values=values)))

        return recall

    return decorate
