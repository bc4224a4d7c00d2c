"""Which of two classes a score such as recall is about."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cobblers.base.errors import InputError, listed, quoted

_YES = {"1", "1.0", "+1", "true", "t", "yes", "y", "positive", "pos", "+ve", "+"}
_NO = {"0", "0.0", "-1", "-1.0", "false", "f", "no", "n", "negative", "neg", "-ve", "-"}


def positive_class(classes: NDArray[Any], y: NDArray[Any]) -> Any:
    """The yes of a pair such as 0 and 1 or no and yes. Otherwise the rarer, or if tied the second.

    `y` holds class numbers. There is none unless there are two classes.
    """
    if len(classes) != 2:
        return None
    labels = classes.tolist()
    words = [str(label).strip().lower() for label in labels]
    for place in 0, 1:
        if words[place] in _YES and words[1 - place] in _NO:
            return labels[place]
    n_first, n_second = np.bincount(y, minlength=2)
    return labels[0] if n_first < n_second else labels[1]


def asked_positive(classes: NDArray[Any] | None, asked: Any) -> Any:
    """The class that a user names as positive, or None if they name none."""
    if asked is None:
        return None
    if classes is None or len(classes) != 2:
        raise InputError("Only a label of two classes has a positive class.")
    if (found := named_class(classes, asked)) is None:
        names = listed([str(label) for label in classes])
        raise InputError(f"The positive class must be one of {names}, not {quoted(str(asked))}.")
    return found


def named_class(classes: NDArray[Any] | None, name: Any) -> Any:
    """The class that is spelled so, or None."""
    labels = [] if classes is None or name is None else classes.tolist()
    return next((label for label in labels if label == name or str(label) == str(name)), None)
