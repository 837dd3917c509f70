"""The trainers against their peers, on one core, on the same data and at a tolerance of 1e-6.

    python benchmarks/training.py [diagonal] [quadratic] [narrow] [scale] [--against CHECKOUT]

A peer that has not met the tolerance when it is stopped gives a lower bound, marked ≥. With `--against`,
whole seeds are timed beside those of another checkout, such as an earlier release: one at
each point of a quadratic curve, and 20 at each point of a diagonal one.
"""

import argparse
import json
import math
import os
import subprocess
import sys
import time
import warnings
from contextlib import contextmanager
from itertools import product
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from threadpoolctl import threadpool_info, threadpool_limits

import phasescope as ps
from phasescope.networks.diagonal.training import descent, lasso
from phasescope.networks.diagonal.training.data import draw_regression
from phasescope.networks.quadratic.training import convex, factored
from phasescope.networks.quadratic.training.certificate import Certificate
from phasescope.networks.quadratic.training.data import Samples
from phasescope.networks.quadratic.training.expansion import NetworkLoss
from phasescope.networks.quadratic.training.rank_one import RankOne
from phasescope.simulation.shallow import Training

HERE = Path(__file__).parents[1]
GAP = 1e-6
PATIENCE = 12  # a peer may be stopped at this many times our own time

# (d, n_eff, λ), at γ = 1 and Δ = 0.5
DIAGONAL = [
    *[(800, n, 1 / 800) for n in (2, 30, 200, 600, 800, 1000, 3000, 1e5, 1e8)],
    *[(800, n, 0.1) for n in (200, 800, 1600)],
    *[(800, n, 1) for n in (30, 200, 800, 3000)],
    *[(800, n, 28) for n in (10, 800, 1e5, 1e7)],
    (800, 1e7, 200),
    (100, 50, 0.1),
    (100, 300, 0.1),
    (2000, 1000, 0.3),
    (20000, 300, 0.1),
]
QUADRATIC = [
    *[(100, n, 0.02) for n in (0.2, 1, 3, 10, 22, 40, 200)],
    (100, 29, 0.001),
    (100, 100, 0.1),
    *[(100, n, 1) for n in (5, 30, 100)],
    *[(100, n, 10) for n in (3, 100, 1000)],
    (20, 20000, 0.02),
    (20, 20000, 300),
    (200, 20, 0.5),
]
# (d, n_eff, λ, width)
NARROW = [
    *[(100, 100, 0.1, width) for width in (1, 3, 10, 30, 70)],
    *[(100, 40, 0.01, width) for width in (2, 7, 20)],
    (100, 12, 0.01, 8),
    (100, 5, 0.1, 20),
    (100, 30, 1, 10),
    (100, 1000, 0.1, 10),
    (400, 66, 0.04, 12),
]
# The target, and points of (network, d, γ, Δ, n_eff, λ)
CURVES = {
    "quadratic, d = 100, against n_eff": (
        2,
        [("quadratic", 100, 1.25, 0.3, n, 0.07) for n in np.geomspace(0.2, 800, 12)],
    ),
    "quadratic, d = 100, against λ": (
        2,
        [("quadratic", 100, 0.8, 1, 45, decay) for decay in np.geomspace(2e-3, 20, 9)],
    ),
    "quadratic, d = 300, against n_eff": (
        3,
        [("quadratic", 300, 1.25, 0.3, n, 0.2) for n in (2, 7, 20, 60, 150)],
    ),
    "quadratic, d = 300, λ = 1/d": (3, [("quadratic", 300, 0.8, 1, n, 1 / 300) for n in (2, 12, 35)]),
    "quadratic, d = 500": (3, [("quadratic", 500, 1.5, 0.2, 25, decay) for decay in (0.2, 2)]),
    "diagonal, d = 100, against n": (
        2,
        [("diagonal", 100, 1.25, 0.3, n, 0.07) for n in np.geomspace(3, 1e5, 40)],
    ),
    "diagonal, d = 800, against n": (
        3,
        [("diagonal", 800, 1.25, 0.3, n, 0.07) for n in np.geomspace(3, 1e5, 12)],
    ),
}


def timed(call):
    """The result, and the least processor time of a few calls."""
    times = []
    while len(times) < 20 and sum(times) < 0.2:
        start = time.process_time()
        result = call()
        times.append(time.process_time() - start)
    return result, min(times)


