"""The gradient of a batch's loss."""

from cobblers.kernels.jit import step, u
from cobblers.kernels.net.layout import Batch, Examples, Layer, NetArrays, Optimiser
from cobblers.kernels.net.products import multiply, transpose
from cobblers.kernels.net.vectors import (
    SHORT,
    Floats32,
    clamp,
    exp,
    fill_short,
    fma,
    lane_max,
    lane_numbers,
    lane_sum,
    load_short,
)
from cobblers.kernels.simd import larger, store


@step
def _squared_error_slopes(last: Layer, examples: Examples, batch: Batch) -> None:
    for place in range(len(batch.rows)):
        at, row = len(batch.rows) * last.start + place * last.width, u(batch.rows[place])
        for unit in range(0, last.width, SHORT):
            store(batch.slopes, at + unit, fill_short(0.0))
        for k in range(last.size):
            batch.slopes[u(at + k)] = batch.values[u(at + k)] - examples.targets[row, k]


@step
def _log_loss_slopes(last: Layer, examples: Examples, batch: Batch) -> None:
    """The softmax less the smoothed label."""
    values, slopes, smoothing = batch.values, batch.slopes, examples.smoothing
    for place in range(len(batch.rows)):
        at = len(batch.rows) * last.start + place * last.width
        highest, total, unit = fill_short(-1e30), fill_short(0.0), 0
        while unit < last.width:
            is_padding = clamp(lane_numbers() + (unit + 1 - last.size), 0.0, 1.0)
            scores = fma(is_padding, -1e30, load_short(values, at + unit))
            store(slopes, at + unit, scores)
            highest, unit = larger(highest, scores), unit + SHORT
        shift, unit = lane_max(highest), 0
        while unit < last.width:
            odds = exp(load_short(slopes, at + unit) - shift)
            store(slopes, at + unit, odds)
            total, unit = total + odds, unit + SHORT
        scale, unit = 1.0 / lane_sum(total), 0
        while unit < last.width:
            store(
                slopes, at + unit, fma(load_short(slopes, at + unit), scale, -smoothing / last.size)
            )
            unit += SHORT
        slopes[u(at + int(examples.targets[u(batch.rows[place]), 0]))] -= 1.0 - smoothing


@step
def _input_gradients(net: NetArrays, examples: Examples, batch: Batch, gradient: Floats32) -> None:
    """Those of the inputs' scales, and of the embeddings."""
    first, n_rows = net.layers[0], len(batch.rows)
    start, n_numbers = n_rows * first.start, len(net.sources) - len(net.embeddings)
    for unit in range(0, first.width, SHORT):
        total = fill_short(0.0)
        for place in range(n_rows):
            at = place * first.width + unit
            total = fma(load_short(batch.slopes, start + at), load_short(batch.values, at), total)
        store(gradient, first.weights + unit, total)
    for k in range(len(net.embeddings)):
        unit = n_numbers + k
        scale, column = net.parameters[first.weights + unit], u(net.sources[unit])
        for place in range(n_rows):
            at = u(net.embeddings[k] + int(examples.table[u(batch.rows[place]), column]))
            gradient[at] += scale * batch.slopes[u(start + place * first.width + unit)]


@step
def backpropagate(net: NetArrays, examples: Examples, batch: Batch, optimiser: Optimiser) -> None:
    """Follows a forward pass. The embeddings' gradients are added to, and the others are set."""
    n_rows, n_layers = len(batch.rows), len(net.layers)
    values, slopes, gradient = batch.values, batch.slopes, optimiser.gradient
    if examples.classify:
        _log_loss_slopes(net.layers[n_layers - 1], examples, batch)
    else:
        _squared_error_slopes(net.layers[n_layers - 1], examples, batch)
    for index in range(n_layers - 1, -1, -1):
        layer = net.layers[index]
        start, width = n_rows * layer.start, layer.width
        for unit in range(0, width, SHORT):
            total = fill_short(0.0)
            for place in range(n_rows):
                at = start + place * width + unit
                slope = load_short(slopes, at)
                if index < n_layers - 1:
                    slope = slope * load_short(values, at)
                    store(slopes, at, slope)
                total = total + slope
            store(gradient, layer.biases + unit, total)
        if index:
            before, errors = net.layers[index - 1], (slopes, start, width)
            inputs, out = n_rows * before.start, (gradient, layer.weights, width)
            shape = (before.size, n_rows)
            multiply((values, inputs, 1), before.width, errors, out, shape, batch.is_wide)
            # The values of the layer before have served, and give way to the loss's slopes by them.
            transpose((net.parameters, layer.weights, width), optimiser.transposed, before.width)
            weights, out = (optimiser.transposed, 0, before.width), (values, inputs, before.width)
            multiply(errors, 1, weights, out, (n_rows, layer.size), batch.is_wide)
    _input_gradients(net, examples, batch, gradient)
