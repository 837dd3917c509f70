"""The file that tells readers which keys have changed, so that they need not look at the others.

It begins with a random token, and each write appends a line with its key's digest. A new token means that
anything may have changed. A *stamp* is the token followed by the file's length.
"""

import os
import re
import secrets

_TOKEN_BYTES = 16
_MAX_BYTES = 4 * 10**6
_LINE = re.compile(rb"([0-9a-f]{32})\n")


class Journal:
    def __init__(self, path: str) -> None:
        self._path = path

    def changes(self, since: bytes | None) -> tuple[bytes, set[str] | None]:
        """The present stamp, and the digests written since an earlier one: None if that is not known."""
        try:
            with open(self._path, "rb", buffering=0) as file:
                token, length = file.read(_TOKEN_BYTES), os.fstat(file.fileno()).st_size
                stamp = b"%s %d" % (token, length)
                if stamp == since:
                    return stamp, set()
                old_token, _, old_length = (since or b"").rpartition(b" ")
                if not since or old_token != token or int(old_length) > length:
                    return stamp, None
                file.seek(int(old_length))
                lines = file.read(length - int(old_length))
        except OSError:
            return b"", (set() if since == b"" else None)
        digests = _LINE.findall(lines)
        whole = len(lines) == sum(len(digest) + 1 for digest in digests)
        return stamp, ({digest.decode() for digest in digests} if whole else None)

    def note(self, digest: str) -> None:
        try:
            if os.path.getsize(self._path) < _MAX_BYTES:
                with open(self._path, "ab") as file:
                    file.write(f"{digest}\n".encode())
                return
        except OSError:  # there is no journal yet, or the disk is full
            pass
        self.restart()

    def restart(self) -> None:
        # Overwritten in place: a reader never finds it missing, and a full disk cannot refuse it.
        with open(os.open(self._path, os.O_WRONLY | os.O_CREAT, 0o666), "wb") as file:
            file.write(secrets.token_hex(_TOKEN_BYTES // 2).encode())
            file.truncate()
