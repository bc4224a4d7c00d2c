"""Turn the winner of a comparison into the final model."""

import math
from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from cobblers.base.progress import progress
from cobblers.base.threads import map_threads
from cobblers.combining.calibration import TemperedClassifier, best_temperature
from cobblers.combining.clipping import ClippedRegressor
from cobblers.combining.named_ensemble import FittedMembers
from cobblers.combining.rules import tempered
from cobblers.combining.training import Training
from cobblers.combining.voting import VotingClassifier, VotingRegressor
from cobblers.kernels.layout import Floats
from cobblers.metrics.losses import log_loss
from cobblers.workflow.candidates.candidate import with_threads
from cobblers.workflow.candidates.table import Sizing
from cobblers.workflow.study.folds import Fold
from cobblers.workflow.study.search import Search
from cobblers.workflow.study.trial import Trial

_MOST_ROWS_TO_CALIBRATE_ON = 50_000
_LEAST_GAIN = 0.005  # as a share of the log loss
# Without mistakes to learn from, the best temperature is 0, which claims certainty for every row.
_FEWEST_MISTAKES_TO_SHARPEN = 10


def helpful_temperature(probabilities: Floats, y: NDArray[Any], weights: Floats) -> float | None:
    """The best temperature, if one that is learned on half the rows clearly helps the others."""
    if len(y) < 2:
        return None
    order = np.random.default_rng(0).permutation(len(y))[:_MOST_ROWS_TO_CALIBRATE_ON]
    raw, y, weights = probabilities[order], y[order], weights[order]
    shares, is_even = weights / weights.sum(), np.arange(len(y)) % 2 == 0
    calibrated = np.empty_like(raw)
    for half in is_even, ~is_even:
        calibrated[~half] = tempered(raw[~half], best_temperature(raw[half], y[half], shares[half]))
    before, after = log_loss(np.stack([raw, calibrated], axis=1), y).T
    gain = shares @ (before - after)
    stderr = np.linalg.norm(shares * (before - after - gain))
    if gain <= max(stderr, _LEAST_GAIN * (shares @ before)):
        return None
    temperature, n_mistakes = best_temperature(raw, y, shares), (raw.argmax(axis=1) != y).sum()
    return temperature if temperature > 1 or n_mistakes >= _FEWEST_MISTAKES_TO_SHARPEN else None


def final_size(trial: Trial, search: Search) -> int | None:
    """The members or rounds of a model of all rows, unless the user has set them."""
    candidate = trial.candidate
    if candidate.sizing is Sizing.BAGGED:
        return int(getattr(candidate.model, candidate.size_parameter))
    if trial.size is None:
        return None
    # More rows bear more rounds.
    return round(trial.size * math.sqrt(len(search.training.rows) / len(search.splits[0][0])))


def fit_members(names: Sequence[str], search: Search, whole: Fold, verbose: bool) -> dict[str, Any]:
    """Each candidate's model of all rows: a new one, or the mean of its folds' models."""
    trials = {name: search.trials[name] for name in names}
    refitted = [name for name in names if not trials[name].keeps_models]
    refitted.sort(key=lambda name: -trials[name].seconds)
    n_workers = min(search.n_threads, len(refitted))

    def refit(name: str) -> Any:
        template = trials[name].candidate.estimator(final_size(trials[name], search))
        model = whole.train.fit(with_threads(template, search.n_threads // n_workers))
        report(next(n_done))
        return with_threads(model, search.n_jobs)

    with progress("Refitting", len(refitted), verbose and bool(refitted)) as report:
        n_done = count(1)
        models = dict(zip(refitted, map_threads(refit, refitted, n_workers), strict=True))
    for name, trial in trials.items():
        if trial.keeps_models:
            by_fold = {f"fold {n + 1}": trial.fits[n].model for n in range(len(trial.fits))}
            models[name] = weighted_mean(by_fold, None, whole.train)
        models[name] = clip(models[name], trial.minimum)
    return {name: models[name] for name in names}


def fold_members(names: Sequence[str], search: Search, number: int) -> dict[str, Any]:
    """Each candidate's model of one of the folds that keep theirs."""
    trials = {name: search.trials[name] for name in names}
    return {name: clip(trial.fits[number].model, trial.minimum) for name, trial in trials.items()}


def weighted_mean(
    models: Mapping[str, Any],
    weights: Sequence[float] | None,
    training: Training,
    rule: str = "mean",
) -> Any:
    templates = [(name, clone(model)) for name, model in models.items()]
    vote = (
        VotingClassifier(templates, voting="soft", weights=weights, rule=rule)
        if training.task.classes
        else VotingRegressor(templates, weights=weights)
    )
    return vote.adopt(training, FittedMembers(list(models.values())))


def clip(model: Any, minimum: float | None) -> Any:
    if minimum is None:
        return model
    wrapper = ClippedRegressor(clone(model), minimum)
    wrapper.estimator_ = model
    return wrapper


def temper(model: Any, temperature: float | None, training: Training) -> Any:
    return (
        TemperedClassifier(clone(model), temperature).adopt(training, model)
        if temperature
        else model
    )
