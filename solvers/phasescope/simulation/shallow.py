"""Train the shallow networks on freshly drawn data: the task, and `simulate`."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import psutil
from numpy.typing import ArrayLike

from phasescope.evolution.points import check_problem, request
from phasescope.evolution.problem import PROBLEM, Problem
from phasescope.evolution.settings import FULL, N_EFF, WEIGHT_DECAY
from phasescope.networks.capabilities import Trainer
from phasescope.settings import Refusal, check_fields, declared, number_text, settings_of
from phasescope.simulation.campaign import Progress, run_campaign
from phasescope.simulation.runs import Run
from phasescope.simulation.settings import AUTO, MEASUREMENTS, SEEDS, TOLERANCE, TRAINED_WIDTH
from phasescope.simulation.store import Store
from phasescope.simulation.task import Cost, Record

RECIPE = 1
MAX_SECONDS = 7 * 86400  # for one seed

# The settings that every key holds. Any other is left out while it has its default, so that a new setting
# does not change the keys of stored results. Never add to this list.
_IN_EVERY_KEY = frozenset(
    ["network", "d", "gamma", "noise", "unit_power", "n_eff", "weight_decay", "measurements", "tolerance"]
)


class ConvergenceWarning(UserWarning):
    """Some seeds missed the tolerance, and are left out of the mean."""


def check_cost(cost: Cost, subject: str, advice: str, *, local: bool = True) -> None:
    """Refuse what would take too long or, if `local`, more memory than this machine has."""
    memory = psutil.virtual_memory().total
    if local and cost.memory_bytes > memory:
        need = f"needs about {cost.memory_bytes / 1e9:.3g} GB, and this machine has {memory / 1e9:.3g} GB"
        raise Refusal(f"{subject} {need}. {advice}")
    if cost.seconds > MAX_SECONDS:
        need = f"takes about {cost.seconds / 86400:.3g} days, and the limit is {MAX_SECONDS // 86400}"
        raise Refusal(f"{subject} {need}. {advice}")


class Sized:
    """The whole numbers of samples and hidden units that a task's settings stand for."""

    problem: Problem
    n_eff: float
    width: int | str

    @property
    def samples(self) -> int:
        """The number of samples n that is trained on."""
        return max(1, round(float(self.problem.samples(self.n_eff))))

    @property
    def units(self) -> int:
        """The width as a number; d at full width."""
        return self.problem.d if self.width == FULL else int(self.width)


@dataclass(frozen=True)
class Training(Sized):
    """One network, trained at one point. The number of samples is rounded to a whole number, at least 1."""

    problem: Problem
    n_eff: float = declared(N_EFF)
    weight_decay: float = declared(WEIGHT_DECAY)
    measurements: str = declared(MEASUREMENTS)
    tolerance: float = declared(TOLERANCE)
    width: int | str = declared(TRAINED_WIDTH)

    def __post_init__(self) -> None:
        check_problem(self.problem)
        check_fields(self)
        model = self.problem.model
        model.require("trainer")
        if self.measurements not in model.measurements:
            limit = f"{' or '.join(model.measurements)} for the {model.name} network"
            raise MEASUREMENTS.refusal(limit, self.measurements)
        if self.width != FULL:
            model.require("width")
            if self.units >= self.problem.d:  # it has the same minimum as full width, and shares its results
                vars(self)["width"] = FULL

    @property
    def trainer(self) -> Trainer:
        return self.problem.model.require("trainer")

    def seeds(self, asked: Any = AUTO) -> int:
        """The number of seeds that was asked for, or for "auto" the number that the network needs."""
        asked = SEEDS.check(asked)
        return self.problem.model.seeds if asked == AUTO else asked

    def key(self) -> dict[str, Any]:
        own = settings_of(Training)
        values = self.problem.settings | {setting.name: getattr(self, setting.name) for setting in own}
        for setting in (*PROBLEM, *own):
            if setting.name not in _IN_EVERY_KEY and values[setting.name] == setting.default:
                del values[setting.name]
        return {"kind": "shallow", "recipe": RECIPE, **values}

    def cost(self) -> Cost:
        return self.trainer.cost(self)

    def check_size(self, seeds: int = 1, *, local: bool = True) -> None:
        """Refuse a seed that no one would wait for or, if `local`, that this machine has no memory for."""
        point = f"d = {self.problem.d} with n_eff = {number_text(self.n_eff)}"
        check_cost(self.cost(), f"{point} is too large to train: one seed", "Lower d or n_eff", local=local)
        most = psutil.virtual_memory().total // (16 * self.problem.d)
        if seeds > most:
            raise SEEDS.refusal(f"at most {most} for the spectra to fit in memory", seeds)

    def run(self, seed: int) -> Record:
        minimum = self.trainer.train(self, seed)
        eigenvalues = np.zeros(self.problem.d, np.float32)
        eigenvalues[: minimum.values.size] = np.sort(minimum.values)[::-1]
        record = {"risk": np.array(minimum.risk), "gap": np.array(minimum.gap), "eigenvalues": eigenvalues}
        of_a_narrow_network = {"gradient": minimum.gradient, "unique": minimum.unique}
        return record | {
            name: np.array(value) for name, value in of_a_narrow_network.items() if value is not None
        }


