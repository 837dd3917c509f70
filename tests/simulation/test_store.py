import errno
import os
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from phasescope.simulation.storage import archive, blocks
from phasescope.simulation.store import Store, StoreError, StoreWarning
from toy_tasks import Toy, expected, same, wait_for

KEY = Toy().key()
FORMAT_1 = Path(__file__).with_name("format-1.zip")


@pytest.fixture
def store():
    return Store(archives=())


def fill(store, seeds, name=0):
    for seed in seeds:
        store.save(Toy(name).key(), seed, expected(name, seed))


def holds(store, seeds, name=0):
    found = store.load(Toy(name).key())
    return list(found) == list(seeds) and all(same(found[seed], expected(name, seed)) for seed in seeds)


def writer(code):
    prelude = "from toy_tasks import *; from phasescope.simulation.store import Store; store = Store()\n"
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    return subprocess.Popen([sys.executable, "-c", prelude + code], env=environment)


def test_results_outlive_the_store_object(store, cache):
    fill(store, [2, 0, 5])
    store.save({"kind": "other"}, 0, {})
    again = Store(archives=())
    assert again.folder == cache
    assert holds(again, [0, 2, 5])
    assert again.seeds(KEY) == {0, 2, 5}
    assert again.index("toy") == [(KEY, 3)]
    assert len(again.index()) == 2
    assert again.load(Toy(1).key()) == {}


NUMERIC = st.sampled_from(["?", "i1", "u2", "i4", "i8", "f2", "f4", "f8", "c16"])
ARRAYS = arrays.arrays(NUMERIC, arrays.array_shapes(min_dims=0, min_side=0, max_side=3))


@given(st.dictionaries(st.integers(0, 6), st.dictionaries(st.text(max_size=3), ARRAYS, max_size=3)))
def test_any_records_come_back_bit_for_bit(records):
    found = {}
    for block, data in blocks.pack(KEY, records):
        found |= blocks.unpack(block, data).records
    assert set(found) == set(records)
    assert all(same(found[seed], records[seed]) for seed in records)


def test_equal_keys_are_one_key_and_near_keys_are_not(store):
    store.save({"kind": "a", "d": np.int64(100), "x": -0.0, "y": 0.1}, 0, {})
    assert store.seeds({"y": 0.1, "x": 0, "d": 100.0, "kind": "a"}) == {0}
    assert store.seeds({"y": np.nextafter(0.1, 1), "x": 0, "d": 100, "kind": "a"}) == set()


@pytest.mark.parametrize(
    ("key", "seed", "record", "message"),
    [
        ({"d": 1}, 0, {}, "kind"),
        ({"kind": "a", "d": np.nan}, 0, {}, "finite"),
        (KEY, -1, {}, "seed must"),
        (KEY, 0, {"a": np.array([{}])}, "numeric"),
    ],
)
def test_what_cannot_be_stored_is_refused(store, key, seed, record, message):
    with pytest.raises(ValueError, match=message):
        store.save(key, seed, record)


def test_format_1_still_opens(tmp_path):
    shutil.unpack_archive(FORMAT_1, tmp_path / "old" / "results-1")
    imported = Store(archives=())
    assert imported.import_archive(FORMAT_1) == 3
    key = {"kind": "example", "recipe": 1, "d": 3, "gamma": 0.75, "unit_power": False}
    for store in (
        imported,
        Store(tmp_path / "old", archives=()),
        Store(tmp_path / "new", archives=[FORMAT_1]),
    ):
        assert store.index() == [(key, 3)]
        found = store.load(key)
        assert same(found[0], {"risk": np.array(0.1), "values": np.array([1.5, 0, -2], "f4")})
        assert same(found[1], {"risk": np.array(0.2), "values": np.array([3.5, 1, -4], "f4")})
        assert same(found[7], {"steps": np.array([[1, 2], [3, 4]], "i8"), "converged": np.array(True)})


def test_a_newer_folder_is_reported_and_left_alone(store, cache):
    (cache / "results-2").mkdir(parents=True)
    store.clear()
    (message,) = store.damaged()
    assert "format 2" in message
    assert "upgrade" in message


def test_the_folder_lies_over_the_archives(tmp_path, cache):
    archive.write(tmp_path / "a.zip", [(KEY, {seed: expected(0, seed) for seed in range(3)})])
    store = Store(archives=[tmp_path / "a.zip"])
    assert holds(store, range(3))
    assert not cache.exists()
    fill(store, [2, 3])
    assert store.index() == [(KEY, 4)]
    assert store.index(shipped=False) == [(KEY, 2)]
    store.clear()
    assert holds(store, range(3))


