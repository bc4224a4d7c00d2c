"""Read members' predictions from a dict, a frame or an array, and refuse what cannot be meant."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cobblers.base.threads import slices
from cobblers.columns.containers import frame_column, frame_library
from cobblers.columns.rows import count_rows
from cobblers.columns.task import Task, read_rows
from cobblers.combining.member_answers import Answers
from cobblers.members.aligned import class_numbers
from cobblers.members.protocol import Response

_MOST_INFERRED_CLASSES = 20  # more whole numbers than this are likelier counts than codes
_ROUNDING = 0.02  # by which saved probabilities may miss a sum of 1


def read_table(table: Any, y: Any, task: str | None = None) -> Answers:
    """`task` is "classification", "regression", or None to tell from y and the predictions."""
    if task not in (None, "classification", "regression"):
        raise ValueError(f"task must be 'classification', 'regression' or None. Got {task!r}.")
    members = split_members(table)
    classify = task == "classification" if task else _holds_classes(members, y)
    kind, rows = read_rows(y, y, None, None, classify=classify, multi_output=False)
    names, truth = list(members), rows.y[0]
    if kind.classes and kind.widths == [1]:
        classes = _with_other_classes(kind.classes[0], members)
        kind, truth = Task([classes]), class_numbers(classes, kind.classes[0])[truth]

    def respond(index: int) -> Response:
        return read_member(names[index], members[names[index]], kind, len(rows))

    return Answers(names, kind, truth, respond)


def split_members(table: Any) -> dict[str, Any]:
    """Each member's predictions by name. An array is [row, member] or [row, member, class]."""
    if isinstance(table, Mapping):
        pairs = list(table.items())
    elif frame_library(table):
        pairs = [(name, frame_column(table, j)) for j, name in enumerate(_column_names(table))]
    else:
        pairs = [(f"member {j}", column) for j, column in enumerate(_by_member(table))]
    members = {str(name): predictions for name, predictions in pairs}
    if not members:
        raise ValueError("The prediction table has no members.")
    if len(members) < len(pairs):
        raise ValueError("Two members of the prediction table have the same name.")
    return members


def read_member(
    name: str, given: Any, task: Task, n_rows: int, labels: bool | None = None
) -> Response:
    """Values, classes, the second of two classes' probability, or a probability per class."""
    values = np.asarray(given)
    values = values[:, 0] if values.shape[1:] == (1,) else values
    if values.ndim not in (1, 2) or len(values) != n_rows:
        raise ValueError(f"{name!r} has shape {values.shape}, but {n_rows} rows are needed.")
    if task.classes and labels is not False:
        codes = _as_class_numbers(values, task.classes[0])
        if codes is not None:
            return Response(np.eye(task.widths[0]), codes)
        if labels:
            raise ValueError(f"{name!r} must hold classes of y, as it did out of fold.")
    numbers = _as_numbers(name, values)
    if task.classes:
        table = _as_probabilities(name, numbers, task.classes[0])[:, _class_order(given, task)]
    elif numbers.ndim == 1:
        table = numbers[:, None]
    else:
        raise ValueError(f"{name!r} has shape {values.shape}, but regression needs one column.")
    return Response(table, np.arange(n_rows, dtype=np.int32))


def holds_labels(given: Any, task: Task) -> bool:
    """Whether a member's predictions are classes, and cannot be read as probabilities."""
    if not task.classes or task.classes[0].tolist() == [0, 1]:
        return False
    return _as_class_numbers(np.squeeze(np.asarray(given)), task.classes[0]) is not None


def _column_names(frame: Any) -> list[str]:
    names = frame.schema.names if frame_library(frame) == "pyarrow" else frame.columns
    return [str(name) for name in names]


