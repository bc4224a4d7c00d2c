"""Coordinate descent on a quadratic with a lasso penalty."""

from cobblers.kernels.jit import kernel
from cobblers.kernels.layout import Floats, Floats2D


@kernel
def descend_coordinates(
    hessian: Floats2D,
    gradient: Floats,
    penalties: Floats,
    point: Floats,
    tolerance: float,
    most_sweeps: int,
) -> None:
    """Move `point`, and its `gradient` with it, until a sweep gains at most `tolerance`."""
    for _ in range(most_sweeps):
        gain = 0.0
        for j in range(len(point)):
            curvature = hessian[j, j]
            pull = curvature * point[j] - gradient[j]
            shrunk = max(pull - penalties[j], 0.0) + min(pull + penalties[j], 0.0)
            move = shrunk / curvature - point[j]
            if move != 0:
                point[j] = shrunk / curvature
                gain += curvature * move * move
                for k in range(len(point)):
                    gradient[k] += hessian[j, k] * move
        if gain <= tolerance:
            break
