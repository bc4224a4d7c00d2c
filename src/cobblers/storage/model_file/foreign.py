"""Other libraries' objects, through skops.

Each object is a skops file with only its numbers, text and plain arrays. Other attributes are
saved like any value of ours, so our estimators keep their own format wherever they are nested.
"""

from importlib import import_module
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.neighbors import BallTree, KDTree

from cobblers.storage.model_file.arrays import RAW_KINDS
from cobblers.storage.model_file.compiled_state import check_compiled_state
from cobblers.storage.model_file.errors import RefusedError, require
from cobblers.storage.model_file.forms import SearchIndex
from cobblers.storage.model_file.trusted import full_name, is_listed

_RESPONSE_METHODS = {"auto", "predict", "predict_proba", "predict_log_proba", "decision_function"}


def split_foreign(value: Any) -> tuple[bytes, dict[str, Any]]:
    """Return the skops file, and the attributes that were lifted out."""
    named = value if isinstance(value, type | FunctionType) else type(value)
    if "<" in named.__qualname__:  # skops would write the name, and nothing could ever load it
        raise RefusedError(
            f"holds {named.__qualname__}, which has no name to be imported by. "
            "Define it with def or class at the top level of a module"
        )
    lifted: dict[str, Any] = {}
    if _keeps_state_in_vars(value) and not _reads_state_on_loading(value):
        lifted = {name: part for name, part in vars(value).items() if not _is_plain(part)}
        for name, part in lifted.items():
            if isinstance(part, KDTree | BallTree) and hasattr(value, "effective_metric_"):
                lifted[name] = _search_index(part, value)
        shell = object.__new__(type(value))
        vars(shell).update(vars(value) | dict.fromkeys(lifted))
        value = shell
    try:
        content = _skops().dumps(value)
    except Exception as error:
        raise ValueError(f"A {full_name(type(value))} cannot be saved: {error}") from error
    if not is_listed(full_name(type(value))):
        _check_loads(content, named)
    return content, lifted


def _check_loads(content: bytes, named: Any) -> None:
    """skops writes some objects that it cannot build again, and a file may be the only copy."""
    try:
        _skops().loads(content, trusted=_skops().get_untrusted_types(data=content))
    except Exception as error:
        raise RefusedError(
            f"holds {named.__qualname__}, which would not load again "
            f"({type(error).__name__}: {error})"
        ) from error


def build_foreign(content: bytes, lifted: dict[str, Any], trusted: set[str]) -> Any:
    """`trusted` comes from `audit_skops`."""
    value = _skops().loads(content, trusted=sorted(trusted))
    if lifted:
        require(_keeps_state_in_vars(value), "attributes belong to something that has none")
        vars(value).update(lifted)
    if is_listed(full_name(type(value))):
        check_listed(value)
    return value


def check_listed(value: Any) -> None:
    """Check an object whose type is trusted by default."""
    _check_methods(value)
    if isinstance(value, BaseEstimator):
        check_compiled_state(value)


def _check_methods(value: Any) -> None:
    """A file must not choose what runs, by replacing a method or by naming one to be called."""
    kind, state = type(value), vars(value)
    require(
        not any(callable(getattr(kind, name, None)) for name in state),
        f"an attribute hides a method of {kind.__name__}",
    )
    for attribute in ("response_method", "_response_method"):  # of thresholds, and of scorers
        names = state.get(attribute, ())
        require(
            set(names if type(names) in (list, tuple) else [names]) <= _RESPONSE_METHODS,
            f"{kind.__name__} names a method that does not predict",
        )


def _skops() -> Any:
    return import_module("skops.io")  # it imports all of scikit-learn, so only when it is needed


def _is_plain(value: Any) -> bool:
    if type(value) is np.ndarray:
        return value.dtype.kind in RAW_KINDS
    return value is None or type(value) in (bool, int, float, str)


def _keeps_state_in_vars(value: Any) -> bool:
    """Whether copying `vars` copies the object."""
    kind: Any = type(value)
    return (
        hasattr(value, "__dict__")
        and not isinstance(value, type | FunctionType | MethodType | ModuleType | np.ufunc)
        and kind.__new__ is object.__new__
        and kind.__reduce__ is object.__reduce__
        and kind.__getstate__ in (object.__getstate__, BaseEstimator.__getstate__)
    )


def _reads_state_on_loading(value: Any) -> bool:
    """Its own `__setstate__` would run before lifted attributes are put back."""
    return getattr(type(value), "__setstate__", None) not in (None, BaseEstimator.__setstate__)


def _search_index(tree: Any, owner: Any) -> SearchIndex:
    metric = owner.effective_metric_, owner.effective_metric_params_
    return SearchIndex(isinstance(tree, BallTree), np.asarray(tree.data), owner.leaf_size, *metric)
