"""Blocks as files. Each appears whole, by a rename, so writers need no lock, on NFS too."""

import os
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from phasescope.simulation.storage.blocks import DIGEST, FORMAT, MAX_BLOCK_BYTES, Block, StoreError, named

_PARTIAL = ".partial"
_DISK_BLOCK = 4096
_RECOUNT_SECONDS = 10.0


@contextmanager
def whole_file(path: Path) -> Iterator[BinaryIO]:
    """Write a file that is either complete or, after any fault, as it was before."""
    partial = path.with_name(f".{secrets.token_hex(8)}{_PARTIAL}")
    try:
        with partial.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except BaseException:
        with suppress(OSError):
            partial.unlink()
        raise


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
        self._stamp_file = os.path.join(self.label, "stamp")
        self._used = 0
        self._counted = -_RECOUNT_SECONDS

    def digests(self) -> list[str]:
        return sorted(filter(DIGEST.fullmatch, _names(self.label)))

    def blocks(self, digest: str) -> list[Block]:
        found = (named(digest, name) for name in _names(f"{self.label}/{digest}"))
        return [block for block in found if block]

    def read(self, block: Block) -> bytes:
        with open(f"{self.label}/{block.name}", "rb") as file:
            return file.read(min(os.fstat(file.fileno()).st_size, MAX_BLOCK_BYTES))

    def newer_formats(self) -> list[int]:
        versions = (name.removeprefix("results-") for name in _names(str(self.path)) if "results-" in name)
        return [int(version) for version in versions if version.isdecimal() and int(version) > FORMAT]

    def stamp(self) -> bytes:
        try:
            with open(self._stamp_file, "rb", buffering=0) as file:
                return file.read(16)
        except OSError:
            return b""

    def size(self) -> int:
        """Bytes on disk, with each file and folder rounded up to 4 kB."""
        total = 0
        for digest in self.digests():
            total += _DISK_BLOCK
            for name in _names(f"{self.label}/{digest}"):
                with suppress(OSError):
                    total += _on_disk(os.stat(f"{self.label}/{digest}/{name}").st_size)
        return total

    def write(self, block: Block, data: bytes) -> None:
        path = Path(self.label, block.name)
        try:
            self._reserve(_on_disk(len(data)) + (0 if path.parent.exists() else _DISK_BLOCK))
            path.parent.mkdir(parents=True, exist_ok=True)
            with whole_file(path) as file:
                file.write(data)
            self._touch()
        except OSError as error:
            raise StoreError(
                f"cannot store results in {self.path}: {cause(error)}. Earlier results are safe; "
                "make room, or set PHASESCOPE_CACHE to another folder",
                reason=cause(error),
            ) from error

    def clear(self) -> None:
        if not os.path.isdir(self.label):
            return
        try:
            for digest in self.digests():
                folder = Path(self.label, digest)
                for name in _names(str(folder)):
                    if named(digest, name) or name.endswith(_PARTIAL):
                        (folder / name).unlink(missing_ok=True)
                with suppress(OSError):  # it holds someone else's file, or a new result
                    folder.rmdir()
            self._touch()
        except OSError as error:
            raise StoreError(f"cannot clear {self.path}: {cause(error)}", reason=cause(error)) from error
        self._used = 0

    def _reserve(self, size: int) -> None:
        if self.max_bytes is None:
            return
        # Other processes write and clear too, but a count takes a walk over the whole folder.
        if self._used + size > self.max_bytes or time.monotonic() - self._counted >= _RECOUNT_SECONDS:
            self._used, self._counted = self.size(), time.monotonic()
        if self._used + size > self.max_bytes:
            raise StoreError(f"the store has reached its limit of {self.max_bytes / 1e6:g} MB")
        self._used += size

    def _touch(self) -> None:
        # Overwritten in place: a reader never finds it missing, and a full disk cannot refuse it.
        with open(os.open(self._stamp_file, os.O_WRONLY | os.O_CREAT, 0o666), "wb") as file:
            file.write(secrets.token_hex(8).encode())
