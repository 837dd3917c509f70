"""Removing single results with `phasescope cache`, and what `export` may replace."""

import numpy as np

import phasescope as ps
from command_line import attempt, refusal, run, strict_json
from phasescope.simulation.shallow import Training
from phasescope.simulation.store import Store
from toy_tasks import Toy, expected


def test_remove_by_the_id_that_list_shows():
    for name in range(2):
        Store().save(Toy(name).key(), 0, expected(name, 0))
    first, second = (row["id"] for row in strict_json("cache list"))
    assert "holds no result" in refusal(f"cache remove {second} 0123456789")
    assert "at least 10 characters" in refusal(f"cache remove {first[:2]}")
    assert "--damaged" in refusal("cache remove")
    run(f"cache remove {first}")
    assert Store().index(shipped=False) == [(Toy(1).key(), 1)]


def test_a_record_without_a_gap_is_reported_and_removed():
    key = Training(ps.Problem("quadratic", 10), 3, 0.1).key()
    record = {"risk": np.array(0.5), "eigenvalues": np.zeros(10, "f4")}
    Store().save_many(key, {0: record | {"gap": np.array(0.0)}, 1: record})
    checked = attempt("cache check")
    assert (checked.status, "has no 'gap'" in checked.out) == (1, True)
    run("cache remove --damaged")
    run("cache check")
    assert Store().seeds(key) == {0}


def test_a_dry_run_says_that_it_uses_no_workers():
    assert "--workers has no effect" in run("cache regenerate deep --dry-run --workers 2").err


def test_export_leaves_a_text_file_alone(tmp_path):
    Store().save(Toy().key(), 0, expected(0, 0))
    notes = tmp_path / "notes.txt"
    notes.write_text("my thesis")
    assert "choose another name" in refusal(f"cache export {notes}")
    assert notes.read_text() == "my thesis"
