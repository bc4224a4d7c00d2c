import numba
import numpy as np
import pytest
from scipy.special import xlogy

from cobblers.kernels import lanes
from cobblers.kernels.criteria import x_log2_x


@numba.njit
def exercise(numbers, integers, out):
    vector, indices = lanes.load(numbers, 1), lanes.load(integers, 0)
    lanes.store(out, 0, lanes.running_total(vector))
    lanes.store(out, 8, lanes.gather(numbers, 1, indices))
    lanes.store(out, 16, lanes.where(vector > 0.5, 1 - vector, vector / 3))
    return lanes.largest(vector), lanes.smallest(vector), lanes.bits(vector > 0.5)


@numba.njit
def each_x_log2_x(numbers):
    for at in range(0, len(numbers), lanes.WIDTH):
        lanes.store(numbers, at, x_log2_x(lanes.load(numbers, at)))


@numba.njit(boundscheck=True)
def load_checked(numbers, at):
    return lanes.total(lanes.load(numbers, at))


def test_vector_operations_equal_numpys():
    rng = np.random.default_rng(0)
    numbers, integers, out = rng.random(9), rng.integers(0, 8, 8, np.int32), np.empty((3, 8))
    vector = numbers[1:]
    bits = int((vector > 0.5) @ 2 ** np.arange(8))
    assert exercise(numbers, integers, out) == (vector.max(), vector.min(), bits)
    expected = vector.cumsum(), vector[integers], np.where(vector > 0.5, 1 - vector, vector / 3)
    np.testing.assert_allclose(out, expected, rtol=1e-15)


def test_the_vector_logarithm_has_full_precision():
    numbers = np.append(np.random.default_rng(0).random(998) ** 9, [0, 1])
    expected = xlogy(numbers, numbers) / np.log(2)
    each_x_log2_x(numbers)
    np.testing.assert_allclose(numbers, expected, rtol=2e-15)


def test_bounds_checks_cover_every_lane():
    assert load_checked(np.ones(9), 1) == 8
    for at in (-1, 2):
        with pytest.raises(IndexError):
            load_checked(np.ones(9), at)
