"""The result store as the views see it: remembered until the store changes, so it is quick to ask."""

import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, TypeVar

from phasescope.simulation.store import Store
from phasescope.simulation.task import Record, Task

Key = dict[str, Any]
Built = TypeVar("Built")


class Stored:
    """Shared by every visitor of a process."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._reading = threading.Lock()
        self._thread = threading.local()
        self._index = lru_cache(maxsize=8)(self._read_index)
        self._matches = lru_cache(maxsize=256)(self._match)
        self._results: dict[Hashable, tuple[Hashable, Any]] = {}

    def stamp(self) -> bytes:
        """The store's stamp, which belongs in the key of anything remembered from it."""
        held = getattr(self._thread, "stamp", None)
        return self.store.stamp() if held is None else held

    @contextmanager
    def as_of(self, stamp: bytes | None) -> Iterator[None]:
        """Let this thread go on using what was remembered under an earlier stamp."""
        self._thread.stamp = stamp
        try:
            yield
        finally:
            self._thread.stamp = None

    def keys(self, kind: str, **wanted: Hashable) -> list[Key]:
        """The keys of one kind that have results and hold these values."""
        return self._matches(self.stamp(), kind, tuple(wanted.items()))

    def values_of(self, name: str, kind: str, **wanted: Hashable) -> list[float]:
        """The values, in order, that one setting takes in those keys."""
        return sorted({key[name] for key in self.keys(kind, **wanted)} - {None})

    def result(self, task: Task, build: Callable[[Any, list[Record]], Built]) -> Built | None:
        """`build(task, records)` for all the stored seeds of a task, or None if it has none."""
        key = task.key()
        name = (build, *key.items())
        stamp = self.stamp()
        known = self._results.get(name)
        if known is None or known[0] != stamp:
            records = list(self.store.load(key).values())
            if len(self._results) >= 1000:
                self._results.clear()
            known = self._results[name] = (stamp, build(task, records) if records else None)
        return known[1]

    def _read_index(self, stamp: bytes, kind: str) -> list[Key]:
        return self.store.keys(kind)

    def _match(self, stamp: bytes, kind: str, wanted: tuple[tuple[str, Hashable], ...]) -> list[Key]:
        with self._reading:
            keys = self._index(stamp, kind)
        fixed = dict(wanted).items()
        return [key for key in keys if key.items() >= fixed]
