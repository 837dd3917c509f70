"""Train one network and record its way: the task, and `train`."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from phasescope.dynamics import chebyshev, optimizers
from phasescope.dynamics.settings import BATCH_SIZE, FLOW, INIT, LEARNING_RATE, OPTIMIZER, SEED, TIME
from phasescope.dynamics.trajectory import Trajectory
from phasescope.evolution.points import check_problem
from phasescope.evolution.problem import Problem
from phasescope.evolution.settings import FULL, N_EFF, WEIGHT_DECAY
from phasescope.networks.capabilities import Dynamics, Landscape
from phasescope.networks.sampling import generator
from phasescope.settings import Floats, Refusal, check_fields, declared, number_text, settings_of
from phasescope.simulation.campaign import run_campaign
from phasescope.simulation.settings import TRAINED_WIDTH
from phasescope.simulation.shallow import Sized, check_cost
from phasescope.simulation.store import Store
from phasescope.simulation.task import Cost, Key, Layout, Record, preview

RECIPE = 1
TIMES_PER_DECADE = 30

OF_STEPS = (LEARNING_RATE, BATCH_SIZE)  # the settings that gradient flow does not have
_START, _BATCHES = 2**31, 2**31 + 1  # random streams, far beyond those of the data


@dataclass(frozen=True)
class Descent(Sized):
    """One run of training. Its seed is in its key, so that the store holds it as that key's first result."""

    problem: Problem
    n_eff: float = declared(N_EFF)
    weight_decay: float = declared(WEIGHT_DECAY)
    time: float = declared(TIME)
    init: float = declared(INIT)
    width: int | str = declared(TRAINED_WIDTH)
    seed: int = declared(SEED)
    optimizer: str = declared(OPTIMIZER)
    learning_rate: float = declared(LEARNING_RATE)
    batch_size: int = declared(BATCH_SIZE)

    def __post_init__(self) -> None:
        check_problem(self.problem)
        check_fields(self)
        self.problem.model.require("dynamics")
        if self.width != FULL:
            self.problem.model.require("width")
        if self.width == self.problem.d:
            vars(self)["width"] = FULL
        if self.optimizer != FLOW and not self.time.is_integer():
            raise TIME.refusal(f"a whole number of steps for {self.optimizer}", self.time)

    @property
    def dynamics(self) -> Dynamics:
        return self.problem.model.require("dynamics")

    @property
    def cutoff(self) -> float:
        """λ/a, the rate at which weight decay alone would shrink the weights."""
        model = self.problem.model
        return self.weight_decay * self.problem.d**model.order / (model.kappa**2 * self.samples)

    @property
    def batched(self) -> bool:
        return self.optimizer != FLOW

    @property
    def largest_value(self) -> float:
        """About the largest value that the network will hold, be it the start's, the target's or noise."""
        return float(self.problem.values[0]) + self.init + math.sqrt(self.problem.noise)

    @property
    def onset(self) -> float:
        """A time of gradient flow before which the errors hardly change. A large start moves soonest."""
        return min(0.1 / (float(self.problem.target.at(1)) + 10 * self.init + self.cutoff), self.time / 100)

    def times(self) -> Floats:
        """When the run is recorded: from before even the weights have changed, to its end."""
        rate = float(self.problem.target.at(1)) + self.init + self.cutoff
        first = 1.0 if self.batched else min(0.01 / rate, self.time / 100)
        times = np.geomspace(first, self.time, 1 + round(TIMES_PER_DECADE * math.log10(self.time / first)))
        times[-1] = self.time
        return np.unique(times.round()) if self.batched else times

    def key(self) -> Key:
        own = [each for each in settings_of(Descent) if self.batched or each not in OF_STEPS]
        values = {setting.name: getattr(self, setting.name) for setting in own}
        return {"kind": "descent", "recipe": RECIPE, **self.problem.settings, **values}

    def layout(self) -> Layout:
        """The shapes of a record's arrays. None stands for the number of times."""
        d, curves = self.problem.d, dict.fromkeys(("time", "risk", "train_error"), (None,))
        return {**curves, "eigenvalues": (None, d), "target": (d,), "weights": (self.dynamics.rows(self), d)}

    def cost(self) -> Cost:
        effort, seconds = self.dynamics.effort(self), self._seconds()
        return Cost(
            effort.setup + float(seconds[-1]), effort.memory_bytes + 16.0 * seconds.size * self.problem.d
        )

    def _seconds(self) -> Floats:
        """An estimate of the work up to each of the times."""
        effort, gaps = self.dynamics.effort(self), np.diff(self.times(), prepend=0)
        if self.batched:
            work = gaps * (4e-5 + min(self.batch_size, self.samples) * effort.per_sample)
        else:
            reaches = gaps * (effort.curvature + self.cutoff) / chebyshev.REACH
            work = (8 + np.maximum(np.sqrt(reaches), reaches / chebyshev.MAX_STAGES)) * effort.gradient
        return np.cumsum(work + effort.observation)

    def check_size(self) -> None:
        """Refuse a run that no one would wait for, or that this machine has no memory for."""
        run = (
            f"d = {self.problem.d} with n_eff = {number_text(self.n_eff)} and time = {number_text(self.time)}"
        )
        check_cost(self.cost(), f"{run} is too large to train: it", "Lower d, n_eff or time")

    def landscape(self, seed: int) -> Landscape:
        return self.dynamics.landscape(self, seed, generator(seed, self.problem.d, self.samples, _START))

    def run(self, seed: int) -> Record:
        landscape, times, work = self.landscape(self.seed + seed), self.times(), self._seconds()
        risk, train_error = np.zeros((2, times.size))
        eigenvalues = np.zeros((times.size, self.problem.d), np.float32)
        series: Record = {"time": times, "risk": risk, "train_error": train_error, "eigenvalues": eigenvalues}

        def record(count: int, weights: Floats) -> Record:
            so_far: Record = {name: np.array(values[:count]) for name, values in series.items()}
            return so_far | {"target": landscape.target, "weights": weights * landscape.scale}

        for index, weights in enumerate(self._way(landscape, times, self.seed + seed)):
            risk[index], train_error[index] = landscape.errors(weights)
            eigenvalues[index] = landscape.values(weights)
            preview(float(work[index] / work[-1]), partial(record, index + 1, weights))
        return record(times.size, weights)

    def _way(self, landscape: Landscape, times: Floats, seed: int) -> Iterator[Floats]:
        if not self.batched:
            # Errors add up over each factor of e by which the weights have to grow.
            growth = math.log(self.largest_value / self.init)
            return chebyshev.integrate(landscape, times, 1e-3 / (1 + growth) ** 1.5)
        rng = generator(seed, self.problem.d, self.samples, _BATCHES)
        rule = optimizers.RULES[self.optimizer]()
        rows = optimizers.batches(self.samples, self.batch_size, rng)
        return optimizers.descend(landscape, rule, self.learning_rate, rows, times, self.largest_value**0.5)


