"""What every network must do: the built-in ones, and a third that the library has never seen."""

import ast
import pickle
from pathlib import Path

import numpy as np
import pytest

import phasescope as ps
from phasescope.networks.network import CAPABILITIES
from shallow.third import RIDGE

NETWORKS = [*ps.NETWORKS.values(), RIDGE]
N_EFF, DECAYS = np.geomspace(0.3, 1e5, 9)[:, None], np.array([1e-3, 0.1, 30])

USES = {
    "bayes": lambda problem: ps.bayes_risk(problem, 30),
    "dynamics": lambda problem: ps.train(problem, 5, 1, time=1).risk[-1],
    "diagnosis": lambda problem: ps.diagnose(problem.values, 1e6, network=problem.network).tail_exponent,
    "parts": lambda problem: ps.decompose(problem, 30, 1).overfitting,
    "phases": ps.interpolation_threshold,
    "pruning": lambda problem: ps.pruned_risk(problem, 30, 1),
    "ridge": lambda problem: ps.ridge_risk(problem, 30, 1),
    "spectrum": lambda problem: ps.spectrum(problem, 30, 1).zero_mass,
    "trainer": lambda problem: ps.simulate(problem, 10, 1, seeds=1).risk,
    "width": lambda problem: ps.solve(problem, 30, 1, width=3).risk,
}


@pytest.fixture(params=NETWORKS, ids=str)
def problem(request):
    return ps.Problem(request.param, d=40, gamma=0.8)


def test_a_solution_solves_both_equations_of_its_own_denoiser(problem):
    model, solution = problem.model, ps.solve(problem, N_EFF, DECAYS).to_frame()
    for point in solution.itertuples():
        risk, freedom = model.denoiser(problem.values, point.delta, point.cutoff)
        a = model.kappa**2 * point.n_eff / problem.d
        assert point.risk == pytest.approx(risk, rel=1e-6)
        assert a * point.delta**2 == pytest.approx(problem.noise + model.kappa * risk, rel=1e-6)
        assert freedom + point.weight_decay / point.cutoff == pytest.approx(a, rel=1e-6)


def test_slopes_are_derivatives(problem):
    solution, up = ps.solve(problem, N_EFF, DECAYS), np.exp(1e-4)
    by_n = ps.solve(problem, N_EFF * up, DECAYS).risk / ps.solve(problem, N_EFF / up, DECAYS).risk
    by_decay = ps.solve(problem, N_EFF, DECAYS * up).risk / ps.solve(problem, N_EFF, DECAYS / up).risk
    np.testing.assert_allclose(solution.slope, np.log(by_n) / 2e-4, atol=1e-4)
    np.testing.assert_allclose(solution.slope_weight_decay, np.log(by_decay) / 2e-4, atol=1e-4)


def test_the_optimum_is_the_least_of_a_scan(problem):
    best, scan = (
        ps.solve(problem, N_EFF, "optimal").risk,
        ps.solve(problem, N_EFF, np.geomspace(1e-4, 1e3, 300)),
    )
    assert np.all(best <= scan.risk * (1 + 1e-9))
    np.testing.assert_allclose(best[:, 0], scan.risk.min(axis=1), rtol=2e-3)


def test_the_diagram_holds_the_solutions(problem):
    diagram = ps.phase_diagram(problem, 8, n_eff=(10, 50), weight_decay=(0.01, 0.02))
    assert diagram.n_eff[[0, -1]].tolist() == [10, 50]
    solution = ps.solve(problem, diagram.n_eff, diagram.weight_decay[:, None])
    np.testing.assert_allclose(diagram.to_frame().risk, solution.risk.ravel(), rtol=1e-6)
    assert bool(diagram.regions) == problem.model.has("phases") == bool(solution.phase[0, 0])


@pytest.mark.parametrize("capability", USES)
def test_a_capability_works_or_is_refused_by_name(problem, capability):
    if problem.model.has(capability):
        assert 0 <= USES[capability](problem) < np.inf
    else:
        with pytest.raises(
            ps.Refusal, match=f"the {problem.model} network has no {CAPABILITIES[capability]}"
        ):
            USES[capability](problem)


def test_trained_networks_follow_the_theory_and_are_stored(problem):
    problem = problem.replace(d=100, gamma=1)  # where the built-in networks have shipped runs
    run, theory = ps.simulate(problem, 300, 0.1, workers=1), ps.solve(problem, 300, 0.1)
    assert run.risks.size == problem.model.seeds
    assert abs(run.risk - theory.risk) < 3 * run.error + 0.03 * theory.risk
    counts = []
    again = ps.simulate(problem, 300, 0.1, progress=lambda done, total: counts.append(done))
    assert np.array_equal(again.risks, run.risks)
    assert min(counts) == run.risks.size


def test_problems_and_results_survive_a_pickle(problem):
    copy = pickle.loads(pickle.dumps(ps.solve(problem, 30, 1)))
    assert ps.solve(copy.problem, 30, 1).risk == copy.risk
    assert copy.to_frame().network.tolist() == [problem.model.name]


def test_no_code_outside_a_networks_folder_asks_which_network_it_has():
    root, found = Path(__file__).parents[2], []
    for path in (*root.glob("solvers/**/*.py"), *root.glob("app/**/*.py")):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Eq | ast.NotEq):
                left, right = ast.unparse(node.left), ast.unparse(node.comparators[0])
                named = right.strip("'") in ps.NETWORKS and ("network" in left or left.endswith(".name"))
                if named or left.endswith("kappa"):
                    found.append(f"{path.relative_to(root)}:{node.lineno}")
    assert found == []
