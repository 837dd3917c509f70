"""How well `diagnose` and `fit_curve` do on trained networks, and how long they take.

    python benchmarks/fitting.py [weights] [curves] [times]

The default is all three. "weights" trains 48 networks on its first run, and stores them.
"""

import sys
import time
from collections import defaultdict

import numpy as np
from scipy.optimize import least_squares
from scipy.stats import spearmanr

import phasescope as ps
from phasescope.networks.quadratic.diagnosis import noisy_values
from phasescope.simulation import shipped_shallow

DEFAULT = ps.Problem("quadratic")


def shipped():
    """One seed at each shipped point with n_eff ≥ 30, but for γ = 1, Δ = 0.5 at d ≥ 100: the tuning set."""
    for index, (task, seeds) in enumerate(shipped_shallow.plan()):
        problem = task.problem
        fits = (problem.network, task.measurements, task.units) == ("quadratic", "network", problem.d)
        if fits and task.n_eff >= 30 and (problem.replace(d=100) != DEFAULT or problem.d < 100):
            yield ps.simulate(problem, task.n_eff, task.weight_decay, seeds), (index + 2) % seeds


def fresh():
    """Random settings, whose data share no random numbers with the shipped runs. Every fourth is narrow."""
    rng = np.random.default_rng(1)
    for index in range(48):
        gamma, noise, n_eff, decay = np.exp(rng.uniform(*np.log([[0.6, 0.05, 30, 0.01], [1.8, 2, 400, 2]])))
        problem = ps.Problem("quadratic", int(rng.integers(80, 111)), round(gamma, 2), round(noise, 2))
        width = int(rng.integers(8, 40)) if index % 4 == 3 else None
        yield ps.simulate(problem, round(n_eff), round(decay, 2), 1, width=width), 0


def weights():
    groups = defaultdict(list)
    for run, seed in [*shipped(), *fresh()]:
        values, truth = run.eigenvalues[seed], run.risks[seed]
        if np.count_nonzero(values) < 3:
            groups["under 3 eigenvalues"].append(None)
            continue
        point = run.problem, run.n_eff, run.weight_decay, run.width
        theory, fit = ps.solve(*point), ps.diagnose(values, run.samples, width=run.width)
        name = "narrow" if theory.width_limited else theory.phase
        bulk = ps.spectrum(*point).bulk_edge > 0 and not theory.width_limited
        for group in name, *["all with a bulk"] * bulk:
            groups[group].append((fit, truth, theory.phase, run.problem))
    print("| phase | networks | adequate | error | right phase | covered: R, γ, Δ | ranking | by tail |")
    print("|---|---|---|---|---|---|---|---|")
    for name, cases in sorted(groups.items()):
        good = [case for case in cases if case and case[0].adequate]
        print(f"| {name} | {len(cases)} | {len(good)} | {' | '.join(scores(good) if good else [''] * 5)} |")


def scores(cases):
    """The last two are rank correlations with the true risk: of the fitted risk, and of the tail exponent."""
    fits, truths, phases, problems = zip(*cases, strict=True)
    risks = np.array([fit.risk for fit in fits])
    true = {"risk": truths, "gamma": [each.gamma for each in problems], "noise": [p.noise for p in problems]}
    covered = [
        np.mean(
            [fit.interval(name)[0] <= x <= fit.interval(name)[1] for fit, x in zip(fits, xs, strict=True)]
        )
        for name, xs in true.items()
    ]
    rankings = risks, [fit.tail_exponent for fit in fits]
    return [
        f"{100 * np.median(abs(risks / truths - 1)):.1f} %",
        f"{100 * np.mean(np.array([fit.phase for fit in fits]) == phases):.0f} %",
        ", ".join(f"{100 * share:.0f}" for share in covered) + " %",
        *(f"{spearmanr(each, truths).statistic:.2f}" if len(fits) > 4 else "" for each in rankings),
    ]


def with_constant(x, log_a, slope, log_c):
    return np.logaddexp(log_a + slope * x, log_c)


def broken(x, log_a, before, after, knee):
    return log_a + before * x + (after - before) * np.logaddexp(0, 4 * (x - knee)) / 4


