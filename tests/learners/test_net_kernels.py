import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from cobblers.kernels.net.layout import ACTIVATIONS, Examples
from cobblers.learners.net import shape as shapes
from cobblers.learners.net.descent import Descent, Recipe
from cobblers.learners.net.function import outputs
from reference import nets
from reference.problems import pick

N_ROWS = 32
each_seed = pytest.mark.parametrize("seed", range(16))


def draw_descent(seed, **changes):
    """A net at random weights, whose every batch is the whole table."""
    rng = np.random.default_rng(seed)
    n_numbers, n_periodic = pick(rng, 1, 5, 18), pick(rng, 0, 16)
    n_embedded, n_classes = pick(rng, 0, 3), pick(rng, 0, 0, 2, 16, 19)
    sources = [*rng.integers(n_numbers, size=n_periodic), *range(n_numbers)]
    hidden = [(), (1,), (3,), (17, 5), (64, 70), (7, 16, 33)][seed % 6]
    shape = shapes.NetShape(
        np.array(sources + [n_numbers] * n_embedded),
        n_periodic,
        np.full(n_embedded, 6),
        np.array([*hidden, n_classes or 1]),
        ACTIVATIONS[seed // 4 % 4],
    )
    table = np.column_stack([rng.normal(size=(N_ROWS, n_numbers)), rng.integers(6, size=N_ROWS)])
    y = rng.integers(n_classes, size=N_ROWS) if n_classes else rng.normal(size=N_ROWS)
    examples = Examples(np.float32(table), np.float32(y)[:, None], n_classes > 0, 0.1)
    recipe = Recipe(40, N_ROWS, 0.01, 0.0, 0.0, 1.0)._replace(**changes)
    descent = Descent(shape, examples, recipe, rng)
    descent.net.parameters[shape.unpadded] += rng.normal(0, 0.1, len(shape.unpadded))
    descent.train_on(np.arange(N_ROWS, dtype=np.int32), np.ones(N_ROWS))
    return shape, examples, descent


@each_seed
def test_outputs_after_training_are_the_references(seed):
    """By then the padding holds rubbish, which must not reach them."""
    shape, examples, descent = draw_descent(seed, dropout=0.2)
    descent.advance(40)
    expected = nets.outputs(shape, descent.net.parameters, examples.table)
    assert_allclose(outputs(shape, descent.net, examples.table), expected, atol=2e-5, rtol=2e-5)


@each_seed
def test_the_gradient_is_the_slope_of_the_loss(seed):
    shape, examples, descent = draw_descent(seed)
    descent.optimiser.groups["penalty"] = 0
    start = descent.net.parameters.astype(float)
    descent.advance(1)  # after which Adam's mean is the gradient
    layers, embeddings = shape.parts(np.arange(shape.n_padded))
    rng = np.random.default_rng(seed)
    for part in [*(part for layer in layers for part in layer), *embeddings]:
        places = [part.flat[0], part.flat[-1], *rng.choice(part.ravel(), 4)]
        expected = [nets.slope(shape, start, examples, place) for place in places]
        assert_allclose(descent.optimiser.mean[places], expected, atol=2e-4, rtol=2e-4)


def test_steps_are_those_of_adamw_with_a_penalty():
    shape, examples, descent = draw_descent(2, alpha=2.0, decay=0.5)
    place, mean, square = shape.layers[1]["weights"], 0.0, 0.0
    for step in range(1, 6):
        before, rate = descent.net.parameters.astype(float), descent.optimiser.schedule[step - 1, 0]
        slope = nets.slope(shape, before, examples, place) + 2.0 * before[place]
        mean, square = 0.9 * mean + 0.1 * slope, 0.99 * square + 0.01 * slope**2
        move = mean / (1 - 0.9**step) / np.sqrt(square / (1 - 0.99**step))
        descent.advance(step)
        expected = before[place] * (1 - 0.5 * rate) - rate * move
        assert descent.net.parameters[place] == pytest.approx(expected, abs=1e-6)


def test_the_width_of_the_processor_changes_no_bit(monkeypatch):
    results = []
    for is_wide in (False, True):
        monkeypatch.setattr(shapes, "has_wide_vectors", lambda is_wide=is_wide: is_wide)
        descent = draw_descent(4, dropout=0.1)[2]
        descent.advance(40)
        results.append(descent.averaged.parameters)
    assert_array_equal(*results)


def test_an_epoch_draws_each_row_as_often_as_it_is_due():
    descent, weights = draw_descent(1)[2], np.random.default_rng(0).exponential(size=N_ROWS) ** 2
    descent.train_on(np.arange(N_ROWS, dtype=np.int32), weights)
    counts = []
    for step in range(1, 41):
        descent.advance(step)
        counts.append(np.bincount(descent._sampler.order, minlength=N_ROWS))
    assert np.abs(counts - weights / weights.mean()).max() < 1
    assert_allclose(np.mean(counts, axis=0), weights / weights.mean(), atol=0.25)
