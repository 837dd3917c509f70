import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from phasescope.settings import Refusal
from phasescope.simulation.store import Store
from phasescope_app.jobs import LIMITS, JobQueue, Limits
from toy_tasks import Toy, all_right, expected, gone, runs, wait_for


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log"


@pytest.fixture
def make_queue():
    queues = []

    def make(**limits):
        queues.append(JobQueue(Store(archives=()), Limits(**{"workers": 1} | limits)))
        return queues[-1]

    yield make
    for queue in queues:
        queue.shutdown()


@pytest.fixture(autouse=True)
def ordinary_priority(monkeypatch, request):
    """On a busy machine a low-priority worker takes many seconds to start."""
    if "priority" not in request.node.name:
        monkeypatch.setattr("phasescope_app.jobs.queue._NICE", 0)


def ignore():
    pass


def workers():
    children = psutil.Process().children()
    return {child for child in children if gone(child.pid) or "--pipe" in child.cmdline()}


def ended(job):
    wait_for(lambda: not job.active)
    return job.state


def test_limits_are_settings():
    assert Limits(**{setting.name: setting.parse(str(setting.default)) for setting in LIMITS}) == Limits()
    with pytest.raises(ValueError, match="workers must be a whole number from 1"):
        Limits(workers=0)


def test_a_curve_runs_seed_by_seed_at_low_priority(make_queue, log):
    queue = make_queue()
    tasks = [Toy(name, seconds=2, log=log) for name in range(3)]
    queue.store.save(tasks[1].key(), 0, expected(1, 0))
    calls = []
    job = queue.submit("a", tasks, 2, lambda: calls.append(None))
    assert job.estimate == 10
    assert 0 < job.remaining <= 10
    assert ended(job) == "finished"
    assert (job.done, job.total, job.remaining) == (6, 6, 0)
    assert [run[:2] for run in runs(log)] == [(0, 0), (2, 0), (0, 1), (1, 1), (2, 1)]
    assert all_right([list(Store().load(task.key()).values()) for task in tasks], tasks, 2)
    wait_for(lambda: len(calls) == 6)
    worker = runs(log)[0][2]
    assert psutil.Process(worker).nice() == 19
    assert queue.submit("a", tasks, 2, ignore).state == "finished"
    queue.shutdown()
    assert gone(worker)
    with pytest.raises(Refusal, match="not running"):
        queue.submit("a", tasks, 3, ignore)


def test_visitors_take_turns(make_queue, log):
    queue = make_queue()
    blocker = queue.submit("c", [Toy(9, sleep=60)], 1, ignore)
    wait_for(lambda: blocker.state == "running")
    jobs = [queue.submit(visitor, [Toy(name, log=log)], 3, ignore) for name, visitor in enumerate("aab")]
    assert [job.state for job in jobs] == ["queued"] * 3
    blocker.cancel()
    assert [ended(job) for job in jobs] == ["finished"] * 3
    assert [name for name, _, _ in runs(log)] == [0, 2, 0, 2, 0, 2, 1, 1, 1]


def test_a_class_asking_for_the_same_seeds_runs_them_once(make_queue, log):
    queue = make_queue(workers=2)
    jobs = [queue.submit(visitor, [Toy(log=log, sleep=0.02)], 5, lambda: 1 / 0) for visitor in range(30)]
    assert {(ended(job), job.done) for job in jobs} == {("finished", 5)}
    assert sorted(seed for _, seed, _ in runs(log)) == list(range(5))


@pytest.mark.parametrize(
    ("task", "seeds", "message"),
    [
        (Toy(seconds=3600), 3, "about 3 hours, and this server allows 10 min"),
        (Toy(seconds=float("inf")), 1, "allows 10 min"),
        (Toy(memory=5e9), 1, "MB of memory"),
        (Toy(), 10**6, "1,000,000 runs"),
    ],
)
def test_a_large_job_is_refused_before_anything_starts(make_queue, task, seeds, message):
    before = workers()
    with pytest.raises(Refusal, match=message):
        make_queue().submit("a", [task], seeds, ignore)
    wait_for(lambda: workers() <= before, seconds=10)


def test_the_queue_is_bounded_and_a_cancelled_job_frees_it(make_queue):
    queue, tasks = make_queue(jobs=3, jobs_per_visitor=2), [Toy(sleep=60)]
    jobs = [queue.submit(visitor, tasks, seeds, ignore) for seeds, visitor in enumerate("aab", 1)]
    with pytest.raises(Refusal, match="cancel one"):
        queue.submit("a", tasks, 5, ignore)
    with pytest.raises(Refusal, match="queue is full"):
        queue.submit("c", tasks, 1, ignore)
    jobs[0].cancel()
    assert [job.active for job in jobs] == [False, True, True]
    assert queue.submit("c", tasks, 1, ignore).active


