"""The time of a 200-point learning curve of a deep teacher on one core, and its ratio to plain SciPy."""

import sys
import time
from functools import partial
from pathlib import Path

import numpy as np

from phasescope import deep
from phasescope.deep.penalties import feature_strengths

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "deep"))
from plain_theory import Model, minimum

ALPHA = np.linspace(0.035, 7, 200)
PENALTY, WIDTH = 0.1, 3.0
TEACHERS = {
    "main": {},
    "50 eigenvalues": {
        "layers": "erf:1:1.5 sign relu",
        "input_spectrum": (np.geomspace(0.01, 10, 50), [0.02] * 50),
    },
}


def best_time(call, repeats):
    """The least processor time of one call, in ms, and its result."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        result = call()
        times.append(time.process_time() - start)
    return 1e3 * min(times), result


def plain_error(model, strengths, method, penalty, alpha):
    a, b = strengths
    if method.startswith("bayes"):
        return getattr(model, method)(alpha)
    if penalty == "optimal":
        return minimum(lambda value: plain_error(model, strengths, method, value, alpha))[0]
    if method == "kernel":
        return model.ridge(alpha, (penalty + b) / a)
    if method == "random_features":
        return model.random_features(alpha, penalty, WIDTH, a, b)
    return getattr(model, method)(alpha, penalty)


def main():
    cases = [(method, PENALTY, 2) for method in deep.settings.METHOD.options if method != "logistic"]
    cases += [("random_features", "optimal", 2), ("logistic", PENALTY, 20), ("logistic", "optimal", 150)]
    print("| what | target | measured | plain SciPy | ratio | largest relative difference |")
    print("|---|---|---|---|---|---|")
    for name, values in TEACHERS.items():
        teacher, features = deep.build(values)
        model, strengths = Model.of(teacher), feature_strengths(teacher, features)
        for method, penalty, target in cases:
            ours, found = best_time(partial(deep.error, teacher, method, ALPHA, penalty, features, WIDTH), 20)
            plain = np.vectorize(partial(plain_error, model, strengths, method, penalty), otypes=[float])
            theirs, expected = best_time(partial(plain, ALPHA), 1 if method == "logistic" else 3)
            label = (
                ""
                if method.startswith("bayes")
                else ", best λ"
                if penalty == "optimal"
                else f", λ = {penalty}"
            )
            print(
                f"| {method}{label} ({name}) | {target} ms | {ours:.3g} ms | {theirs:.0f} ms "
                f"| {theirs / ours:.0f}× | {np.abs(found.error / expected - 1).max():.0e} |"
            )
        alpha, widths = np.linspace(0, 7, 96), np.geomspace(0.1, 10, 96)[:, None]
        for penalty, label in ((0.01, "λ = 0.01"), ("optimal", "best λ")):
            call = partial(deep.error, teacher, "random_features", alpha, penalty, features, widths)
            print(f"| 96×96 random_features map, {label} ({name}) | | {best_time(call, 5)[0]:.3g} ms | | | |")


if __name__ == "__main__":
    main()
