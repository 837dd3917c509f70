"""Settings, presets, messages and results, as a user meets them."""

import dataclasses
import math
import pickle
import subprocess
import sys

import numpy as np
import pytest

from phasescope import deep
from phasescope.deep import Layer, Teacher, settings

MAIN, FEATURES = deep.build({})


def test_teacher_is_a_frozen_value():
    first = Teacher([Layer("erf", 2)], 2, 0, ([2.5, 0.3, 0.3, 9], [0.5, 0.25, 0.25, 0]))
    second = Teacher((Layer("erf", 2.0),), 2.0, 0.0, "0.3 2.5")
    assert first == second == pickle.loads(pickle.dumps(first))
    assert hash(first) == hash(second)
    assert pickle.loads(pickle.dumps(first)).rho == first.rho
    with pytest.raises(dataclasses.FrozenInstanceError):
        first.noise = 1


def test_a_changed_teacher_has_its_own_recursion():
    assert dataclasses.replace(MAIN, noise=1.0).epsilon_r == MAIN.epsilon_r + 1


def test_stages_end_in_the_linear_teacher():
    teacher = Teacher([Layer("sign")] * 3, readout_variance=2.0, noise=0.5, input_spectrum="4")
    assert [stage.signal for stage in teacher.stages] == pytest.approx((2 / math.pi) ** np.arange(1, 4))
    assert [stage.variance for stage in teacher.stages] == pytest.approx([1, 1, 1])
    assert teacher.rho == pytest.approx(2 * (2 / math.pi) ** 3 / 4)
    assert teacher.output_variance == pytest.approx(2.5)


def test_broadcasting_and_tables():
    alpha = np.array([1.0, 2.0, 3.0])
    found = deep.error(MAIN, "random_features", alpha, [[[0.1]], [[1.0]]], FEATURES, [[0.5], [4.0]])
    assert found.error.shape == found.weight_decay.shape == (2, 2, 3)
    single = deep.error(MAIN, "random_features", 3, 1.0, FEATURES, 0.5)
    assert isinstance(single.error, float)
    assert found.error[1, 0, 2] == pytest.approx(single.error, rel=1e-12)
    assert not np.shares_memory(deep.error(MAIN, "ridge", alpha).alpha, alpha)
    assert list(deep.error(MAIN, "bayes_regression", alpha).to_frame()) == [
        "method",
        "alpha",
        "error",
        "layers",
        "readout_variance",
        "noise",
        "input_spectrum",
    ]
    assert deep.error(MAIN, "logistic", []).error.shape == (0,)


