"""Logarithms and exponentials of vectors, which the C library has only for scalars."""

import math

from cobblers.kernels.jit import step
from cobblers.kernels.simd import Lanes, exponent, larger, mantissa, power_of_two, splat, where

LN2 = math.log(2)
_ROOT_TWO, _TWO_OVER_LN2 = math.sqrt(2), 2 / LN2
_TO_WHOLE = 1.5 * 2.0**52  # adding and subtracting this rounds a number


@step
def x_log2_x(x: Lanes) -> Lanes:
    """To full precision, by the series for atanh."""
    high = mantissa(x) > _ROOT_TWO
    near_one = mantissa(x) * where(high, 0.5, 1.0)
    ratio = (near_one - 1.0) / (near_one + 1.0)
    series = splat(0.0)
    for term in range(10):
        series = series * (ratio * ratio) + 1.0 / (19 - 2 * term)
    return x * (exponent(x) + where(high, 1.0, 0.0) + _TWO_OVER_LN2 * ratio * series)


@step
def exp(x: Lanes) -> Lanes:
    """For x of at most 0."""
    x = larger(x, -700.0)
    whole = (x * (1 / LN2) + _TO_WHOLE) - _TO_WHOLE
    rest, series = x - whole * LN2, splat(1.0)
    for term in range(12):
        series = 1.0 + series * (rest * (1.0 / (12 - term)))
    return series * power_of_two(whole)
