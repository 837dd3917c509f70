"""Charts that are drawn once, and shared by every frame and visitor with the same settings."""

import sys
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import lru_cache, wraps
from typing import TypeVar

from phasescope_app.page import Scene

Drawn = TypeVar("Drawn")

_CLEARERS: list[Callable[[], None]] = []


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
        @lru_cache(maxsize=64)
        def answer(question: _Question) -> Drawn:
            return draw(question.scene)

        _CLEARERS.append(answer.cache_clear)

        @wraps(draw)
        def recall(scene: Scene) -> Drawn:
            values = {name: value for name, value in scene.values.items() if name not in without}
            files = tuple((name, id(file)) for name, file in scene.files.items())
            key = (tuple(values.items()), files, scene.draft, scene.stored, scene.stored.stamp())
            return answer(_Question(key, replace(scene, values=values)))

        return recall

    return decorate


def forget() -> None:
    """Empty these caches and the pages' own `lru_cache`s, which would keep a closed page's files alive."""
    modules = [
        module for name, module in sys.modules.copy().items() if name.startswith("phasescope_app.pages.")
    ]
    own = [
        each.cache_clear
        for module in modules
        for each in vars(module).values()
        if hasattr(each, "cache_clear")
    ]
    for clear in (*_CLEARERS, *own):
        clear()
