"""The result store as the views see it: quick to ask, and able to tell what a change affects."""

import threading
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping
from contextvars import ContextVar
from functools import lru_cache, partial, wraps
from itertools import count
from typing import Any, Protocol

from cachetools import LRUCache

from phasescope.simulation.storage.blocks import key_digest
from phasescope.simulation.task import Key, Record, Task

Wanted = frozenset[tuple[str, Hashable]]
Reads = dict[tuple[Any, ...], Any]
"""What a computation asked of the store: from (stored, method, *arguments) to the answer."""

_RECORD_BYTES = 50e6  # the size of the cache of records
_RESULT_BYTES = 100e6  # and that of the results built from them

_reads: ContextVar[Reads | None] = ContextVar("reads", default=None)
_ticks = count(1)
_ANY = object()  # stands for any value but None


class Derived[Value]:
    """A value computed from stored results. It is computed again only when something that it read changes.

    `compute` may use other Derived values. Threads that ask at the same time share one computation.
    """

    def __init__(self, compute: Callable[[], Value]) -> None:
        self._compute = compute
        self._lock = threading.Lock()
        self._latest: tuple[Value, Reads] | None = None

    def get(self) -> Value:
        outer = _reads.get()
        with self._lock:
            if self._latest is None or not _still_true(self._latest[1]):
                reads: Reads = {}
                token = _reads.set(reads)
                try:
                    self._latest = self._compute(), reads
                finally:
                    _reads.reset(token)
                    if outer is not None:  # also after an exception, which the caller may turn into a note
                        _note(outer, reads)
            elif outer is not None:
                _note(outer, self._latest[1])
            return self._latest[0]


def derived[Value](maxsize: int) -> Callable[[Callable[..., Value]], Any]:
    """An `lru_cache` for a function that reads stored results."""

    def decorate(function: Callable[..., Value]) -> Any:
        @lru_cache(maxsize)
        def entry(*arguments: Hashable) -> Derived[Value]:
            return Derived(partial(function, *arguments))

        call: Any = wraps(function)(lambda *arguments: entry(*arguments).get())
        call.cache_clear = entry.cache_clear
        return call

    return decorate


def _note(outer: Reads, reads: Reads) -> None:
    for question, answer in reads.items():
        outer.setdefault(question, answer)  # the oldest answer is the one that can be out of date


def _still_true(reads: Reads) -> bool:
    for stored in {question[0] for question in reads}:
        stored.refresh()
    return all(method(stored, *arguments) == answer for (stored, method, *arguments), answer in reads.items())


def size_of(records: Mapping[int, Record]) -> int:
    """About how many bytes of memory one key's records take."""
    first = next(iter(records.values()), {})
    return 1000 + len(records) * sum(array.nbytes + 200 for array in first.values())


class Source(Protocol):
    """What is needed of a store."""

    def load(self, key: Key, known: Mapping[int, Record] | None = None) -> dict[int, Record]: ...

    def seeds(self, key: Key) -> set[int]: ...

    def stamp(self) -> bytes: ...

    def changes(self, since: bytes | None) -> tuple[bytes, dict[str, Key], bool]: ...


