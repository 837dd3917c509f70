"""Removing single results with `phasescope cache`, and what `export` may replace."""

import json

import numpy as np
from click.testing import CliRunner

import phasescope as ps
from phasescope.simulation.shallow import Training
from phasescope.simulation.store import Store
from phasescope_app.cli import main
from toy_tasks import Toy, expected


def cache(*words):
    return CliRunner().invoke(main, ["cache", *map(str, words)])


def test_remove_by_the_id_that_list_shows():
    for name in range(2):
        Store().save(Toy(name).key(), 0, expected(name, 0))
    first, second = (row["id"] for row in json.loads(cache("list", "--json").stdout))
    assert cache("remove", second, "0123456789").exit_code == 1
    assert [cache("remove", *words).exit_code for words in ([], [first[:2]], [first])] == [2, 2, 0]
    assert Store().index(shipped=False) == [(Toy(1).key(), 1)]


def test_a_record_without_a_gap_is_reported_and_removed():
    key = Training(ps.Problem("quadratic", 10), 3, 0.1).key()
    record = {"risk": np.array(0.5), "eigenvalues": np.zeros(10, "f4")}
    Store().save_many(key, {0: record | {"gap": np.array(0.0)}, 1: record})
    checked = cache("check")
    assert (checked.exit_code, "has no 'gap'" in checked.output) == (1, True)
    assert [cache("remove", "--damaged").exit_code, cache("check").exit_code] == [0, 0]
    assert Store().seeds(key) == {0}


def test_export_leaves_a_text_file_alone(tmp_path):
    Store().save(Toy().key(), 0, expected(0, 0))
    notes = tmp_path / "notes.txt"
    notes.write_text("my thesis")
    refused = cache("export", notes)
    assert (refused.exit_code, notes.read_text()) == (1, "my thesis")
    assert "choose another name" in refused.output
