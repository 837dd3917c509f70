"""The `phasescope` command, run inside the test's own process."""

import io
import json
import shlex
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

import pandas as pd

from phasescope_app.cli import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


def attempt(line):
    """`line` is what follows "phasescope"."""
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        status = main(shlex.split(line, comments=True))
    return Outcome(status, out.getvalue(), err.getvalue())


def run(line):
    outcome = attempt(line)
    assert outcome.status == 0, f"phasescope {line}\n{outcome.err}"
    return outcome


def refusal(line):
    """The message of a command that must fail, with one line and no output."""
    status, out, err = attempt(line)
    assert status != 0
    assert out == ""
    assert err.startswith("phasescope: error: ")
    assert err.count("\n") == 1
    assert "PHASESCOPE_DEBUG" not in err
    return err


def strict_json(line):
    def refuse(word):
        raise AssertionError(f"{word} is not JSON")

    return json.loads(run(f"{line} --json").out, parse_constant=refuse)


def frame(line):
    return pd.read_csv(io.StringIO(run(f"{line} --csv").out))
