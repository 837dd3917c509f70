"""Threads that work for visitors."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any


class Threads(ThreadPoolExecutor):
    """A pool that lasts as long as its program."""

    def start(self, work: Callable[..., object], *arguments: Any) -> None:
        """Queue work that nobody waits for. It is dropped if the program is ending.

        Python closes every pool at the start of its exit, when timers and jobs may still have news.
        """
        with suppress(RuntimeError):
            self.submit(work, *arguments)
