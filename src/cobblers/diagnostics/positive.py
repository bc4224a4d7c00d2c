"""Which of two classes a score such as recall is about."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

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


def named_class(classes: NDArray[Any] | None, name: Any) -> Any:
    """The class that is spelled so, or None."""
    labels = [] if classes is None or name is None else classes.tolist()
    return next((label for label in labels if label == name or str(label) == str(name)), None)
