"""Time gradient flow against plain steps, and the endless-data curve. Run: python benchmarks/dynamics.py"""

import time
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

import phasescope as ps
from phasescope.dynamics.descent import Descent

GROKKING = Descent(ps.Problem("quadratic", d=40, noise=0), n_eff=10, weight_decay=0.01, time=1000, init=8)


def timed(action, *arguments):
    """The least CPU time of three calls, and the result."""
    seconds = []
    for _ in range(3):
        start = time.process_time()
        result = action(*arguments)
        seconds.append(time.process_time() - start)
    return min(seconds), result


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


def largest_stable_step(landscape):
    """The largest with which the objective never rises."""
    low, high = 1e-4, 1.0
    while high > 1.02 * low:
        step = (low * high) ** 0.5
        found = objectives(landscape, step)
        low, high = (step, high) if np.all(found[1:] <= found[:-1]) else (low, step)
    return low


def main():
    print("| what | target | measured |\n|---|---|---|")
    landscape = GROKKING.landscape(0)
    step = largest_stable_step(landscape)
    per_step = timed(plain_steps, landscape, step, 5000)[0] / 5000
    for end, where in (1e3, "to within 1% of its last risk"), (1e4, "to its minimum"):
        ours, record = timed(replace(GROKKING, time=end).run, 0)
        measured = f"{ours:.2f} s: {per_step * end / step / ours:.1f}× faster"
        print(f"| grokking {where} (τ = {end:g}), against plain steps of {step:.3g} | 5× | {measured} |")
    plain = landscape.errors(plain_steps(landscape, step, round(1 / step)))[0]
    off = plain / np.interp(1, record["time"], record["risk"]) - 1
    print(f"| how far those steps are from the flow's risk at τ = 1 | | {off:.0%} |")
    for problem, n_eff in (ps.Problem("quadratic", 40), 100), (ps.Problem("diagonal"), 100):
        task = Descent(problem, n_eff)
        took = f"{timed(task.run, 0)[0]:.2f} s (estimate {task.cost().seconds:.2f} s)"
        print(f"| `train`, {problem.network}, d = {problem.d}, n_eff = {n_eff} | | {took} |")
    for network in ps.NETWORKS:
        seconds = timed(ps.flow, ps.Problem(network), np.geomspace(1e-3, 1e3, 200))[0]
        print(f"| `flow`, {network}, 200 times | | {1e3 * seconds:.2g} ms |")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