def test_the_shipped_archives_are_sound():
    assert Store().damaged() == []


def test_the_stamp_follows_every_change(store):
    other = Store(archives=())
    stamps = [store.stamp()]
    for change in (lambda: fill(other, [0]), lambda: fill(other, [1]), other.clear):
        change()
        stamps.append(store.stamp())
        store.index()
        assert store.stamp() == stamps[-1]
    assert len(set(stamps)) == 4


def test_clear_removes_only_results(store, cache):
    fill(store, [0, 1])
    others = [cache / "thesis.tex", cache / "0-0.block", next(cache.glob("*/*/")) / "notes.txt"]
    for path in others:
        path.write_text("mine")
    store.clear()
    assert store.index() == []
    assert all(path.read_text() == "mine" for path in others)


def test_processes_write_at_once_and_one_is_killed(store):
    endless = writer("for seed in range(10**6): store.save(Toy(1).key(), seed, expected(1, seed))")
    try:
        code = "for seed in range({}, 60, {}): store.save(Toy().key(), seed, expected(0, seed))"
        writers = [writer(code.format(*steps)) for steps in [(0, 2), (1, 2), (0, 1)]]
        assert [process.wait(60) for process in writers] == [0, 0, 0]
        wait_for(lambda: len(store.seeds(Toy(1).key())) > 5)
    finally:
        endless.kill()
        endless.wait()
    assert holds(store, range(60))
    assert holds(store, range(len(store.seeds(Toy(1).key()))), name=1)
    assert store.damaged() == []


def test_a_kill_in_the_middle_of_a_write(store, cache):
    fill(store, [0])
    assert writer("os.fsync = lambda _: os.kill(os.getpid(), 9); store.save(Toy().key(), 0, {})").wait() == -9
    assert holds(store, [0])
    assert store.damaged() == []
    store.clear()
    assert not list(cache.rglob("*.partial"))


def test_a_write_cut_short_by_the_system(store, cache):
    fill(store, [0])
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, limits[1]))
    try:
        with pytest.raises(StoreError, match="file too large"):
            store.save(KEY, 0, {"values": np.zeros(10**6)})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert holds(store, [0])
    assert not list(cache.rglob("*.partial"))


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS, errno.EDQUOT])
def test_a_disk_that_takes_nothing(store, cache, monkeypatch, code):
    def refuse(descriptor):
        raise OSError(code, os.strerror(code), "/some/path")

    fill(store, [0])
    monkeypatch.setattr(os, "fsync", refuse)
    with pytest.raises(StoreError, match="PHASESCOPE_CACHE") as caught:
        fill(store, [1])
    assert caught.value.reason == os.strerror(code).lower()
    assert holds(store, [0])


def test_reading_needs_no_usable_folder(tmp_path):
    (tmp_path / "file").touch()
    store = Store(tmp_path / "file" / "cache", archives=[FORMAT_1])
    assert (len(store.index()), store.stamp(), store.size(), store.damaged()) == (1, b"", 0, [])
    with pytest.raises(StoreError, match="not a directory"):
        fill(store, [0])


def test_the_size_limit():
    store = Store(max_bytes=20_000, archives=())
    with pytest.raises(StoreError, match=r"limit of 0\.02 MB"):
        fill(store, range(10))
    assert holds(store, range(3))
    assert store.size() <= 20_000
    Store().clear()
    fill(store, [5])
    assert holds(store, [5])


@pytest.mark.parametrize(
    "harm", [lambda data: b"", lambda data: data[:-9], lambda data: data[:-9] + b"?" * 9]
)
def test_a_damaged_entry_is_skipped_until_it_is_run_again(store, cache, harm):
    fill(store, [0, 3])
    store.save_many(KEY, {seed: expected(0, seed) for seed in (1, 2)})
    (path,) = cache.rglob("1-2.block")
    path.write_bytes(harm(path.read_bytes()))
    with pytest.warns(StoreWarning, match=r"1-2\.block: it is damaged"):
        assert holds(store, [0, 3])
    assert store.index() == [(KEY, 2)]
    assert len(Store(archives=()).damaged()) == 1
    fill(Store(), [1, 2])
    assert store.damaged() == []
    assert holds(store, range(4))


def test_an_entry_under_another_name_is_damaged(store, cache):
    fill(store, [0])
    (path,) = cache.rglob("*.block")
    shutil.copy(path, path.with_name("1-1.block"))
    shutil.copytree(path.parent, path.parent.with_name(blocks.key_digest(Toy(1).key())))
    assert len(store.damaged()) == 3
    assert store.index() == [(KEY, 1)]
