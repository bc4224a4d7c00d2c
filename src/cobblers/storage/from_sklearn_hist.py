"""The trees of scikit-learn's HistGradientBoosting as ours. Only private attributes hold them."""

from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cobblers.columns.codings import EMPTY, Coding
from cobblers.columns.values import is_missing, kind_of
from cobblers.kernels.layout import BY_LEVEL, MISSING_LEFT, RULE_SHIFT
from cobblers.trees.from_sklearn import import_tree, split_nodes
from cobblers.trees.packed import Trees


def hist_codings(model: Any) -> dict[int, Coding]:
    """The levels of each category, in the order of scikit-learn's codes."""
    if model.is_categorical_ is None:
        return {}
    codings, known = {}, model._preprocessor.named_transformers_["encoder"].categories_
    for column, categories in zip(np.flatnonzero(model.is_categorical_), known, strict=True):
        levels = [level for level in categories.tolist() if level == level]
        if any(map(is_missing, levels)):
            raise ValueError(
                f"Column {column} has None for a level, where cobblers reads a missing value. "
                "Fit with NaN in its place."
            )
        codings[int(column)] = Coding(kind_of(levels[0]), tuple(levels)) if levels else EMPTY
    return codings


def hist_trees(model: Any, n_levels: NDArray[np.int64]) -> list[Trees]:
    """In order of round and class, with the learning rate taken out of their values."""
    features = np.arange(len(n_levels))
    if model.is_categorical_ is not None:  # its trees number the categories first
        features = np.argsort(~model.is_categorical_, kind="stable")
    predictors = (predictor for one_round in model._predictors for predictor in one_round)
    return [_convert(each, features, n_levels, model.learning_rate) for each in predictors]


def _convert(predictor: Any, features: NDArray[Any], n_levels: NDArray[Any], rate: float) -> Trees:
    nodes = predictor.nodes
    structure = SimpleNamespace(
        node_count=len(nodes),
        n_node_samples=nodes["count"],
        children_left=np.where(nodes["is_leaf"], -1, nodes["left"].astype(np.int64)),
        children_right=nodes["right"].astype(np.int64),
    )
    splits = nodes[split_nodes(structure)]
    columns, by_level = features[splits["feature_idx"]], splits["is_categorical"] > 0
    missing_left, thresholds = splits["missing_go_to_left"] > 0, splits["num_threshold"].copy()
    sets: list[int] = []
    for split in np.flatnonzero(by_level):
        words = predictor.raw_left_cat_bitsets[splits["bitset_idx"][split]]
        codes = np.arange(n_levels[columns[split]])
        goes_left = words[codes // 32] >> (codes % 32) & 1
        listed = np.flatnonzero(goes_left != missing_left[split])
        thresholds[split] = len(sets)
        sets += [len(listed), *listed]
    return import_tree(
        structure,
        rules=columns << RULE_SHIFT | MISSING_LEFT * missing_left | BY_LEVEL * by_level,
        thresholds=thresholds,
        levels=np.array(sets, np.int32),
        weights=nodes["count"].astype(np.float64),
        values=nodes["value"][:, None] / rate,
        variances=np.zeros(len(nodes)),
    )
