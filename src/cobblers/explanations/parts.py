"""Take a model apart, explain each part in the best way, and put the values together again."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import Pipeline

from cobblers.base.errors import InputError
from cobblers.base.logistic import softmax
from cobblers.base.seeds import derive_seed
from cobblers.boosting.model import BoostedModel
from cobblers.columns.task import Task
from cobblers.combining.calibration import TemperedClassifier
from cobblers.combining.clipping import ClippedRegressor
from cobblers.combining.rules import clipped, tempered
from cobblers.combining.voting import VotingClassifier, VotingRegressor
from cobblers.explanations.chain_rule import carry_through
from cobblers.explanations.sampling import SampledShapley
from cobblers.explanations.tree_shapley import TreeShapley
from cobblers.kernels.layout import Floats, Longs
from cobblers.learners.fitted import FittedLearner
from cobblers.learners.linear.function import LinearFunction
from cobblers.members.aligned import class_numbers
from cobblers.members.responses import VOTE, default_method, response_table
from cobblers.metrics.losses import LEAST_PROBABILITY
from cobblers.storage.parts import wrapped_estimator
from cobblers.trees.fitted import contents, has_contents, scoring_part
from cobblers.trees.tree_sum import TreeSum

Function = Callable[[Floats], Floats]  # of a table [row, output]


class Attribution(NamedTuple):
    """A way to split some output among the players."""

    base: Floats  # [output]
    values: Callable[[Any], Floats]  # from X to [row, player, output]

    def through(self, functions: Sequence[Function]) -> "Attribution":
        """That of the result of applying the functions, in turn, to this output."""
        if not functions:
            return self
        function = partial(_apply, functions)
        return Attribution(
            function(self.base[None])[0],
            lambda X: carry_through(function, self.base, self.values(X)),
        )


@dataclass(frozen=True, eq=False)
class Attributor:
    """What all parts of one model share."""

    players: Longs  # for each column that the model is given
    n_players: int
    background: Any
    n_permutations: int
    seed: int
    n_threads: int
    is_summary: bool = False  # the background is made up, so no row of it matters in itself

    def of_prediction(self, model: Any, then: Sequence[Function] = ()) -> Attribution:
        """That of the probabilities or predicted values, after the functions in `then`.

        Those are handed down, so that they are sampled with a part or join its link in one step.
        """
        model = unwrapped(model)
        fitted = contents(model).model
        if summed := tree_sum_of(model):
            if isinstance(fitted, BoostedModel) and (summed.task.classes or summed.is_logarithm):
                then = [fitted.table_of, *then]
            return self.of_trees(model, summed).through(then)
        match model:
            case VotingRegressor(rule="mean") | VotingClassifier(rule="mean", voting="soft"):
                return self._of_mean(model, []).through(then)
            case VotingClassifier(rule="geometric"):
                return self._of_mean(model, [_logarithms]).through([softmax, *then])
            case TemperedClassifier() if hasattr(model.estimator_, "predict_proba"):
                temper = partial(tempered, temperature=model.temperature)
                return self._of_member(model.estimator_, model, [temper, *then])
            case ClippedRegressor():
                clip = partial(clipped, minimum=model.minimum)
                return self.of_prediction(model.estimator_, [clip, *then])
            case TransformedTargetRegressor():
                inverse = model.transformer_.inverse_transform
                return self.of_prediction(model.regressor_, [inverse, *then])
        if isinstance(fitted, FittedLearner):
            return self._of_learner(model, fitted, [fitted.table_of, *then])
        return self.by_sampling(model, then)

    def of_trees(self, model: Any, summed: TreeSum) -> Attribution:
        shapley, name = TreeShapley(summed, self.players, self.n_players), type(model).__name__
        return Attribution(
            shapley.base, lambda X: shapley.values(summed.schema.encode(X, name), self.n_threads)
        )

    def by_sampling(self, model: Any, then: Sequence[Function] = ()) -> Attribution:
        answer = partial(response_table, model, answering_method(model), task=task_of(model))
        sampled = self._sampled([answer, *then], self._background_for(model), self.players)
        # Not every library's models can be called from several threads.
        return Attribution(sampled.base, lambda X: sampled.values(X, 1))

    def _of_learner(self, model: Any, fitted: FittedLearner, then: list[Function]) -> Attribution:
        """Each input comes from one column, so rows are compared after they have been encoded."""
        read = partial(fitted.read, owner=type(model).__name__)
        background, sources = read(self._background_for(model)), fitted.encoder.sources
        players = self.players[sources if len(sources) else [0]]
        if isinstance(fitted.function, LinearFunction):
            return self._of_linear(fitted.function, read, background, players).through(then)
        sampled = self._sampled([fitted.function.scores, *then], background, players)
        return Attribution(sampled.base, lambda X: sampled.values(read(X), self.n_threads))

    def _of_linear(
        self, linear: LinearFunction, read: Function, background: Floats, players: Longs
    ) -> Attribution:
        centre = background.mean(axis=0)

        def values(X: Any) -> Floats:
            moves = read(X) - centre
            sums = np.zeros((len(moves), self.n_players, len(linear.slopes)))
            for player in np.unique(players):
                sums[:, player] = moves[:, players == player] @ linear.slopes.T[players == player]
            return sums

        return Attribution(linear.scores(centre[None])[0], values)

    def _of_mean(self, vote: Any, then: Sequence[Function]) -> Attribution:
        """That of the weighted mean of the members' answers, each after `then`."""
        members = zip(vote.weights_, vote.estimators_, self._for_members(vote), strict=True)
        terms = [
            (weight, attributor._of_member(member, vote, then))
            for weight, member, attributor in members
            if weight
        ]
        return Attribution(
            np.asarray(sum(weight * term.base for weight, term in terms)),
            lambda X: np.asarray(sum(weight * term.values(X) for weight, term in terms)),
        )

    def _for_members(self, vote: Any) -> list["Attributor"]:
        """Near copies, such as the folds' nets, share out the work that one of them would take."""
        n_members, kinds = len(vote.estimators_), set(map(type, vote.estimators_))
        are_copies = len(kinds) == len(set(vote.weights_)) == 1
        are_learners = isinstance(contents(vote.estimators_[0]).model, FittedLearner)
        if not (
            self.is_summary and are_copies and are_learners and n_members <= len(self.background)
        ):
            return [self] * n_members
        shares = [self.background[place::n_members] for place in range(n_members)]
        return [
            replace(
                self,
                background=share,
                n_permutations=self.n_permutations * len(share) // len(self.background) or 1,
                seed=derive_seed(self.seed, place),
            )
            for place, share in enumerate(shares)
        ]

    def _of_member(self, member: Any, ensemble: Any, then: Sequence[Function]) -> Attribution:
        """With an output for each of the ensemble's classes, whichever the member saw."""
        classes = getattr(ensemble, "classes_", None)
        if classes is None or np.array_equal(classes, member.classes_):
            return self.of_prediction(member, then)
        places = np.eye(len(classes))[class_numbers(classes, member.classes_)]
        return self.of_prediction(member, [lambda table: table @ places, *then])

    def _sampled(
        self, functions: list[Function], background: Any, players: Longs
    ) -> SampledShapley:
        function = partial(_apply, functions)
        return SampledShapley(
            function, background, players, self.n_players, self.n_permutations, self.seed
        )

    def _background_for(self, model: Any) -> Any:
        if self.background is None:
            raise InputError(
                f"To explain {type(model).__name__}, rows are compared with typical ones. Give "
                "some of the training rows as the background."
            )
        return self.background


