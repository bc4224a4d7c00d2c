"""Which of two classes a member's only column of probabilities is about."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cobblers.base.errors import InputError, listed, quoted
from cobblers.combining.member_answers import Answers
from cobblers.combining.prediction_tables import holds_labels
from cobblers.kernels.layout import Floats

# In standard errors of a correlation with the labels.
_EVIDENT_ALONE = 4
_EVIDENT_TOGETHER = 3


@dataclass(frozen=True)
class LoneColumns:
    place: int = -1  # their class: 0 for the first, and -1 for the last
    label_members: frozenset[str] = frozenset()  # whose one column holds classes instead
    notes: list[str] = field(default_factory=list)

    def in_class_order(self, table: Floats, members: Mapping[str, Any]) -> Floats:
        """Correct a [row, member, class] table that was read with lone columns as the last."""
        if self.place != 0:
            return table
        swap = [is_flat(given) and n not in self.label_members for n, given in members.items()]
        return np.where(np.array(swap)[:, None], table[:, :, ::-1], table)


def is_flat(given: Any) -> bool:
    """Whether a member's predictions are a single column."""
    return bool(np.shape(given)[1:] <= (1,))


def find_lone_columns(members: Mapping[str, Any], answers: Answers, positive: Any) -> LoneColumns:
    """Find the class of lone columns: the one that they correlate with, or else `positive`.

    All members get the same class. If each could be flipped, one that is merely biased against
    its rows' labels, as a baseline is out of fold, would pass for a good one.
    """
    kind = answers.task
    if not kind.classes or kind.widths != [2]:
        return LoneColumns()
    classes, y = kind.classes[0], answers.y
    flat = {name: np.ravel(given) for name, given in members.items() if is_flat(given)}
    numbers = {n: c.astype(np.float64) for n, c in flat.items() if not holds_labels(c, kind)}
    shares = {n: c for n, c in numbers.items() if not np.isin(c, classes.tolist()).all()}
    if not shares:
        return LoneColumns()

    names = [quoted(str(label)) for label in classes]
    evidence = {name: _evidence(column, y) for name, column in shares.items()}
    of_first = [name for name in shares if evidence[name] < -_EVIDENT_ALONE]
    of_second = [name for name in shares if evidence[name] > _EVIDENT_ALONE]
    if of_first and of_second:
        raise InputError(
            f"The probabilities of {listed(of_first)} predict {names[0]}, but those of "
            f"{listed(of_second)} predict {names[1]}.\n"
            "Give every member the same class's probability, or a column for each class."
        )
    mean = np.mean([shares[name] for name in of_first or of_second or shares], axis=0)
    together, doubt = _evidence(mean, y), ""
    if abs(together) > _EVIDENT_TOGETHER:
        is_first = together < 0
    elif positive is not None:
        is_first = positive == classes[0]
    elif classes.dtype.kind in "biuf":
        is_first = False
    else:  # sorted text labels imply nothing, so take the reading with the lower squared error
        is_first = (mean - 0.5) @ (y - 0.5) < 0
        doubt = " The evidence is weak: if that is wrong, name their class as the positive one."
    note = f"Lone columns are taken for the probability of {names[not is_first]}.{doubt}"
    notes = [note] if is_first or doubt or positive == classes[0] else []
    return LoneColumns(0 if is_first else -1, frozenset(flat.keys() - shares.keys()), notes)


def _evidence(shares: Floats, y: NDArray[Any]) -> float:
    """The correlation with the labels, in standard errors."""
    # A row that is left out moves a baseline by 1 / n, away from its label. That shows nothing.
    if np.ptp(y) == 0 or abs(shares[y == 1].mean() - shares[y == 0].mean()) < 2 / len(y):
        return 0.0
    return float(np.corrcoef(shares, y)[0, 1] * np.sqrt(len(y)))
