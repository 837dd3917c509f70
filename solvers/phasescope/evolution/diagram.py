"""The phase diagram over (n_eff, λ)."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phasescope.evolution.bayes import bayes_risk
from phasescope.evolution.landmarks import landmarks
from phasescope.evolution.phases import PHASES, classify
from phasescope.evolution.points import request
from phasescope.evolution.problem import Problem
from phasescope.evolution.settings import N_EFF, WEIGHT_DECAY, WIDTH
from phasescope.evolution.solution import optimal
from phasescope.evolution.solver.fixed_point import RISK, SLOPE
from phasescope.evolution.solver.points import evolve
from phasescope.evolution.tuning import tune
from phasescope.evolution.window import diagram_window
from phasescope.numerics.outlines import outlines
from phasescope.results import Result
from phasescope.settings import Floats, Number, Refusal, quote

RESOLUTION = Number(
    name="resolution",
    label="Resolution",
    help="The points along each axis.",
    default=128,
    low=8,
    high=2048,
    whole=True,
)

# Phase V is a narrow strip that ends at the interpolation threshold, so the outlines get more columns there.
_NEAR_THRESHOLD = np.array([0.6, 0.85, 1 - 1e-4, 1 + 1e-8])


@dataclass(frozen=True, repr=False)
class PhaseDiagram(Result):
    """Solutions on a grid that is even on log axes. Grids are indexed [weight_decay, n_eff].

    Attributes
    ----------
    phase_index
        Into `PHASES`; −1 for a network that has no phases.
    threshold
        The n_eff of the interpolation peak. It is NaN with no phases, or if the width is "optimal".
    regions
        Each phase's closed outlines (n_eff, λ), longest first; there may be none.
    width, width_limited
        The width at each point, and whether it binds there.
    """

    problem: Problem
    n_eff: Floats
    weight_decay: Floats
    risk: Floats
    slope: Floats
    phase_index: NDArray[np.int64]
    threshold: float
    regions: dict[str, list[Floats]]
    width: NDArray[np.int64]
    width_limited: NDArray[np.bool_]
    _asked_width: int | str | None = field(repr=False)

    @cached_property
    def bayes(self) -> Floats:
        """The Bayes risk along n_eff. Like the next, it is computed on first use."""
        return np.asarray(bayes_risk(self.problem, self.n_eff))

    @cached_property
    def optimal_weight_decay(self) -> Floats:
        """The best λ along n_eff; 0 where any penalty does harm."""
        return np.asarray(optimal(self.problem, self.n_eff, self._asked_width).weight_decay)

    def columns(self) -> dict[str, NDArray[Any]]:
        """One row for each point of the grid."""
        grids: dict[str, NDArray[Any]] = {
            "n_eff": self.n_eff,
            "weight_decay": self.weight_decay[:, None],
            "risk": self.risk,
            "slope": self.slope,
        }
        if self.problem.model.has("phases"):
            grids["phase"] = np.array(PHASES)[self.phase_index]
        if self.problem.model.has("bayes"):
            grids["bayes"] = self.bayes
        if "width" not in self._hidden():
            grids |= {"width": self.width, "width_limited": self.width_limited}
        return {name: np.broadcast_to(grid, self.risk.shape).flatten() for name, grid in grids.items()}


def phase_diagram(
    problem: Problem,
    resolution: int = RESOLUTION.default,
    width: int | str | None = None,
    *,
    n_eff: tuple[float, float] | None = None,
    weight_decay: tuple[float, float] | None = None,
) -> PhaseDiagram:
    """The phases, risks and slopes over (n_eff, λ): figure 1 of Defilippis et al., at a finite d.

    Each point's phase comes from its own solution, and not from the asymptotic borders.

    Parameters
    ----------
    problem : Problem
    resolution : int
        The number of points along each axis.
    width : int, "optimal" or None
        As in `solve`, but one value.
    n_eff, weight_decay : (low, high), optional
        The range of each axis. The default is `diagram_window(problem)`.

    Returns
    -------
    PhaseDiagram

    Examples
    --------
    >>> import phasescope as ps
    >>> diagram = ps.phase_diagram(ps.Problem("quadratic"), 32)
    >>> diagram.risk.shape, [phase for phase in ps.PHASES if diagram.regions[phase]] == list(ps.PHASES)
    ((32, 32), True)
    """
    size, width = RESOLUTION.check(resolution), None if width is None else WIDTH.check(width)
    asked = request(problem, 1.0, 0.0, width)
    samples, decays = diagram_window(problem)
    window = np.array([_span(N_EFF, n_eff, samples), _span(WEIGHT_DECAY, weight_decay, decays)])
    x, y = (np.geomspace(low, high, size) for low, high in window)
    has_phases, threshold = problem.model.has("phases"), math.nan
    if has_phases and not asked.best_width:
        threshold = landmarks(problem, asked.points[2].item()).threshold
    extra = threshold * _NEAR_THRESHOLD
    columns = np.union1d(x, extra[(x[0] < extra) & (extra < x[-1])])
    regular = np.searchsorted(columns, x)

    def points_at(x: Floats, y: Floats) -> Floats:
        points = np.array([x.ravel(), y.ravel(), np.full(x.size, asked.points[2].item())])
        return tune(problem, asked._replace(points=points))

    def snake(grid: NDArray[Any]) -> NDArray[Any]:
        """Reverse every other row, so that each point follows a neighbour. Doing it again undoes it."""
        grid = grid.reshape(size, -1).copy()
        grid[1::2] = grid[1::2, ::-1]
        return grid

    points = points_at(*map(snake, np.meshgrid(columns, y)))
    out = evolve(problem, points, tolerance=1e-4, ordered=True)
    found = classify(problem, points, out)

    def phase_at(log_x: Floats, log_y: Floats) -> NDArray[np.int64]:
        points = points_at(np.exp(log_x), np.exp(log_y))
        return classify(problem, points, evolve(problem, points, tolerance=4e-3)).phase

    regions = {}
    if has_phases:
        labels, halvings = snake(found.phase).astype(np.int8), 2 if size < 100 else 1
        shapes = outlines(np.log(columns), np.log(y), labels, phase_at, halvings)
        for index, phase in enumerate(PHASES):
            regions[phase] = [np.clip(np.exp(shape), *window.T) for shape in shapes.get(index, [])]
    return PhaseDiagram(
        problem=problem,
        n_eff=x,
        weight_decay=y,
        risk=snake(out[RISK])[:, regular],
        slope=snake(out[SLOPE])[:, regular],
        phase_index=snake(found.phase)[:, regular],
        threshold=threshold,
        regions=regions,
        width=snake(points[2])[:, regular].astype(np.int64),
        width_limited=snake(found.width_limited)[:, regular],
        _asked_width=width,
    )


def _span(setting: Number, given: Any, default: tuple[float, float]) -> Floats:
    span = np.array(default) if given is None else setting.check_array(given)
    if span.shape != (2,) or not 0 < span[0] < span[1]:
        raise Refusal(f"{setting.name} must be a range (low, high) with 0 < low < high; got {quote(given)}")
    return span
