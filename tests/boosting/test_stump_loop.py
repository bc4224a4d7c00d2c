"""The fused loop against the slow reference, the general loop and scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets, ensemble

from cobblers import AdaBoostClassifier, DecisionTreeClassifier
from reference.boosting import boost_stumps
from reference.tables import messy_matrix, noisy_labels

ALGORITHMS = ["SAMME", "M1", "SAMME.R", "gentle"]


def general_loop(**parameters):
    """A limit on the leaves changes no stump, but the fused loop does not serve it."""
    return AdaBoostClassifier(DecisionTreeClassifier(max_depth=1, max_leaf_nodes=2), **parameters)


@pytest.mark.parametrize("seed", range(60))
def test_both_loops_equal_the_reference(seed):
    rng = np.random.default_rng(seed)
    algorithm = ALGORITHMS[seed % 4]
    X = messy_matrix(rng, rng.choice([30, 200, 1500]), rng.integers(1, 8))
    n_classes = (
        2 if algorithm == "gentle" else rng.choice([2, 3] if algorithm == "M1" else [2, 3, 7])
    )
    y, rate = noisy_labels(rng, X, n_classes), rng.choice([0.3, 1.0])
    weights = rng.lognormal(size=len(X)) if seed % 3 else None
    errors, alphas, training_errors, final = boost_stumps(X, y, 40, algorithm, rate, weights)
    for make in (AdaBoostClassifier, general_loop):
        model = make(n_estimators=40, algorithm=algorithm, learning_rate=rate).fit(X, y, weights)
        np.testing.assert_allclose(model.history_.error, errors, atol=1e-9)
        np.testing.assert_allclose(model.history_.alpha, alphas, atol=1e-9)
        np.testing.assert_allclose(model.sample_weight_, final, atol=1e-9)
        staged = [1 - score for score in model.staged_score(X, y, weights)]
        np.testing.assert_allclose(model.history_.training_error, staged[: len(alphas)], atol=1e-12)
        if weights is not None:  # otherwise scores tie, and rounding picks the class
            np.testing.assert_allclose(model.history_.training_error, training_errors, atol=1e-9)
        assert not (model.history_.training_error > model.history_.bound + 1e-12).any()


@pytest.mark.parametrize("seed", range(16))
def test_the_loops_agree_on_categories_and_missing_values(seed):
    rng = np.random.default_rng(seed)
    n_rows, algorithm = rng.choice([150, 2000]), ["SAMME", "SAMME.R"][seed % 2]
    X = messy_matrix(rng, n_rows, 2)
    frame, effects = pd.DataFrame(X, columns=["a", "b"]), [X]
    for n_levels in (2, 5, 30, 400):
        codes = (rng.random(n_rows) ** rng.choice([1, 8]) * n_levels).astype(int)
        effects.append(rng.normal(size=(n_levels, 1))[codes])
        gone = rng.random(n_rows) < rng.choice([0, 0.1])
        frame[f"levels {n_levels}"] = np.where(gone, None, codes.astype(str))
    y = noisy_labels(rng, np.hstack(effects), [2, 2, 4][seed % 3])
    weights = rng.lognormal(size=n_rows)
    fused, general = (
        make(n_estimators=25, algorithm=algorithm).fit(frame, y, weights)
        for make in (AdaBoostClassifier, general_loop)
    )
    np.testing.assert_allclose(fused.history_.error, general.history_.error, atol=1e-9)
    unseen = frame.apply(lambda column: column.sample(frac=1, random_state=rng, ignore_index=True))
    unseen.iloc[::5], unseen.loc[1::5, "levels 30"] = None, "new"
    np.testing.assert_allclose(
        fused.predict_proba(unseen), general.predict_proba(unseen), atol=1e-8
    )
    np.testing.assert_allclose(fused.feature_importances_, general.feature_importances_, atol=1e-8)
    for name in ("n_node_samples", "weighted_n_node_samples", "impurity"):
        np.testing.assert_allclose(
            getattr(fused[-1].tree_, name), getattr(general[-1].tree_, name), atol=1e-7
        )


@pytest.mark.parametrize(
    "load", [datasets.load_breast_cancer, datasets.load_wine, datasets.load_digits]
)
def test_alphas_equal_scikit_learns(load):
    X, y = load(return_X_y=True)
    theirs = ensemble.AdaBoostClassifier(n_estimators=100, random_state=0).fit(X, y)
    ours = AdaBoostClassifier(n_estimators=100).fit(X, y)
    np.testing.assert_allclose(
        ours.estimator_weights_, theirs.estimator_weights_, atol=1e-8, rtol=0
    )
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))


@pytest.mark.parametrize(
    ("algorithm", "n_rounds"), [("SAMME", 10_000), ("SAMME.R", 1_000), ("gentle", 1_000)]
)
def test_no_drift_on_nearly_separable_data(algorithm, n_rounds):
    X, y = datasets.load_breast_cancer(return_X_y=True)
    X = X[:, 20:] if n_rounds > 1000 else X  # the reference reads every column in every round
    errors, alphas, _, _ = boost_stumps(X, y, n_rounds, algorithm)
    model = AdaBoostClassifier(n_estimators=n_rounds, algorithm=algorithm).fit(X, y)
    assert len(alphas) == n_rounds
    np.testing.assert_allclose(model.history_.alpha, alphas, atol=1e-8, rtol=0)
    np.testing.assert_allclose(model.history_.error, errors, atol=1e-8, rtol=0)


def test_more_slots_than_sixteen_bits_can_number():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(120, 2500))
    y = noisy_labels(rng, X[:, -3:], 2)
    alphas = AdaBoostClassifier(n_estimators=3).fit(X, y).history_.alpha
    np.testing.assert_allclose(alphas, boost_stumps(X, y, 3)[1])


@pytest.mark.parametrize(("n_rows", "n_columns", "n_classes"), [(40_000, 80, 2), (1_200, 2_400, 3)])
def test_the_loops_agree_on_tables_too_large_for_the_cache(n_rows, n_columns, n_classes):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_columns))
    X[:, ::4] *= rng.random((n_rows, 1)) < 0.3  # so that rows list unlike numbers of slots
    y = noisy_labels(rng, X[:, :: n_columns // 4 + 1], n_classes)
    fused, general = (make(n_estimators=6).fit(X, y) for make in (AdaBoostClassifier, general_loop))
    np.testing.assert_allclose(fused.history_.error, general.history_.error, atol=1e-9)


@pytest.mark.parametrize("name", ["phoneme", "satimage"])
def test_alphas_equal_scikit_learns_on_real_tables(data_dir, name):
    X = pd.read_csv(data_dir / f"open/{name}.csv.gz")
    y = X.pop("target")
    theirs, ours = (
        kind(n_estimators=100).fit(X, y)
        for kind in (ensemble.AdaBoostClassifier, AdaBoostClassifier)
    )
    np.testing.assert_allclose(
        ours.estimator_weights_, theirs.estimator_weights_, atol=1e-8, rtol=0
    )
