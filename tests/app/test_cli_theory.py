"""`solve` and `sweep`, and their lists and ranges."""

import json
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import phasescope as ps
from command_line import frame, refusal, run, strict_json
from phasescope.deep import settings as deep
from phasescope.evolution.settings import GAMMA, N_EFF, NOISE, D
from phasescope.grids import parse_values

TEACHER = ps.deep.Teacher([ps.deep.Layer("tanh", gain=2.0)] * 2)


def test_solve_prints_the_librarys_answer_in_every_form(tmp_path):
    line = (
        "solve --network diagonal --d 200 --gamma 1.5 --noise 0.1 --unit-power --n-eff 70 --weight-decay 0.3"
    )
    expected = ps.solve(ps.Problem("diagonal", 200, 1.5, 0.1, True), 70, 0.3)
    printed = strict_json(line)
    assert (printed["risk"], printed["phase"], printed["d"]) == (expected.risk, expected.phase, 200)
    assert frame(line).to_dict("records") == [printed]
    assert dict(row.split() for row in run(line).out.splitlines())["risk"] == f"{expected.risk:.6g}"
    run(f"{line} -o {tmp_path}/point.JSON")
    assert json.loads((tmp_path / "point.JSON").read_text()) == printed


def test_more_columns_agree_with_each_other():
    row = strict_json("solve --weight-decay optimal --add bayes,optimal,ridge,pruned,parts")
    problem = ps.Problem("quadratic")
    assert row["weight_decay"] == row["optimal_weight_decay"] == ps.optimal(problem, 100).weight_decay
    assert row["bayes_risk"] < row["risk"] < row["ridge_risk"]
    assert row["pruned_risk"] == ps.pruned_risk(problem, 100, row["weight_decay"])
    assert row["underfitting"] + row["overfitting"] + row["approximation"] == pytest.approx(row["risk"])


def test_an_infinite_risk_is_valid_json_and_csv():
    line = "sweep --network diagonal --n-eff 50,100 --weight-decay 0"
    assert strict_json(line)[1]["risk"] == "Infinity"
    assert frame(line).risk[1] == np.inf


def test_a_spectrum_file_stands_for_the_power_law(tmp_path):
    path = tmp_path / "=my, target.csv"
    path.write_text("rank;value\n" + "".join(f"{i};{50**0.5 / i**1.5!r}\n" for i in range(1, 51)))
    own = strict_json(f"solve --spectrum '{path}' --unit-power")
    assert own["risk"] == pytest.approx(
        strict_json("solve --d 50 --gamma 1.5 --unit-power")["risk"], rel=1e-8
    )
    assert own["tail_exponent"] == pytest.approx(1.5)
    assert frame(f"sweep --spectrum '{path}' --noise 0,1").spectrum.tolist() == [str(path)] * 2
    assert "--gamma does not apply" in refusal(f"solve --spectrum '{path}' --gamma 2")


def test_the_deep_teacher_meets_the_known_values():
    ridge = strict_json("solve --method ridge --alpha 2 --add teacher")
    assert ridge["weight_decay"] == pytest.approx(0.3727894484)
    assert (ridge["rho"], ridge["epsilon_r"]) == pytest.approx((0.4090945176, 0.1525061196))
    assert strict_json("solve --network deep")["error"] == ridge["error"]
    assert strict_json("solve --preset double_descent")["error"] == pytest.approx(1.072308217)
    negative = strict_json("solve --preset negative_penalty --weight-decay -0.1 --add optimal,bayes")
    assert negative["optimal_weight_decay"] == pytest.approx(-0.1260550938)
    assert negative["gap"] == pytest.approx(negative["error"] - ridge["error"])


