"""Pick a training target from each leaf."""

from cobblers.kernels.jit import kernel, u
from cobblers.kernels.layout import Floats, Ints, Longs


@kernel
def pick_leaf_targets(
    y: Floats, ascending: Longs, weights: Floats, leaf_index: Ints, to_pass: Floats, picked: Floats
) -> None:
    """Pick each leaf's lowest target up to which its rows weigh more than `to_pass`."""
    for row in ascending:
        leaf, weight = u(leaf_index[u(row)]), weights[u(row)]
        is_reached = (weight > 0) & (to_pass[leaf] >= 0)
        picked[leaf] = y[u(row)] if is_reached else picked[leaf]
        to_pass[leaf] -= weight
