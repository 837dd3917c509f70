import json
import zipfile
import zlib

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from phasescope.simulation.storage import archive, blocks
from phasescope.simulation.store import ArchiveError, Store, StoreError
from toy_tasks import Toy, expected, same

KEY = Toy().key()
RECORDS = {seed: expected(0, seed) for seed in range(3)}
((BLOCK, DATA),) = blocks.pack(KEY, RECORDS)
INDEX = json.dumps({"format": 1, "keys": {BLOCK.digest: KEY}})
SOUND = {"index.json": INDEX, BLOCK.name: DATA}

reusing_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=200)
JSON = st.recursive(
    st.none() | st.integers() | st.floats() | st.sampled_from(["", "<f8", "O", "|V9", -1, 0, 10**30]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["kind", "keys"]), inner),
    max_leaves=5,
)


def zipped(path, members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as file:
        for name, data in members.items():
            file.writestr(name, data)
    return path


def sealed(data):
    return data + zlib.crc32(data).to_bytes(4, "little")


def test_export_then_import_adds_only_what_is_missing(tmp_path):
    source, target = Store(tmp_path / "a", archives=()), Store(tmp_path / "b", archives=())
    source.save_many(KEY, RECORDS)
    source.save(Toy(1).key(), 9, expected(1, 9))
    target.save(KEY, 1, {})
    assert source.export(tmp_path / "all.zip") == 4
    assert target.import_archive(tmp_path / "all.zip") == 3
    assert target.import_archive(tmp_path / "all.zip") == 0
    assert target.index() == source.index()
    assert target.load(KEY)[1] == {}
    assert same(target.load(KEY)[2], RECORDS[2])


def test_files_that_cannot_be_reached(tmp_path):
    with pytest.raises(StoreError, match=r"cannot write.*no such file"):
        Store().export(tmp_path / "missing" / "a.zip")
    with pytest.raises(StoreError, match="not an ordinary file"):
        Store().export(tmp_path)
    with pytest.raises(ArchiveError, match=r"cannot import.*no such file"):
        Store().import_archive(tmp_path / "a.zip")


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"a.txt": ""}, "not an archive of phasescope"),
        ({"index.json": '{"format": 2}', "new": ""}, "format 2.*upgrade"),
        ({"index.json": "[" * 10**5}, "damaged"),
        ({"index.json": INDEX}, "missing"),
        (SOUND | {"../../escaped": "x"}, "not a listed result"),
        ({"index.json": '{"format": 1, "keys": {"..": {}}}', "../0-2.block": DATA}, "damaged"),
        (SOUND | {f"{BLOCK.digest}/0-999999999.block": ""}, "not a listed result"),
        (SOUND | {f"{BLOCK.digest}/3-5.block": DATA}, "damaged"),
        (SOUND | {BLOCK.name: DATA[:-1]}, "checksum"),
        (SOUND | {BLOCK.name: sealed(DATA[:-4].replace(b"results 1", b"results 2"))}, "format 2"),
        (SOUND | {BLOCK.name: sealed(DATA[:-4].replace(b"<f8", b"|O8"))}, "damaged"),
    ],
)
def test_a_faulty_archive_adds_nothing(tmp_path, cache, members, message):
    with pytest.raises(ArchiveError, match=message):
        Store().import_archive(zipped(tmp_path / "a.zip", members))
    assert not cache.exists()


@pytest.mark.parametrize(
    ("module", "limit"), [(archive, "MAX_BYTES"), (archive, "MAX_SEEDS"), (blocks, "MAX_BLOCK_BYTES")]
)
def test_size_limits(tmp_path, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 2)
    with pytest.raises(ArchiveError, match="more than"):
        Store().import_archive(zipped(tmp_path / "a.zip", SOUND))


def test_other_compression_is_refused(tmp_path):
    with pytest.raises(ArchiveError, match="deflate"):
        Store().import_archive(zipped(tmp_path / "a.zip", SOUND, zipfile.ZIP_BZIP2))


@reusing_folder
@given(st.integers(0, 10**6), st.binary(max_size=4), st.integers(0, 4))
def test_a_corrupted_archive_is_refused_or_right(tmp_path, position, inserted, removed):
    path, store = tmp_path / "a.zip", Store(archives=())
    store.clear()
    path.unlink(missing_ok=True)
    archive.write(path, [(KEY, RECORDS)])
    data = path.read_bytes()
    position %= len(data)
    path.write_bytes(data[:position] + inserted + data[position + removed :])
    try:
        store.import_archive(path)
    except ArchiveError:
        assert store.index() == []
    else:
        assert all(same(store.load(KEY)[seed], RECORDS[seed]) for seed in RECORDS)


@reusing_folder
@given(st.sampled_from(["key", "first", "groups", "seeds", "arrays", 0, 1, 2, "index", "keys"]), JSON)
def test_a_forged_header_is_refused_or_readable(tmp_path, part, value):
    first_line, text, body = DATA[:-4].split(b"\n", 2)
    header, index = json.loads(text), {"index": json.loads(INDEX)}
    group = header["groups"][0]
    holders = [holder for holder in (header, group, index, index["index"]) if part in holder]
    (holders[0] if holders else group["arrays"][1])[part] = value
    forged = sealed(b"\n".join([first_line, json.dumps(header).encode(), body]))
    path = zipped(tmp_path / "a.zip", {"index.json": json.dumps(index["index"]), BLOCK.name: forged})
    store = Store(archives=())
    store.clear()
    try:
        added = store.import_archive(path)
    except ArchiveError:
        added = 0
    assert len(store.load(KEY)) == added
    assert store.damaged() == []
