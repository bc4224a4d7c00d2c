import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import LinearRegression

from cobblers import BaggingRegressor, RandomForestClassifier, RandomForestRegressor
from cobblers.diagnostics import importances, oob_importances
from reference.tables import messy_matrix, noisy_labels


def test_noise_is_near_zero_however_many_values_it_has():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"signal": rng.integers(0, 2, 1000), "noise": rng.random(1000)})
    y = X["signal"] ^ (rng.random(1000) < 0.25)
    model = RandomForestClassifier(random_state=0).fit(X, y)
    result = oob_importances(model, X, y)
    assert model.feature_importances_[1] > 0.7
    assert abs(result.mean[1]) < 3 * result.stderr[1] < result.mean[0]
    assert repr(result).splitlines()[1].startswith("signal")


@pytest.mark.parametrize(
    "model",
    [RandomForestClassifier(5), RandomForestRegressor(5), BaggingRegressor(max_features=3)],
    ids=repr,
)
@pytest.mark.parametrize("as_sparse", [False, True])
def test_the_kernel_equals_predicting_with_each_column_shuffled(model, as_sparse, monkeypatch):
    rng = np.random.default_rng(0)
    X = messy_matrix(rng, 400, 5, missing=not as_sparse)
    y = noisy_labels(rng, X, 3)
    X = (
        sparse.csr_array(X)
        if as_sparse
        else pd.DataFrame(X, columns=list("abcde")).assign(
            f=(y + rng.integers(0, 9, 400)).astype(str)
        )
    )
    model = clone(model).set_params(random_state=0).fit(X, y, np.arange(400) % 7)
    fast = oob_importances(model, X, y)
    monkeypatch.setattr(importances, "_measure_tree", importances._measure_any)
    slow = oob_importances(model, X, y)
    assert fast.mean.max() > 0.01
    np.testing.assert_allclose([fast.mean, fast.stderr], [slow.mean, slow.stderr], atol=1e-12)


def test_a_linear_members_importance_is_twice_the_variance_it_explains():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(3000, 2)), columns=["a", "b"])
    model = BaggingRegressor(LinearRegression(), 5, random_state=0).fit(X, 3 * X["a"] + X["b"])
    assert oob_importances(model, X, 3 * X["a"] + X["b"]).mean == pytest.approx([18, 2], rel=0.08)
    with pytest.raises(ValueError, match="3000 rows"):
        oob_importances(model, X[:9], X["a"][:9])
