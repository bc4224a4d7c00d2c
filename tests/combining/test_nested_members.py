"""Members fitted on a fold or a bag, which has groups or copies, or lacks a class."""

import numpy as np
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import BernoulliNB, GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from cobblers import BaggingClassifier, RandomForestClassifier, StackingClassifier
from cobblers.columns.task import Task
from cobblers.members.fitting import fit_member, tolerate_new_levels

GENERATOR = np.random.default_rng(0)
GROUPS = GENERATOR.permutation(500) // 5
X = GENERATOR.normal(size=(100, 4))[GROUPS] + 0.01 * GENERATOR.normal(size=(500, 4))
Y = GENERATOR.integers(2, size=100)[GROUPS]
STACK = StackingClassifier([("nearest", KNeighborsClassifier(1))])


def held_out_auc(stack, y):
    return roc_auc_score(y, stack.oof_predictions_[:, 0])


def test_groups_reach_pipeline_steps_and_automatic_forests():
    forest = RandomForestClassifier("auto", random_state=0)
    members = [("steps", make_pipeline(StandardScaler(), STACK)), ("forest", forest)]
    steps, fitted = StackingClassifier(members, cv=2).fit(X, Y, groups=GROUPS).estimators_
    assert held_out_auc(steps[-1], Y) < 0.65
    alone = forest.fit(X, Y, groups=GROUPS)
    assert np.array_equal(fitted.predict_proba(X), alone.predict_proba(X))


@pytest.mark.parametrize("weights", [None, 1.0 + GROUPS % 2])
def test_groups_reach_a_step_under_metadata_routing(weights):
    with config_context(enable_metadata_routing=True):
        bayes = GaussianNB().set_fit_request(sample_weight=True)
        nearest = ("nearest", KNeighborsClassifier(1))
        steps = make_pipeline(StackingClassifier([nearest, ("bayes", bayes)]))
        outer = StackingClassifier([("steps", steps)]).fit(X, Y, weights, groups=GROUPS)
    assert held_out_auc(outer.estimators_[0][-1], Y) < 0.65


def test_copies_in_a_bag_stay_in_one_inner_fold():
    y = np.random.default_rng(1).integers(2, size=500)
    bagged = BaggingClassifier(STACK, 1, random_state=0).fit(X, y)
    assert held_out_auc(bagged[0], y[np.sort(bagged.estimators_samples_[0])]) < 0.6


def test_a_bag_s_inner_folds_follow_the_user_s_groups():
    counts, task = np.arange(500.0) % 3, Task([np.arange(2)])
    member = fit_member(clone(STACK), X, Y[None], task, counts=counts, groups=GROUPS)
    assert held_out_auc(member, np.repeat(Y, counts.astype(int))) < 0.65


@pytest.mark.parametrize(
    "member",
    [
        LogisticRegression(class_weight={2: 20}),
        make_pipeline(StandardScaler(), LogisticRegression(class_weight={0: 2, 2: 20})),
        GaussianNB(priors=[0.4, 0.4, 0.2]),
        BernoulliNB(class_prior=[0.4, 0.4, 0.2]),
    ],
)
@pytest.mark.parametrize("weight", [1, 0])
def test_a_member_may_name_a_class_that_its_rows_lack(member, weight):
    y, weights, before = np.append(2, Y[1:]), np.append(weight, np.ones(499)), repr(member)
    for model in BaggingClassifier(member, random_state=0), StackingClassifier([("one", member)]):
        assert model.fit(X, y, weights).predict_proba(X).sum(axis=1) == pytest.approx(1)
    assert repr(member) == before


def test_the_remaining_priors_keep_their_ratio():
    bayes, task = GaussianNB(priors=[0.2, 0.6, 0.2]), Task([np.arange(3)])
    member = fit_member(bayes, X, Y[None], task)
    assert member.class_prior_ == pytest.approx([0.25, 0.75])


def test_a_frozen_encoder_is_not_changed():
    encoder = OneHotEncoder().fit([["a"]])
    tolerate_new_levels(make_pipeline(FrozenEstimator(encoder), GaussianNB()))
    assert encoder.handle_unknown == "error"
