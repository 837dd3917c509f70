"""Time gradient flow against plain steps, and the endless-data curve. Run: python benchmarks/dynamics.py"""

import time

import numpy as np
from threadpoolctl import threadpool_limits

import phasescope as ps
from phasescope.dynamics.descent import Descent

GROKKING = Descent(ps.Problem("quadratic", d=40, noise=0), n_eff=10, weight_decay=0.01, time=1000, init=8)


def timed(action, *arguments):
    start = time.process_time()
    result = action(*arguments)
    return time.process_time() - start, result


def plain_steps(landscape, step, count):
    weights = landscape.start
    for _ in range(count):
        weights = weights + step * landscape.velocity(weights)
    return weights


def objectives(landscape, step):
    """L/n over the first steps, which decide: the curvature is largest at the start."""
    weights, found = landscape.start, []
    with np.errstate(all="ignore"):
        for _ in range(200):
            found.append(
                landscape.errors(weights)[1] + 4 * GROKKING.cutoff * np.sum(weights**2) / len(weights)
            )
            weights = weights + step * landscape.velocity(weights)
    return np.array(found)


def largest_step(landscape, passes):
    low, high = 1e-4, 1.0
    while high > 1.02 * low:
        step = (low * high) ** 0.5
        low, high = (step, high) if passes(objectives(landscape, step)) else (low, step)
    return low


def main():
    print("| what | target | measured |\n|---|---|---|")
    landscape = GROKKING.landscape(0)
    ours, record = timed(GROKKING.run, 0)
    early = np.interp(1, record["time"], record["risk"])
    print(f"| grokking to τ = 1000, `train` | | {ours:.2f} s |")
    for kind, target, passes in (
        ("is stable: the objective never rises", "5×", lambda found: np.all(found[1:] <= found[:-1])),
        ("does not blow up", "", lambda found: found[-1] < found[0]),
    ):
        step = largest_step(landscape, passes)
        plain = timed(plain_steps, landscape, step, round(GROKKING.time / step))[0]
        off = landscape.errors(plain_steps(landscape, step, round(1 / step)))[0] / early - 1
        measured = f"{plain / ours:.1f}× slower; at τ = 1 its risk is off by {off:.0%}"
        print(f"| the largest plain step ({step:.3g}) that {kind} | {target} | {measured} |")
    for problem, n_eff in (ps.Problem("quadratic", 40), 100), (ps.Problem("diagonal"), 100):
        task = Descent(problem, n_eff)
        took = f"{timed(task.run, 0)[0]:.2f} s (estimate {task.cost().seconds:.2f} s)"
        print(f"| `train`, {problem.network}, d = {problem.d}, n_eff = {n_eff} | | {took} |")
    for network in ps.NETWORKS:
        runs = [timed(ps.flow, ps.Problem(network), np.geomspace(1e-3, 1e3, 200))[0] for _ in range(5)]
        print(f"| `flow`, {network}, 200 times | | {1e3 * np.median(runs):.2g} ms |")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
