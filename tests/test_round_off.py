import numpy as np
import pytest
import scipy.linalg

from phasescope.numerics.round_off import without_round_off
from phasescope.settings import Refusal

SOLVERS = {
    "eigvalsh": np.linalg.eigvalsh,
    "svd": lambda matrix: np.linalg.svd(matrix, compute_uv=False),
    "eig": np.linalg.eigvals,
    "scipy eigvalsh": scipy.linalg.eigvalsh,
    "scipy svd": scipy.linalg.svdvals,
    "scipy eig": scipy.linalg.eigvals,
}


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(("dtype", "gammas"), [(np.float64, (0, 1, 4)), (np.float32, (0, 1))])
def test_a_low_rank_matrix_gives_exact_zeros(solver, dtype, gammas):
    rng = np.random.default_rng(0)
    for d in 10, 11, 12, 17, 40, 100, 200:
        basis = np.linalg.qr(rng.normal(size=(d, d)))[0]
        for rank in 1, 2, d // 2, d - 2, d - 1, d:
            for gamma in gammas:
                true = 10 ** rng.uniform(-6, 6) * np.arange(1.0, rank + 1) ** -gamma
                factor = (basis[:, :rank] * np.sqrt(true)).astype(dtype)
                computed = SOLVERS[solver](factor @ factor.T)
                for values in computed, computed.real.astype(str).astype(float):
                    found = np.sort(without_round_off(values))[::-1]
                    assert np.count_nonzero(found) == rank, (d, rank, gamma)
                    assert found[:rank] == pytest.approx(true, rel=1e-3, abs=0)


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_matrix_of_ones_has_one_value(solver):
    for d in 10, 64, 150:
        assert np.count_nonzero(without_round_off(SOLVERS[solver](np.ones((d, d))))) == 1


REAL = {
    "steep power law": 1e3 * np.arange(1.0, 10**6 + 1) ** -5,
    "power law in float32": (np.arange(1.0, 10**4) ** -5).astype(np.float32),
    **{f"exponential {rate}": np.exp(-rate * np.arange(60)) for rate in (0.1, 1, 3, 10)},
    "exponential into underflow": np.exp(-np.arange(1000.0)),
    "halves": 0.5 ** np.arange(100),
    "gaussian": np.exp(-(np.arange(25.0) ** 2)),
    "spikes over a floor": np.r_[5, 3, 1, np.full(97, 1e-8)],
    "spikes over a random floor": np.r_[5, 3, 1, 1e-9 * np.random.default_rng(0).random(97)],
    "one small value": np.r_[12.5, 0.5 ** np.arange(-2, 5), 1.5, 2.25, 3.5, 1.2e-5].astype(np.float32),
    "zeros": np.r_[3, 2, 1, np.zeros(9)],
    "tiny": 1e-20 / np.arange(1, 50),
    "for the caller to refuse": np.r_[1, 0.5, 1e-17, -1e-3],
    "one value": np.ones(1),
}


@pytest.mark.parametrize("name", REAL)
def test_real_values_survive(name):
    assert np.array_equal(without_round_off(REAL[name]), REAL[name])


def test_a_decay_that_sinks_into_round_off_loses_only_that():
    x = np.linspace(0, 1, 80)
    computed = np.linalg.eigvalsh(np.exp(-((x[:, None] - x) ** 2) / 0.1))
    found = without_round_off(computed)
    assert computed.min() < 0 == found.min()
    assert np.array_equal(found[computed > 1e-12], computed[computed > 1e-12])


def test_an_imaginary_part_is_refused():
    with pytest.raises(Refusal, match=r"real; got \(2\+0.01j\)"):
        without_round_off([3, 2 + 0.01j, 2 - 0.01j])
