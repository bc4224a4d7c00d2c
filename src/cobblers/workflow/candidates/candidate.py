"""Build the candidates that a study compares, with the user's settings."""

from collections.abc import Mapping
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

from sklearn.base import clone
from sklearn.pipeline import Pipeline

from cobblers.combining.standardiser import Standardiser
from cobblers.members.fitting import parts
from cobblers.workflow.candidates.learners import BuildContext
from cobblers.workflow.candidates.settings import Settings
from cobblers.workflow.candidates.table import CandidateSpec, Sizing, select_specs
from cobblers.workflow.problem.problem import Problem


@dataclass(frozen=True, eq=False)
class Candidate:
    spec: CandidateSpec
    model: Any  # unfitted, and without the step that standardises the columns
    is_standardised: bool  # as every base learner but the tree requires
    user_params: set[str]  # the names of the parameters that the user set

    @property
    def sizing(self) -> Sizing | None:
        return None if "n_estimators" in self.user_params else self.spec.sizing

    @property
    def extrapolates(self) -> bool:
        """Whether its predictions can lie outside the range of the labels."""
        return self.is_standardised or self.spec.extrapolates

    def estimator(self, n_members: int | None = None) -> Any:
        model = clone(self.model)
        if n_members is not None:
            model.set_params(n_estimators=n_members)
        if not self.is_standardised:
            return model
        return Pipeline([("standardise", Standardiser()), ("model", model)])


def make_candidates(
    problem: Problem, method: str, learner: str, given: Mapping[str, Any], seed: int
) -> dict[str, Candidate]:
    """By their names on the leaderboard, in the order of the table."""
    settings, candidates = Settings(given), {}
    for spec in select_specs(method, learner, problem.task):
        name = learner if spec.name == "single" else spec.name
        context = BuildContext(name, problem, spec.learner or learner, settings)
        model = settings.apply(name, resolve_name(spec.builder)(context))
        for part in parts(model):
            if "random_state" in part.get_params(deep=False):
                part.set_params(random_state=seed)
        candidates[name] = Candidate(spec, model, context.learner != "tree", settings.names(name))
    settings.check_all_used()
    return candidates
