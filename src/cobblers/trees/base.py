"""What every single-tree estimator does."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, is_classifier
from sklearn.utils import Tags
from sklearn.utils.metadata_routing import UNUSED
from sklearn.utils.validation import check_is_fitted

from cobblers.base.parameters import Allowed, check_parameters
from cobblers.base.seeds import root_seed
from cobblers.columns.schema import Matrix, Schema
from cobblers.columns.task import Task, read_rows
from cobblers.kernels.layout import Floats
from cobblers.trees.builder import TreeBuilder
from cobblers.trees.fitted import Contents, FittedTree
from cobblers.trees.settings import TreeSettings, check_targets
from cobblers.trees.statistics import importances, paths_to
from cobblers.trees.structure import TreeStructure
from cobblers.trees.text import tree_text


class TreeEstimator(BaseEstimator):  # type: ignore[misc]
    """The methods that take `check_input` ignore it: input is always checked."""

    __metadata_request__fit: ClassVar = {"check_input": UNUSED}
    __metadata_request__predict: ClassVar = {"check_input": UNUSED}
    __metadata_request__predict_proba: ClassVar = {"check_input": UNUSED}

    allowed_parameters: ClassVar[Mapping[str, Allowed]]

    def resolve(
        self, n_rows: int, schema: Schema, task: Task, n_features: int | None = None
    ) -> TreeSettings:
        """The parameters as they apply to a table, of which a tree may get only `n_features`."""
        return TreeSettings.of(self, n_rows, schema, task, n_features or len(schema.n_levels))

    def adopt(self, fitted: FittedTree) -> Self:
        """Take an already grown tree as the result of `fit`."""
        self._fitted, self.max_features_ = fitted, fitted.settings.max_features
        fitted.task.set_fitted_attributes(fitted.schema.header, self)
        return self

    def fit(self, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Self:
        """Grow the tree, trying every threshold."""
        check_parameters(self, self.allowed_parameters)
        task, rows = read_rows(
            X,
            y,
            sample_weight,
            getattr(self, "class_weight", None),
            classify=is_classifier(self),
            multi_output=self.__sklearn_tags__().target_tags.multi_output,
        )
        schema, matrix = Schema.learn(rows.X)
        settings = self.resolve(len(rows), schema, task)
        check_targets(settings.criterion, rows.y, rows.positions)
        builder = TreeBuilder(matrix, schema.n_levels, settings, task, exact=True)
        grown = builder.grow(
            rows.y, rows.weights[None], [root_seed(getattr(self, "random_state", 0))]
        )
        return self.adopt(FittedTree(grown.tree, schema, task, settings))

    def predict(self, X: Any, check_input: bool = True) -> NDArray[Any]:
        """The class or value of each row's leaf."""
        matrix = self._read(X)
        return self._fitted.predict(matrix)

    def apply(self, X: Any, check_input: bool = True) -> NDArray[np.intp]:
        """The node number of each row's leaf."""
        matrix = self._read(X)
        return self._fitted.tree.leaves(matrix).astype(np.intp)

    def decision_path(self, X: Any, check_input: bool = True) -> Any:
        """A sparse matrix of rows by nodes, with a 1 where the row passes through the node."""
        leaves = self.apply(X)
        return paths_to(self._fitted.tree, leaves[:, None])

    def to_text(
        self,
        *,
        feature_names: Sequence[str] | None = None,
        max_depth: int | None = None,
        decimals: int = 2,
    ) -> str:
        """The rules as indented text, by default in the column names seen at `fit`."""
        structure, schema = self.tree_, self._fitted.schema
        given = schema.header.names if feature_names is None else feature_names
        names = [f"x{j}" for j in range(structure.n_features)] if given is None else list(given)
        if len(names) != structure.n_features:
            raise ValueError(f"feature_names needs {structure.n_features} names, got {len(names)}.")
        return tree_text(structure, schema, self._fitted.task, names, max_depth, decimals)

    @property
    def tree_(self) -> TreeStructure:
        """The nodes, as parallel arrays."""
        check_is_fitted(self)
        return self._fitted.structure

    @property
    def feature_importances_(self) -> Floats:
        """Each feature's share of the impurity that the splits remove."""
        check_is_fitted(self)
        tree, settings = self._fitted.tree, self._fitted.settings
        return importances(tree, settings.criterion, self.n_features_in_).ravel()

    def get_depth(self) -> int:
        """The most splits between the root and a leaf."""
        return self.tree_.max_depth

    def get_n_leaves(self) -> int:
        """The number of leaves."""
        return self.tree_.n_leaves

    def _read(self, X: Any) -> Matrix:
        check_is_fitted(self)
        return self._fitted.read(X, type(self).__name__)

    def __cobblers_contents__(self) -> Contents:
        check_is_fitted(self)
        return Contents(self._fitted, self._fitted.schema)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags


class TreeClassifier(ClassifierMixin, TreeEstimator):  # type: ignore[misc]
    def predict_proba(self, X: Any, check_input: bool = True) -> Any:
        """Each class's share of the weight in the row's leaf; a list for several outputs."""
        matrix = self._read(X)
        return self._fitted.task.probabilities(self._fitted.leaf_values(matrix))

    def predict_log_proba(self, X: Any) -> Any:
        """The logarithm of `predict_proba`."""
        matrix = self._read(X)
        with np.errstate(divide="ignore"):
            table = np.log(self._fitted.leaf_values(matrix))
        return self._fitted.task.probabilities(table)
