import numpy as np
import pytest
from scipy.special import xlogy

from cobblers.kernels import simd
from cobblers.kernels.jit import kernel
from cobblers.kernels.layout import Floats, Ints
from cobblers.kernels.vector_math import x_log2_x

pytestmark = pytest.mark.usefixtures("empty_cache")


@kernel
def exercise(numbers: Floats, integers: Ints, out: Floats):
    vector, indices = simd.load(numbers, 1), simd.load(integers, 0)
    simd.store(out, 0, simd.running_total(vector))
    simd.store(out, 8, simd.gather(numbers, 1, indices))
    simd.store(out, 16, simd.where(vector > 0.5, 1 - vector, vector / 3))
    return simd.largest(vector), simd.smallest(vector), simd.bits(vector > 0.5)


@kernel
def each_x_log2_x(numbers: Floats):
    for at in range(0, len(numbers), simd.WIDTH):
        simd.store(numbers, at, x_log2_x(simd.load(numbers, at)))


@kernel
def load_checked(numbers: Floats, at: int):
    return simd.total(simd.load(numbers, at))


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


def test_bounds_checks_cover_every_lane(monkeypatch):
    monkeypatch.setenv("NUMBA_BOUNDSCHECK", "1")
    assert load_checked(np.ones(9), 1) == 8
    for at in (-1, 2):
        with pytest.raises(IndexError):
            load_checked(np.ones(9), at)
