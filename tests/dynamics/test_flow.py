"""The curve for endless data, against its differential equations, its exponent and real runs."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.special import ndtri

import phasescope as ps

TIMES = np.geomspace(0.01, 100, 9)


def solved(velocity, start):
    return solve_ivp(velocity, (0, TIMES[-1]), start, t_eval=TIMES, rtol=1e-8, atol=1e-13).y.T


@pytest.mark.parametrize(("init", "cutoff"), [(1e-3, 0), (1e-6, 1.0), (8, 0.7)])
def test_quadratic_flow_solves_its_equation(init, cutoff):
    problem = ps.Problem("quadratic", d=16)  # its fourth value is exactly 1
    values = solved(lambda _, x: 2 * x * (problem.values - cutoff - x), np.full(16, init))
    flow = ps.flow(problem, TIMES, init, cutoff)
    assert flow.eigenvalues == pytest.approx(values, rel=1e-5, abs=1e-10)
    assert flow.risk == pytest.approx(np.mean((values - problem.values) ** 2, axis=1), rel=1e-5, abs=1e-10)


@pytest.mark.parametrize(("init", "cutoff"), [(1e-3, 0), (1e-8, 0.2), (3, 0.05)])
def test_diagonal_flow_is_the_average_over_its_target(init, cutoff):
    """Half of the weights have a standard normal target, here at evenly spaced quantiles, and half have 0."""
    targets = ndtri(0.5 + (np.arange(1000, 0, -1) - 0.5) / 2000)

    def velocity(_, state):
        u, v = state.reshape(2, -1)
        error = u**2 - v**2 - targets
        return np.r_[-u * (error + cutoff), v * (error - cutoff)]

    states = solved(velocity, np.full(2000, np.sqrt(init / 2)))
    theta = states[:, :1000] ** 2 - states[:, 1000:] ** 2
    flow = ps.flow(ps.Problem.from_spectrum("diagonal", [1] * 1000 + [0] * 1000), TIMES, init, cutoff)
    assert flow.risk == pytest.approx(np.mean((theta - targets) ** 2, axis=1) / 2, rel=0.005)
    assert flow.eigenvalues[:, :1000] == pytest.approx(theta, abs=0.02)
    assert not flow.eigenvalues[:, 1000:].any()


@pytest.mark.parametrize("network", ["quadratic", "diagonal"])
@pytest.mark.parametrize("gamma", [1, 2])
def test_the_exponent_in_time(network, gamma):
    """A value s is learned at τ = ln(s/ε)/(2s), so the law is a pure power of τ/ln(s/ε)."""
    problem, init = ps.Problem(network, d=10**5, gamma=gamma), 1e-12
    values = problem.target.at(np.array([30, 300]))
    logarithms = np.log(values / init)
    times = logarithms / (2 * values)
    slope = np.diff(np.log(ps.flow(problem, times, init).risk)) / np.diff(np.log(times / logarithms))
    assert slope.item() == pytest.approx(-(2 - 1 / gamma), abs=0.03)


def test_a_real_run_has_that_exponent():
    problem, init = ps.Problem("diagonal", d=400, gamma=1.5, noise=0), 1e-8
    values = problem.target.at(np.array([4, 60]))
    logarithms = np.log(values / init)
    times = logarithms / (2 * values)
    path = ps.train(problem, 1e12, 0, time=times[1], init=init)
    slope = np.diff(np.log(np.interp(times, path.time, path.risk))) / np.diff(np.log(times / logarithms))
    assert slope.item() == pytest.approx(-(2 - 1 / 1.5), abs=0.2)  # one draw of the target


def test_quadratic_runs_approach_it_as_n_grows():
    problem, gaps = ps.Problem("quadratic", d=10, noise=0.1), []
    for n_eff in (100, 2000, 40000):
        path = ps.train(problem, n_eff, 0.08 * n_eff, time=30)
        assert path.cutoff == pytest.approx(0.2)
        gaps.append(np.abs(path.risk / ps.flow(problem, path.time, cutoff=path.cutoff).risk - 1).max())
    assert gaps[0] > 2 * gaps[1] > 4 * gaps[2]
    assert gaps[2] < 0.02


def test_diagonal_runs_approach_it_as_n_grows():
    problem, gaps = ps.Problem.from_spectrum("diagonal", np.ones(400)), []
    for n in (400, 1e9):
        paths = [ps.train(problem, n, 0.2 * n / 400, time=10, init=0.01, seed=seed) for seed in range(3)]
        endless = ps.flow(problem, paths[0].time, 0.01, paths[0].cutoff).risk
        gaps.append(np.abs(np.mean([path.risk for path in paths], axis=0) / endless - 1).max())
    assert gaps[1] < 0.1 < 1 < gaps[0]  # 1,200 random targets leave a few percent


@pytest.mark.parametrize("network", ["quadratic", "diagonal"])
def test_times_keep_their_shape_and_order(network):
    problem = ps.Problem(network, d=10)
    flow = ps.flow(problem, [[5, 0], [1e12, 5]], init=1e-9, cutoff=1e-3)
    assert flow.eigenvalues.shape == (2, 2, 10)
    assert flow.risk[0, 1] == pytest.approx(problem.power, rel=1e-4)
    assert flow.risk[1, 0] == pytest.approx(1e-6, rel=0.01)
    assert flow.risk[0, 0] == pytest.approx(ps.flow(problem, 5, 1e-9, 1e-3).risk, rel=1e-3)
    assert ps.flow(problem, 0).eigenvalues.shape == (10,)
    assert ps.flow(problem, 1e12, 1e4, 1e30).risk == pytest.approx(problem.power, rel=1e-4)
    with pytest.raises(ps.Refusal, match="time must be"):
        ps.flow(problem, [1, -1])
