"""Steps of Adam on batches of rows."""

from cobblers.kernels.jit import kernel, step, u
from cobblers.kernels.layout import Stream
from cobblers.kernels.net.backward import backpropagate
from cobblers.kernels.net.forward import read_inputs, run_layer
from cobblers.kernels.net.layout import Batch, Examples, Layer, NetArrays, Optimiser, Sampler
from cobblers.kernels.net.vectors import SHORT, Floats32, fill_short, fma, load_short, sqrt
from cobblers.kernels.random import below, uniform
from cobblers.kernels.simd import store

# Added to every gradient, so that nothing decays into subnormal numbers, which are slow.
_TINY = 1e-15
EPSILON = 1e-12  # under Adam's root


@step
def _draw_epoch(sampler: Sampler) -> None:
    """Evenly spaced points draw each row as nearly as often as it is due. They come shuffled."""
    order, point, at = sampler.order, uniform(sampler.stream), 0
    for draw in range(len(order)):
        while at < len(sampler.rows) - 1 and sampler.ends[u(at)] <= point + draw:
            at += 1
        other = u(below(sampler.stream, draw + 1))
        order[draw] = order[other]
        order[other] = sampler.rows[u(at)]


@step
def _drop_out(layer: Layer, batch: Batch, masks: Floats32, stream: Stream) -> None:
    for place in range(len(batch.rows)):
        at = len(batch.rows) * layer.start + place * layer.width
        start = below(stream, len(masks) - layer.width)
        for unit in range(0, layer.width, SHORT):
            mask = load_short(masks, start + unit)
            store(batch.values, at + unit, load_short(batch.values, at + unit) * mask)
            store(batch.slopes, at + unit, load_short(batch.slopes, at + unit) * mask)


@step
def _update(parameters: Floats32, optimiser: Optimiser, number: int) -> None:
    """Shares that start at 1 do the work of Adam's correction for bias."""
    now = optimiser.schedule[number]
    mean_share, square_share, average_share = now[1], now[2], now[3]
    for index in range(len(optimiser.groups)):
        group = optimiser.groups[index]
        rate, penalty = now[0] * group.rate, group.penalty
        kept = 1.0 - min(rate * group.decay, 1.0)
        for at in range(group.start, group.stop, SHORT):
            value = load_short(parameters, at)
            slope = fma(value, penalty, load_short(optimiser.gradient, at)) + _TINY
            mean, square = load_short(optimiser.mean, at), load_short(optimiser.square, at)
            mean = fma(slope - mean, mean_share, mean)
            square = fma(slope * slope - square, square_share, square)
            value = fma(mean / sqrt(square + EPSILON), -rate, value * kept)
            average = load_short(optimiser.average, at)
            store(optimiser.average, at, fma(value - average, average_share, average))
            store(optimiser.gradient, at, fill_short(0.0))
            store(optimiser.mean, at, mean)
            store(optimiser.square, at, square)
            store(parameters, at, value)


@kernel
def take_steps(
    net: NetArrays,
    examples: Examples,
    sampler: Sampler,
    batch: Batch,
    optimiser: Optimiser,
    first: int,
    stop: int,
) -> None:
    """Take the steps with these numbers."""
    n_rows = len(batch.rows)
    for number in range(first, stop):
        drawn = number * n_rows % len(sampler.order)
        if drawn == 0:
            _draw_epoch(sampler)
        for place in range(n_rows):
            batch.rows[place] = sampler.order[u(drawn + place)]
        read_inputs(net, examples.table, batch)
        for index in range(len(net.layers)):
            run_layer(net, index, batch)
            if len(optimiser.masks) and 0 < index < len(net.layers) - 1:
                _drop_out(net.layers[index], batch, optimiser.masks, sampler.stream)
        backpropagate(net, examples, batch, optimiser)
        _update(net.parameters, optimiser, number)
