import math
from collections import Counter
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import ensemble

from cobblers import IsolationForest
from cobblers.unsupervised.subsamples import Subsampling
from reference import isolation, splits
from reference.problems import SEEDS, draw_problem, pick

X = np.random.default_rng(0).normal(size=(300, 4))


def coded(forest, table):
    matrix = forest._read(table)
    return np.array(matrix if isinstance(matrix, np.ndarray) else matrix.toarray(), float)


@pytest.mark.filterwarnings("ignore:max_samples")
@pytest.mark.parametrize("seed", SEEDS)
def test_trees_isolate_their_samples_and_scores_follow_from_them(seed):
    rng = np.random.default_rng(seed)
    problem = draw_problem(rng, False, 1)
    forest = IsolationForest(
        n_estimators=4,
        max_samples=pick(rng, "auto", 1, 2, 30, 0.5),
        max_features=pick(rng, 1.0, 1.0, 0.5),
        bootstrap=pick(rng, False, True),
        random_state=seed,
    ).fit(problem.X, sample_weight=problem[2])
    rows, new = coded(forest, problem.X), coded(forest, problem.new)
    limit, lengths = math.ceil(math.log2(max(forest.max_samples_, 2))), []
    drawn = zip(forest.estimators_samples_, forest.estimators_features_, strict=True)
    for member, (sample, features) in zip(forest, drawn, strict=True):
        assert len(sample) == forest.max_samples_
        assert forest.bootstrap or len(set(sample)) == len(sample)
        assert problem[2] is None or (np.asarray(problem[2])[sample] > 0).all()
        tree, own = member.tree_, rows[np.unique(sample)][:, features]
        paths = [splits.walk(tree, row) for row in own]
        sizes = Counter(node for path in paths for node in path)
        assert [sizes[node] for node in range(tree.node_count)] == tree.n_node_samples.tolist()
        assert len(sizes) == tree.node_count
        assert tree.max_depth <= limit
        for leaf in {path[-1] for path in paths if len(path) <= limit}:
            together = own[[path[-1] == leaf for path in paths]]
            assert_array_equal(together, together[[0] * len(together)])
        walks = [splits.walk(tree, row) for row in new[:, features]]
        lengths.append([len(w) - 1 + isolation.average_path_length(sizes[w[-1]]) for w in walks])
    expected = isolation.score(lengths, forest.max_samples_)
    assert_allclose(forest.score_samples(problem.new), expected, rtol=1e-12)


def test_path_lengths_are_on_average_the_papers():
    rng = np.random.default_rng(0)
    rows = np.column_stack([rng.lognormal(size=24), rng.integers(3, size=24), np.ones(24)])
    points = np.array([[0.8, 1, 1], [9, 0, 1], [2.5, 2, 5]])
    forest = IsolationForest(n_estimators=4000, random_state=0).fit(rows)
    lengths = [[isolation.path_length(rows, x, 5, rng) for x in points] for _ in range(700)]
    assert_allclose(forest.score_samples(points), isolation.score(lengths, 24), atol=0.015)


@pytest.mark.parametrize("options", [{}, {"bootstrap": True}, {"max_features": 2}], ids=str)
def test_scores_are_close_to_scikit_learns(options):
    ours, theirs = (
        kind(n_estimators=n, random_state=0, **options).fit(X).score_samples(X)
        for kind, n in ((IsolationForest, 2000), (ensemble.IsolationForest, 150))
    )
    assert np.abs(ours - theirs).mean() < 0.01


@pytest.mark.parametrize(
    "weights",
    [None, [1, 2, 3, 4], [1, 1e6, 3, 1e6]],  # the last outlasts the redraws
    ids=str,
)
def test_rows_are_drawn_one_after_another_by_weight(weights):
    shares = np.array(weights or [1] * 4) / sum(weights or [1] * 4)
    expected = np.zeros(4)
    for order in map(list, permutations(range(4), 3)):
        expected[order] += np.prod(shares[order] / (1 - shares[order].cumsum() + shares[order]))
    given = weights and shares
    rows = Subsampling(4, 3, False, None, given).draw(range(2000))
    assert (np.diff(rows) > 0).all()
    assert_allclose(np.bincount(rows.ravel()) / 2000, expected, atol=0.035)
    rows = Subsampling(4, 4, True, None, given).draw(range(1000))
    assert_allclose(np.bincount(rows.ravel(), minlength=4) / 4000, shares, atol=0.03)


