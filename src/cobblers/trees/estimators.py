"""Decision trees with scikit-learn's parameters, and the textbook stump."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from sklearn import tree as sklearn_tree
from sklearn.base import RegressorMixin, clone
from sklearn.utils import Bunch, Tags

from cobblers.base.parameters import CLASS_WEIGHT, NONE, integer, one_of
from cobblers.base.tags import SeveralOutputs
from cobblers.columns.schema import Schema
from cobblers.columns.task import Task
from cobblers.kernels.layout import Floats
from cobblers.trees.base import TreeClassifier, TreeEstimator
from cobblers.trees.dependence import partial_dependence
from cobblers.trees.pruning import pruning_path
from cobblers.trees.settings import CLASS_CRITERIA, TREE_PARAMETERS, VALUE_CRITERIA, TreeSettings
from cobblers.trees.statistics import statistics

_SHARED = TREE_PARAMETERS | {"splitter": one_of("best", "random")}


@dataclass(kw_only=True, eq=False, repr=False)
class _DecisionTree(TreeEstimator):
    criterion: str
    splitter: str = "best"
    max_depth: int | None = None
    min_samples_split: int | float = 2
    min_samples_leaf: int | float = 1
    min_weight_fraction_leaf: float = 0.0
    max_features: int | float | str | None = None
    random_state: Any = None
    max_leaf_nodes: int | None = None
    min_impurity_decrease: float = 0.0
    ccp_alpha: float = 0.0
    monotonic_cst: Any = None
    interaction_cst: Any = None

    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None) -> Bunch:
        """The `ccp_alphas` at which pruning removes splits, and the `impurities` at each."""
        full = clone(self).set_params(ccp_alpha=0.0).fit(X, y, sample_weight)._fitted
        nodes = statistics(full.tree, full.settings.criterion, full.task.n_outputs)
        alphas, impurities = pruning_path(nodes)
        return Bunch(ccp_alphas=alphas, impurities=impurities)


@dataclass(kw_only=True, eq=False, repr=False)
class DecisionTreeClassifier(SeveralOutputs, TreeClassifier, _DecisionTree):
    """A classification tree, with the parameters and attributes of scikit-learn's.

    It also takes frames with strings, categories, datetimes and missing values, keeps float64
    precision, and prints itself with `to_text`. These parameters are added or wider.

    Parameters
    ----------
    monotonic_cst : list, dict or None
        1 for a column that the prediction may only rise with, and -1 for one that it may only
        fall with. A dict gives columns by name or position.
    interaction_cst : list of lists, "pairwise", "no_interactions" or None
        The groups of columns, by name or position, that may share a path from the root.
    """

    criterion: str = "gini"
    class_weight: Any = None

    allowed_parameters: ClassVar = _SHARED | {
        "criterion": CLASS_CRITERIA,
        "class_weight": CLASS_WEIGHT,
    }


@dataclass(kw_only=True, eq=False, repr=False)
class DecisionTreeRegressor(SeveralOutputs, RegressorMixin, _DecisionTree):  # type: ignore[misc]
    """A regression tree, with the parameters and attributes of scikit-learn's.

    It also takes frames with strings, categories, datetimes and missing values, keeps float64
    precision, and prints itself with `to_text`. See `DecisionTreeClassifier` for constraints.
    """

    criterion: str = "squared_error"

    allowed_parameters: ClassVar = _SHARED | {"criterion": VALUE_CRITERIA}

    def _compute_partial_dependence_recursion(self, grid: Any, features: Any) -> Floats:
        """What `sklearn.inspection.partial_dependence` calls on a regression tree."""
        tree, schema = self._fitted.tree, self._fitted.schema
        return partial_dependence(tree, np.ones((1, 1)), schema, grid, features)[:, 0]


@dataclass(kw_only=True, eq=False, repr=False)
class ExtraTreeClassifier(DecisionTreeClassifier):
    """A `DecisionTreeClassifier` that tries a random threshold on a few features at each split."""

    splitter: str = "random"
    max_features: int | float | str | None = "sqrt"


@dataclass(kw_only=True, eq=False, repr=False)
class ExtraTreeRegressor(DecisionTreeRegressor):
    """A `DecisionTreeRegressor` that tries a random threshold on each feature at each split."""

    splitter: str = "random"
    max_features: int | float | str | None = 1.0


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

    def resolve(
        self, n_rows: int, schema: Schema, task: Task, n_features: int | None = None
    ) -> TreeSettings:
        return TreeSettings.stump("error", n_features or len(schema.n_levels), self.n_steps)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        return tags


# scikit-learn's own `plot_tree` and the like accept only what counts as their own class.
sklearn_tree.DecisionTreeClassifier.register(DecisionTreeClassifier)
sklearn_tree.DecisionTreeRegressor.register(DecisionTreeRegressor)