def lasso_peers(drawn, weight_decay, minimum):
    """For each peer, a function of a limit on its work: the seconds taken, and whether it has met the gap."""
    import celer
    import skglm
    from sklearn import linear_model

    design, labels = drawn.columns.T.astype(np.float64) / math.sqrt(drawn.target.size), drawn.labels
    common = {"alpha": weight_decay / labels.size, "fit_intercept": False}
    tol = GAP * minimum / (labels @ labels)  # both stop at a gap of tol·‖y‖²

    def gap(weights):
        residual = labels - design @ weights
        return descent.duality_gap(weights, residual, residual, residual @ design, weight_decay)

    def with_sklearn(limit):
        model = linear_model.Lasso(tol=tol, max_iter=10 * limit, copy_X=False, **common)
        _, seconds = timed(lambda: model.fit(design, labels, check_input=False))
        return seconds, model.n_iter_ < model.max_iter

    def with_celer(limit):
        model = celer.Lasso(tol=tol, max_iter=50, max_epochs=limit, **common)
        _, seconds = timed(lambda: model.fit(design, labels))
        return seconds, model.dual_gap_ * labels.size <= 1.01 * GAP * minimum

    def with_skglm(limit):
        """It stops on its gradient, so it gets the loosest of these tolerances that meets the gap."""
        for share in (1e-4, 1e-5, 3e-6, 1e-6, 3e-7, 1e-8):
            model = skglm.Lasso(tol=share * common["alpha"], max_iter=50, max_epochs=limit, **common)
            _, seconds = timed(lambda model=model: model.fit(design, labels))
            if gap(model.coef_) <= GAP or seconds > 2:
                break
        return seconds, gap(model.coef_) <= GAP

    return {"scikit-learn": with_sklearn, "celer": with_celer, "skglm": with_skglm}


def diagonal_row(problem, n_eff, weight_decay):
    drawn = draw_regression(problem.values, problem.noise, round(n_eff), seed=0)
    fit, ours = timed(lambda: lasso.train(drawn.columns, drawn.labels, weight_decay, GAP))
    assert fit.gap <= GAP
    minimum = fit.residual @ fit.residual / 2 + weight_decay * np.abs(fit.weights).sum()
    results = []
    for name, peer in lasso_peers(drawn, weight_decay, minimum).items():
        for limit in 3000, 10_000, 30_000:
            seconds, met = peer(limit)
            if met or seconds > PATIENCE * ours:
                break
        results.append((name, seconds, met))
    return ours, *min(results, key=lambda result: result[1])


def lbfgs(inputs, labels, weight_decay, initial, limit, has_arrived):
    """SciPy's L-BFGS on W, until `has_arrived(S, r, relative gradient)`. That check's time is not counted."""
    (width, d), state = initial.shape, {"checking": 0.0, "met": False}
    scale, decay = d * math.sqrt(width), weight_decay * math.sqrt(d / width)

    def objective(flat):
        weights = flat.reshape(width, d)
        hidden, power = inputs @ weights.T, flat @ flat
        residual = labels - (np.einsum("ij,ij->i", hidden, hidden) - power) / scale
        hidden *= residual[:, None]
        gradient = 2 * decay * weights - 4 / scale * (hidden.T @ inputs - residual.sum() * weights)
        state.update(weights=weights.copy(), residual=residual, gradient=gradient)
        return residual @ residual + decay * power, gradient.ravel()

    def check(_):
        now, norm, root = time.process_time(), np.linalg.norm, math.sqrt(width * d)
        weights, residual = state["weights"], state["residual"]
        terms = 4 / root * norm(weights) * (weight_decay * d / 2 + norm(residual))
        state["met"] = has_arrived(weights.T @ weights / root, residual, norm(state["gradient"]) / terms)
        late = now - start - state["checking"] > limit
        state["checking"] += time.process_time() - now
        if state["met"] or late:
            raise StopIteration

    options = {"maxiter": 10**6, "maxfun": 10**6, "ftol": 0, "gtol": 0}
    start = time.process_time()
    minimize(objective, initial.ravel(), jac=True, method="L-BFGS-B", callback=check, options=options)
    return "L-BFGS", time.process_time() - start - state["checking"], state["met"]


def quadratic_row(problem, n_eff, weight_decay):
    d, samples = problem.d, Samples(problem.values, problem.noise, round(n_eff * problem.d), seed=0)
    inputs, labels = samples.whole()
    fit, ours = timed(lambda: convex.train(NetworkLoss(samples), weight_decay, GAP))
    assert fit.gap <= GAP
    network = RankOne(samples)
    critical = np.linalg.eigvalsh(network.adjoint(labels))[-1]
    certificate = Certificate(weight_decay, GAP, d, samples.n, labels @ labels, critical)

    def has_arrived(matrix, residual, _):
        return certificate.gap(matrix, network.adjoint(residual), residual @ residual) <= GAP

    initial = np.random.default_rng(0).standard_normal((d, d))
    return ours, *lbfgs(inputs.astype(float), labels, weight_decay, initial, PATIENCE * ours, has_arrived)


def narrow_row(problem, n_eff, weight_decay, width=3):
    """From the same random directions, to the same gradient. Our time includes the convex certificate."""
    samples = Samples(problem.values, problem.noise, round(n_eff * problem.d), seed=0)
    inputs, labels = samples.whole()
    initial = np.random.default_rng(0).standard_normal((width, problem.d))
    fit, ours = timed(lambda: factored.train_narrow(NetworkLoss(samples), initial, weight_decay, GAP))
    assert fit.gradient <= GAP
    return ours, *lbfgs(
        inputs.astype(float), labels, weight_decay, initial, PATIENCE * ours, lambda *state: state[2] <= GAP
    )


