"""A new loss needs only its formulas, an entry in LOSSES and an estimator that names it."""

import pickle
import zipfile

import numpy as np
import pytest
from sklearn.linear_model import Ridge

import cobblers
from cobblers import DecisionTreeRegressor, L2BoostRegressor, LogitBoostClassifier
from cobblers.boosting.losses import LOSSES
from cobblers.boosting.losses.base import NumPyLoss


class LogLink:
    def inverse(self, scores):
        return np.exp(scores)


class Poisson(NumPyLoss):
    link = LogLink()

    def baseline(self, targets):
        return np.log([targets.mean])

    def value(self, y, scores):
        return np.exp(scores[0]) - y * scores[0]

    def gradients(self, y, scores):
        return np.exp(scores) - y, np.exp(scores)


class AbsoluteError(NumPyLoss):
    refits_leaves = True

    def baseline(self, targets):
        return np.median(targets.rows.y, axis=1)

    def value(self, y, scores):
        return np.abs(scores[0] - y)

    def gradients(self, y, scores):
        return np.sign(scores - y), np.ones_like(scores)

    def leaf_value(self, y, scores, weights):
        return np.quantile(y - scores, 0.5, weights=weights, method="inverted_cdf")


@pytest.fixture
def use_loss(monkeypatch):
    def use(loss):
        monkeypatch.setitem(LOSSES, "new", loss)
        monkeypatch.setattr(L2BoostRegressor, "_loss_name", "new")

    return use


GROUP = np.repeat([0, 1, 2], 101)
X = GROUP[:, None].astype(float)
COUNTS = np.random.default_rng(0).poisson(np.array([0.5, 4, 30])[GROUP]).astype(float)
SKEWED = np.random.default_rng(0).lognormal(GROUP, 2)


def by_group(statistic, y):
    return np.array([statistic(y[group == GROUP]) for group in range(3)])[GROUP]


def test_a_poisson_loss_boosts_predicts_saves_and_loads(use_loss, tmp_path):
    use_loss(Poisson())
    model = L2BoostRegressor(DecisionTreeRegressor(), n_estimators=40, learning_rate=0.5)
    means = model.fit(X, COUNTS).predict(X)
    np.testing.assert_allclose(means, by_group(np.mean, COUNTS), rtol=1e-5)
    np.testing.assert_allclose(list(model.staged_predict(X))[-1], means)
    np.testing.assert_allclose(model.predict(X[:1]), means[:1])
    loss = np.mean(means - COUNTS * np.log(means))
    assert model.history_.training_error[-1] == pytest.approx(loss)

    cobblers.save(pickle.loads(pickle.dumps(model)), tmp_path / "model")
    np.testing.assert_array_equal(cobblers.load(tmp_path / "model").predict(X), means)
    del LOSSES["new"]
    with pytest.raises(ValueError, match="not a known loss"):
        cobblers.load(tmp_path / "model")


def test_onnx_refuses_a_link_that_it_does_not_know(use_loss):
    use_loss(Poisson())
    with pytest.raises(ValueError, match="LogLink"):
        cobblers.to_onnx(L2BoostRegressor(n_estimators=2).fit(X, COUNTS))


def test_the_absolute_error_puts_medians_in_the_leaves(use_loss):
    use_loss(AbsoluteError())
    model = L2BoostRegressor(n_estimators=1, learning_rate=1.0).fit(X, SKEWED)
    np.testing.assert_allclose(model.predict(X), by_group(np.median, SKEWED))
    with pytest.raises(ValueError, match="must be a tree"):
        L2BoostRegressor(Ridge()).fit(X, SKEWED)


@pytest.mark.parametrize("kind", [L2BoostRegressor, LogitBoostClassifier])
def test_files_do_not_name_the_losses_that_the_classes_imply(kind, tmp_path):
    cobblers.save(kind(n_estimators=2).fit(X, GROUP), tmp_path / "model")
    with zipfile.ZipFile(tmp_path / "model") as archive:
        text = b"".join(map(archive.read, archive.namelist()))
    assert b'"newton_steps"' in text
    assert b'"loss"' not in text
