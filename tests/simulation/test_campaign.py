import os
import signal
import subprocess
import sys
import threading
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from phasescope.simulation import campaign
from phasescope.simulation.campaign import WorkerLost, run_campaign, write_archive
from phasescope.simulation.storage import archive
from phasescope.simulation.store import Store, StoreWarning
from toy_tasks import Toy, all_right, expected, gone, runs, wait_for


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log"


def pids(log):
    return {pid for _, _, pid in runs(log)}


def test_only_missing_seeds_run(log):
    tasks = [Toy(0, log=log), Toy(1, log=log), Toy(0, log=log)]
    run_campaign(tasks[:1], 2)
    reports = []
    assert all_right(run_campaign(tasks, 4, progress=lambda *counts: reports.append(counts)), tasks, 4)
    assert [run[:2] for run in runs(log)] == [(name, seed) for name in (0, 1) for seed in range(4)]
    assert (reports[0], reports[-1]) == ((2, 8), (8, 8))
    assert all_right(run_campaign(tasks, 3), tasks, 3)
    assert len(runs(log)) == 8


def test_cheap_seeds_stay_in_process_and_share_files(log, cache):
    run_campaign([Toy(log=log)], 50, workers=2)
    assert pids(log) == {os.getpid()}
    assert len(list(cache.rglob("*.block"))) < 10


def test_seeds_slower_than_estimated_are_saved_as_they_finish(cache):
    tasks = [Toy(sleep=0.3)]
    assert all_right(run_campaign(tasks, 3), tasks, 3)
    assert len(list(cache.rglob("*.block"))) > 1


def test_memory_limits_the_workers(log, monkeypatch):
    monkeypatch.setattr(campaign, "_free_memory", lambda: 10e9)
    run_campaign([Toy(seconds=10, memory=6e9, log=log)], 4, workers=4)
    assert pids(log) == {os.getpid()}


