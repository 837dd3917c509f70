"""The time of each command as a whole process, on small and large inputs.

Each figure is the best of a few runs, after a first one that puts the compiled kernels and Python's
bytecode on disk. Commands that store results start from an empty store each time, and those after FILL
read what it stored (`cache` needs `simulate` before it).
Words after the script's name choose the commands that start with them.
"""

import os
import resource
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

REPEATS = 3
FILL = "simulate --network diagonal --d 20 --n-eff 1:1000:200 --weight-decay 0.01:10:10 --seeds 4 --workers 1"
CASES = [  # what, command
    ("the help", "--help"),
    ("one point", "solve --json"),
    ("one point at d = 10⁶, with every column", "solve --d 1e6 --add bayes,optimal,ridge,pruned,parts"),
    ("one point, from a CSV file of 10⁶ values", "solve --spectrum target.csv"),
    ("one point of the deep theory", "solve --method logistic"),
    ("a 200-point curve", "sweep --n-eff 1:1e6:200"),
    ("a 1000 × 1000 grid as CSV", "sweep --n-eff 1:1e6:1000 --weight-decay 1e-3:1e3:1000 -o out.csv"),
    ("the same as JSON", "sweep --n-eff 1:1e6:1000 --weight-decay 1e-3:1e3:1000 -o out.json"),
    ("the same as text", "sweep --n-eff 1:1e6:1000 --weight-decay 1e-3:1e3:1000 -o out.txt"),
    ("2000 different targets", "sweep --gamma 0.6:3:200 --d 100:1000:10 -o out.csv"),
    ("200 points of all 7 deep methods", "sweep --task regression,classification --alpha 0:7:200"),
    ("the samples for one risk", "samples-needed --risk 0.01"),
    ("a frontier of 20 budgets", "frontier --compute 1e5:1e11:20"),
    (
        "the samples for 200 risks, at the best width",
        "samples-needed --risk 1e-5:1:200 --d 1e5 --width optimal",
    ),
    ("the fit of a 300 × 500 matrix", "diagnose weights.npy --n 50000"),
    ("the fit of a curve of 400 points", "fit curve.csv --d 5000"),
    ("one run over time", "train --d 30 --n-eff 10"),
    ("one small run", "simulate --network diagonal --d 20 --seeds 1"),
    ("an estimate for 10,000 points", "simulate --n-eff 1:100:100 --weight-decay 0.1:1:100 --dry-run"),
    ("8000 small runs at 2000 points", FILL),
    ("a list of those", "cache list"),
    ("a curve, with those in the store", "figure risk_samples --network diagonal --d 20 -o out.csv"),
    ("a check of those", "cache check"),
    ("an export of those", "cache export runs.zip"),
    ("an import of those", "cache import runs.zip"),
    ("a curve as CSV", "figure risk_samples -o out.csv"),
    ("a curve as PDF", "figure risk_samples -o out.pdf"),
    ("the diagram at d = 10⁶ as PNG", "figure diagram --d 1e6 --colour risk -o out.png"),
    ("six panels as PDF", "figure shallow_fig3 -o out.pdf"),
    ("a slider over λ", "figure risk_samples spectrum --sweep weight_decay -o out.html"),
    ("a slider over γ, with the diagram", "figure diagram risk_samples --sweep gamma -o out.html"),
    ("two sliders, with the diagram", "figure diagram risk_samples --sweep gamma --sweep noise -o out.html"),
    ("a run as a GIF", "figure risk_time spectrum_time --d 40 -o out.gif"),
    ("the longest lesson", "lesson phases -o out.html"),
]


def processor_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def timed(command, folder):
    """Wall and processor seconds of one run."""
    store = folder / "cache"
    if command.startswith(("simulate", "train", "cache import")):
        shutil.rmtree(store, ignore_errors=True)
    environment = {**os.environ, "PHASESCOPE_CACHE": str(store)}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    arguments = [sys.executable, "-m", "phasescope_app", *shlex.split(command)]
    start, used = time.perf_counter(), processor_seconds()
    subprocess.run(arguments, cwd=folder, env=environment, check=True, capture_output=True)
    return time.perf_counter() - start, processor_seconds() - used


def write_inputs(folder):
    rng, n_eff = np.random.default_rng(0), np.geomspace(10, 1e4, 400)
    np.savetxt(folder / "target.csv", 1000 / np.arange(1, 1_000_001))
    np.save(folder / "weights.npy", rng.normal(size=(300, 500)) / np.sqrt(np.arange(1, 501)))
    curve = np.c_[n_eff, 3 * n_eff**-0.7 * rng.lognormal(0, 0.03, n_eff.size)]
    np.savetxt(folder / "curve.csv", curve, delimiter=",", header="n_eff,risk")


def main():
    print("| what | command | measured | processor time |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        write_inputs(folder := Path(name))
        for what, command in CASES:
            if command.startswith(tuple(sys.argv[1:]) or ""):
                first = timed(command, folder)
                wall, used = min(timed(command, folder) for _ in range(REPEATS if first[1] < 3 else 1))
                print(f"| {what} | `{command}` | {wall:.2f} s | {used:.2f} s |", flush=True)


if __name__ == "__main__":
    main()
