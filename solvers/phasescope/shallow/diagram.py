"""The phase diagram over (n_eff, λ)."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phasescope.results import Result
from phasescope.settings import Floats, Number
from phasescope.shallow.bayes import bayes_risk
from phasescope.shallow.evolution import evolve
from phasescope.shallow.fixed_point import RISK, SLOPE
from phasescope.shallow.landmarks import interpolation_threshold
from phasescope.shallow.outlines import outlines
from phasescope.shallow.phases import PHASES, classify
from phasescope.shallow.problem import Problem
from phasescope.shallow.tuning import optimal
from phasescope.shallow.window import diagram_window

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
    """Solutions on a grid that is even on log axes. Grids are indexed [weight_decay, n_eff]."""

    problem: Problem
    n_eff: Floats
    weight_decay: Floats
    risk: Floats
    slope: Floats
    phase_index: NDArray[np.int64]  # into PHASES
    threshold: float  # the n_eff of the interpolation peak
    regions: dict[str, list[Floats]]  # each phase's closed outlines (n_eff, λ), longest first; maybe none

    @cached_property
    def bayes(self) -> Floats:
        """The Bayes risk along n_eff. Like the next, it is computed on first use."""
        return bayes_risk(self.problem, self.n_eff)

    @cached_property
    def optimal_weight_decay(self) -> Floats:
        """The best λ along n_eff; 0 where any penalty does harm."""
        return optimal(self.problem, self.n_eff).weight_decay

    def columns(self) -> dict[str, NDArray[Any]]:
        """One row for each point of the grid."""
        grids = {
            "n_eff": self.n_eff,
            "weight_decay": self.weight_decay[:, None],
            "risk": self.risk,
            "slope": self.slope,
            "phase": np.array(PHASES)[self.phase_index],
            "bayes": self.bayes,
        }
        return {name: np.broadcast_to(grid, self.risk.shape).flatten() for name, grid in grids.items()}


def phase_diagram(problem: Problem, resolution: int = RESOLUTION.default) -> PhaseDiagram:
    """The phases, risks and slopes on a `resolution` × `resolution` grid over `diagram_window(problem)`."""
    size, window = RESOLUTION.check(resolution), np.array(diagram_window(problem))
    n_eff, decays = (np.geomspace(low, high, size) for low, high in window)
    threshold = interpolation_threshold(problem)
    extra = threshold * _NEAR_THRESHOLD
    columns = np.union1d(n_eff, extra[(n_eff[0] < extra) & (extra < n_eff[-1])])
    kept = np.searchsorted(columns, n_eff)

    # Every other row runs backwards, so that each point follows a neighbour.
    points = np.array(np.meshgrid(columns, decays))
    points[:, 1::2] = points[:, 1::2, ::-1]
    points = points.reshape(2, -1)
    out = evolve(problem, points, tolerance=1e-4, ordered=True)
    risk, slope = out[RISK].reshape(size, -1), out[SLOPE].reshape(size, -1)
    phases = classify(problem, points, out)[0].reshape(size, -1)
    for grid in (risk, slope, phases):
        grid[1::2] = grid[1::2, ::-1]

    def phase_at(x: Floats, y: Floats) -> NDArray[np.int64]:
        points = np.exp([x, y])
        return classify(problem, points, evolve(problem, points, tolerance=4e-3))[0]

    halvings = 2 if size < 100 else 1
    shapes = outlines(np.log(columns), np.log(decays), phases.astype(np.int8), phase_at, halvings)
    regions = {
        phase: [np.clip(np.exp(shape), *window.T) for shape in shapes.get(index, [])]
        for index, phase in enumerate(PHASES)
    }
    return PhaseDiagram(
        problem=problem,
        n_eff=n_eff,
        weight_decay=decays,
        risk=risk[:, kept],
        slope=slope[:, kept],
        phase_index=phases[:, kept],
        threshold=threshold,
        regions=regions,
    )
