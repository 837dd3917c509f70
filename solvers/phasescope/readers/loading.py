"""A file, a frame or an array as a `Table`."""

import io
import json
import os
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from phasescope.readers.delimited import from_text
from phasescope.readers.table import MAX_BYTES, MAX_CELLS, MAX_ROWS, TOO_MANY, Table, from_frame
from phasescope.settings import Refusal, quote


def read_table(source: Any, name: str | None = None) -> Table:
    """The columns of a file, before any of them is given a meaning.

    Parameters
    ----------
    source : path, bytes, pandas frame, array or Table
        A file holds delimited text, JSON, .npy or .npz, whatever its name, and at most 50 MB.
    name : str, optional
        What messages call it. The default is the file's name.

    Examples
    --------
    >>> table = read_table(b"n;risk\\n100;0,8\\n400;0,4")
    >>> table.columns, table.head()
    (('n', 'risk'), [['100', '0,8'], ['400', '0,4']])
    """
    if isinstance(source, str | os.PathLike):
        name = name or os.path.basename(source)
        try:
            with open(os.path.expanduser(source), "rb") as file:
                source = file.read(MAX_BYTES + 1)
        except OSError as error:
            raise Refusal(f"cannot read {quote(name)}: {error.strerror}") from None
    try:
        table = source if isinstance(source, Table) else _parse(source)
    except Refusal:
        raise
    except (
        Exception
    ) as error:  # the parsers of NumPy, pandas, zip and CSV raise a dozen kinds for a damaged file
        raise Refusal(f"the file cannot be read as a table: {str(error).strip()[:150]}") from error
    if table.frame.empty or len(table) > MAX_ROWS:
        raise Refusal("the file holds no values" if table.frame.empty else TOO_MANY)
    return replace(table, name=name) if name else table


def _parse(source: Any) -> Table:
    if not isinstance(source, bytes | bytearray | memoryview):
        return _from_object(source)
    data = bytes(source)
    if len(data) > MAX_BYTES:
        raise Refusal(f"the file is larger than {MAX_BYTES // 10**6} MB")
    if data.startswith(np.lib.format.MAGIC_PREFIX):
        return _from_object(np.load(io.BytesIO(data)))
    if data.startswith(b"PK\x03\x04") and b".npy" in data[:1000]:
        arrays = np.load(io.BytesIO(data))
        if sum(member.file_size for member in arrays.zip.infolist()) > MAX_BYTES:
            raise Refusal(f"unpacked, the file is larger than {MAX_BYTES // 10**6} MB")
        columns = {name: list(array) if array.ndim > 1 else array[()] for name, array in arrays.items()}
        return _from_object(columns if len(arrays) > 1 else arrays[arrays.files[0]])
    text = data.decode(json.detect_encoding(data), errors="replace")
    if "\0" in text:
        raise Refusal("the file is not text; save it as CSV or .npy")
    if text.count("\n") > 3 * MAX_ROWS or sum(map(text.count, "\t;|,")) > MAX_CELLS:
        raise Refusal(TOO_MANY)
    if text.lstrip().startswith(("[", "{")):
        for document in text, f"[{','.join(filter(str.strip, text.splitlines()))}]":  # JSON, or JSON Lines
            with suppress(json.JSONDecodeError):
                return _from_object(json.loads(document))
    return from_text(text)


def _from_object(data: Any) -> Table:
    if isinstance(data, dict) and (lists := [each for each in data.values() if isinstance(each, list)]):
        if {"columns", "data"} <= data.keys():  # pandas' orient="split"
            data = pd.DataFrame(data["data"], columns=data["columns"])
        elif len(lists) == 1 and all(isinstance(each, dict) for each in lists[0]):  # records among settings
            data = lists[0]
        else:
            data = {name: str(each) if isinstance(each, dict) else each for name, each in data.items()}
    elif hasattr(data, "__array__") and not isinstance(data, pd.Series | pd.DataFrame):
        data = np.atleast_1d(np.squeeze(data))
        data = data.astype(data.dtype.newbyteorder("="))
    frame = pd.DataFrame(data)
    return from_frame(frame.reset_index(drop=not any(frame.index.names), allow_duplicates=True))
