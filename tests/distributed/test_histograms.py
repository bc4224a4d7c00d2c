"""Bins, codes and histograms, against plain NumPy."""

import numpy as np
import pytest

from cobblers.distributed.bins import Bins, FeatureBins
from cobblers.distributed.sketches import COLUMN_POINTS, ColumnSketch
from cobblers.kernels.remote.shard_counts import CHUNK, Chunk, Targets, count_nodes


def sketch_of(column, labels, ends):
    parts = zip(np.split(column, ends), np.split(labels, ends), strict=True)
    return ColumnSketch.merge(
        [ColumnSketch.of({k: part[y == k] for k in set(y)}) for part, y in parts]
    )


def test_bins_are_even_whatever_the_partitions_and_finer_in_the_tails():
    column = np.sort(np.random.default_rng(0).lognormal(size=200_000))
    sketch = sketch_of(column, np.zeros(len(column)), [10, 20, 30, 150_000])
    sizes = np.bincount(FeatureBins.of_sketch(sketch).edges.searchsorted(column))
    assert len(sketch.rows.values) <= 2 * COLUMN_POINTS
    assert sizes.max() < len(column) / 140
    assert max(sizes[:4].sum(), sizes[-4:].sum()) < 100


@pytest.mark.parametrize("n_classes", [1, 2, 31, 32, 90])
def test_a_code_fits_a_byte_and_a_heavy_tie_has_its_own(n_classes):
    random = np.random.default_rng(0)
    column = random.normal(size=50_000) * 10
    column = np.where(random.random(len(column)) < 0.9, column.round() % 25, column)
    column[::50] = np.nan
    bins = FeatureBins.of_sketch(sketch_of(column, random.integers(n_classes, size=50_000), [900]))
    [codes] = Bins([bins]).code(column[None])
    assert codes.dtype == np.uint8
    assert np.array_equal(
        codes, np.where(np.isnan(column), bins.n_bins, bins.edges.searchsorted(column))
    )
    assert np.array_equal(codes == codes[column == 0][0], column == 0)


def test_few_values_get_a_bin_each_however_rare():
    column = np.append(np.zeros(99_999), np.arange(255.0))
    bins = FeatureBins.of_sketch(sketch_of(column, np.zeros(len(column)), [50_000, 100_100]))
    assert np.array_equal(Bins([bins]).code(column[None])[0], column)


@pytest.mark.parametrize("n_features", [1, 4, 7])
@pytest.mark.parametrize("n_classes", [0, 3])
def test_histograms_are_plain_sums_and_the_same_in_any_order(n_features, n_classes):
    random, n_rows = np.random.default_rng(0), CHUNK + 77
    codes = random.integers(5, size=(n_features, n_rows), dtype=np.uint8)
    weights = random.random(n_rows) * (random.random(n_rows) < 0.9) / n_rows / 2
    labels, nodes = random.integers(3, size=(2, n_rows), dtype=np.int32)
    values, slots = random.uniform(-1, 1, n_rows), np.array([1, -1, 0], np.int32)

    def count(rows):
        cells = np.zeros((2, 3 if n_classes else 2, 5 * n_features + 5, 2))
        given = (labels[rows], values[:0]) if n_classes else (labels[:0], values[rows])
        targets, first_bins = Targets(weights[rows], *given), 5 * np.arange(n_features + 1)
        table = codes.take(rows, axis=1)
        count_nodes(
            table, first_bins, targets, 1.0, 1.0, nodes[rows], slots, True, Chunk.empty(), cells
        )
        return cells[:, :, :-5].transpose(0, 1, 3, 2).reshape(2, -1, n_features, 5)

    counted = count(np.arange(n_rows))
    assert np.array_equal(counted, sum(map(count, np.array_split(random.permutation(n_rows), 3))))
    channels = [weights, weights * values, weights > 0, weights * values**2]
    if n_classes:
        channels = [*(weights * (labels == k) for k in range(4)), weights > 0, 0 * weights]
    expected = [
        [[np.bincount(row, channel * (nodes == node), 5) for row in codes] for channel in channels]
        for node in (2, 0)
    ]
    np.testing.assert_allclose(counted, expected, atol=1e-12)


def test_a_row_with_a_hessian_near_zero_keeps_its_gradient():
    zero, cells = np.zeros(1, np.int32), np.zeros((1, 2, 2, 2))
    targets, codes = (
        Targets(np.array([1e-18]), zero[:0], np.array([1e8])),
        np.zeros((1, 1), np.uint8),
    )
    count_nodes(codes, np.arange(2), targets, 1.0, 1.0, zero, zero, True, Chunk.empty(), cells)
    assert cells[0, :, 0, 1] == pytest.approx([1e-10, 1e-2], rel=1e-5)