def test_workers_give_the_same_bits_and_use_one_thread(tmp_path):
    class Product(Toy):
        def run(self, seed):
            print("chatter must not disturb the replies")
            matrix = np.random.default_rng(seed).normal(size=(300, 300))
            threads = max(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")
            return {"values": np.linalg.eigvalsh(matrix @ matrix.T), "threads": threads, "pid": os.getpid()}

    with threadpool_limits(2):
        before = {pool["filepath"]: pool["num_threads"] for pool in threadpool_info()}
        (here,), (there,) = (
            run_campaign([Product(seconds=5)], 4, workers=count, store=Store(tmp_path / str(count)))
            for count in (1, 2)
        )
        assert before.items() <= {pool["filepath"]: pool["num_threads"] for pool in threadpool_info()}.items()
    for first, second in zip(here, there, strict=True):
        assert first["values"].tobytes() == second["values"].tobytes()
        assert first["threads"] == second["threads"] == 1
        assert first["pid"] != second["pid"]
        assert gone(int(second["pid"]))


def test_a_worker_reads_its_pipe_from_no_second_thread():
    """On Windows, such a thread would hang the import of SciPy."""

    class Threads(Toy):
        def run(self, seed):
            return {"threads": threading.active_count()}

    [records] = run_campaign([Threads(seconds=5)], 2, workers=2)
    assert [record["threads"] for record in records] == [1 + (sys.platform != "linux")] * 2


def test_modules_in_the_current_folder_do_not_reach_the_workers(tmp_path):
    (tmp_path / "random.py").write_text("raise SystemExit('the wrong module')")
    code = (
        "from toy_tasks import *; from phasescope.simulation.campaign import run_campaign\n"
        "print(len(run_campaign([Toy(seconds=5)], 2, workers=2)[0]))"
    )
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    done = subprocess.run([sys.executable, "-Pc", code], env=environment, cwd=tmp_path, capture_output=True)
    assert (done.stdout, done.stderr) == (b"2\n", b"")


def test_a_killed_worker_is_replaced(log):
    tasks = [Toy(seconds=5, log=log, fault="die once", fault_seed=1)]
    assert all_right(run_campaign(tasks, 4, workers=2), tasks, 4)
    assert sorted(seed for _, seed, _ in runs(log)) == [0, 1, 1, 2, 3]


@pytest.mark.parametrize(
    ("fault", "workers", "error"),
    [("raise", 1, ArithmeticError), ("raise", 2, ArithmeticError), ("die", 2, WorkerLost)],
)
def test_a_failing_task_does_not_cost_the_others(fault, workers, error):
    tasks = [Toy(0, fault=fault, fault_seed=2), Toy(1, seconds=5)]
    if fault == "die":
        tasks[0] = replace(tasks[0], seconds=5)
    with pytest.raises(error):
        run_campaign(tasks, 3, workers=workers)
    assert [Store().seeds(task.key()) for task in tasks] == [{0, 1}, {0, 1, 2}]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_script_leaves_no_worker_and_resumes(tmp_path, log, stop):
    script = tmp_path / "script.py"  # with no __main__ guard
    script.write_text(
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "from toy_tasks import *; from phasescope.simulation.campaign import run_campaign\n"
        f"run_campaign([Toy(seconds=5, log=Path({str(log)!r}), fault='hang', fault_seed=3)], 4, workers=2)"
    )
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    process = subprocess.Popen([sys.executable, script], env=environment, stderr=subprocess.DEVNULL)
    try:
        wait_for(lambda: len(runs(log)) == 4 and len(Store().seeds(Toy().key())) == 3)
        process.send_signal(stop)
        process.wait(30)
    finally:
        process.kill()
    wait_for(lambda: all(map(gone, pids(log))), seconds=10)
    assert all_right(run_campaign([Toy(log=log)], 4), [Toy()], 4)
    assert [seed for _, seed, _ in runs(log)[4:]] == [3]


def test_results_that_cannot_be_stored_are_returned_with_a_warning():
    tasks = [Toy(seconds=1)]
    with pytest.warns(StoreWarning) as caught:
        assert all_right(run_campaign(tasks, 3, workers=1, store=Store(max_bytes=1)), tasks, 3)
    assert ["limit" in str(caught[0].message), "3 finished seeds" in str(caught[1].message)] == [True, True]


def test_held_results_are_stored_once_there_is_room():
    store = Store(max_bytes=1)

    def make_room(done, total):
        store.max_bytes = None if done >= 2 else 1

    with pytest.warns(StoreWarning):
        run_campaign([Toy(seconds=1)], 2, workers=1, store=store, progress=make_room)
    assert store.seeds(Toy().key()) == {0, 1}


def test_a_damaged_seed_is_run_again(log, cache):
    tasks = [Toy(seconds=1, log=log)]
    run_campaign(tasks, 3, workers=1)
    next(cache.rglob("1-1.block")).write_bytes(b"\0" * 100)
    with pytest.warns(StoreWarning, match="damaged"):
        assert all_right(run_campaign(tasks, 3), tasks, 3)
    assert [seed for _, seed, _ in runs(log)] == [0, 1, 2, 1]
    assert Store().damaged() == []


@pytest.mark.parametrize("options", [{"seeds": 0}, {"seeds": 1.5}, {"seeds": 1, "workers": 0}])
def test_bad_counts_are_refused(options):
    with pytest.raises(ValueError, match="must be a whole number"):
        run_campaign([Toy()], **options)


def test_write_archive_ignores_shipped_results_and_resumes(tmp_path, log, monkeypatch):
    archive.write(tmp_path / "old.zip", [(Toy().key(), {0: expected(5, 5)})])
    monkeypatch.setattr(
        archive, "shipped", lambda: [archive.in_memory((tmp_path / "old.zip").read_bytes(), "")]
    )
    tasks, path = [Toy(1, log=log), Toy(0, log=log)], tmp_path / "new" / "a.zip"
    plan = [(tasks[0], 2), (tasks[1], 3), (tasks[0], 3)]

    def interrupt(done, total):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_archive(plan, path, progress=interrupt)
    assert not path.exists()
    write_archive(plan, path)
    assert [run[:2] for run in runs(log)] == [(1, 0), (1, 1), (0, 0), (0, 1), (0, 2), (1, 2)]
    assert all_right([list(Store(archives=[path]).load(task.key()).values()) for task in tasks], tasks, 3)
    written = path.read_bytes()
    write_archive(plan, path)
    assert (len(runs(log)), path.read_bytes()) == (12, written)
