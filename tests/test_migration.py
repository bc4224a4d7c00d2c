"""Ways of using scikit-learn's ensembles, which must work with only the import changed."""

import inspect
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context, ensemble
from sklearn import tree as sklearn_tree
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_classification
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils import estimator_html_repr

import cobblers

COPIES = ["AdaBoost", "Bagging", "RandomForest", "ExtraTrees"]
KINDS = ["Classifier", "Regressor"]
NAMES = [family + kind for family in (*COPIES, "Voting", "Stacking") for kind in KINDS]
# Attributes that scikit-learn's base classes leave on some estimators without documenting them.
INTERNAL = {"estimator_params", "estimator", "class_weight"}
# New in scikit-learn 1.10. We take the categories from the dtypes.
DEPARTURES = {"categorical_features", "is_categorical_"}

X = np.random.default_rng(0).normal(size=(150, 4))


def build(name, library=cobblers):
    """The estimator, a target that column 0 decides, and the name of its trees' depth."""
    kind, classify = getattr(library, name), name.endswith("Classifier")
    tree = (DecisionTreeClassifier if classify else DecisionTreeRegressor)(
        max_depth=3, random_state=0
    )
    y = np.where(X[:, 0] > 0, "yes", "no") if classify else X[:, 0]
    if name.startswith(("Voting", "Stacking")):
        members = [("linear", LogisticRegression() if classify else Ridge()), ("tree", tree)]
        options = {"voting": "soft"} if name == "VotingClassifier" else {}
        return kind(members, **options), y, "tree__max_depth"
    if name.startswith(("AdaBoost", "Bagging")):
        return kind(tree, n_estimators=10, random_state=0), y, "estimator__max_depth"
    return kind(10, random_state=0), y, "max_depth"


@pytest.mark.parametrize("name", NAMES)
class TestEveryFamily:
    def test_parameters_and_attributes(self, name):
        ours, y, _ = build(name)
        theirs = build(name, ensemble)[0]
        parameters = inspect.signature(type(theirs)).parameters.keys() - DEPARTURES
        assert parameters <= ours.get_params().keys()
        ours.fit(X, y)
        public = [own for own in dir(theirs.fit(X, y)) if own[0] != "_" and hasattr(theirs, own)]
        assert {own for own in public if not hasattr(ours, own)} <= INTERNAL | DEPARTURES

    def test_grid_search_over_a_pipeline(self, name):
        model, y, depth = build(name)
        grid = {f"{name.lower()}__{depth}": [1, 4]}
        search = GridSearchCV(
            make_pipeline(StandardScaler(), model), grid, cv=2, error_score="raise"
        )
        assert search.fit(X, y).best_score_ > 0.85

    def test_inspection(self, name):
        model, y, _ = build(name)
        model.fit(X, y)
        result = permutation_importance(model, X, y, n_repeats=2, random_state=0)
        assert result.importances_mean.argmax() == 0
        curve = partial_dependence(model, X, [0], grid_resolution=5)["average"][0]
        assert curve[-1] - curve[0] > 0.5

    def test_pickling_cloning_and_display(self, name):
        model, y, _ = build(name)
        expected = model.fit(X, y).predict(X)
        assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), expected)
        assert_array_equal(clone(model).fit(X, y).predict(X), expected)
        assert name in estimator_html_repr(model)


@pytest.mark.parametrize("name", [name for name in NAMES if is_classifier(build(name)[0])])
def test_calibration(name):
    model, y, _ = build(name)
    assert CalibratedClassifierCV(model, cv=2).fit(X, y).score(X, y) > 0.95


@pytest.mark.parametrize("name", [family + kind for family in COPIES for kind in KINDS])
def test_feature_selection(name):
    model, y, _ = build(name)
    for selector in (SelectFromModel(model, max_features=1), RFE(model, n_features_to_select=1)):
        assert selector.fit(X, y).get_support(indices=True).tolist() == [0]


def test_members_are_replaced_and_dropped_in_a_search():
    model, y, _ = build("VotingClassifier")
    grid = {
        "tree": ["drop", cobblers.RandomForestClassifier(5, random_state=0)],
        "linear__C": [1, 9],
    }
    assert GridSearchCV(model, grid, cv=2, error_score="raise").fit(X, y).best_score_ > 0.95


@pytest.mark.parametrize("name", NAMES[-4:])
def test_set_output(name):
    ours, y, _ = build(name)
    frames = [
        model.set_output(transform="pandas").fit(X, y).transform(X)
        for model in (ours, build(name, ensemble)[0])
    ]
    assert list(frames[0]) == list(frames[1])
    assert_allclose(*frames)


def test_stacking_in_layers_on_several_processes():
    model, y, _ = build("StackingRegressor")
    model.set_params(final_estimator=clone(model), n_jobs=2)
    assert model.fit(X, y).score(X, y) > 0.99


def test_routing_through_cross_validation():
    with config_context(enable_metadata_routing=True):
        ridge = Ridge().set_fit_request(sample_weight=True)
        stack = cobblers.StackingRegressor([("ridge", ridge)], cv=GroupKFold(2))
        params = {"sample_weight": np.linspace(1, 2, 150), "groups": np.arange(150) % 6}
        stack.set_score_request(sample_weight=False)
        scores = cross_validate(stack, X, X[:, 0], cv=GroupKFold(2), params=params)["test_score"]
    assert scores.min() > 0.99


def test_a_forest_scores_as_scikit_learns_does():
    features, y = make_classification(300, random_state=0)
    ours, theirs = (
        cross_val_score(
            library.RandomForestClassifier(30, random_state=0), features, y, cv=3
        ).mean()
        for library in (cobblers, ensemble)
    )
    assert ours == pytest.approx(theirs, abs=0.03)


BASES = {"BaseEnsemble", "BaseDecisionTree"}
PUBLIC = {
    name: getattr(module, name) for module in (ensemble, sklearn_tree) for name in module.__all__
}


@pytest.mark.parametrize("name", sorted(PUBLIC.keys() - BASES))
def test_every_public_name_imports_with_the_same_defaults(name):
    ours, theirs = (
        inspect.signature(each).parameters for each in (getattr(cobblers, name), PUBLIC[name])
    )
    for key in theirs.keys() - DEPARTURES:
        assert ours[key].default == theirs[key].default, key
    positional = [key for key in theirs if theirs[key].kind != inspect.Parameter.KEYWORD_ONLY]
    assert list(ours)[: len(positional)] == positional


@pytest.mark.parametrize(
    ("name", "internal"),
    [
        ("ExtraTreeClassifier", ""),
        ("ExtraTreeRegressor", ""),
        ("IsolationForest", "bootstrap_features oob_score"),
        ("RandomTreesEmbedding", "bootstrap criterion max_features max_samples oob_score param"),
    ],
)
def test_attributes_of_the_other_estimators(name, internal):
    ours, theirs = (kind().fit(X, X[:, 0] > 0) for kind in (getattr(cobblers, name), PUBLIC[name]))
    public = [own for own in dir(theirs) if own[0] != "_" and hasattr(theirs, own)]
    absent = {own for own in public if not hasattr(ours, own)}
    assert absent <= INTERNAL | DEPARTURES | set(internal.split())
