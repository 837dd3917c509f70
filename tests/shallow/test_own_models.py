"""Models that a user writes in NumPy, against scikit-learn and against the built-in networks."""

import re
from pathlib import Path

import numpy as np
import pytest
from scipy.special import erf, erfc
from sklearn.linear_model import ElasticNet, Lasso

import phasescope as ps
from shallow.third import RIDGE


@pytest.fixture(scope="module")
def manual():
    page = (Path(__file__).parents[2] / "docs/own-models.md").read_text(encoding="utf-8")
    names = {}
    exec("".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    return names


def fitted_risks(problem, n, model, spread=1.0):
    rng, d = np.random.default_rng(0), problem.d
    for _ in range(150):
        inputs = spread * rng.standard_normal((n, d)) / np.sqrt(d)
        target = problem.values * rng.standard_normal(d)
        model.fit(inputs, inputs @ target + np.sqrt(problem.noise) * rng.standard_normal(n))
        yield np.mean((spread * (model.coef_ - target)) ** 2)


@pytest.mark.parametrize(("n", "decay"), [(100, 0.3), (200, 0.1), (600, 1.0)])
def test_the_manuals_models_predict_scikit_learns_fits(manual, n, decay):
    options = {"fit_intercept": False, "tol": 1e-6, "max_iter": 100_000}
    for problem, model, spread in [
        (manual["elastic"], ElasticNet(2 * decay / n, l1_ratio=0.5, **options), 1.0),
        (manual["skewed"], Lasso(decay / n, **options), np.arange(1, 201) ** -0.25),
    ]:
        risks, theory = list(fitted_risks(problem, n, model, spread)), ps.solve(problem, n, decay).risk
        assert abs(np.mean(risks) - theory) < 3 * np.std(risks) / np.sqrt(len(risks)) + 0.01 * theory


def lasso(values, delta, cutoff):
    variance = values**2 + delta**2
    x = cutoff / np.sqrt(2 * variance)
    tail = cutoff * np.sqrt(2 * variance / np.pi) * np.exp(-(x**2))
    return np.mean(values**2 * erf(x) + (delta**2 + cutoff**2) * erfc(x) - tail), np.mean(erfc(x))


@pytest.mark.parametrize("noise", [0, 1e-4, 0.5, 100])
def test_plain_numpy_matches_the_compiled_networks(noise):
    rng = np.random.default_rng(0)
    built_in = ps.Problem("diagonal", 70, 1.3, noise)
    n_eff, decay = 10 ** rng.uniform(-1, 5, 40), np.append(10 ** rng.uniform(-4, 4, 32), np.zeros(8))
    mine, theirs = (
        ps.solve(p, n_eff, decay) for p in (built_in.replace(network=ps.Network("lasso", lasso)), built_in)
    )
    np.testing.assert_allclose(mine.risk, theirs.risk, rtol=1e-6)
    np.testing.assert_allclose(mine.slope[:32], theirs.slope[:32], atol=1e-6, rtol=1e-6)
    np.testing.assert_allclose(
        mine.slope_weight_decay[:32], theirs.slope_weight_decay[:32], atol=1e-6, rtol=1e-6
    )
    for decays in (decay, "optimal"):
        ridge = ps.solve(built_in.replace(network=RIDGE), n_eff, decays)
        np.testing.assert_allclose(ridge.risk, ps.ridge_risk(built_in, n_eff, decays), rtol=1e-6)


def test_kappa_is_a_constant_and_not_an_identity():
    renamed = ps.Network("mine", lambda *point: ps.NETWORKS["quadratic"].denoiser(*point), kappa=2)
    expected = ps.solve(ps.Problem("quadratic"), [5, 100], 0.1).risk
    np.testing.assert_allclose(ps.solve(ps.Problem(renamed), [5, 100], 0.1).risk, expected, rtol=1e-6)
    # With κ = 2, ridge at λ = 0 has D = 1 and R = δ², so R = Δ/(a − 2).
    doubled = ps.Problem(ps.Network("ridge", RIDGE.denoiser, kappa=2))
    assert ps.solve(doubled, 100, 0).risk == pytest.approx(0.5 / (4 - 2))


def test_an_infinite_peak_is_not_given_as_a_number():
    with pytest.raises(RuntimeError, match="did not converge"):
        ps.solve(ps.Problem(ps.Network("lasso", lasso)), 100, 0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ps.Network("", lasso), "name must be"),
        (lambda: ps.Network("mine", 3), "denoiser must be a function"),
        (lambda: ps.Network("mine", lasso, kappa=0), "kappa must be .*above 0"),
        (lambda: ps.Network("mine", lasso, capabilities={"flying": 1}), "capabilities must be among"),
        (lambda: ps.Problem(ps.Network("diagonal", lasso)), "no built-in network has"),
        (lambda: ps.solve(ps.Problem(ps.Network("mine", lambda *_: 1.0)), 1, 1), "two finite numbers"),
        (lambda: ps.solve(ps.Problem(ps.Network("mine", lambda *_: (np.nan, 1))), 1, 1), "nan.* at delta="),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_the_users_own_exception_comes_through():
    with pytest.raises(ZeroDivisionError):
        ps.solve(ps.Problem(ps.Network("mine", lambda *_: 1 / 0)), 1, 1)
