"""The command as a whole: help, errors, and what a process imports."""

import json
import os
import re
import subprocess
import sys
from importlib.metadata import version

import click
import numpy as np
import pytest
from safetensors.numpy import save_file

import phasescope as ps
from command_line import attempt, refusal, run
from phasescope.evolution.settings import UNIT_POWER, D
from phasescope_app.cli import COMMANDS, figure
from phasescope_app.cli.options import options
from phasescope_app.export import tables


def test_version_and_the_list_of_commands():
    assert run("--version").out == f"phasescope {version('phasescope')}\n"
    assert all(name in run("--help").out for name in COMMANDS)
    assert "Usage" in attempt("").err


@pytest.mark.parametrize("command", [name for name in COMMANDS if name != "serve"])
def test_the_examples_in_the_help_run(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savetxt("target.csv", 1 / np.arange(1, 31))
    np.savetxt("curve.csv", [[30, 0.5], [100, 0.12], [300, 0.04], [1000, 0.013], [3000, 0.004]])
    np.save("weights.npy", np.eye(2, 10))
    save_file({"hidden.weight": np.eye(2, 10)}, "model.safetensors")
    run("simulate --network diagonal --d 10 --n-eff 5 --seeds 1")  # something to export
    examples = re.findall(rf"^ +phasescope ({command} .*)$", run(f"{command} --help").out, re.MULTILINE)
    assert len(examples) >= 3
    monkeypatch.setitem(figure._STEPS, 1, 3)
    for example in examples:
        run(example + " --dry-run" * (command == "simulate") + " --frames 2" * ("lesson.html" in example))


def test_help_gives_each_paper_its_own_limits():
    shallow, deep = " ".join(run("solve -h").out.split()).split("Deep teacher (")
    assert "[from 0 to 10000; default 0.5]" in shallow
    assert "[from 0 to 1e8; default 0]" in deep


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("slove", "no command 'slove'"),
        ("solve --gama 1", "--gamma"),
        ("solve --gamma", "requires an argument"),
        ("solve --gamma 0.5", "gamma must be a number above 0.5 and at most 5; got '0.5'"),
        ("solve --n-eff nan", "n_eff must be"),
        ("solve --n-eff ''", "n_eff must be"),
        ("solve --d 10.5", "whole number"),
        ("solve --gamma 1 --gamma 2", "more than once"),
        ("solve --unit-power --no-unit-power", "--unit-power is given more than once"),
        ("solve -o a.csv --output=b.csv", "--output is given more than once"),
        ("simulate --seeds 1 --seeds 2", "--seeds is given more than once"),
        ("figure diagram --sweep gamma --sweep gamma=1,2", "--sweep names gamma twice"),
        ("figure diagram --sweep gamma --sweep noise --sweep d", "once or twice"),
        ("figure diagram --sweep gamma=1,2 --gamma 3", "--sweep must list its value"),
        ("figure --list --gamma 2", "no other option"),
        ("cache list -o a.csv -o b.csv", "more than once"),
        ("serve --port 1 --port 2", "more than once"),
        ("solve --json -o a.csv", "--json does not fit"),
        ("solve --spectrum-column 1", "--spectrum-column does not apply"),
        ("solve --noise 0,5", "decimal mark"),
        ("solve --gamma 1,1", "decimal mark"),
        ("solve --json --csv", "choose one"),
        ("solve --spectrum missing.csv", "missing.csv"),
        ("solve -o nowhere/out.csv", "no folder"),
        ("solve -o out.xlsx", "must end in"),
        ("simulate --seeds 1,5", "no commas"),
    ],
)
def test_bad_input_gets_one_line(line, cause):
    assert cause in refusal(line)


