"""`simulate` and `cache`."""

import io
import sys
from pathlib import Path

import numpy as np
import pytest

import phasescope as ps
from command_line import attempt, frame, refusal, run, strict_json
from phasescope.deep import PRESETS
from phasescope.simulation import shipped_deep
from phasescope.simulation.shallow import Training
from phasescope.simulation.store import Store
from phasescope_app.cli import simulate
from phasescope_app.page import Experiment, Scene
from phasescope_app.pages import PAGES
from phasescope_app.stored import Stored
from toy_tasks import Toy

SMALL = "simulate --network diagonal --d 21 --n-eff 7.4,40 --weight-decay 0.3"


def own_seeds():
    return sum(seeds for _, seeds in Store().index(shipped=False))


def test_a_grid_gives_the_librarys_runs_beside_the_theory():
    rows = frame(f"{SMALL} --seeds 3")
    problem = ps.Problem("diagonal", 21)
    assert rows.n.tolist() == [7, 40]
    for row in rows.itertuples():
        expected = ps.simulate(problem, row.n_eff, 0.3, 3, store=Store(Store().folder / "other"))
        assert (row.risk, row.standard_error, row.seeds) == (expected.risk, expected.error, 3)
        assert row.theory == ps.solve(problem, row.n, 0.3).risk


def test_only_missing_seeds_run():
    assert "0 stored, 4 to do" in run(f"{SMALL} --seeds 2 --dry-run").out
    assert own_seeds() == 0
    run(f"{SMALL} --seeds 2")
    assert "4 stored, 2 to do" in run(f"{SMALL} --seeds 3").err
    assert "none to do" in run(f"{SMALL} --seeds 3").err


def test_an_interrupted_campaign_resumes(monkeypatch):
    train = Training.run

    def interrupted(task, seed):
        if task.n_eff == 40:
            raise KeyboardInterrupt
        return train(task, seed)

    with monkeypatch.context() as patch:
        patch.setattr(Training, "run", interrupted)
        outcome = attempt(f"{SMALL} --seeds 2")
    assert outcome.status == 130
    assert "again to resume" in outcome.err
    assert "2 stored, 2 to do" in run(f"{SMALL} --seeds 2").err


def test_unconverged_seeds_are_said_and_left_out():
    task = Training(ps.Problem("diagonal", 21), 40, 0.3)
    for seed, (risk, gap) in enumerate([(1.0, 0.0), (50.0, 0.1)]):
        Store().save(
            task.key(), seed, {"risk": np.array(risk), "gap": np.array(gap), "eigenvalues": np.ones(21)}
        )
    line = "simulate --network diagonal --d 21 --n-eff 40 --weight-decay 0.3 --seeds 2"
    [row] = strict_json(line)
    assert (row["risk"], row["standard_error"], row["seeds"], row["unconverged"]) == (1.0, None, 1, 1)
    assert "warning: 1 of 2 runs missed the duality gap" in run(line).err


def test_a_minimum_that_is_not_unique_is_marked():
    line = "simulate --d 20 --n-eff 0.5,30 --weight-decay 0.001 --seeds 2"
    assert frame(line).not_unique.tolist() == [2, 0]
    assert "2 of 4 runs have a minimum that is not unique" in run(line).err


def test_narrow_networks_are_trained_beside_their_theory():
    rows = frame("simulate --d 12 --n-eff 60 --width 2,optimal,full --seeds 2")
    problem = ps.Problem("quadratic", 12)
    assert rows.width.tolist() == [2, ps.solve(problem, 60, 0.1, "optimal").width, 12]
    assert rows.risk[0] == pytest.approx(ps.simulate(problem, 60, 0.1, 2, width=2).risk)
    assert rows.theory[0] == pytest.approx(ps.solve(problem, 60, 0.1, 2).risk)
    assert rows.uncertified[2] == 0


def test_each_network_has_its_own_number_of_seeds():
    assert frame("simulate --network both --d 10 --n-eff 5 --workers 1").seeds.tolist() == [8, 100]


