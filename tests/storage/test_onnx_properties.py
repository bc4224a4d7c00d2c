"""Models of every exportable family, drawn from a seed, answer alike in ONNX Runtime."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    TunedThresholdClassifierCV,
)
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import cobblers
from cobblers.combining.calibration import TemperedClassifier
from cobblers.combining.standardiser import Standardiser
from reference.problems import SEEDS, pick
from storage.onnx_runs import run

pytestmark = [
    pytest.mark.parametrize("seed", SEEDS),
    pytest.mark.filterwarnings("ignore::UserWarning"),  # of useless members and unfinished nets
]
OF_TREES = [
    name
    for name in cobblers.__all__
    if name.endswith(("Classifier", "Regressor"))
    and not name.startswith(("Voting", "Stacking", "Dynamic"))
]


def draw_column(rng, n_rows):
    n_levels = pick(rng, 1, 2, 3, 9, 30, 70, 200)
    codes = pd.Series(rng.integers(n_levels, size=n_rows))
    words = codes.map("nivå {}".format)
    column = pick(
        rng,
        *[words] * 3,
        words.astype(pd.CategoricalDtype(words.unique(), ordered=True)),
        (codes * 2.5).astype("category"),
        (codes % 2).astype("boolean"),
        codes + rng.normal(size=n_rows),
        pd.to_datetime(codes + 18_000, unit="D", utc=pick(rng, True, False)),
        pd.to_timedelta(codes, unit="min"),
    )
    return column.mask(rng.random(n_rows) < pick(rng, 0, 0.1, 0.5)), rng.normal(size=200)[codes]


def draw_table(rng, n_classes):
    """X and y, and then more rows of X, with levels that the others lack."""
    n_rows = pick(rng, 60, 150, 400)
    columns, effects = zip(
        *(draw_column(rng, n_rows + 100) for _ in range(pick(rng, 1, 2, 5))), strict=True
    )
    X = pd.DataFrame({f"c{j}": column for j, column in enumerate(columns)})
    y = sum(effects)[:n_rows] + rng.normal(size=n_rows)
    if n_classes:
        y = y.argsort().argsort() * n_classes // n_rows
        y = pick(rng, y, (3 - 2 * y).astype(np.int8), np.char.add("class ", y.astype(str)))
    return X[:n_rows], y, X


def draw_trees(rng, name):
    model = getattr(cobblers, name)()
    choices = {
        "n_estimators": [1, 4, 12],
        "random_state": [0],
        "activation": ["silu", "relu", "tanh", "logistic"],
        "splitter": ["best", "random"],
        "max_depth": [None, None, 1, 4],
        "min_samples_leaf": [1, 1, 3, 1000],  # the last leaves a single leaf
        "bootstrap_features": [False, True],
        "voting": ["soft", "hard"],
        "algorithm": ["SAMME", "SAMME.R", "gentle"],
    }
    return model.set_params(**{k: pick(rng, *v) for k, v in choices.items() if k in vars(model)})


def draw_learner(rng, classify):
    net = {"hidden_layer_sizes": (3,), "max_iter": 5, "random_state": 0}
    learners = [LogisticRegression(), MLPClassifier(**net)], [Ridge(), MLPRegressor(**net)]
    return make_pipeline(Standardiser(), pick(rng, *learners[not classify]))


def draw_member(rng, classify):
    names = [name for name in OF_TREES if name.endswith("Classifier") == classify]
    return draw_trees(rng, pick(rng, *names)) if rng.random() < 0.7 else draw_learner(rng, classify)


def assert_agrees(model, X):
    outputs = run(model, X)
    tolerance = 1e-4 if b"NetFunction" in pickle.dumps(model) else 1e-10  # nets work in float32
    is_isotonic = getattr(model, "method", None) == "isotonic"
    if is_isotonic:  # a step between two nearly equal scores magnifies their rounding
        tolerance = max(tolerance, 1e-7)
    if not is_classifier(model):
        assert_allclose(outputs["prediction"], model.predict(X), rtol=tolerance, atol=tolerance)
        return
    shares, labels = model.predict_proba(X), outputs["label"]
    assert_allclose(outputs["probabilities"], shares, rtol=0, atol=tolerance)
    # Isotonic steps tie, as do equally near neighbours, and rounding then decides.
    if is_isotonic or hasattr(model, "n_neighbors"):
        chosen = shares[labels[:, None] == model.classes_]
        assert_allclose(chosen, shares.max(axis=1), rtol=0, atol=1e-12)
    else:
        assert_array_equal(labels, model.predict(X))


@pytest.mark.parametrize("name", OF_TREES)
def test_trees_and_their_ensembles(name, seed):
    rng = np.random.default_rng([seed, *name.encode()])
    X, y, new = draw_table(rng, pick(rng, 1, 2, 2, 3, 20) if name.endswith("Classifier") else 0)
    assert_agrees(draw_trees(rng, name).fit(X, y), new)


def test_nested_sets_of_one_column_with_pure_leaves(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.integers([12, 60, 90], size=(500, 3))).astype(str).add_prefix("c")
    model = cobblers.ExtraTreesClassifier(30, random_state=seed).fit(X, rng.random(500) < 0.1)
    assert_agrees(model, X.apply(rng.permutation).mask(rng.random(X.shape) < 0.1))


@pytest.mark.parametrize("n_classes", [0, 2, 5])
@pytest.mark.parametrize("family", ["Voting", "Bagging", "AdaBoost"])
def test_ensembles_of_other_members(family, n_classes, seed):
    rng = np.random.default_rng([seed, n_classes, *family.encode()])
    X, y, new = draw_table(rng, n_classes)
    kind = getattr(cobblers, family + ("Classifier" if n_classes else "Regressor"))
    if family == "Voting":
        members = [(name, draw_member(rng, n_classes > 0)) for name in "abc"]
        model = kind(members, weights=pick(rng, None, rng.random(3)))
        model = TemperedClassifier(model.set_params(voting="soft"), 1.3) if n_classes else model
    else:
        member = draw_learner(rng, n_classes > 0)
        if n_classes == 2 and rng.random() < 0.5:
            member = FixedThresholdClassifier(member, threshold=0.4)
        model = kind(member, n_estimators=3, random_state=0)
    assert_agrees(model.fit(X, y), new)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("method", ["sigmoid", "isotonic", "temperature"])
def test_calibrated(method, n_classes, seed):
    rng = np.random.default_rng([seed, n_classes, *method.encode()])
    (X, y, new), member = draw_table(rng, n_classes), draw_member(rng, True)
    member = FrozenEstimator(member.fit(X[::2], y[::2])) if rng.random() < 0.3 else member
    assert_agrees(CalibratedClassifierCV(member, method=method, cv=2).fit(X, y), new)


@pytest.mark.parametrize("tuned", [False, True])
def test_thresholded(tuned, seed):
    rng = np.random.default_rng([seed, tuned])
    (X, y, new), member = draw_table(rng, 2), draw_member(rng, True)
    positive = pick(rng, *np.unique(y))
    method = pick(rng, "auto", *["decision_function"] * hasattr(member, "decision_function"))
    if tuned:
        member = cobblers.LogitBoostClassifier(n_estimators=4)  # constant scores cannot be tuned
        X, new = (frame.assign(spread=np.sin(frame.index)) for frame in (X, new))
        scorer = make_scorer(f1_score, pos_label=positive)
        model = TunedThresholdClassifierCV(member, scoring=scorer, thresholds=7, cv=2)
    else:
        threshold = pick(rng, "auto", 0.25, 0.6)
        model = FixedThresholdClassifier(member, threshold=threshold, pos_label=positive)
    assert_agrees(model.set_params(response_method=method).fit(X, y), new)


@pytest.mark.parametrize(
    "transform",
    [
        {},
        {"transformer": StandardScaler()},
        {"func": np.log, "inverse_func": np.exp},
        {"func": np.log1p, "inverse_func": np.expm1},
        {"func": np.log2, "inverse_func": np.exp2},
        {"func": np.sqrt, "inverse_func": np.square},
        {"func": np.arcsinh, "inverse_func": np.sinh},
        {"func": np.reciprocal, "inverse_func": np.reciprocal},
    ],
)
def test_a_search_over_a_transformed_target(transform, seed):
    rng = np.random.default_rng([seed, *repr(transform).encode()])
    X, y, new = draw_table(rng, 0)
    members = [draw_member(rng, False) for _ in range(2)]
    search = GridSearchCV(TransformedTargetRegressor(**transform), {"regressor": members}, cv=2)
    assert_agrees(search.fit(X, 1 + np.abs(y)), new)
