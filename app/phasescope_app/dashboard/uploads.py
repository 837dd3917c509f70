"""Visitors' files: received in chunks, read one at a time, and bounded in total."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakSet

from phasescope.readers import MAX_BYTES, Table
from phasescope.settings import Refusal, Setting, quote
from phasescope_app.dashboard.threads import Threads
from phasescope_app.page import Upload

READING = Threads(max_workers=1, thread_name_prefix="uploads")
"""Reading a file takes many times its size in memory, so a process reads one at a time."""

FITTING = Threads(max_workers=1, thread_name_prefix="fits")
"""A fit takes seconds, so the files that are fitted wait only for each other."""

MAX_TOTAL = 4 * MAX_BYTES
"""The bytes that all the visitors of a process may hold together."""

_ROWS, _COLUMNS = 4, 8  # of the preview

_lock = threading.Lock()
_held: WeakSet[File] = WeakSet()  # a notebook may drop a dashboard without closing it


@dataclass(frozen=True)
class Preview:
    """What the page shows of a file: the first `rows` under a header, the `menus`, and a sentence."""

    rows: list[list[str]] = field(default_factory=list)
    menus: tuple[Setting, ...] = ()
    sentence: str = ""


class File:
    """A file that counts towards `MAX_TOTAL` from its first chunk until `release`.

    Only its bytes are held. Its table is far larger, so it is read again when a menu changes.
    `chosen` holds the latest answers, and is replaced as a whole.
    """

    def __init__(self, name: str, size: int) -> None:
        self.name, self.size = name[:200], size
        self.preview = Preview()
        self.chosen: Mapping[str, Any] = {}
        self._content = bytearray()
        if not 0 <= size <= MAX_BYTES:
            raise Refusal(f"{quote(name)} is larger than the limit of {MAX_BYTES // 10**6} MB.")
        with _lock:
            if sum(file.size for file in _held) + size > MAX_TOTAL:
                raise Refusal(
                    f"This server holds as many uploads as it allows, and has no room for {quote(name)}. "
                    "Try a smaller file, or try again later."
                )
            _held.add(self)

    @property
    def received(self) -> int:
        return len(self._content)

    def add(self, offset: int, chunk: bytes) -> None:
        if offset != self.received or offset + len(chunk) > self.size:
            raise Refusal(f"The upload of {quote(self.name)} was interrupted. Choose the file again.")
        self._content += chunk

    def read(self, upload: Upload, chosen: Mapping[str, Any]) -> Any:
        """What the page makes of the file. If only that is refused, the preview still offers its menus."""
        table = upload.open(bytes(self._content), self.name)
        top = (table.columns, *table.head(_ROWS)) if isinstance(table, Table) else ()
        rows = [[cell[:40] for cell in row[:_COLUMNS]] for row in top]
        menus = (*upload.fields, *upload.choices(table, chosen))
        try:
            uploaded = upload.read(table, chosen)
        except Refusal as refusal:
            self.preview = Preview(rows, menus, str(refusal))
            raise
        self.preview = Preview(rows, menus, uploaded.sentence)
        return uploaded

    def release(self) -> None:
        self._content = bytearray()
        with _lock:
            _held.discard(self)
