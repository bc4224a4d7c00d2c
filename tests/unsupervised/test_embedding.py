import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn import config_context
from sklearn.datasets import make_circles
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from cobblers import RandomTreesEmbedding
from reference import splits
from reference.problems import SEEDS, draw_problem, pick

X, Y = make_circles(200, factor=0.5, noise=0.05, random_state=0)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_row_has_a_one_for_its_leaf_in_each_tree(seed):
    rng = np.random.default_rng(seed)
    problem = draw_problem(rng, False, 1)
    model = RandomTreesEmbedding(3, max_depth=pick(rng, 1, 5, None), random_state=seed)
    matrix = model.fit(problem.X, sample_weight=problem[2])._read(problem.new)
    rows = np.array(matrix if isinstance(matrix, np.ndarray) else matrix.toarray(), float)
    table, names = model.transform(problem.new).toarray(), model.get_feature_names_out()
    for row, ones in zip(rows, table, strict=True):
        leaves = [splits.walk(tree.tree_, row)[-1] for tree in model]
        expected = [f"randomtreesembedding_{k}_{leaf}" for k, leaf in enumerate(leaves)]
        assert names[ones == 1].tolist() == expected
    assert_array_equal(model.one_hot_encoder_.transform(model.apply(problem.new)).toarray(), table)


def test_it_makes_circles_separable_by_a_line():
    model = make_pipeline(RandomTreesEmbedding(30, random_state=0), LogisticRegression())
    assert model.fit(X[:150], Y[:150]).score(X[150:], Y[150:]) > 0.95


def test_it_tells_the_levels_of_a_category_apart():
    frame = pd.DataFrame({"letter": list("abcdefgh") * 20})
    table = RandomTreesEmbedding(5, sparse_output=False, random_state=0).fit_transform(frame)
    assert len(np.unique(table, axis=0)) == 8


def test_threads_and_warm_starts_give_the_same_model():
    options = {"sparse_output": False, "random_state": 0}
    expected = RandomTreesEmbedding(9, **options).fit_transform(X)
    assert_array_equal(RandomTreesEmbedding(9, n_jobs=3, **options).fit_transform(X), expected)
    warm = RandomTreesEmbedding(4, warm_start=True, **options).fit(X)
    assert_array_equal(warm.set_params(n_estimators=9).fit_transform(X), expected)


@pytest.mark.filterwarnings("ignore:X .* feature names")
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_get_feature_names_out_error,
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_set_output_transform_pandas,
    ],
)
def test_named_output(check):
    check("RandomTreesEmbedding", RandomTreesEmbedding(3, sparse_output=False))


@pytest.mark.parametrize(
    ("interface", "kind"), [("spmatrix", sparse.csr_matrix), ("sparray", sparse.csr_array)]
)
def test_sparse_results_follow_the_sparse_interface(interface, kind):
    model = RandomTreesEmbedding(2, random_state=0).fit(X)
    with config_context(sparse_interface=interface):
        results = model.transform(X), model.decision_path(X)[0], model[0].decision_path(X)
    for result in results:
        assert type(result) is kind
        assert result.indices.dtype == np.int32
