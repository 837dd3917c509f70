"""Limits on both sides, and what people type."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from phasescope.evolution.settings import GAMMA, N_EFF, NETWORK, NOISE, UNIT_POWER, WEIGHT_DECAY, D
from phasescope.settings import number_text

NUMBERS = (GAMMA, N_EFF, NOISE, WEIGHT_DECAY, D)


@pytest.mark.parametrize(
    ("setting", "low", "high"),
    [
        (GAMMA, math.nextafter(0.5, 1), 5),
        (NOISE, 0, 1e4),
        (WEIGHT_DECAY, 0, 1e15),
        (N_EFF, 1e-2, 1e18),
        (D, 10, 1e6),
    ],
)
def test_limits_hold_on_both_sides(setting, low, high):
    assert (setting.check(low), setting.check(high)) == (low, high)
    for outside in math.nextafter(low, -1), math.nextafter(high, math.inf):
        with pytest.raises(ValueError, match=f"^{setting.name} must be .*{number_text(high)}; got"):
            setting.check(outside)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("0,5", 0.5),
        (" 2.5 ", 2.5),
        ("1E−3", 1e-3),
        ("0,125", 0.125),
        ("٣", 3),
        ("１２", 12),
        ("-0", 0),
        ("1e-999", 0),
    ],
)
def test_typed_numbers(text, value):
    assert NOISE.parse(text) == value
    assert math.copysign(1, NOISE.parse(text)) == 1


@pytest.mark.parametrize(
    "text", ["nan", "inf", "-inf", "1e999", "²", "10²", "", "<b>1</b>", "1,2,3", "9" * 5000, "1 2"]
)
def test_typed_nonsense_is_refused_briefly(text):
    with pytest.raises(ValueError, match=r"^noise must be a number from 0 to 10000; got '.{0,40}$"):
        NOISE.parse(text)


def test_a_comma_before_three_digits_is_not_guessed():
    with pytest.raises(ValueError, match=r"ambiguous; write 1000, or 1 if the comma is a decimal mark"):
        N_EFF.parse("1,000")


@pytest.mark.parametrize("value", [None, "1", True, 1j, [1, 2], [[1], [1, 2]], 10**400])
def test_other_types_are_refused(value):
    with pytest.raises(ValueError, match=r"^gamma must be"):
        GAMMA.check(value)


def test_an_array_is_refused_by_its_first_bad_value():
    with pytest.raises(ValueError, match=r"got -2\.0"):
        N_EFF.check_array(np.array([[1, -2.0], [np.nan, 3]]))


def test_words_ignore_letter_case():
    assert NETWORK.parse(" Diagonal ") == "diagonal"
    assert (UNIT_POWER.parse("TRUE"), UNIT_POWER.parse("off")) == (True, False)


@given(st.sampled_from(NUMBERS), st.text() | st.text("0123456789.,e+-−_ ") | st.floats().map(repr))
def test_any_text_is_read_within_the_limits_or_refused_by_name(setting, text):
    try:
        value = setting.parse(text)
    except ValueError as error:
        outcome = str(error).startswith(setting.name)
    else:
        outcome = setting.low <= value <= setting.high and setting.parse(setting.text(value)) == value
    assert outcome
