"""Build the Dockerfile's stages without Docker, and use the result as a lab would. Run it as root."""

import asyncio
import filecmp
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from dockerfile import build, mount
from playwright.sync_api import sync_playwright

PROJECT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(PROJECT / "tests"))

import wire  # noqa: E402
from browser import Visitor, find_chromium, free_port  # noqa: E402
from wire import Client  # noqa: E402

wire._PATIENCE = 600  # a first frame may wait for every kernel to compile, while the tests share the machine


class Container:
    """The image's own command, with a read-only root and a new folder for each volume."""

    def __init__(self, image, folder, **env):
        self.image, self.root = image, folder / "root"
        self.root.mkdir(parents=True)
        mount("--rbind", image.root, self.root)
        mount("-o", "remount,bind,ro", self.root)
        for volume in image.volumes:
            subprocess.run(["cp", "-a", image.path(volume), folder], check=True)
            mount("--bind", folder / Path(volume).name, self.root / volume.lstrip("/"))
        # There is no network of its own here to hide it in, so it listens on loopback.
        self.env = {"PHASESCOPE_ADDRESS": "127.0.0.1", "PHASESCOPE_PORT": str(free_port()), **env}

    def start(self, command, **options):
        return self.image.start(command, self.env, self.root, **options)

    def healthy(self):
        return self.start(self.image.health, stderr=subprocess.DEVNULL).wait() == 0

    def serve(self):
        return serving(self.start([*self.image.entrypoint, *self.image.cmd], stdout=subprocess.PIPE))


@contextmanager
def serving(process):
    """The link that a server prints. Afterwards it must stop on SIGTERM, within Docker's ten seconds."""
    try:
        yield next(word for word in process.stdout.readline().decode().split() if word.startswith("http"))
        process.terminate()
        assert process.wait(10) == 0
    finally:
        process.kill()


async def look(url):
    client = await Client.open(url)
    assert not client.message, client.message
    assert "Phase" in client.text("summary")
    return client


def browse(url):
    """The image pins its own Panel and Bokeh, so their scripts are tried here."""
    with sync_playwright() as playwright:
        visitor = Visitor(playwright.chromium.launch(executable_path=find_chromium()), url).open()
        before = visitor.series("risk_samples", "Quadratic network")
        after = visitor.set("gamma", 2).series("risk_samples", "Quadratic network")
        assert after.size
        assert before.tolist() != after.tolist()
        assert visitor.download("diagram", "png").startswith(b"\x89PNG")
        assert visitor.faults == [], visitor.faults


async def simulate(url):
    client = await look(url)
    for network in "network=diagonal", "network=quadratic", "network=quadratic&width=3":
        await client.ask({"kind": "link", "text": f"{network}&d=37&n_eff=20&weight_decay=0.3&seeds=3"})
        await client.simulate()
        assert await client.wait_for_job() == "Finished 3 of 3 runs."


def compiled_since_build(container):
    built, used = container.root / "opt/kernels", container.root / "tmp/kernels"
    indexes = [path.relative_to(used) for path in used.rglob("*.nbi")]
    assert indexes
    _, changed, new = filecmp.cmpfiles(built, used, indexes, shallow=False)
    return changed + new


def check_image(image, folder):
    assert not image.user.startswith(("0", "root"))
    container = Container(image, folder, PHASESCOPE_PREFIX="/lab", PHASESCOPE_FOLLOW_SECONDS="0")
    assert container.start(["touch", "/opt/venv/new"], stderr=subprocess.DEVNULL).wait()
    with container.serve() as url:
        deadline = time.monotonic() + 120
        while not container.healthy():
            assert time.monotonic() < deadline, "the health check never passed"
            time.sleep(1)
        browse(url)
        asyncio.run(simulate(url))
    assert not container.healthy()
    assert list(folder.glob("data/results-*/*/*")), "the results are not on the volume"
    assert compiled_since_build(container) == []


def check_other_processor(image, folder):
    container = Container(image, folder, NUMBA_CPU_NAME="generic")
    with container.serve() as url:
        asyncio.run(look(url))
    assert compiled_since_build(container)


def check_git_install(builder):
    subprocess.run(
        ["git", "clone", "-q", "--bare", "--no-local", PROJECT, builder.path("/clone")], check=True
    )
    builder.folder = "/tmp"
    builder.run("rm -r /src && pip uninstall -y phasescope && pip install git+file:///clone")
    command = ["phasescope", "serve", "--port", "0"]
    with serving(builder.start(command, {"NUMBA_CACHE_DIR": "/opt/kernels"}, stdout=subprocess.PIPE)) as url:
        asyncio.run(look(url))


def check(scratch):
    builder, image = build(PROJECT, scratch)
    with ThreadPoolExecutor() as pool:
        other = pool.submit(check_other_processor, image, scratch / "other")
        check_image(image, scratch / "container")
        print("The image serves, simulates and stops, unprivileged and read-only.", flush=True)
        check_git_install(builder)
        print("An install from a git URL serves the page.", flush=True)
        other.result()
        print("The image serves the page on another processor.", flush=True)


if __name__ == "__main__":
    if sys.argv[1:]:
        check(Path(sys.argv[1]))
    else:
        # The mounts live and die with the inner process, so only plain files are left to remove.
        with tempfile.TemporaryDirectory() as temporary:
            sys.exit(subprocess.call(["unshare", "--mount", sys.executable, __file__, temporary]))