def test_threads_layouts_and_warm_starts_give_the_same_model():
    def scores(table, **options):
        return IsolationForest(random_state=1, **options).fit(table).score_samples(table)

    expected = scores(X)
    for table in (np.asfortranarray(X), X.repeat(2, axis=1)[:, ::2], sparse.csc_array(X)):
        assert_array_equal(scores(table), expected)
    assert_array_equal(scores(X, n_jobs=3), expected)
    warm = IsolationForest(n_estimators=7, random_state=1, warm_start=True).fit(X)
    assert_array_equal(warm.set_params(n_estimators=100).fit(X).score_samples(X), expected)
    with pytest.warns(UserWarning, match="without increasing"):
        assert len(warm.fit(X)) == 100
    with pytest.raises(ValueError, match="less than the 100 members"):
        warm.set_params(n_estimators=5).fit(X)


def test_a_warm_start_measures_each_tree_against_its_own_sample():
    forest = IsolationForest(max_samples=8, random_state=0, warm_start=True).fit(X)
    forest.set_params(n_estimators=101, max_samples=256).fit(X)
    assert np.median(forest.score_samples(X)) > -0.52
    assert [len(rows) for rows in forest.estimators_samples_[-2:]] == [8, 256]


def test_rare_and_new_levels_odd_dates_and_rare_gaps_are_outliers():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "plan": rng.choice(["a", "m", "z"], 250),
            "day": pd.to_datetime(rng.integers(18_000, 18_030, 250), unit="D"),
            "fee": 5.0,
        }
    )
    frame.loc[0, "plan"], frame.loc[1, "day"] = "n", pd.Timestamp("1999-01-01")
    frame.loc[2, "fee"] = np.nan
    forest = IsolationForest(random_state=0).fit(frame)
    scores = forest.score_samples(frame)
    assert set(scores.argsort()[:3]) == {0, 1, 2}
    assert forest.score_samples(frame[3:].assign(plan="new")).mean() < scores[3:].mean() - 0.03


def test_contamination_is_a_share_of_the_rows_or_of_their_weight():
    forest = IsolationForest(contamination=0.1, random_state=0)
    assert (forest.fit_predict(X) == -1).sum() == 30
    weights = np.where(np.abs(X).max(axis=1) > 1.5, 0.2, 1.0)
    is_outlier = forest.fit(X, sample_weight=weights).predict(X) == -1
    assert np.average(is_outlier, weights=weights) == pytest.approx(0.1, abs=0.006)


@pytest.mark.parametrize("n_rows", [1, 2, 3, 100, 300])
def test_equal_rows_are_not_outliers(n_rows):
    forest = IsolationForest().fit(np.ones((n_rows, 2)))
    assert_array_equal(forest.decision_function(X[:, :2]), 0)


def test_the_largest_floats_and_neighbouring_ones_are_split():
    for pair in ([-1.7e308, 1.7e308], [1.0, np.nextafter(1.0, 2)], [0.0, 5e-324]):
        rows = np.array(pair)[:, None]
        for tree in IsolationForest(n_estimators=20, random_state=0).fit(rows):
            assert tree.apply(rows).tolist() == [1, 2]


def test_bad_sizes_are_named():
    with pytest.warns(UserWarning, match=r"max_samples \(999\) is greater"):
        assert IsolationForest(max_samples=999).fit(X).max_samples_ == 300
    with pytest.raises(ValueError, match="max_features=5 is more than the 4"):
        IsolationForest(max_features=5).fit(X)
    with pytest.raises(ValueError, match="'contamination' parameter"):
        IsolationForest(contamination=0.6).fit(X)
