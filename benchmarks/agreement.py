"""Theory against trained networks, phase by phase, at d = 100, γ = 1 and Δ = 0.5.

    python benchmarks/agreement.py [--fresh]

It reads the shipped runs. With --fresh it trains them again, in an empty store.
"""

import sys
import tempfile

import phasescope as ps
from phasescope.simulation import shipped_shallow
from phasescope.simulation.shallow import Training
from phasescope.simulation.store import Store

# (n_eff, λ): the phases in order, with the interpolation peak between V and VIa
PEAKS = {"quadratic": (29, 1e-3), "diagonal": (100, 0.01)}
POINTS = {
    ("quadratic", "network"): [
        *[(0.3, 0.1), (100, 100), (100, 10), (1e4, 30), (3, 0.1), (10, 0.1), (20, 1e-3)],
        *[PEAKS["quadratic"], (100, 0.1), (3000, 0.1)],
    ],
    ("quadratic", "gaussian"): [(0.3, 0.1), (3, 0.1), (10, 0.1)],
    ("diagonal", "network"): [
        *[(1, 0.1), (100, 100), (100, 3), (1e6, 300), (20, 0.1), (70, 0.1)],
        *[PEAKS["diagonal"], (1000, 0.1), (1e5, 0.1)],
    ],
}


def main(store):
    seeds = dict(shipped_shallow.plan())
    print("| network | phase | n_eff | λ | theory | trained | seeds | difference |")
    print("|---|---|---|---|---|---|---|---|")
    for (network, measurements), points in POINTS.items():
        problem = ps.Problem(network)
        name = f"{network}, Gaussian" if measurements == "gaussian" else network
        for n_eff, weight_decay in points:
            count = seeds[Training(problem, n_eff, weight_decay, measurements)]
            run = ps.simulate(problem, n_eff, weight_decay, count, measurements, store=store)
            theory = ps.solve(problem, n_eff=n_eff, weight_decay=weight_decay)
            phase = "peak" if (n_eff, weight_decay) == PEAKS[network] else theory.phase
            difference = f"{100 * (run.risk / theory.risk - 1):+.1f} ± {100 * run.error / theory.risk:.1f} %"
            print(
                f"| {name} | {phase} | {n_eff:g} | {weight_decay:g} | {theory.risk:.4g} | {run.risk:.4g} "
                f"| {run.converged.sum()} | {difference} |"
            )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Store(folder, archives=() if "--fresh" in sys.argv else None))
