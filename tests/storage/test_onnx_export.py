"""Exported graphs answer in ONNX Runtime as the models do."""

import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.decomposition import PCA
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Lasso, LogisticRegression, Ridge
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import cobblers
from cobblers.combining.calibration import TemperedClassifier
from cobblers.combining.standardiser import Standardiser
from cobblers.members.numbered import NumberedClassifier
from cobblers.storage.onnx.export import to_onnx
from storage.onnx_runs import run


def make_table(seed, n_towns):
    rng, n_rows = np.random.default_rng(seed), 600
    town, grade = rng.integers(n_towns, size=n_rows), rng.integers(n_towns // 15, size=n_rows)
    size, day, is_open = rng.normal(size=n_rows), rng.integers(99, size=n_rows), rng.random(n_rows)
    frame = pd.DataFrame(
        {
            "size": size,
            "town": [f"tøwn {k}" for k in town],
            "grade": pd.Categorical(grade * 10),
            "open": np.where(is_open > 0.5, "yes", "no"),
            "day": pd.to_datetime(day, unit="D"),
        }
    )
    values = size + 2 * np.sin(town * 5) + grade % 2 + (is_open > 0.5) + day / 50 - 2
    return frame.mask(rng.random(frame.shape) < 0.1), values


FRAME, VALUES = make_table(0, 80)
LATER = make_table(1, 100)[0]  # with unseen levels
LABELS = np.array(["low", "mid", "top"])[np.digitize(VALUES, [-1, 1])]
NUMBERS = np.random.default_rng(2).normal(size=(600, 3)) + VALUES[:, None]


def assert_agrees(model, X):
    outputs = run(model, X)
    if is_classifier(model):
        assert_allclose(outputs["probabilities"], model.predict_proba(X), rtol=0, atol=1e-12)
        assert_array_equal(outputs["label"], model.predict(X))
    else:
        assert_allclose(outputs["prediction"], model.predict(X), rtol=0, atol=1e-12)


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (cobblers.DecisionTreeClassifier(), LABELS),
        (cobblers.DecisionTreeClassifier(ccp_alpha=1.0), LABELS),
        (cobblers.DecisionTreeRegressor(criterion="absolute_error", max_depth=4), VALUES),
        (cobblers.RandomForestClassifier(10, max_depth=5), LABELS),
        (cobblers.ExtraTreesRegressor(10), np.column_stack([VALUES, -VALUES])),
        (cobblers.BaggingClassifier(max_features=3, voting="hard"), VALUES > 0),
        (cobblers.AdaBoostClassifier(), LABELS),
        (cobblers.AdaBoostClassifier(algorithm="M1"), (VALUES > 0) * 7),
        (cobblers.AdaBoostClassifier(algorithm="SAMME.R"), LABELS),
        (cobblers.AdaBoostClassifier(algorithm="gentle"), LABELS),
        (cobblers.AdaBoostClassifier(class_weight={"low": 0, "mid": 1, "top": 1}), LABELS),
        (cobblers.AdaBoostClassifier(), np.ones(600, int)),
        (cobblers.AdaBoostRegressor(n_estimators=12), VALUES),
        (cobblers.LogitBoostClassifier(n_estimators=5), LABELS),
        (cobblers.L2BoostRegressor(n_estimators=5), VALUES),
    ],
)
def test_categories_missing_values_and_unseen_levels(model, y):
    assert_agrees(clone(model).set_params(random_state=0).fit(FRAME, y), LATER)


def test_values_on_a_threshold_and_beyond_float32():
    X = 1e9 + np.arange(600.0)[:, None] / 1000
    model = cobblers.DecisionTreeRegressor().fit(X, VALUES)
    edges = model.tree_.threshold[model.tree_.feature == 0, None]
    rows = np.vstack([X, edges, np.nextafter(edges, np.inf), [[np.nan]]])
    predictions = run(model, rows)["prediction"]
    assert_array_equal(predictions, model.predict(rows))
    assert len(np.unique(predictions)) == len(np.unique(VALUES))


