"""Ensemble learning with scikit-learn's interface, on a fast tree engine."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cobblers.bagging.estimators import BaggingClassifier, BaggingRegressor
    from cobblers.bagging.forests import (
        ExtraTreesClassifier,
        ExtraTreesRegressor,
        RandomForestClassifier,
        RandomForestRegressor,
    )
    from cobblers.boosting.adaboost import AdaBoostClassifier, AdaBoostRegressor
    from cobblers.boosting.gradient import L2BoostRegressor, LogitBoostClassifier
    from cobblers.combining.dynamic import DynamicVotingClassifier, DynamicVotingRegressor
    from cobblers.combining.stacking import StackingClassifier, StackingRegressor
    from cobblers.combining.voting import VotingClassifier, VotingRegressor
    from cobblers.storage.from_sklearn import from_sklearn
    from cobblers.storage.model_file.files import load, read_notes, save
    from cobblers.storage.onnx_export import to_onnx
    from cobblers.storage.shap_export import to_shap
    from cobblers.trees.estimators import DecisionTreeClassifier, DecisionTreeRegressor
    from cobblers.trees.stump import StumpClassifier
    from cobblers.workflow.applying.table_model import TableModel
    from cobblers.workflow.choosing.procedure import fit_table
    from cobblers.workflow.comparing.blending import blend
    from cobblers.workflow.comparing.comparison import compare
    from cobblers.workflow.prediction_files import blend_files

__version__ = "0.1.0"

__all__ = [
    "AdaBoostClassifier",
    "AdaBoostRegressor",
    "BaggingClassifier",
    "BaggingRegressor",
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "DynamicVotingClassifier",
    "DynamicVotingRegressor",
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "L2BoostRegressor",
    "LogitBoostClassifier",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "StackingClassifier",
    "StackingRegressor",
    "StumpClassifier",
    "TableModel",
    "VotingClassifier",
    "VotingRegressor",
    "blend",
    "blend_files",
    "compare",
    "fit_table",
    "from_sklearn",
    "load",
    "read_notes",
    "save",
    "to_onnx",
    "to_shap",
]

# Imported on first use, so that the command starts without Numba or scikit-learn.
_HOMES = {
    "AdaBoostClassifier": "boosting.adaboost",
    "AdaBoostRegressor": "boosting.adaboost",
    "BaggingClassifier": "bagging.estimators",
    "BaggingRegressor": "bagging.estimators",
    "ExtraTreesClassifier": "bagging.forests",
    "ExtraTreesRegressor": "bagging.forests",
    "RandomForestClassifier": "bagging.forests",
    "RandomForestRegressor": "bagging.forests",
    "DecisionTreeClassifier": "trees.estimators",
    "DecisionTreeRegressor": "trees.estimators",
    "L2BoostRegressor": "boosting.gradient",
    "LogitBoostClassifier": "boosting.gradient",
    "StumpClassifier": "trees.stump",
    "DynamicVotingClassifier": "combining.dynamic",
    "DynamicVotingRegressor": "combining.dynamic",
    "StackingClassifier": "combining.stacking",
    "StackingRegressor": "combining.stacking",
    "VotingClassifier": "combining.voting",
    "VotingRegressor": "combining.voting",
    "blend": "workflow.comparing.blending",
    "blend_files": "workflow.prediction_files",
    "compare": "workflow.comparing.comparison",
    "fit_table": "workflow.choosing.procedure",
    "TableModel": "workflow.applying.table_model",
    "from_sklearn": "storage.from_sklearn",
    "load": "storage.model_file.files",
    "read_notes": "storage.model_file.files",
    "save": "storage.model_file.files",
    "to_onnx": "storage.onnx_export",
    "to_shap": "storage.shap_export",
}


def __getattr__(name: str) -> Any:
    if name in ("diagnostics", "distributed"):
        return import_module(f"{__name__}.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*globals(), *__all__])
