"""The theory against values computed by separate code."""

import json
from pathlib import Path

import pytest

from phasescope import deep

CASES = json.loads((Path(__file__).parents[1] / "reference" / "deep.json").read_text())


def teacher_of(case):
    given = case["teacher"]
    return deep.Teacher(
        [deep.Layer(**layer) for layer in given["layers"]],
        given["readout_variance"],
        given["noise_variance"],
        (given["spectrum"]["values"], given["spectrum"]["weights"]),
    )


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['id']}-{case['method']}")
def test_reference_value(case):
    teacher, method = teacher_of(case), case["method"]
    if method in ("rho", "epsilon_r"):
        assert getattr(teacher, method) == pytest.approx(case["value"], rel=1e-9)
        return
    features = deep.Layer(**case["features"]) if "features" in case else None
    found = deep.error(
        teacher, method, case["alpha"], case.get("lambda", "optimal"), features, case.get("gamma")
    )
    assert found.error == pytest.approx(case["value"], rel=1e-9)
    if "lambda_optimal" in case:
        searched = method in ("logistic", "random_features")  # their reference has five digits
        assert found.weight_decay == pytest.approx(case["lambda_optimal"], rel=1e-4 if searched else 1e-9)