def test_several_outputs_of_classes():
    y = np.column_stack([np.digitize(VALUES, [-1, 1]), VALUES > 0])
    model = cobblers.RandomForestClassifier(5, random_state=0).fit(NUMBERS, y)
    outputs = run(model, NUMBERS)
    for k in range(2):
        assert_array_equal(outputs[f"label_{k}"], model.predict(NUMBERS)[:, k])
        assert_allclose(outputs[f"probabilities_{k}"], model.predict_proba(NUMBERS)[k])


def test_a_column_keeps_a_name_that_an_output_wanted():
    frame = FRAME.rename(columns={"town": "label"})
    model = cobblers.DecisionTreeClassifier(random_state=0).fit(frame, LABELS)
    assert_array_equal(run(model, frame)["label_"], model.predict(frame))


def standardised(model):
    return make_pipeline(Standardiser(), model)


def net(kind, activation):
    return kind(
        hidden_layer_sizes=(4, 3),
        activation=activation,
        solver="lbfgs",
        max_iter=20,
        random_state=0,
    )


LOGISTIC = standardised(LogisticRegression())
CLASSIFIERS = [
    ("forest", cobblers.RandomForestClassifier(5, random_state=0)),
    ("linear", LOGISTIC),
    ("boost", cobblers.LogitBoostClassifier(n_estimators=5)),
]
REGRESSORS = [
    ("linear", standardised(Ridge())),
    ("unused", standardised(KNeighborsRegressor())),
    ("boost", cobblers.AdaBoostRegressor(n_estimators=5, random_state=0)),
]
SOFT_VOTE = cobblers.VotingClassifier(CLASSIFIERS, voting="soft", weights=[0.1, 0.7, 0.3])
SCALED_NET = TransformedTargetRegressor(net(MLPRegressor, "tanh"), transformer=StandardScaler())
SEEDED = {"n_estimators": 4, "random_state": 0}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("model", "y"),
    [
        (LOGISTIC, VALUES > 0),
        (LOGISTIC, LABELS),
        (standardised(Lasso(0.01)), VALUES),
        (standardised(Ridge()), np.column_stack([VALUES, -VALUES])),
        (standardised(net(MLPClassifier, "logistic")), VALUES > 0),
        (standardised(net(MLPClassifier, "relu")), LABELS),
        (standardised(SCALED_NET), VALUES),
        (SOFT_VOTE, LABELS),
        (NumberedClassifier(LOGISTIC), LABELS),
        (NumberedClassifier(cobblers.AdaBoostClassifier()), LABELS),
        (TemperedClassifier(SOFT_VOTE, 0.7), VALUES > 0),
        (TemperedClassifier(cobblers.AdaBoostClassifier(), 3.1), LABELS),
        (cobblers.VotingRegressor(REGRESSORS, weights=[0.3, 0, 0.6]), VALUES),
        (cobblers.BaggingClassifier(LOGISTIC, voting="hard", **SEEDED), LABELS),
        (standardised(cobblers.BaggingRegressor(Ridge(), max_features=0.5, **SEEDED)), VALUES),
        (standardised(cobblers.AdaBoostClassifier(LogisticRegression(), **SEEDED)), LABELS),
        (cobblers.AdaBoostClassifier(LOGISTIC, algorithm="M1", **SEEDED), VALUES > 0),
        (standardised(cobblers.AdaBoostClassifier(LogisticRegression())), np.ones(600, int)),
        (standardised(cobblers.AdaBoostRegressor(Ridge(), **SEEDED)), VALUES),
        (standardised(cobblers.LogitBoostClassifier(Ridge(), **SEEDED)), LABELS),
        (standardised(cobblers.L2BoostRegressor(SCALED_NET, **SEEDED)), VALUES),
    ],
)
def test_other_learners_and_combinations(model, y):
    assert_agrees(clone(model).fit(FRAME, y), LATER)


