"""AdaBoost as the textbook has it: every round reads every row."""

import numpy as np

SMOOTHING = 0.01


def gini_stump(X, y, weights, n_classes):
    """Which rows go left: the lowest feature, then the lowest threshold, among the best."""
    masses = np.eye(n_classes)[y] * weights[:, None]
    totals = masses.sum(axis=0)
    candidates = []
    for column in X.T:
        for stand_in in (np.inf, -np.inf) if np.isnan(column).any() else (np.inf,):
            filled = np.nan_to_num(column, nan=stand_in)
            order = filled.argsort(kind="stable")
            left = masses[order].cumsum(axis=0)[:-1]
            right = masses[order[::-1]].cumsum(axis=0)[-2::-1]
            purity = (left**2).sum(axis=1) / left.sum(axis=1)
            purity += (right**2).sum(axis=1) / right.sum(axis=1)
            purity[filled[order][1:] == filled[order][:-1]] = -np.inf
            candidates.append((filled, order, purity))
    good_enough = max(purity.max() for *_, purity in candidates) - 1e-12 * (1 - totals @ totals)
    filled, order, purity = next(c for c in candidates if c[2].max() >= good_enough)
    return filled <= filled[order[np.argmax(purity >= good_enough)]]


def boost_stumps(X, y, n_rounds, algorithm="SAMME", rate=1.0, sample_weight=None):
    """Return each round's error, alpha and training error, and the final weights."""
    K = y.max() + 1
    prior = np.ones(len(y)) if sample_weight is None else sample_weight
    log_weights, scores, history = np.log(prior), np.zeros((len(y), K)), []

    def normalised():
        weights = np.maximum(np.exp(log_weights - log_weights.max()), 1e-200)
        return weights / weights.sum()

    for _ in range(n_rounds):
        weights = normalised()
        left = gini_stump(X, y, weights, K)
        shares = np.zeros((len(y), K))
        for side in (left, ~left):
            shares[side] = np.bincount(y[side], weights[side], K) / weights[side].sum()
        choice = np.argmax(shares >= shares.max(axis=1, keepdims=True) * (1 - 1e-12), axis=1)
        wrong = choice != y
        error, alpha = weights[wrong].sum(), rate
        if error == 0 or error >= (0.5 if algorithm == "M1" else 1 - 1 / K) * (1 - 1e-12):
            break
        if algorithm == "SAMME":
            alpha *= np.log((1 - error) / error) + np.log(K - 1)
            scores += alpha * np.eye(K)[choice]
            log_weights = log_weights + alpha * wrong
        elif algorithm == "M1":
            alpha *= np.log((1 - error) / error) / 2
            scores += alpha * np.eye(K)[choice]
            log_weights = log_weights + np.where(wrong, alpha, -alpha)
        elif algorithm == "SAMME.R":
            logs = np.log(shares * (1 - SMOOTHING) + SMOOTHING / K)
            votes = rate * (K - 1) * (logs - logs.mean(axis=1, keepdims=True))
            scores += votes
            log_weights = log_weights - votes[np.arange(len(y)), y] / (K - 1)
        else:
            fit = rate * (shares[:, 1] - shares[:, 0])
            scores[:, 1] += fit
            log_weights = log_weights - (2 * y - 1) * fit
        history.append((error, alpha, np.average(scores.argmax(axis=1) != y, weights=prior)))
    return *np.reshape(history, (-1, 3)).T, normalised()


def weighted_median(values, weights):
    order = np.argsort(values)
    return values[order][np.argmax(weights[order].cumsum() >= weights.sum() / 2)]


def newton_steps(scores, y, weights):
    """LogitBoost's targets and weights, [row, class], and its summed loss."""
    shares = np.exp(scores - scores.max(axis=1, keepdims=True))
    shares /= shares.sum(axis=1, keepdims=True)
    residuals = np.eye(scores.shape[1])[y] - shares
    curvature = np.maximum(shares * (1 - shares), np.abs(residuals) / 4)
    loss = -weights @ np.log(shares[np.arange(len(y)), y])
    return residuals / curvature, weights[:, None] * curvature, loss


def weighted_quantile(values, weights, quantile):
    """The least value with that share of the weight; with exactly that, halfway to the next."""
    distinct, places = np.unique(values, return_inverse=True)
    shares = np.bincount(places, weights).cumsum() / weights.sum()
    first = np.argmax(shares >= quantile - 1e-12)
    return distinct[first : first + 1 + (shares[first] <= quantile + 1e-12)].mean()