def test_a_spectrum_keeps_its_key_in_the_store(monkeypatch):
    path = Path(__file__).parents[1] / "files" / "spectrum-svd-low-rank.txt"
    [key] = planned_keys(f"simulate --spectrum '{path}'", monkeypatch)
    assert key["spectrum"] == "da9d5dad791d6084"  # as version 0.1.0 stored it, before round-off became zero


def test_both_networks_and_measurements_at_the_best_penalty(tmp_path):
    np.save(tmp_path / "target.npy", values := np.linspace(2, 0.1, 10))
    options = "--network both --measurements network,gaussian --n-eff 4 --weight-decay optimal --seeds 1"
    rows = frame(f"simulate --spectrum {tmp_path}/target.npy {options}")
    assert (rows.network + " " + rows.measurements).tolist() == [
        "quadratic network",
        "quadratic gaussian",
        "diagonal network",
    ]
    assert rows.weight_decay[0] == ps.optimal(ps.Problem.from_spectrum("quadratic", values), 4).weight_decay


def test_the_deep_experiments():
    teacher = ps.deep.Teacher([ps.deep.Layer("tanh", gain=2.0)] * 2)
    rows = frame("simulate --method ridge,logistic --alpha 1,2 --weight-decay 0.5 --d 20 --seeds 2")
    for method, part in rows.groupby("method"):
        assert part.error.tolist() == list(
            ps.deep.simulate(teacher, method, [1, 2], 0.5, d=20, seeds=2).error
        )
        assert part.theory.tolist() == list(ps.deep.error(teacher, method, [1, 2], 0.5).error)
    rows = frame("simulate --experiment equivalence --d 20 --inputs 1000 --seeds 2")
    assert rows.discrepancy.tolist() == list(
        ps.deep.equivalence(teacher, d=20, inputs=1000, seeds=2).discrepancy
    )
    rows = frame("simulate --preset quadratic_erf --d 4 --samples 20,40 --epochs 5 --seeds 2")
    assert rows.kernel.tolist() == list(
        ps.deep.quadratic_samples("erf", [20, 40], d=4, epochs=5, seeds=2).kernel
    )
    assert own_seeds() == 8  # the library found the command's runs


def planned_keys(command, monkeypatch):
    keys = []
    plan = simulate.plan

    def record(*arguments):
        planned = plan(*arguments)
        keys.extend(each.task.key() for each in planned)
        return planned

    with monkeypatch.context() as patch:
        patch.setattr(simulate, "plan", record)
        patch.setattr("phasescope_app.cli.train.Store", lambda: Store(archives=()))
        patch.setattr("phasescope_app.cli.train.estimate", lambda tasks, _: keys.append(tasks[0].key()))
        for line in command.splitlines():
            run(line.removeprefix("phasescope ") + " --dry-run")
    return keys


PAGE_CHANGES = {
    "shallow": [
        {},
        {"network": "both", "unit_power": True, "measurements": "gaussian", "d": 30, "n_eff": 1 / 3},
    ],
    "deep": [
        {},
        {"task": "classification", "alpha": 1.3, "weight_decay": 0.2, "d": 60, "quadratic_activation": "erf"},
        {"layers": (("erf", 1.0, 1.5), ("sign", 1.0, 1.0)), "depth": 5, "weight_decay": -0.01, "d": 80},
        {"input_spectrum": ((0.5, 2.0), (0.5, 0.5)), "feature_activation": "relu", "width_ratio": 0.7},
    ],
}


@pytest.mark.parametrize("page", PAGES.values(), ids=PAGES)
def test_the_commands_that_the_pages_print_run_the_pages_own_tasks(page, monkeypatch):
    for changes in PAGE_CHANGES[page.name]:
        scene = Scene(page.defaults | changes, Stored(Store()))
        for experiment in page.controls(Experiment):
            plan = experiment.plan(scene)
            keys = planned_keys(plan.command, monkeypatch)
            assert sorted(map(repr, keys)) == sorted(repr(task.key()) for task in plan.tasks), plan.command


