import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from cobblers.learners.encoder import Encoder
from reference.learners import encoded_number
from reference.problems import SEEDS


@pytest.mark.parametrize("seed", SEEDS)
def test_numbers_follow_the_formula(seed):
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.standard_cauchy(80), rng.poisson(0.3, 80), rng.lognormal(0, 3, 80)])
    X[rng.random(X.shape) < 0.1] = np.nan
    encoder, inputs = Encoder.learn(X[:60])
    expected = [[encoded_number(X[:60, j], row[j]) for j in range(3)] for row in X]
    assert_allclose(encoder.read(X, "it")[:, :3], expected, atol=1e-12)
    assert_array_equal(encoder.read(X[:60], "it"), inputs)


def test_weights_count_as_repeats():
    rng = np.random.default_rng(0)
    X, counts = rng.standard_cauchy((50, 4)), rng.integers(1, 4, 50)
    repeated = Encoder.learn(X.repeat(counts, axis=0))[0]
    assert_allclose(Encoder.learn(X, counts)[1], repeated.read(X, "it"), atol=1e-12)


def test_gaps_and_common_levels_get_flags():
    X = pd.DataFrame({"x": [1, 2, np.nan, 4, 5], "same": 7, "c": list("abbcc")})
    encoder = Encoder.learn(X, most_levels=2)[0]
    assert encoder.input_names == ["x", "x is missing", "c = b", "c = c"]
    new = encoder.read(pd.DataFrame({"x": [np.nan, 2], "same": 0, "c": ["new", "c"]}), "it")
    assert new[:, 1:].tolist() == [[1, 0, 0], [0, 0, 1]]
    assert new[0, 0] == new[1, 0]


@pytest.mark.filterwarnings("error")
def test_an_outlier_leaves_the_other_rows_apart():
    X = np.append(np.linspace(0, 1, 999), 1e9)[:, None]
    encoder, inputs = Encoder.learn(X)
    assert inputs[:-1].std() > 0.7
    assert np.abs(encoder.read([[1.7e308], [-1.7e308]], "it")).max() < 300


def test_a_value_that_the_sample_misses_still_has_a_scale():
    X = np.eye(20_000, 20) * 1e-9
    assert_allclose(np.ptp(Encoder.learn(X)[1], axis=0), 2)


def test_a_huge_sparse_matrix_is_refused():
    with pytest.raises(ValueError, match="needs a dense table"):
        Encoder.learn(sparse.eye_array(100_000, format="csr"))
