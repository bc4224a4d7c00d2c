"""The standardiser, and scikit-learn's linear models and nets, as parts of a graph."""

from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn import linear_model
from sklearn.dummy import DummyClassifier
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.preprocessing import StandardScaler

from cobblers.columns.task import Task
from cobblers.combining.standardiser import Standardiser
from cobblers.features.builder import FeatureBuilder
from cobblers.storage.onnx.answers import Answer
from cobblers.storage.onnx.columns import GraphColumns, Numbers, UnexportableError
from cobblers.storage.onnx.features import built_columns

if TYPE_CHECKING:
    from cobblers.storage.onnx.graph import Graph

# Types are matched exactly, since a subclass may predict in another way.
_LOGISTIC = (linear_model.LogisticRegression, linear_model.LogisticRegressionCV)
_LINEAR = (
    linear_model.BayesianRidge,
    linear_model.ElasticNet,
    linear_model.ElasticNetCV,
    linear_model.HuberRegressor,
    linear_model.Lasso,
    linear_model.LassoCV,
    linear_model.LinearRegression,
    linear_model.Ridge,
    linear_model.RidgeCV,
    linear_model.SGDRegressor,
)
_ACTIVATIONS = {
    "identity": "Identity",
    "logistic": "Sigmoid",
    "tanh": "Tanh",
    "relu": "Relu",
    "exp": "Exp",
}


def transformed(graph: "Graph", step: Any, columns: GraphColumns) -> GraphColumns:
    """The columns that a step of a pipeline hands on."""
    if type(step) is Standardiser:
        return Numbers(_standardised(graph, step, columns.matrix(step.schema_)))
    if type(step) is FeatureBuilder:
        return built_columns(graph, step.features_, columns)
    if type(step) is StandardScaler:
        centre, scale = centre_and_scale(step)
        return Numbers(graph.apply("Div", graph.apply("Sub", columns.matrix(), centre), scale))
    raise UnexportableError(f"the step {type(step).__name__}")


def learner_answer(graph: "Graph", model: Any, columns: GraphColumns) -> Answer:
    kind = type(model)
    if kind in _LINEAR or kind in _LOGISTIC:
        weights = np.atleast_2d(model.coef_).T
        scores = _layer(graph, columns.matrix(), weights, model.intercept_)
        if kind in _LINEAR:
            return Answer(scores, Task([], weights.shape[1]))
        return _softmax(graph, scores, model)._replace(decisions=scores)
    if kind is MLPRegressor:
        scores = _net_scores(graph, model, columns.matrix())
        values = graph.apply(_ACTIVATIONS[model.out_activation_], scores)
        return Answer(values, Task([], model.n_outputs_))
    if kind is MLPClassifier and _picks_one_class(model):
        return _softmax(graph, _net_scores(graph, model, columns.matrix()), model)
    if kind is DummyClassifier and model.n_classes_ == 1:  # for a sample that had only one class
        return Answer(graph.for_each_row(np.ones(1)), Task([model.classes_]))
    raise UnexportableError(kind.__name__)


def _standardised(graph: "Graph", step: Standardiser, matrix: str) -> str:
    n_levels = step.schema_.n_levels
    numeric, parts = np.flatnonzero(n_levels == 0), []
    if len(numeric):
        centred = graph.apply(
            "Sub", graph.apply("Gather", matrix, numeric, axis=1), step.centre_[numeric]
        )
        scaled = graph.apply("Div", centred, step.scale_[numeric])
        parts.append(graph.apply("Where", graph.apply("Equal", scaled, scaled), scaled, 0.0))
    if n_levels.any():
        repeated = graph.apply("Gather", matrix, np.arange(len(n_levels)).repeat(n_levels), axis=1)
        codes = np.concatenate([np.arange(count, dtype=np.float64) for count in n_levels])
        parts.append(graph.cast(graph.apply("Equal", repeated, codes), np.float64))
    return graph.apply("Concat", *parts, axis=1)


def centre_and_scale(scaler: StandardScaler) -> tuple[Any, Any]:
    centre, scale = scaler.mean_ if scaler.with_mean else 0, scaler.scale_ if scaler.with_std else 1
    return np.asarray(centre, np.float64), np.asarray(scale, np.float64)


def _picks_one_class(net: MLPClassifier) -> bool:
    return bool(net.out_activation_ == "softmax" or net.n_outputs_ == 1 < len(net.classes_))


def _layer(graph: "Graph", matrix: str, weights: Any, intercepts: Any) -> str:
    products = graph.apply("MatMul", matrix, np.asarray(weights, np.float64))
    return graph.apply("Add", products, np.asarray(intercepts, np.float64))


def _net_scores(graph: "Graph", net: Any, matrix: str) -> str:
    *hidden, last = zip(net.coefs_, net.intercepts_, strict=True)
    for layer in hidden:
        matrix = graph.apply(_ACTIVATIONS[net.activation], _layer(graph, matrix, *layer))
    return _layer(graph, matrix, *last)


def _softmax(graph: "Graph", scores: str, model: Any) -> Answer:
    if len(model.classes_) == 2:  # the one column is the second class's log odds
        scores = graph.apply("Mul", scores, [0.0, 1.0])
    return Answer(graph.apply("Softmax", scores, axis=1), Task([model.classes_]))
