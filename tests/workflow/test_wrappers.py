"""Models inside scikit-learn's wrappers save, load without extra trust, and serve files."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, confusion_matrix, fbeta_score, make_scorer
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    HalvingGridSearchCV,
    RandomizedSearchCV,
    TunedThresholdClassifierCV,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PowerTransformer

import cobblers
from cobblers.combining.standardiser import Standardiser
from storage.specimens import table

X, _, VALUES = table()
X = X.assign(
    colour=X["colour"].mask(X.index % 11 == 3),
    day=pd.to_datetime(18_000 + X.index % 7, unit="D"),
)
LABELS = np.where(VALUES + X.index % 3 > 5.5, "bad", "good")
AMOUNTS = (VALUES + 1) / 10

SMALL = {"n_estimators": 7, "max_depth": 2, "random_state": 0}
FOREST, REGRESSOR = cobblers.RandomForestClassifier(**SMALL), cobblers.ExtraTreesRegressor(**SMALL)
FROZEN = FrozenEstimator(clone(FOREST).fit(X, LABELS))
ENCODED = make_pipeline(
    make_column_transformer((OneHotEncoder(), ["colour"]), (Standardiser(), ["day", "size"])),
    LogisticRegression(),
)
CAUTIOUS = FixedThresholdClassifier(FOREST, threshold=0.2, pos_label="bad")
F2 = make_scorer(fbeta_score, beta=2, pos_label="bad")
DEPTHS = {"max_depth": [1, 2]}

WRAPPERS = {
    "frozen": FROZEN,
    "sigmoid": CalibratedClassifierCV(FOREST, cv=2),
    "isotonic": CalibratedClassifierCV(FROZEN, method="isotonic"),
    "temperature": CalibratedClassifierCV(ENCODED, method="temperature", cv=2),
    "threshold": CAUTIOUS,
    "threshold of calibrated": FixedThresholdClassifier(
        CalibratedClassifierCV(ENCODED, cv=2), threshold=0.8
    ),
    "threshold in a pipeline": make_pipeline(Standardiser(), CAUTIOUS),
    "tuned": TunedThresholdClassifierCV(FOREST, cv=2, store_cv_results=True),
    "tuned by a scorer": TunedThresholdClassifierCV(ENCODED, scoring=F2, cv=2),
    "grid": GridSearchCV(FOREST, DEPTHS, scoring=["accuracy", "roc_auc"], refit="roc_auc", cv=2),
    "grid of thresholds": GridSearchCV(CAUTIOUS, {"threshold": [0.1, 0.2]}, scoring=F2, cv=2),
    "halving": HalvingGridSearchCV(REGRESSOR, DEPTHS, cv=2),
    "randomised": RandomizedSearchCV(
        REGRESSOR,
        {"max_depth": stats.randint(1, 4), "ccp_alpha": stats.loguniform(1e-5, b=1e-3)},
        n_iter=2,
        cv=2,
        random_state=0,
    ),
    "log": TransformedTargetRegressor(REGRESSOR, func=np.log1p, inverse_func=np.expm1),
    "logit": TransformedTargetRegressor(REGRESSOR, func=special.logit, inverse_func=special.expit),
    "power": TransformedTargetRegressor(REGRESSOR, transformer=PowerTransformer()),
    "vote of wrappers": cobblers.VotingClassifier(
        [("a", FROZEN), ("b", CalibratedClassifierCV(ENCODED, cv=2))], voting="soft"
    ),
}


@pytest.fixture
def files(tmp_path):
    X.assign(label=LABELS).to_csv(tmp_path / "t.csv", index=False)
    return tmp_path / "m.cobblers", tmp_path / "t.csv"


def assert_served(model, path, data):
    cobblers.save(model, path)
    assert_array_equal(cobblers.load(path).predict(X), model.predict(X))
    served = cobblers.TableModel.load(path)
    answers = served.predict(data)
    assert json.dumps(served.overview())
    if not is_classifier(model):
        assert_allclose(answers["prediction"], model.predict(X))
        return
    assert_array_equal(answers["prediction"], model.predict(X))
    assert_allclose(answers[:, 1:], model.predict_proba(X))
    evaluation = served.evaluate(data, target="label")
    assert_array_equal(evaluation.predictions, model.predict(X))
    assert_array_equal(evaluation.confusion, confusion_matrix(LABELS, model.predict(X)))
    balanced = balanced_accuracy_score(LABELS, model.predict(X))
    assert evaluation.scores["balanced_accuracy"] == pytest.approx(balanced)


@pytest.mark.parametrize("name", WRAPPERS)
def test_a_file_gets_the_wrappers_answers(name, files):
    model = clone(WRAPPERS[name])
    assert_served(model.fit(X, LABELS if is_classifier(model) else AMOUNTS), *files)


def test_a_threshold_that_was_never_fitted(files):
    assert_served(FixedThresholdClassifier(FROZEN, threshold=0.8), *files)


def test_a_loaded_search_keeps_its_results_and_searches_alike(files):
    search = clone(WRAPPERS["randomised"]).fit(X, AMOUNTS)
    cobblers.save(search, files[0])
    loaded = cobblers.load(files[0])
    assert pd.DataFrame(loaded.cv_results_).equals(pd.DataFrame(search.cv_results_))
    assert loaded.score(X, AMOUNTS) == search.score(X, AMOUNTS)
    assert loaded.fit(X, AMOUNTS).cv_results_["params"] == search.cv_results_["params"]


def test_the_command_follows_the_threshold(files, tmp_path):
    model = clone(CAUTIOUS).fit(X, LABELS)
    assert (model.predict(X) != model.estimator_.predict(X)).any()
    cobblers.save(model, files[0])
    command = [sys.executable, "-m", "cobblers", "predict", *files, "-o", tmp_path / "out.csv"]
    subprocess.run(command, check=True, capture_output=True)
    assert_array_equal(pd.read_csv(tmp_path / "out.csv")["prediction"], model.predict(X))


def test_members_share_the_threads_of_their_ensemble(files):
    model = CalibratedClassifierCV(cobblers.BaggingClassifier(FOREST, 2), cv=2).fit(X, LABELS)
    cobblers.save(model, files[0])
    for fold in cobblers.TableModel.load(files[0], n_jobs=2).estimator.calibrated_classifiers_:
        assert [fold.estimator.n_jobs, fold.estimator[0].n_jobs] == [2, FOREST.n_jobs]