def test_members_of_plain_numbers_share_one_matrix():
    frozen = FrozenEstimator(make_pipeline(StandardScaler(), Ridge()).fit(NUMBERS, VALUES))
    members = [("frozen", frozen), ("bare", Lasso()), *REGRESSORS[::2]]
    assert_agrees(cobblers.VotingRegressor(members).fit(NUMBERS, VALUES), NUMBERS)


def test_bags_that_miss_classes_and_every_level_of_a_column():
    frame = FRAME[["size", "open"]][:12].assign(open=["yes", *[None] * 11])
    model = cobblers.BaggingClassifier(LOGISTIC, 30, random_state=0).fit(frame, [1, 2] + [0] * 10)
    assert {len(member.classes_) for member in model} == {1, 2, 3}
    assert_agrees(model, LATER[["size", "open"]])


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (cobblers.VotingRegressor(REGRESSORS), "KNeighborsRegressor in the member 'unused'"),
        (cobblers.VotingRegressor(REGRESSORS, rule="median"), "with rule='median'"),
        (cobblers.VotingClassifier(CLASSIFIERS), "with voting='hard'"),
        (cobblers.StackingRegressor(REGRESSORS[:1], passthrough=True), "with passthrough"),
        (TemperedClassifier(SVC()), "SVC"),
        (
            CalibratedClassifierCV(cobblers.BaggingClassifier(LOGISTIC, 2), cv=2),
            "the decision function of BaggingClassifier",
        ),
        (
            TransformedTargetRegressor(
                Ridge(), func=np.tan, inverse_func=np.arctan, check_inverse=False
            ),
            "the inverse_func arctan",
        ),
        (make_pipeline(PCA(), Ridge()), "the step PCA"),
        (cobblers.AdaBoostClassifier(LOGISTIC, algorithm="SAMME.R", **SEEDED), "not trees"),
    ],
)
def test_what_cannot_be_exported_is_named(model, cause):
    with pytest.raises(ValueError, match=f"cannot export .*{cause}.*\n.*--method"):
        to_onnx(clone(model).fit(NUMBERS, VALUES > 0))


def test_a_tree_that_would_crash_the_runtime_is_refused(monkeypatch):
    X = np.arange(40.0)[:, None]
    model = cobblers.DecisionTreeClassifier().fit(X, np.arange(40) % 2)
    monkeypatch.setattr("cobblers.storage.onnx.trees._LONGEST_PATH", model.get_depth() + 1)
    assert_agrees(model, X)
    monkeypatch.setattr("cobblers.storage.onnx.trees._LONGEST_PATH", model.get_depth())
    with pytest.raises(ValueError, match="from root to leaf"):
        to_onnx(model)


def test_numbers_that_float64_would_merge():
    ids = pd.DataFrame({"id": 2**60 + np.arange(600)})
    with pytest.raises(ValueError, match=r"'id'.*cannot tell apart"):
        to_onnx(cobblers.DecisionTreeRegressor(max_depth=2).fit(ids, VALUES))


def test_without_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    monkeypatch.delitem(sys.modules, "cobblers.storage.onnx.graph", raising=False)
    with pytest.raises(ImportError, match="pip install onnx"):
        to_onnx(cobblers.DecisionTreeRegressor(max_depth=1).fit(NUMBERS, VALUES))


def test_a_threshold_that_was_never_fitted():
    frozen = FrozenEstimator(LogisticRegression().fit(NUMBERS, VALUES > 0))
    assert_agrees(FixedThresholdClassifier(frozen, threshold=0.9), NUMBERS)


def test_constrained_and_poisson_forests():
    given = {"monotonic_cst": {"size": -1, "day": 1}, "interaction_cst": "pairwise"}
    counts = cobblers.RandomForestRegressor(3, criterion="poisson", random_state=0, **given)
    (values,) = run(counts.fit(FRAME, np.exp(VALUES)), LATER).values()
    assert_allclose(values.ravel(), counts.predict(LATER), rtol=1e-5)
    labels = cobblers.RandomForestClassifier(3, random_state=0, **given).fit(FRAME, VALUES > 0)
    assert_allclose(run(labels, LATER)["probabilities"], labels.predict_proba(LATER), atol=1e-6)