def train(
    problem: Problem,
    n_eff: float,
    weight_decay: float,
    time: float = TIME.default,
    init: float = INIT.default,
    width: int | str | None = None,
    seed: int = SEED.default,
    *,
    optimizer: str = OPTIMIZER.default,
    learning_rate: float | None = None,
    batch_size: int | None = None,
    store: Store | None = None,
) -> Trajectory:
    """Train one two-layer network, and record its risk, training error and spectrum on the way.

    With L the objective of `solve`, gradient flow is

        quadratic   dV/dτ = −d·∇L/(8n)   for S = VᵀV, from random orthonormal rows times √ε
        diagonal    dw/dτ = −d·∇L/n      for θ = w₁⊙w₂, from w₁ = √(2ε) and w₂ = 0

    At full width and with λ > 0 it ends at the minimum that `simulate` finds for the same seed, after some
    multiples of the time 1/`cutoff`. A run that is in the store is not run again.

    Parameters
    ----------
    problem, n_eff, weight_decay
        As in `solve`, but one number each.
    time : float
        The time τ at which to stop or, for SGD and Adam, the number of steps.
    init : float
        The size ε of the start.
    width : int, optional
        The number of hidden units p of the quadratic network. The default is d.
    seed : int
        The data are those of this seed in `simulate`.
    optimizer : "flow", "sgd" or "adam"
    learning_rate, batch_size : optional
        For SGD and Adam only; 0.001 and 64 by default. A run that diverges raises a ValueError at once.
    store : Store, optional
        Where runs are found and saved. The default is the user's cache folder.

    Returns
    -------
    Trajectory

    Examples
    --------
    With few samples and little weight decay, it pays to stop early:

    >>> import phasescope as ps
    >>> path = ps.train(ps.Problem("quadratic", d=40, noise=1), 14, 0.01, time=1000, init=1e-4)
    >>> round(path.best_time), round(path.best_risk, 1), path.risk[-1].round(1).item()
    (2, 0.5, 2.0)
    """
    of_steps = zip(OF_STEPS, (learning_rate, batch_size), strict=True)
    given: Key = {setting.name: value for setting, value in of_steps if value is not None}
    width = FULL if width is None else width
    task = Descent(problem, n_eff, weight_decay, time, init, width, seed, optimizer, **given)
    if given and not task.batched:
        raise Refusal(f"gradient flow has no {min(given)}; optimizer must be sgd or adam for that")
    return trajectory(task, store or Store())


def trajectory(task: Descent, store: Store) -> Trajectory:
    """A task's run, from the store if it is there."""
    if 0 not in store.seeds(task.key()):
        task.check_size()
    return Trajectory.from_records(task, run_campaign([task], 1, store=store)[0])
