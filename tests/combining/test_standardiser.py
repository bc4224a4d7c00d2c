import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from cobblers.combining.standardiser import Standardiser


def test_only_the_commonest_levels_get_a_column():
    names = [f"row {row}" for row in range(1000)] + ["usual"] * 30 + ["very usual"] * 50
    frame = pd.DataFrame({"name": names, "x": np.arange(len(names))})
    table = Standardiser().fit(frame).transform(frame)
    assert table.shape == (1080, 1 + 64)
    assert sorted(table[:, 1:].sum(axis=0)) == [1] * 62 + [30, 50]


@pytest.mark.parametrize("unit", [1e-300, 1e300])
def test_the_unit_of_a_column_does_not_matter(unit):
    X = np.array([[1.0], [3.0], [np.nan]]) * unit
    np.testing.assert_allclose(Standardiser().fit_transform(X), [[-1], [1], [0]])


def test_a_missing_value_does_not_stop_a_sparse_column_from_being_scaled():
    X = sparse.csr_array(np.array([[-200], [100], [np.nan]], np.float32))
    fitted = Standardiser().fit(X)
    assert fitted.scale_.dtype == np.float64  # as a model file needs
    assert fitted.transform(X).toarray().tolist() == [[-1], [0.5], [0]]
