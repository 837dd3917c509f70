"""Simulation results by key and seed: the user's cache folder over the archives that the package ships."""

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

import platformdirs

from phasescope.simulation.storage import archive, blocks
from phasescope.simulation.storage.archive import Archive, ArchiveError
from phasescope.simulation.storage.blocks import Block, Key, StoreError, StoreWarning, key_digest
from phasescope.simulation.storage.folder import Folder, cause
from phasescope.simulation.task import Record

__all__ = ["ArchiveError", "Store", "StoreError", "StoreWarning"]

Source = Folder | Archive
PathLike = str | os.PathLike[str]


class Store:
    """Results that any number of threads and processes can read and add to. Reading writes nothing.

    `folder` defaults to PHASESCOPE_CACHE, or else to the user's cache folder. A save that would take
    it past `max_bytes` is refused. `archives` replaces the shipped archives; pass () for none.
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
        self._unreadable: set[tuple[str, Block]] = set()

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

    def load(self, key: Key) -> dict[int, Record]:
        """Every stored seed of a key, in order. Damaged entries are skipped with a StoreWarning."""
        return self._load(key_digest(key), self._sources)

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
            self._unreadable.discard((self._own.label, block))

    def index(self, kind: str | None = None, *, shipped: bool = True) -> list[tuple[Key, int]]:
        """Each key, or each of one kind, with its number of seeds. `shipped=False` lists the folder alone."""
        found = self._listing(kind, self._sources if shipped else [self._own])
        return [(key, len(seeds)) for key, digest, held in found if (seeds := self._seeds(digest, held))]

    def keys(self, kind: str | None = None) -> list[Key]:
        """Like `index`, but far quicker for not counting the seeds."""
        return [key for key, _, _ in self._listing(kind, self._sources)]

    def stamp(self) -> bytes:
        """A token, read in microseconds, that changes whenever any process changes the store."""
        return self._own.stamp()

    def size(self) -> int:
        """The bytes that the folder's results take on disk."""
        return self._own.size()

    def damaged(self, key: Key | None = None) -> list[str]:
        """Check one key, or everything. Returns a message for each skipped entry not yet rerun."""
        if key is not None:
            return self._read(key_digest(key), self._sources)[1]
        digests = dict.fromkeys(digest for source in self._sources for digest in source.digests())
        newer = [
            f"skipped {self.folder / f'results-{version}'}: {blocks.newer_format(version)}"
            for version in self._own.newer_formats()
        ]
        return newer + [fault for digest in digests for fault in self._read(digest, self._sources)[1]]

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
                        blocks.unpack(block, source.read(block))
                return sum(self._import(source, digest) for digest in source.digests())
        except StoreError:
            raise
        except (ValueError, OSError) as error:
            raise ArchiveError(f"cannot import {path}: {cause(error)}", reason=cause(error)) from None

    def clear(self) -> None:
        """Remove the folder's results. Other files in it, and the shipped results, stay."""
        self._own.clear()
        self._unreadable.clear()

    def _listing(
        self, kind: str | None, sources: Iterable[Source]
    ) -> Iterator[tuple[Key, str, list[Source]]]:
        holders: dict[str, list[Source]] = {}
        for source in sources:
            for digest in source.digests():
                holders.setdefault(digest, []).append(source)
        for digest, held in holders.items():
            key = self._key(digest, held[0])
            if key and kind in (None, key.get("kind")):
                yield dict(key), digest, held

    def _import(self, source: Archive, digest: str) -> int:
        stored = set(self._read(digest, self._sources)[0])
        before = len(stored)
        for block in source.blocks(digest):
            key, records = blocks.unpack(block, source.read(block))
            self.save_many(key, {seed: record for seed, record in records.items() if seed not in stored})
            stored.update(records)
        return len(stored) - before

    def _key(self, digest: str, source: Source) -> Key | None:
        if isinstance(source, Archive):
            return source.keys[digest]
        if digest not in self._keys:
            any(records for _, records, _ in self._blocks(digest, source))  # reads up to the first sound one
        return self._keys.get(digest)

    def _seeds(self, digest: str, sources: Iterable[Source]) -> set[int]:
        seeds: set[int] = set()
        for source in sources:
            for block in source.blocks(digest):
                # Another process may have repaired the block since, so damage is checked again.
                if (source.label, block) not in self._unreadable or self._unpack(source, block)[0]:
                    seeds.update(block.seeds)
        return seeds

    def _load(self, digest: str, sources: Iterable[Source]) -> dict[int, Record]:
        records, faults = self._read(digest, sources)
        for fault in faults:
            warnings.warn(fault, StoreWarning, stacklevel=3)
        return records

    def _read(self, digest: str, sources: Iterable[Source]) -> tuple[dict[int, Record], list[str]]:
        records: dict[int, Record] = {}
        faults = []
        for source in sources:
            for block, found, fault in self._blocks(digest, source):
                for seed, record in found.items():
                    records.setdefault(seed, record)
                if fault:
                    faults.append((block, fault))
        unrepaired = [fault for block, fault in faults if not all(seed in records for seed in block.seeds)]
        return dict(sorted(records.items())), unrepaired

    def _blocks(self, digest: str, source: Source) -> Iterator[tuple[Block, dict[int, Record], str]]:
        for block in source.blocks(digest):
            yield block, *self._unpack(source, block)

    def _unpack(self, source: Source, block: Block) -> tuple[dict[int, Record], str]:
        """A block's records, or none and the reason."""
        try:
            self._keys[block.digest], records = blocks.unpack(block, source.read(block))
        except FileNotFoundError:  # cleared since it was listed
            return {}, ""
        except (ValueError, OSError) as error:
            self._unreadable.add((source.label, block))
            place = f"{source.label}/{block.name}"
            return {}, f"skipped {place}: {cause(error)}. Its seeds run again when they are next asked for"
        self._unreadable.discard((source.label, block))
        return records, ""
