"""Load a real server with scripted visitors, on loopback. Run: python benchmarks/load.py [serve's options]

The visitors share the machine with the server. By default it runs arrivals, drags, pages and start.
`--only memory,jobs,training,uploads` runs the rest, and `--only first` times a start with no kernels on disk.
"""

import argparse
import asyncio
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from tornado.httpclient import AsyncHTTPClient

from phasescope_app.server.pages import static_files

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from browser import Server, Visitor, find_chromium
from wire import Client

CLASS = 30
GZIP = {"Accept-Encoding": "gzip"}
DRAG_SECONDS = 3.0
HAND_SECONDS = 1 / 60  # a browser reports a moving slider this often


def report(what, target, measured):
    print(f"| {what} | {target} | {measured} |", flush=True)


def spread(seconds):
    return f"median {1e3 * statistics.median(seconds):,.0f} ms, worst {1e3 * max(seconds):,.0f} ms"


async def timed(awaitable):
    start = time.perf_counter()
    await awaitable
    return time.perf_counter() - start


async def crowd(server, count):
    return await asyncio.gather(*(Client.open(server.url) for _ in range(count)))


def leave(clients):
    for client in clients:
        client.close()


def family(server):
    process = psutil.Process(server.process.pid)
    return [process, *process.children(recursive=True)]


def cpu_seconds(server):
    return sum(sum(process.cpu_times()[:2]) for process in family(server))


def megabytes(server):
    """The libraries that the workers share with the server count once."""
    main, *workers = family(server)
    return (main.memory_info().rss + sum(worker.memory_full_info().uss for worker in workers)) / 1e6


async def drag(client, name, start, end):
    """As the page does it. Returns the delays of the drag's frames, and from the release to its last value
    being drawn, and to the full diagram."""
    release = time.perf_counter() + DRAG_SECONDS
    delays, answer = [], None
    while (left := release - (sent := time.perf_counter())) > 0:
        position = end + (start - end) * left / DRAG_SECONDS
        client.send({"kind": "slide", "name": name, "position": position}, draft=True, held=True)
        answer = asyncio.create_task(client.answer())
        await asyncio.wait([answer], timeout=left)
        if not answer.done():
            break
        delays.append(time.perf_counter() - sent)
        await asyncio.sleep(HAND_SECONDS - delays[-1])
    client.send({"kind": "slide", "name": name, "position": end}, draft=True)
    await (client.answer() if answer.done() else answer)
    final = time.perf_counter() - release
    await client.ask({"kind": "refresh"})
    return delays, final, time.perf_counter() - release


async def arrivals(server):
    async def arrive():
        for address in static_files():
            if address.endswith(".js"):
                await AsyncHTTPClient().fetch(server.url + address, decompress_response=False, headers=GZIP)
        return await Client.open(server.url)

    start = time.perf_counter()
    busy = cpu_seconds(server)
    clients = await asyncio.gather(*(arrive() for _ in range(CLASS)))
    measured = (
        f"{time.perf_counter() - start:.1f} s; the server's CPU time {cpu_seconds(server) - busy:.1f} s"
    )
    report(f"{CLASS} arrive at once: last first frame", "15 s", measured)
    leave(clients)


async def drags(server):
    """Each visitor takes a path of their own, so no frame can be shared."""
    rng, clients = random.Random(0), await crowd(server, CLASS)
    for name, label in ("weight_decay", "λ"), ("gamma", "γ"):
        paths = [(rng.uniform(0.05, 0.4), rng.uniform(0.5, 0.95)) for _ in clients]
        results = await asyncio.gather(
            *map(drag, clients, [name] * CLASS, *zip(*paths, strict=True), strict=True)
        )
        delays, finals, fulls = zip(*results, strict=True)
        report(f"{CLASS} drag {label}: slider to frame", "", spread([each for own in delays for each in own]))
        report(f"{CLASS} drag {label}, all released at once: final values", "1 s", spread(finals))
        report(f"{CLASS} drag {label}, all released at once: full frame", "2 s", spread(fulls))
    leave(clients)


async def pages(server):
    async def browse(client, rng):
        delays = []
        for _ in range(3):
            await asyncio.sleep(rng.uniform(0, 6))
            delays.append(await timed(client.set("weight_decay", 10 ** rng.uniform(-2, 2))))
        return delays

    clients = await crowd(server, 100)
    delays = await asyncio.gather(*(browse(each, random.Random(seed)) for seed, each in enumerate(clients)))
    measured = f"{spread([each for own in delays for each in own])}; {megabytes(server):.0f} MB"
    report("100 open pages, each with a change every 3 s", "1 GB", measured)
    leave(clients)


