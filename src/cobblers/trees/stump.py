"""The textbook decision stump."""

from dataclasses import dataclass
from typing import ClassVar

from sklearn.utils import Tags

from cobblers.base.parameters import NONE, integer
from cobblers.columns.task import Task
from cobblers.kernels.layout import Longs
from cobblers.trees.base import TreeClassifier
from cobblers.trees.settings import TreeSettings


@dataclass(eq=False, repr=False)
class StumpClassifier(TreeClassifier):
    """One split that minimises the weighted error, where a tree of depth 1 minimises impurity.

    Parameters
    ----------
    n_steps : int or None
        None tries every threshold. A number tries `min + j * (max - min) / n_steps` for j from
        -1 to `n_steps`, as *Machine Learning in Action* does with 10; X must then have no
        categories. Of tied splits, the lowest feature wins, then the lowest threshold.
    """

    n_steps: int | None = None

    allowed_parameters: ClassVar = {"n_steps": NONE | integer(1)}

    def resolve(self, n_rows: int, n_levels: Longs, task: Task) -> TreeSettings:
        return TreeSettings.stump("error", len(n_levels), self.n_steps)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        return tags
