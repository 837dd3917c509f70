"""Problems, results and refusals."""

import dataclasses
import hashlib
import pickle
import subprocess
import sys
import weakref

import numpy as np
import pytest

import phasescope as ps
from phasescope.deep.settings import LAYERS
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


def test_any_setting_can_be_replaced():
    assert PROBLEM.replace(gamma=2, d=50) == ps.Problem("quadratic", 50, 2)
    own = ps.Problem.from_spectrum("diagonal", np.arange(20.0))
    assert own.replace(unit_power=True).power == pytest.approx(1)
    with pytest.raises(ValueError, match="d and gamma cannot be set"):
        own.replace(gamma=2)
    with pytest.raises(ValueError, match="n_eff is not a setting of a problem"):
        PROBLEM.replace(n_eff=2)


def test_every_frame_carries_its_settings():
    problem = ps.Problem("diagonal", 30, 1.5, 0.25)
    results = ps.solve(problem, [1, 2], 1), ps.decompose(problem, 1, 1), ps.spectrum(problem, 1, 1)
    for result in (*results, ps.phase_diagram(problem, 8), ps.simulate(problem, 5, 1, seeds=2)):
        assert result.to_frame()[PROBLEM_COLUMNS].iloc[-1].tolist() == ["diagonal", 30, 1.5, 0.25, False]
    own = ps.Problem.from_spectrum("diagonal", problem.values)
    assert ps.solve(own, 1, 1).to_frame().spectrum.tolist() == [own.digest]
    teacher, features = ps.deep.build({"depth": 1, "noise": 0.25})
    row = ps.deep.error(teacher, "kernel", 2, features=features).to_frame().iloc[0]
    assert ps.deep.build({"layers": LAYERS.parse(row.layers), "noise": row.noise})[0] == teacher


@pytest.mark.parametrize("routine", ["eigvalsh", "svdvals", "eigvals"])
def test_round_off_is_zero(routine):
    exact = np.append(np.sqrt(40) / np.arange(1, 21), np.zeros(20))
    basis = np.linalg.qr(np.random.default_rng(0).standard_normal((40, 40)))[0]
    computed = getattr(np.linalg, routine)((basis * exact) @ basis.T)
    problems = [ps.Problem.from_spectrum("quadratic", values) for values in (computed, exact)]
    assert problems[0].tail_exponent == pytest.approx(1)
    solutions = [ps.solve(problem, np.geomspace(1, 1e8, 30), 0.1) for problem in problems]
    np.testing.assert_allclose(solutions[0].risk, solutions[1].risk, rtol=1e-9)
    assert np.array_equal(solutions[0].phase, solutions[1].phase)


def test_the_steepest_power_law_is_not_round_off():
    values = ps.Problem("diagonal", 10**6, 5).values
    assert np.array_equal(ps.Problem.from_spectrum("diagonal", values).values, values)


def test_the_digest_of_values_with_round_off_is_that_of_format_1():
    values = np.append(np.arange(10.0, 0, -1), [1e-15, 3e-16])
    problem = ps.Problem.from_spectrum("diagonal", values)
    assert problem.values[-2:].tolist() == [0, 0]
    assert problem.digest == hashlib.sha256(values.tobytes()).hexdigest()[:16]


def test_a_spectrum_leaves_memory_with_its_problem():
    problem = ps.Problem.from_spectrum("quadratic", np.linspace(1, 2, 17))
    ps.solve(problem, 10, 1, width=2), ps.bayes_risk(problem, 10)
    values = weakref.ref(problem.values)
    del problem
    assert values() is None


def test_pruning_a_target_far_below_the_noise():
    """The pruned risk over Q tends to a limit as the target fades."""
    problems = [ps.Problem.from_spectrum("quadratic", size / np.arange(1, 101)) for size in (1e-2, 1e-10)]
    strong, faint = (ps.pruned_risk(problem, 0.01, 0) / problem.power for problem in problems)
    assert faint == pytest.approx(strong, rel=2e-6)