async def memory(server):
    rng = random.Random(0)

    async def visit():
        link = f"n_eff={10 ** rng.uniform(0, 4)}&weight_decay={10 ** rng.uniform(-2, 2)}"
        link += f"&gamma={rng.uniform(0.6, 2)}" if rng.random() < 0.3 else ""
        (await Client.open(server.url, link)).close()

    sizes = []
    for _ in range(4):
        for _ in range(3):
            await asyncio.gather(*(visit() for _ in range(10)))
        sizes.append(f"{megabytes(server):.0f}")
    report("memory after 30, 60, 90 and 120 visits", "level, under 1 GB", ", ".join(sizes) + " MB")


async def jobs(server):
    lecturer = await Client.open(server.url)
    report(
        "one drags λ, with no job running", "", spread((await drag(lecturer, "weight_decay", 0.1, 0.5))[0])
    )
    student = await Client.open(server.url, "d=40&gamma=1.23&n_eff=12&seeds=1000")
    await student.simulate()
    await student.wait_for_job(lambda job: job["fraction"] > 0 or not job["running"])
    delays = (await drag(lecturer, "weight_decay", 0.5, 0.9))[0]
    assert (await student.ask({"kind": "refresh"})).job["running"], student.job
    report("one drags λ, while another's job fills every worker", "no freeze", spread(delays))
    leave([lecturer, student])


async def training(server):
    """Play moves the time slider as a hand would."""
    for seed, worker in (1, "a new"), (2, "a waiting"):
        client = await Client.open(server.url, f"tab=training&d=40&seed={seed}")
        start = time.perf_counter()
        await client.ask({"kind": "play", "name": "moment"})
        while "this run" not in client.text("summary"):
            await asyncio.sleep(HAND_SECONDS)
            await client.ask({"kind": "slide", "name": "moment", "position": 0}, draft=True)
        report(
            f"Play at d = 40 to its first frame, on {worker} worker",
            "1 s",
            f"{time.perf_counter() - start:.2f} s",
        )
        delays = (await drag(client, "moment", 0, 0.25))[0]
        report("then frames a second", "10", f"{len(delays) / DRAG_SECONDS:.0f}")
        client.close()
    clients = [await Client.open(server.url, "tab=training") for _ in range(CLASS)]
    before = sum(family(server)[0].cpu_times()[:2])
    plays = (drag(client, "moment", at / 40, at / 40 + 0.25) for at, client in enumerate(clients))
    counts = [len(delays) for delays, _, _ in await asyncio.gather(*plays)]
    cost = 1e3 * (sum(family(server)[0].cpu_times()[:2]) - before) / (sum(counts) + 2 * CLASS)
    measured = (
        f"{statistics.median(counts) / DRAG_SECONDS:.1f} each, at {cost:.1f} ms of the server's CPU a frame"
    )
    report(f"{CLASS} play a shipped run: frames a second", "usable", measured)
    leave(clients)


async def uploads(server):
    """Those that the server has no room for are refused before they are sent."""
    content = "".join(f"{rank},{rank**-1.2:.33e}\n" for rank in range(1, 10**6 + 1)).encode()
    lecturer, *clients = await crowd(server, 9)
    sending = asyncio.gather(*(client.upload("spectrum", content) for client in clients))
    delays, sizes, rng = [], [megabytes(server)], random.Random(0)
    while not sending.done():
        delays.append(await timed(lecturer.set("weight_decay", 10 ** rng.uniform(-2, 2))))
        sizes.append(megabytes(server))
        await asyncio.sleep(0.2)
    taken = sum("own_spectrum" in client.status["link"] for client in await sending)
    measured = (
        f"{taken} taken; {sizes[0]:.0f} MB, at most {max(sizes):.0f}; another's moves: {spread(delays)}"
    )
    report(f"8 upload {len(content) / 1e6:.0f} MB each at once", "no freeze", measured)
    leave([lecturer, *clients])


def start_to_page(server, what, target):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        visitor = Visitor(playwright.chromium.launch(executable_path=find_chromium()), server.url)
        start = time.perf_counter()
        with subprocess.Popen(
            server.command, env=server.env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as process:
            try:
                process.stdout.readline()  # the link
                visitor.open()
                report(
                    f"`phasescope serve` to a drawn page, {what}",
                    target,
                    f"{time.perf_counter() - start:.1f} s",
                )
            finally:
                process.terminate()


PARTS = {part.__name__: part for part in (arrivals, drags, pages, memory, jobs, training, uploads)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="arrivals,drags,pages,start")
    arguments, options = parser.parse_known_args()
    chosen = arguments.only.split(",")
    AsyncHTTPClient.configure(None, max_clients=100)
    print("| what | target | measured |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        if chosen != ["first"]:
            with Server(folder, *options) as server:
                for name in filter(PARTS.__contains__, chosen):
                    asyncio.run(PARTS[name](server))
        if "start" in chosen:
            start_to_page(Server(folder, *options), "kernels on disk", "5 s")
        if "first" in chosen:
            empty = {"NUMBA_CACHE_DIR": os.path.join(folder, "kernels")}
            start_to_page(Server(folder, *options, env=empty), "the first time", "45 s")


if __name__ == "__main__":
    main()
