"""The shallow solvers against their baselines and budgets, on one core: python benchmarks/solvers.py"""

import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

import phasescope as ps
from baselines import risk_curve

NETWORKS = ("quadratic", "diagonal")
CURVE, DECAY = np.geomspace(1, 1e6, 200), 0.1

Row = tuple[str, str, str]


def seconds(call: Callable[[], object], repeats: int = 30) -> float:
    """The median processor time of a call."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    return float(np.median(times))


def milliseconds(call: Callable[[], object], repeats: int = 9) -> str:
    return f"{1e3 * seconds(call, repeats):.3g} ms"


def baseline_seconds(problem: ps.Problem, run: int, width: int | None = None) -> float:
    """The baseline's time for a point, over five stretches of the curve that are `run` points long.

    Each stretch starts from the exact solution at the point before it, and must stay near the exact curve.
    """
    exact, total = ps.solve(problem, CURVE, DECAY, width), 0.0
    for first in range(1, 200, 40):
        part, start = slice(first, first + run), (exact.delta[first - 1], exact.cutoff[first - 1])
        began = time.process_time()
        risks = risk_curve(problem.network, problem.values, problem.noise, CURVE[part], DECAY, start, width)
        total += time.process_time() - began
        np.testing.assert_allclose(risks, exact.risk[part], rtol=0.2)
    return total / (5 * run)


def against_baselines() -> Iterator[Row]:
    for network, d, run, target in [
        ("quadratic", 100, 39, 2000),
        ("quadratic", 400, 4, 25000),
        ("diagonal", 400, 39, 100),
    ]:
        problem = ps.Problem(network, d)
        theirs, ours = baseline_seconds(problem, run), seconds(partial(ps.solve, problem, CURVE, DECAY)) / 200
        measured = f"{theirs / ours:,.0f}× ({1e6 * ours:.2f} µs against {1e3 * theirs:.3g} ms)"
        yield f"{network}, d = {d}, a point of a 200-point curve", f"≥ {target:,}× the baseline", measured
    for network in NETWORKS:
        small, large = (
            seconds(partial(ps.solve, ps.Problem(network, d), CURVE, DECAY)) for d in (100, 10**6)
        )
        measured = f"{large / small:.1f}× ({1e3 * large:.2f} ms against {1e3 * small:.2f} ms)"
        yield f"{network}, that curve at d = 10⁶", "≤ 5× its time at d = 100", measured


def narrow_networks() -> Iterator[Row]:
    for d in 100, 400, 10**6:
        problem = ps.Problem("quadratic", d)
        full, *narrow = (
            seconds(partial(ps.solve, problem, CURVE, DECAY, p)) for p in (None, 1, 8, 30, d // 2)
        )
        measured = f"{min(narrow) / full:.1f}× to {max(narrow) / full:.1f}×"
        yield f"d = {d:,}, the curve at widths 1, 8, 30 and d/2", "≤ 4× its time at full width", measured
    problem = ps.Problem("quadratic", 400)
    theirs, ours = (
        baseline_seconds(problem, 4, 30),
        seconds(partial(ps.solve, problem, CURVE, DECAY, 30)) / 200,
    )
    yield "d = 400, width 30, a point of that curve", "≥ 40,000× the baseline", f"{theirs / ours:,.0f}×"

    def width_map(d: int, gammas: Iterator[float]) -> None:
        widths = np.geomspace(1, d, 128).round()[:, None]
        ps.solve(ps.Problem("quadratic", d, next(gammas)), np.geomspace(0.1, 1e6, 128), DECAY, widths)

    for d in 100, 400, 10**6:
        took = milliseconds(partial(width_map, d, iter(np.linspace(1.01, 1.1, 5))), 5)
        yield f"d = {d:,}, a 128 × 128 map over (n_eff, width) for a new γ", "≤ 200 ms", took


def new_target(network: str, d: int, gammas: Iterator[float]) -> None:
    problem = ps.Problem(network, d, next(gammas))
    ps.solve(problem, CURVE, DECAY)
    ps.bayes_risk(problem, CURVE)
    ps.decompose(problem, CURVE, DECAY)
    ps.spectrum(problem, 100, DECAY)


def new_targets() -> Iterator[Row]:
    for network, d, gamma in [("quadratic", 10**6, g) for g in (0.6, 1, 3)] + [
        ("diagonal", 10**6, 1),
        ("quadratic", 100, 1),
    ]:
        call = partial(
            new_target, network, d, iter(gamma + np.random.default_rng(d + len(network)).random(9) / 100)
        )
        took = milliseconds(call, 5)
        tracemalloc.start()
        call()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        what = f"{network}, d = {d:,}, a new γ near {gamma} with Bayes curve, spectrum and decomposition"
        yield what, "≤ 200 ms, ≤ 200 MB", f"{took}, {peak / 1e6:.0f} MB"


def other_calls() -> Iterator[Row]:
    """Each is timed on all the problems, once they have been used, and the quickest and slowest are shown."""
    rng = np.random.default_rng(0)
    settings = [
        (100, 1, 0.5),
        (30, 5, 1e-4),
        (1000, 0.55, 0),
        (10**4, 1.5, 10),
        (10**6, 1, 0.5),
        (10**6, 2, 0),
    ]
    problems = [ps.Problem(network, *setting) for network in NETWORKS for setting in settings]
    problems += [ps.Problem.from_spectrum(network, abs(rng.standard_cauchy(10**5))) for network in NETWORKS]
    shuffled, scatter = rng.permutation(CURVE), 10 ** rng.uniform([-2, -6], [12, 6], (10_000, 2)).T
    near = 1 + np.linspace(-0.01, 0.01, 200)
    calls: list[tuple[str, str, Callable[[ps.Problem], object]]] = [
        ("one point", "", lambda p: ps.solve(p, 100, DECAY)),
        ("a shuffled curve", "", lambda p: ps.solve(p, shuffled, DECAY)),
        (
            "200 points across the peak at λ = 1e-12",
            "",
            lambda p: ps.solve(p, near * ps.interpolation_threshold(p), 1e-12),
        ),
        ("10,000 scattered points", "", lambda p: ps.solve(p, *scatter)),
        ("a curve at the optimal λ", "", lambda p: ps.optimal(p, CURVE)),
        ("a Bayes curve", "", lambda p: ps.bayes_risk(p, CURVE)),
        ("a decomposed curve", "", lambda p: ps.decompose(p, CURVE, DECAY)),
        ("a spectrum", "", lambda p: ps.spectrum(p, 1000, DECAY)),
        ("the diagram at 36 × 36", "≤ 25 ms", lambda p: ps.phase_diagram(p, 36)),
        ("the diagram at 128 × 128", "≤ 150 ms", lambda p: ps.phase_diagram(p, 128)),
    ]
    for what, target, call in calls:
        times = 1e3 * np.array([seconds(partial(call, problem), 5) for problem in problems])
        spread = f"{times.min():.2g} to {times.max():.3g} ms, median {np.median(times):.2g}"
        yield f"{what}, over {len(problems)} problems", target, spread


def whole_processes() -> Iterator[Row]:
    script = "import phasescope as ps; p = ps.Problem('quadratic'); ps.solve(p, 100, 0.1)"
    everything = (
        "import phasescope as ps\n"
        "for p in map(ps.Problem, ('quadratic', 'diagonal')):\n"
        "    ps.phase_diagram(p, 8).bayes, ps.spectrum(p, 100, 0.1), ps.decompose(p, 100, 0.1)"
    )
    with tempfile.TemporaryDirectory() as folder:
        for what, target, code in [
            ("compiling every kernel", "≤ 25 s", everything),
            ("a process that solves one point", "≤ 1.5 s", script),
        ]:
            start = time.perf_counter()
            subprocess.run(
                [sys.executable, "-c", code], check=True, env=os.environ | {"NUMBA_CACHE_DIR": folder}
            )
            yield what, target, f"{time.perf_counter() - start:.3g} s"


if __name__ == "__main__":
    print("| what | target | measured |\n|---|---|---|")
    with threadpool_limits(1):
        for section in (against_baselines, narrow_networks, new_targets, other_calls, whole_processes):
            for row in section():
                print("| " + " | ".join(row) + " |", flush=True)
