"""A user's weight matrix, or its eigenvalues, from a file. Nothing in a file is ever run."""

from __future__ import annotations

import io
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import safetensors

from phasescope.evolution.settings import D
from phasescope.readers import Question, Table, read_table, read_target
from phasescope.readers.columns import Column, starts_with_index
from phasescope.settings import Floats, Refusal, quote

MAX_BYTES = 10**9
_FLOATS = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "BF16": "<u2"}


@dataclass(frozen=True, eq=False)
class Weights:
    """W, of shape (p, d), or the eigenvalues, with a sentence on what was read. It serves as an array."""

    values: Floats = field(repr=False)
    description: str

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self.values, dtype)


@dataclass(frozen=True, eq=False)
class Tensors:
    """A file of named arrays. `readers` has a function for each, which reads it."""

    readers: Mapping[str, Callable[[], Any]] = field(repr=False)
    name: str


def open_weights(source: Any, name: str | None = None) -> Table | Tensors:
    """What a file holds, before any of it is chosen. `source` is as in `read_weights`."""
    if isinstance(source, str | os.PathLike):
        name = name or os.path.basename(source)
        try:
            with open(os.path.expanduser(source), "rb") as file:
                if os.fstat(file.fileno()).st_size > MAX_BYTES:
                    raise Refusal(f"the file is larger than {MAX_BYTES // 10**9} GB; save one matrix as .npy")
                source = file.read(MAX_BYTES)
        except OSError as error:
            raise Refusal(f"cannot read {os.fspath(source)[:200]}: {error.strerror}") from None
    if not isinstance(source, bytes):
        return source if isinstance(source, Tensors) else read_table(source, name)
    if source[8:10] == b'{"' and source[7] == 0:
        return Tensors(_guarded(_safetensors, source), name or "the file")
    if source.startswith(b"\x80") or (source.startswith(b"PK") and b".pkl" in source[:1000]):
        raise Refusal("the file is a pickle, which can run code; save the weights as .safetensors or .npy")
    if (
        source.startswith((b"PK\x03\x04", np.lib.format.MAGIC_PREFIX))
        and b"[Content_Types]" not in source[:99]
    ):
        return Tensors(_guarded(_numpy, source), name or "the file")
    return read_table(source, name)


def read_weights(
    path: Any, tensor: str | None = None, *, transpose: bool = False, column: Column = None
) -> Weights:
    """A weight matrix or its eigenvalues, for `diagnose`.

    A file with several tensors raises a `Question` that lists them, unless one is named.

    Parameters
    ----------
    path : path, bytes, pandas frame or array
        A file holds .safetensors, .npy or .npz of at most 1 GB, or a table as for `read_spectrum`. A table
        with at least 10 columns and two rows is a matrix.
    tensor : str, optional
        The name of the array, in a file that holds several.
    transpose : bool
        Whether the file has a row for each input, and not for each hidden unit.
    column : str or int, optional
        The column of a table that holds eigenvalues.

    Returns
    -------
    Weights

    Examples
    --------
    >>> import phasescope as ps
    >>> ps.read_weights([[0.5] * 100] * 30).description
    'a matrix of 30 hidden units (rows) by 100 inputs (columns) from the table'
    """
    held = open_weights(path)
    if isinstance(held, Tensors):
        if column is not None:
            raise Refusal("column is for a table; the arrays of this file are chosen by tensor")
        values, source = _chosen(held, tensor)
    elif tensor is not None:
        raise Refusal("tensor is for .safetensors and .npz; this file is a table")
    elif column is None and len(held) > 1 and (len(held) if transpose else len(held.header)) >= D.low:
        values, source = _matrix(held)
    else:
        values, sentence = read_target(held, column)
        return Weights(values, sentence.replace(" values from ", " eigenvalues from ", 1))
    if values.ndim < 2:
        return Weights(values, f"{values.size:,} eigenvalues from {source}")
    values, units, inputs = (values.T, "columns", "rows") if transpose else (values, "rows", "columns")
    shape = f"{len(values):,} hidden units ({units}) by {values.shape[1]:,} inputs ({inputs})"
    return Weights(values, f"a matrix of {shape} from {source}")


def _guarded(read: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return read(*arguments)
    except Refusal:
        raise
    except Exception as error:  # NumPy, zip and safetensors raise a dozen kinds for a damaged file
        raise Refusal(f"the file's arrays cannot be read: {str(error)[:150]}") from error


def _numpy(data: bytes) -> dict[str, Callable[[], Any]]:
    loaded = np.load(io.BytesIO(data), allow_pickle=False)
    if isinstance(loaded, np.ndarray):
        return {"": lambda: loaded}
    if sum(member.file_size for member in loaded.zip.infolist()) > max(4 * len(data), 50 * 10**6):
        raise Refusal("the file is too large once unpacked; save one matrix as .npy")
    return {name: partial(loaded.__getitem__, name) for name in loaded.files}


def _safetensors(data: bytes) -> dict[str, Callable[[], Any]]:
    tensors = dict(safetensors.deserialize(data))
    return {name: partial(_floats, **tensors[name]) for name in sorted(tensors)}


def _floats(dtype: str, shape: list[int], data: bytes) -> Any:
    if dtype not in _FLOATS:
        raise Refusal(f"the tensor's type must be one of {', '.join(_FLOATS)}; got {quote(dtype)}")
    array = np.frombuffer(data, _FLOATS[dtype]).reshape(shape)
    # NumPy has no bfloat16, which is the upper half of a float32.
    return (array.astype(np.uint32) << 16).view(np.float32) if dtype == "BF16" else array


def _chosen(held: Tensors, tensor: str | None) -> tuple[Floats, str]:
    names = tuple(held.readers)
    if not names:
        raise Refusal("the file holds no arrays")
    if tensor is None and len(names) == 1:
        tensor = names[0]
    if tensor not in names:
        doubt = f"the file holds {len(names)} tensors" if tensor is None else f"there is no {quote(tensor)}"
        raise Question(doubt, {"tensor": names})
    array = np.squeeze(_guarded(held.readers[tensor]))
    if array.dtype.kind not in "iufc" or array.ndim not in (1, 2):
        raise Refusal(
            f"weights must be a matrix or a list of numbers; got {array.dtype}, shape {array.shape}"
        )
    return array, held.name + f", tensor {tensor!r}" * bool(tensor)


def _matrix(table: Table) -> tuple[Floats, str]:
    """Every cell but those of an index. They are read as one column, so that all share one decimal mark."""
    indexed = starts_with_index(table)
    frame = table.frame.iloc[:, int(indexed) :]
    cells = pd.DataFrame(frame.to_numpy().ravel(), frame.index.repeat(frame.shape[1]))
    stacked = replace(table, frame=cells, header=("",))
    values = stacked.numbers(0)
    if (bad := ~np.isfinite(values) | (values.imag != 0)).any():
        raise stacked.fault(0, int(bad.argmax()), "is missing or not a finite, real number")
    notes = "; its first column taken as an index" * indexed
    notes += f"; lines skipped: {len(table.skipped)}" * bool(table.skipped)
    return values.real.reshape(frame.shape), table.name + notes
