"""Where a split's threshold lies between the values on its two sides."""

from cobblers.kernels.jit import kernel, step
from cobblers.kernels.layout import Floats


@step
def midpoint(lower: float, upper: float) -> float:
    """Halfway, or `lower` where the two are so close that halfway would round up to `upper`."""
    middle = lower / 2 + upper / 2
    return middle if lower <= middle < upper else lower


@kernel
def fill_midpoints(lower: Floats, upper: Floats, thresholds: Floats) -> None:
    for k in range(len(thresholds)):
        thresholds[k] = midpoint(lower[k], upper[k])
