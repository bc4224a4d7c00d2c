"""Bagging over any estimator."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.base import RegressorMixin
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.metaestimators import available_if

from cobblers.bagging.bags import count_drawn_features
from cobblers.bagging.base import (
    BAGGING_PARAMETERS,
    CLASSIFIER_PARAMETERS,
    Bagged,
    BaggedClassifier,
)
from cobblers.base.parameters import BOOLEAN, ESTIMATOR, NONE, integer, share
from cobblers.base.tags import SeveralOutputs
from cobblers.kernels.layout import Floats
from cobblers.members.aligned import aligned_decisions
from cobblers.members.foreign import ForeignMembers
from cobblers.trees.estimators import DecisionTreeClassifier, DecisionTreeRegressor

_SHARED = BAGGING_PARAMETERS | {
    "estimator": NONE | ESTIMATOR,
    "max_samples": NONE | integer(1) | share("(]"),
    "max_features": integer(1) | share("(]"),
    "bootstrap_features": BOOLEAN,
}


@dataclass(eq=False, repr=False)
class _Bagging(Bagged):
    estimator: Any = None
    n_estimators: Any = 10
    _: KW_ONLY
    max_samples: int | float | None = None
    max_features: int | float = 1.0
    bootstrap: bool = True
    bootstrap_features: bool = False
    oob_score: Any = False
    warm_start: bool = False
    n_jobs: int | None = None
    random_state: Any = None
    verbose: int = 0

    _default_estimator: ClassVar[type]
    __metadata_request__fit: ClassVar = {"sample_weight": True, "groups": True}

    @property
    def estimators_features_(self) -> list[NDArray[Any]]:
        """The positions of each member's columns."""
        return self._members_features()

    def get_metadata_routing(self) -> MetadataRouter:
        """Metadata for `fit`, other than `sample_weight` and `groups`, goes to the members."""
        mapping = MethodMapping().add(caller="fit", callee="fit")
        router = MetadataRouter(owner=self).add_self_request(self)
        return router.add(estimator=self._template(), method_mapping=mapping)

    def _route(self, metadata: dict[str, Any]) -> Mapping[str, Any]:
        if metadata and not get_config()["enable_metadata_routing"]:
            raise ValueError(
                f"Passing {sorted(metadata)} to the members needs enable_metadata_routing=True."
            )
        return process_routing(self, "fit", **metadata).estimator.fit if metadata else {}

    def _template(self) -> Any:
        return self._default_estimator() if self.estimator is None else self.estimator

    def _feature_sampling(self, n_features: int) -> tuple[int | None, bool]:
        count = count_drawn_features(self.max_features, n_features)
        return (
            count if count < n_features or self.bootstrap_features else None,
            self.bootstrap_features,
        )


@dataclass(kw_only=True, eq=False, repr=False)
class BaggingClassifier(BaggedClassifier, _Bagging):
    """Members fitted to random samples of the rows and features, and averaged.

    The parameters are scikit-learn's, with these additions.

    Parameters
    ----------
    n_estimators : int or "auto"
        "auto" adds members until more would hardly change the out-of-bag predictions.
    oob_score : bool, str or callable
        Also a scorer's name, such as "roc_auc", or a function of y and the predictions.
    voting : {"soft", "hard"}
        Average the members' probabilities, or count their votes. Members without
        `predict_proba` always vote.
    balanced_sampling : bool
        Give every class only as many draws in a bag as the rarest. Probabilities are then those
        of a world in which the classes are equally common.

    Attributes
    ----------
    oob_decision_function_ : ndarray
        Each row's probabilities from the members that never saw it; NaN if there are none.
    oob_curve_ : ndarray
        The out-of-bag score after each member. Its last entry is `oob_score_`.
    n_estimators_ : int
        How many members there are.
    stop_reason_ : str
        "n_estimators", or with "auto" either "settled" or "limit" (2,000 members).
    """

    voting: str = "soft"
    balanced_sampling: bool = False

    allowed_parameters: ClassVar = _SHARED | CLASSIFIER_PARAMETERS
    _default_estimator: ClassVar[type] = DecisionTreeClassifier

    @available_if(
        lambda self: hasattr(getattr(self, "estimator_", self.estimator), "decision_function")
    )  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Floats:
        """The members' mean decision function."""
        data, members = self._read(X), self._model.members
        assert isinstance(members, ForeignMembers)
        each = (
            aligned_decisions(member, members.input_of(index, data), self.classes_)
            for index, member in enumerate(members.estimators)
        )
        return np.asarray(sum(each) / len(members))


@dataclass(kw_only=True, eq=False, repr=False)
class BaggingRegressor(SeveralOutputs, RegressorMixin, _Bagging):  # type: ignore[misc]
    """Members fitted to random samples of the rows and features, and averaged.

    See `BaggingClassifier`. Out-of-bag predictions are in `oob_prediction_`.
    """

    allowed_parameters: ClassVar = _SHARED
    _default_estimator: ClassVar[type] = DecisionTreeRegressor
