"""The unit of storage: a block of consecutive seeds of one key. docs/store.md gives the format."""

import hashlib
import json
import math
import re
import zlib
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from phasescope.settings import quote
from phasescope.simulation.storage import kinds
from phasescope.simulation.task import Key, Record

FORMAT = 1
MAX_SEED = 10**9 - 1
MAX_BLOCK_SEEDS = 10_000
MAX_BLOCK_BYTES = 256 * 10**6
DAMAGED = "it is damaged"
DIGEST = re.compile(r"[0-9a-f]{32}")

_SPLIT_BYTES = 16 * 10**6
_MAX_HEADER_BYTES = 16 * 10**6
_MAX_ARRAYS = 10**6
_FIRST_LINE = re.compile(rb"phasescope results (\d{1,6})\n")
_NAME = re.compile(r"(0|[1-9][0-9]{0,8})-(0|[1-9][0-9]{0,8})\.block")
_DTYPE = re.compile(r"\|[biu]1|<[iuf][248]|<c(8|16)")


class StoreError(OSError):
    """Results could not be written or read. `reason` says why without naming a path."""

    def __init__(self, message: str, reason: str = "") -> None:
        super().__init__(message)
        self.reason = reason or message


class StoreWarning(UserWarning):
    """A stored result was skipped, or a new one could not be stored."""


class Block(NamedTuple):
    """Where a block is, in a folder or an archive."""

    digest: str
    seeds: range

    @property
    def name(self) -> str:
        return f"{self.digest}/{self.seeds[0]}-{self.seeds[-1]}.block"


class Contents(NamedTuple):
    """The sound records of a block. If any are missing, `fault` says why."""

    key: Key
    records: dict[int, Record]
    fault: str = ""


def named(digest: str, name: str) -> Block | None:
    """The block that a file name stands for, if it is one of ours."""
    match = _NAME.fullmatch(name)
    if not match or not 0 <= int(match[2]) - int(match[1]) < MAX_BLOCK_SEEDS:
        return None
    return Block(digest, range(int(match[1]), int(match[2]) + 1))


def widest_first(found: Iterable[Block]) -> list[Block]:
    """The order in which to read blocks, so that a seed saved again replaces its copy in a merged block."""
    return sorted(found, key=lambda block: -len(block.seeds))


def newer_format(version: int) -> str:
    return f"it is in format {version} and this release reads up to format {FORMAT}; upgrade phasescope"


def key_digest(key: Any) -> str:
    """The name of a key. Order does not matter, and 100 is the same as 100.0."""
    if not isinstance(key, dict) or not isinstance(key.get("kind"), str):
        raise ValueError(f'a key must be a dict with a text "kind"; got {quote(key)}')
    text = json.dumps(_canonical(key), sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _canonical(value: Any) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and math.isfinite(value):
        return int(value) if value.is_integer() else value
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, list | tuple):
        return [_canonical(item) for item in value]
    if isinstance(value, dict):
        return {name: _canonical(item) for name, item in value.items()}
    raise ValueError(f"a key must hold finite JSON values; got {quote(value)}")


def to_json(value: Any) -> bytes:
    return json.dumps(value, separators=(",", ":"), default=np.generic.item).encode()


def as_record(result: Mapping[str, Any]) -> Record:
    """A result as it reads back from the store: little-endian arrays, in the order given."""
    record = {}
    for name, value in result.items():
        array = np.asarray(value)
        dtype = array.dtype.newbyteorder("<")
        if not isinstance(name, str) or not _DTYPE.fullmatch(dtype.str):
            raise ValueError(f"a record must hold named numeric arrays; {quote(name)} is {quote(value)}")
        record[name] = array.astype(dtype, copy=False)
    return record


def pack(key: Key, records: Mapping[int, Record]) -> Iterator[tuple[Block, bytes]]:
    """The blocks that hold these records."""
    digest = key_digest(key)
    for seed in records:
        if not isinstance(seed, int | np.integer) or not 0 <= seed <= MAX_SEED:
            raise ValueError(f"seed must be a whole number from 0 to {MAX_SEED}; got {quote(seed)}")
    seeds = sorted(map(int, records))
    held: list[Record] = []
    size = 0
    for seed, following in zip(seeds, [*seeds[1:], None], strict=False):
        held.append(as_record(records[seed]))
        size += sum(array.nbytes + 100 for array in held[-1].values())
        if following != seed + 1 or size > _SPLIT_BYTES or len(held) == MAX_BLOCK_SEEDS:
            block = Block(digest, range(seed + 1 - len(held), seed + 1))
            yield block, _encode(key, block.seeds[0], held)
            held, size = [], 0


