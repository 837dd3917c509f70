"""The command as a whole: help, errors, and what a process imports."""

import re
import subprocess
import sys
from importlib.metadata import version

import click
import numpy as np
import pytest

import phasescope as ps
from command_line import attempt, refusal, run
from phasescope.evolution.settings import UNIT_POWER, D
from phasescope_app.cli import COMMANDS
from phasescope_app.cli.options import options


def test_version_and_the_list_of_commands():
    assert run("--version").out == f"phasescope {version('phasescope')}\n"
    assert all(name in run("--help").out for name in COMMANDS)
    assert "Usage" in attempt("").err


@pytest.mark.parametrize("command", ["solve", "sweep", "simulate", "figure", "cache"])
def test_the_examples_in_the_help_run(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savetxt("target.csv", 1 / np.arange(1, 31))
    run("simulate --network diagonal --d 10 --n-eff 5 --seeds 1")  # something to export
    examples = re.findall(rf"^ +phasescope ({command} .*)$", run(f"{command} --help").out, re.MULTILINE)
    assert len(examples) >= 3
    for example in examples:
        run(example + " --dry-run" * (command == "simulate"))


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
    def fail(*arguments):
        raise fault

    monkeypatch.delenv("PHASESCOPE_DEBUG", raising=False)
    monkeypatch.setattr(ps, "solve", fail)
    outcome = attempt("solve")
    assert outcome.status == status
    assert message in outcome.err
    assert len(outcome.err.strip().splitlines()) == 1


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
