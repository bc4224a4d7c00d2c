"""Meinshausen's quantile regression forest, from the trees' leaves and bags."""

import numpy as np


def leaf_weights(forest, X_train, weights, X):
    """[tree, row, training row]: the training row's share of the weight in the row's leaf."""
    trained, asked, each = forest.apply(X_train), forest.apply(X), []
    for tree, bag in enumerate(forest.estimators_samples_):
        in_bag = np.bincount(bag, minlength=len(trained)) * (1.0 if weights is None else weights)
        together = (asked[:, tree, None] == trained[:, tree]) * in_bag
        each.append(together / together.sum(axis=1, keepdims=True))
    return np.array(each)


def weighted_quantile(y, shares, quantile):
    """For each row of shares, the least y up to which they add to more than the quantile."""
    order = y.argsort()
    return y[order][(shares[..., order].cumsum(axis=-1) > quantile).argmax(axis=-1)]
