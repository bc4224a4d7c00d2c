"""Monotone and interaction constraints, and the Poisson criterion."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import ensemble as peer

import cobblers
from cobblers import (
    BaggingRegressor,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from reference import constraints, splits
from reference.tables import messy_matrix, noisy_labels, noisy_signal

CRITERIA = ["squared_error", "gini", "poisson", "entropy"]
INTERACTIONS = [None, "pairwise", [[0, 1], [1, 2]], "no_interactions", [{3}]]


def make_problem(seed, n_rows):
    rng, criterion = np.random.default_rng(seed), CRITERIA[seed % 4]
    X = messy_matrix(rng, n_rows, 5)
    y = noisy_labels(rng, X, 2) if seed % 2 else noisy_signal(rng, X)
    if criterion == "poisson":
        y = rng.poisson(np.exp((y - y.mean()) / y.std())) * 0.37
    parameters = {
        "criterion": criterion,
        "monotonic_cst": rng.integers(-1, 2, 5) * (seed % 7 > 1),
        "interaction_cst": INTERACTIONS[seed % 5],
        "min_samples_leaf": rng.choice([1, 1, 3]),
        "max_leaf_nodes": rng.choice([None, None, 10**6]),
        "random_state": seed,
    }
    return (
        rng,
        X,
        y,
        rng.lognormal(size=n_rows) if rng.random() < 0.5 else np.ones(n_rows),
        parameters,
    )


def response(model):
    return (lambda X: model.predict_proba(X)[:, 1]) if hasattr(model, "classes_") else model.predict


@pytest.mark.parametrize("seed", range(40))
def test_every_split_is_the_best_that_the_constraints_allow(seed):
    n_rows, max_depth = [(14, 30), (50, 30), (280, 3)][seed % 3]
    _, X, y, weights, given = make_problem(seed, n_rows)
    kind = DecisionTreeClassifier if seed % 2 else DecisionTreeRegressor
    model = kind(max_depth=max_depth, **given).fit(X, y, weights)
    tree, inside = model.tree_, model.decision_path(X).toarray().T > 0
    signs, criterion = given["monotonic_cst"], given["criterion"]
    groups = constraints.listed_groups(given["interaction_cst"], 5)
    bounds, used = {0: (-np.inf, np.inf)}, constraints.path_features(tree)
    for node, rows in enumerate(inside):
        own, w = y[rows], weights[rows]
        mean = np.clip(np.average(own, weights=w), *bounds[node])
        assert tree.value[node, 0, -1] == pytest.approx(mean)
        impurity = splits.impurity(own[:, None], w, criterion)
        assert tree.impurity[node] * w.sum() == pytest.approx(impurity, abs=1e-9)
        if tree.compute_node_depths()[node] > max_depth or np.ptp(own) == 0:
            assert tree.children_left[node] < 0
            continue
        gains = [
            splits.gain(left, own[:, None], w, criterion)
            for j in constraints.allowed_features(used[node], groups)
            for left in splits.threshold_splits(X[rows, j])
            if min(left.sum(), (~left).sum()) >= given["min_samples_leaf"]
            and (criterion != "poisson" or splits.leaves_counts_on_both_sides(left, own))
            and constraints.keeps_order(
                constraints.side_means(left, own, w), signs[j], bounds[node]
            )
        ]
        assert (tree.children_left[node] >= 0) == bool(gains)
        if gains:
            child, sign = tree.children_left[node], signs[tree.feature[node]]
            left = inside[child][rows]
            assert splits.gain(left, own[:, None], w, criterion) == pytest.approx(
                max(gains), abs=1e-9
            )
            means = constraints.side_means(left, own, w)
            bounds[child], bounds[child + 1] = constraints.child_bounds(means, sign, bounds[node])


@pytest.mark.parametrize("seed", range(40))
def test_forests_keep_their_constraints(seed):
    rng, X, y, weights, given = make_problem(seed, 2000)
    kinds = [
        RandomForestRegressor,
        ExtraTreesRegressor,
        RandomForestClassifier,
        ExtraTreesClassifier,
    ]
    given |= {"max_features": [None, 2][rng.integers(2)], "ccp_alpha": rng.choice([0, 1e-4])}
    model = kinds[2 * (seed % 2) + rng.integers(2)](3, **given).fit(X, y, weights)
    for column, sign in enumerate(given["monotonic_cst"]):
        assert min(sign * np.array(constraints.step_range(response(model), X, column))) > -1e-12
    groups = constraints.listed_groups(given["interaction_cst"], 5)
    for member in model.estimators_:
        for used in constraints.path_features(member.tree_):
            assert any(used <= group for group in groups)
        assert given["criterion"] != "poisson" or member.tree_.value.min() > 0


@pytest.mark.parametrize("seed", range(12))
def test_a_sparse_matrix_gives_the_trees_of_the_dense_one(seed):
    rng, _, y, _, given = make_problem(seed, 500)
    X = rng.integers(-3, 9, (500, 30)) * (rng.random((500, 30)) < 0.1) * 1.0
    given |= {"monotonic_cst": dict(enumerate(given["monotonic_cst"])), "max_features": 6}
    kind = RandomForestClassifier if seed % 2 else RandomForestRegressor
    dense, thin = (kind(3, **given).fit(table, y) for table in (X, sparse.csr_array(X)))
    np.testing.assert_array_equal(response(dense)(X), response(thin)(X))


def test_more_groups_than_a_word_has_bits():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 140))
    y = 4 * (X[:, 135] > 0) + 2 * (X[:, 0] > 0) + (X[:, 136] > 0)
    groups = [[j, j + 1] for j in range(139)] + [[0, 135]]
    tree = DecisionTreeRegressor(interaction_cst=groups).fit(X, y).tree_
    assert set().union(*constraints.path_features(tree)) == {0, 135}


def test_features_are_drawn_from_those_that_are_allowed():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 40))
    y = X[:, 0] + 50 * (X[:, 1] > 0)
    groups = [[j, 1] for j in range(40)]
    model = RandomForestRegressor(
        20, max_features=2, max_depth=2, interaction_cst=groups, random_state=0
    )
    for member in model.fit(X, y).estimators_:
        tree = member.tree_
        if tree.feature[0] != 1:
            larger = 1 + tree.n_node_samples[1:3].argmax()
            assert tree.feature[larger] == 1


def contracts(n_rows=500):
    rng = np.random.default_rng(0)
    size = pd.Categorical.from_codes(rng.integers(0, 3, n_rows), ["S", "M", "L"], ordered=True)
    day = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 99, n_rows), "D")
    city = rng.choice(list("abcd"), n_rows)
    X = pd.DataFrame({"city": city, "size": size, "day": day, "price": rng.random(n_rows)})
    return X, rng.poisson(1 + size.codes + 2 * (city == "b"))


@pytest.mark.parametrize("criterion", ["squared_error", "poisson", "absolute_error"])
@pytest.mark.parametrize("subsets", [{}, {"max_features": 3}, {"bootstrap_features": True}])
def test_names_hold_for_ordered_categories_and_dates_through_a_file(criterion, subsets, tmp_path):
    X, y = contracts()
    groups = None if criterion == "absolute_error" else [{"city", "size"}, ("size", 2)]
    tree = DecisionTreeRegressor(
        criterion=criterion, monotonic_cst={"size": 1, 2: -1}, interaction_cst=groups
    )
    fitted = BaggingRegressor(tree, 6, random_state=0, **subsets).fit(X, y)
    cobblers.save(fitted, tmp_path / "model.cobblers")
    model = cobblers.load(tmp_path / "model.cobblers")
    assert model.estimator.get_params() == tree.get_params()
    np.testing.assert_array_equal(model.predict(X), fitted.predict(X))
    np.testing.assert_array_equal(model.feature_importances_, fitted.feature_importances_)
    by_size = np.diff([model.predict(X.assign(size=size)) for size in "SML"], axis=0)
    assert by_size.min() >= 0
    assert by_size.mean() > 0.2
    by_day = np.diff([model.predict(X.assign(day=day)) for day in np.sort(X["day"])[::50]], axis=0)
    assert by_day.max() <= 0


def test_signs_may_be_for_a_members_own_columns():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 4)), rng.normal(size=200)
    model = BaggingRegressor(DecisionTreeRegressor(monotonic_cst=[1, 1]), max_features=2).fit(X, y)
    assert all(constraints.step_range(model.predict, X, j)[0] == 0 for j in range(4))


def test_a_warm_start_may_add_constraints():
    X, y = contracts()
    model = RandomForestRegressor(2, criterion="poisson", warm_start=True).fit(X, y)
    before = model.estimators_[0].tree_.impurity
    model.set_params(n_estimators=4, monotonic_cst={"size": 1}).fit(X, y)
    np.testing.assert_array_equal(model.estimators_[0].tree_.impurity, before)
    assert len(model.estimators_) == 4


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"monotonic_cst": {"cost": 1}}, "names 'cost', but X has no such column"),
        ({"monotonic_cst": {4: 1}}, "position 4, but those of X are 0 to 3"),
        ({"monotonic_cst": {"price": 2}}, "'price' of X has 2"),
        ({"monotonic_cst": {"price": 1, 3: -1}}, "twice"),
        ({"monotonic_cst": {"city": 1}}, "'city' of X is a category without an order"),
        ({"monotonic_cst": [0, 1]}, "each of the 4 features, but it has 2"),
        ({"monotonic_cst": 1}, "a list, a dict or None"),
        ({"interaction_cst": ["city", "size"]}, "a list of groups"),
        ({"interaction_cst": "pairs"}, "'pairwise'"),
        ({"interaction_cst": [[0.5]]}, "0.5 in place of"),
        ({"interaction_cst": "pairwise", "criterion": "absolute_error"}, "not supported"),
    ],
)
def test_bad_constraints_are_named(given, message):
    with pytest.raises(ValueError, match=message):
        RandomForestRegressor(2, **given).fit(*contracts(30))


@pytest.mark.parametrize("kind", [DecisionTreeRegressor, RandomForestRegressor])
def test_poisson_names_the_row_that_it_cannot_take(kind):
    X, y = np.arange(5.0)[:, None], [-9, 1, 0, -2.5, 3]
    with pytest.raises(ValueError, match=r"row 3 of y has -2\.5"):
        kind(criterion="poisson").fit(X, y, sample_weight=[0, 1, 1, 1, 1])
    with pytest.raises(ValueError, match="not all 0"):
        kind(criterion="poisson").fit(X, np.zeros(5))


def test_a_bag_of_zeros_is_a_leaf():
    model = RandomForestRegressor(20, criterion="poisson", random_state=0)
    model.fit(np.arange(9.0)[:, None], np.eye(9)[0])
    assert min(member.tree_.value[0, 0, 0] for member in model.estimators_) == 0


@pytest.mark.parametrize(("scale", "offset"), [(1e-140, 0), (1e140, 0), (1, 1e9)])
def test_poisson_finds_a_step_at_any_scale(scale, offset):
    X = np.random.default_rng(0).random((300, 3))
    y = (1 + (X[:, 1] > 0.3)) * scale + offset
    model = DecisionTreeRegressor(criterion="poisson").fit(X, y)
    assert model.get_n_leaves() == 2
    np.testing.assert_array_equal(model.predict(X), y)
    assert model.feature_importances_.tolist() == [0, 1, 0]


def test_poisson_with_several_outputs_takes_the_best_split():
    rng = np.random.default_rng(0)
    X, y, weights = messy_matrix(rng, 90, 3), rng.poisson([0.3, 5, 0], (90, 3)), rng.random(90)
    model = DecisionTreeRegressor(criterion="poisson").fit(X, y, weights)
    tree, inside = model.tree_, model.decision_path(X).toarray().T > 0
    for node, rows in enumerate(inside):
        own = y[rows], weights[rows], "poisson"
        assert tree.impurity[node] * weights[rows].sum() == pytest.approx(splits.impurity(*own))
        if (child := tree.children_left[node]) >= 0:
            best = splits.best_gain(X[rows], *own)
            assert splits.gain(inside[child][rows], *own) == pytest.approx(best)
    assert tree.node_count > 15


def test_a_poisson_forest_from_scikit_learn_keeps_its_impurities():
    rng = np.random.default_rng(0)
    theirs = peer.RandomForestRegressor(2, criterion="poisson", max_depth=4, random_state=0)
    theirs.fit(rng.random((200, 3)), rng.poisson(2, 200))
    ours = cobblers.from_sklearn(theirs)
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_)
