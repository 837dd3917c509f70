"""Time the result store, alone and under a real server on loopback. Run: python benchmarks/store.py

The server's store is filled with random numbers that have the shape of real records. `--unmerged` writes one
file for each seed, as a server of release 0.1 left them, and `--seeds` sets how many there are.
"""

import argparse
import asyncio
import itertools
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

import phasescope as ps
from phasescope.simulation.shallow import Training
from phasescope.simulation.storage import archive, blocks
from phasescope.simulation.store import Store

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from browser import Server
from wire import Client, request

PROBLEM = ps.Problem("diagonal", d=100)
LINK = "network=diagonal&weight_decay=1"
POINTS, SEEDS_PER_POINT = 20, 250  # one curve is the largest job that a server allows
LONG_JOB = 50_000  # seeds, so that the job outlasts the frames that are timed beside it
CLASS = 30
RNG = np.random.default_rng(0)
UNSEEN = (round(50 + step / 64, 6) for step in itertools.count(1))  # values of n_eff that no cache holds


def report(what, target, measured):
    print(f"| {what} | {target} | {measured} |", flush=True)


def median_time(action, repeats):
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        seconds.append(time.perf_counter() - start)
    return f"{1e3 * statistics.median(seconds):.3g} ms"


def key(number):
    curve, point = divmod(number, POINTS)
    return Training(PROBLEM, round(10 * 1.3**point), round(1 + curve / 100, 2)).key()


def records(seeds):
    values = -np.sort(-RNG.random((seeds, PROBLEM.d), np.float32))
    return {seed: {"risk": RNG.random(), "gap": 0.0, "eigenvalues": values[seed]} for seed in range(seeds)}


def alone(folder):
    path = folder / "example.zip"
    archive.write(path, ((key(number), records(6 if number else 200)) for number in range(1500)))
    store = Store(folder, archives=[path])
    what = f"open and index 1,500 keys ({path.stat().st_size / 1e6:.1f} MB)"
    report(what, "100 ms", median_time(lambda: Store(folder, archives=[path]).index(), 5))
    report("load 200 seeds, d = 100, from an archive", "2 ms", median_time(lambda: store.load(key(0)), 50))
    seeds, [record] = itertools.count(), records(1).values()
    report("save one seed", "", median_time(lambda: store.save(key(-1), next(seeds), record), 50))
    report("stamp", "", median_time(store.stamp, 1000))


def fill(folder, seeds, unmerged):
    for number in range(seeds // SEEDS_PER_POINT):
        own, made = key(number), records(SEEDS_PER_POINT)
        for part in ({seed: made[seed]} for seed in made) if unmerged else [made]:
            for block, data in blocks.pack(own, part):
                path = folder / "results-1" / block.name
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(data)


async def move(client):
    start = time.perf_counter()
    await client.set("n_eff", next(UNSEEN))
    return time.perf_counter() - start


async def frames(client, count=40):
    """The mean time of a frame, with a pause after each in which a job can store more."""
    seconds = []
    for _ in range(count):
        seconds.append(await move(client))
        await asyncio.sleep(0.05)
    return statistics.mean(seconds)


async def job_cost(server, seeds):
    """The server's own CPU seconds for a job, while a page follows its progress."""
    process = psutil.Process(server.process.pid)
    client = await Client.open(server.url, f"{LINK}&n_eff={next(UNSEEN)}&seeds={seeds}")
    before = sum(process.cpu_times()[:2])
    await client.simulate()
    outcome = await client.wait_for_job()
    assert outcome == f"Finished {seeds} of {seeds} runs.", outcome or client.message
    client.close()
    return sum(process.cpu_times()[:2]) - before


async def watch(client):
    """Ask for a job's progress as often as a browser does."""
    while True:
        await client.ask({"kind": "refresh"})
        await asyncio.sleep(0.3)


async def served(server, stored):
    await job_cost(server, 100)  # the workers start
    small, large = await job_cost(server, 1000), await job_cost(server, 5000)
    measured = f"{small:.2f} s and {large:.2f} s: {large / small:.1f}×"
    report(f"{stored}: the server's CPU for jobs of 1,000 and 5,000 seeds", "about 5×", measured)

    visitors = [await Client.open(server.url, LINK) for _ in range(CLASS)]
    idle = await frames(visitors[0])
    for where, weight_decay in ("another curve", 0.5), ("the curve in view", 1):
        link = f"network=diagonal&weight_decay={weight_decay}&n_eff=10001&seeds={LONG_JOB}"
        runner = await Client.open(server.url, link)
        await runner.simulate()
        await runner.wait_for_job(lambda job: job["fraction"] > 0)
        watching = asyncio.create_task(watch(runner))
        busy = await frames(visitors[0])
        measured = f"{1e3 * busy:.1f} ms against {1e3 * idle:.1f} ms: {busy / idle:.2f}×"
        report(f"{stored}: a frame during a job on {where}, against an idle one", "at most 2×", measured)
        assert runner.job["running"]
        health = asyncio.create_task(asyncio.to_thread(request, server.url + "health"))
        slowest = max(await asyncio.gather(*map(move, visitors)))
        measured = f"{slowest:.2f} s; {(await health).content.decode().strip()}"
        report(f"{stored}: {CLASS} visitors then move n_eff; /health", "ok", measured)
        assert watching.cancel()
        runner.close()
    for visitor in visitors:
        visitor.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=300_000)
    parser.add_argument("--unmerged", action="store_true")
    options = parser.parse_args()
    print("| what | target | measured |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        alone(Path(folder))
    for seeds in POINTS * SEEDS_PER_POINT, options.seeds:
        with tempfile.TemporaryDirectory() as folder:
            server = Server(folder, "--job-seconds=100000", f"--job-runs={LONG_JOB}", "--follow-seconds=0")
            fill(server.cache, seeds, options.unmerged)
            start = time.perf_counter()
            with server:
                report(f"{seeds:,} seeds stored: start", "", f"{time.perf_counter() - start:.1f} s")
                asyncio.run(served(server, f"{seeds:,} seeds stored"))


if __name__ == "__main__":
    main()
