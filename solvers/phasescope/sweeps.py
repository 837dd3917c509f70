"""`sweep`: the theory over every combination of some settings, as a pandas frame or an xarray data set."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from phasescope.deep.presets import Preset
from phasescope.deep.sweeps import predictions
from phasescope.evolution.problem import Problem
from phasescope.evolution.sweeps import solutions
from phasescope.grids import Grid, Sweep
from phasescope.settings import Refusal, quote


def sweep(problem: Problem | Preset, *, xarray: bool = False, **settings: Any) -> Any:
    """The theory at every combination of the settings, with the columns of `phasescope sweep`.

    Each point is that of `solve`, or of `deep.error` for the deep teacher, which give the equations.

    Parameters
    ----------
    problem : Problem, or one of `deep.PRESETS`
        It gives the settings that are not named.
    xarray : bool
        Whether to return an xarray data set. That needs ``pip install phasescope[xarray]``.
    **settings
        Any setting of the problem, and `n_eff`, `weight_decay` and `width`; or any of the deep teacher and
        its students. Each is one value, a sequence, or a text such as "1:1e6:200" or "0.1,1,optimal".
        `add` names more columns, such as ``["bayes", "parts"]``. The grid holds at most 2,000,000 points.

    Returns
    -------
    pandas.DataFrame or xarray.Dataset
        The frame has a row for each point, with all its settings. The data set has a dimension for each
        setting with several values, and the others as scalar coordinates. Where such a dimension holds a word
        such as "optimal", the number that it stood for is in a variable such as `weight_decay_used`.
        Select a deep method with ``.sel({"method": "ridge"})``, since xarray has a keyword of that name.

    Examples
    --------
    >>> import phasescope as ps
    >>> frame = ps.sweep(ps.Problem("quadratic"), gamma=[1, 2], n_eff=[10, 100, 1000], weight_decay="optimal")
    >>> len(frame), frame.gamma.tolist()[2:4]
    (6, [1.0, 2.0])
    >>> ps.sweep(ps.Problem("diagonal"), noise=[0, 1], n_eff="1:1e4:5", xarray=True).risk.sizes
    Frozen({'noise': 2, 'n_eff': 5})
    """
    if not isinstance(problem, Problem | Preset):
        raise Refusal(f"problem must be a Problem or one of deep.PRESETS; got {quote(problem)}")
    work = (
        solutions(problem, settings)
        if isinstance(problem, Problem)
        else predictions(problem.changes, settings)
    )
    return (
        _dataset(work)
        if xarray
        else pd.concat([_frame(work, grid) for grid in work.grids], ignore_index=True)
    )


def _frame(work: Sweep, grid: Grid) -> pd.DataFrame:
    return pd.concat(map(pd.DataFrame, work.compute(grid)), ignore_index=True)


def _dataset(work: Sweep) -> Any:
    try:
        import xarray as xr
    except ImportError:
        raise ImportError("xarray=True needs xarray: pip install 'phasescope[xarray]'") from None

    datasets = []
    for grid in work.grids:
        frame = _frame(work, grid)
        axes = {name: values for name, values in grid.items() if len(values) > 1}
        shape = tuple(map(len, axes.values()))
        variables = {name: frame[name].to_numpy().reshape(shape) for name in frame}
        coordinates: dict[str, Any] = {}
        for at, (name, values) in enumerate(axes.items()):
            if {"optimal", "full"} & set(values):
                variables[f"{name}_used"], coordinates[name] = variables.pop(name), np.array(values, object)
            else:
                coordinates[name] = np.moveaxis(variables.pop(name), at, 0).reshape(len(values), -1)[:, 0]
        for name in frame:
            is_setting = name in grid or name in ("d", "spectrum", "tail_exponent")
            if (
                is_setting
                and name not in axes
                and grid.get(name) != ["optimal"]
                and frame[name].nunique() == 1
            ):
                coordinates[name] = variables.pop(name).flat[0]
        datasets.append(
            xr.Dataset({name: (list(axes), data) for name, data in variables.items()}, coordinates)
        )
    if len(datasets) == 1:
        return datasets[0]
    # The deep methods have a grid each. A setting that only some of them have becomes a variable.
    shared = set.intersection(*(set(each.coords) for each in datasets))
    datasets = [each.reset_coords(set(each.coords) - shared - set(each.dims)) for each in datasets]
    return xr.concat(datasets, "method", data_vars="all", coords="minimal", compat="equals", join="outer")
