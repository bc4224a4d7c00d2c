"""The user's own estimators as candidates, each given the table in a form that it takes."""

from collections.abc import Mapping
from copy import deepcopy
from importlib.util import find_spec
from typing import Any

import polars as pl
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from cobblers.base.errors import InputError, listed, quoted
from cobblers.base.parameters import ESTIMATOR
from cobblers.combining.calibration import TemperedClassifier
from cobblers.combining.stacking import StackingClassifier
from cobblers.combining.standardiser import Standardiser
from cobblers.combining.voting import VotingClassifier
from cobblers.features.pandas_frame import PandasFrame
from cobblers.members.fitting import parts, tolerate_new_levels
from cobblers.workflow.candidates.candidate import Candidate
from cobblers.workflow.candidates.table import BASE_ESTIMATORS, CandidateSpec, method_names
from cobblers.workflow.problem.problem import Problem

# By library, the parameters that are set unless the user has: each fit is silent, writes no files
# and keeps to one core. The others take `n_jobs`.
_DEFAULTS: dict[str, dict[str, Any]] = {
    "lightgbm": {"verbose": -1},
    "catboost": {"verbose": False, "allow_writing_files": False, "thread_count": 1},
}
_VERBOSITY = {"verbose", "verbosity", "silent", "logging_level", "verbose_eval"}


def own_candidates(given: Any, problem: Problem, seed: int) -> dict[str, Candidate]:
    if not isinstance(given, Mapping):
        raise InputError("candidates must be a dict of estimators by name.")
    candidates = {}
    for name, estimator in given.items():
        _check_name(name)
        _check_estimator(name, estimator, problem)
        spec = CandidateSpec(name, builder="", extrapolates=True)
        model = _adapted(estimator, problem)
        candidates[name] = Candidate(spec, model, False, set(), True, seed)
    return candidates


def _check_name(name: Any) -> None:
    """It must also serve for a member of a vote or a stack."""
    ensembles = VotingClassifier([]), StackingClassifier([])
    parameters = [key for ensemble in ensembles for key in ensemble.get_params(deep=False)]
    if not isinstance(name, str) or not name.strip() or "__" in name:
        raise InputError(f"A candidate's name must be text without '__', not {name!r}.")
    if name in (*method_names(), *BASE_ESTIMATORS, *parameters):
        raise InputError(f"The name {quoted(name)} is taken. Give the candidate another.")


def _check_estimator(name: str, estimator: Any, problem: Problem) -> None:
    kind = "regressor" if problem.classes is None else "classifier"
    suits = is_regressor if problem.classes is None else is_classifier
    is_estimator = ESTIMATOR.accepts(estimator) and hasattr(estimator, "__sklearn_tags__")
    if not (is_estimator and suits(estimator)):
        raise InputError(
            f"The task is {problem.task}, so {quoted(name)} must be a {kind} with scikit-learn's "
            f"interface, not {type(estimator).__name__}."
        )
    if any(
        isinstance(part, FrozenEstimator) and hasattr(part, "predict") for part in parts(estimator)
    ):
        raise InputError(f"{quoted(name)} is frozen, so it cannot be fitted on the folds.")


def _adapted(estimator: Any, problem: Problem) -> Any:
    """A copy, behind the step that suits the first of its parts to read the columns."""
    model = _copy(estimator)
    tolerate_new_levels(model)
    categories = tuple(
        column.name
        for column in problem.features
        if column.dtype in (pl.String, pl.Enum) and column.name not in problem.texts
    )
    for part in parts(model):
        _set_defaults(part)
    reader = next(filter(_reads_columns, parts(model)), None)
    step: Any
    if reader is None:
        is_ours = _library(model) == "cobblers" and len(set(map(_library, parts(model)))) == 1
        step = None if is_ours else Standardiser()
    elif find_spec("pandas") is None:
        raise InputError(f"{type(reader).__name__} is given a pandas frame. Install pandas.")
    elif not hasattr(reader, "predict"):
        step = PandasFrame("text", categories)
    elif _library(reader) == "catboost":
        named = _named_categories(reader, problem)
        categories = tuple(dict.fromkeys([*named, *categories]))
        reader.set_params(cat_features=categories)
        step = PandasFrame("filled text", categories)
    else:
        if _library(reader) == "xgboost":
            reader.set_params(enable_categorical=True)
        step = PandasFrame("category", categories)
    model = model if step is None else Pipeline([("columns", step), ("model", model)])
    has_scores_only = problem.classes is not None and not hasattr(model, "predict_proba")
    return TemperedClassifier(model) if has_scores_only else model


def _copy(estimator: Any) -> Any:
    """An unfitted copy that can be cloned, as CatBoost cannot be if a parameter is a list."""
    copy = deepcopy(estimator)
    for part in parts(copy):
        if _library(part) == "catboost" and not part.is_fitted():
            lists = {k: tuple(v) for k, v in part.get_params().items() if isinstance(v, list)}
            part.set_params(**lists)
    return clone(copy)


def _library(part: Any) -> str:
    """That of a known base class, so that a subclass is treated as its parent is."""
    libraries = [kind.__module__.partition(".")[0] for kind in type(part).__mro__]
    return next((name for name in libraries if name in ("xgboost", *_DEFAULTS)), libraries[0])


def _reads_columns(part: Any) -> bool:
    """Whether it has its own way with categories. Most of scikit-learn takes only numbers."""
    if not hasattr(part, "predict"):
        return hasattr(part, "transform")
    if _library(part) == "sklearn":
        return hasattr(part, "categorical_features")
    return _library(part) != "cobblers" and not isinstance(part, Pipeline)


def _set_defaults(part: Any) -> None:
    given = set(part.get_params(deep=False))
    given |= _VERBOSITY if given & _VERBOSITY else set()
    if absent := {k: v for k, v in _DEFAULTS.get(_library(part), {}).items() if k not in given}:
        part.set_params(**absent)


def _named_categories(catboost: Any, problem: Problem) -> list[str]:
    names = [
        n for n in problem.features.columns if n not in (*problem.texts, problem.calendar_only)
    ]
    given = catboost.get_params().get("cat_features", ())
    if unknown := [str(name) for name in given if name not in names]:
        raise InputError(
            f"cat_features must name columns among {listed(names)}, not {listed(unknown)}."
        )
    return list(given)