def _layout(record: Record) -> list[tuple[str, str, tuple[int, ...]]]:
    return [(name, array.dtype.str, array.shape) for name, array in record.items()]


def _encode(key: Key, first: int, records: list[Record]) -> bytes:
    groups, body = [], []
    for layout, members in groupby(records, _layout):
        alike = list(members)
        groups.append({"seeds": len(alike), "arrays": layout})
        for name, _, _ in layout:
            values = np.concatenate([record[name].ravel() for record in alike])
            # Byte planes: signs and exponents come together, where an archive compresses them well.
            body.append(values.view(np.uint8).reshape(-1, values.itemsize).T.tobytes())
    header = to_json({"key": key, "first": first, "groups": groups})
    data = b"".join([b"phasescope results %d\n" % FORMAT, header, b"\n", *body])
    if len(data) + 4 > MAX_BLOCK_BYTES:
        raise StoreError(f"one result takes more than {MAX_BLOCK_BYTES // 10**6} MB")
    return data + zlib.crc32(data).to_bytes(4, "little")


def unpack(block: Block, data: bytes) -> Contents:
    """Read a block, and check its records against their kind. Its bytes are not trusted."""
    try:
        key, groups = _parse(block, data)
        layout = kinds.layout_of(block.digest, key)
    except ValueError as error:
        return Contents({}, {}, str(error))
    records, fault, first = {}, "", block.seeds[0]
    for count, arrays in groups:
        sound, misfit = kinds.check(layout, arrays, count)
        for row in np.flatnonzero(sound).tolist():
            records[first + row] = {name: values[row, ...] for name, values in arrays.items()}
        fault, first = fault or misfit, first + count
    return Contents(key, records, fault and f"{DAMAGED} ({fault})")


def _parse(block: Block, data: bytes) -> tuple[Key, list[tuple[int, Record]]]:
    first_line = _FIRST_LINE.match(data)
    if not first_line:
        raise ValueError(f"{DAMAGED} (not a block of results)")
    if zlib.crc32(memoryview(data)[:-4]) != int.from_bytes(data[-4:], "little"):
        raise ValueError(f"{DAMAGED} (wrong checksum)")
    if int(first_line[1]) > FORMAT:
        raise ValueError(newer_format(int(first_line[1])))
    try:
        end = data.index(b"\n", first_line.end(), _MAX_HEADER_BYTES)
        header = json.loads(data[first_line.end() : end])
        if key_digest(header["key"]) != block.digest or header["first"] != block.seeds[0]:
            raise ValueError("filed under another name")
        body = np.frombuffer(data, np.uint8)[end + 1 : -4]
        return header["key"], _decode(header["groups"], body, len(block.seeds))
    except ValueError, TypeError, LookupError, OverflowError, RecursionError:
        raise ValueError(f"{DAMAGED} (the header does not match the contents)") from None


def _decode(groups: list[dict[str, Any]], body: np.ndarray, seeds: int) -> list[tuple[int, Record]]:
    """For each group, its number of seeds and its arrays, which have a first axis over those seeds."""
    decoded = []
    start = arrays = 0
    for group in groups:
        count = group["seeds"]
        if type(count) is not int or not 0 < count <= seeds:
            raise ValueError("wrong number of seeds")
        seeds -= count
        arrays += count * len(group["arrays"])
        if arrays > _MAX_ARRAYS:
            raise ValueError("too many arrays")
        stacked = {}
        for name, dtype, shape in group["arrays"]:
            sized = len(shape) < 32 and all(type(length) is int and length >= 0 for length in shape)
            if not (sized and isinstance(name, str) and _DTYPE.fullmatch(dtype)):
                raise ValueError("not a numeric array")
            width, size = np.dtype(dtype).itemsize, count * math.prod(shape)
            planes = body[start : start + width * size].reshape(width, size)
            stacked[name] = np.stack(list(planes), axis=1).view(dtype).reshape(count, *shape)
            start += width * size
        decoded.append((count, stacked))
    if seeds or start != body.size:
        raise ValueError("seeds or bytes left over")
    return decoded
