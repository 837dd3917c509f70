"""Simulation results by key and seed: the user's cache folder over the archives that the package ships."""

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import platformdirs

from phasescope.output import PathLike
from phasescope.simulation.storage import archive, blocks, merging
from phasescope.simulation.storage.archive import Archive, ArchiveError
from phasescope.simulation.storage.blocks import Block, StoreError, StoreWarning, key_digest
from phasescope.simulation.storage.folder import Folder, cause
from phasescope.simulation.task import Key, Record

__all__ = ["ArchiveError", "Store", "StoreError", "StoreWarning"]

Source = Folder | Archive
Faults = dict[tuple[str, Block], str]
"""What is wrong with blocks, by their source's label and their place."""

_LISTINGS = 20  # how often a reader lists a key again, when its blocks are merged under it


class Store:
    """Results that any number of threads and processes can read and add to. Reading writes nothing.

    Parameters
    ----------
    folder : path, optional
        Where results are written. The default is PHASESCOPE_CACHE, or else the user's cache folder.
    max_bytes : float, optional
        A save that would take the folder past this size is refused.
    archives : sequence of paths, optional
        Archives to read in place of the shipped ones; pass () for none.

    Examples
    --------
    >>> store, key = Store(), {"kind": "example", "d": 100}
    >>> store.save(key, 0, {"risk": 0.25})
    >>> float(store.load(key)[0]["risk"])
    0.25
    >>> store.remove(key)
    1
    """

    def __init__(
        self,
        folder: PathLike | None = None,
        *,
        max_bytes: float | None = None,
        archives: Sequence[PathLike] | None = None,
    ) -> None:
        folder = folder or os.environ.get("PHASESCOPE_CACHE") or platformdirs.user_cache_dir("phasescope")
        self.folder = Path(folder).expanduser().absolute()
        self._own = Folder(self.folder, max_bytes)
        self._archive_paths = archives
        self._keys: dict[str, Key] = {}
        self._faulty: set[tuple[str, Block]] = set()

    def __repr__(self) -> str:
        return f"Store({str(self.folder)!r})"

    @property
    def max_bytes(self) -> float | None:
        return self._own.max_bytes

    @max_bytes.setter
    def max_bytes(self, limit: float | None) -> None:
        self._own.max_bytes = limit

    @cached_property
    def _sources(self) -> list[Source]:
        if self._archive_paths is None:
            return [*archive.shipped(), self._own]
        paths = map(Path, self._archive_paths)
        return [*(archive.in_memory(path.read_bytes(), path.name) for path in paths), self._own]

    def load(self, key: Key, known: Mapping[int, Record] | None = None) -> dict[int, Record]:
        """Every stored seed of a key, in order. Damaged entries are skipped with a StoreWarning.

        Pass the result of an earlier call as `known`, and only the blocks with new seeds are read.
        """
        return self._load(key_digest(key), self._sources, known)

    def seeds(self, key: Key) -> set[int]:
        """The stored seeds of a key, without reading them: damage counts only once `load` has met it."""
        return self._seeds(key_digest(key), self._sources)

    def save(self, key: Key, seed: int, record: Record) -> None:
        """Store one seed, or raise StoreError and leave everything as it was."""
        self.save_many(key, {seed: record})

    def save_many(self, key: Key, records: Mapping[int, Record]) -> None:
        """Like `save`, with one file for each run of consecutive seeds."""
        for block, data in blocks.pack(key, records):
            self._own.write(block, data)
        merging.merge(self._own, key_digest(key))

    def merge(self) -> None:
        """Merge the small files of every key. A save does so for its own key."""
        for digest in self._own.digests():
            merging.merge(self._own, digest)

    def index(self, kind: str | None = None, *, shipped: bool = True) -> list[tuple[Key, int]]:
        """Each key, or each of one kind, with its number of seeds. `shipped=False` lists the folder alone."""
        sources = self._sources if shipped else [self._own]
        found = (
            (key, digest) for digest, key in self._listing(sources).items() if kind in (None, key["kind"])
        )
        return [(dict(key), len(seeds)) for key, digest in found if (seeds := self._seeds(digest, sources))]

    def keys(self, kind: str | None = None) -> list[Key]:
        """Like `index`, but far quicker for not counting the seeds."""
        return [dict(key) for key in self._listing(self._sources).values() if kind in (None, key["kind"])]

    def stamp(self) -> bytes:
        """A token, read in microseconds, that changes whenever any process changes the store."""
        return self._own.journal.changes(None)[0]

    def changes(self, since: bytes | None) -> tuple[bytes, dict[str, Key], bool]:
        """The present stamp, the keys that have gained seeds since an earlier stamp, and False.

        If more may have happened, such as a removal, it gives all keys and True. Keys come by their digests.
        """
        stamp, digests = self._own.journal.changes(since)
        if digests is None:
            return stamp, self._listing(self._sources), True
        return stamp, {digest: key for digest in digests if (key := self._key(digest, self._own))}, False

    def size(self) -> int:
        """The bytes that the folder's results take on disk."""
        return self._own.size()

    def damaged(self, key: Key | None = None) -> list[str]:
        """Check one key, or everything. Returns a message for each skipped entry not yet rerun."""
        if key is not None:
            return _messages(self._read(key_digest(key), self._sources)[1])
        digests = dict.fromkeys(digest for source in self._sources for digest in source.digests())
        newer = [
            f"skipped {self.folder / f'results-{version}'}: {blocks.newer_format(version)}"
            for version in self._own.newer_formats()
        ]
        return newer + [text for each in digests for text in _messages(self._read(each, self._sources)[1])]

    def export(self, path: PathLike) -> int:
        """Write the folder's results, not the shipped ones, as an archive. Returns the number of seeds."""
        found = ((digest, self._load(digest, [self._own])) for digest in self._own.digests())
        return archive.write(path, ((self._keys[digest], records) for digest, records in found if records))

    def import_archive(self, path: PathLike) -> int:
        """Add the seeds of an archive that the store lacks, and return their number.

        The whole archive is checked first. One with any fault raises ArchiveError and adds nothing.
        """
        try:
            with open(path, "rb") as file:
                source = Archive(file, str(path))
                for digest in source.digests():
                    for block in source.blocks(digest):
                        if fault := blocks.unpack(block, source.read(block)).fault:
                            raise ValueError(f"{fault}, in {block.name}")
                return sum(self._import(source, digest) for digest in source.digests())
        except StoreError:
            raise
        except (ValueError, OSError) as error:
            raise ArchiveError(f"cannot import {path}: {cause(error)}", reason=cause(error)) from None

    def entries(self) -> list[str]:
        """The digests in the folder, those of damaged results included."""
        return self._own.digests()

    def remove(self, key: Key | str) -> int:
        """Remove one key, or the key with this digest, from the folder. Returns the number of seeds."""
        found = self._own.blocks(key if isinstance(key, str) and key in self.entries() else key_digest(key))
        self._own.remove(found)
        return len({seed for block in found for seed in block.seeds})

    def remove_damaged(self) -> int:
        """Remove the folder's damaged files, but for the sound seeds in them. Returns the number of files."""
        removed = 0
        for digest in self._own.digests():
            for block in self._own.blocks(digest):
                try:
                    key, records, fault = blocks.unpack(block, self._own.read(block))
                except OSError:  # a file that cannot be opened now may be sound
                    continue
                if fault.startswith(blocks.DAMAGED):
                    for part in blocks.pack(key, records) if records else ():
                        self._own.write(*part)
                    self._own.remove([block])
                    removed += 1
        return removed

    def clear(self) -> None:
        """Remove the folder's results. Other files in it, and the shipped results, stay."""
        self._own.clear()

    def _listing(self, sources: Iterable[Source]) -> dict[str, Key]:
        found = ((digest, self._key(digest, source)) for source in sources for digest in source.digests())
        return {digest: key for digest, key in found if key}

    def _import(self, source: Archive, digest: str) -> int:
        stored = set(self._read(digest, self._sources)[0])
        before = len(stored)
        for block in source.blocks(digest):
            key, records, _ = blocks.unpack(block, source.read(block))
            self.save_many(key, {seed: record for seed, record in records.items() if seed not in stored})
            stored.update(records)
        return len(stored) - before

    def _key(self, digest: str, source: Source) -> Key | None:
        if isinstance(source, Archive):
            return source.keys[digest]
        if digest not in self._keys:
            any(records for _, records, _ in self._blocks(digest, source, {}))  # up to the first sound one
        return self._keys.get(digest)

    def _seeds(self, digest: str, sources: Iterable[Source]) -> set[int]:
        seeds: set[int] = set()
        for source in sources:
            for block in source.blocks(digest):
                if (source.label, block) not in self._faulty:
                    seeds.update(block.seeds)
                else:  # another process may have repaired it since
                    with suppress(FileNotFoundError):
                        seeds.update(self._unpack(source, block)[0])
        return seeds

    def _load(
        self, digest: str, sources: Iterable[Source], known: Mapping[int, Record] | None = None
    ) -> dict[int, Record]:
        records, faults = self._read(digest, sources, known)
        for message in _messages(faults):
            warnings.warn(message, StoreWarning, stacklevel=3)
        return records

    def _read(
        self, digest: str, sources: Iterable[Source], known: Mapping[int, Record] | None = None
    ) -> tuple[dict[int, Record], Faults]:
        """A key's records, and the faults of those blocks whose seeds no other block supplies."""
        records: dict[int, Record] = {}
        faults: Faults = {}
        for source in reversed(list(sources)):  # where two hold a seed, the first source has the last word
            for block, found, fault in self._blocks(digest, source, known or {}):
                records |= found
                if fault:
                    faults[source.label, block] = fault
        unrepaired = {at: fault for at, fault in faults.items() if not records.keys() >= set(at[1].seeds)}
        return {seed: records[seed] for seed in sorted(records)}, unrepaired

    def _blocks(
        self, digest: str, source: Source, known: Mapping[int, Record]
    ) -> Iterator[tuple[Block, dict[int, Record], str]]:
        seen: set[Block] = set()
        for _ in range(_LISTINGS):
            vanished = False
            for block in blocks.widest_first(set(source.blocks(digest)) - seen):
                try:
                    if all(map(known.__contains__, block.seeds)):
                        yield block, {seed: known[seed] for seed in block.seeds}, ""
                    else:
                        yield block, *self._unpack(source, block)
                    seen.add(block)
                except FileNotFoundError:  # it was merged into a block that the next listing will show
                    vanished = True
            if not vanished:
                return

    def _unpack(self, source: Source, block: Block) -> tuple[dict[int, Record], str]:
        """A block's sound records, and what is wrong with the others."""
        try:
            key, records, fault = blocks.unpack(block, source.read(block))
        except FileNotFoundError:
            raise
        except (ValueError, OSError) as error:
            key, records, fault = {}, {}, cause(error)
        if records:
            self._keys[block.digest] = key
        (self._faulty.add if fault else self._faulty.discard)((source.label, block))
        return records, fault


def _messages(faults: Faults) -> list[str]:
    return [
        f"skipped {label}/{block.name}: {fault}. Its seeds run again when they are next asked for"
        for (label, block), fault in faults.items()
    ]
