"""Build the candidates that a study compares, with the user's settings."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import Pipeline

from cobblers.base.errors import InputError
from cobblers.base.seeds import derive_seed
from cobblers.combining.standardiser import Standardiser
from cobblers.learners.base import EncodedEstimator
from cobblers.members.fitting import parts
from cobblers.workflow.candidates.learners import BuildContext
from cobblers.workflow.candidates.settings import Settings
from cobblers.workflow.candidates.table import CandidateSpec, Sizing, select_specs, skipped_names
from cobblers.workflow.problem.problem import Problem


@dataclass(frozen=True, eq=False)
class Candidate:
    spec: CandidateSpec
    model: Any  # unfitted, and without the steps that standardise the columns or take logarithms
    is_standardised: bool  # as scikit-learn's base learners require
    user_params: set[str]  # the names of the parameters that the user set
    is_asked_for: bool  # by name
    seed: int

    @property
    def size_parameter(self) -> str:
        return "n_estimators" if hasattr(self.model, "n_estimators") else "max_iter"

    @property
    def sizing(self) -> Sizing | None:
        is_set = self.user_params & {"n_estimators", self.size_parameter}
        return None if is_set else self.spec.sizing

    @property
    def may_be_dropped(self) -> bool:
        return not (self.spec.is_baseline or self.is_asked_for)

    @property
    def may_fail(self) -> bool:
        """Whether the study can go on without it. An error in the user's choices must stop it."""
        return not (self.is_asked_for or self.user_params)

    @property
    def has_own_choices(self) -> bool:
        """Whether its predicted class may differ from its likeliest."""
        return not type(self.model).__module__.startswith("cobblers.")

    @property
    def extrapolates(self) -> bool:
        """Whether its predictions can lie outside the range of the labels."""
        has_learner = any(isinstance(part, EncodedEstimator) for part in parts(self.model))
        return has_learner or self.is_standardised or self.spec.extrapolates

    def seeded_model(self, fold: int | None = None) -> Any:
        """Each fold has its own seed, so that the mean of their models gains more.

        A seed that the user gave their own estimator stays.
        """
        model = with_threads(clone(self.model), 1)
        seed = self.seed if fold is None else derive_seed(self.seed, fold)
        for part in parts(model):
            if part.get_params(deep=False).get("random_state", 0) is None:
                part.set_params(random_state=seed)
        return model

    def estimator(self, n_members: int | None = None, fold: int | None = None) -> Any:
        model = self.seeded_model(fold)
        if n_members is not None:
            model.set_params(**{self.size_parameter: n_members})
        if self.spec.fits_logarithm:
            model = TransformedTargetRegressor(
                model, func=np.log1p, inverse_func=np.expm1, check_inverse=False
            )
        if self.is_standardised:
            model = Pipeline([("standardise", Standardiser()), ("model", model)])
        return model


def with_threads(estimator: Any, n_jobs: int) -> Any:
    """Set `n_jobs` in place, on the estimator and on its parts."""
    for part in parts(estimator):
        if "n_jobs" in part.get_params(deep=False):
            part.set_params(n_jobs=n_jobs)
    return estimator


def make_candidates(
    problem: Problem,
    method: str,
    learner: str,
    given: Mapping[str, Any],
    metric: str,
    seed: int,
    has_budget: bool,
    skip: str | Iterable[str] = (),
) -> dict[str, Candidate]:
    """By their names on the leaderboard, in the order of the table."""
    settings = Settings(given)
    named = {method, *(key.partition(".")[0] for key in given if "." in key)}
    skipped = skipped_names(skip, named if learner == "tree" else {*named, learner})

    def build(spec: CandidateSpec, is_asked_for: bool) -> dict[str, Candidate]:
        name = learner if spec.name == "single" else spec.name
        context = BuildContext(
            name, problem, spec.learner or learner, settings, metric, is_asked_for
        )
        if spec.name in skipped or (model := resolve_name(spec.builder)(context)) is None:
            return {}
        is_standardised = context.needs_standardising and spec.learner is None
        is_asked_for |= learner != "tree"
        model, user_params = settings.apply(name, model), settings.names(name)
        return {name: Candidate(spec, model, is_standardised, user_params, is_asked_for, seed)}

    candidates: dict[str, Candidate] = {}
    specs = select_specs(method, learner, problem.task, named, has_budget)
    for spec in specs:
        candidates |= build(spec, spec.name in named)
    # A setting that none of these has, such as AdaBoost's algorithm, asks for one that has it.
    for spec in select_specs(method, learner, problem.task, named, has_budget=True):
        if spec not in specs and (unused := settings.unused):
            spare = build(spec, True)
            candidates |= spare if settings.unused != unused else {}
    if not candidates:
        raise InputError("--skip leaves no candidate that suits this table.")
    settings.check_all_used()
    return candidates
