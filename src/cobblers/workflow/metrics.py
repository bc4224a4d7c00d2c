"""The names by which people ask for a score."""

from difflib import get_close_matches

from sklearn.metrics import get_scorer_names

from cobblers.workflow.errors import InputError, quoted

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
_OF_VALUES = ("r2", "explained_variance", "_error", "_error_score", "_deviance")


def scorer_name(text: str) -> str:
    """scikit-learn's name for a metric. An error's name gains "neg_": higher is always better."""
    name, known = text.strip().lower().replace("-", "_"), get_scorer_names()
    for spelling in name, f"neg_{name}", _SHORT_NAMES.get(name):
        if spelling in known:
            return str(spelling)
    nearest = get_close_matches(name, [*_SHORT_NAMES, *known], 3)
    examples = ", ".join(nearest or ["accuracy", "auc", "log_loss", "f1", "r2", "rmse", "mae"])
    raise InputError(f"There is no metric {quoted(text)}. Try {examples}.")


def scores_values(name: str) -> bool:
    """Whether a scorer is one for regression."""
    return name.endswith(_OF_VALUES)
