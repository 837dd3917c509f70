"""Blocks as files. Each appears whole, by a rename, so writers need no lock, on NFS too."""

import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from phasescope.output import PARTIAL, whole_file
from phasescope.simulation.storage.blocks import DIGEST, FORMAT, MAX_BLOCK_BYTES, Block, StoreError, named
from phasescope.simulation.storage.journal import Journal

_DISK_BLOCK = 4096


def cause(error: Exception) -> str:
    """What went wrong, without a path."""
    return error.strerror.lower() if isinstance(error, OSError) and error.strerror else str(error)


def _names(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []


def _on_disk(size: int) -> int:
    return -(-size // _DISK_BLOCK) * _DISK_BLOCK


class Folder:
    """The writable part of a store."""

    def __init__(self, path: Path, max_bytes: float | None) -> None:
        self.path = path
        self.max_bytes = max_bytes
        self.label = str(path / f"results-{FORMAT}")
        self.journal = Journal(os.path.join(self.label, "stamp"))
        self._counting = threading.Lock()
        self._counted: bytes | None = None  # the stamp at which the next two were right
        self._used_by_key: dict[str, int] = {}
        self._used = 0

    def digests(self) -> list[str]:
        return sorted(filter(DIGEST.fullmatch, _names(self.label)))

    def blocks(self, digest: str) -> list[Block]:
        found = (named(digest, name) for name in _names(f"{self.label}/{digest}"))
        return [block for block in found if block]

    def read(self, block: Block) -> bytes:
        with open(f"{self.label}/{block.name}", "rb") as file:
            return file.read(min(os.fstat(file.fileno()).st_size, MAX_BLOCK_BYTES))

    def length(self, block: Block) -> int:
        return os.stat(f"{self.label}/{block.name}").st_size

    def newer_formats(self) -> list[int]:
        versions = (name.removeprefix("results-") for name in _names(str(self.path)) if "results-" in name)
        return [int(version) for version in versions if version.isdecimal() and int(version) > FORMAT]

    def size(self, *, afresh: bool = False) -> int:
        """Bytes on disk, with each file and folder rounded up to 4 kB. Only changed keys are recounted."""
        with self._counting:
            self._counted, changed = self.journal.changes(None if afresh else self._counted)
            if changed is None:
                self._used_by_key, self._used, changed = {}, 0, set(self.digests())
            for digest in changed:
                used = self._count(digest)
                self._used += used - self._used_by_key.get(digest, 0)
                self._used_by_key[digest] = used
            return self._used

    def write(self, block: Block, data: bytes, replaces: Iterable[Block] = ()) -> None:
        """Add a block, and then delete those that it `replaces`."""
        path, replaces = Path(self.label, block.name), set(replaces) - {block}
        try:
            if not replaces:
                self._check_room(_on_disk(len(data)) + (0 if path.parent.exists() else _DISK_BLOCK))
            path.parent.mkdir(parents=True, exist_ok=True)
            with whole_file(path) as file:
                file.write(data)
            for old in replaces:
                Path(self.label, old.name).unlink(missing_ok=True)
            self.journal.note(block.digest)
        except OSError as error:
            raise StoreError(
                f"cannot store results in {self.path}: {cause(error)}. Earlier results are safe; "
                "make room, or set PHASESCOPE_CACHE to another folder",
                reason=cause(error),
            ) from error

    def remove(self, blocks: Iterable[Block]) -> None:
        with self._removing():
            for block in blocks:
                path = Path(self.label, block.name)
                path.unlink(missing_ok=True)
                with suppress(OSError):  # it holds more
                    path.parent.rmdir()

    def clear(self) -> None:
        with self._removing():
            for digest in self.digests():
                folder = Path(self.label, digest)
                for name in _names(str(folder)):
                    if named(digest, name) or name.endswith(PARTIAL):
                        (folder / name).unlink(missing_ok=True)
                with suppress(OSError):  # it holds someone else's file, or a new result
                    folder.rmdir()

    @contextmanager
    def _removing(self) -> Iterator[None]:
        try:
            yield
            if os.path.isdir(self.label):
                self.journal.restart()
        except OSError as error:
            message = f"cannot remove results from {self.path}: {cause(error)}"
            raise StoreError(message, reason=cause(error)) from error

    def _count(self, digest: str) -> int:
        total = _DISK_BLOCK
        for name in _names(f"{self.label}/{digest}"):
            with suppress(OSError):
                total += _on_disk(os.stat(f"{self.label}/{digest}/{name}").st_size)
        return total

    def _check_room(self, size: int) -> None:
        if self.max_bytes is None or self.size() + size <= self.max_bytes:
            return
        if self.size(afresh=True) + size > self.max_bytes:  # someone may have deleted files by hand
            raise StoreError(f"the store has reached its limit of {self.max_bytes / 1e6:g} MB")
