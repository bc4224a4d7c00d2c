"""What every ensemble of copies of one estimator does."""

from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, MetaEstimatorMixin
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted

from cobblers.kernels.layout import Floats
from cobblers.members.native import NativeMembers
from cobblers.members.native_learner import as_native
from cobblers.members.protocol import Members
from cobblers.trees.fitted import Contents


class _FixedList(list[Any]):
    """A list that refuses edits, since they would not reach the model."""

    def _refuse(self, *_: Any, **__: Any) -> Any:
        raise TypeError("estimators_ cannot be edited. To prune a forest, use with_members.")

    append = extend = insert = pop = remove = clear = sort = reverse = _refuse
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


class Ensemble(MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """An ensemble of copies of one estimator. It can be indexed like a list of its members."""

    def _template(self) -> Any:
        """The estimator that members are copies of."""
        raise NotImplementedError

    def _fitted_members(self) -> Members:
        if not hasattr(self, "_model"):  # the check itself takes longer than predicting a row
            check_is_fitted(self)
        return cast("Members", self._model.members)

    @property
    def estimators_(self) -> list[Any]:
        """The fitted members, in order."""
        return _FixedList(self._fitted_members().estimators)

    def _members_features(self) -> list[NDArray[Any]]:
        features = self._fitted_members().features or [None] * len(self)
        return [np.arange(self.n_features_in_) if drawn is None else drawn for drawn in features]

    def __len__(self) -> int:
        return len(self._fitted_members())

    def __bool__(self) -> bool:
        return True

    def __getitem__(self, index: Any) -> Any:
        return self._fitted_members().estimators[index]

    def __cobblers_contents__(self) -> Contents:
        members = self._fitted_members()
        if isinstance(members, NativeMembers):
            return Contents(self._model, members.schema)
        return Contents(
            self._model, parts=members.estimators, splits_columns=bool(members.features)
        )

    def __sklearn_tags__(self) -> Tags:
        tags, template = super().__sklearn_tags__(), self._template()
        if hasattr(template, "__sklearn_tags__") and not isinstance(template, type):
            member = get_tags(as_native(template) or template).input_tags
            tags.input_tags.sparse, tags.input_tags.allow_nan = member.sparse, member.allow_nan
        return tags

    def _few_rows(self, X: Any) -> tuple[Floats, int] | None:
        """Predict a few rows without the usual checks, which would take most of the time.

        None if X or the model needs the general path.
        """
        model = getattr(self, "_model", None)
        predictor = None if model is None else model.predictor
        return None if predictor is None else predictor.few_rows(X)

    def _read(self, X: Any) -> Any:
        return self._fitted_members().read(X, type(self).__name__)
