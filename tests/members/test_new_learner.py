"""A learner written against the protocol alone works once it is in the table."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.dummy import DummyRegressor

from cobblers import AdaBoostRegressor, BaggingRegressor, L2BoostRegressor, to_onnx
from cobblers.columns.header import Header
from cobblers.members import prepare
from cobblers.members.protocol import Response

X, Y = np.arange(40.0)[:, None], np.arange(40.0) ** 2


class MeanRegressor(DummyRegressor):
    def fit(self, X, y, sample_weight=None):
        raise AssertionError("The learner fits the members, not the estimator.")


@dataclass(frozen=True)
class Means:
    header: Header
    estimators: tuple = ()
    features: tuple = ()

    def __len__(self):
        return len(self.estimators)

    def take(self, indices):
        return replace(self, estimators=tuple(self.estimators[i] for i in indices))

    def followed_by(self, others):
        return replace(self, estimators=sum((o.estimators for o in others), self.estimators))

    def read(self, X, owner):
        return X

    def respond(self, index, data):
        return Response(np.array([[self.estimators[index]]]), np.zeros(len(data), np.int32))

    def responses(self, data):
        return (self.respond(index, data) for index in range(len(self)))


class MeanLearner:
    n_threads = 1

    def __init__(self, X):
        self.data, self.empty_members = X, Means(Header.of(X))

    def fit(self, y, weights, seed, counts=None):
        members = replace(self.empty_members, estimators=(np.average(y[0], weights=weights),))
        return members, members.respond(0, self.data)

    def fit_bags(self, y, draw, wanted, report):
        means = draw(wanted).counts @ y[0] / y.shape[1]
        return replace(self.empty_members, estimators=tuple(means))


@pytest.fixture(autouse=True)
def listed(monkeypatch):
    def prepare_means(estimator, X, task, options, earlier):
        return MeanLearner(X) if isinstance(estimator, MeanRegressor) else None

    monkeypatch.setattr(prepare, "LEARNERS", (prepare_means, *prepare.LEARNERS))


def test_it_can_be_bagged():
    new, usual = (
        BaggingRegressor(member, 20, oob_score=True, random_state=0).fit(X, Y)
        for member in (MeanRegressor(), DummyRegressor())
    )
    assert_allclose(new.predict(X), usual.predict(X))
    assert_allclose(new.oob_prediction_, usual.oob_prediction_)


def test_it_can_be_boosted():
    model = L2BoostRegressor(estimator=MeanRegressor(), n_estimators=3).fit(X, Y)
    assert_allclose(model.predict(X), Y.mean())


@pytest.mark.parametrize("ensemble", [AdaBoostRegressor, L2BoostRegressor, BaggingRegressor])
def test_onnx_refuses_it_clearly(ensemble):
    model = ensemble(estimator=MeanRegressor(), n_estimators=2, random_state=0).fit(X, Y)
    with pytest.raises(ValueError, match="cannot export members of the kind Means"):
        to_onnx(model)


def test_a_warm_start_cannot_change_the_learner():
    model = BaggingRegressor(MeanRegressor(), 2, warm_start=True).fit(X, Y)
    with pytest.raises(ValueError, match="warm_start cannot change"):
        model.set_params(estimator=DummyRegressor(), n_estimators=3).fit(X, Y)
