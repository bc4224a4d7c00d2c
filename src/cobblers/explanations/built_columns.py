"""Give the credit for a `FeatureBuilder`'s columns to those that they are made from."""

from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from cobblers.explanations.parts import Attribution, unwrapped
from cobblers.features.builder import FeatureBuilder
from cobblers.features.fitted import FittedFeatures
from cobblers.kernels.layout import Floats, Longs

# Effects that nearly cancel would get huge shares of their sum. This keeps shares within about 2.
_DAMPING = 0.05


def split_off_features(model: Any) -> tuple[FittedFeatures | None, Any]:
    """What a leading `FeatureBuilder` has learned, if there is one, and the model after it."""
    model = unwrapped(model)
    if isinstance(model, Pipeline) and isinstance(model[0], FeatureBuilder):
        return model[0].features_, unwrapped(model[1:])
    return None, model


def players_of(features: FittedFeatures) -> Longs:
    """Each built column's source. The sum of several categories' effects is one more player."""
    extra = features.schema.header.n_features
    return np.array([c.sources[0] if len(c.sources) == 1 else extra for c in features.columns])


def by_source(features: FittedFeatures, built: Attribution) -> Attribution:
    """From an attribution to the players of the built table, one to the user's columns."""

    def values(X: Any) -> Floats:
        matrix, texts, scores, entries = features.read(X)
        found = built.values(features.frame(matrix, texts, scores, entries))
        if len(entries) > 1:
            shares = _shares(np.stack([entry[:-1].T for entry in entries.values()], axis=1))
            if shares.shape[2] != found.shape[2]:  # the model lacks some of the builder's classes
                shares = shares.mean(axis=2, keepdims=True)
            found[:, list(entries)] += shares * found[:, -1:]
        return found[:, :-1]

    return Attribution(built.base, values)


def _shares(effects: Floats) -> Floats:
    """[row, category, score]: about each effect over their sum. The shares sum to 1."""
    weights = effects * (effects.sum(axis=1, keepdims=True) + _DAMPING * effects)
    weights = np.where(weights.any(axis=1, keepdims=True), weights, 1.0)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))
