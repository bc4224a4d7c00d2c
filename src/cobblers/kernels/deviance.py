"""The Poisson criterion's impurity, for single values."""

import math

from cobblers.kernels.jit import step


@step
def half_deviance(value: float, mean: float) -> float:
    if value == mean or value == 0 or mean == 0:
        return max(mean - value, 0.0)
    ratio = max(value / mean, 1e-300)
    return mean * max(ratio * math.log(ratio) - (ratio - 1), 0.0)