def test_admissible_ranges():
    kernel = deep.admissible_range(MAIN, "kernel", Layer("sign"))
    assert kernel.low == pytest.approx(2 / math.pi - 1)
    assert kernel.low not in kernel
    assert np.nextafter(kernel.low, 0) in kernel
    assert 0 in deep.admissible_range(MAIN, "ridge")
    assert 0 not in deep.admissible_range(MAIN, "logistic")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: deep.error(MAIN, "kernel", 1, -0.4, Layer("sign")), r"above -0\.36338.*got -0\.4"),
        (lambda: deep.error(MAIN, "ridge", 1, [1, -1e-9]), r"weight_decay .* from 0 to 1e15; got -1e-09"),
        (lambda: deep.error(MAIN, "ridge", 1, "best"), r"'optimal' or.* from 0 to"),
        (lambda: deep.error(MAIN, "ridge", 1, math.nan), "weight_decay"),
        (lambda: deep.error(MAIN, "logistic", 1, 0), "above 0"),
        (lambda: deep.error(MAIN, "logistic", 1, 1e-99), "at least 1e-60"),
        (lambda: deep.error(MAIN, "ridge", -1), "alpha must be"),
        (lambda: deep.error(MAIN, "lasso", 1), "method must be one of"),
        (lambda: deep.error(MAIN, "kernel", 1), "features must be a Layer"),
        (lambda: deep.error(MAIN, "random_features", 1, 1, FEATURES), "width_ratio must be"),
        (lambda: deep.error(MAIN, "ridge", [1, 2], [1, 2, 3]), "must broadcast"),
        (lambda: deep.error("main", "ridge", 1), "teacher must be"),
        (lambda: Layer("gelu"), "activation must be one of"),
        (lambda: Layer("tanh", 0), "gain must be"),
        (lambda: Teacher(Layer("tanh")), "list of Layer"),
        (lambda: Teacher([Layer("tanh")] * 1001), "at most 1000"),
        (lambda: Teacher([Layer("identity", 1e6)] * 30), "after layer 9"),
        (lambda: Teacher([], input_spectrum=([1, 2], [1, 1])), "sum to 1"),
        (lambda: Teacher([], input_spectrum=([0, 2], [0.5, 0.5])), "input_spectrum value"),
        (lambda: Teacher([], input_spectrum=([1, 2], [1])), "lists of one length"),
        (lambda: settings.LAYERS.parse("tanh erf:x"), "layer 2: gain"),
        (lambda: settings.LAYERS.parse("tanh:1:1:1"), "activation:gain:variance"),
        (lambda: settings.LAYERS.parse("tanh " * 50_000), "at most 100000 characters"),
        (lambda: settings.INPUT_SPECTRUM.parse("1:0.5 2"), "value:weight pairs"),
        (lambda: settings.INPUT_SPECTRUM.parse("1,2"), "ambiguous"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(
    "text",
    [
        "erf:1:1.5 sign:1:0.8 tanh",
        " ERF : 1 : 1.5,Sign:1:0.8, tanh:1\n",
        "erf:1:1,5; sign:1:0,8; tanh;",
    ],
)
def test_layers_as_typed(text):
    value = settings.LAYERS.parse(text)
    assert value == (("erf", 1, 1.5), ("sign", 1, 0.8), ("tanh", 1, 1))
    assert settings.LAYERS.text(value) == "erf:1:1.5 sign:1:0.8 tanh"


@pytest.mark.parametrize(
    "text", ["0.3:0.6 2.5:0.4", "2.5:0.4, 0.3:0.6", "0.3:0.6,2.5:0.4", "0,3:0,6;2,5:0,4"]
)
def test_spectrum_as_typed(text):
    value = settings.INPUT_SPECTRUM.parse(text)
    assert value == ((0.3, 2.5), (0.6, 0.4))
    assert settings.INPUT_SPECTRUM.text(value) == "0.3:0.6 2.5:0.4"


@pytest.mark.parametrize("preset", deep.PRESETS.values(), ids=deep.PRESETS)
def test_a_preset_survives_a_link(preset):
    for name, value in preset.values.items():
        setting = settings.SETTINGS[name]
        assert setting.parse(setting.text(value)) == value


@pytest.mark.parametrize(
    ("name", "field", "expected"),
    [
        ("main_regression", "weight_decay", 0.3727894484),
        ("one_layer", "weight_decay", 0),
        ("negative_penalty", "weight_decay", -0.1260550938),
        ("double_descent", "error", 1.072308217),
    ],
)
def test_preset_check_values(name, field, expected):
    values = deep.PRESETS[name].values
    teacher, features = deep.build(values)
    found = deep.error(
        teacher, values["method"], values["alpha"], values["weight_decay"], features, values["width_ratio"]
    )
    assert getattr(found, field) == pytest.approx(expected, rel=1e-9)


def test_unlike_layers_replace_the_depth():
    teacher, _ = deep.build({"depth": 5, "layers": "erf:1:1.5 sign"})
    assert teacher.layers == (Layer("erf", 1, 1.5), Layer("sign"))


def test_theory_loads_no_simulation():
    code = (
        "import sys, phasescope as ps; ps.deep.error;"
        "assert not {'phasescope.simulation', 'pandas', 'scipy.optimize'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
