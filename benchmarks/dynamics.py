"""Time gradient flow against plain steps, and the endless-data curve. Run: python benchmarks/dynamics.py"""

import time
from dataclasses import replace

import numpy as np
from scipy.sparse.linalg import LinearOperator, eigsh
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
    """2/ρ, for the largest curvature ρ at the start."""
    start, speed = landscape.start, landscape.velocity(landscape.start)

    def hessian_times(direction):
        return (speed - landscape.velocity(start + 1e-6 * direction.reshape(start.shape))).ravel() / 1e-6

    return 2 / eigsh(LinearOperator((start.size,) * 2, hessian_times), 1, tol=1e-4)[0].item()


def largest_descending_step(landscape):
    """The largest with which the objective never rises. It leaps over the stiff start, and off the flow."""
    low, high = 1e-4, 1.0
    while high > 1.02 * low:
        step = (low * high) ** 0.5
        found = objectives(landscape, step)
        low, high = (step, high) if np.all(found[1:] <= found[:-1]) else (low, step)
    return low


def main():
    print("| what | target | measured |\n|---|---|---|")
    landscape = GROKKING.landscape(0)
    per_step = timed(plain_steps, landscape, 0.001, 5000)[0] / 5000
    seconds, record = timed(GROKKING.run, 0)
    to_minimum = timed(replace(GROKKING, time=1e4).run, 0)[0]
    print(f"| grokking to τ = 1000; to its minimum, at τ = 10⁴ | | {seconds:.2f} s; {to_minimum:.2f} s |")
    for kind, find in ("stable", largest_stable_step), ("descending", largest_descending_step):
        step = find(landscape)
        risk = landscape.errors(plain_steps(landscape, step, round(1 / step)))[0]
        off = f"{risk / np.interp(1, record['time'], record['risk']) - 1:.0%} off the risk at τ = 1"
        gains = f"{per_step * 1e3 / step / seconds:.1f}×; {per_step * 1e4 / step / to_minimum:.0f}× faster"
        print(f"| against the largest {kind} plain step, {step:.3g}, which is {off} | 5× | {gains} |")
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
