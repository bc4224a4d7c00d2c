"""Fitted scikit-learn trees and tree ensembles as ours."""

from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import ensemble, tree
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from cobblers.bagging import forests
from cobblers.bagging.bags import UNKNOWN_BAG
from cobblers.bagging.base import Bagged
from cobblers.bagging.estimators import BaggingClassifier, BaggingRegressor
from cobblers.bagging.model import BaggedModel
from cobblers.base.seeds import root_seed
from cobblers.boosting.adaboost import AdaBoostClassifier, AdaBoostRegressor
from cobblers.boosting.gradient_boosting import classic, hist
from cobblers.boosting.gradient_boosting.base import GradientBooster
from cobblers.boosting.model import BoostedModel
from cobblers.boosting.newton import Newton
from cobblers.boosting.protocol import Rounds
from cobblers.boosting.stagewise import Stagewise
from cobblers.columns.codings import Coding
from cobblers.columns.header import Header
from cobblers.columns.schema import Schema
from cobblers.columns.task import NUMBER, Task
from cobblers.kernels.layout import MISSING_LEFT, RULE_SHIFT, Floats
from cobblers.members.native import NativeMembers, TreeSpec
from cobblers.members.native_learner import as_native
from cobblers.storage.from_sklearn_hist import hist_codings, hist_trees
from cobblers.trees.base import TreeEstimator
from cobblers.trees.fitted import FittedTree
from cobblers.trees.from_sklearn import import_tree, split_nodes
from cobblers.trees.packed import Trees
from cobblers.trees.settings import TreeSettings
from cobblers.trees.statistics import ancestry
from cobblers.unsupervised.embedding import RandomTreesEmbedding
from cobblers.unsupervised.isolation import IsolationForest
from cobblers.unsupervised.isolation_trees import IsolationModel, average_path_length
from cobblers.unsupervised.subsamples import Subsampling

# By exact type: a subclass may predict in a way of its own.
_TREES = (
    tree.DecisionTreeClassifier,
    tree.DecisionTreeRegressor,
    tree.ExtraTreeClassifier,
    tree.ExtraTreeRegressor,
)
_ENSEMBLES: dict[type, type] = {
    ensemble.RandomForestClassifier: forests.RandomForestClassifier,
    ensemble.RandomForestRegressor: forests.RandomForestRegressor,
    ensemble.ExtraTreesClassifier: forests.ExtraTreesClassifier,
    ensemble.ExtraTreesRegressor: forests.ExtraTreesRegressor,
    ensemble.IsolationForest: IsolationForest,
    ensemble.RandomTreesEmbedding: RandomTreesEmbedding,
    ensemble.BaggingClassifier: BaggingClassifier,
    ensemble.BaggingRegressor: BaggingRegressor,
    ensemble.AdaBoostClassifier: AdaBoostClassifier,
    ensemble.AdaBoostRegressor: AdaBoostRegressor,
    ensemble.GradientBoostingClassifier: classic.GradientBoostingClassifier,
    ensemble.GradientBoostingRegressor: classic.GradientBoostingRegressor,
    ensemble.HistGradientBoostingClassifier: hist.HistGradientBoostingClassifier,
    ensemble.HistGradientBoostingRegressor: hist.HistGradientBoostingRegressor,
}
_BOOSTING_RESULTS = (
    "train_score_",
    "validation_score_",
    "do_early_stopping_",
    "oob_score_",
    "oob_scores_",
    "oob_improvement_",
)


def from_sklearn(model: Any) -> Any:
    """Turn a fitted scikit-learn tree, forest, or bagging or boosting of trees into ours.

    Labels and probabilities stay the same, except that AdaBoost's probabilities and decision
    function are on our scale. The result has no record of the training rows, so it gives no
    out-of-bag results.
    """
    if type(model) not in (*_TREES, *_ENSEMBLES):
        raise ValueError(
            "from_sklearn converts scikit-learn's own decision trees, forests of any kind, "
            f"bagging and boosting, not {type(model).__module__}.{type(model).__name__}."
            + " Convert its best_estimator_." * hasattr(model, "best_estimator_")
            + " Convert its last step, model[-1]." * isinstance(model, Pipeline)
        )
    check_is_fitted(model)
    if type(model) in _TREES:
        members = _convert_members(model, [model], coded=False)
        fitted = FittedTree(members.trees, members.schema, members.task, members.specs[0].settings)
        return _unfitted_tree(model).adopt(fitted)

    kind = _ENSEMBLES[type(model)]
    is_bagged = issubclass(kind, Bagged)
    given = model.get_params(deep=False)
    parameters = {name: deepcopy(given[name]) for name in given.keys() & vars(kind()).keys()}
    if parameters.get("estimator") is not None:
        parameters["estimator"] = _unfitted_tree(parameters["estimator"])
    if kind is hist.HistGradientBoostingClassifier and isinstance(model.class_weight, dict):
        # Its dict names class numbers, and ours names labels.
        labels = enumerate(model.classes_.tolist())
        parameters["class_weight"] = {label: model.class_weight.get(k, 1.0) for k, label in labels}
    converted = kind(**parameters)
    # The seed matters only to members that a warm start adds.
    seed = root_seed(deepcopy(model.random_state) or 0)
    if isinstance(converted, GradientBooster):
        _adopt_gradient_boosting(converted, model, seed)
        return converted
    members = _convert_members(model, model.estimators_, coded=is_bagged)
    bagged = BaggedModel(members, members.task, False, seed, ((UNKNOWN_BAG, 0),) * len(members))
    if kind is IsolationForest:
        _adopt_isolation_trees(converted, model, members, seed)
    elif kind is RandomTreesEmbedding:
        converted._adopt(bagged)
    elif is_bagged:
        converted._adopt(bagged, converted._template())
        converted.stop_reason_ = "n_estimators"
    else:
        _adopt_rounds(converted, model, members, seed)
    return converted


