"""Logistic regression on the heart data: plain, ridge and lasso, and then bagged.

Data: heart.dat from Statlog (Heart), UCI Machine Learning Repository,
https://archive.ics.uci.edu/dataset/145/statlog+heart
"""

import argparse

import numpy as np
import polars as pl
from matplotlib.figure import Figure
from sklearn.model_selection import StratifiedShuffleSplit, cross_val_score

from cobblers import BaggingClassifier, LinearClassifier

COLUMNS = "AGE SEX CHESTPAIN RESTBP CHOL SUGAR ECG MAXHR ANGINA DEP EXERCISE FLUOR THAL OUTPUT"
CATEGORIES = ["CHESTPAIN", "ECG", "EXERCISE", "THAL"]
MODELS = {  # they standardise the columns themselves
    "plain": LinearClassifier("none"),
    "ridge": LinearClassifier("ridge", alpha=10),
    "lasso": LinearClassifier("lasso", alpha=10),
}
JUDGES = ["in bag", "training", "out of bag", "test"]


def read_heart(path):
    table = pl.DataFrame(np.loadtxt(path), schema=COLUMNS.split(), orient="row")
    # Each level gets a column but the lowest, with which the others are compared.
    levels = [
        (table[name] == level).alias(f"{name}={level:g}")
        for name in CATEGORIES
        for level in table[name].unique().sort()[1:]
    ]
    features = table.drop("OUTPUT", *CATEGORIES).with_columns(levels)
    return features.columns, features.to_numpy(), (table["OUTPUT"] == 2).to_numpy()


def compare_penalties(names, X, y, splits):
    models = MODELS.values()
    coefficients = np.column_stack([model.fit(X, y).input_coef_[0] for model in models])
    print("Log odds of heart disease, per standardised unit. The lasso sets some to 0.")
    print_row("", MODELS, ">12")
    for name, row in zip(names, coefficients, strict=True):
        print_row(name, row)
    scores = np.array([cross_val_score(model, X, y, cv=splits) for model in models])
    print(f"\nTest accuracy over {len(splits)} splits. Any one split can flatter a model.")
    for summary in np.mean, np.std, np.max:
        print_row(summary.__name__, summary(scores, axis=1))


def accuracy_by_size(model, X, y, only=None):
    """The accuracy of the first 1, 2... members, on the rows that any of them may judge."""
    chances = np.ma.array(model.member_predictions(X, only=only, proba=True))[:, :, 1]
    return [((chances[:, :m].mean(axis=1) > 0.5) == y).mean() for m in range(1, len(model) + 1)]


def bag(X, y, train, test, n_members, seed):
    model = BaggingClassifier(MODELS["plain"], n_members, random_state=seed).fit(X[train], y[train])
    return [
        accuracy_by_size(model, X[train], y[train], "in_bag"),  # members that saw the row
        accuracy_by_size(model, X[train], y[train]),  # all members
        accuracy_by_size(model, X[train], y[train], "out_of_bag"),  # members that did not
        accuracy_by_size(model, X[test], y[test]),
    ]


def print_row(name, values, style="12.3f"):
    print(f"{name:<12}" + "".join(format(value, style) for value in values))


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="the path of heart.dat")
    parser.add_argument("--splits", type=int, default=30, help="how many 85/15 splits to average")
    parser.add_argument("--members", type=int, default=25, help="the largest M")
    parser.add_argument("--plot", default="bagging_heart.png", help="where to save the picture")
    options = parser.parse_args(arguments)

    names, X, y = read_heart(options.data)
    splitter = StratifiedShuffleSplit(options.splits, test_size=0.15, random_state=0)
    splits = list(splitter.split(X, y))
    compare_penalties(names, X, y, splits)

    runs = [bag(X, y, *split, options.members, seed) for seed, split in enumerate(splits)]
    curves, sizes = np.mean(runs, axis=0).T, range(1, options.members + 1)
    print("\nMean accuracy of M bagged regressions. Rows that a member saw flatter it.")
    print_row("", JUDGES, ">12")
    for size in sizes[::2]:
        print_row(f"M={size}", curves[size - 1])

    ax = Figure(layout="constrained").subplots()
    ax.plot(sizes, curves, label=JUDGES)
    ax.set(title="Bagged logistic regression on heart", xlabel="members, M", ylabel="accuracy")
    ax.figure.legend(loc="outside right upper")
    ax.figure.savefig(options.plot)


if __name__ == "__main__":
    main()
