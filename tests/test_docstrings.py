"""Every public function has a readable signature, and a NumPy-style docstring whose example runs."""

import dataclasses
import doctest
import inspect
from typing import Any

import pytest

import phasescope as ps
import phasescope_app

PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name) for module in (ps, ps.deep) for name in module.__all__
}
FUNCTIONS = [name for name, member in PUBLIC.items() if inspect.isfunction(member)]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_is_documented(name):
    function = PUBLIC[name]
    for section in "Parameters", "Returns", "Examples":
        assert f"\n{section}\n---" in inspect.getdoc(function)
    signature = str(inspect.signature(function))
    assert "_typing" not in signature


@pytest.mark.parametrize("name", [name for name, member in PUBLIC.items() if ">>>" in str(member.__doc__)])
def test_its_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(PUBLIC[name]), {}, name, None, 0)
    assert doctest.DocTestRunner().run(example).failed == 0


def test_an_editor_can_show_the_signature_of_every_public_call():
    """An annotation that is imported only for type checkers raises NameError, unless it is kept as text."""
    members = [*PUBLIC.values(), *(getattr(phasescope_app, name) for name in phasescope_app.__all__)]
    calls = [member for member in members if inspect.isfunction(member)]
    for kind in filter(inspect.isclass, members):
        calls += [method for _, method in inspect.getmembers(kind, inspect.isfunction)]
    assert ps.Solution.to_frame in calls
    assert phasescope_app.plot in calls
    for call in calls:
        assert str(inspect.signature(call)).startswith("(")


def test_the_fields_of_results_are_typed():
    for result in filter(dataclasses.is_dataclass, PUBLIC.values()):
        assert not [each.name for each in dataclasses.fields(result) if each.type in (Any, "Any")], result
