"""Blocks in a zip file: what the package ships, and what people export and import."""

import io
import json
import zipfile
import zlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from importlib import resources
from pathlib import Path
from typing import BinaryIO

from phasescope.output import PathLike, whole_file
from phasescope.settings import quote
from phasescope.simulation.storage import blocks
from phasescope.simulation.storage.blocks import Block, StoreError
from phasescope.simulation.storage.folder import cause
from phasescope.simulation.task import Key, Record

MAX_BYTES = 4 * 10**9
MAX_SEEDS = 10**7
_MAX_INDEX_BYTES = 64 * 10**6
_INDEX = "index.json"
_ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError, OverflowError)


class ArchiveError(StoreError, ValueError):
    """A file is not an archive that this release can use."""


class Archive:
    """An open archive. Its contents are untrusted: a fault in them is a ValueError that names the cause."""

    def __init__(self, file: BinaryIO, label: str) -> None:
        self.label = label
        try:
            self._zip = zipfile.ZipFile(file)
        except _ZIP_FAULTS:
            raise ValueError("it is not a zip file, or it is cut short") from None
        members = self._zip.infolist()
        if sum(member.file_size for member in members) > MAX_BYTES:
            raise ValueError(f"it unpacks to more than {MAX_BYTES // 10**9} GB")
        self.keys = self._read_index()
        self._blocks: dict[str, list[Block]] = {digest: [] for digest in self.keys}
        seeds = 0
        for member in members:
            if member.filename == _INDEX or member.filename.endswith("/"):
                continue
            digest, _, name = member.filename.partition("/")
            block = blocks.named(digest, name)
            if block is None or digest not in self.keys:
                raise ValueError(f"it holds {quote(member.filename)}, which is not a listed result")
            self._blocks[digest].append(block)
            seeds += len(block.seeds)
        if seeds > MAX_SEEDS:
            raise ValueError(f"it holds more than {MAX_SEEDS:,} seeds")
        if not all(self._blocks.values()):
            raise ValueError("it is damaged (a listed result is missing)")

    def digests(self) -> list[str]:
        return list(self._blocks)

    def blocks(self, digest: str) -> list[Block]:
        return self._blocks.get(digest, [])

    def read(self, block: Block) -> bytes:
        return self._member(block.name, blocks.MAX_BLOCK_BYTES)

    def _member(self, name: str, limit: int) -> bytes:
        member = self._zip.getinfo(name)
        if member.file_size > limit:
            raise ValueError(f"{name} unpacks to more than {limit // 10**6} MB")
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError(f"{name} is compressed with a method other than deflate")
        try:
            with self._zip.open(member) as file:
                return file.read(member.file_size)  # with a size, so that a false one cannot fill memory
        except _ZIP_FAULTS:
            raise ValueError(f"it is damaged ({name} cannot be unpacked)") from None

    def _read_index(self) -> dict[str, Key]:
        if _INDEX not in self._zip.namelist():
            raise ValueError(f"it is not an archive of phasescope results (no {_INDEX})")
        text = self._member(_INDEX, _MAX_INDEX_BYTES)
        try:
            index = json.loads(text)
            version, keys = index["format"], index.get("keys")
        except ValueError, TypeError, KeyError, RecursionError:
            version = keys = None
        if type(version) is int and version > blocks.FORMAT:
            raise ValueError(blocks.newer_format(version))
        if version != 1 or not isinstance(keys, dict) or not all(map(_is_key, keys.values())):
            raise ValueError(f"it is damaged ({_INDEX} is not a list of results)")
        return keys


def _is_key(key: object) -> bool:
    return isinstance(key, dict) and isinstance(key.get("kind"), str)


def check_replaceable(path: PathLike) -> None:
    """Refuse a path that holds anything but an earlier archive, which a new one may replace."""
    target = Path(path).expanduser()
    if not target.exists():
        return
    if not target.is_file():
        raise StoreError(f"cannot write {path}: it is not an ordinary file")
    with suppress(*_ZIP_FAULTS), zipfile.ZipFile(target) as old:
        names = set(old.namelist())
        if _INDEX in names and all(name.endswith((".block", "/")) for name in names - {_INDEX}):
            return
    if target.stat().st_size:
        raise StoreError(
            f"cannot write {path}: it exists and is not an archive of results; choose another name"
        )


def write(path: PathLike, results: Iterable[tuple[Key, Mapping[int, Record]]]) -> int:
    """Write an archive, the same bytes for the same results. Returns the number of seeds."""
    keys, seeds = {}, 0
    check_replaceable(path)
    try:
        with whole_file(path) as file, zipfile.ZipFile(file, "w") as archive:
            for key, records in results:
                for block, data in blocks.pack(key, records):
                    archive.writestr(zipfile.ZipInfo(block.name), data, zipfile.ZIP_DEFLATED)
                    keys[block.digest] = key
                seeds += len(records)
            index = blocks.to_json({"format": blocks.FORMAT, "keys": keys})
            archive.writestr(zipfile.ZipInfo(_INDEX), index, zipfile.ZIP_DEFLATED)
    except OSError as error:
        raise StoreError(f"cannot write {path}: {cause(error)}", reason=cause(error)) from error
    return seeds


def in_memory(data: bytes, label: str) -> Archive:
    """An archive that shares no file position with a forked server process."""
    try:
        return Archive(io.BytesIO(data), label)
    except ValueError as error:
        raise ArchiveError(f"cannot open {label}: {error}") from None


@cache
def shipped() -> tuple[Archive, ...]:
    """The archives that come with the package."""
    folder = resources.files("phasescope_assets") / "simulations"
    files = sorted(folder.iterdir(), key=lambda file: file.name) if folder.is_dir() else []
    return tuple(in_memory(file.read_bytes(), file.name) for file in files if file.name.endswith(".zip"))