class Stored:
    """A store's keys and results, cached. One is shared by all the visitors of a process.

    On a live page, `unsaved` holds the runs that followed the sliders, which are only in memory.
    """

    def __init__(self, store: Source) -> None:
        self.store = store
        self.unsaved: Stored | None = None
        self._lock = threading.RLock()
        self._stamp: bytes | None = None
        self._keys: dict[str, Key] = {}
        self._versions: dict[str, int] = {}  # by digest; it rises whenever the key's seeds change
        self._holding: defaultdict[tuple[str, Hashable], set[str]] = defaultdict(set)  # by (name, value)
        self._matches: LRUCache[Hashable, tuple[Any, ...]] = LRUCache(1024)
        self._previews: dict[str, Record] = {}
        self._records: LRUCache[str, Any] = LRUCache(_RECORD_BYTES, lambda entry: size_of(entry[1]))
        self._results: LRUCache[Hashable, Any] = LRUCache(_RESULT_BYTES, lambda entry: entry[2])

    def keys(self, kind: str, **wanted: Hashable) -> list[Key]:
        """The keys of one kind that have results and hold these values. None also matches a missing name."""
        with self._lock:
            digests = self._ask(Stored._match, frozenset({"kind": kind, **wanted}.items()))
            return [self._keys[digest] for digest in digests]

    def values_of(self, name: str, kind: str, **wanted: Hashable) -> list[Any]:
        """The values, in order, that one setting takes in those keys."""
        return list(self._ask(Stored._values, name, frozenset({"kind": kind, **wanted}.items())))

    def records(self, key: Key) -> dict[int, Record]:
        """Every stored seed of a key, in order. Do not change them."""
        digest = key_digest(key)
        version = self.version(digest)
        with self._lock:
            cached_version, records = self._records.get(digest, (0, {}))
        if version != cached_version:
            records = self.store.load(key, known=records) if version else {}
            self._cache(self._records, digest, (version, records))
        return records

    def result[Value](self, task: Task, build: Callable[[Any, list[Record]], Value]) -> Value | None:
        """`build(task, records)` for all the stored seeds of a task, or None if it has none."""
        key = task.key()
        digest = key_digest(key)
        version = self.version(digest)
        with self._lock:
            cached_version, result, _ = self._results.get((digest, build), (0, None, 0))
        if version != cached_version:
            records = self.records(key)
            result = build(task, list(records.values())) if records else None
            self._cache(self._results, (digest, build), (version, result, size_of(records)))
        return result

    def preview(self, key: Key) -> Record | None:
        """The record so far of a seed that is running. A Derived value does not follow it."""
        return self._previews.get(key_digest(key))

    def show_preview(self, digest: str, record: Record | None) -> None:
        if record is None:
            self._previews.pop(digest, None)
        else:
            self._previews[digest] = record

    def count(self, key: Key, below: int) -> int:
        """How many of the seeds 0 … below − 1 are stored. It reads no records."""
        digest = key_digest(key)
        version = self.version(digest)
        with self._lock:
            cached_version, seeds, _ = self._results.get(digest, (0, (), 0))
        if version != cached_version:
            seeds = sorted(self.store.seeds(key))
            self._cache(self._results, digest, (version, seeds, 1000 + 40 * len(seeds)))
        return bisect_left(seeds, below)

    def version(self, digest: str) -> int:
        """A number that changes whenever a key's seeds do. It is 0 for a key without any."""
        return self._ask(Stored._version, digest)

    def _ask[Value](self, method: Callable[..., Value], *arguments: Hashable) -> Value:
        """Answer a question, and note it for the Derived value that is being computed."""
        reads = _reads.get()
        if reads is None or (self, Stored.refresh) not in reads:  # look at the disk once for each chart
            self.refresh()
        answer = method(self, *arguments)
        if reads is not None:
            reads[self, Stored.refresh] = None
            reads.setdefault((self, method, *arguments), answer)
        return answer

    def _version(self, digest: str) -> int:
        with self._lock:
            return self._versions.get(digest, 0)

    def _match(self, wanted: Wanted) -> tuple[str, ...]:
        with self._lock:
            if wanted not in self._matches:
                given = sorted(
                    (self._holding.get(item, set()) for item in wanted if item[1] is not None), key=len
                )
                unset = (self._holding.get((name, _ANY), set()) for name, value in wanted if value is None)
                self._matches[wanted] = tuple(sorted(given[0].intersection(*given[1:]).difference(*unset)))
            return self._matches[wanted]

    def _values(self, name: str, wanted: Wanted) -> tuple[Any, ...]:
        with self._lock:
            if (name, wanted) not in self._matches:
                values = {self._keys[digest].get(name) for digest in self._match(wanted)}
                self._matches[name, wanted] = tuple(sorted(values - {None}))
            return self._matches[name, wanted]

    def refresh(self) -> None:
        """Take in what any process has written since the last call."""
        if self.store.stamp() == self._stamp:
            return
        with self._lock:
            self._stamp, changed, afresh = self.store.changes(self._stamp)
            if afresh:
                caches = self._matches, self._records, self._results
                for each in self._keys, self._versions, self._holding, *caches:
                    each.clear()
            for digest, key in changed.items():
                self._versions[digest] = next(_ticks)
                if digest not in self._keys:
                    self._add(digest, key)

    def _add(self, digest: str, key: Key) -> None:
        self._keys[digest] = key
        self._matches.clear()
        for name, value in key.items():
            if value is not None and isinstance(value, Hashable):
                self._holding[name, value].add(digest)
                self._holding[name, _ANY].add(digest)

    def _cache(self, cache: LRUCache[Any, Any], name: Hashable, entry: Any) -> None:
        with self._lock:
            if cache.getsizeof(entry) <= cache.maxsize:
                cache[name] = entry
