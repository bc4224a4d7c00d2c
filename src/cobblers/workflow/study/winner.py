"""Choose the winner of a comparison, and put it together from its members."""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any

from cobblers.selection.comparison import COMBINATION, Comparison
from cobblers.workflow.candidates.table import COMBINING_METHODS, STACKING
from cobblers.workflow.results import SIGNIFICANT, FoldModel
from cobblers.workflow.study.final_model import (
    fold_members,
    temper,
    weighted_mean,
)
from cobblers.workflow.study.folds import Fold
from cobblers.workflow.study.search import Search
from cobblers.workflow.study.stack import StackingLayer


def choose_winner(comparison: Comparison, method: str, singles: Collection[str] | None) -> str:
    """The combination, unless something else is asked for, or is clearly better."""
    ranked = [entry.name for entry in comparison]
    if singles is not None:
        return next(name for name in ranked if name in singles)
    if method in COMBINING_METHODS and method in ranked:
        return method
    if (
        COMBINATION not in ranked
        or ranked[0] == STACKING
        or comparison[COMBINATION].p_value < SIGNIFICANT
    ):
        return ranked[0]
    members = [name for name, weight in comparison.weights.items() if weight]
    return COMBINATION if len(members) > 1 else members[0]


def assemble(
    chosen: str,
    comparison: Comparison,
    stack: StackingLayer | None,
    members_of: Callable[[list[str]], dict[str, Any]],
    whole: Fold,
) -> Any:
    if stack and chosen == STACKING:
        return stack.adopt(members_of(list(stack.tables)), whole.train)
    if chosen != COMBINATION:
        return members_of([chosen])[chosen]
    weights = {name: weight for name, weight in comparison.weights.items() if weight}
    members = members_of(list(weights))
    if comparison.temperature is None:
        return weighted_mean(members, list(weights.values()), whole.train)
    # Tempering comes first, since it also keeps one member's 0 from overruling the others.
    members = {
        name: temper(model, comparison.temperature, whole.train) for name, model in members.items()
    }
    return weighted_mean(members, list(weights.values()), whole.train, "geometric")


def assemble_folds(
    chosen: str,
    comparison: Comparison,
    stack: StackingLayer | None,
    search: Search,
    whole: Fold,
    temperature: float | None,
) -> list[FoldModel]:
    models = []
    for place in range(search.n_folds):
        if all(trial.fits[place].model is not None for trial in search.trials.values()):
            members = partial(fold_members, search=search, number=place)
            model = temper(
                assemble(chosen, comparison, stack, members, whole), temperature, whole.train
            )
            models.append(
                FoldModel(search.folds[place].after_builder(model), search.splits[place][1])
            )
    return models
