"""One page's jobs: cancelling, asking twice, reloading, and runs that must stay off the disk."""

import gc
import weakref
from types import SimpleNamespace

import pytest

import phasescope as ps
from phasescope.settings import Refusal
from phasescope.simulation.shallow import Training
from phasescope.simulation.store import Store
from phasescope_app.jobs import JobQueue, Limits, Simulations, private, visitors
from phasescope_app.stored import Derived, Stored
from toy_tasks import OnUpload, Toy, expected, wait_for


def experiment(*tasks, seeds=2):
    plan = SimpleNamespace(tasks=tasks, seeds=seeds, command="phasescope simulate")
    return SimpleNamespace(label=f"Toy {tasks[0].name}", plan=lambda scene: plan)


SLOW, ALSO_SLOW = (experiment(Toy(name, sleep=60)) for name in (1, 2))


@pytest.fixture
def open_page(monkeypatch):
    monkeypatch.setattr("phasescope_app.jobs.queue._NICE", 0)
    store = Store(archives=())
    queue, stored = JobQueue(store, Limits(workers=1)), Stored(store)

    def open_page(token=None, notify=lambda: None):
        page = Simulations(queue, stored, notify)
        if token:
            page.resume(token)
        return page

    yield open_page
    queue.shutdown()


def active(page):
    return [job.active for job in page.jobs()]


def finish(page, wanted):
    page.start(wanted, None)
    wait_for(lambda: not any(active(page)))
    return page.jobs()[-1].text


def count(task, records):
    return len(records)


def test_the_estimate_counts_only_missing_seeds(open_page):
    page, wanted = open_page(), experiment(Toy(seconds=10), Toy(seconds=10), seeds=3)
    assert page.estimate(wanted, None) == "about 30 s"
    Store().save_many(Toy().key(), {seed: expected(0, seed) for seed in (1, 7)})
    assert page.estimate(wanted, None) == "about 20 s"
    assert finish(page, wanted) == "Finished 3 of 3 runs."
    assert (page.estimate(wanted, None), finish(page, wanted)) == ("done", "These runs are already stored.")
    with pytest.raises(Refusal, match="To run it yourself:\nphasescope simulate"):
        page.start(experiment(Toy(seconds=1e4), seeds=9), None)


def test_each_network_has_its_own_number_of_seeds(open_page):
    tasks = [Training(ps.Problem(network, 10), 3, 0.1) for network in ("diagonal", "quadratic")]
    page, total = open_page(), sum(task.problem.model.seeds for task in tasks)
    plan = SimpleNamespace(tasks=tasks, seeds="auto")
    assert (
        finish(page, SimpleNamespace(label="Both", plan=lambda scene: plan))
        == f"Finished {total} of {total} runs."
    )
    assert [len(Store().seeds(task.key())) for task in tasks] == [task.problem.model.seeds for task in tasks]


def test_cancel_ends_one_job_and_only_ones_own(open_page):
    page, other = open_page(), open_page()
    page.start(SLOW, None), page.start(ALSO_SLOW, None)
    first, second = page.jobs()
    other.cancel(second.id)
    page.cancel(first.id)
    assert [(job.label, job.active) for job in page.jobs()] == [("Toy 1", False), ("Toy 2", True)]
    assert page.jobs()[0].text == "Cancelled."


def test_asking_twice_starts_one_job_even_at_the_limit(open_page):
    page = open_page()
    for wanted in SLOW, SLOW, ALSO_SLOW, ALSO_SLOW:
        page.start(wanted, None)
    assert active(page) == [True, True]


@pytest.mark.parametrize("old_page_closes_first", [True, False])
def test_a_reloaded_page_finds_its_job(open_page, old_page_closes_first):
    old, news = open_page("tab"), []
    old.start(SLOW, None)
    if old_page_closes_first:
        old.close()
    new = open_page("tab", lambda: news.append(None))
    old.close()
    assert (active(new), active(open_page("another tab"))) == ([True], [])
    news.clear()
    new.cancel(new.jobs()[0].id)
    assert news


def test_after_a_long_absence_the_page_is_told_why_its_job_ended(open_page, monkeypatch):
    monkeypatch.setattr(visitors, "ABSENCE_SECONDS", 0)
    old = open_page("tab")
    old.start(SLOW, None)
    old.close()
    wait_for(lambda: active(old) == [False])
    assert "because the page was closed" in open_page("tab").jobs()[0].text


def test_a_page_that_nobody_can_find_again_ends_its_jobs(open_page):
    page = open_page()
    page.start(SLOW, None)
    page.close()
    page.start(ALSO_SLOW, None)
    assert active(page) == [False]


def test_runs_on_an_upload_stay_in_their_page_and_go_with_it(open_page, cache):
    page, other, task = open_page("tab"), open_page(), OnUpload()
    assert page.stored is other.stored
    assert finish(page, experiment(task, seeds=3)) == "Finished 3 of 3 runs."
    assert not cache.exists()
    assert (other.stored.keys("toy"), other.estimate(experiment(task), None)) == ([], "about 1 s")

    stored = page.stored
    chart = Derived(
        lambda: (len(stored.keys("toy")), stored.result(task, count), stored.result(Toy(), count))
    )
    assert chart.get() == (1, 3, None)
    finish(other, experiment(Toy()))
    Store().save(task.key(), 3, expected(0, 3))  # as the server's owner might, with the command
    assert (chart.get(), stored.values_of("spectrum", "toy")) == ((2, 4, 2), ["0123"])
    finish(page, experiment(task, seeds=6))
    assert (chart.get(), Store().seeds(task.key())) == ((2, 6, 2), {3})

    values = weakref.ref(stored.records(task.key())[0]["values"])
    page.start(experiment(OnUpload(5, sleep=60)), None)
    page.close()
    gc.collect()
    assert values() is None
    [job] = open_page("tab").jobs()
    assert (job.active, "uploaded spectrum" in job.text) == (False, True)


def test_private_runs_are_bounded(open_page, monkeypatch):
    monkeypatch.setattr(private, "MAX_BYTES", 1e4)
    assert "a page may hold" in finish(open_page(), experiment(OnUpload(), seeds=100))