def float32_boundaries(thresholds: Floats) -> Floats:
    """For each threshold t, the largest float64 x for which float32(x) <= t."""
    with np.errstate(over="ignore"):
        nearest = thresholds.astype(np.float32)
        below = np.where(nearest > thresholds, np.nextafter(nearest, -np.inf), nearest)
        middle = (below.astype(np.float64) + np.nextafter(below, np.inf)) / 2
        # The middle itself rounds to whichever neighbour is even.
        rounds_down = middle.astype(np.float32) <= thresholds
    return np.where(rounds_down, middle, np.nextafter(middle, -np.inf))


def _unfitted_tree(estimator: Any) -> TreeEstimator:
    native = as_native(estimator) if type(estimator) in _TREES else None
    if native is None:
        raise ValueError(
            "from_sklearn needs scikit-learn's own decision trees, with options that ours have. "
            f"Got {estimator!r}."
        )
    return deepcopy(native)


def _convert_members(model: Any, fitted: list[Any], coded: bool) -> NativeMembers:
    """`coded` says that the trees were given class numbers, and not the user's labels."""
    first, n_features = fitted[0], int(model.n_features_in_)
    template, n_outputs = _unfitted_tree(first).set_params(random_state=None), int(first.n_outputs_)
    schema = _schema(model, {})
    # Gradient boosting's trees are regressors, whatever it is.
    task = _task(model if is_classifier(first) else first, n_outputs)
    known = [np.arange(len(classes)) for classes in task.classes] if coded else task.classes

    features = getattr(model, "estimators_features_", [np.arange(n_features)] * len(fitted))
    subsets = tuple(np.sort(columns).astype(np.int32) for columns in features)
    has_subsets = not all(np.array_equal(subset, np.arange(n_features)) for subset in subsets)
    n_rows, own = int(first.tree_.n_node_samples[0]), schema.select(range(first.n_features_in_))
    settings = replace(template.resolve(n_rows, own, task), has_subsets=has_subsets)
    trees = [
        _convert_tree(member, columns, known, settings)
        for member, columns in zip(fitted, features, strict=True)
    ]
    return NativeMembers(
        schema,
        task,
        Trees.join(trees, sum(task.widths)),
        (TreeSpec(template, settings),) * len(trees),
        subsets if has_subsets else (),
    )


def _schema(model: Any, codings: dict[int, Coding]) -> Schema:
    names = getattr(model, "feature_names_in_", None)
    labels = None if names is None else tuple(map(str, names))
    return Schema(Header(int(model.n_features_in_), labels), codings)


def _task(model: Any, n_outputs: int) -> Task:
    return Task([classes.copy() for classes in _classes(model, n_outputs)], n_outputs)


def _classes(model: Any, n_outputs: int) -> list[NDArray[Any]]:
    if not is_classifier(model):
        return []
    return [model.classes_] if n_outputs == 1 else list(model.classes_)


def _convert_tree(
    member: Any, features: NDArray[Any], known: list[NDArray[Any]], settings: TreeSettings
) -> Trees:
    fitted, splits = member.tree_, split_nodes(member.tree_)
    missing_left = fitted.missing_go_to_left[splits] > 0
    follows_from_leaves = settings.monotonic_cst is None and settings.criterion != "absolute_error"
    return import_tree(
        fitted,
        rules=features[fitted.feature[splits]] << RULE_SHIFT | MISSING_LEFT * missing_left,
        thresholds=float32_boundaries(fitted.threshold[splits]),
        levels=np.empty(0, np.int32),
        weights=fitted.weighted_n_node_samples,
        values=_node_values(member, known),
        impurity=None if follows_from_leaves else fitted.impurity,
        variances=fitted.impurity * fitted.n_outputs if follows_from_leaves and not known else None,
    )


