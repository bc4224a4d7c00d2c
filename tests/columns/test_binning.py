import numpy as np
import pytest

from cobblers.columns.binning import bin_columns
from reference.tables import messy_matrix


@pytest.mark.parametrize("seed", range(12))
def test_ranks_and_codes_keep_every_columns_order(seed):
    rng = np.random.default_rng(seed)
    n_rows = [1, 40, 700, 6000][seed % 4]
    awkward = [
        rng.integers(0, [254, 255, 256][seed % 3], n_rows),
        rng.integers(0, [254, 255, 256][seed % 3], n_rows) - 0.5,
        rng.choice([0.0, -0.0, 5e-324, -1e308, 1e308], n_rows),
        np.append(-1e300, 1.7e9 + rng.permutation(n_rows - 1)),
        rng.normal(size=n_rows) * 10.0 ** rng.integers(-300, 300, n_rows),
    ]
    X = np.column_stack([messy_matrix(rng, n_rows, 6), *awkward])
    X[rng.random(X.shape) < 0.02 * (seed % 5)] = np.nan
    columns = bin_columns(X, np.zeros(X.shape[1], np.int64), n_threads=2)
    for column, feature, codes in zip(X.T, columns.features, columns.codes, strict=True):
        missing = np.isnan(column)
        values = np.unique(column[~missing])
        ranks = codes if feature["ranked"] < 0 else columns.ranks[feature["ranked"]]
        assert (feature["n_values"], feature["has_missing"]) == (len(values), missing.any())
        np.testing.assert_array_equal(
            columns.values[feature["first_value"] :][: len(values)], values
        )
        np.testing.assert_array_equal(ranks, values.searchsorted(column))
        assert feature["n_bins"] == min(len(values), 255)
        if feature["ranked"] >= 0:
            last_rank = columns.last_rank[feature["ranked"], : feature["n_bins"]]
            np.testing.assert_array_equal(codes, last_rank.searchsorted(ranks))


def test_a_heavily_tied_value_has_a_bin_to_itself_and_the_rest_are_even():
    column = np.append(np.random.default_rng(0).normal(size=25_400), np.zeros(50_000))
    codes = bin_columns(column[:, None], np.zeros(1, np.int64), n_threads=1).codes[0]
    sizes = np.sort(np.bincount(codes))
    assert sizes[-1] == 50_000
    assert 95 <= np.quantile(sizes, 0.1) <= sizes[-2] <= 110


def test_no_bin_spans_a_wide_gap():
    rng = np.random.default_rng(0)
    column = np.concatenate([rng.random(5003), 50 + rng.random(5000), [70, 80, 90]])
    codes = bin_columns(column[:, None], np.zeros(1, np.int64), n_threads=1).codes[0]
    assert max(np.ptp(column[codes == code]) for code in np.unique(codes)) < 1
