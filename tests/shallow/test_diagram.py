"""The phase diagram, its window and its asymptotic borders."""

import numpy as np
import pytest
from matplotlib.path import Path

import phasescope as ps
from shallow.cases import NETWORKS, PROBLEM_COLUMNS, random_problem

both = pytest.mark.parametrize("network", NETWORKS)


def area(outline):
    x, y = np.log(outline).T
    return np.sum(x[:-1] * y[1:] - x[1:] * y[:-1]) / 2


@both
@pytest.mark.parametrize(
    ("d", "gamma", "noise"), [(100, 1, 0.5), (100, 0.6, 2), (10**4, 1.5, 10), (10**6, 1, 0.5)]
)
def test_all_eight_phases_are_in_view(network, d, gamma, noise):
    diagram = ps.phase_diagram(ps.Problem(network, d, gamma, noise), 36)
    assert all(sum(map(area, diagram.regions[phase])) > 0.5 for phase in ps.PHASES)


@both
def test_the_grid_holds_the_solutions(network):
    problem = ps.Problem(network)
    diagram = ps.phase_diagram(problem, 40)
    solution = ps.solve(problem, diagram.n_eff, diagram.weight_decay[:, None])
    np.testing.assert_allclose(diagram.risk, solution.risk, rtol=1e-6)
    np.testing.assert_allclose(diagram.slope, solution.slope, rtol=1e-2, atol=1e-2)
    assert np.array_equal(np.array(ps.PHASES)[diagram.phase_index], solution.phase)
    assert np.all(diagram.bayes <= diagram.risk)
    assert np.array_equal(diagram.optimal_weight_decay, ps.optimal(problem, diagram.n_eff).weight_decay)
    frame = diagram.to_frame()
    assert len(frame) == 1600
    assert list(frame) == ["n_eff", "weight_decay", "risk", "slope", "phase", "bayes", *PROBLEM_COLUMNS]


@both
def test_coarse_outlines_follow_the_true_borders(network):
    problem = ps.Problem(network)
    regions = ps.phase_diagram(problem, 32).regions
    points = np.random.default_rng(0).uniform(*np.log(ps.diagram_window(problem)).T, (20_000, 2))
    drawn = np.full(len(points), "none")
    for phase, outlines in regions.items():
        for outline in outlines:
            assert np.array_equal(outline[0], outline[-1])
            drawn[Path(np.log(outline)).contains_points(points)] = phase
    assert np.mean(drawn != ps.solve(problem, *np.exp(points).T).phase) < 0.004


@both
def test_regions_tile_any_window(network):
    rng = np.random.default_rng(0)
    for _ in range(10):
        problem = random_problem(rng, network, largest_d=300)
        window = np.array(ps.diagram_window(problem))
        covered = sum(
            area(shape) for shapes in ps.phase_diagram(problem, 16).regions.values() for shape in shapes
        )
        assert covered == pytest.approx(np.prod(np.diff(np.log(window))))
        assert np.log10(window) == pytest.approx(np.log10(window).round())
        for line in map(np.array, ps.asymptotic_borders(problem).values()):
            assert np.all((window[:, :1] <= line) & (line <= window[:, 1:]))


def test_the_window_ignores_the_network_and_the_noise():
    problems = [ps.Problem(network, noise=noise) for network in NETWORKS for noise in (0, 1e-4, 10)]
    assert {ps.diagram_window(problem) for problem in problems} == {((0.1, 1e6), (1e-4, 1e4))}


def test_an_early_rise_is_not_phase_v():
    solution = ps.solve(ps.Problem("diagonal", 10**6, 0.55, 0.01), [10, 1e3], 1e-5)
    assert solution.slope[0] > 0
    assert solution.phase.tolist() == ["Ia", "IV"]


def test_the_peak_is_neither_benign_nor_the_end_of_learning():
    assert ps.solve(ps.Problem("diagonal"), [99, 100, 101], 1e-3).phase.tolist() == ["V", "VIa", "VIa"]
    spike = ps.Problem.from_spectrum("quadratic", [3] + [0] * 19)
    n_eff = ps.interpolation_threshold(spike) * np.array([0.9, 10])
    assert ps.solve(spike, n_eff, 1e-3).phase.tolist() == ["V", "VIb"]


def test_asymptotic_borders_follow_the_laws():
    d, gamma = 400, 1.5
    noisy, noiseless = (ps.asymptotic_borders(ps.Problem("quadratic", d, gamma, noise)) for noise in (0.5, 0))
    for (m, decay), law in [
        (noisy["bulk | no bulk"], lambda m: np.sqrt(m / d)),
        (noisy["Ib | II"], lambda m: m / np.sqrt(d)),
        (noisy["II | III"], lambda m: m / d ** (gamma + 0.5)),
        (noiseless["II | IV"], lambda m: m ** (1 - gamma) / np.sqrt(d)),
    ]:
        assert decay == pytest.approx(law(m))
    assert noisy["VIa | VIb"][0] == pytest.approx(d ** (2 * gamma))
    assert noisy["IV | V"][0] == pytest.approx(d ** (4 * gamma / (14 * gamma - 5)))
    assert ps.predicted_slope(ps.Problem("diagonal"), "V") is None
