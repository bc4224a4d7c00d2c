"""Choose the few members that do best together."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.pipeline import Pipeline

from cobblers.base.parameters import NONE, integer, number, one_of
from cobblers.base.text import format_table
from cobblers.columns.rows import count_rows
from cobblers.combining.greedy import Veto, greedy_selection
from cobblers.combining.member_answers import Answers
from cobblers.diagnostics.capabilities import HasMembers, HasOutOfBagRows
from cobblers.diagnostics.pairwise import measure_diversity
from cobblers.diagnostics.sources import is_model, read_answers, unwrap_ensemble
from cobblers.kernels.layout import Floats
from cobblers.metrics.losses import Loss, loss_for
from cobblers.trees.fitted import FittedModel, contents


@dataclass(frozen=True, eq=False, repr=False)
class SelectedMembers:
    """The members that `select_members` kept.

    Attributes
    ----------
    names : list of str
        All the members, chosen or not.
    weights : ndarray
        One for each of `names`. They sum to 1.
    chosen : list of int
        The members' positions in the order of choosing, with any repeats.
    losses : ndarray
        The loss after each step, including those past the best. They are on the rows that made
        the choice, so they are optimistic.
    model : estimator or None
        For bagging and forests, a fitted copy with only the chosen members.
    """

    names: list[str]
    weights: Floats
    chosen: list[int]
    losses: Floats
    model: Any = None

    def __repr__(self) -> str:
        rows = [
            (self.names[member], self.weights[member], self.losses[self.chosen.index(member)])
            for member in dict.fromkeys(self.chosen)
        ]
        return format_table(["member", "weight", "loss once added"], rows)


def select_members(
    source: Any,
    X: Any = None,
    y: Any = None,
    *,
    max_members: int = 50,
    max_correlation: float | None = None,
    replace: bool | None = None,
    loss: str = "squared",
    held_out: bool = False,
    task: str | None = None,
) -> SelectedMembers:
    """Add, step by step, the member that most lowers the loss of the mean; keep the best prefix.

    Call it as `select_members(ensemble, X, y)` or, for out-of-fold predictions,
    `select_members(table, y)`.

    Parameters
    ----------
    max_members : int
        The number of steps.
    max_correlation : float, optional
        Pass over a member whose errors correlate more than this with those of one already chosen.
    replace : bool, optional
        Whether a member may be chosen again, which raises its weight. By default it may, except
        in bagging and forests.
    loss : {"squared", "log"}
        For classes, "squared" is the Brier score.
    held_out : bool
        No member was fitted on these rows. Otherwise they must be a bagged model's training rows,
        in the same order, and each member is scored only on those that it never saw.
    task : {None, "classification", "regression"}
        For a table whose y could be either.
    """
    for name, value, allowed in (
        ("max_members", max_members, integer(1)),
        ("max_correlation", max_correlation, NONE | number(-1, 1, "[]")),
        ("loss", loss, one_of("squared", "log")),
    ):
        if not allowed.accepts(value):
            raise ValueError(f"{name} must be {allowed.wording}. Got {value!r} instead.")
    whole, (source, X) = source, unwrap_ensemble(source, X)
    out_of_bag = is_model(source) and not held_out
    fitted = contents(source).model
    _check_source(source, fitted, X, out_of_bag)
    can_prune = isinstance(fitted, HasOutOfBagRows)
    answers = read_answers(source, X, y, task, out_of_bag)
    if loss == "log" and not answers.task.classes:
        raise ValueError("Regression has no log loss.")
    measure = loss_for(answers.task, logarithmic=loss == "log")
    table, measure = _out_of_bag(answers, measure) if out_of_bag else (answers.stacked(), measure)
    found = greedy_selection(
        table,
        answers.y,
        measure,
        n_steps=max_members,
        replace=not can_prune if replace is None else replace,
        veto=None if max_correlation is None else _too_alike(answers, max_correlation),
    )
    model = _pruned(whole, found.chosen) if can_prune else None
    return SelectedMembers(answers.names, found.weights, found.chosen, found.losses, model)


def _check_source(source: Any, fitted: FittedModel | None, X: Any, out_of_bag: bool) -> None:
    if isinstance(fitted, HasMembers) and fitted.is_sequential:
        raise ValueError("Boosted members build on one another. Cut them short with size_curve.")
    if not out_of_bag or X is None:
        return
    if not isinstance(fitted, HasOutOfBagRows):
        raise ValueError(
            f"{type(source).__name__} has no out-of-bag rows. Pass rows that it never saw, with "
            "held_out=True, or a table of out-of-fold predictions."
        )
    sampling = fitted.bags[0][0]
    sampling.check_known()
    if (n_fitted := sampling.n_given) != count_rows(X):
        raise ValueError(
            f"Pass the {n_fitted} rows that the model was fitted on, in the same order, or rows "
            "that it never saw, with held_out=True."
        )


def _out_of_bag(answers: Answers, loss: Loss) -> tuple[Floats, Loss]:
    """A table and a loss by which each row is scored on the members that never saw it.

    Answers to seen rows are zeroed, and a last column marks the others. Dividing a mean of
    members by its last column then gives the mean of those that count.
    """
    marks = np.column_stack([answers.row_weights(member) for member in range(len(answers))])
    table = np.empty((*marks.shape, answers.task.widths[0] + 1))
    table[:, :, -1] = marks
    for member in range(len(answers)):
        table[:, member, :-1] = answers.respond(member).by_row * marks[:, [member]]
    y, width = answers.y, answers.task.widths[0]
    prior = np.bincount(y, minlength=width) / len(y) if answers.task.classes else y.mean()

    def masked_loss(means: Floats, truth: NDArray[Any]) -> Floats:
        shares = means[:, :, -1:]
        # A row that all the chosen members saw gets the answer of a model that knows nothing.
        guesses = np.full(means[:, :, :-1].shape, prior)
        return loss(np.divide(means[:, :, :-1], shares, out=guesses, where=shares > 0), truth)

    return table, masked_loss


def _too_alike(answers: Answers, cap: float) -> Veto:
    too_alike = measure_diversity(answers).correlation > cap
    np.fill_diagonal(too_alike, False)

    def veto(chosen: Sequence[int]) -> NDArray[np.bool_]:
        return np.asarray(too_alike[list(chosen)].any(axis=0))

    return veto


def _pruned(model: Any, chosen: list[int]) -> Any:
    """Without any temperature, threshold or intervals, which were learned for all the members."""
    if (held := contents(model)).is_wrapper:
        return _pruned(held.parts[0], chosen)
    if not isinstance(model, Pipeline):
        return model.with_members(chosen)
    pipeline, (name, last) = copy(model), model.steps[-1]
    pipeline.steps = [*model.steps[:-1], (name, _pruned(last, chosen))]
    return pipeline
