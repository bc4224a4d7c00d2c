"""A leaf's value, from the rows' true weights."""

from typing import Any

from cobblers.kernels.compiler import step, u
from cobblers.kernels.layout import TIE, Floats
from cobblers.kernels.workspace import Growth, Target


@step
def to_shares(weights: Floats) -> float:
    """Divide class weights by their sum, and return it. Rounding never breaks a tie for most."""
    total, most = 0.0, 0.0
    for k in range(len(weights)):
        total, most = total + weights[k], max(most, weights[k])
    for k in range(len(weights)):
        weights[k] = (most if weights[k] >= most * (1 - TIE) else weights[k]) / total
    return total


@step
def _class_leaf(target: Target, first: int, last: int, growth: Growth, rules: Any) -> Any:
    rows, labels = growth.rows, target.labels
    label, weight, pure = labels[u(rows[u(first)])], 0.0, True
    for i in range(first, last):
        weight += target.weights[u(rows[u(i)])]
        pure &= labels[u(rows[u(i)])] == label
    if pure and growth.pure_value[u(label)] >= 0:
        return growth.pure_value[u(label)], weight
    if pure:
        growth.pure_value[u(label)] = rules.n_values
    shares = growth.values[rules.n_values]
    for k in range(len(shares)):
        shares[k] = 0.0
    for i in range(first, last):
        shares[u(labels[u(rows[u(i)])])] += target.weights[u(rows[u(i)])]
    to_shares(shares)
    rules.n_values += 1
    return rules.n_values - 1, weight


@step
def _mean_leaf(target: Target, first: int, last: int, growth: Growth, rules: Any) -> Any:
    weight, variance = 0.0, 0.0
    for output in range(len(target.outputs)):
        values = target.outputs[output]
        origin = values[u(growth.rows[u(first)])]
        weight, total, squares = 0.0, 0.0, 0.0
        for i in range(first, last):
            row = u(growth.rows[u(i)])
            amount, value = target.weights[row], values[row] - origin
            weight, total = weight + amount, total + amount * value
            squares += amount * value * value
        mean = total / weight
        growth.values[u(rules.n_values), output] = origin + mean
        variance += max(squares / weight - mean * mean, 0.0)
    growth.variances[u(rules.n_values)] = variance
    rules.n_values += 1
    return rules.n_values - 1, weight


@step
def make_leaf(target: Target, index: int, growth: Growth, rules: Any) -> None:
    first, last = growth.open[u(index)].first, growth.open[u(index)].last
    if rules.n_classes:
        value, weight = _class_leaf(target, first, last, growth, rules)
    else:
        value, weight = _mean_leaf(target, first, last, growth, rules)
    leaf = growth.nodes[u(index)]
    leaf.child, leaf.rule, leaf.threshold = ~value, last - first, weight
    for i in range(first, last if len(growth.value_of_row) else first):
        growth.value_of_row[u(growth.rows[u(i)])] = value
