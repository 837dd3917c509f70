"""Small blocks are merged, and readers learn which keys have changed, with any number of writers."""

import os
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from phasescope.simulation.storage import blocks, journal
from phasescope.simulation.storage.folder import Folder
from phasescope.simulation.storage.merging import MOST_SMALL
from phasescope.simulation.store import Store, StoreWarning
from toy_tasks import Toy, expected, same

KEY = Toy().key()


@pytest.fixture
def store():
    return Store(archives=())


def save(store, seeds, name=0):
    for seed in seeds:
        store.save(Toy(name).key(), seed, expected(name, seed))


def write_unmerged(cache, seeds):
    """One file for each seed, and no journal."""
    for seed in seeds:
        for block, data in blocks.pack(KEY, {seed: expected(0, seed)}):
            path = cache / "results-1" / block.name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)


def assert_holds(store, seeds):
    found = store.load(KEY)
    assert list(found) == list(seeds)
    assert all(same(found[seed], expected(0, seed)) for seed in seeds)


@pytest.mark.parametrize("order", range(3))
def test_seeds_in_any_order_end_in_few_files(store, cache, order):
    seeds = [seed for seed in range(60) if seed != 30]
    save(store, random.Random(order).sample(seeds, len(seeds)))
    assert_holds(store, seeds)
    assert len(list(cache.rglob("*.block"))) < 2 * MOST_SMALL
    assert store.size() == Store().size()


def test_a_folder_with_a_file_for_each_seed_is_merged_around_its_damage(store, cache):
    write_unmerged(cache, range(40))
    next(cache.rglob("20-20.block")).write_text("?")
    store.merge()
    assert {path.name for path in cache.rglob("*.block")} == {"0-19.block", "20-20.block", "21-39.block"}
    with pytest.warns(StoreWarning, match="20-20"):
        assert_holds(store, [*range(20), *range(21, 40)])


def test_a_seed_saved_again_replaces_its_merged_copy(store):
    save(store, range(10))
    store.save(KEY, 2, expected(7, 7))
    assert same(store.load(KEY)[2], expected(7, 7))
    save(store, range(10, 40))
    assert same(store.load(KEY)[2], expected(7, 7))


def test_a_reader_misses_nothing_when_blocks_are_merged_under_it(store, cache, monkeypatch):
    write_unmerged(cache, range(20))
    read = Folder.read

    def merge_first(folder, block):
        monkeypatch.setattr(Folder, "read", read)
        Store().merge()
        return read(folder, block)

    monkeypatch.setattr(Folder, "read", merge_first)
    assert_holds(store, range(20))


def test_writers_that_merge_at_once_lose_nothing(store):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda first: save(Store(archives=()), range(first % 3, 150, 3)), range(4)))
    assert_holds(store, range(150))


def test_a_merge_that_fails_costs_no_seed(store, cache, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    write_unmerged(cache, range(20))
    monkeypatch.setattr(os, "fsync", full)
    store.merge()
    assert_holds(store, range(20))


def test_known_seeds_are_not_read_again(store, monkeypatch):
    save(store, range(3))
    known = store.load(KEY)
    save(store, [3])
    read, names = Folder.read, []
    monkeypatch.setattr(
        Folder, "read", lambda folder, block: names.append(block.seeds) or read(folder, block)
    )
    assert list(store.load(KEY, known)) == [0, 1, 2, 3]
    assert names == [range(3, 4)]


def test_changes_name_the_keys_that_another_process_wrote(store, cache, monkeypatch):
    other, stamp = Store(archives=()), None

    def changes():
        nonlocal stamp
        stamp, keys, afresh = store.changes(stamp)
        return sorted(key["name"] for key in keys.values()), afresh

    save(other, [0], 0)
    assert [changes(), changes()] == [([0], True), ([], False)]
    save(other, [0, 1], 1)
    save(other, [0], 2)
    assert changes() == ([1, 2], False)
    other.remove(Toy(1).key())
    assert changes() == ([0, 2], True)
    with (cache / "results-1" / "stamp").open("r+b") as file:  # all that release 0.1 does after a write
        file.write(b"0123456789abcdef")
    assert changes() == ([0, 2], True)
    monkeypatch.setattr(journal, "_MAX_BYTES", 100)
    save(other, range(1, 20), 2)
    assert changes() == ([0, 2], True)
    assert (cache / "results-1" / "stamp").stat().st_size < 200
