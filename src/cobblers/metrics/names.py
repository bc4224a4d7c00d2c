"""The names by which people ask for a score."""

from collections.abc import Sequence, Sized
from difflib import get_close_matches
from typing import Any

from sklearn.metrics import get_scorer_names

from cobblers.base.errors import InputError, quoted

_SHORT_NAMES = {
    "auc": "roc_auc",
    "logloss": "neg_log_loss",
    "brier": "neg_brier_score",
    "mae": "neg_mean_absolute_error",
    "mape": "neg_mean_absolute_percentage_error",
    "mse": "neg_mean_squared_error",
    "rmse": "neg_root_mean_squared_error",
    "rmsle": "neg_root_mean_squared_log_error",
    "mcc": "matthews_corrcoef",
}
_FOR_MANY_CLASSES = {"roc_auc": "roc_auc_ovr"} | {
    name: f"{name}_macro" for name in ("f1", "precision", "recall", "jaccard")
}
_REGRESSION_SUFFIXES = ("r2", "explained_variance", "_error", "_error_score", "_deviance")


def scorer_name(text: str) -> str:
    """scikit-learn's name for a metric. An error's name gains "neg_": higher is always better."""
    name, known = text.strip().lower().replace("-", "_"), get_scorer_names()
    for spelling in name, f"neg_{name}", _SHORT_NAMES.get(name):
        if spelling in known:
            return str(spelling)
    nearest = get_close_matches(name, [*_SHORT_NAMES, *known], 3)
    examples = ", ".join(nearest or ["accuracy", "auc", "log_loss", "f1", "r2", "rmse", "mae"])
    raise InputError(f"There is no metric {quoted(text)}. Try {examples}.")


def checked_scorer_name(text: Any, classes: Sized | None) -> Any:
    """`scorer_name`, checked against the classes (None for regression). A scorer is kept."""
    if callable(text):
        return text
    if not isinstance(text, str):
        raise InputError(f"The metric must be a scorer or its name, not {text!r}.")
    name = scorer_name(text)
    if name.endswith(_REGRESSION_SUFFIXES) != (classes is None):
        kind = "is a numeric target" if classes is None else "holds classes"
        raise InputError(f"The label {kind}, which {name} cannot score. See --task.")
    return name if classes is None else averaged_name(name, len(classes))


def averaged_name(name: str, n_classes: int) -> str:
    """With more than two classes, a score of one class becomes its mean over the classes."""
    return _FOR_MANY_CLASSES.get(name, name) if n_classes > 2 else name


def known_scoring(scoring: Any, widths: Sequence[int]) -> Any:
    """A name as scikit-learn has it, for outputs of so many classes. Anything else is kept."""
    if not isinstance(scoring, str):
        return scoring
    return averaged_name(scorer_name(scoring), widths[0] if len(widths) == 1 else 0)