@pytest.mark.parametrize(
    ("fault", "status", "message"),
    [
        (KeyboardInterrupt(), 130, "interrupted"),
        (MemoryError(), 1, "out of memory"),
        (ArithmeticError("no\nconvergence"), 1, "error: no convergence"),
        (KeyError("x"), 1, "PHASESCOPE_DEBUG"),
    ],
)
def test_no_failure_ends_in_a_traceback(fault, status, message, monkeypatch):
    def fail(*arguments, **keywords):
        raise fault

    monkeypatch.delenv("PHASESCOPE_DEBUG", raising=False)
    monkeypatch.setattr(ps, "solve", fail)
    outcome = attempt("solve")
    assert outcome.status == status
    assert message in outcome.err
    assert len(outcome.err.strip().splitlines()) == 1


@pytest.mark.parametrize(
    ("line", "warning"),
    [
        ("solve --method ridge --width-ratio 2", "--width-ratio has no effect on ridge"),
        ("solve --method bayes_regression --add optimal", "--add has no effect"),
        ("solve --preset quadratic_erf", "--preset has no effect"),
        ("simulate --dry-run --workers 2", "--workers has no effect on a dry run"),
        ("simulate --dry-run --csv", "--csv has no effect on a dry run"),
        ("simulate --dry-run --experiment penalties --method ridge,bayes_regression", "is left out"),
    ],
)
def test_an_option_without_effect_is_said(line, warning):
    assert warning in run(line).err


@pytest.mark.parametrize("command", ["solve", "sweep", "simulate", "samples-needed", "figure risk_samples"])
def test_an_input_is_never_replaced(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savetxt("target.csv", 1 / np.arange(1, 31))
    before = (tmp_path / "target.csv").read_bytes()
    assert "it is the input" in refusal(f"{command} --spectrum target.csv -o {tmp_path}/target.csv")
    assert (tmp_path / "target.csv").read_bytes() == before


def test_an_interrupted_table_leaves_the_old_file(tmp_path, monkeypatch):
    def interrupted(table):
        yield "n_eff,risk\n"
        raise KeyboardInterrupt

    monkeypatch.setattr(tables, "csv_blocks", interrupted)
    (tmp_path / "out").mkdir()
    (path := tmp_path / "out" / "keep.csv").write_text("old")
    assert attempt(f"sweep -o {path}").status == 130
    assert (list(path.parent.iterdir()), path.read_text()) == ([path], "old")


def test_piped_output_needs_no_unicode(tmp_path):
    def piped(*words):
        environment = {**os.environ, "PYTHONIOENCODING": "cp1252"}
        return subprocess.check_output([sys.executable, "-m", "phasescope_app", *words], env=environment)

    assert "sqrt d · i^(-gamma)" in " ".join(piped("solve", "--help").decode("cp1252").split())
    np.save(path := tmp_path / "λ.npy", 1 / np.arange(1, 31))
    assert json.loads(piped("solve", "--spectrum", path, "--json"))["spectrum"] == str(path)


def test_options_read_the_environment(monkeypatch):
    command = click.command()(options(D, UNIT_POWER, prefix="TRIAL")(lambda **values: values))
    assert command([], standalone_mode=False) == {"d": 100, "unit_power": False}
    monkeypatch.setenv("TRIAL_D", "1e3")
    assert command(["--unit-power"], standalone_mode=False) == {"d": 1000, "unit_power": True}
    assert command(["--d", "20"], standalone_mode=False)["d"] == 20
    monkeypatch.setenv("TRIAL_D", "3")
    with pytest.raises(ValueError, match="TRIAL_D: d must be"):
        command([], standalone_mode=False)


def test_solve_imports_no_plotting_library():
    script = (
        "import sys; from phasescope_app.cli import main; assert main(['solve']) == 0; "
        "assert not {'bokeh', 'holoviews', 'matplotlib', 'pandas', 'panel'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


def test_a_reader_that_leaves_early_causes_no_message():
    command = [sys.executable, "-m", "phasescope_app", "sweep", "--n-eff", "1:1e6:5000", "--csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline().startswith(b"network,")
        process.stdout.close()
        assert not re.search(b"error|pipe", process.stderr.read(), re.IGNORECASE)