def simulate(
    problem: Problem,
    n_eff: ArrayLike,
    weight_decay: ArrayLike | str,
    seeds: int | str = SEEDS.default,
    measurements: str = MEASUREMENTS.default,
    *,
    width: ArrayLike | str | None = None,
    tolerance: float = TOLERANCE.default,
    workers: int | None = None,
    scheduler: Any = None,
    store: Store | None = None,
    progress: Progress | None = None,
) -> Run:
    """Train networks to the minimum of their objective, each seed on its own data.

    The objectives are those of `solve` (Defilippis et al., equations 5 and 7). Seeds that are in the store
    are not run again, and new ones are added to it.

    Parameters
    ----------
    problem, n_eff, weight_decay, width
        As in `solve`; "optimal" is the theory's best value. A narrow network is trained from a random start,
        on the same data as the full-width seed.
    seeds : int or "auto"
        The number of runs at each point. "auto" is 8 for the quadratic network and 100 for the diagonal one.
    measurements : "network" or "gaussian"
        "gaussian" trains the quadratic network on the Gaussian matrices that the theory assumes.
    tolerance : float
        The relative duality gap to reach or, in a narrow network, the relative norm of the gradient. A seed
        that misses it is left out of the mean, with a ConvergenceWarning.
    workers, scheduler, store, progress
        As in `phasescope.simulation.campaign.run_campaign`.

    Returns
    -------
    Run

    Examples
    --------
    >>> import phasescope as ps
    >>> run = ps.simulate(ps.Problem("quadratic"), n_eff=[30, 100], weight_decay=0.1)
    >>> run.risk.round(2), run.risks.shape
    (array([0.35, 0.12]), (2, 8))
    """
    asked = request(problem, n_eff, weight_decay, width)
    problem.model.require("trainer")
    points = asked.points
    if not points.size:
        raise Refusal("n_eff, weight_decay and width must give at least one point; got none")
    if asked.best_decay or asked.best_width:
        from phasescope.evolution.tuning import tune  # stored results need no Numba

        points = tune(problem, asked)
    tasks = [
        Training(problem, n, decay, measurements, tolerance, FULL if units >= problem.d else units)
        for n, decay, units in points.T.tolist()
    ]
    count, store = tasks[0].seeds(seeds), store or Store()
    for task in tasks:
        if not store.seeds(task.key()).issuperset(range(count)):
            task.check_size(count, local=scheduler is None)
    records = run_campaign(tasks, count, store=store, workers=workers, scheduler=scheduler, progress=progress)
    run = Run.stack([Run.from_records(*each) for each in zip(tasks, records, strict=True)], asked.shape)
    if not run.converged.all():
        worst = np.fmin(run.gaps, run.gradients).max()
        what = "duality gap" if np.isnan(run.gradients).all() else "tolerance"
        missed = f"{np.sum(~run.converged)} of {run.converged.size} seeds missed the {what} {tolerance:g}"
        advice = "They are left out of the mean; raise tolerance or weight_decay"
        warnings.warn(f"{missed} (worst {worst:.1e}). {advice}", ConvergenceWarning, stacklevel=2)
    return run
