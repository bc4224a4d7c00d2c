"""Get the members' answers from any fitted ensemble, or from a prediction table."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import ensemble
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from cobblers.columns.rows import take_columns
from cobblers.columns.task import Task, read_rows
from cobblers.combining.member_answers import Answers
from cobblers.combining.prediction_tables import read_table
from cobblers.diagnostics.capabilities import HasMembers, HasOutOfBagRows
from cobblers.members.aligned import class_numbers
from cobblers.members.protocol import Response
from cobblers.members.responses import VOTE, default_method, response_table
from cobblers.trees.fitted import contents, scoring_part

# These give their members bare arrays in place of frames.
_ON_ARRAYS = (
    ensemble.BaggingClassifier,
    ensemble.BaggingRegressor,
    ensemble.ExtraTreesClassifier,
    ensemble.ExtraTreesRegressor,
    ensemble.RandomForestClassifier,
    ensemble.RandomForestRegressor,
    ensemble.AdaBoostClassifier,
    ensemble.AdaBoostRegressor,
)


def is_model(source: Any) -> bool:
    return hasattr(type(source), "fit")


def is_sklearn_adaboost(model: Any) -> bool:
    """Its members cast hard votes, and its probabilities are not their shares of the vote."""
    return isinstance(model, ensemble.AdaBoostClassifier)


def unwrap(source: Any, X: Any) -> tuple[Any, Any]:
    """A pipeline's last step, and the rows as they reach it."""
    source = scoring_part(source)
    while isinstance(source, Pipeline) and X is not None:
        source, X = scoring_part(source[-1]), source[:-1].transform(X) if len(source) > 1 else X
    return source, X


def unwrap_ensemble(source: Any, X: Any) -> tuple[Any, Any]:
    """As `unwrap`, and through tempering and clipping, which come after the members' answers."""
    source, X = unwrap(source, X)
    while (held := contents(source)).is_wrapper:
        source, X = unwrap(held.parts[0], X)
    return source, X


def read_truth(model: Any, X: Any, y: Any) -> tuple[Task, NDArray[Any]]:
    """The model's task, and y as its class numbers or as values."""
    if X is None or y is None:
        raise ValueError(f"A fitted {type(model).__name__} needs both X and y.")
    check_is_fitted(model)
    if getattr(model, "n_outputs_", 1) > 1:
        raise ValueError("Diagnostics of members need a model with one output.")
    given, rows = read_rows(X, y, None, None, classify=is_classifier(model), multi_output=False)
    if not given.classes:
        return given, rows.y[0]
    classes = np.asarray(model.classes_)
    if unknown := set(given.classes[0].tolist()) - set(classes.tolist()):
        raise ValueError(f"y has classes that the model was not fitted on: {sorted(unknown)}.")
    return Task([classes]), class_numbers(classes, given.classes[0])[rows.y[0]]


def read_answers(source: Any, X: Any, y: Any, task: str | None, out_of_bag: bool) -> Answers:
    """The members' answers, from the arguments (ensemble, X, y) or (table, y)."""
    source, X = unwrap_ensemble(source, X)
    if out_of_bag and not isinstance(contents(source).model, HasOutOfBagRows):
        raise ValueError(f"Out-of-bag needs bagging or a forest, not {type(source).__name__}.")
    if not is_model(source):
        if (X is None) == (y is None):
            raise ValueError("A prediction table needs y, and no X.")
        return read_table(source, X if y is None else y, task)
    if is_model(getattr(source, "estimators", None)):  # dynamic voting among one model's members
        check_is_fitted(source)
        [source] = source.estimators_
    kind, truth = read_truth(source, X, y)
    model = contents(source).model
    if not isinstance(model, HasMembers):
        return _ask_estimators(source, X, kind, truth)
    if not (names := model.member_names()):
        raise ValueError(f"The model has no members: it stopped with {source.stop_reason_!r}.")
    data, unseen = model.read(X, type(source).__name__), None
    if out_of_bag and isinstance(model, HasOutOfBagRows):
        unseen, data = _left_out(model, truth), model.hide_single_row_levels(data)
    return Answers(names, kind, truth, lambda index: model.respond(index, data), unseen=unseen)


def _left_out(model: HasOutOfBagRows, truth: NDArray[Any]) -> Callable[[int], NDArray[np.bool_]]:
    n_rows = len(truth)
    model.check_training_rows(truth[None])

    def unseen(index: int) -> NDArray[np.bool_]:
        mask = np.zeros(n_rows, bool)
        mask[model.bags[index][0].given_positions(model.left_out(index, n_rows))] = True
        return mask

    return unseen


def _ask_estimators(model: Any, X: Any, task: Task, truth: NDArray[Any]) -> Answers:
    """Answers from the public `estimators_` of voting, stacking or a scikit-learn ensemble."""
    members = getattr(model, "estimators_", None)
    if not isinstance(members, list):
        raise ValueError(f"{type(model).__name__} has no members that predict on their own.")
    named = getattr(model, "named_estimators_", {})
    kept = [not isinstance(member, str) for member in named.values()]
    names = [name for name, keep in zip(named, kept, strict=True) if keep]
    names = names or [f"member {index}" for index in range(len(members))]
    weights = getattr(model, "weights_", getattr(model, "weights", None))
    if weights is not None and not isinstance(weights, str) and len(weights) > len(members):
        weights = np.compress(kept, weights)
    weights = getattr(model, "estimator_weights_", None if isinstance(weights, str) else weights)
    features = getattr(model, "estimators_features_", None)
    is_adaboost = is_sklearn_adaboost(model)
    hard = is_adaboost or getattr(model, "voting", None) == "hard"
    # scikit-learn's other ensembles fit their members to class numbers, and not to the labels.
    is_coded = type(model).__module__.startswith("sklearn.") and not is_adaboost
    member_task = Task([np.arange(len(classes)) for classes in task.classes]) if is_coded else task
    if isinstance(model, _ON_ARRAYS) and hasattr(X, "columns"):
        X = np.asarray(X)

    def respond(index: int) -> Response:
        member, given = members[index], X if features is None else take_columns(X, features[index])
        table = response_table(
            member, VOTE if hard else default_method(member, task), given, member_task
        )
        if table.shape[1] != task.widths[0]:
            raise ValueError(f"{names[index]!r} does not predict the ensemble's classes.")
        return Response(table, np.arange(len(table), dtype=np.int32))

    return Answers(
        names, task, truth, respond, None if weights is None else np.array(weights, float)
    )
