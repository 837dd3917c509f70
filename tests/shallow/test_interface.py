"""Problems, results and refusals."""

import dataclasses
import pickle
import subprocess
import sys

import numpy as np
import pytest

import phasescope as ps
from shallow.cases import NETWORKS, PROBLEM_COLUMNS

PROBLEM = ps.Problem("quadratic")


def test_problems_are_values():
    values = np.arange(20.0)
    custom = ps.Problem.from_spectrum("diagonal", values, unit_power=True)
    assert custom == ps.Problem.from_spectrum("diagonal", values[::-1].tolist(), unit_power=True)
    assert custom != ps.Problem.from_spectrum("diagonal", values + 1, unit_power=True)
    assert (custom.d, custom.gamma, custom.power) == (20, None, pytest.approx(1))
    assert values.flags.writeable
    for problem in (custom, PROBLEM):
        assert (
            len({problem, pickle.loads(pickle.dumps(problem)), problem.replace(), problem.replace(noise=0)})
            == 2
        )
        assert problem.replace(network="diagonal", noise=1).values is problem.values
        assert not problem.values.flags.writeable
        with pytest.raises(dataclasses.FrozenInstanceError):
            problem.noise = 1


@pytest.mark.parametrize("network", NETWORKS)
def test_a_power_law_given_as_values(network):
    problem = ps.Problem(network, 300, 1.3)
    custom, n_eff = ps.Problem.from_spectrum(network, problem.values), np.geomspace(1, 1e6, 7)
    assert custom.tail_exponent == pytest.approx(1.3)
    assert ps.solve(custom, n_eff, 0.1).risk == pytest.approx(ps.solve(problem, n_eff, 0.1).risk)
    assert ps.bayes_risk(custom, n_eff) == pytest.approx(ps.bayes_risk(problem, n_eff))


def test_scalars_give_python_values():
    solution = ps.solve(PROBLEM, n_eff=40, weight_decay=1e-3)
    assert [type(value) for value in (solution.risk, solution.phase, solution.learned)] == [float, str, int]
    assert repr(solution).startswith("Solution(n_eff=40, weight_decay=0.001, risk=0.652255, ")
    assert solution.to_frame().phase.tolist() == ["VIa"]
    spectrum = ps.spectrum(PROBLEM, 40, 1e-3)
    numbers = [ps.bayes_risk(PROBLEM, 40), ps.ridge_risk(PROBLEM, 40, 1), spectrum.cdf(1), spectrum.ranked(2)]
    assert {type(number) for number in numbers} == {float}
    assert spectrum.ranked([99, 1000]).tolist() == [0, 0]
    assert list(pickle.loads(pickle.dumps(spectrum)).to_frame()) == [
        "x",
        "density",
        "cdf",
        "n_eff",
        "weight_decay",
        *PROBLEM_COLUMNS,
    ]


@pytest.mark.parametrize("shape", [(0,), (3,), (2, 3)])
def test_arrays_broadcast(shape):
    n_eff, decay = np.full(shape, 30), np.full(shape[-1], 0.1)
    results = [
        ps.solve(PROBLEM, n_eff, decay).phase,
        ps.optimal(PROBLEM, n_eff).weight_decay,
        ps.decompose(PROBLEM, n_eff, decay).overfitting,
        ps.pruned_risk(PROBLEM, n_eff, decay),
        ps.ridge_risk(PROBLEM, n_eff, "optimal"),
        ps.bayes_risk(PROBLEM, n_eff),
    ]
    assert {result.shape for result in results} == {shape}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ps.Problem("cubic"), "network must be one of .*'cubic'"),
        (lambda: ps.Problem("diagonal", d=9), "d must be .* 10 .*got 9"),
        (lambda: ps.Problem("diagonal", gamma=0.5), "gamma must be .*above 0.5"),
        (lambda: PROBLEM.replace(noise=-1), "noise must be .*got -1"),
        (lambda: ps.Problem.from_spectrum("diagonal", [1, 2]), "from 10 to 1000000 numbers; got 2"),
        (lambda: ps.Problem.from_spectrum("diagonal", [1] * 10 + [-1]), "at least 0; got -1"),
        (lambda: ps.Problem.from_spectrum("diagonal", [1] * 10 + [np.nan]), "finite"),
        (lambda: ps.Problem.from_spectrum("diagonal", [0] * 10), "largest"),
        (lambda: ps.Problem.from_spectrum("diagonal", np.ones((10, 10))), "one-dimensional"),
        (lambda: ps.solve(PROBLEM, [1, np.nan], 1), "n_eff must be .*nan"),
        (lambda: ps.solve(PROBLEM, 1, 2e15), "weight_decay must be .*1e15"),
        (lambda: ps.solve(PROBLEM, [1, 2], [1, 2, 3]), "broadcast"),
        (lambda: ps.ridge_risk(PROBLEM, 1, "best"), "weight_decay must be .*'optimal'"),
        (lambda: ps.spectrum(PROBLEM, [1, 2], 1), "n_eff must be one value"),
        (lambda: ps.spectrum(PROBLEM, 1, 1).ranked([0]), "ranks must be"),
        (lambda: ps.pruned_risk(ps.Problem("diagonal"), 1, 1), "must be quadratic"),
        (lambda: ps.predicted_slope(PROBLEM, "VII"), "phase must be"),
        (lambda: ps.phase_diagram(PROBLEM, 2), "resolution must be"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_solving_imports_nothing_heavy():
    script = (
        "import sys, phasescope as ps; ps.solve(ps.Problem('quadratic'), 10, 1);"
        "print({'panel', 'bokeh', 'holoviews', 'pandas', 'matplotlib', 'scipy.optimize'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
