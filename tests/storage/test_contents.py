"""Every estimator says what it holds, and that is all that exports and diagnostics need."""

import pytest
from numpy.testing import assert_allclose
from sklearn.base import BaseEstimator, RegressorMixin, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator

import cobblers
from cobblers.diagnostics import shape_functions
from cobblers.storage.parts import input_schemas
from cobblers.trees.fitted import Contents, as_tree_sum, contents
from storage.specimens import ESTIMATOR_NAMES, specimen, table

X = table()[0]
NOT_SUMS = ("Voting", "Stacking", "AdaBoostRegressor", "Linear", "Kernel", "Neighbors", "Net")
SUMS = [name for name in ESTIMATOR_NAMES if not any(word in name for word in NOT_SUMS)]


@pytest.mark.parametrize("name", ESTIMATOR_NAMES)
def test_every_estimator_leads_to_its_input_schema(name):
    assert {schema.header.labels for schema in input_schemas(specimen(name))} == {tuple(X)}


@pytest.mark.parametrize("name", SUMS)
def test_the_tree_sum_is_the_model(name):
    model = specimen(name)
    summed = as_tree_sum(model, "the test")
    if summed.score_classes is not None:
        expected = model.decision_function(X)
    else:
        expected = model.predict_proba(X) if is_classifier(model) else model.predict(X)[:, None]
    assert_allclose(summed.predictor().table(summed.schema.encode(X), 1), expected, atol=1e-12)


def test_folding_a_mean_of_stumps_keeps_its_answers():
    forest = specimen("RandomForestRegressor", n_estimators=12, max_depth=1)
    folded = as_tree_sum(forest, "the test").folded()
    assert len(folded.trees) <= X.shape[1]
    assert_allclose(folded.predictor().table(folded.schema.encode(X), 1)[:, 0], forest.predict(X))


def test_a_new_family_needs_only_to_answer_the_protocol():
    forest = specimen("RandomForestRegressor", max_depth=1)

    class Newcomer(RegressorMixin, BaseEstimator):
        def __cobblers_contents__(self):
            return contents(forest)

    assert repr(shape_functions(Newcomer())) == repr(shape_functions(forest))


def test_a_wrapper_that_forwards_attributes_is_not_taken_for_its_estimator():
    assert contents(FrozenEstimator(specimen("StumpClassifier"))) == Contents()


@pytest.mark.parametrize("name", SUMS)
def test_an_unfitted_estimator_is_refused(name):
    with pytest.raises(NotFittedError):
        contents(getattr(cobblers, name)())
