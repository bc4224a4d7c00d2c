"""Every estimator against slow references, on tables and settings drawn from a seed."""

import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone, is_classifier

import cobblers
from cobblers.bagging.class_draws import chances_in_bag
from cobblers.columns.rows import take_rows
from cobblers.trees import builder, packed
from reference import splits
from reference.boosting import newton_steps, weighted_median
from reference.problems import SEEDS, draw_problem, draw_tree_settings, pick

pytestmark = [
    pytest.mark.parametrize("seed", SEEDS),
    pytest.mark.filterwarnings("error::RuntimeWarning"),
    pytest.mark.filterwarnings("ignore::UserWarning"),  # of rare classes and useless members
]
NAMES = [name for name in cobblers.__all__ if name.endswith(("Classifier", "Regressor"))]
EXTRA_TREES = ("ExtraTreeClassifier", "ExtraTreeRegressor")


@pytest.fixture(autouse=True)
def read_entries_on_even_seeds(monkeypatch, seed):
    """Most of the sparse tables are so small that they would be binned, and made dense."""
    if seed % 2 == 0:
        monkeypatch.setattr(builder, "suits_entries", lambda X, **_: sparse.issparse(X))
        monkeypatch.setattr(packed, "_FEW_CELLS", 0)


def named(*families):
    return pytest.mark.parametrize("name", [name for name in NAMES if name.startswith(families)])


def draw_tree(rng, classify):
    kind = cobblers.DecisionTreeClassifier if classify else cobblers.DecisionTreeRegressor
    settings = draw_tree_settings(rng, classify)
    return kind(splitter=pick(rng, "best", "best", "random"), random_state=0, **settings)


def draw_gradient_boosting(rng, kind, classify):
    losses = ["log_loss"] if classify else ["squared_error", "absolute_error", "huber", "quantile"]
    choices = {
        "n_estimators": [3],
        "max_iter": [3],
        "random_state": [0],
        "loss": losses,
        "quantile": [0.3],
        "learning_rate": [0.1, 1.0],
        "subsample": [1.0, 0.6],
        "max_features": [1.0, 0.5],
        "max_depth": [None, 1, 3],
        "min_samples_leaf": [1, 3],
        "l2_regularization": [0.0, 1.0],
        "interaction_cst": [None, None, "pairwise"],
    }
    return kind(**{key: pick(rng, *each) for key, each in choices.items() if key in vars(kind())})


def draw_model(rng, name):
    kind, classify = getattr(cobblers, name), name.endswith("Classifier")
    if name.startswith("DecisionTree"):
        return draw_tree(rng, classify)
    if name in EXTRA_TREES:
        return kind(random_state=0, **draw_tree_settings(rng, classify))
    if name == "StumpClassifier":
        return kind()
    if name.startswith("Linear"):
        return kind(pick(rng, "ridge", "lasso"), alpha=pick(rng, "auto", 1.0))
    if name.startswith("Kernel"):
        return kind(effort=pick(rng, 0.01, 0.1), random_state=0)
    if name.startswith("Net"):
        return kind(pick(rng, 1, 3, (20, 17)), effort=0.05, random_state=0)
    if name.startswith("Neighbors"):
        return kind(pick(rng, "auto", 1, 5))
    if "GradientBoosting" in name:
        return draw_gradient_boosting(rng, kind, classify)
    if name.startswith(("Voting", "Stacking", "Dynamic")):
        model = kind([(label, draw_tree(rng, classify)) for label in "ab"], cv=2)
    elif name.startswith(("RandomForest", "ExtraTrees")):
        model = kind(**draw_tree_settings(rng, classify))
    else:
        model = kind(pick(rng, None, draw_tree(rng, classify and name != "LogitBoostClassifier")))
    choices = {
        "n_estimators": [3],
        "random_state": [0],
        "bootstrap": [True, True, False],
        "max_samples": [None, None, 0.5],
        "bootstrap_features": [False, False, True],
        "algorithm": ["SAMME", "M1", "SAMME.R", "gentle"],
        "loss": ["linear", "square", "exponential"],
        "learning_rate": [0.1, 1.0],
        "voting": ["soft"],
        "method": ["knora_u", "knora_e", "local_accuracy"],
    }
    own = {key: pick(rng, *each) for key, each in choices.items() if key in vars(model)}
    if own.get("algorithm") == "gentle" and model.estimator is not None:
        own["estimator"] = draw_tree(rng, classify=False)
    return model.set_params(**own)


