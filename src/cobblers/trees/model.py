"""A fitted tree."""

from typing import Any

from numpy.typing import NDArray

from cobblers.columns.schema import Matrix, Schema
from cobblers.columns.task import Task
from cobblers.kernels.layout import Floats
from cobblers.trees.packed import Trees
from cobblers.trees.settings import TreeSettings
from cobblers.trees.structure import TreeStructure
from cobblers.trees.tree_sum import TreeSum


class FittedTree:
    """A tree with what it needs to read input and to name its output."""

    def __init__(self, tree: Trees, schema: Schema, task: Task, settings: TreeSettings) -> None:
        self.tree, self.schema, self.task, self.settings = tree, schema, task, settings
        self._structure: TreeStructure | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return FittedTree, (self.tree, self.schema, self.task, self.settings)

    @property
    def structure(self) -> TreeStructure:
        if self._structure is None:
            criterion, n_levels = self.settings.criterion, self.schema.n_levels
            self._structure = TreeStructure(self.tree, criterion, self.task, n_levels)
        return self._structure

    def read(self, X: Any, owner: str) -> Matrix:
        return self.schema.encode(X, owner)

    def tree_sum(self) -> TreeSum:
        return TreeSum.mean(self.schema, self.task, self.tree, self.tree.values)

    def leaf_values(self, matrix: Matrix) -> Floats:
        """[row, class or output]"""
        return self.tree.values.take(self.tree.value_rows(0, matrix), axis=0)

    def predict(self, matrix: Matrix) -> NDArray[Any]:
        # Turn values into predictions for the rows or for the leaves, whichever are fewer.
        if len(self.tree.values) > matrix.shape[0]:
            return self.task.predictions(self.leaf_values(matrix))
        return self.task.predictions(self.tree.values)[self.tree.value_rows(0, matrix)]
