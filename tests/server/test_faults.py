"""Faults as a visitor sees them. None may lose a finished result."""

import asyncio
import os
import subprocess
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from browser import Server
from phasescope.simulation.store import Store
from wire import Client, wait_until

LONG = "d=40&n_eff=12&weight_decay=0.05&seeds=1000"


def quick(d):
    return f"network=diagonal&d={d}&n_eff=20&seeds=3"


def stored(server, d):
    return sum(seeds for key, seeds in Store(server.cache).index(shipped=False) if key["d"] == d)


def workers(server):
    """The other children only clean up after these."""
    children = psutil.Process(server.process.pid).children()
    return [child for child in children if "resource_tracker" not in " ".join(child.cmdline())]


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("faults"), "--workers", "1", "--job-seconds", "1e5") as server:
        yield server


async def busy(server, link):
    """A page whose long job has finished a seed."""
    client = await Client.open(server.url, link)
    await client.simulate()
    done = client.job["fraction"]
    await client.wait_for_job(lambda job: job["fraction"] > done)
    return client


async def test_a_killed_worker(own):
    client = await busy(own, LONG)
    finished = stored(own, 40)
    workers(own)[0].kill()
    assert "process was killed" in await client.wait_for_job()
    assert stored(own, 40) >= finished > 0
    await client.ask({"kind": "link", "text": quick(31)})
    await client.simulate()
    assert await client.wait_for_job() == "Finished 3 of 3 runs."


async def test_a_job_shares_the_server_and_ends_with_its_page(own):
    client = await busy(own, LONG)
    other = await Client.open(own.url, quick(32))
    await other.simulate()
    assert await other.wait_for_job() == "Finished 3 of 3 runs."
    assert (await client.ask({"kind": "refresh"})).job["running"]
    client.close()
    await client.closed()
    await other.set("d", 33)
    finished = -1
    while finished < (finished := stored(own, 40)):  # the server looks for closed pages once a second
        await asyncio.sleep(2)
    assert finished < 1000
    await other.simulate()
    await other.wait_for_job()
    assert stored(own, 40) <= finished + 1  # had it gone on, it would have had a turn for each of those seeds


async def test_new_results_elsewhere_do_not_redraw_the_plots(own):
    def sources(client):
        return [model for model in client.changed if model["type"] == "ColumnDataSource"]

    watcher, other = await Client.open(own.url, quick(37)), await Client.open(own.url, quick(39))
    await other.simulate()
    await other.wait_for_job()
    assert not sources(await watcher.ask({"kind": "refresh"}))
    assert "from 3 seeds" in (await watcher.set("d", 39)).text("for-stored_here")
    assert sources(watcher)


async def test_a_damaged_store(own):
    client = await Client.open(own.url, quick(34))
    before = set(own.cache.rglob("*"))
    await client.simulate()
    await client.wait_for_job()
    whole = (await Client.open(own.url, quick(34))).text("for-stored_here")
    damaged = next(path for path in set(own.cache.glob("*/*/*")) - before if path.is_file())
    damaged.write_bytes(damaged.read_bytes()[:-9])
    await client.simulate()
    assert (
        await client.wait_for_job()
        == "Finished 3 of 3 runs. Some stored results were damaged, so they are run again."
    )
    assert (await Client.open(own.url, quick(34))).text("for-stored_here") == whole


async def test_a_full_disk(tmp_path, require):
    server = Server(tmp_path, "--workers", "1")
    server.cache.mkdir()
    script = f'mount -t tmpfs -o size=1m disk {server.cache} && exec "$@"'
    small_disk = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh"]
    require(subprocess.call(["env", *small_disk, "true"]) == 0, "this user cannot mount a small disk")
    server.command[:0] = small_disk
    with server:
        client = await Client.open(server.url, quick(35))
        await client.simulate()
        await client.wait_for_job()
        filler = Path(f"/proc/{server.process.pid}/root{server.cache}/filler")
        with suppress(OSError):
            filler.write_bytes(os.urandom(2**21))
        await client.set("d", 36)
        await client.simulate()
        assert "cannot store results: no space left on device" in await client.wait_for_job()
        assert "from 3 seeds" in (await client.set("d", 35)).text("for-stored_here")
        filler.unlink()
        await client.set("d", 36)
        await client.simulate()
        assert await client.wait_for_job() == "Finished 3 of 3 runs."
        running = workers(server)
    assert server.process.returncode == 0
    assert server.log.read_text().endswith("Stopped\n")
    assert not any(worker.is_running() for worker in running)


def test_a_killed_server_and_its_open_page(tmp_path, visit):
    with Server(tmp_path) as server:
        visitor = visit(f"?{quick(38)}&theme=dark", url=server.url).set("gamma", 1.25).press("simulate_point")
        visitor.page.wait_for_selector(".job >> text=Finished 3 of 3")
        values, running = visitor.settle().values, workers(server)
        server.process.kill()
        assert "connection to the server was lost" in visitor.page.wait_for_selector("#lost").text_content()
        wait_until(lambda: not psutil.wait_procs(running, 0)[1] or running[0].status() == "zombie")
    with server:
        visitor.page.wait_for_selector("#lost", state="hidden")
        assert visitor.settle().values == values
        assert "from 3 seeds" in visitor.text(".for-stored_here")