def fitted(name, seed):
    rng = np.random.default_rng([seed, *name.encode()])
    model = draw_model(rng, name)
    problem = draw_problem(rng, is_classifier(model), 40 if hasattr(model, "cv") else 1)
    return model.fit(*problem[:3]), problem


def output(model, X):
    return model.predict_proba(X) if is_classifier(model) else model.predict(X)[:, None]


def targets(model, y):
    return 1.0 * (y[:, None] == model.classes_) if is_classifier(model) else y[:, None]


def coded(model, X):
    matrix = model._read(X)
    return np.array(matrix if isinstance(matrix, np.ndarray) else matrix.toarray(), float)


def walked(tree, rows):
    """[row, class or output]"""
    return tree.tree_.value[[splits.walk(tree.tree_, row)[-1] for row in rows], 0]


def assert_close(actual, expected, like=None):
    size = np.abs(expected if like is None else like).max(initial=0)
    assert_allclose(actual, expected, rtol=0, atol=1e-9 * size)


def assert_leaves_are_means(tree, rows, values, weights):
    rows, values, weights = rows[weights > 0], values[weights > 0], weights[weights > 0]
    leaves = np.array([splits.walk(tree.tree_, row)[-1] for row in rows])
    assert_array_equal(np.unique(leaves), np.flatnonzero(tree.tree_.children_left < 0))
    means = [
        np.average(values[leaves == leaf], axis=0, weights=weights[leaves == leaf])
        for leaf in np.unique(leaves)
    ]
    assert_close(tree.tree_.value[np.unique(leaves), 0], np.array(means), like=values)


@named("DecisionTree", "Stump", *EXTRA_TREES)
def test_a_trees_leaves_are_the_means_of_their_rows(name, seed):
    tree, problem = fitted(name, seed)
    values = targets(tree, problem.y)
    assert_leaves_are_means(tree, coded(tree, problem.X), values, problem.row_weights)
    assert_array_equal(output(tree, problem.new), walked(tree, coded(tree, problem.new)))


def weights_per_draw(model, problem):
    """Weights that favour a class get its rows drawn more often, and each draw counts for less."""
    (sampling, _), weights = model._model.bags[0], problem.row_weights.copy()
    if (rates := sampling.rates) is not None:
        weights[weights > 0] /= rates if sampling.replace else chances_in_bag(rates)
    return weights


@named("Bagging", "RandomForest", "ExtraTrees")
def test_bagged_trees_fit_their_bags_and_are_averaged(name, seed):
    model, problem = fitted(name, seed)
    rows, new, answers = coded(model, problem.X), coded(model, problem.new), []
    features = getattr(model, "estimators_features_", [slice(None)] * len(model))
    for tree, bag, own in zip(model, model.estimators_samples_, features, strict=True):
        weights = np.bincount(bag, minlength=len(rows)) * weights_per_draw(model, problem)
        assert_leaves_are_means(tree, rows[:, own], targets(model, problem.y), weights)
        answers.append(walked(tree, new[:, own]))
    assert_close(output(model, problem.new), np.mean(answers, axis=0))
    each = [walked(tree, rows[:, own]) for tree, own in zip(model, features, strict=True)]
    assert_close(output(model, problem.X), np.mean(each, axis=0))


@named("L2Boost", "LogitBoost")
def test_each_member_fits_the_newton_step(name, seed):
    model, problem = fitted(name, seed)
    has_weight, baseline = problem.row_weights > 0, model._model.method.baseline
    rows, y = coded(model, problem.X)[has_weight], problem.y[has_weight]
    prior, scores = problem.row_weights[has_weight], np.tile(baseline, (len(y), 1))
    for place, tree in enumerate(model):
        if (column := place % len(baseline)) == 0 and is_classifier(model):
            full = np.hstack([0 * scores, scores]) if len(baseline) == 1 else scores
            steps, weights, _ = newton_steps(full, np.unique(y, return_inverse=True)[1], prior)
            steps, weights = steps[:, -len(baseline) :], weights[:, -len(baseline) :]
        elif column == 0:
            steps, weights = y[:, None] - scores, prior[:, None]
        assert_leaves_are_means(tree, rows, steps[:, [column]], weights[:, column])
        scores[:, column] += model.learning_rate * walked(tree, rows)[:, 0]
    assert_close(model._scores(problem.X)[has_weight], scores)


