"""`ps.sweep`, as a frame and as a data set."""

import doctest
from itertools import product

import numpy as np
import pandas as pd
import pytest

import phasescope as ps
from command_line import frame
from phasescope import sweeps
from phasescope.grids import batches

PROBLEM = ps.Problem("diagonal", d=50, noise=0.1)
TEACHER = ps.deep.Teacher([ps.deep.Layer("tanh", gain=2.0)] * 2)


def test_the_example():
    assert doctest.testmod(sweeps).failed == 0


def test_a_frame_has_every_combination_with_its_settings():
    rows = ps.sweep(PROBLEM, gamma=np.array([1, 2]), unit_power=[False, True], n_eff=range(10, 40, 10))
    assert len(rows) == 12
    for row in rows.itertuples():
        problem = ps.Problem(row.network, row.d, row.gamma, row.noise, row.unit_power)
        assert (row.d, row.risk) == (50, pytest.approx(ps.solve(problem, row.n_eff, row.weight_decay).risk))


def test_the_command_prints_the_same_table():
    printed = frame(
        "sweep --network diagonal --d 50 --noise 0.1,1 --n-eff 1:100:3 --weight-decay 1,optimal --add bayes"
    )
    rows = ps.sweep(PROBLEM, noise=[0.1, 1], n_eff="1:100:3", weight_decay=[1, "optimal"], add="bayes")
    pd.testing.assert_frame_equal(rows, printed, check_dtype=False)


def test_ones_own_network_and_target():
    def ridge(values, delta, cutoff):
        return (delta**2 + cutoff**2 * np.mean(values**2)) / (1 + cutoff) ** 2, 1 / (1 + cutoff)

    problem = ps.Problem.from_spectrum(ps.Network("ridge", ridge), 1 / np.arange(1, 21))
    data = ps.sweep(
        problem, network=[problem.network, "diagonal"], noise=[1, 2], n_eff=60, weight_decay=0, xarray=True
    )
    assert data.network.values.tolist() == ["ridge", "diagonal"]
    assert data.risk.values == pytest.approx(np.array([[0.5, 1]] * 2), rel=1e-6)  # least squares: Δ·d/(n − d)
    assert data.coords["spectrum"] == problem.digest
    with pytest.raises(ValueError, match="gamma does not apply"):
        ps.sweep(problem, gamma=[1, 2])


def test_a_data_set_has_a_dimension_for_each_swept_setting():
    data = ps.sweep(PROBLEM, gamma=[1, 2], n_eff=[10, 30, 100], weight_decay=[0.5, "optimal"], xarray=True)
    assert dict(data.sizes) == {"gamma": 2, "weight_decay": 2, "n_eff": 3}
    assert (data.coords["network"], data.coords["noise"]) == ("diagonal", 0.1)
    best = ps.optimal(PROBLEM.replace(gamma=2), 30)
    point = data.sel(gamma=2, n_eff=30, weight_decay="optimal")
    assert (float(point.risk), float(point.weight_decay_used)) == pytest.approx(
        (best.risk, best.weight_decay)
    )
    assert float(ps.sweep(PROBLEM, xarray=True).risk) == ps.solve(PROBLEM, 100, 0.1).risk


@pytest.mark.parametrize("decays", ["optimal", 0.5, [0.1, 0.5]])
def test_the_deep_teacher(decays):
    settings = {"task": "regression", "alpha": [1, 2, 3], "weight_decay": decays, "depth": [1, 2]}
    rows = ps.sweep(ps.deep.PRESETS["main_regression"], **settings)
    data = ps.sweep(ps.deep.PRESETS["main_regression"], **settings, xarray=True)
    expected = ps.deep.error(TEACHER, "ridge", 3, decays).error
    assert rows.query("method == 'ridge' and depth == 2 and alpha == 3").error.to_numpy() == pytest.approx(
        expected
    )
    assert data.error.sel({"method": "ridge", "depth": 2, "alpha": 3}).values == pytest.approx(expected)


def test_batches_keep_the_order_of_the_grid():
    grid = {"a": [1.0, 2.0, "x"], "b": [3.0, "y", 4.0, 5.0], "c": [6.0, 7.0, 8.0]}
    columns = (np.broadcast_arrays(*batch.values()) for batch in batches(grid, 4))
    assert [row for arrays in columns for row in zip(*arrays, strict=True)] == list(product(*grid.values()))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"gama": 1}, "gama does not apply"),
        ({"gamma": []}, "from 1 to"),
        ({"gamma": [1, 7]}, "at most 5; got 7"),
        ({"n_eff": np.ones((2, 2))}, "one value"),
        ({"add": ["teacher"]}, "add must be"),
        ({"n_eff": "1:10:2000", "noise": "0:1:2000"}, "at most 2,000,000 points"),
    ],
)
def test_refusals(settings, message):
    with pytest.raises(ValueError, match=message):
        ps.sweep(PROBLEM, **settings)
