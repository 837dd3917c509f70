"""Records with a right checksum and wrong contents, for every kind of experiment."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st

import phasescope as ps
from phasescope.deep.settings import TEACHER_WIDTH_RATIO
from phasescope.settings import Refusal
from phasescope.simulation.deep import CurveTask, EquivalenceTask, QuadraticTask
from phasescope.simulation.shallow import Training
from phasescope.simulation.storage import archive, blocks
from phasescope.simulation.store import ArchiveError, Store, StoreError, StoreWarning

TEACHER = ps.deep.Teacher(
    [ps.deep.Layer("sign"), ps.deep.Layer("tanh", 2)], input_spectrum=([1, 3], [1 / 3, 2 / 3])
)
SIZES = {"d": 21, "test_samples": 100}
TASKS = {
    "power law": Training(ps.Problem("quadratic", 10), 3, 0.1),
    "spectrum": Training(ps.Problem.from_spectrum("diagonal", 1 / np.arange(1, 13)), 8, 0.1),
    "ridge": CurveTask(TEACHER, "ridge", [1, 2], **SIZES),
    "features": CurveTask(TEACHER, "random_features", 1, [0.1, 1], ps.deep.Layer("erf"), [1, 2], **SIZES),
    "classifier": CurveTask(TEACHER, "ridge_classification", [1, 2], 0.1, **SIZES),
    "equivalence": EquivalenceTask(TEACHER, 21, 1000),
    "quadratic": QuadraticTask(samples=[20, 40], d=5, teacher_width=5, student_width=5, epochs=1),
}
each_kind = pytest.mark.parametrize("name", TASKS)


@cache
def real(name):
    return TASKS[name].key(), TASKS[name].run(0)


def spoiled(record):
    for name, array in record.items():
        yield {other: record[other] for other in record if other != name}
        yield record | {name: np.stack([array, array])}
        yield record | {name: array.astype(complex)}
    measured = next(name for name in ("risk", "error", "discrepancy", "ridge") if name in record)
    yield record | {measured: record[measured] * np.nan}


@each_kind
def test_a_bad_record_is_skipped_alone_and_can_be_removed(name):
    (key, record), store = real(name), Store(archives=())
    for bad in spoiled(record):
        store.save_many(key, {0: record, 1: bad, 2: record})
        with pytest.warns(StoreWarning, match="a record"):
            assert list(store.load(key)) == [0, 2]
        assert store.seeds(key) == {0, 2}
        assert len(Store(archives=()).damaged()) == 1
        assert store.remove_damaged() == 1
        assert (store.damaged(), store.remove(key), store.index()) == ([], 2, [])


@each_kind
def test_an_archive_with_a_bad_record_is_refused(name, tmp_path):
    (key, record), path = real(name), tmp_path / "runs.zip"
    archive.write(path, [(key, {0: record, 1: next(spoiled(record))})])
    with pytest.raises(ArchiveError, match="a record has no"):
        Store(archives=()).import_archive(path)
    archive.write(path, [(key, {0: record})])
    assert Store(archives=()).import_archive(path) == 1


@each_kind
def test_a_key_that_no_task_has_is_not_listed(name):
    (key, record), store = real(name), Store(archives=())
    for setting in key.keys() - {"kind", "network", "spectrum"}:
        store.save({other: key[other] for other in key if other != setting}, 0, record)
        store.save(key | {setting: [-1]}, 0, record)
    assert store.keys() == []
    assert len(store.damaged()) == len(store.entries())


LAYERS = st.builds(
    ps.deep.Layer,
    st.sampled_from(["tanh", "erf", "sign", "relu", "identity"]),
    st.floats(0.2, 3),
    st.floats(0.5, 2),
)


@settings(max_examples=25)
@given(
    layers=st.lists(LAYERS, max_size=2),
    share=st.floats(0.2, 0.8),
    method=st.sampled_from([method for methods in ps.deep.METHODS.values() for method in methods]),
    alpha=st.sampled_from([0, 1.5, [0, 1 / 3], [[1], [2]]]),
    weight_decay=st.sampled_from(["optimal", 1e-3, [0.1, 2]]),
    features=LAYERS,
    ratio=st.sampled_from([TEACHER_WIDTH_RATIO.low, 1 / 3 + 1, TEACHER_WIDTH_RATIO.high]),
    d=st.integers(20, 27),
)
def test_no_real_record_is_taken_for_damage(layers, share, method, alpha, weight_decay, features, ratio, d):
    teacher = ps.deep.Teacher(layers, noise=0.1, input_spectrum=([1, 3], [share, 1 - share]))
    sizes = {"d": d, "teacher_width_ratio": ratio, "test_samples": 100}
    try:
        tasks = [CurveTask(teacher, method, alpha, weight_decay, features, 0.7, **sizes)]
        tasks.append(EquivalenceTask(teacher, d, 1000))
        records = [task.run(0) for task in tasks]
    except Refusal:
        reject()
    for task, record in zip(tasks, records, strict=True):
        [part] = blocks.pack(task.key(), {0: record})
        assert blocks.unpack(*part).fault == ""


def test_a_seed_that_did_not_converge_is_no_damage():
    key, record = real("power law")
    Store().save(key, 0, record | {"gap": np.array(np.inf)})
    assert list(Store().load(key)) == [0]


def test_a_narrow_networks_gradient_is_checked_too():
    key, record = real("power law")
    key = key | {"width": 3}
    Store().save_many(key, {0: record | {"gradient": 1e-9}, 1: record | {"gradient": np.zeros(2)}})
    with pytest.warns(StoreWarning, match="gradient"):
        assert list(Store().load(key)) == [0]


def test_an_export_replaces_only_an_earlier_export(tmp_path):
    (key, record), store = real("ridge"), Store(archives=())
    store.save(key, 0, record)
    notes, other = tmp_path / "notes.txt", tmp_path / "arrays.npz"
    notes.write_text("my thesis")
    np.savez(other, x=1)
    for path in notes, other:
        before = path.read_bytes()
        with pytest.raises(StoreError, match="not an archive of results"):
            store.export(path)
        assert path.read_bytes() == before
    assert [store.export(tmp_path / "runs.zip") for _ in range(2)] == [1, 1]
