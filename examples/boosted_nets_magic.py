"""AdaBoost on small neural nets: the weaker the learner, the more boosting adds.

Data: magic04.data from MAGIC Gamma Telescope, by R. K. Bock and P. Savicky, UCI Machine Learning
Repository, https://archive.ics.uci.edu/dataset/159/magic+gamma+telescope
"""

import argparse

import polars as pl
from matplotlib.figure import Figure
from sklearn.model_selection import train_test_split

from cobblers import AdaBoostClassifier, NetClassifier

SIZES = [1, 5, 10, 20, 50, 100, 200]


def read_magic(path):
    """The file is sorted by class, so the split must shuffle it."""
    table = pl.read_csv(path, has_header=False, infer_schema_length=None)
    X, y = table[:, :-1].to_numpy(), table[:, -1].to_numpy()
    return train_test_split(X, y, test_size=0.2, stratify=y, random_state=0)


def boost_nets(n_hidden, n_members, X, y):
    net = NetClassifier(n_hidden, activation="tanh")
    model = AdaBoostClassifier(net, algorithm="M1", n_estimators=n_members, random_state=0)
    return model.fit(X, y)


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="the path of magic04.data")
    parser.add_argument("--members", type=int, default=200, help="the largest ensemble")
    parser.add_argument("--rows", type=int, help="train on only so many rows, for a quick look")
    parser.add_argument(
        "--plot", default="boosted_nets_magic.png", help="where to save the picture"
    )
    options = parser.parse_args(arguments)

    X_train, X_test, y_train, y_test = read_magic(options.data)
    X_train, y_train = X_train[: options.rows], y_train[: options.rows]
    ax = Figure(layout="constrained").subplots()
    print("hidden units  members  test accuracy")
    for n_hidden in 1, 3:
        model = boost_nets(n_hidden, options.members, X_train, y_train)
        # One fit answers for every size: the first M members are the ensemble of size M.
        scores = list(model.staged_score(X_test, y_test))
        shown = [size for size in SIZES if size <= len(scores)]
        for size in shown:
            print(f"{n_hidden:12}{size:9}{scores[size - 1]:15.3f}")
        if len(scores) < options.members:
            print(f"Stopped at {len(scores)} members: {model.stop_reason_}.")
        sizes, marks = range(1, len(scores) + 1), [size - 1 for size in shown]
        ax.plot(sizes, scores, "-o", markevery=marks, label=str(n_hidden))

    ax.set(title="Boosted nets on MAGIC", xlabel="members", ylabel="test accuracy", xscale="log")
    ax.set_xticks(SIZES, map(str, SIZES))
    ax.legend(title="hidden units")
    ax.figure.savefig(options.plot)


if __name__ == "__main__":
    main()
