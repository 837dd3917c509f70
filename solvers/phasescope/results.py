"""What every result has in common: a short repr, and a view as a table."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import pandas as pd

# A call gives Python scalars for one point, and arrays for several. Which it is depends on the values of the
# arguments, so a type checker is told to accept either use, where a union would accept neither.
if TYPE_CHECKING:
    type FloatOrArray = Any
    type IntOrArray = Any
    type BoolOrArray = Any
    type TextOrArray = Any
else:
    FloatOrArray, IntOrArray = float | np.ndarray, int | np.ndarray
    BoolOrArray, TextOrArray = bool | np.ndarray, str | np.ndarray


@dataclass(frozen=True, repr=False, eq=False)
class Result:
    """The base of results. Declare each as `@dataclass(frozen=True, repr=False)`, to keep this repr.

    A field that is declared with `repr=False` stays out of the repr and of the table.
    """

    def _hidden(self) -> tuple[str, ...]:
        """The fields about the width say nothing while it is full, and are then left out."""
        values = vars(self)
        narrow = "width" in values and np.any(values["width"] != values["problem"].d)
        return () if narrow else ("width", "width_limited", "qualitative", "gap")

    def _shown(self) -> dict[str, Any]:
        hidden = self._hidden()
        return {
            each.name: getattr(self, each.name)
            for each in fields(self)
            if each.repr and each.name not in hidden
        }

    @property
    def settings(self) -> dict[str, Any]:
        """What was computed, as far as the columns do not say: the settings of its `problem` or `task`."""
        if "problem" in vars(self):
            return vars(self)["problem"].settings
        return {
            name: value for name, value in vars(self)["task"].key().items() if name not in ("kind", "recipe")
        }

    def columns(self) -> dict[str, NDArray[Any]]:
        """The fields as one-dimensional arrays of equal length: broadcast together, then flattened."""
        shown = self._shown()
        arrays = np.broadcast_arrays(*shown.values())
        return {name: array.flatten() for name, array in zip(shown, arrays, strict=True)}

    def to_frame(self) -> pd.DataFrame:
        """The columns as a pandas table, followed by a column for each setting."""
        import pandas as pd

        columns = self.columns()
        settings = {name: value for name, value in self.settings.items() if value is not None}
        return pd.DataFrame(
            columns | {name: value for name, value in settings.items() if name not in columns}
        )

    def __repr__(self) -> str:
        parts = ", ".join(f"{name}={_brief(value)}" for name, value in self._shown().items())
        return f"{type(self).__name__}({parts})"


def _brief(value: Any) -> str:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        return f"{value:.6g}"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key!r}: …" for key in value) + "}"
    if not isinstance(value, np.ndarray):
        return repr(value)
    if value.ndim == 1 and value.size <= 6:
        return "[" + ", ".join(map(_brief, value)) + "]"
    if value.size == 0 or value.ndim == 0:
        return repr(value.tolist())
    shape = "×".join(map(str, value.shape))
    return f"[{_brief(value.flat[0])}, …, {_brief(value.flat[-1])}] ({shape} values)"


def plain(array: NDArray[Any]) -> Any:
    """A Python scalar in place of an array with no dimensions; any other array as it is."""
    return array if array.ndim else array.item()