def test_the_presets_name_the_shipped_tasks(monkeypatch):
    shipped = [task.key() for task, _ in shipped_deep.plan()]
    for preset in PRESETS:
        keys = planned_keys(f"simulate --preset {preset}", monkeypatch)
        keys += planned_keys(f"simulate --preset {preset} --experiment penalties", monkeypatch)
        assert all(key in shipped for key in keys)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--d 1e6 --n-eff 1e9", "too large to train"),
        ("--n-eff 1:10:1000 --weight-decay 1:10:1000", "at most 100,000 points"),
        ("--n-eff 1:10:100 --seeds 1e6", "at most 10,000,000 runs"),
        ("--network diagonal --measurements gaussian", "measurements must be"),
        ("--alpha 1 --measurements gaussian", "--measurements does not apply"),
        ("--experiment quadratic --alpha 1", "--alpha does not apply to --experiment quadratic"),
        ("--experiment penalties --method bayes_regression", "penalty"),
        ("--method ridge --alpha 1e6", "one trial must fit"),
        ("--workers 2 --scheduler ADDRESS", "--workers does not apply"),
    ],
)
def test_refusals_come_before_any_work(options, cause):
    assert cause in refusal(f"simulate {options}")
    assert own_seeds() == 0


@pytest.mark.parametrize("command", [SMALL, "simulate --preset shallow_fig7 --d 200"])
def test_a_dask_cluster_gives_the_same_rows(command):
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None, "processes": False}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, **local) as cluster:
        remote = frame(f"{command} --seeds 2 --scheduler {cluster.scheduler_address}")
    Store().clear()
    assert frame(f"{command} --seeds 2").equals(remote)


def test_results_survive_export_clear_and_import(tmp_path):
    assert strict_json("cache list") == []
    assert "nothing to export" in refusal(f"cache export {tmp_path}/runs.zip")
    before = frame(f"{SMALL} --seeds 2")
    assert frame("cache list")[["n_eff", "seeds"]].values.tolist() == [[7.4, 2], [40, 2]]
    assert "diagonal" in run("cache").out
    assert "4 seeds" in run(f"cache export {tmp_path}/runs.zip").out
    run("cache clear --yes")
    assert own_seeds() == 0
    assert "Added 4 seeds" in run(f"cache import {tmp_path}/runs.zip").out
    assert "none to do" in run(f"{SMALL} --seeds 2").err
    assert frame(f"{SMALL} --seeds 2").equals(before)
    (tmp_path / "notes.zip").write_text("not an archive")
    assert "not a zip file" in refusal(f"cache import {tmp_path}/notes.zip")


@pytest.mark.parametrize(("terminal", "answer", "left"), [(False, "y", 2), (True, "", 2), (True, "y", 0)])
def test_clearing_asks_first(terminal, answer, left, monkeypatch):
    run(f"{SMALL} --seeds 1")
    monkeypatch.setattr(sys, "stdin", io.StringIO(answer + "\n"))
    sys.stdin.isatty = lambda: terminal
    assert attempt("cache clear").status == (0 if terminal else 2)
    assert own_seeds() == left


def test_check_finds_damage(cache):
    run(f"{SMALL} --seeds 1")
    assert run("cache check").out == "No damage found.\n"
    file = max((path for path in cache.rglob("*") if path.is_file()), key=lambda path: path.stat().st_size)
    file.write_bytes(file.read_bytes()[:-9])
    outcome = attempt("cache check")
    assert outcome.status == 1
    assert file.name in outcome.out


def test_regenerate_writes_a_plans_archive(tmp_path, monkeypatch):
    assert all(f"{name}.zip" in run("cache regenerate --dry-run").out for name in ("shallow", "deep"))
    monkeypatch.setattr(shipped_deep, "plan", lambda: [(Toy(1), 3), (Toy(2), 1)])
    run(f"cache regenerate deep --folder {tmp_path}/new")
    assert [seeds for _, seeds in Store(archives=[tmp_path / "new" / "deep.zip"]).index()] in ([3, 1], [1, 3])
