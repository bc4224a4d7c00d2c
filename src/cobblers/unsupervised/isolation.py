"""The isolation forest: outliers are the rows that a few random splits set apart."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import NDArray
from sklearn.base import OutlierMixin

from cobblers.bagging.bags import UNKNOWN_BAG, count_drawn_features, draw_features
from cobblers.bagging.base import BAGGING_PARAMETERS, check_warm_start
from cobblers.base.errors import warn_caller
from cobblers.base.parameters import check_parameters, integer, number, one_of, share
from cobblers.base.progress import progress
from cobblers.base.seeds import derive_seed, root_seed
from cobblers.base.threads import map_threads, slices
from cobblers.columns.rows import count_rows, take_rows
from cobblers.columns.schema import Matrix, Schema
from cobblers.columns.targets import check_weights
from cobblers.columns.task import NUMBER
from cobblers.kernels.layout import Floats, Longs
from cobblers.members.ensemble import Ensemble
from cobblers.members.native import NativeMembers, TreeSpec
from cobblers.members.native_learner import read_table
from cobblers.trees.estimators import ExtraTreeRegressor
from cobblers.trees.packed import Trees
from cobblers.unsupervised.isolation_trees import (
    IsolationModel,
    as_raw_table,
    depth_limit,
    grow_trees,
)
from cobblers.unsupervised.subsamples import Subsampling

_AUTO_ROWS, _AUTO_OFFSET = 256, -0.5  # both from the paper
_ROWS_PER_BATCH = 2**14
_AS_IN_BAGGING = ("bootstrap", "n_jobs", "random_state", "verbose", "warm_start")


@dataclass(kw_only=True, eq=False, repr=False)
class IsolationForest(OutlierMixin, Ensemble):  # type: ignore[misc]
    """Finds outliers, with the parameters and attributes of scikit-learn's.

    It also takes frames with strings, categories, datetimes and missing values, and scores rows
    on `n_jobs` threads. A member's `predict` gives a row's path length in that tree.
    """

    n_estimators: int = 100
    max_samples: int | float | str = "auto"
    contamination: float | str = "auto"
    max_features: int | float = 1.0
    bootstrap: bool = False
    n_jobs: int | None = None
    random_state: Any = None
    verbose: int = 0
    warm_start: bool = False

    allowed_parameters: ClassVar = {name: BAGGING_PARAMETERS[name] for name in _AS_IN_BAGGING} | {
        "n_estimators": integer(1),
        "max_samples": one_of("auto") | integer(1) | share("(]"),
        "contamination": one_of("auto") | number(0, 0.5, "(]"),
        "max_features": integer(1) | share("(]"),
    }

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Grow the trees, on rows that are drawn in proportion to their weight. y is ignored."""
        check_parameters(self, self.allowed_parameters)
        earlier = self._model if self.warm_start and hasattr(self, "_model") else None
        if earlier:
            check_warm_start(self.n_estimators, len(self))
        X, positions, weights = _weighted_rows(X, sample_weight)
        schema, matrix = read_table(X, earlier.members if earlier else None, ())
        n_rows = matrix.shape[0]
        sampling = Subsampling(
            n_rows, self._count_draws(n_rows), bool(self.bootstrap), positions, weights
        )
        no_members = NativeMembers(schema, NUMBER, Trees.join([], 1))
        model = earlier or IsolationModel(no_members, root_seed(self.random_state), ())
        with progress(type(self).__name__, self.n_estimators, bool(self.verbose)) as report:
            model = self._grow(model, schema, matrix, sampling, report)

        offset = _AUTO_OFFSET
        if not isinstance(self.contamination, str):
            scores = _scores(model.predict_table(matrix, effective_n_jobs(self.n_jobs)))
            offset = _lower_quantile(scores, weights, float(self.contamination))
        return self._adopt(model, offset)

    def score_samples(self, X: Any) -> Floats:
        """Minus the paper's anomaly score: near -1 for an outlier, and above -0.5 for most rows."""
        if found := self._few_rows(X):
            return _scores(found[0])
        data = self._read(X)
        return _scores(self._model.predict_table(data, effective_n_jobs(self.n_jobs)))

    def decision_function(self, X: Any) -> Floats:
        """`score_samples` less `offset_`, which is negative for an outlier."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: Any) -> NDArray[np.int64]:
        """-1 for an outlier, and 1 for any other row."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    @property
    def estimator_(self) -> Any:
        """An unfitted tree with the members' parameters."""
        self._fitted_members()
        return self._model.members.specs[-1].template

    @property
    def max_samples_(self) -> int:
        """How many rows a tree draws."""
        self._fitted_members()
        return self._model.samplings[-1].n_draws

    @property
    def estimators_samples_(self) -> list[Longs]:
        """Each member's rows, with repeats."""
        self._fitted_members()
        seed, samplings = self._model.seed, self._model.samplings
        if not all(each.n_rows for each in samplings):
            UNKNOWN_BAG.check_known()
        return [each.given_rows(derive_seed(seed, index)) for index, each in enumerate(samplings)]

    @property
    def estimators_features_(self) -> list[NDArray[Any]]:
        """The positions of each member's columns."""
        return self._members_features()

    def _template(self) -> ExtraTreeRegressor:
        return ExtraTreeRegressor(max_features=1)

    def _count_draws(self, n_rows: int) -> int:
        size = self.max_samples
        if isinstance(size, str):
            return min(_AUTO_ROWS, n_rows)
        if not isinstance(size, Integral):
            return max(int(size * n_rows), 1)
        if size > n_rows:
            warn_caller(
                f"max_samples ({size}) is greater than the total number of samples ({n_rows}), "
                "so each tree draws that many."
            )
        return min(int(size), n_rows)

    def _grow(
        self,
        model: IsolationModel,
        schema: Schema,
        matrix: Matrix,
        sampling: Subsampling,
        report: Callable[[int], None],
    ) -> IsolationModel:
        table, n_features = as_raw_table(matrix, schema.n_levels), matrix.shape[1]
        n_drawn = count_drawn_features(self.max_features, n_features)
        template = self._template().set_params(max_depth=depth_limit(sampling.n_draws))
        settings = template.resolve(sampling.n_draws, schema, NUMBER, n_drawn)
        spec = TreeSpec(template, replace(settings, has_subsets=n_drawn < n_features))
        n_earlier, finished = len(model.members), []

        def grow(seeds: Sequence[int]) -> NativeMembers:
            features = np.arange(n_features, dtype=np.int32)[None]
            if spec.settings.has_subsets:
                features = draw_features(seeds, n_features, n_drawn, replace=False)
            trees = grow_trees(table, sampling.draw(seeds), features, seeds)
            finished.append(len(seeds))
            report(n_earlier + sum(finished))
            subsets = tuple(features) if spec.settings.has_subsets else ()
            return NativeMembers(schema, NUMBER, trees, (spec,) * len(seeds), subsets)

        seeds = [derive_seed(model.seed, index) for index in range(n_earlier, self.n_estimators)]
        n_threads = effective_n_jobs(self.n_jobs)
        size = min(_ROWS_PER_BATCH // sampling.n_draws, -(-len(seeds) // n_threads))
        parts = map_threads(grow, [seeds[part] for part in slices(len(seeds), size)], n_threads)
        samplings = model.samplings + (sampling,) * len(seeds)
        return IsolationModel(model.members.followed_by(parts), model.seed, samplings)

    def _adopt(self, model: IsolationModel, offset: float) -> Self:
        self._model: IsolationModel = model
        self.offset_ = offset
        model.task.set_fitted_attributes(model.members.header, self)
        return self


def _weighted_rows(X: Any, sample_weight: Any) -> tuple[Any, Longs | None, Floats | None]:
    """The rows that have weight; their positions, unless all do; their weights, if they differ."""
    if sample_weight is None:
        return X, None, None
    weights, positions = np.asarray(check_weights(sample_weight, count_rows(X))), None
    if not weights.all():
        positions = np.flatnonzero(weights)
        X, weights = take_rows(X, positions), weights[positions]
    return X, positions, weights if np.ptp(weights) else None


def _scores(ratios: Floats) -> Floats:
    return -np.exp2(-ratios[:, 0])


def _lower_quantile(scores: Floats, weights: Floats | None, share: float) -> float:
    """The score that has this share of the rows, or of their weight, below it."""
    if weights is None:
        return float(np.quantile(scores, share))
    order = scores.argsort()
    below = weights[order].cumsum()
    return float(scores[order[below.searchsorted(share * below[-1], "right")]])
