"""Time the result store and the file readers. Run: python benchmarks/store.py"""

import tempfile
import time
from pathlib import Path

import numpy as np

from phasescope.readers import read_spectrum
from phasescope.simulation.storage import archive
from phasescope.simulation.store import Store


def report(what, target, action, repeats=5):
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        seconds.append(time.perf_counter() - start)
    print(f"| {what} | {target} | {1e3 * np.median(seconds):.3g} ms |")


def key(number):
    settings = {"network": "quadratic", "d": 100, "gamma": 1.0, "noise": 0.5, "weight_decay": 0.02}
    return {"kind": "example", "recipe": 1, **settings, "n_eff": 1.01**number}


def main():
    rng = np.random.default_rng(0)

    def records(seeds):
        return {
            seed: {"risk": rng.random(), "gap": rng.random(), "eigenvalues": rng.random(100)}
            for seed in range(seeds)
        }

    print("| what | target | measured |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "example.zip")
        archive.write(path, ((key(number), records(6 if number else 200)) for number in range(1500)))
        size = f"{path.stat().st_size / 1e6:.1f} MB"
        store = Store(folder, archives=[path])
        report(
            f"open and index 1,500 keys ({size})", "100 ms", lambda: Store(folder, archives=[path]).index()
        )
        report("load 200 seeds, d = 100, from an archive", "2 ms", lambda: store.load(key(0)), 50)
        report("save one seed", "", lambda: store.save(key(-1), 0, records(1)[0]), 50)
        report("stamp", "", store.stamp, 1000)

    values = rng.random(10**6).tolist()
    files = {
        "one column": "value\n" + "\n".join(map(repr, values)),
        "index and value": ",0\n" + "\n".join(f"{index},{value}" for index, value in enumerate(values)),
        "decimal commas": "\r\n".join(map(repr, values)).replace(".", ","),
        "Python list": repr(values),
    }
    for name, text in files.items():
        data = text.encode()
        report(f"read 10⁶ values of 17 digits, {name}", "1 s", lambda data=data: read_spectrum(data), 3)


if __name__ == "__main__":
    main()
