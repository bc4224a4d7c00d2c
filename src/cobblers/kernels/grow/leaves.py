"""A leaf's value, from the rows' true weights."""

from cobblers.kernels.class_shares import to_shares
from cobblers.kernels.deviance import half_deviance
from cobblers.kernels.grow.workspace import GrowerState, TreeBuffers
from cobblers.kernels.jit import step, u
from cobblers.kernels.layout import Floats, Ints


@step
def class_leaf(
    samples: Floats, n_rows: int, pure_value: Ints, tree: TreeBuffers, state: GrowerState
) -> tuple[int, float]:
    """Return the leaf's row of the value table, and its weight."""
    label, weight = int(samples[1]), 0.0
    for i in range(n_rows):
        weight += samples[u(2 * i)]
    if samples[1] == samples[u(2 * n_rows - 1)]:
        if pure_value[u(label)] >= 0:
            return pure_value[u(label)], weight
        pure_value[u(label)] = state.n_values
    shares = tree.values[u(state.n_values)]
    for k in range(len(shares)):
        shares[k] = 0.0
    for i in range(n_rows):
        shares[u(int(samples[u(2 * i + 1)]))] += samples[u(2 * i)]
    to_shares(shares)
    state.n_values += 1
    return state.n_values - 1, weight


@step
def mean_leaf(
    outputs: Floats,
    rows: Ints,
    samples: Floats,
    is_poisson: bool,
    tree: TreeBuffers,
    state: GrowerState,
) -> tuple[int, float]:
    """Return the leaf's row of the value table, and its weight."""
    weight, variance = 0.0, 0.0
    for output in range(len(outputs)):
        origin = outputs[output, u(rows[0])] if output else samples[1]
        weight, total, squares = 0.0, 0.0, 0.0
        for i in range(len(rows)):
            value = (outputs[output, u(rows[i])] if output else samples[u(2 * i + 1)]) - origin
            term = samples[u(2 * i)]
            weight, total = weight + term, total + term * value
            squares += term * value * value
        mean = total / weight
        tree.values[u(state.n_values), output] = origin + mean
        if is_poisson:
            for i in range(len(rows)):
                deviance = half_deviance(outputs[output, u(rows[i])], origin + mean)
                variance += samples[u(2 * i)] / weight * deviance
        else:
            variance += max(squares / weight - mean * mean, 0.0)
    tree.variances[u(state.n_values)] = variance
    state.n_values += 1
    return state.n_values - 1, weight