def test_unlike_layers_and_an_input_spectrum():
    row = strict_json("solve --layers 'erf:1:1.5 sign' --input-spectrum '0.3:0.6 2.5:0.4' --noise 0.1")
    layers = [ps.deep.Layer("erf", 1, 1.5), ps.deep.Layer("sign")]
    teacher = ps.deep.Teacher(layers, noise=0.1, input_spectrum=([0.3, 2.5], [0.6, 0.4]))
    assert row["error"] == ps.deep.error(teacher, "ridge", 2).error
    assert "depth" not in row


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("solve --gamma 2 --alpha 1", "--gamma does not apply to the deep teacher, which --alpha selects"),
        ("solve --network diagonal --alpha 1", "--alpha does not apply to the shallow networks"),
        ("solve --network deep --n-eff 3 --d 20", "do not apply to the deep teacher"),
        ("sweep --network deep,diagonal", "deep alone"),
        ("solve --method ridge --weight-decay -1", "weight_decay must be"),
        ("solve --layers erf --depth 3", "--depth does not apply"),
        ("solve --task regression --method logistic", "not a method of"),
        ("solve --method ridge --add parts", "add must be"),
        ("solve --n-eff 1,2", "phasescope sweep"),
        ("sweep --n-eff 1:10", "FIRST:LAST:COUNT"),
        ("sweep --n-eff 1:10:0.5", "FIRST:LAST:COUNT"),
        ("sweep --weight-decay 1:optimal:5", "FIRST:LAST:COUNT"),
        ("sweep --noise 0:1:5:log", "above 0"),
        ("sweep --n-eff 1,000", "comma"),
        ("sweep --n-eff 1:1e30:5", "n_eff must be"),
        ("sweep --n-eff 1:10:99999999999", "at most 2,000,000 points"),
        ("sweep --n-eff 1:10:2000 --noise 0:1:2000", "at most 2,000,000 points"),
    ],
)
def test_refusals_name_the_cause(line, cause):
    assert cause in refusal(line)


def test_an_unclear_spectrum_asks_and_says_what_was_read(tmp_path):
    values = np.r_[1 / np.arange(1, 13), 1e-16, -2e-16]
    pd.DataFrame({"before": np.ones(14), "after": values}).to_csv(path := tmp_path / "two.csv", index=False)
    assert "set --spectrum-column to one of 'before', 'after'" in refusal(f"solve --spectrum {path}")
    line = f"solve --spectrum {path} --spectrum-column after"
    assert (
        run(line).err
        == "14 values from two.csv, 'after'; 2 of them round-off, taken as 0; not used: 'before'.\n"
    )
    exact = ps.Problem.from_spectrum("quadratic", np.r_[values[:12], 0, 0])
    assert strict_json(line)["risk"] == ps.solve(exact, 100, 0.1).risk


def test_samples_needed_meets_each_goal():
    rows = frame("samples-needed --risk 0.1,0.01 --network both --gamma 1.5")
    assert rows.goal.tolist() == [0.1, 0.01] * 2
    for row in rows.itertuples():
        problem = ps.Problem(row.network, gamma=1.5)
        assert ps.solve(problem, row.n_eff, row.weight_decay).risk == pytest.approx(row.goal, rel=1e-6)
        assert row.n == pytest.approx(row.n_eff * (100 if row.network == "quadratic" else 1))
    assert "risk must be at least" in refusal("samples-needed --risk 1e-6 --width 2")


def test_widths_and_the_frontier():
    problem = ps.Problem("quadratic")
    rows = frame("sweep --width 2,4:16:3,full,optimal --n-eff 300 --add parts,optimal")
    expected = [ps.solve(problem, 300, 0.1, width) for width in (2, 4, 8, 16, None, "optimal")]
    assert rows.width.tolist() == [each.width for each in expected]
    assert rows.risk.tolist() == pytest.approx([each.risk for each in expected])
    assert (rows.underfitting + rows.overfitting + rows.approximation).tolist() == pytest.approx(
        rows.risk.tolist()
    )
    assert (rows.optimal_risk <= rows.risk).all()
    assert "width" not in strict_json("solve")
    assert "has no width" in refusal("solve --network diagonal --width 3")
    [row] = strict_json("frontier --compute 1e7")
    assert row["n"] * row["width"] * 100 == pytest.approx(1e7)
    assert row["risk"] == pytest.approx(ps.optimal(problem, row["n_eff"], row["width"]).risk)


