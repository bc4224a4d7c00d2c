"""What a model, or a part of one, answers in a graph."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cobblers.columns.task import Task
from cobblers.members.aligned import class_numbers

if TYPE_CHECKING:
    from cobblers.storage.onnx.graph import Graph


class Output(NamedTuple):
    name: str
    value: str
    dtype: Any
    shape: tuple[int, ...] = ()  # of one row


class Answer(NamedTuple):
    table: str  # [row, class or output]: probabilities or values
    task: Task
    # Where the label is not simply the likeliest class: the scores that decide, and their classes.
    ranking: tuple[str, NDArray[Any]] | None = None
    decisions: str | None = None  # the decision function, which has one column for two classes
    outputs: tuple[Output, ...] = ()  # the graph's, if they are not a label or a prediction


def aligned(graph: "Graph", answer: Answer, task: Task) -> str:
    """A class that the member never saw gets a column of zeros."""
    if not task.classes or answer.task.widths == task.widths:
        return answer.table
    seen = class_numbers(task.classes[0], answer.task.classes[0])
    return graph.apply("MatMul", answer.table, np.eye(task.widths[0])[seen])


def one_hot_argmax(graph: "Graph", scores: str, classes: NDArray[Any], task: Task) -> str:
    """[row, class of the task], with a 1 for whichever of `classes` scores highest."""
    units = np.eye(task.widths[0])[class_numbers(task.classes[0], classes)]
    return graph.apply("Gather", units, graph.apply("ArgMax", scores, axis=1, keepdims=0))