def test_adaboost_fits_each_member_to_the_reweighted_rows(seed):
    model, problem = fitted("AdaBoostClassifier", seed)
    model.set_params(algorithm="SAMME", estimator=draw_tree(np.random.default_rng(seed), True))
    rows, weights = coded(model.fit(*problem[:3]), problem.X), problem.row_weights
    classes = np.unique(problem.y[weights > 0])
    values = 1.0 * (problem.y[:, None] == classes)
    for tree, error, alpha in zip(model, model.history_.error, model.history_.alpha, strict=True):
        assert_leaves_are_means(tree, rows, values, weights)
        shares = walked(tree, rows)
        wrong = classes[(shares >= shares.max(axis=1)[:, None] - 1e-12).argmax(axis=1)] != problem.y
        assert error == pytest.approx(np.average(wrong, weights=weights))
        if error:
            odds = (1 - error) / error * (len(classes) - 1)
            assert alpha == pytest.approx(model.learning_rate * np.log(odds))
            weights = weights * np.exp(alpha * wrong)
    assert_close(model.sample_weight_, weights / weights.sum())


def test_r2_predicts_the_weighted_median(seed):
    model, problem = fitted("AdaBoostRegressor", seed)
    answers = np.hstack([walked(tree, coded(model, problem.new)) for tree in model])
    expected = [weighted_median(own, model.history_.alpha) for own in answers]
    assert_array_equal(model.predict(problem.new), expected)


@named("Voting", "Stacking", "Dynamic")
def test_named_ensembles_combine_members_that_fit_alone(name, seed):
    model, problem = fitted(name, seed)
    each = [output(clone(own).fit(*problem[:3]), problem.new) for _, own in model.estimators]
    if name.startswith("Stacking"):
        kept = np.isin(getattr(model, "classes_", 0), problem.y[problem.row_weights > 0])
        each = [own[:, kept][:, int(kept.sum() == 2) :] for own in each] if kept.ndim else each
        assert_close(model.transform(problem.new), np.hstack(each))
        return
    shares = model.member_weights(problem.new).T if name.startswith("Dynamic") else [[0.5]] * 2
    expected = (np.array(shares)[:, :, None] * each).sum(axis=0)
    assert_close(output(model, problem.new), expected)


@named("")
def test_nothing_but_the_weighted_rows_and_the_seed_matters(name, seed, tmp_path):
    model, (X, y, weights, new) = fitted(name, seed)
    expected = output(model, new)
    assert np.isfinite(expected).all()
    assert_close(output(model, take_rows(new, np.array([3]))), expected[[3]], like=expected)
    cobblers.save(model, tmp_path / "model")
    assert_array_equal(output(cobblers.load(tmp_path / "model"), new), expected)

    kept = np.arange(len(y)) if weights is None else np.flatnonzero(weights)
    given = y[kept], None if weights is None else weights[kept]
    other, untouched = clone(model), copy.deepcopy(given)
    other.set_params(**{"n_jobs": 2} if "n_jobs" in vars(model) else {})
    other.fit(take_rows(X, kept), *given)
    np.testing.assert_equal(given, untouched)
    if is_classifier(model):
        assert_allclose(expected.sum(axis=1), 1)
        chosen = expected[model.predict(new)[:, None] == model.classes_]
        assert_allclose(chosen, expected.max(axis=1))
        has_weight = np.isin(model.classes_, other.classes_)
        assert expected[:, ~has_weight].max(initial=0) < 1e-8
        if name.startswith(("Linear", "Net")) and not has_weight.all():
            return  # they keep an output for each class, so their descents start elsewhere
        expected = expected[:, has_weight]
    assert_close(output(other, new), expected)
