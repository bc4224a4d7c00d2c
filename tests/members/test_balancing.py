"""Balanced sampling in bagging, forests and AdaBoost."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.metrics import balanced_accuracy_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.class_weight import compute_sample_weight

import cobblers
from cobblers import (
    AdaBoostClassifier,
    BaggingClassifier,
    ExtraTreesClassifier,
    LinearClassifier,
    RandomForestClassifier,
)
from cobblers.members.balancing import draw_by_weight_from_each, rows_by_class
from reference.problems import SEEDS, draw_problem, pick

X, Y = make_classification(3000, 6, weights=[0.95], flip_y=0.02, random_state=1)
X, X_NEW, Y, Y_NEW = X[:1000], X[1000:], Y[:1000], Y[1000:]
ON = {"balanced_sampling": True, "random_state": 0}
MODELS = [
    RandomForestClassifier(20, **ON),
    ExtraTreesClassifier(20, **ON),
    BaggingClassifier(KNeighborsClassifier(), 4, **ON),
    BaggingClassifier(LinearClassifier(alpha=1.0), 4, **ON),
    AdaBoostClassifier(n_estimators=20, **ON),
    AdaBoostClassifier(n_estimators=20, algorithm="gentle", learning_rate=0.3, **ON),
    AdaBoostClassifier(KNeighborsClassifier(15), n_estimators=4, **ON),
]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("seed", SEEDS)
def test_bags_are_balanced_and_give_the_out_of_bag_answers(seed):
    rng = np.random.default_rng(seed)
    X, y, weights, _ = draw_problem(rng, True, 8)
    groups = pick(rng, None, np.arange(len(y)) % 5)
    bootstrap, share = pick(rng, (True, None), (True, 0.5), (False, 0.5))
    forest = RandomForestClassifier(6, bootstrap=bootstrap, max_samples=share, oob_score=True, **ON)
    forest.fit(X, y, weights, groups=groups)
    used = np.ones(len(y), bool) if weights is None else weights > 0
    sizes = np.unique(y[used], return_counts=True)[1]
    answers = forest.member_predictions(X, only="out_of_bag", proba=True)
    units = np.arange(len(y)) if groups is None else groups
    for member, bag in enumerate(forest.estimators_samples_):
        drawn, left_out = np.unique(y[bag], return_counts=True)[1], ~answers.mask[:, member, 0]
        assert np.ptp(drawn) == 0
        assert used[bag].all()
        assert bootstrap or len(set(bag)) == len(bag)
        assert not np.isin(units[left_out], units[bag]).any()
        if groups is None:
            size = max(sizes.min() * int((share or 1) * used.sum()) // used.sum(), 1)
            assert drawn.tolist() == [size] * len(sizes)
            assert left_out.sum() == used.sum() - len(set(bag))
    assert_allclose(forest.oob_decision_function_, answers.mean(axis=1).filled(np.nan))


@pytest.mark.parametrize("seed", range(3))
def test_a_boosting_sample_stands_for_the_weights(seed):
    rng = np.random.default_rng(seed)
    labels, weights = rng.permutation([0] * 30 + [1] * 5 + [3] * 12), rng.lognormal(size=47)
    samples = [draw_by_weight_from_each(rows_by_class(labels), weights, s) for s in range(1000)]
    for counts, drawn_weights in samples[:20]:
        assert np.bincount(labels, counts).tolist() == [5, 5, 0, 5]
        assert_allclose(np.bincount(labels, counts * drawn_weights), np.bincount(labels, weights))
    assert_allclose(np.prod(samples, axis=1).mean(axis=0), weights, atol=0.02 * weights.sum() / 3)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("seed", SEEDS)
def test_rusboost_weighs_members_on_all_rows(seed):
    rng = np.random.default_rng(seed)
    X, y, weights, _ = draw_problem(rng, True)
    model = AdaBoostClassifier(n_estimators=4, **ON).fit(X, y, weights)
    weights = np.ones(len(y)) if weights is None else weights.copy()
    for label in np.unique(y[weights > 0]):
        weights[y == label] /= weights[y == label].sum()
    for member, error, alpha in zip(model, model.history_.error, model.history_.alpha, strict=True):
        is_wrong = member.predict(X) != y
        assert error == pytest.approx(np.average(is_wrong, weights=weights))
        weights *= np.exp(alpha * is_wrong)


def test_rusboost_members_see_balanced_samples():
    sizes = []

    class Counting(GaussianNB):
        def fit(self, X, y, sample_weight=None):
            sizes.append(np.bincount(y).tolist())
            return super().fit(X, y, sample_weight)

    AdaBoostClassifier(Counting(), n_estimators=3, **ON).fit(X, Y)
    assert len(sizes) >= 3
    assert sizes == [[Y.sum(), Y.sum()]] * len(sizes)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_the_rare_class_is_found(model):
    balanced, plain = (
        clone(model).set_params(balanced_sampling=on).fit(X, Y).predict(X_NEW)
        for on in (True, False)
    )
    assert balanced[Y_NEW == 1].mean() > plain[Y_NEW == 1].mean() + 0.05
    assert balanced_accuracy_score(Y_NEW, balanced) > balanced_accuracy_score(Y_NEW, plain)


@pytest.mark.parametrize("model", [MODELS[0], MODELS[3], MODELS[4]], ids=repr)
def test_files_warm_starts_and_weights_by_class_change_nothing(model, tmp_path):
    model = clone(model).fit(X, Y)
    warm = clone(model).set_params(n_estimators=2, warm_start=True, n_jobs=2).fit(X, Y)
    cobblers.save(warm, tmp_path / "model.cobblers")
    loaded = cobblers.load(tmp_path / "model.cobblers")
    if hasattr(warm, "estimators_samples_"):
        assert_array_equal(loaded.estimators_samples_, warm.estimators_samples_)
    for other in (
        loaded.set_params(n_estimators=model.n_estimators).fit(X, Y),
        pickle.loads(pickle.dumps(model)),
        clone(model).fit(X, Y, compute_sample_weight("balanced", Y)),
    ):
        assert_allclose(other.predict_proba(X_NEW), model.predict_proba(X_NEW), atol=1e-9)


@pytest.mark.parametrize("kind", [RandomForestClassifier, AdaBoostClassifier])
def test_class_weight_applies_after_balancing(kind):
    model, nothing = kind(n_estimators=1, **ON), np.zeros((len(Y), 1))
    model.set_params(class_weight={0: 1, 1: 3}).fit(nothing, Y)
    assert_allclose(model[0].predict_proba([[0]]), [[0.25, 0.75]])
    three = np.where(np.arange(len(Y)) % 7, Y, 2)
    assert 2 not in model.set_params(class_weight={2: 0}).fit(X, three).predict(X)


def test_several_outputs_are_refused():
    with pytest.raises(ValueError, match="1d array"):
        RandomForestClassifier(**ON).fit(X, np.column_stack([Y, Y]))
