"""What the keys and records of phasescope's own experiments must hold.

A checksum only shows that a block is as it was written. These checks show that a plot can be drawn from it.
Other kinds, such as a user's own tasks, and other recipes are not checked.
"""

import threading
from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Any

import numpy as np
from cachetools import LRUCache, cached
from numpy.typing import NDArray

from phasescope.settings import quote
from phasescope.simulation.task import Key, Layout, Record


def _shallow(key: Key) -> tuple[Key, Layout]:
    from phasescope.networks import NETWORKS
    from phasescope.simulation.shallow import Training

    layout: Layout = {"risk": (), "gap": (), "gradient": (), "unique": (), "eigenvalues": (key["d"],)}
    if key["network"] not in NETWORKS:
        return key, layout
    return _rebuilt(Training, key).key(), layout


def _descent(key: Key) -> tuple[Key, Layout]:
    from phasescope.dynamics.descent import Descent
    from phasescope.networks import NETWORKS

    if key["network"] not in NETWORKS:
        return key, {}
    task = _rebuilt(Descent, key)
    return task.key(), task.layout()


def _rebuilt(task: Any, key: Key) -> Any:
    """A shallow network's task, from its key."""
    from phasescope import Problem

    # A key holds only the digest of a measured spectrum, so a power law stands in for it here.
    gamma = 1.0 if isinstance(key["spectrum"], str) and key["gamma"] is None else key["gamma"]
    problem = Problem(key["network"], key["d"], gamma, key["noise"], key["unit_power"])
    return task(problem, **{field.name: key[field.name] for field in fields(task) if field.name in key})


def _deep(key: Key) -> tuple[Key, Layout]:
    from phasescope.simulation import deep

    tasks: dict[str, Any] = {
        "deep_curve": deep.CurveTask,
        "deep_equivalence": deep.EquivalenceTask,
        "deep_quadratic": deep.QuadraticTask,
    }
    task = tasks[key["kind"]].from_key(key)
    return task.key(), task.layout()


_KINDS: dict[str, Callable[[Key], tuple[Key, Layout]]] = {
    "shallow": _shallow,
    "descent": _descent,
    "deep_curve": _deep,
    "deep_equivalence": _deep,
    "deep_quadratic": _deep,
}
"""Each rebuilds a key's task, and returns the task's own key and the shapes of its arrays."""
_RECIPE = 1
_FLAGS = {"converged", "unique"}
_OPTIONAL = {"gradient", "unique"}  # only a narrow network has these
_MAY_BE_INFINITE = {"gap", "gradient", "network", "weight_decay"}  # a diverged fit; an endless best λ


@cached(LRUCache(4096), key=lambda digest, key: digest, lock=threading.Lock())
def layout_of(digest: str, key: Key) -> Layout:
    """The arrays that each record of a key must hold, or a ValueError if no task has such a key."""
    if key["kind"] not in _KINDS:
        return {}
    if not isinstance(key.get("recipe"), int | float):
        raise ValueError("it is damaged (its key has no recipe)")
    if key["recipe"] != _RECIPE:
        return {}
    try:
        rebuilt, layout = _KINDS[key["kind"]](key)
        if odd := sorted(rebuilt.keys() ^ key.keys()):
            raise KeyError(odd[0])
    except KeyError as error:
        raise ValueError(f"it is damaged (its key is wrong about {quote(error.args[0])})") from None
    except (ValueError, TypeError, AttributeError, IndexError, ArithmeticError) as error:
        raise ValueError(f"it is damaged (in its key, {error})") from None
    return layout


def check(layout: Layout, arrays: Record, seeds: int) -> tuple[NDArray[np.bool_], str]:
    """Which seeds are sound, and what is wrong with the others. The arrays' first axis is over the seeds."""
    sound = np.ones(seeds, bool)
    if fault := _misfit(layout, arrays):
        return ~sound, fault
    for name in (layout.keys() & arrays.keys()) - _MAY_BE_INFINITE:
        finite = np.isfinite(arrays[name])
        if not finite.all():
            sound &= finite.reshape(seeds, -1).all(axis=1)
            fault = f"a record's {quote(name)} is not finite"
    return sound, fault


def _misfit(layout: Layout, arrays: Mapping[str, NDArray[Any]]) -> str:
    free = 0  # the length that None stands for
    for name, shape in layout.items():
        if name not in arrays:
            if name not in _OPTIONAL:
                return f"a record has no {quote(name)}"
            continue
        found, kind = arrays[name].shape[1:], "b" if name in _FLAGS else "f"
        if shape[:1] == (None,) and found:
            free = free or max(found[0], 1)
        if (
            found != tuple(free if size is None else size for size in shape)
            or arrays[name].dtype.kind != kind
        ):
            return f"a record's {quote(name)} has the wrong shape or type"
    return ""
