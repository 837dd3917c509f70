"""Time the readers on the largest files that they accept. Run: python benchmarks/readers.py"""

import timeit
from functools import partial

import numpy as np

from phasescope.readers import read_points, read_spectrum


def main():
    values = np.random.default_rng(0).random(10**6).tolist()
    rows = list(enumerate(values, 1))
    cases = {
        "a spectrum in one column": (read_spectrum, "value\n" + "\n".join(map(repr, values))),
        "with an index": (read_spectrum, ",0\n" + "\n".join(f"{i},{value}" for i, value in rows)),
        "with decimal commas": (read_spectrum, "\r\n".join(map(repr, values)).replace(".", ",")),
        "as a JSON list": (read_spectrum, repr(values)),
        "points": (
            read_points,
            "n,risk,error,seed\n" + "\n".join(f"{i},{x},{x / 10},{i % 3}" for i, x in rows),
        ),
    }
    print("| 10⁶ rows of 17 digits | size | measured |\n|---|---|---|")
    for name, (read, text) in cases.items():
        seconds = min(timeit.repeat(partial(read, text.encode()), number=1, repeat=3))
        print(f"| {name} | {len(text) / 1e6:.0f} MB | {seconds:.2f} s |", flush=True)


if __name__ == "__main__":
    main()
