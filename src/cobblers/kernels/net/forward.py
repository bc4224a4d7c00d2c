"""From rows of a table to a net's outputs."""

from cobblers.kernels.jit import kernel, shared_step, step, u
from cobblers.kernels.net.layout import LOGISTIC, RELU, SILU, Batch, Layer, NetArrays
from cobblers.kernels.net.products import multiply
from cobblers.kernels.net.vectors import (
    SHORT,
    Floats32x2D,
    Vector,
    clamp,
    exp,
    fill_short,
    fma,
    load_short,
    sine_and_cosine,
)
from cobblers.kernels.simd import larger, store

_LINEAR, _SINE = -1, -2


@step
def _activate(x: Vector, activation: int) -> tuple[Vector, Vector]:
    """The value and the slope."""
    if activation == _LINEAR:
        return x, fill_short(1.0)
    if activation == _SINE:
        return sine_and_cosine(x)
    if activation == RELU:
        return larger(x, 0.0), clamp(x * 1e30, 0.0, 1.0)
    gate = 1.0 / (1.0 + exp(x * (-1.0 if activation in (SILU, LOGISTIC) else -2.0)))
    if activation == SILU:
        value = x * gate
        return value, fma(value, 1.0 - gate, gate)
    if activation == LOGISTIC:
        return gate, gate * (1.0 - gate)
    value = fma(gate, 2.0, -1.0)
    return value, 1.0 - value * value


@step
def read_inputs(net: NetArrays, table: Floats32x2D, batch: Batch) -> None:
    width, n_numbers = net.layers[0].width, len(net.sources) - len(net.embeddings)
    for place in range(len(batch.rows)):
        row, at = table[u(batch.rows[place])], place * width
        for k in range(n_numbers):
            batch.values[u(at + k)] = row[u(net.sources[k])]
        for k in range(len(net.embeddings)):
            level = int(row[u(net.sources[u(n_numbers + k)])])
            batch.values[u(at + n_numbers + k)] = net.parameters[u(net.embeddings[k] + level)]


@shared_step
def run_layer(net: NetArrays, index: int, batch: Batch) -> None:
    layer: Layer = net.layers[index]
    n_rows, values, width = len(batch.rows), batch.values, layer.width
    start, activation = n_rows * layer.start, net.activation
    if index:
        before = net.layers[index - 1]
        left, right = (
            (values, n_rows * before.start, before.width),
            (net.parameters, layer.weights, width),
        )
        multiply(left, 1, right, (values, start, width), (n_rows, before.size), batch.is_wide)
    for unit in range(0, width, SHORT):
        bias, scale, source = (
            load_short(net.parameters, layer.biases + unit),
            fill_short(1.0),
            start,
        )
        if index == 0:
            scale, source = load_short(net.parameters, layer.weights + unit), 0
            activation = _SINE if unit < net.n_periodic else _LINEAR
        elif index == len(net.layers) - 1:
            activation = _LINEAR
        for row in range(n_rows):
            at = row * width + unit
            value, slope = _activate(fma(load_short(values, source + at), scale, bias), activation)
            store(values, start + at, value)
            store(batch.slopes, start + at, slope)


@kernel
def predict_outputs(net: NetArrays, table: Floats32x2D, batch: Batch, out: Floats32x2D) -> None:
    """Fill `out`, which is [row, output]."""
    n_rows, last = len(batch.rows), net.layers[len(net.layers) - 1]
    for first in range(0, len(table), n_rows):
        for place in range(n_rows):
            batch.rows[place] = min(first + place, len(table) - 1)
        read_inputs(net, table, batch)
        for index in range(len(net.layers)):
            run_layer(net, index, batch)
        for place in range(min(n_rows, len(table) - first)):
            at = n_rows * last.start + place * last.width
            for k in range(last.size):
                out[u(first + place), k] = batch.values[u(at + k)]
