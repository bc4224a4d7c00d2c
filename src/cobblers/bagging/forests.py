"""Random forests and extra trees: bagging with trees that draw features at each split."""

from dataclasses import KW_ONLY, dataclass, fields
from typing import Any, ClassVar

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import NDArray
from sklearn.base import RegressorMixin
from sklearn.utils import Tags

from cobblers.bagging.bags import BagPlan
from cobblers.bagging.base import (
    BAGGING_PARAMETERS,
    CLASSIFIER_PARAMETERS,
    Bagged,
    BaggedClassifier,
)
from cobblers.bagging.quantiles import kept_targets, read_quantiles
from cobblers.base.parameters import BOOLEAN, CLASS_WEIGHT, NONE, integer, one_of, share
from cobblers.base.tags import SeveralOutputs
from cobblers.columns.task import Rows
from cobblers.kernels.layout import Floats
from cobblers.members.native import NativeMembers
from cobblers.members.protocol import Members
from cobblers.trees.estimators import DecisionTreeClassifier, DecisionTreeRegressor
from cobblers.trees.settings import CLASS_CRITERIA, TREE_PARAMETERS, VALUE_CRITERIA
from cobblers.trees.statistics import paths_to

_SHARED = (
    BAGGING_PARAMETERS | TREE_PARAMETERS | {"max_samples": NONE | integer(1) | share("()", np.inf)}
)
_TREE_FIELDS = {field.name for field in fields(DecisionTreeRegressor)} - {
    "splitter",
    "random_state",
}


@dataclass(eq=False, repr=False)
class _Forest(Bagged):
    n_estimators: Any = 100
    _: KW_ONLY
    max_depth: int | None = None
    min_samples_split: int | float = 2
    min_samples_leaf: int | float = 1
    min_weight_fraction_leaf: float = 0.0
    max_leaf_nodes: int | None = None
    min_impurity_decrease: float = 0.0
    bootstrap: bool = True
    oob_score: Any = False
    n_jobs: int | None = None
    random_state: Any = None
    verbose: int = 0
    warm_start: bool = False
    ccp_alpha: float = 0.0
    max_samples: int | float | None = None
    monotonic_cst: Any = None
    interaction_cst: Any = None

    _tree: ClassVar[type]
    _splitter: ClassVar[str] = "best"

    def apply(self, X: Any) -> NDArray[np.intp]:
        """The node number of each row's leaf, as [row, tree]."""
        data, members = self._read(X), self._model.members
        assert isinstance(members, NativeMembers)
        leaves = members.trees.each_leaves(data, n_threads=effective_n_jobs(self.n_jobs))
        return np.array(list(leaves), np.intp).T

    def decision_path(self, X: Any) -> tuple[Any, NDArray[np.intp]]:
        """The trees' decision paths side by side, and the column at which each tree starts."""
        leaves, members = self.apply(X), self._model.members
        assert isinstance(members, NativeMembers)
        return paths_to(members.trees, leaves), members.trees.starts["node"].astype(np.intp)

    def _template(self) -> Any:
        return self._tree(
            splitter=self._splitter, **{name: getattr(self, name) for name in _TREE_FIELDS}
        )


@dataclass(kw_only=True, eq=False, repr=False)
class _ClassForest(SeveralOutputs, BaggedClassifier, _Forest):
    criterion: str = "gini"
    max_features: int | float | str | None = "sqrt"
    class_weight: Any = None
    voting: str = "soft"
    balanced_sampling: bool = False

    _tree: ClassVar[type] = DecisionTreeClassifier
    allowed_parameters: ClassVar = (
        _SHARED
        | CLASSIFIER_PARAMETERS
        | {
            "criterion": CLASS_CRITERIA,
            "class_weight": CLASS_WEIGHT | one_of("balanced_subsample"),
        }
    )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if self.balanced_sampling:  # one bag cannot balance several outputs
            tags.target_tags.multi_output = tags.classifier_tags.multi_label = False
        return tags


@dataclass(kw_only=True, eq=False, repr=False)
class _ValueForest(SeveralOutputs, RegressorMixin, _Forest):  # type: ignore[misc]
    criterion: str = "squared_error"
    max_features: int | float | str | None = 1.0
    keep_targets: bool = False

    _tree: ClassVar[type] = DecisionTreeRegressor
    allowed_parameters: ClassVar = _SHARED | {"criterion": VALUE_CRITERIA, "keep_targets": BOOLEAN}

    def predict(self, X: Any, quantiles: Any = None) -> NDArray[Any]:
        """The trees' mean prediction, or these quantiles of each row's target.

        Parameters
        ----------
        quantiles : float, list of floats or None
            From 0 to 1. A list adds a last axis to the result, with an entry for each.
        """
        if quantiles is None:
            return super().predict(X)
        wanted, data, model = read_quantiles(quantiles), self._read(X), self._model
        table = model.quantile_predictor.table(data, wanted.ravel(), effective_n_jobs(self.n_jobs))
        table = table[:, 0] if model.task.n_outputs == 1 else table
        return table if wanted.ndim else table[..., 0]

    def _leaf_targets(
        self, members: Members, rows: Rows, plan: BagPlan, numbers: range
    ) -> tuple[Floats, ...]:
        if not self.keep_targets:
            return ()
        assert isinstance(members, NativeMembers)
        data = members.read(rows.X, type(self).__name__)
        return kept_targets(members, data, rows.y, plan, numbers, effective_n_jobs(self.n_jobs))


class RandomForestClassifier(_ClassForest):
    """A random forest: trees on bootstrap samples, which try a few columns at each split.

    It has scikit-learn's parameters, the additions of `BaggingClassifier`, and the constraints of
    `DecisionTreeClassifier`.
    """


class RandomForestRegressor(_ValueForest):
    """A random forest that predicts a mean, or quantiles.

    It has scikit-learn's parameters, the additions of `BaggingRegressor`, and the constraints of
    `DecisionTreeRegressor`.

    Parameters
    ----------
    keep_targets : bool
        Keep a training target from each leaf, for `predict(X, quantiles=...)`. Otherwise a leaf
        whose targets differ is taken to be normal, which suits small leaves but not large ones.
    """


@dataclass(kw_only=True, eq=False, repr=False)
class ExtraTreesClassifier(_ClassForest):
    """A forest whose thresholds are drawn at random too. By default each tree sees every row.

    The parameters and attributes are those of `RandomForestClassifier`.
    """

    bootstrap: bool = False
    _splitter: ClassVar[str] = "random"


@dataclass(kw_only=True, eq=False, repr=False)
class ExtraTreesRegressor(_ValueForest):
    """A forest whose thresholds are drawn at random too. By default each tree sees every row.

    The parameters and attributes are those of `RandomForestRegressor`.
    """

    bootstrap: bool = False
    _splitter: ClassVar[str] = "random"
