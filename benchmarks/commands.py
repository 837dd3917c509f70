"""The time of each command as a whole process, on small and large inputs.

Each figure is the best of a few runs, after a first one that puts the compiled kernels and Python's
bytecode on disk. Commands that store results start from an empty store each time.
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
CASES = [  # what, target in seconds, command
    ("the help", None, "--help"),
    ("one point", 1.5, "solve --json"),
    ("one point at d = 10⁶, with every column", None, "solve --d 1e6 --add bayes,optimal,ridge,pruned,parts"),
    ("one point, from a CSV file of 10⁶ values", None, "solve --spectrum target.csv"),
    ("one point of the deep theory", 1.5, "solve --method logistic"),
    ("a 200-point curve", None, "sweep --n-eff 1:1e6:200"),
    ("a 1000 × 1000 grid as CSV", None, "sweep --n-eff 1:1e6:1000 --weight-decay 1e-3:1e3:1000 -o out.csv"),
    ("the same as JSON", None, "sweep --n-eff 1:1e6:1000 --weight-decay 1e-3:1e3:1000 -o out.json"),
    ("the same as text", None, "sweep --n-eff 1:1e6:1000 --weight-decay 1e-3:1e3:1000 -o out.txt"),
    ("2000 different targets", None, "sweep --gamma 0.6:3:200 --d 100:1000:10 -o out.csv"),
    ("200 points of all 7 deep methods", None, "sweep --task regression,classification --alpha 0:7:200"),
    ("the samples for one risk", None, "samples-needed --risk 0.01"),
    ("a frontier of 20 budgets", None, "frontier --compute 1e5:1e11:20"),
    ("one small run", None, "simulate --network diagonal --d 20 --seeds 1"),
    ("an estimate for 10,000 points", None, "simulate --n-eff 1:100:100 --weight-decay 0.1:1:100 --dry-run"),
    ("8000 small runs at 2000 points", None, FILL),
    ("a list of those", None, "cache list"),
    ("a check of those", None, "cache check"),
    ("an export of those", None, "cache export runs.zip"),
    ("an import of those", None, "cache import runs.zip"),
    ("a curve as CSV", None, "figure risk_samples -o out.csv"),
    ("a curve as PDF", None, "figure risk_samples -o out.pdf"),
    ("the diagram at d = 10⁶ as PNG", None, "figure diagram --d 1e6 --colour risk -o out.png"),
    ("six panels as PDF", None, "figure shallow_fig3 -o out.pdf"),
    ("a slider over λ", None, "figure risk_samples spectrum --sweep weight_decay -o out.html"),
    ("a slider over γ, with the diagram", None, "figure diagram risk_samples --sweep gamma -o out.html"),
]


def processor_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def timed(command, folder):
    """Wall and processor seconds of one run."""
    store = folder / "cache"
    if command.startswith(("simulate", "cache import")):
        shutil.rmtree(store, ignore_errors=True)
    environment = {**os.environ, "PHASESCOPE_CACHE": str(store)}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    arguments = [sys.executable, "-m", "phasescope_app", *shlex.split(command)]
    start, used = time.perf_counter(), processor_seconds()
    subprocess.run(arguments, cwd=folder, env=environment, check=True, capture_output=True)
    return time.perf_counter() - start, processor_seconds() - used


def main():
    print("| what | command | target | measured | processor time |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        np.savetxt(folder / "target.csv", 1000 / np.arange(1, 1_000_001))
        for what, target, command in CASES:
            first = timed(command, folder)
            wall, used = min(timed(command, folder) for _ in range(REPEATS if first[1] < 3 else 1))
            goal = f"≤ {target} s" if target else ""
            print(f"| {what} | `{command}` | {goal} | {wall:.2f} s | {used:.2f} s |", flush=True)


if __name__ == "__main__":
    main()
