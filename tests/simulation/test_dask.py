import json
import os
import subprocess
import sys
import warnings
from pathlib import Path

import pytest

from phasescope.simulation.campaign import ClusterWarning, run_campaign
from phasescope.simulation.store import Store
from toy_tasks import Toy, all_right, runs, wait_for

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """The address of a real scheduler on loopback, and its two worker processes."""
    folder = tmp_path_factory.mktemp("dask")
    file = folder / "scheduler.json"
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1]), "PHASESCOPE_CACHE": str(folder)}
    common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]

    def start(role, *options):
        command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *common, "--scheduler-file", file]
        return subprocess.Popen([*command, *options], env=environment, cwd=folder, stderr=subprocess.DEVNULL)

    processes = [start("scheduler", "--port", "0")]
    processes += [start("worker", "--nthreads", "1", "--no-nanny", "--local-directory", folder) for _ in "ab"]
    try:
        wait_for(lambda: file.exists() and file.read_text().endswith("}"), seconds=120)
        address = json.loads(file.read_text())["address"]
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_worker_killed_midway_loses_nothing(cluster, tmp_path):
    address, workers = cluster
    log = tmp_path / "log"
    tasks = [Toy(name, seconds=1, sleep=0.1, log=log) for name in range(3)]

    def kill_one(done, total):
        if done == 8:
            workers[0].kill()

    assert all_right(run_campaign(tasks, 8, scheduler=address, progress=kill_one), tasks, 8)
    assert workers[0].poll() == -9
    assert {pid for _, _, pid in runs(log)} == {worker.pid for worker in workers}
    assert all_right([list(Store().load(task.key()).values()) for task in tasks], tasks, 8)


def test_a_campaign_says_that_it_has_no_workers_and_goes_on_when_one_comes(tmp_path, monkeypatch):
    monkeypatch.setattr("phasescope.simulation.executors.cluster._SILENCE_SECONDS", 0.1)
    options = {
        "processes": False,
        "protocol": "tcp",
        "host": "127.0.0.1",
        "dashboard_address": None,
        "local_directory": tmp_path,
    }
    tasks, told = [Toy(seconds=1)], []
    with (
        distributed.LocalCluster(n_workers=0, threads_per_worker=1, **options) as empty,
        warnings.catch_warnings(),
    ):

        def add_a_worker(message, category, *details):
            if category is ClusterWarning:
                told.append(str(message))
                empty.scale(1)

        warnings.simplefilter("always")
        warnings.showwarning = add_a_worker
        assert all_right(run_campaign(tasks, 3, scheduler=empty.scheduler_address), tasks, 3)
    assert ["has no workers" in message for message in told] == [True]


def test_a_failure_is_raised_and_a_given_client_stays_open(cluster):
    with distributed.Client(cluster[0], set_as_default=False) as client:
        with pytest.raises(ArithmeticError, match="no luck"):
            run_campaign([Toy(0, fault="raise"), Toy(1)], 3, scheduler=client)
        assert client.status == "running"
    assert Store().index("toy") == [(Toy(1).key(), 3)]


def test_workers_with_another_recipe_are_refused(cluster):
    class Changed(Toy):
        def key(self):
            return {"kind": "toy", "recipe": os.getpid()}

    with pytest.raises(ValueError, match="release of phasescope"):
        run_campaign([Changed()], 1, scheduler=cluster[0])
    assert Store().index("toy") == []
