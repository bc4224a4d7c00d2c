"""Prediction by bitmaps against a plain walk, and when it is chosen."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import cobblers
from cobblers.columns.codings import Coding
from cobblers.columns.header import Header
from cobblers.columns.schema import Schema
from cobblers.trees import predictor
from cobblers.trees.bitmaps import TOP_SPLITS, BitmapSum, BitmapTops
from cobblers.trees.packed import Trees
from reference import tree_sums
from reference.tables import noisy_data

LEAVES = [1, 2, 3, 7, 8, 9, 16, 17, 31, 64, 65, 255, 256, 257, 700]
LAYOUTS = [
    np.ascontiguousarray,
    np.asfortranarray,
    lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    lambda X: X.clip(-1e38, 1e38).astype(np.float32),
]


def awkward_thresholds(rng):
    tiny, huge = 5e-324, np.finfo(float).max
    return [
        rng.normal(size=300),
        np.exp(20 * rng.normal(size=300)),  # nearly all in one bucket
        1.7e9 + np.arange(40) * np.spacing(1.7e9),
        np.arange(-20, 20) * tiny,
        np.append(rng.uniform(-1, 1, 30) * huge, [-np.inf, np.inf]),
        np.array([-0.0, 0.0, -tiny, np.inf]),
        np.array([0.5]),
    ]


def random_sum(rng, leaves, width, n_columns, n_rows):
    """The arguments of a `Predictor`, and rows on the thresholds or one float to either side."""
    numbers, counts = awkward_thresholds(rng), [2, 9, 300]
    X = np.column_stack([rng.choice(choices, n_rows) for choices in numbers])
    X = np.nan_to_num(
        np.where(
            rng.random(X.shape) < 0.5, X, np.nextafter(X, rng.choice([-np.inf, np.inf], X.shape))
        )
    )
    X = np.hstack([X, rng.integers(counts, size=(n_rows, len(counts)))])
    X[rng.random(X.shape) < rng.choice([0, 0.0002, 0.2])] = np.nan
    codings = {len(numbers) + k: Coding(levels=tuple(range(n))) for k, n in enumerate(counts)}
    schema = Schema(Header(X.shape[1], None), codings)
    thresholds = numbers + [np.arange(n) + 0.5 for n in counts]
    each = [tree_sums.random_tree(rng, n, thresholds, schema.n_levels, width) for n in leaves]
    trees, columns = Trees.join(each, width), rng.integers(n_columns - width + 1, size=len(each))
    return (trees, schema, trees.values, columns, rng.normal(size=n_columns), 3), X


@pytest.mark.parametrize("seed", range(30))
def test_bitmaps_equal_a_plain_walk(seed):
    rng = np.random.default_rng(seed)
    width, n_columns = [(1, 1), (1, 4), (2, 2), (11, 12), (2, 5)][seed % 5]
    leaves = [LEAVES[seed // 2], *rng.choice(LEAVES, seed % 7)]
    n_rows = rng.choice([1, 63, 511, 512, 513, 1100])
    (trees, schema, values, *rest), X = random_sum(rng, leaves, width, n_columns, n_rows)
    bitmaps = BitmapSum(trees, schema.n_levels, values, *rest)
    for layout in LAYOUTS:
        rows, table, cut = layout(X), np.empty((n_rows, n_columns)), int(rng.integers(n_rows))
        bitmaps.fill(table[cut:], rows[cut:])
        bitmaps.fill(table[:cut], rows[:cut])
        assert_array_equal(table, tree_sums.tree_sum(trees, *rest, rows))


@pytest.mark.parametrize("seed", range(8))
def test_walks_from_the_tops_equal_a_plain_walk(seed):
    rng = np.random.default_rng(seed)
    leaves = [1, TOP_SPLITS + 1, TOP_SPLITS + 2, 1500, rng.choice(LEAVES)]
    arguments, X = random_sum(rng, leaves, 1 + seed % 3, 3, [2, 100, 513, 1100][seed % 4])
    trees, schema, _, *rest = arguments
    is_leaf = trees.nodes["child"] < 0
    trees.nodes["rule"][is_leaf] = rng.geometric(0.05, is_leaf.sum()) * (seed % 2)  # their rows
    summing = predictor.Predictor(*arguments)
    tops = BitmapTops(trees, schema.n_levels)
    summing._bitmaps_for = lambda _: tops
    for layout in LAYOUTS:
        expected = tree_sums.tree_sum(trees, *rest, layout(X))
        assert_array_equal(summing.table(layout(X), 2), expected)
    assert is_leaf[tops.last_nodes(X)[:2]].all()
    assert np.diff(tops.trees.starts["split"]).max() == TOP_SPLITS


def test_large_trees_change_to_their_tops():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(20_000, 3)), rng.integers(3, size=20_000)
    model = cobblers.RandomForestClassifier(3, random_state=0).fit(X, y)
    first = model.predict_proba(X[:600])
    assert model._model.predictor._bitmaps is None
    assert_array_equal(model.predict_proba(np.tile(X, (3, 1)))[:600], first)
    assert isinstance(model._model.predictor._bitmaps, BitmapTops)


@pytest.fixture
def filled(monkeypatch):
    """The number of rows in each call of the bitmaps."""
    sizes, fill = [], BitmapSum.fill

    def counting(self, table, X):
        sizes.append(len(X))
        fill(self, table, X)

    monkeypatch.setattr(BitmapSum, "fill", counting)
    return sizes


@pytest.mark.parametrize("n_threads", [1, 2, 3])
@pytest.mark.parametrize("has_room", [True, False])
def test_a_batch_is_the_same_either_way(n_threads, has_room, filled, monkeypatch):
    if not has_room:
        monkeypatch.setattr(predictor, "_MOST_BITMAPS", 100)
    arguments, X = random_sum(np.random.default_rng(0), [31] * 40, 1, 3, 9000)
    table = predictor.Predictor(*arguments).table(X, n_threads)
    assert_array_equal(table, tree_sums.tree_sum(arguments[0], *arguments[3:], X))
    assert (sum(filled), len(filled)) == ((len(X), n_threads) if has_room else (0, 0))


def test_small_batches_change_to_bitmaps_once_those_repay_their_building(filled):
    X, y = noisy_data()
    model = cobblers.LogitBoostClassifier(n_estimators=100).fit(X, y)
    first = model.predict_proba(X[:150])
    assert not filled
    for _ in range(20):
        assert_array_equal(model.predict_proba(X[:150]), first)
    assert filled
    filled.clear()
    assert_array_equal(model.predict_proba(X[:3]), first[:3])
    assert not filled
    with pytest.raises(ValueError, match="infinity"):
        model.predict(np.full((150, X.shape[1]), np.inf))