def _node_values(member: Any, known: list[NDArray[Any]]) -> Floats:
    """[node, class or output], with zeros for any class that the member's bag missed."""
    values: Floats = member.tree_.value
    if not known:
        return values[:, :, 0]
    tables = [np.zeros((len(values), len(classes))) for classes in known]
    for output, seen in enumerate(_classes(member, len(known))):
        tables[output][:, known[output].searchsorted(seen)] = values[:, output, : len(seen)]
    return np.hstack(tables)


def _adopt_isolation_trees(
    converted: IsolationForest, model: Any, members: NativeMembers, seed: int
) -> None:
    """The leaves get path lengths in place of the noise that scikit-learn fitted."""
    trees = []
    for each in members.trees.each():
        child, counts = each.nodes["child"], each.nodes["rule"]
        leaves, lengths = child < 0, np.empty_like(each.values)
        lengths[~child[leaves], 0] = ancestry(child)[1][leaves] + average_path_length(
            counts[leaves]
        )
        trees.append(Trees.single(each.nodes, each.levels, lengths))
    sampling = Subsampling(0, int(model.max_samples_), bool(model.bootstrap))
    members = replace(members, trees=Trees.join(trees, 1))
    converted._adopt(IsolationModel(members, seed, (sampling,) * len(trees)), float(model.offset_))


def _adopt_rounds(converted: Stagewise, model: Any, members: NativeMembers, seed: int) -> None:
    task, n_rounds = members.task, len(members)
    errors, alphas = (
        np.array(figures[:n_rounds, None], np.float64)
        for figures in (model.estimator_errors_, model.estimator_weights_)
    )
    if not alphas.any():  # R2 keeps a first member that is no better than chance, without a weight
        alphas[:] = 1.0
    rounds = Rounds(members, errors, alphas, np.full(n_rounds, np.nan), np.full(n_rounds, np.nan))
    no_targets: Any = None  # AdaBoost's method does not depend on them
    method = converted._choose_method(task, no_targets, None)
    live = np.arange(sum(map(len, task.classes)))
    converted._model = BoostedModel(method, rounds, task, live, seed, len(model.estimator_weights_))
    converted.estimator_ = converted._template()
    task.set_fitted_attributes(members.header, converted)


def _adopt_gradient_boosting(converted: GradientBooster, model: Any, seed: int) -> None:
    if not isinstance(model.loss, str):
        raise ValueError(f"from_sklearn needs a loss that is given by name. Got {model.loss!r}.")
    task, per_round = _task(model, 1), int(model.n_trees_per_iteration_)
    n_classes, template = sum(map(len, task.classes)), converted._template()
    loss, rate = converted._choose_loss(n_classes), float(model.learning_rate)
    method = Newton(np.zeros(per_round), loss, n_classes, rate, float(converted.subsample))
    # The figures of the rounds are in our units, for a warm start to carry on from.
    if hasattr(model, "estimators_"):
        members = _convert_members(model, list(model.estimators_.flat), coded=False)
        if not isinstance(model.init_, str):
            method = replace(method, init=deepcopy(model.init_))
        if model.init is None:  # a constant, whatever the row
            baseline = method.init_scores(np.zeros((1, model.n_features_in_)))[0]
            method = replace(method, baseline=baseline, init=None)
        losses = model.train_score_ / converted._reported_scale(n_classes)
        bounds = getattr(model, "oob_scores_", np.nan) / converted._reported_scale(n_classes)
    else:
        schema = _schema(model, hist_codings(model))
        trees = hist_trees(model, schema.n_levels)
        n_rows = int(model._predictors[0][0].nodes["count"][0])
        spec = TreeSpec(template, template.resolve(n_rows, schema, NUMBER))
        members = NativeMembers(schema, NUMBER, Trees.join(trees, 1), (spec,) * len(trees))
        method = replace(method, baseline=np.array(model._baseline_prediction[0], np.float64))
        is_loss = model.do_early_stopping_ and model.scoring == "loss"
        losses = (
            model.train_score_[1:] / converted._reported_scale(n_classes) if is_loss else np.nan
        )
        bounds = np.nan
    shape = len(members) // per_round, per_round
    by_round = (np.full(shape[0], figures, np.float64) for figures in (losses, bounds))
    rounds = Rounds(members, np.full(shape, np.nan), np.full(shape, rate), *by_round)
    results = {
        name: deepcopy(vars(model)[name]) for name in _BOOSTING_RESULTS if name in vars(model)
    }
    fitted = BoostedModel(method, rounds, task, np.arange(n_classes), seed, converted._most_rounds)
    converted._adopt(fitted, results | {"estimator_": template})
