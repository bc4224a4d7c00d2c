import threading
import tracemalloc
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from cobblers import DecisionTreeRegressor
from cobblers.columns.schema import Schema
from cobblers.columns.task import NUMBER
from cobblers.kernels.histogram.workspace import NewtonTargets
from cobblers.kernels.layout import aligned
from cobblers.trees.histogram.binning import bin_table
from cobblers.trees.histogram.grower import BoostingGrower, join_trees
from cobblers.trees.settings import HistogramOptions
from cobblers.trees.statistics import statistics
from reference.boosted_trees import fit_tree


def grow(X, steps, weights=None, *, l2=0.0, subsample=1.0, n_threads=1, max_bins=255, **tree):
    """The tree and each row's value. Every tree must send its rows where their codes went."""
    schema, matrix = Schema.learn(X)
    n_rows = matrix.shape[0]
    settings = DecisionTreeRegressor(**tree).resolve(n_rows, schema, NUMBER)
    table = bin_table(matrix, schema.n_levels, max_bins, n_threads)
    table.features["sign"] = settings.monotonic_cst or 0
    arrays = aligned(3, 1, -(-n_rows // 8) * 8)
    arrays[1, 0, :n_rows], arrays[2, 0, :n_rows] = steps, 1 if weights is None else weights
    targets, options = NewtonTargets(*arrays, arrays[2]), HistogramOptions(max_bins, l2)
    grower = BoostingGrower(table, settings, options, targets, int(subsample * n_rows), n_threads)
    grower.grow(0, 5, 7)
    trees = join_trees([grower.add_to_scores(1.0)[0]])
    leaves = trees.value_rows(matrix)
    assert_array_equal(arrays[0, 0, :n_rows], trees.values[leaves, 0])
    is_drawn = np.ones(n_rows, bool) if grower.drawn is None else grower.drawn > 0
    assert is_drawn.sum() == int(subsample * n_rows)
    sizes = trees.nodes["rule"][trees.nodes["child"] < 0]
    assert_array_equal(np.bincount(leaves[is_drawn]), sizes)
    assert len(sizes) == 1 or sizes.min() >= settings.min_samples_leaf
    return trees, arrays[0, 0, :n_rows]


def test_helpers_keep_the_order_of_results_and_pass_errors_on():
    schema, matrix = Schema.learn(np.eye(8))
    settings = DecisionTreeRegressor().resolve(8, schema, NUMBER)
    table, targets = bin_table(matrix, schema.n_levels, 255, 1), NewtonTargets(*aligned(4, 1, 8))
    helpers = BoostingGrower(table, settings, HistogramOptions(), targets, 8, 2).helpers
    assert helpers.map(str, range(5)) == list("01234")
    both_started = threading.Barrier(2, timeout=30)

    def invert(number):
        both_started.wait()
        return 1 / number

    with pytest.raises(ZeroDivisionError):
        helpers.map(invert, [1, 0])


def messy(n_rows, seed):
    """Dense, mostly constant and missing numbers, and categories narrow and wide."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(n_rows, 23)))
    X.iloc[:, 3:] *= random.random((n_rows, 20)) < 0.04
    X.iloc[:, 2:5] = X.iloc[:, 2:5].mask(random.random((n_rows, 3)) < 0.2)
    steps = X.fillna(1).to_numpy() @ random.normal(size=23) + random.normal(size=n_rows)
    for n_levels in 2, 7, 700:
        codes = random.integers(-1, n_levels, n_rows)
        X[len(X.columns)] = pd.Categorical.from_codes(codes, [f"l{k}" for k in range(n_levels)])
        steps = steps + random.normal(size=n_levels)[codes]
    return X, steps, random.uniform(0.1, 2, n_rows)


@pytest.mark.parametrize("seed", range(40))
def test_trees_equal_the_reference(seed):
    random = np.random.default_rng(seed)
    n_rows, n_features = random.integers(20, 120), 18 if seed % 8 == 0 else 4
    X = random.integers(0, random.integers(2, 14, n_features), (n_rows, n_features)).astype(float)
    X[:, 2:] *= random.random((n_rows, n_features - 2)) < (0.06 if n_features > 4 else 1)
    X[random.random(X.shape) < random.choice([0, 0.2]) * (np.arange(n_features) < 3)] = np.nan
    steps, weights = random.normal(3, 1, n_rows) + (X[:, 0] > 2), random.uniform(0.2, 3, n_rows)
    leaves, depth, min_leaf = random.integers(2, 12), random.integers(1, 6), random.integers(1, 9)
    signs = random.integers(-1, 2, n_features).tolist() if seed % 3 == 1 else None
    l2 = 0 if signs else random.choice([0, 0.1])
    pairs = list(combinations(range(n_features), 2))
    given, groups = [
        (None, None),
        ("pairwise", pairs),
        ([[0, 1], [1, 2]], [[0, 1], [1, 2], range(3, n_features)]),
        (None, None),
    ][seed % 4]
    _, values = grow(
        X,
        steps,
        weights,
        l2=l2,
        max_leaf_nodes=leaves,
        max_depth=depth,
        min_samples_leaf=min_leaf,
        monotonic_cst=signs,
        interaction_cst=given,
    )
    limits = {"leaves": leaves, "depth": depth, "min_leaf": min_leaf, "l2": l2}
    expected = fit_tree(X, steps * weights, weights, **limits, signs=signs, groups=groups)
    assert_allclose(values, expected, rtol=1e-10)


@pytest.mark.parametrize(
    "limit",
    [
        {"max_depth": 4},
        {"min_samples_split": 30},
        {"min_weight_fraction_leaf": 0.07},
        {"min_impurity_decrease": 0.01},
        {"ccp_alpha": 0.01},
    ],
    ids=str,
)
def test_limits_and_thresholds_are_those_of_a_decision_tree(limit):
    random = np.random.default_rng(0)
    X, new = random.integers(0, 200, (2, 400, 1)) * 0.37
    y, weights = np.sin(X[:, 0] / 9) + random.normal(size=400), random.uniform(0.5, 2, 400)
    trees, _ = grow(X, y, weights, **limit)
    exact = DecisionTreeRegressor(**limit).fit(X, y, weights)
    assert_allclose(trees.values[trees.value_rows(new), 0], exact.predict(new))
    impurities = statistics(trees, "squared_error", 1).impurity
    assert_allclose(np.sort(impurities), np.sort(exact.tree_.impurity), atol=1e-9)


@pytest.mark.parametrize("n_rows", [3_000, 40_000, 210_000])
@pytest.mark.parametrize("limit", [{"max_leaf_nodes": 40}, {"max_depth": 7, "subsample": 0.6}])
def test_any_number_of_threads_gives_the_same_tree(n_rows, limit):
    problem, shared = messy(n_rows, 0), {"min_samples_leaf": 20, "max_features": 0.8, **limit}
    one, values = grow(*problem, **shared)
    assert np.corrcoef(values, problem[1])[0, 1] > 0.6
    for n_threads in 2, 5:
        many, _ = grow(*problem, n_threads=n_threads, **shared)
        assert (one.nodes == many.nodes).all()
        assert_array_equal(one.values, many.values)
        assert_array_equal(one.levels, many.levels)


def test_room_for_unlimited_leaves_is_not_multiplied_by_the_blocks():
    X = np.arange(140_000.0)[:, None] % 2
    grow(X[:9], X[:9, 0])
    tracemalloc.start()
    grow(X, X[:, 0])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 800 * len(X)  # with all 32 blocks, their ranges and sums take 1,280 bytes a row


def test_a_sparse_matrix_gives_the_tree_of_the_dense_one():
    X, steps, _ = messy(500, 1)
    X = X.iloc[:, :23].to_numpy()
    assert_array_equal(grow(sparse.csr_array(X), steps)[1], grow(X, steps)[1])


@pytest.mark.parametrize("n_levels", [12, 400])
def test_one_split_finds_the_best_set_of_levels(n_levels):
    codes = np.arange(30 * n_levels) % n_levels
    is_high = (np.random.default_rng(0).random(n_levels) < 0.4)[codes]
    _, values = grow(pd.DataFrame({"a": pd.Categorical(codes)}), is_high, max_depth=1)
    assert_allclose(values, is_high)


@pytest.mark.parametrize("scale", [1e-150, 1, 1e150])
def test_small_effects_are_found_beside_huge_ones_and_pure_nodes_stay_whole(scale):
    X = np.arange(200.0)[:, None]
    y = np.select([X[:, 0] < 2, X[:, 0] < 90], [1e5, 0.3], 1.1) * scale
    trees, values = grow(X, y)
    assert len(trees.values) == 3
    assert_allclose(values, y)


@pytest.mark.parametrize("min_leaf", [20, 4096, 9000])
def test_counts_that_wrap_around_hide_no_split(min_leaf):
    X = np.repeat([0.0, 1, 2], [3 * 4096, 3 * 4096 + 5, 3 * 4096])[:, None]
    assert_allclose(grow(X, X[:, 0], min_samples_leaf=min_leaf)[1], X[:, 0])


def test_huge_leaves_leave_enough_precision_for_a_small_effect():
    X = np.repeat([-1.0, 1.0], 2**20)[:, None]
    steps = np.random.default_rng(0).choice([-1.0, 1.0], len(X)) + 0.025 * X[:, 0]
    assert_allclose(grow(X, steps, min_samples_leaf=2**18)[1][[0, -1]], [-0.025, 0.025], atol=0.004)


@pytest.mark.parametrize("max_bins", [2, 9, 64, 65, 255])
def test_codes_follow_the_bins_and_bins_are_even(max_bins):
    X = np.random.default_rng(0).random((5000, 1)).astype(np.float32)
    X[::50] = np.nan
    table = bin_table(X, np.zeros(1, np.int64), max_bins, 1)
    n_bins, is_present = table.features["n_bins"][0], ~np.isnan(X[:, 0])
    expected = np.where(is_present, table.upper[: n_bins - 1].searchsorted(X[:, 0]), n_bins)
    assert_array_equal(table.codes[0], expected)
    assert 0.9 * max_bins <= n_bins <= max_bins
    assert np.bincount(expected[is_present]).max() < 1.5 * 5000 / max_bins
