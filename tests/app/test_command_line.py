import doctest
import shlex

from phasescope.evolution.settings import GAMMA, UNIT_POWER
from phasescope_app import command_line as module
from phasescope_app.command_line import command_line


def test_the_example():
    assert doctest.testmod(module) == (0, 3)


def test_a_shell_reads_back_the_same_words():
    name = "it's $HOME; `x`.csv"
    values = {"gamma": 0.1 + 0.7, "unit_power": False, "d": None, "spectrum": name}
    words = shlex.split(command_line(["figure", "diagram"], [GAMMA, UNIT_POWER], values, "a b.pdf"))
    assert words[:3] == ["phasescope", "figure", "diagram"]
    assert words[3:] == ["--gamma", repr(0.1 + 0.7), "--no-unit-power", "--spectrum", name, "-o", "a b.pdf"]
