"""The learners' formulas, one row or one matrix at a time."""

import numpy as np
from scipy.spatial.distance import cdist


def encoded_number(training, value, reach=4):
    """One value of a numeric column, given the column in training."""
    known = training[~np.isnan(training)]
    median = np.quantile(known, 0.5, method="inverted_cdf")
    spread = np.quantile(np.abs(known[known != median] - median), 0.6827, method="inverted_cdf")

    def compressed(x):
        z = 0 if np.isnan(x) else (x - median) / spread
        return z if abs(z) <= reach else np.sign(z) * (reach + np.log(1 + abs(z) - reach))

    column = [compressed(x) for x in training]
    return (compressed(value) - np.mean(column)) / max(np.std(column), 0.5)


def ridge(inputs, y, weights, alpha):
    """The slopes, and then the intercept."""
    design = np.column_stack([inputs, np.ones(len(y))])
    penalty = np.diag([alpha] * inputs.shape[1] + [0])
    return np.linalg.solve(design.T * weights @ design + penalty, design.T * weights @ y)


def ridge_leave_one_out_error(inputs, y, weights, alpha):
    fits = (ridge(inputs, y, weights * (np.arange(len(y)) != i), alpha) for i in range(len(y)))
    predictions = [row @ fit[:-1] + fit[-1] for row, fit in zip(inputs, fits, strict=True)]
    return weights @ (y - predictions) ** 2


def kernel_matrix(rows, points, roughness):
    squares = cdist(rows, points, "sqeuclidean")
    return (1 - roughness) * np.exp(-squares / 2) + roughness * np.exp(-np.sqrt(squares + 1e-4))


def log_likelihood(points, targets, weights, roughness, noise):
    """Twice that of each target, up to a constant, with the signal's variance at its best."""
    matrix = kernel_matrix(points, points, roughness) + np.diag(noise / weights)
    fit = np.trace(targets.T @ np.linalg.solve(matrix, targets))
    return -len(points) * np.log(fit) - np.linalg.slogdet(matrix)[1]


def process_mean(points, targets, weights, roughness, noise, rows):
    matrix = kernel_matrix(points, points, roughness) + np.diag(noise / weights)
    return kernel_matrix(rows, points, roughness) @ np.linalg.solve(matrix, targets)


def neighbours_mean(inputs, targets, weights, n_neighbors, smoothing, row):
    edge = np.sort(((np.unique(inputs, axis=0) - row) ** 2).sum(axis=1))[n_neighbors]
    shares = np.minimum(((inputs - row) ** 2).sum(axis=1) / edge, 1)
    factors = (1 - shares) ** 2 / (shares + 0.05) * weights / weights.mean()
    prior = np.average(targets, axis=0, weights=weights)
    return (factors @ targets + smoothing * prior) / (factors.sum() + smoothing)
