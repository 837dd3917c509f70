"""`simulate` over arrays, the keys that it stores under, and the networks that a `Run` hands over."""

import numpy as np
import pytest
from sklearn.linear_model import Lasso, LinearRegression

import phasescope as ps
from phasescope.simulation.shallow import Training
from phasescope.simulation.store import Store

QUADRATIC, DIAGONAL = ps.Problem("quadratic", 12), ps.Problem("diagonal", 30)


def test_arrays_broadcast_and_give_the_results_of_single_points():
    run = ps.simulate(QUADRATIC, [[5], [20]], [0.1, 1, 3], 2, width=[2, 12, 50])
    assert (run.risk.shape, run.risks.shape, run.eigenvalues.shape) == ((2, 3), (2, 3, 2), (2, 3, 2, 12))
    assert run.width.tolist() == [[2, 12, 12]] * 2
    assert np.isnan(run.gradients).all(axis=(0, 2)).tolist() == [False, True, True]
    assert run.risk[1, 0] == ps.simulate(QUADRATIC, 20, 0.1, 2, width=2).risk
    assert run.risk[0, 2] == ps.simulate(QUADRATIC, 5, 3, 2).risk
    frame = run.to_frame()
    assert list(frame[(frame.n_eff == 20) & (frame.weight_decay == 1)].risks) == list(run.risks[1, 1])
    assert run.trained(1, at=(1, 0)).risk == run.risks[1, 0, 1]


@pytest.mark.parametrize("problem", [QUADRATIC, DIAGONAL], ids=["quadratic", "diagonal"])
def test_optimal_is_the_best_weight_decay_of_the_theory(problem):
    run = ps.simulate(problem, [20, 50], "optimal", 2)
    np.testing.assert_allclose(run.weight_decay, ps.optimal(problem, [20, 50]).weight_decay)
    np.testing.assert_array_equal(run.risks, ps.simulate(problem, [20, 50], run.weight_decay, 2).risks)


def test_optimal_is_the_best_width_of_the_theory():
    run = ps.simulate(QUADRATIC, 10, 0.01, 2, width="optimal")
    assert run.width == ps.solve(QUADRATIC, 10, 0.01, width="optimal").width < 12


@pytest.mark.parametrize(("problem", "seeds"), [(QUADRATIC, 8), (DIAGONAL, 100)])
def test_each_network_has_its_own_number_of_seeds(problem, seeds):
    assert ps.simulate(problem, 20, 1).risks.shape == (seeds,)


def test_the_repr_says_when_the_minimum_is_not_unique():
    run = ps.simulate(ps.Problem("quadratic"), n_eff=1, weight_decay=0.001)
    assert "The minimum is not unique for 8 of 8 seeds" in repr(run)
    assert not ps.simulate(ps.Problem("quadratic"), n_eff=100, weight_decay=0.1).caveat


@pytest.mark.parametrize("n", [20, 30, 200])
def test_scikit_learn_finds_the_diagonal_weights_on_the_same_data(n):
    run = ps.simulate(DIAGONAL, n, 0.2, 3, tolerance=1e-10)
    trained = run.trained(2)
    inputs, labels = trained.data()
    peer = Lasso(0.2 / n, fit_intercept=False, tol=1e-13, max_iter=10**6).fit(inputs / np.sqrt(30), labels)
    assert inputs.shape == (n, 30)
    np.testing.assert_allclose(trained.weights, peer.coef_, atol=1e-6)
    assert np.mean((trained.weights - trained.target) ** 2) == pytest.approx(run.risks[2])


@pytest.mark.parametrize("measurements", ["network", "gaussian"])
def test_scikit_learn_finds_the_quadratic_weights_on_the_same_data(measurements):
    """With ample data and no weight decay, S ⪰ 0 does not bind, and the minimum is that of least squares."""
    run = ps.simulate(QUADRATIC, 300, 0, 2, measurements)
    trained = run.trained(1)
    inputs, labels = trained.data()
    if measurements == "network":
        inputs = (inputs[:, :, None] * inputs[:, None, :] - np.eye(12)) / np.sqrt(12)
    peer = LinearRegression(fit_intercept=False).fit(inputs.reshape(-1, 144), labels)
    matrix = trained.weights.T @ trained.weights / 12
    np.testing.assert_allclose(matrix, peer.coef_.reshape(12, 12), atol=1e-4)
    assert np.sum((matrix - trained.target) ** 2) / 12 == pytest.approx(run.risks[1])


def test_gaussian_data_are_handed_over_however_many_samples_they_stand_for():
    inputs, labels = ps.simulate(QUADRATIC, 1e12, 1, 1, "gaussian").trained().data()
    assert (inputs.shape, labels.shape) == ((78, 12, 12), (78,))


@pytest.mark.parametrize("problem", [QUADRATIC, DIAGONAL], ids=["quadratic", "diagonal"])
def test_handing_over_a_network_stores_nothing(problem):
    run = ps.simulate(problem, 20, 1, 2)
    before = Store().index(shipped=False), Store().size()
    run.trained(5).data()
    assert (Store().index(shipped=False), Store().size()) == before


@pytest.mark.parametrize("arguments", [{}, {"at": 2}, {"at": (0, 0)}, {"at": "first"}, {"seed": -1, "at": 0}])
def test_a_seed_or_point_that_does_not_exist_is_refused(arguments):
    with pytest.raises(ValueError, match=r"(at|seed) must be"):
        ps.simulate(DIAGONAL, [10, 20], 1, 2).trained(**arguments)


def test_keys_are_those_of_release_0_1():
    released = {
        "kind": "shallow",
        "recipe": 1,
        "network": "quadratic",
        "d": 12,
        "gamma": 1.0,
        "noise": 0.5,
        "unit_power": False,
        "spectrum": None,
        "n_eff": 5.0,
        "weight_decay": 0.1,
        "measurements": "network",
        "tolerance": 1e-06,
    }
    for width in "full", 12, 500:
        assert Training(QUADRATIC, 5, 0.1, width=width).key() == released
    assert Training(QUADRATIC, 5, 0.1, width=3.0).key() == released | {"width": 3}
    own = ps.Problem.from_spectrum("diagonal", range(10), noise=0, unit_power=True)
    assert Training(own, 7, 0, tolerance=1e-8).key() == {
        "kind": "shallow",
        "recipe": 1,
        "network": "diagonal",
        "d": 10,
        "gamma": None,
        "noise": 0.0,
        "unit_power": True,
        "spectrum": "fdc80ee1db8e04b7",
        "n_eff": 7.0,
        "weight_decay": 0.0,
        "measurements": "network",
        "tolerance": 1e-08,
    }
