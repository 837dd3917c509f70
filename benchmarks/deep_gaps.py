"""How far the paired gaps of the deep classifiers lie above the theory at small α, for several sizes.

Run `python benchmarks/deep_gaps.py`. It prints the table in docs/validation.md, in about three minutes.
"""

import numpy as np

from phasescope import deep
from phasescope.simulation.deep import CurveTask

ALPHAS = (0.25, 0.5)
METHODS = ("ridge_classification", "logistic")

# d, the teacher's width over d, and the seeds. The first hundred seeds at d = 500 are the shipped ones.
ROWS = [
    (12, 1.4, range(6000)),
    (24, 1.4, range(6000)),
    (48, 1.4, range(6000)),
    (24, 0.5, range(6000)),
    (24, 4.0, range(6000)),
    (500, 1.4, range(100)),
    (500, 1.4, range(100, 700)),
]


def excesses(teacher, method, seeds, **sizes):
    """A method's error less its theory, in each seed and at each α."""
    theory = deep.error(teacher, method, ALPHAS)
    decay = theory.weight_decay if method in METHODS else "optimal"
    task = CurveTask(teacher, method, ALPHAS, decay, test_samples=deep.settings.TEST_SAMPLES.low, **sizes)
    return np.array([task.run(seed)["angle_error"] for seed in seeds]) - theory.error


def main():
    teacher, _ = deep.build(deep.PRESETS["main_classification"].values)
    print("In units of 1e-6:", ", ".join(f"{method} at {alpha}" for method in METHODS for alpha in ALPHAS))
    for d, ratio, seeds in ROWS:
        bayes, *others = (
            1e6 * excesses(teacher, method, seeds, d=d, teacher_width_ratio=ratio)
            for method in ("bayes_classification", *METHODS)
        )
        gaps = np.hstack([other - bayes for other in others])
        errors = gaps.std(axis=0, ddof=1) / np.sqrt(len(gaps))
        cells = (f"{mean:.1f} ± {error:.1f}" for mean, error in zip(gaps.mean(axis=0), errors, strict=True))
        print("|", " | ".join(map(str, (d, round(ratio * d), len(seeds), *cells))), "|", flush=True)


if __name__ == "__main__":
    main()
