"""Results that stay off the disk: runs that would reveal an uploaded spectrum, and background runs."""

import threading
from collections.abc import Callable, Hashable, Mapping
from typing import Any

from phasescope.simulation.storage.blocks import key_digest
from phasescope.simulation.store import StoreError
from phasescope.simulation.task import Key, Record, Task
from phasescope_app.stored import Source, Stored, size_of

MAX_BYTES = 50e6


def is_private(task: Task) -> bool:
    return task.key().get("spectrum") is not None


class PrivateStore:
    """Records in memory, over a shared store that is only read. It has the part of Store that jobs use.

    When it is full, a `forgetful` one starts again from nothing, and any other refuses more.
    """

    def __init__(self, shared: Source, forgetful: bool = False) -> None:
        self._shared, self._forgetful = shared, forgetful
        self._emptied = 0  # the number of saves when it was last emptied
        self._lock = threading.Lock()
        self._keys: dict[str, Key] = {}
        self._records: dict[str, dict[int, Record]] = {}
        self._saves = 0
        self._last_save: dict[str, int] = {}
        self._closed = False

    def save_many(self, key: Key, records: dict[int, Record]) -> None:
        digest = key_digest(key)
        with self._lock:
            if self._closed:
                return
            if sum(map(size_of, (records, *self._records.values()))) > MAX_BYTES:
                if not self._forgetful:
                    raise StoreError(f"a page may hold {MAX_BYTES / 1e6:g} MB of runs on its own files")
                self._empty()
            self._keys[digest] = key
            self._records[digest] = self._records.get(digest, {}) | records
            self._saves += 1
            self._last_save[digest] = self._saves

    def own(self, key: Key) -> dict[int, Record]:
        """The records of a key that are in memory."""
        return self._records.get(key_digest(key), {})

    def load(self, key: Key, known: Mapping[int, Record] | None = None) -> dict[int, Record]:
        return dict(sorted((self._shared.load(key) | self.own(key)).items()))

    def seeds(self, key: Key) -> set[int]:
        return self._shared.seeds(key).union(self.own(key))

    def stamp(self) -> bytes:
        return b"%d" % self._saves

    def changes(self, since: bytes | None) -> tuple[bytes, dict[str, Key], bool]:
        with self._lock:
            changed = {
                each: key for each, key in self._keys.items() if self._last_save[each] > int(since or 0)
            }
            return self.stamp(), changed, self._emptied > int(since or 0)

    def close(self) -> None:
        """Forget everything, and take nothing more."""
        with self._lock:
            self._closed = True
            self._empty()

    def _empty(self) -> None:
        self._keys, self._records, self._last_save = {}, {}, {}
        self._emptied = self._saves = self._saves + 1


class PrivateStored(Stored):
    """What a page's views read once it has private results: those and the shared ones together."""

    def __init__(self, shared: Stored) -> None:
        self.private = PrivateStore(shared.store)
        super().__init__(self.private)
        self._shared, self.unsaved = shared, shared.unsaved

    def keys(self, kind: str, **wanted: Hashable) -> list[Key]:
        shared = self._shared.keys(kind, **wanted)
        return shared + [key for key in super().keys(kind, **wanted) if key not in shared]

    def values_of(self, name: str, kind: str, **wanted: Hashable) -> list[Any]:
        return sorted(
            {*self._shared.values_of(name, kind, **wanted), *super().values_of(name, kind, **wanted)}
        )

    def result[Value](self, task: Task, build: Callable[[Any, list[Record]], Value]) -> Value | None:
        return super().result(task, build) if is_private(task) else self._shared.result(task, build)

    def preview(self, key: Key) -> Record | None:
        return super().preview(key) or self._shared.preview(key)

    def version(self, digest: str) -> int:
        return self._shared.version(digest) + super().version(digest)

    def close(self) -> None:
        self.private.close()
        self.refresh()  # which empties the caches, though a cached chart may still refer to this object
