"""`fit_curve`, on curves whose settings are known."""

import numpy as np
import pytest

import phasescope as ps
from phasescope.fitting.posterior import explore

N_EFF = np.geomspace(30, 3000, 9)


def exact(network="quadratic", weight_decay=0.1, width=None, **settings):
    return ps.solve(ps.Problem(network, **settings), N_EFF, weight_decay, width).risk


@pytest.mark.parametrize(
    ("network", "gamma", "noise", "more"),
    [
        ("quadratic", 1, 0.5, {"weight_decay": 0.1}),  # it has a false minimum at γ = 1.58
        ("diagonal", 2.2, 0.02, {"weight_decay": 1}),
        ("quadratic", 0.7, 2, {"weight_decay": "optimal"}),
        ("quadratic", 1.3, 0.1, {"weight_decay": 0.1, "width": 10, "unit_power": True}),
    ],
)
def test_an_exact_curve_gives_back_its_settings(network, gamma, noise, more):
    fit = ps.fit_curve(network, 100, N_EFF, exact(network, gamma=gamma, noise=noise, **more), **more)
    assert (fit.adequate, fit.caveat, fit.weight_decay) == (True, "", more["weight_decay"])
    assert (fit.gamma, fit.noise) == pytest.approx((gamma, noise), rel=1e-3)
    assert (fit.problem.network, fit.problem.gamma, fit.problem.noise) == (network, fit.gamma, fit.noise)


def test_the_scale_and_the_weight_decay_are_fitted_to_a_test_error_with_its_floor():
    n_eff, problem = np.geomspace(3, 3e4, 16), ps.Problem("diagonal", gamma=0.8, noise=0.2)
    errors = 9 * (ps.solve(problem, n_eff, 0.5).risk + 0.2)
    fit = ps.fit_curve("diagonal", 100, n_eff, errors, scale=None, noise_floor=True)
    assert (fit.gamma, fit.noise, fit.scale, fit.weight_decay) == pytest.approx((0.8, 1.8, 3, 1.5), rel=0.01)
    assert fit.predict(1e12) == pytest.approx(1.8, rel=0.01)


def test_the_floor_of_the_quadratic_network_lies_under_twice_the_risk():
    fit = ps.fit_curve("quadratic", 100, N_EFF, 2 * exact() + 0.5, 0.1, noise_floor=True)
    assert (fit.gamma, fit.noise) == pytest.approx((1, 0.5), rel=1e-3)


def test_a_trained_curve_predicts_the_risk_on_ten_times_the_data():
    run = ps.simulate(ps.Problem("quadratic"), [10, 20, 30, 50, 100, 1000], 0.1)
    fit = ps.fit_curve("quadratic", 100, run.n_eff[:-1], run.risk[:-1], 0.1, run.error[:-1])
    low, high = fit.band(1000)
    assert fit.adequate
    assert "count less" in fit.caveat
    assert low < run.risk[-1] < high
    assert fit.predict([[1000]]) == pytest.approx(run.risk[-1:, None], rel=0.1)


def test_starts_in_one_valley_cost_the_sampler_nothing():
    def draws(copies, seed=0):
        def weigh(points):
            return -(points[:, 0] ** 2) / 2, points

        starts, box = [(np.zeros(1), np.array([[0.01]]))] * copies, np.array([[-10.0], [10.0]])
        return explore(weigh, box, starts, (7, 10), 150, np.random.default_rng(seed), 2000)

    np.testing.assert_array_equal(draws(6), draws(1))
    ends = [np.quantile(draws(6, seed), [0.05, 0.95]) for seed in range(30)]
    assert np.mean(ends, axis=0) == pytest.approx([-1.645, 1.645], abs=0.05)


def test_error_bars_weigh_the_points_and_set_the_intervals():
    risk = exact()
    tight, loose = (ps.fit_curve("quadratic", 100, N_EFF, risk, 0.1, share * risk) for share in (0.02, 0.1))
    assert np.ptp(tight.interval("noise")) < np.ptp(loose.interval("noise"))
    gammas, noises = np.geomspace(0.6, 1.8, 25), np.geomspace(0.3, 0.8, 25)  # the same posterior, on a grid
    misses = np.log([[exact(gamma=gamma, noise=noise) / risk for gamma in gammas] for noise in noises])
    variances = 0.1**2 + np.maximum(1.8 / N_EFF, 0.01) ** 2  # with the documented error of the theory
    masses = np.exp(-np.sum(misses**2 / (2 * variances), axis=2)).sum(axis=1)
    ends = np.interp([0.05, 0.95], (np.cumsum(masses) - masses / 2) / masses.sum(), noises)
    assert loose.interval("noise") == pytest.approx(ends, rel=0.03)
    error = 0.02 * risk
    risk[4], error[4], error[0] = 3 * risk[4], 100 * risk[4], np.nan
    assert ps.fit_curve("quadratic", 100, N_EFF, risk, 0.1, error).noise == pytest.approx(0.5, rel=0.01)


def test_a_number_that_the_curve_does_not_determine_has_a_wide_interval():
    low, high = ps.fit_curve("quadratic", 100, N_EFF, exact(weight_decay=300), 300).interval("noise")
    assert low < 1e-3
    assert high > 0.5


def test_a_curve_of_another_kind_is_not_adequate():
    fit = ps.fit_curve("quadratic", 100, N_EFF, exact() * 2.0 ** (np.arange(9) % 2), 0.1)
    assert not fit.adequate
    assert "off by a factor" in fit.caveat


def test_a_network_of_ones_own_can_be_fitted():
    def ridge(values, delta, cutoff):
        return (delta**2 + cutoff**2 * np.mean(values**2)) / (1 + cutoff) ** 2, 1 / (1 + cutoff)

    network, n_eff = ps.Network("ridge", ridge), [5, 15, 100]
    fit = ps.fit_curve(network, 10, n_eff, ps.solve(ps.Problem(network, 10), n_eff, 0.1).risk, 0.1)
    assert (fit.gamma, fit.noise) == pytest.approx((1, 0.5), rel=1e-2)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"risk": [1, 2]}, "one length"),
        ({"risk": [1, 0, 1]}, "risk must be"),
        ({"error": [1, -1, 1]}, "error must be"),
        ({"n_eff": [1, 2, 2]}, "needs 3 different values"),
        ({"weight_decay": None}, "needs 4 different values"),
        ({"n_eff": np.arange(1, 502), "risk": np.ones(501)}, "at most 500"),
        ({"network": "diagonal", "width": 5}, "has no width"),
        ({"scale": 0}, "scale must be"),
    ],
)
def test_bad_input_is_refused(changes, message):
    given = {"network": "quadratic", "d": 100, "n_eff": [1, 2, 3], "risk": [3, 2, 1], "weight_decay": 0.1}
    with pytest.raises(ps.Refusal, match=message):
        ps.fit_curve(**given | changes)
