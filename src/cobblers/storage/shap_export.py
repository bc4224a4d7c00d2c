"""Native tree models as the dictionary that `shap.TreeExplainer` accepts."""

from dataclasses import replace
from typing import Any

import numpy as np

from cobblers.kernels.layout import MISSING_LEFT, RULE_SHIFT, Floats
from cobblers.trees.fitted import as_tree_sum
from cobblers.trees.packed import Trees
from cobblers.trees.statistics import statistics
from cobblers.trees.tree_sum import TreeSum


def to_shap(model: Any) -> dict[str, Any]:
    """Describe a fitted tree, forest, bagging or additive boosting model for `shap.TreeExplainer`.

    The SHAP values add up to `decision_function` for a boosted classifier, to `predict_proba` for
    any other, and to `predict` for a regressor, or to its log with a Poisson, gamma or Tweedie
    loss. The model must split on plain numbers only.
    """
    summed = as_tree_sum(model, "to_shap")
    _refuse_coded_columns(summed)
    width = len(summed.baseline)
    tables = np.split(summed.values / summed.divisor, summed.trees.starts["value"][1:-1])
    trees = []
    for tree, table, column in zip(summed.trees.each(), tables, summed.columns, strict=True):
        values = np.zeros((len(table), width))
        values[:, column : column + table.shape[1]] = table
        trees.append(
            _describe_tree(_weighted_by_row_counts(tree) if summed.is_reweighted else tree, values)
        )
    described = {
        "trees": trees,
        "base_offset": summed.baseline.copy(),
        "input_dtype": np.float64,
        "internal_dtype": np.float64,
    }
    if not summed.task.classes and not summed.is_logarithm:
        return described | {"tree_output": "raw_value", "objective": "squared_error"}
    # Boosting's scores are not log odds in general, so shap is given no link to apply to them.
    is_shares = summed.task.classes and summed.score_classes is None
    return described | ({"tree_output": "probability"} if is_shares else {})


def _refuse_coded_columns(summed: TreeSum) -> None:
    """shap casts X to floats itself, so it would never see the codes that the trees compare."""
    schema = summed.schema
    for column in summed.trees.used_features(len(schema.n_levels)).tolist():
        if coding := schema.codings.get(column):
            held = "integers too large for float64" if coding.kind == "numbers" else coding.kind
            raise ValueError(
                f"{schema.header.describe(column)} holds {'categories' if coding.levels else held}"
                ", and shap reads only plain numbers. Encode it as numbers before fitting."
            )


def _weighted_by_row_counts(tree: Trees) -> Trees:
    """SHAP should average over the data, and not over boosting's weights for hard rows."""
    nodes, is_leaf = tree.nodes.copy(), tree.nodes["child"] < 0
    # In a leaf, `threshold` holds the weight and `rule` the count of rows.
    nodes["threshold"][is_leaf] = np.maximum(nodes["rule"][is_leaf], 1)
    return replace(tree, nodes=nodes)


def _describe_tree(tree: Trees, values: Floats) -> dict[str, Any]:
    # Only the weights and mean values are used, so any criterion will do.
    nodes = statistics(replace(tree, values=values, recorded=None), "squared_error", 1)
    is_split, rules = nodes.child >= 0, tree.nodes["rule"]
    return {
        "children_left": np.where(is_split, nodes.child, -1),
        "children_right": np.where(is_split, nodes.child + 1, -1),
        "children_default": np.where(is_split, nodes.child + (rules & MISSING_LEFT == 0), -1),
        "features": np.where(is_split, rules >> RULE_SHIFT, -1),
        "thresholds": np.where(is_split, tree.nodes["threshold"], 0.0),
        "values": nodes.values,
        "node_sample_weight": nodes.weights,
    }