def test_many_cheap_seeds_share_few_files(make_queue, cache):
    tasks = [Toy(0), Toy(1)]
    assert ended(make_queue().submit("a", tasks, 2500, ignore)) == "finished"
    assert all_right([list(Store().load(task.key()).values()) for task in tasks], tasks, 2500)
    assert len(list(cache.rglob("*.block"))) < 30


def test_a_worker_that_died_while_idle_is_replaced(make_queue, log):
    queue = make_queue()
    assert ended(queue.submit("a", [Toy(log=log)], 1, ignore)) == "finished"
    worker = runs(log)[0][2]
    os.kill(worker, signal.SIGKILL)
    wait_for(lambda: gone(worker))
    assert ended(queue.submit("a", [Toy(log=log)], 2, ignore)) == "finished"


def test_cancel_stops_a_running_seed(make_queue, log):
    queue = make_queue()
    job = queue.submit("a", [Toy(log=log, fault="hang", fault_seed=1)], 3, ignore)
    wait_for(lambda: len(runs(log)) == 2 and job.done)
    job.cancel()
    assert (job.state, job.message) == ("cancelled", "Cancelled. Finished seeds are kept (1 of 3).")
    wait_for(lambda: gone(runs(log)[1][2]), seconds=10)
    assert queue.store.seeds(Toy().key()) == {0}


def test_the_time_limit_stops_a_running_seed(make_queue):
    before = workers()
    job = make_queue(timeout=1).submit("a", [Toy(fault="hang")], 1, ignore)
    assert (ended(job), job.message) == ("failed", "Stopped at this server's time limit of 1 s.")
    wait_for(lambda: workers() <= before, seconds=10)


@pytest.mark.parametrize(
    ("fault", "message"),
    [("die", "was killed"), ("raise", "server's log"), ("hog", "memory limit of 400 MB")],
)
def test_a_fault_is_explained_and_the_next_job_runs(make_queue, fault, message):
    queue = make_queue(memory_mb=400)
    job = queue.submit("a", [Toy(fault=fault, fault_seed=2)], 4, ignore)
    assert ended(job) == "failed"
    assert message in job.message
    assert "/" not in job.message
    assert queue.store.seeds(Toy().key()) == {0, 1}
    assert ended(queue.submit("a", [Toy()], 4, ignore)) == "finished"


def test_a_full_store_loses_no_finished_seed(make_queue, log):
    queue, task = make_queue(disk_mb=1), Toy(log=log, sleep=0.2)
    assert queue.store.max_bytes == 1e6
    queue.store.max_bytes = 10_000
    job = queue.submit("a", [task], 3, ignore)
    assert ended(job) == "failed"
    assert job.message.startswith("The server cannot store results: the store has reached its limit")
    assert "/" not in job.message
    with pytest.raises(Refusal, match="cannot store"):
        queue.submit("a", [task], 3, ignore)
    queue.store.max_bytes = 1e6
    assert ended(queue.submit("a", [task], 3, ignore)) == "finished"
    assert [seed for _, seed, _ in runs(log)] in ([0, 1, 2], [0, 1, 2, 2])  # seed 2 may have been cut short


def test_a_damaged_seed_is_run_again(make_queue, cache):
    Store().save(Toy().key(), 0, expected(0, 0))
    next(cache.rglob("*.block")).write_text("?")
    job = make_queue().submit("a", [Toy()], 1, ignore)
    assert ended(job) == "finished"
    assert "damaged" in job.message
    assert Store(archives=()).damaged() == []


def test_workers_die_with_a_killed_server(log):
    code = (
        "from toy_tasks import *; from phasescope_app import jobs; jobs.queue._NICE = 0\n"
        f"task = Toy(log=Path({str(log)!r}), fault='hang')\n"
        "jobs.JobQueue(jobs.queue.Store()).submit('a', [task], 1, print); time.sleep(100)"
    )
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    server = subprocess.Popen([sys.executable, "-c", code], env=environment)
    try:
        wait_for(lambda: runs(log))
    finally:
        server.send_signal(signal.SIGKILL)
        server.wait()
    wait_for(lambda: gone(runs(log)[0][2]), seconds=10)


def test_a_program_that_ends_cancels_its_jobs_and_reports_no_failure(log):
    # The first hook runs last, and gives the queue a second to notice what has become of its worker.
    code = (
        "import atexit, time; atexit.register(lambda: time.sleep(1) or print(job.state))\n"
        "from toy_tasks import *; from phasescope_app import jobs; jobs.queue._NICE = 0\n"
        f"task = Toy(log=Path({str(log)!r}), fault='hang')\n"
        "job = jobs.JobQueue(jobs.queue.Store()).submit('a', [task], 1, lambda: None)\n"
        "wait_for(lambda: runs(task.log))"
    )
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    program = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)
    assert (program.returncode, program.stdout, program.stderr) == (0, "cancelled\n", "")
    assert gone(runs(log)[0][2])