def _by_member(table: Any) -> NDArray[Any]:
    if np.ma.is_masked(table):
        raise ValueError("The table has masked entries. Pass the ensemble itself, with X and y.")
    array = np.asarray(table)
    if array.ndim not in (2, 3):
        raise ValueError(
            "A prediction table is a dict, a frame, or an array of [row, member] or "
            f"[row, member, class]. Got {type(table).__name__} of shape {array.shape}."
        )
    swapped = array.swapaxes(0, 1)
    if swapped.flags.c_contiguous:
        return swapped
    by_member = np.empty(swapped.shape, array.dtype)
    for part in slices(len(array), 256):  # blocks that stay in the cache
        by_member[:, part] = swapped[:, part]
    return by_member


def _holds_classes(members: Mapping[str, Any], y: Any) -> bool:
    count_rows(y)  # refuses what is no sequence
    truth = np.asarray(y)
    if truth.dtype.kind not in "iuf":
        return True
    levels = np.unique(truth)
    if (levels != np.round(levels)).any():
        return False
    if len(levels) <= 2 or any(np.shape(member)[1:] > (1,) for member in members.values()):
        return True
    return len(levels) <= _MOST_INFERRED_CLASSES and all(
        _as_class_numbers(np.ravel(member), levels) is not None for member in members.values()
    )


def _with_other_classes(only: NDArray[Any], members: Mapping[str, Any]) -> NDArray[Any]:
    """Where y has one class, the wrong answers must come from the members."""
    if only[0] in (0, 1):
        return np.array([0, 1], only.dtype)
    labels = [member for member in map(np.asarray, members.values()) if member.dtype.kind != "f"]
    return np.unique(np.concatenate([only, *labels], axis=None))


def _as_class_numbers(values: NDArray[Any], classes: NDArray[Any]) -> NDArray[np.int32] | None:
    if values.ndim != 1:
        return None
    try:
        class_numbers(classes, values[:64])  # probabilities fail here, cheaply
        if values.dtype.kind in "iu" and classes.tolist() == list(range(len(classes))):
            is_inside = values.min(initial=0) >= 0 and values.max(initial=0) < len(classes)
            return values.astype(np.int32) if is_inside else None
        if len(classes) != 2:
            return class_numbers(classes, values)
        is_second = values == classes[1]
        return is_second.astype(np.int32) if (is_second | (values == classes[0])).all() else None
    except (TypeError, ValueError):
        return None


def _as_numbers(name: str, values: NDArray[Any]) -> NDArray[np.float64]:
    try:
        numbers = values.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"{name!r} has values that are neither numbers nor classes of y."
        ) from error
    if not (finite := np.isfinite(numbers)).all():
        raise ValueError(f"{name!r} has NaN or infinity, first in row {np.nonzero(~finite)[0][0]}.")
    return numbers


def _as_probabilities(
    name: str, numbers: NDArray[np.float64], classes: NDArray[Any]
) -> NDArray[np.float64]:
    if numbers.shape[1:] != (len(classes),) and (numbers.ndim, len(classes)) != (1, 2):
        raise ValueError(
            f"{name!r} has shape {numbers.shape}, but needs classes of y or a probability for each "
            f"of its {len(classes)} classes. If y is a quantity, pass task='regression'."
        )
    if numbers.min(initial=0) < 0 or numbers.max(initial=0) > 1 + 1e-6:
        raise ValueError(
            f"{name!r} runs from {numbers.min():g} to {numbers.max():g}, so it holds neither "
            "probabilities nor classes of y. If y is a quantity, pass task='regression'."
        )
    if numbers.ndim == 1:
        second = np.minimum(numbers, 1)
        return np.array([1 - second, second]).T
    sums = numbers.sum(axis=1, keepdims=True)
    if (is_off := np.abs(sums - 1) > _ROUNDING).any():
        row = is_off.argmax()
        raise ValueError(f"The probabilities of {name!r} sum to {sums[row, 0]:g} in row {row}.")
    return np.asarray(numbers / sums)


def _class_order(given: Any, task: Task) -> list[int] | slice:
    """A frame whose columns are named after the classes may have them in any order."""
    wanted = [str(label) for label in task.classes[0]]
    names = _column_names(given) if frame_library(given) else []
    return [names.index(label) for label in wanted] if set(names) == set(wanted) else slice(None)