def compare(network, cases, row, target):
    for n_eff, weight_decay in product((0.8, 10, 100), (1e-3, 1)):
        row(ps.Problem(network, 20), n_eff, weight_decay)  # compiles
    print(f"\n| {network}: d | n_eff | λ | width | ours, ms | fastest peer, ms | target | measured |")
    print("|---|---|---|---|---|---|---|---|")
    for d, n_eff, weight_decay, *width in cases:
        ours, peer, theirs, met = row(ps.Problem(network, d), n_eff, weight_decay, *width)
        bound = "" if met else "≥ "
        print(
            f"| {d} | {n_eff:g} | {weight_decay:g} | {width[0] if width else 'full'} | {1e3 * ours:.4g} "
            f"| {bound}{1e3 * theirs:.5g} ({peer}) | {target}× | {bound}{theirs / ours:.1f}× |",
            flush=True,
        )


SEEDS = """
import json, resource, sys, time
from phasescope import Problem
from phasescope.simulation.shallow import Training
for line in sys.stdin:
    network, d, gamma, noise, n_eff, weight_decay = json.loads(line)
    task, start = Training(Problem(network, d, gamma, noise), n_eff, weight_decay), time.process_time()
    records = [task.run(seed) for seed in range(20 if network == "diagonal" else 1)]
    seconds, peak = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    assert all(record["gap"] <= 1e-6 for record in records)
    print(json.dumps([seconds, float(records[0]["risk"]), peak]), flush=True)
"""


@contextmanager
def trainer_of(checkout):
    """A function that trains one seed in that checkout's process: its seconds, risk and peak memory."""
    path = os.pathsep.join(str(Path(checkout) / folder) for folder in ("solvers", "assets"))
    environment = os.environ | {"PYTHONPATH": path, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", SEEDS], env=environment, **pipes) as process:

        def train(*point):
            print(json.dumps(point), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        for network, n_eff, weight_decay in product(
            ("diagonal", "quadratic"), (0.5, 4, 10, 100), (0, 0.1, 10)
        ):
            train(network, 20, 1, 0.5, n_eff, weight_decay)  # compiles
        yield train


def against(checkout):
    print("\n| seeds, with their data | here, s | there, s | target | measured | risks differ by |")
    print("|---|---|---|---|---|---|")
    with trainer_of(HERE) as ours, trainer_of(checkout) as theirs:
        for name, (target, points) in CURVES.items():
            here, there = np.array([(ours(*point), theirs(*point)) for point in points]).transpose(1, 2, 0)
            print(
                f"| {name} | {here[0].sum():.3g} | {there[0].sum():.3g} | {target}× "
                f"| {there[0].sum() / here[0].sum():.1f}× | {np.abs(here[1] / there[1] - 1).max():.0e} |",
                flush=True,
            )


def scale():
    print("\n| what | target | measured |\n|---|---|---|")
    for d, n_eff, weight_decay in (200, 5000, 0.02), (800, 200, 1):
        with trainer_of(HERE) as train:
            seconds, _, memory = train("quadratic", d, 1, 0.5, n_eff, weight_decay)
        what = f"quadratic, d = {d}, n = {n_eff * d:,}: peak memory"
        print(f"| {what} | 1 GB | {memory / 1e9:.2f} GB, in {seconds:.0f} s |", flush=True)
    small, large = (
        timed(lambda n=n: Training(ps.Problem("diagonal", 800), n, 0.1).run(0))[1] for n in (1600, 1e12)
    )
    print(f"| diagonal, d = 800: time at n = 10¹² over time at n = 2d | 1 | {large / small:.2f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--against", metavar="CHECKOUT")
    options = parser.parse_args()
    parts = options.parts or ([] if options.against else ["diagonal", "quadratic", "narrow", "scale"])
    warnings.simplefilter("ignore")  # the peers warn when they are stopped
    kernels = {library["architecture"] for library in threadpool_info() if "architecture" in library}
    print(f"BLAS kernels: {', '.join(kernels) or 'unknown'}")
    if forced := os.environ.get("OPENBLAS_CORETYPE"):
        print(f"OPENBLAS_CORETYPE={forced} may hold the peers back. Unset it for a fair comparison.")
    with threadpool_limits(1):
        if "diagonal" in parts:
            compare("diagonal", DIAGONAL, diagonal_row, 4)
        if "quadratic" in parts:
            compare("quadratic", QUADRATIC, quadratic_row, 6)
        if "narrow" in parts:
            compare("quadratic", NARROW, narrow_row, 3)
        if "scale" in parts:
            scale()
    if options.against:
        against(options.against)


if __name__ == "__main__":
    main()
