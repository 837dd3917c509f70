"""Every file that phasescope writes goes through `whole_file`, so that it is complete or left as it was."""

import errno
import io
import os
import secrets
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from phasescope.settings import Refusal

PathLike = str | os.PathLike[str]

PARTIAL = ".partial"
"""The ending of a file that is still being written. One is left behind only if the process is killed."""


def check_output(path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse a path that cannot be written, or that is one of the `inputs`. Call it before long work."""
    target = Path(os.path.realpath(os.path.expanduser(path)))
    if target.is_dir():
        raise Refusal(f"cannot write {path}: it is a folder")
    _refuse_inputs(path, inputs)
    if _is_stream(path):
        return
    if not target.parent.is_dir():
        raise Refusal(f"cannot write {path}: there is no folder {target.parent}")
    if not os.access(target.parent, os.W_OK) or _is_read_only(target):
        raise Refusal(f"cannot write {path}: permission denied")


@contextmanager
def whole_file(path: PathLike, inputs: Iterable[PathLike] = ()) -> Iterator[BinaryIO]:
    """Open a binary file that takes the place of `path` only if the block ends without an exception.

    A symbolic link is followed, and a file that is replaced keeps its permissions. A pipe or a device, such
    as /dev/stdout, receives all the bytes at the end. A path that is one of the `inputs`, under any of its
    names, raises a `Refusal`. Any other failure is an `OSError` that names `path`.
    """
    _refuse_inputs(path, inputs)
    try:
        with (_buffered if _is_stream(path) else _renamed)(os.path.expanduser(path)) as file:
            yield file
    except OSError as error:
        if error.errno and (error.filename is None or str(error.filename).endswith(PARTIAL)):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from error
        raise


@contextmanager
def _renamed(path: str) -> Iterator[BinaryIO]:
    target = Path(os.path.realpath(path))
    if _is_read_only(target):  # a rename would succeed, since it needs only the folder's permission
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    partial = target.with_name(f".{secrets.token_hex(8)}{PARTIAL}")
    try:
        with partial.open("xb") as file:
            with suppress(OSError):  # there is no old file, or the file system has no permissions
                old = target.stat()
                partial.chmod(stat.S_IMODE(old.st_mode))
                if hasattr(os, "chown"):
                    os.chown(partial, old.st_uid if os.geteuid() == 0 else -1, old.st_gid)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except BaseException:
        with suppress(OSError):
            partial.unlink()
        raise


@contextmanager
def _buffered(path: str) -> Iterator[BinaryIO]:
    buffer = io.BytesIO()
    yield buffer
    with open(path, "ab") as stream:  # "wb" would empty a log to which the shell appends with >>
        stream.write(buffer.getbuffer())


def _is_stream(path: PathLike) -> bool:
    """Whether a path is a pipe, a device or an open descriptor, which a rename must not replace."""
    path = os.path.abspath(os.path.expanduser(path))
    if path.startswith(("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/self/fd/")):
        return True
    return os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)


def _is_read_only(target: Path) -> bool:
    return target.exists() and not os.access(target, os.W_OK)


def _refuse_inputs(path: PathLike, inputs: Iterable[PathLike]) -> None:
    output = os.path.expanduser(path)
    for source in map(os.path.expanduser, inputs):
        if os.path.isfile(output) and os.path.exists(source) and os.path.samefile(output, source):
            raise Refusal(f"cannot write {path}: it is the input {source}; choose another name")
