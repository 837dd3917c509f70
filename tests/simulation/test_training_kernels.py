"""The trainers' compiled building blocks against NumPy."""

import numpy as np
import pytest
from numba import njit

from phasescope.networks.normals import fill_normal
from phasescope.networks.quadratic.training import products
from phasescope.networks.sampling import generator
from phasescope.numerics import eigen, loops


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


@pytest.mark.parametrize("precision", [np.float32, np.float64])
@pytest.mark.parametrize(("rows", "columns"), [(1, 1), (7, 17), (18, 8), (37, 55), (50, 70)])
@pytest.mark.parametrize("order", "CF")
def test_the_product_is_numpys(rows, columns, precision, order):
    rng = np.random.default_rng(0)
    left = rng.standard_normal((rows, columns)).astype(precision, order)
    right = np.triu(rng.random((columns, columns)))
    for part in products.WHOLE, products.UPPER_RIGHT, products.UPPER_RESULT:
        result = products.padded(np.ones((rows + 1, columns)), precision)
        products.add_product(result, left, products.padded(right, precision), part)
        wanted = np.triu if part == products.UPPER_RESULT else np.array
        np.testing.assert_allclose(wanted(result[:rows, :columns]), wanted(1 + left @ right), atol=1e-4)
        assert (result[rows, :columns] == 1).all()


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
@pytest.mark.parametrize("size", [0, 1, 2, 8, 29, 100, 201])
@pytest.mark.parametrize("kind", ["random", "repeated", "graded", "diagonal", "zero"])
def test_the_eigensystem_rebuilds_the_matrix(kind, size, scale):
    rng = np.random.default_rng(size)
    known = {"repeated": np.arange(size) % 3, "graded": 0.1 ** np.arange(size), "zero": np.zeros(size)}
    spectrum = known.get(kind, rng.standard_normal(size))
    basis = np.eye(size) if kind == "diagonal" else np.linalg.qr(rng.standard_normal((size, size)))[0]
    matrix = (basis * spectrum) @ basis.T
    values, vectors = eigen.eigensystem(scale * matrix)
    close = {"rtol": 0, "atol": 1e-13}
    np.testing.assert_allclose(values / scale, np.sort(spectrum)[::-1], **close)
    np.testing.assert_allclose(np.sort(eigen.eigenvalues(scale * matrix)) / scale, np.sort(spectrum), **close)
    np.testing.assert_allclose(vectors @ vectors.T, np.eye(size), **close)
    np.testing.assert_allclose((vectors.T * (values / scale)) @ vectors, matrix, **close)