def extrapolated(law, starts, n_eff, risk, error, far):
    """The best of several weighted fits of ln R against ln n."""
    x, spread = np.log(n_eff / n_eff[-1]), np.hypot(error / risk, 0.01)
    fits = [
        least_squares(lambda each: (law(x, *each) - np.log(risk)) / spread, start, max_nfev=60)
        for start in starts
    ]
    return np.exp(law(np.log(far / n_eff[-1]), *min(fits, key=lambda fit: fit.cost).x))


def trained_curves():
    """Each shipped curve of at least seven points, at λ = 0.1 or, for the default problem, a power of ten."""
    found = defaultdict(dict)
    for task, seeds in shipped_shallow.plan():
        if task.measurements == "network" and task.units == task.problem.d and task.problem.noise:
            found[task.problem, task.weight_decay][task.n_eff] = seeds
    for (problem, decay), seeds in found.items():
        if len(seeds) >= 7 and decay in (0.001, 0.1, 1, 10, 100):
            runs = [ps.simulate(problem, n_eff, decay, seeds[n_eff]) for n_eff in sorted(seeds)]
            yield problem, decay, *np.transpose([(run.n_eff, run.risk, run.error) for run in runs])


def percent(share):
    return f"{100 * share:.0f} %" if share < 10 else "over 1000 %"


def curves():
    """The six points up to some n predict the trained risk at ten times that n."""
    groups = defaultdict(list)
    for problem, decay, n_eff, risk, error in trained_curves():
        for last in (1, 10, 30, 100) if problem.network == "quadratic" else (10, 100, 1000, 1e5):
            far, seen = np.isclose(n_eff, 10 * last), np.flatnonzero(n_eff <= last)[-6:]
            if not far.any() or seen.size < 5:
                continue
            points, end, truth = (n_eff[seen], risk[seen], error[seen]), np.log(risk[seen][-1]), risk[far][0]
            fit = ps.fit_curve(problem.network, problem.d, *points[:2], decay, points[2])
            guesses = [
                fit.predict(10 * last),
                extrapolated(with_constant, [(end, -0.5, end - k) for k in (1, 5)], *points, 10 * last),
                extrapolated(broken, [(end, -0.2, -1, k) for k in (-0.5, -1.5, -3)], *points, 10 * last),
            ]
            low, high = fit.band(10 * last)
            case = [*abs(np.array(guesses) / truth - 1), low <= truth <= high, fit.adequate]
            for group in ps.solve(problem, 10 * last, decay).phase, problem.network, "~all":
                groups[group].append(case)
    print(
        "| predicted in | cases | fit_curve | power law + constant | broken power law | in band | adequate |"
    )
    print("|---|---|---|---|---|---|---|")
    for name, cases in sorted(groups.items()):
        figures = [*np.median(cases, axis=0)[:3], *np.mean(cases, axis=0)[3:]]
        print(f"| {name.strip('~')} | {len(cases)} | " + " | ".join(map(percent, figures)) + " |")


def times():
    def report(name, target, call):
        start, cpu = time.perf_counter(), time.process_time()
        call()
        print(f"| {name} | {time.perf_counter() - start:.2f} | {time.process_time() - cpu:.2f} | {target} |")

    print("| call | seconds | CPU seconds | target |\n|---|---|---|---|")
    ps.diagnose(ps.spectrum(DEFAULT, 100, 0.1).ranked(range(1, 101)), 10_000)  # loads the kernels
    for d, target in (100, 2), (1000, 10):
        problem, rng = DEFAULT.replace(d=d), np.random.default_rng(0)
        point = ps.solve(problem, d, 0.1)
        values = np.maximum(noisy_values(problem.values, point.delta, rng) - point.cutoff, 0)
        matrix = np.sqrt(d * values)[:, None] * np.linalg.qr(rng.standard_normal((d, d)))[0]
        report(f"diagnose, d = {d}", target, lambda matrix=matrix, d=d: ps.diagnose(matrix, d * d))
    n_eff = np.geomspace(10, 3000, 12)
    for network in ps.NETWORKS:
        curve = network, 100, n_eff, ps.solve(ps.Problem(network), n_eff, 0.1).risk
        report(f"fit_curve, {network}, γ and Δ", 0.5, lambda curve=curve: ps.fit_curve(*curve, 0.1))
        report("… with λ and the scale", 0.5, lambda curve=curve: ps.fit_curve(*curve, scale=None))


if __name__ == "__main__":
    parts = {"weights": weights, "curves": curves, "times": times}
    for part in sys.argv[1:] or parts:
        parts[part]()
        print(flush=True)
