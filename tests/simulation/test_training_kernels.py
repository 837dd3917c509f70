"""The trainers' compiled building blocks against NumPy."""

import numpy as np
import pytest
from numba import njit

from phasescope.networks.normals import fill_normal
from phasescope.networks.sampling import generator
from phasescope.numerics import loops


def test_the_normal_numbers_are_numpys_bit_for_bit():
    ours, numpys = generator(0, 1, 2), generator(0, 1, 2)
    for shape in (1, 1), (0, 5), (3, 7), (2, 1), (1001, 999), (5, 5):  # a million reach the tails
        matrix = np.empty(shape, np.float32)
        fill_normal(ours, matrix)
        assert matrix.tobytes() == numpys.standard_normal(shape, np.float32).tobytes()
        assert ours.standard_normal() == numpys.standard_normal()


def test_a_triangle_of_normal_numbers_is_filled_row_by_row():
    matrix, expected = np.zeros((2, 9, 9), np.float32)
    fill_normal(generator(0, 1, 2), matrix, below_diagonal=True)
    expected[np.tril_indices(9, -1)] = generator(0, 1, 2).standard_normal(36, np.float32)
    np.testing.assert_array_equal(matrix, expected)


@pytest.mark.parametrize("precision", [np.float32, np.float64])
def test_the_loops_stop_at_the_end_of_the_shorter_vector(precision):
    @njit
    def add_and_dot(total, vector):
        loops.add(total, 3.0, vector)
        return loops.dot(vector, total)

    for size in range(70):
        vector, total = np.arange(100, dtype=np.float32)[:size], np.ones(100, precision)
        assert add_and_dot(total, vector) == vector @ (1 + 3 * vector)
        np.testing.assert_array_equal(total, 1 + 3 * np.pad(vector, (0, 100 - size)))