@pytest.mark.parametrize(
    ("setting", "text", "values"),
    [
        (N_EFF, "1,3,10", [1, 3, 10]),
        (N_EFF, " 1, 3;10 3", [1, 3, 10]),
        (N_EFF, "0.01:1e18:21", [float(f"1e{power}") for power in range(-2, 19)]),
        (N_EFF, "1:3:3:LIN", [1, 2, 3]),
        (N_EFF, "100 : 1 : 3", [100, 10, 1]),
        (NOISE, "0:0.3:4", [0, 0.1, 0.2, 0.3]),
        (NOISE, "0,1e-3:0.1:3", [0, 0.001, 0.01, 0.1]),
        (GAMMA, "0.6:1:3", [0.6, 0.8, 1]),
        (GAMMA, "1:4:3:log", [1, 2, 4]),
        (D, "10:12:50", [10, 11, 12]),
        (deep.WEIGHT_DECAY, "-0.1:0.2:4,Optimal", [-0.1, 0, 0.1, 0.2, "optimal"]),
    ],
)
def test_lists_and_ranges(setting, text, values):
    assert parse_values(setting, text) == values


@given(st.floats(0.01, 1e8), st.floats(1.001, 1e9), st.integers(2, 50))
def test_a_range_keeps_its_ends_and_its_spacing(first, factor, count):
    values = parse_values(N_EFF, f"{first!r}:{first * factor!r}:{count}")
    assert (values[0], values[-1]) == (first, first * factor)
    assert values == pytest.approx(np.geomspace(first, first * factor, count), rel=1e-11)


def test_a_grid_holds_every_combination_once():
    rows = frame("sweep --network both --gamma 1,2 --weight-decay 0.1,1,optimal --n-eff 1:100:3")
    expected = []
    for network, gamma, decay, n in product(("quadratic", "diagonal"), (1, 2), (0.1, 1, None), (1, 10, 100)):
        problem = ps.Problem(network, gamma=gamma)
        point = ps.solve(problem, n, decay) if decay else ps.optimal(problem, n)
        expected.append((network, gamma, n, point.weight_decay, point.risk))
    columns = ["network", "gamma", "n_eff", "weight_decay", "risk"]
    pd.testing.assert_frame_equal(rows[columns], pd.DataFrame(expected, columns=columns), check_dtype=False)


def test_a_long_sweep_is_whole_in_every_form():
    line = "sweep --n-eff 1:1e6:25000"
    rows = frame(line)
    assert rows.risk.to_numpy() == pytest.approx(ps.solve(ps.Problem("quadratic"), rows.n_eff, 0.1).risk)
    assert [row["risk"] for row in strict_json(line)] == rows.risk.tolist()
    assert len(rows) == 25_000


def test_each_method_of_a_task_varies_only_what_it_has():
    rows = frame("sweep --task regression --alpha 1,2 --weight-decay 0.1,1 --width-ratio 0.5,2")
    counts = {"bayes_regression": 2, "ridge": 4, "kernel": 4, "random_features": 8}
    assert rows.method.value_counts().to_dict() == counts
    for row in rows.fillna({"weight_decay": 1.0, "width_ratio": 1.0}).itertuples():
        arguments = (row.alpha, row.weight_decay, TEACHER.layers[0], row.width_ratio)
        assert row.error == pytest.approx(ps.deep.error(TEACHER, row.method, *arguments).error)


def test_the_readable_table_states_fixed_settings_once():
    heading, _, names, *rows = run("sweep --gamma 2 --n-eff 1,10").out.splitlines()
    assert "gamma=2" in heading.split()
    assert names.split()[:3] == ["n_eff", "risk", "phase"]
    assert len(rows) == 2
