"""Order a category's levels so that the best set is a prefix."""

from cobblers.kernels.jit import step, u
from cobblers.kernels.layout import TIE, Floats, Ints


@step
def level_keys(
    cells: Floats,
    base: int,
    stride: int,
    bins: Ints,
    count: int,
    n_channels: int,
    by_class: bool,
    weights: Floats,
    keys: Floats,
) -> None:
    """Key each listed level by its mean of one channel: the one that varies most between levels.

    With two classes or one output, the best of all sets is then a prefix (Fisher 1958).
    """
    for k in range(count):
        weight = cells[u(2 * (base + bins[k]))]
        for channel in range(1, n_channels if by_class else 0):
            weight += cells[u(2 * (base + (channel >> 1) * stride + bins[k]) + (channel & 1))]
        weights[k] = weight
    chosen, most = 1, -1.0
    for channel in range(n_channels if n_channels > 2 else 0):
        if by_class or channel & 1:
            weight, total, squares = 0.0, 0.0, 0.0
            for k in range(count):
                part = cells[u(2 * (base + (channel >> 1) * stride + bins[k]) + (channel & 1))]
                weight, total = weight + weights[k], total + part
                squares += part * part / weights[k]
            if squares - total * total / weight > most + TIE * squares:
                chosen, most = channel, squares - total * total / weight
    for k in range(count):
        keys[k] = (
            cells[u(2 * (base + (chosen >> 1) * stride + bins[k]) + (chosen & 1))] / weights[k]
        )
