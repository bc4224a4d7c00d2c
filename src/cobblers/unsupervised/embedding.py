"""Features from totally random trees: which leaf of each tree a row ends in."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import NDArray
from sklearn.base import TransformerMixin
from sklearn.preprocessing import OneHotEncoder

from cobblers.bagging.base import BAGGING_PARAMETERS
from cobblers.bagging.forests import ExtraTreesRegressor
from cobblers.bagging.model import BaggedModel
from cobblers.base.parameters import BOOLEAN, check_parameters, integer
from cobblers.base.seeds import derive_seed, root_seed
from cobblers.columns.matrix import as_table
from cobblers.columns.task import NUMBER
from cobblers.kernels.layout import Floats
from cobblers.members.ensemble import Ensemble
from cobblers.members.native import NativeMembers
from cobblers.trees.estimators import ExtraTreeRegressor
from cobblers.trees.fitted import Contents
from cobblers.trees.packed import Trees
from cobblers.trees.settings import TREE_PARAMETERS
from cobblers.trees.statistics import as_shares, paths_to, sparse_rows

_OF_TREES = (
    "max_depth",
    "min_samples_split",
    "min_samples_leaf",
    "min_weight_fraction_leaf",
    "max_leaf_nodes",
    "min_impurity_decrease",
)
_OF_FOREST = ("n_estimators", "n_jobs", "verbose", "warm_start")


@dataclass(eq=False, repr=False)
class RandomTreesEmbedding(TransformerMixin, Ensemble):  # type: ignore[misc]
    """Codes each row by its leaves in random trees, with scikit-learn's parameters and attributes.

    It also takes frames with strings, categories, datetimes and missing values.
    """

    n_estimators: int = 100
    _: KW_ONLY
    max_depth: int | None = 5
    min_samples_split: int | float = 2
    min_samples_leaf: int | float = 1
    min_weight_fraction_leaf: float = 0.0
    max_leaf_nodes: int | None = None
    min_impurity_decrease: float = 0.0
    sparse_output: bool = True
    n_jobs: int | None = None
    random_state: Any = None
    verbose: int = 0
    warm_start: bool = False

    allowed_parameters: ClassVar = (
        {name: TREE_PARAMETERS[name] for name in (*_OF_TREES, "random_state")}
        | {name: BAGGING_PARAMETERS[name] for name in _OF_FOREST}
        | {"n_estimators": integer(1), "sparse_output": BOOLEAN}
    )

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Grow extra trees that try one feature at each split, on noise. y is ignored."""
        check_parameters(self, self.allowed_parameters)
        earlier = self._model if self.warm_start and hasattr(self, "_model") else None
        seed = earlier.seed if earlier else root_seed(self.random_state)
        given = {name: getattr(self, name) for name in (*_OF_TREES, *_OF_FOREST)}
        forest = ExtraTreesRegressor(max_features=1, random_state=seed, **given)
        if earlier:
            forest._adopt(earlier, self.estimator_)
        noise = np.random.default_rng(derive_seed(seed, "noise")).random(as_table(X).shape[0])
        return self._adopt(forest.fit(X, noise, sample_weight)._model)

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """`fit`, and then `transform` of the same rows."""
        return self.fit(X, y, sample_weight).transform(X)

    def transform(self, X: Any) -> Any:
        """A column for each leaf of each tree, with a 1 where the row ends in it."""
        leaves, trees = self.apply(X), self._trees
        columns = np.cumsum(trees.nodes["child"] < 0) - 1  # by node
        leaves += trees.starts["node"][:-1]
        parts = (
            np.ones(leaves.size),
            columns.astype(np.int32)[leaves].ravel(),
            np.arange(0, leaves.size + 1, len(trees)),
        )
        table = sparse_rows(parts, (len(leaves), columns[-1] + 1))
        return table if self.sparse_output else table.toarray()

    def apply(self, X: Any) -> NDArray[np.intp]:
        """The node number of each row's leaf, as [row, tree]."""
        data = self._read(X)
        leaves = self._trees.each_leaves(data, n_threads=effective_n_jobs(self.n_jobs))
        return np.array(list(leaves), np.intp).T

    def decision_path(self, X: Any) -> tuple[Any, NDArray[np.intp]]:
        """The trees' decision paths side by side, and the column at which each tree starts."""
        return paths_to(self._trees, self.apply(X)), self._trees.starts["node"].astype(np.intp)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """The names of the columns of `transform`."""
        self._fitted_members().header.input_names(input_features)
        names = [
            f"randomtreesembedding_{tree}_{leaf}"
            for tree, leaves in enumerate(self._leaves())
            for leaf in leaves.tolist()
        ]
        return np.array(names, dtype=object)

    @property
    def one_hot_encoder_(self) -> OneHotEncoder:
        """An encoder that turns the result of `apply` into that of `transform`."""
        by_tree = self._leaves()
        height = max(map(len, by_tree))
        table = np.column_stack([np.resize(leaves, height) for leaves in by_tree])
        return OneHotEncoder(sparse_output=self.sparse_output).fit(table)

    @property
    def estimator_(self) -> Any:
        """An unfitted tree with the members' parameters."""
        return self._native_members().specs[-1].template

    @property
    def estimators_samples_(self) -> list[NDArray[np.intp]]:
        """Each member's rows, with repeats."""
        self._fitted_members()
        return [sampling.drawn_rows(seed) for sampling, seed in self._model.bags]

    @property
    def feature_importances_(self) -> Floats:
        """Each feature's share of the noise that the splits remove."""
        return as_shares(self._fitted_members().importances().sum(axis=0))

    @property
    def _trees(self) -> Trees:
        return self._native_members().trees

    def _native_members(self) -> NativeMembers:
        members = self._fitted_members()
        assert isinstance(members, NativeMembers)
        return members

    def _leaves(self) -> list[NDArray[np.intp]]:
        return [np.flatnonzero(tree.nodes["child"] < 0) for tree in self._trees.each()]

    def _template(self) -> ExtraTreeRegressor:
        return ExtraTreeRegressor(max_features=1)

    def _adopt(self, model: BaggedModel) -> Self:
        self._model: BaggedModel = model
        NUMBER.set_fitted_attributes(model.members.header, self)
        return self

    def __cobblers_contents__(self) -> Contents:
        """It offers no model, since what its trees predict is noise."""
        return Contents(schema=self._native_members().schema)