def unwrapped(model: Any) -> Any:
    """The model without wrappers that pass its probabilities or values on, such as a search."""
    if isinstance(model, Pipeline):
        return unwrapped(model[0]) if len(model) == 1 else model
    if has_contents(model):
        return unwrapped(scoring_part(model)) if contents(model).keeps_scores else model
    if isinstance(model, TransformedTargetRegressor):
        return model
    inner = wrapped_estimator(model)
    return model if inner is None else unwrapped(inner)


def tree_sum_of(model: Any) -> TreeSum | None:
    fitted = contents(model).model
    return None if fitted is None else fitted.tree_sum()


def task_of(model: Any) -> Task:
    classes = getattr(model, "classes_", [])
    by_output = classes if isinstance(classes, list) else [classes]
    return Task(list(map(np.asarray, by_output)), len(by_output) or 1)


def answering_method(model: Any) -> str:
    """A classifier without probabilities is explained by its scores, or else by its votes."""
    method = default_method(model, task_of(model))
    return "decision_function" if method == VOTE and hasattr(model, "decision_function") else method


def _apply(functions: Sequence[Function], table: Any) -> Floats:
    for function in functions:
        table = function(table)
    return np.asarray(table, np.float64).reshape(len(table), -1)


def _logarithms(probabilities: Floats) -> Floats:
    return np.asarray(np.log(probabilities.clip(LEAST_PROBABILITY)))
