"""What every ensemble of named estimators does."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.base import BaseEstimator, MetaEstimatorMixin, is_classifier, is_regressor
from sklearn.utils import Bunch, Tags, get_tags
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.validation import check_is_fitted

from cobblers.base.parameters import ESTIMATOR, N_JOBS, VERBOSE, Allowed, check_parameters
from cobblers.columns.header import Header
from cobblers.combining.training import Training
from cobblers.kernels.layout import Floats
from cobblers.members.responses import (
    response_table,
)
from cobblers.trees.fitted import Contents


def _is_named_list(value: Any) -> bool:
    return isinstance(value, list | tuple) and all(
        isinstance(pair, list | tuple) and len(pair) == 2 and isinstance(pair[0], str)
        for pair in value
    )


def is_dropped(estimator: Any) -> bool:
    return isinstance(estimator, str) and estimator == "drop"


NAMED_LIST = Allowed(_is_named_list, "a list of (name, estimator) pairs")
COMMON_PARAMETERS = {"estimators": NAMED_LIST, "n_jobs": N_JOBS, "verbose": VERBOSE}


class FittedMembers(NamedTuple):
    members: list[Any]
    predictions: Sequence[Floats] = ()  # out of fold, by member; fixed weights need none


class NamedEnsemble(MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """Its members are reached as `name` and `name__parameter`, and "drop" leaves one out."""

    estimators: Any
    allowed_parameters: ClassVar[Mapping[str, Allowed]]

    # The ensemble itself uses both, so metadata routing passes them without a request.
    __metadata_request__fit: ClassVar = {"sample_weight": True, "groups": True}

    def _learn(
        self, named: dict[str, Any], training: Training, fitted: FittedMembers | None
    ) -> dict[str, Any]:
        """The fitted attributes, with `estimators_` and `_methods`. It must not change `self`."""
        raise NotImplementedError

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, **metadata: Any
    ) -> Self:
        """Fit the members and their combination. Any folds keep each of `groups` together."""
        check_parameters(self, self.allowed_parameters)
        named = self._checked_members()
        training = Training.read(
            X,
            y,
            sample_weight,
            groups,
            classify=is_classifier(self),
            multi_output=self._takes_several_outputs(y),
        )
        training = replace(training, routed=self._route(named, sample_weight, metadata))
        return self._set_fitted(named, training, self._learn(named, training, None))

    def adopt(self, training: Training, fitted: FittedMembers) -> Self:
        """Take members that were fitted already, and learn only how to combine them."""
        named = self._checked_members()
        return self._set_fitted(named, training, self._learn(named, training, fitted))

    def _set_fitted(
        self, named: dict[str, Any], training: Training, learned: dict[str, Any]
    ) -> Self:
        header = Header.of(training.rows.X)
        for name in [name for name in vars(self) if name.endswith("_") and name[0] != "_"]:
            delattr(self, name)
        self._member_task = training.task  # the classes that members' predictions are aligned with
        self.__dict__.update(learned)
        self._task, self._header, self._names = training.task, header, list(named)
        self._task.set_fitted_attributes(header, self)
        fitted = dict(zip(named, self.estimators_, strict=True))
        self.named_estimators_ = Bunch(**{n: fitted.get(n, "drop") for n, _ in self._pairs()})
        return self

    @property
    def named_estimators(self) -> Bunch:
        """The estimators as given, by name."""
        return Bunch(**dict(self._pairs()))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters, and with `deep` each member and its parameters."""
        params: dict[str, Any] = super().get_params(deep)
        for name, member in self._pairs() if deep else ():
            params[name] = member
            if hasattr(member, "get_params") and not isinstance(member, type):
                params |= {f"{name}__{key}": value for key, value in member.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Set parameters. A member's name replaces that member."""
        self.estimators = params.pop("estimators", self.estimators)
        if any(name in params for name, _ in self._pairs()):
            self.estimators = [(name, params.pop(name, old)) for name, old in self._pairs()]
        super().set_params(**params)
        return self

    def get_metadata_routing(self) -> MetadataRouter:
        """Metadata for `fit` goes to the members that request it."""
        router = MetadataRouter(owner=self).add_self_request(self)
        for name, member in self._active().items():
            mapping = MethodMapping().add(caller="fit", callee="fit")
            router.add(method_mapping=mapping, **{name: member})
        return router

    def __cobblers_contents__(self) -> Contents:
        check_is_fitted(self)
        labels = [name for name, member in self.named_estimators_.items() if not is_dropped(member)]
        for index, weight in enumerate(getattr(self, "weights_", ())):
            labels[index] += f", weight {weight:.2f}"
        return Contents(parts=list(self.estimators_), title=type(self).__name__, labels=labels)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inputs = [
            get_tags(member).input_tags
            for member in self._active().values()
            if isinstance(member, BaseEstimator)
        ]
        tags.input_tags.sparse = all(member.sparse for member in inputs)
        tags.input_tags.allow_nan = all(member.allow_nan for member in inputs)
        return tags

    def _pairs(self) -> Sequence[Any]:
        """The (name, estimator) pairs. Until `fit` checks it, the parameter may hold anything."""
        return self.estimators if _is_named_list(self.estimators) else []

    def _active(self) -> dict[str, Any]:
        return {name: member for name, member in self._pairs() if not is_dropped(member)}

    def _takes_several_outputs(self, y: Any) -> bool:
        return False

    def _accepts(self, member: Any) -> bool:
        return bool(is_classifier(member) if is_classifier(self) else is_regressor(member))

    def _checked_members(self) -> dict[str, Any]:
        names, parameters = [name for name, _ in self._pairs()], self.get_params(deep=False)
        for name in names:
            if names.count(name) > 1 or "__" in name or name in parameters:
                raise ValueError(
                    "Estimator names must be unique, must not contain '__' and must differ from "
                    f"the parameters of {type(self).__name__}. Got {name!r}."
                )
        if not (active := self._active()):
            raise ValueError("estimators must have at least one estimator that is not 'drop'.")
        for name, member in active.items():
            is_estimator = ESTIMATOR.accepts(member) and hasattr(member, "__sklearn_tags__")
            if not (is_estimator and self._accepts(member)):
                kind = "classifier" if is_classifier(self) else "regressor"
                raise ValueError(f"The estimator {name!r} should be a {kind}. Got {member!r}.")
        return active

    def _route(
        self, named: Mapping[str, Any], sample_weight: Any, metadata: dict[str, Any]
    ) -> dict[str, Any]:
        if not get_config()["enable_metadata_routing"]:
            if metadata:
                raise ValueError(
                    f"Passing {sorted(metadata)} to the members needs enable_metadata_routing=True."
                )
            return {}
        if sample_weight is not None:
            metadata = {**metadata, "sample_weight": sample_weight}
        routed = process_routing(self, "fit", **metadata)
        return {name: dict(routed[name]["fit"]) for name in named}

    def _check_input(self, X: Any) -> None:
        check_is_fitted(self)
        self._header.check(X, type(self).__name__)

    def _member_tables(self, X: Any) -> list[Floats]:
        self._check_input(X)
        pairs = zip(self.estimators_, self._methods, strict=True)
        return [response_table(member, method, X, self._member_task) for member, method in pairs]

    def _column_names(self, widths: Sequence[int], names: Sequence[str]) -> list[str]:
        prefix = type(self).__name__.lower()
        return [
            f"{prefix}_{name}{column if width > 1 else ''}"
            for name, width in zip(names, widths, strict=True)
            for column in range(width)
        ]

    def _input_names(self, given: Any) -> NDArray[np.object_]:
        check_is_fitted(self)
        return self._header.input_names(given)
